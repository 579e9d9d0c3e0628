"""Hints to the jit back end. They change nothing on the reference."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def inline(function: F) -> F:
    """Merge this shared function into its compiled callers."""
    function.__dict__["inline"] = True
    return function


def compact(function: F) -> F:
    """Compile this shared function once and small, with no copy in its callers and no loop unrolled.

    Where loops are short or seldom run, that loses no speed, and saves most of the time to compile.
    """
    function.__dict__["compact"] = True
    return function


def splits_states(function: F) -> F:
    """The last two arguments are a range of states, and disjoint ranges may run at the same time."""
    function.__dict__["splits_states"] = True
    return function
