"""The package's clocks, with the benchmarks' budgets."""

import os
from collections.abc import Callable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

SMALL = os.environ.get("FASTOLRM_BENCH_SMALL") == "1"  # run everything once, on small models, to see that it works
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
BUDGET = 0.0 if SMALL else 0.4  # seconds of repeats

# Loaded by its path: a worker has yet to choose its copy of fastolrm, and an old copy has no such module.
_spec = spec_from_file_location("clocks", Path(__file__).parents[1] / "fastolrm" / "timing.py")
clocks = module_from_spec(_spec)
_spec.loader.exec_module(clocks)
once, show_number, show_seconds = clocks.once, clocks.show_number, clocks.show_seconds


def least(measure: Callable[[], float], budget: float = BUDGET) -> float:
    return min(clocks.repeated(measure, budget))


def fastest(function: Callable[[], Any], budget: float = BUDGET) -> float:
    return least(lambda: once(function)[0], budget)


def warm(function: Callable[[], Any], budget: float = BUDGET) -> tuple[float, Any]:
    """The least time after a first call, which may compile, and the result of that call."""
    first, result = once(function)
    return first if SMALL else fastest(function, budget), result
