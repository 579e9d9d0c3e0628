"""Timing, for `fastolrm bench` and the project's own benchmarks.

Noise only ever adds time, so the least of several runs stands for each side of a comparison.
This module imports nothing from the package: the benchmarks use it to time other versions of fastolrm.
"""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

SLOWDOWN = 1.25  # how many times slower counts as a regression
ROUNDS = 3  # a suspect is measured again, each time for longer, and is a regression only if it is always slower


def once(function: Callable[[], T]) -> tuple[float, T]:
    start = perf_counter()
    result = function()
    return perf_counter() - start, result


def repeated(measure: Callable[[], float], budget: float, at_least: int = 1) -> list[float]:
    """The measurements that start within a budget of seconds."""
    deadline = perf_counter() + budget
    times: list[float] = []
    while len(times) < at_least or perf_counter() < deadline:
        times.append(measure())
    return times


def is_slower(before: float, after: float, factor: float, noise: float) -> bool:
    return after > factor * before + noise


def show_seconds(seconds: float) -> str:
    unit, scale = next(item for item in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= item[1])
    return f"{show_number(seconds / (scale or 1e-9))} {unit}"


def show_number(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
