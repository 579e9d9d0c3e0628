"""Local processes or a Dask cluster, as one `concurrent.futures` executor."""

import io
import os
import pickle
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import Any

from fastolrm.experiments.imported_code import is_users_own

ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def packed(value: Any, pickler: type[pickle.Pickler] | None = None) -> bytes:
    """A pickle that carries the user's single-file modules as they are now, so that workers need not import them."""
    import cloudpickle

    def dumped() -> bytes:
        stream = io.BytesIO()
        (pickler or cloudpickle.Pickler)(stream).dump(value)
        return stream.getvalue()

    registered = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as undo, suppress(TypeError, pickle.PicklingError):  # such a module may hold a lock or a file
        for name, module in list(sys.modules.items()):
            names = vars(module) if type(module) is ModuleType and module.__name__ == name else {}
            is_single_file = names.get("__package__") == "" and str(names.get("__file__")).endswith(".py")
            if is_single_file and name not in registered and is_users_own(name, names["__file__"]):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return dumped()
    return dumped()


@contextmanager
def local_processes(workers: int | None, n_runs: int) -> Iterator[tuple[Executor, int]]:
    """The executor and how many runs it takes at once. Leaving the block ends any that still go on."""
    import loky  # its workers do not run the user's script again, so that needs no `__main__` guard

    count = min(workers or loky.cpu_count(), n_runs)
    executor = loky.ProcessPoolExecutor(count, env=ONE_THREAD, initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield executor, count
    finally:
        executor.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A killed sweep must not leave its workers running."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_cluster(scheduler: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError("a sweep on a cluster needs Dask: pip install distributed") from None

    with Client(scheduler, set_as_default=False) as client:  # closing it cancels what is left
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
