"""One progress bar for all the runs of a sweep."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastolrm.model.ragged import Array


class SweepProgress:
    """Counts steps. With a `file`, local workers note in it how far each run is, so that long runs move the bar too."""

    def __init__(self, bar: Any, steps: int, taken: Array, file: Path | None) -> None:
        self._bar, self._steps, self._taken, self.file = bar, steps, taken, file

    def finish(self, run: int) -> None:
        self._taken[run] = self._steps

    def show(self) -> None:
        if not self._bar.disable:
            self._bar.update(self._bar.initial + self._taken.sum(dtype=float) - self._bar.n)


@contextmanager
def sweep_progress(
    steps: int, n_reused: int, n_missing: int, is_local: bool, is_quiet: bool | None
) -> Iterator[SweepProgress]:
    from tqdm.auto import tqdm

    total, initial = (n_reused + n_missing) * steps, n_reused * steps
    with ExitStack() as stack:
        bar = stack.enter_context(
            closing(tqdm(total=total, initial=initial, unit="step", unit_scale=True, disable=is_quiet))
        )
        if bar.disable or not is_local:
            yield SweepProgress(bar, steps, np.zeros(n_missing, np.int64), None)
        else:
            file = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "steps")
            yield SweepProgress(bar, steps, np.memmap(file, np.int64, "w+", shape=n_missing), file)


def reporter(file: Path | None, run: int) -> Callable[[int], None]:
    """In a worker, the function that takes a run's steps so far."""
    taken = np.zeros(1, np.int64) if file is None else np.memmap(file, np.int64, "r+")[run : run + 1]
    return taken.fill
