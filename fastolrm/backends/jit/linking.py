"""Binding reference and shared functions to their compiled versions."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import CellType, FunctionType
from typing import Any

from fastolrm.backends.jit.options import as_helper, compact_helper, helper, inlined, inlined_helper, kernel
from fastolrm.backends.jit.threads import over_threads
from fastolrm.backends.sources import SHARED_PACKAGES

REFERENCE = "fastolrm.backends.reference."
SHARED = tuple(f"fastolrm.{package}." for package in SHARED_PACKAGES)


def bind(function: Any, /, threaded: bool = False) -> Any:
    return _entry(function, threaded)


@cache
def _entry(function: Any, threaded: bool) -> Callable[..., Any]:
    """The version that Python calls."""
    if threaded and getattr(function, "splits_states", False):
        return over_threads(_entry(function, False))
    if function.__module__.startswith(REFERENCE):
        return _kernel_for(function)
    if threaded:
        return _twin(function, lambda callee: _entry(callee, True)) if _reaches_split(function) else bind(function)
    return (inlined if getattr(function, "inline", False) else kernel)(_twin(function, inner))


@cache
def inner(function: Any) -> Callable[..., Any]:
    """The version that compiled code calls. It needs no wrapper for Python, which is slow to compile."""
    if function.__module__.startswith(REFERENCE):
        return as_helper(_kernel_for(function))
    kind = inlined_helper if hasattr(function, "inline") else compact_helper if hasattr(function, "compact") else helper
    return kind(_twin(function, inner))


def with_compiled_callees(function: Any) -> FunctionType:
    return _twin(function, inner)


def _kernel_for(reference: Any) -> Any:
    return getattr(import_module(reference.__module__.replace(".reference.", ".jit.")), reference.__name__)


def _twin(function: Any, version: Callable[[Any], Any]) -> FunctionType:
    """The same code object, looking up another version of each function that it calls."""
    names = function.__globals__ | {name: version(callee) for name, callee in _callees(function).items()}
    cells = tuple(CellType(version(cell.cell_contents)) for cell in function.__closure__ or ())  # they hold functions
    twin = FunctionType(function.__code__, names, function.__name__, function.__defaults__, cells or None)
    twin.__qualname__ = function.__qualname__
    return twin


def _callees(function: Any) -> dict[str, FunctionType]:
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    return {
        name: value
        for name, value in used.items()
        if isinstance(value, FunctionType) and value.__module__.startswith((REFERENCE, *SHARED))
    }


def _reaches_split(function: Any) -> bool:
    return getattr(function, "splits_states", False) or any(map(_reaches_split, _callees(function).values()))
