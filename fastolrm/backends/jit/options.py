"""The compile options of every kernel."""

from collections.abc import Callable
from typing import Any

import numba

from fastolrm.backends.jit.deferred import CompactCompiler, DeferringCompiler
from fastolrm.backends.jit.disk_cache import keep_on_disk

# Without reference counting, kernels cannot allocate, and passing arrays between them is free.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
HELPER: dict[str, Any] = {"no_cpython_wrapper": True, "pipeline_class": DeferringCompiler}
# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
REORDER = {"reassoc", "contract", "nsz"}
CONFIG: Any = numba.config  # its settings appear at run time


def _compiled(function: Callable[..., Any], cached: bool, **options: Any) -> Any:
    # Unless it is told otherwise, a function inherits `forceinline` from the first that calls it.
    options.setdefault("forceinline", False)
    dispatcher = numba.njit(**OPTIONS, **options)(function)
    if cached:
        keep_on_disk(dispatcher)
    return dispatcher


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use and cache on disk. Arithmetic happens exactly as written."""
    return _compiled(function, cached=True, fastmath=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Like `kernel`, and merged into its compiled callers."""
    return _compiled(function, cached=True, fastmath=False, forceinline=True)


def addressed_kernel(function: Callable[..., Any]) -> Any:
    """Like `kernel`, for one that only compiled code calls, by its address."""
    return _compiled(function, cached=True, fastmath=False, no_cpython_wrapper=True)


def helper(function: Callable[..., Any]) -> Any:
    """A function that only kernels call."""
    return _compiled(function, cached=False, fastmath=False, **HELPER)


def as_helper(function: Any) -> Any:
    """A kernel's code, for other kernels alone. Its own machine code, and its entry from Python, would go unused."""
    options = getattr(function, "targetoptions", {})
    if options.get("fastmath") is not False or options.get("no_cpython_wrapper") or "inline" in options:
        return function
    return _compiled(function.py_func, cached=False, fastmath=False, forceinline=options["forceinline"], **HELPER)


def compact_helper(function: Callable[..., Any]) -> Any:
    return _compiled(function, cached=False, fastmath=False, **HELPER | {"pipeline_class": CompactCompiler})


def inlined_helper(function: Callable[..., Any]) -> Any:
    return _compiled(function, cached=False, fastmath=False, forceinline=True, **HELPER)


def pasted_helper(function: Callable[..., Any]) -> Any:
    """Copied into its caller before compiling. A function of its own would compile all that it calls once more."""
    return _compiled(function, cached=False, fastmath=False, inline="always")


def vectorised_helper(function: Callable[..., Any]) -> Any:
    return _compiled(function, cached=False, fastmath=REORDER, no_cpython_wrapper=True)


def finite_kernel(function: Callable[..., Any]) -> Any:
    """A kernel for finite numbers only, which lets minima and maxima vectorise too."""
    return _compiled(function, cached=True, fastmath=REORDER | {"nnan"})
