"""What a run notes down as it goes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastolrm.model.ragged import Array


class Ledger:
    """Curves with a point after every `stride` steps and one at the end, and up to `max_episodes` single episodes.

    Drivers write the two curves of totals themselves, and call `report` with the steps taken every now and then.
    """

    def __init__(self, steps: int, points: int, max_episodes: int, report: Callable[[int], None]) -> None:
        self.steps, self.stride, self.report = steps, max(-(-steps // points), 1), report
        self.times = np.append(np.arange(0, steps, self.stride), steps)
        self.reward_curve, self.gap_curve = np.zeros(len(self.times)), np.zeros(len(self.times))
        # Of the episodes that ended since the point before.
        self._counts, self._sums = np.zeros(len(self.times), np.int64), np.zeros(len(self.times))
        self._room = max_episodes
        self._ends, self._returns = [np.zeros(0, np.int64)], [np.zeros(0)]

    def add_episodes(self, ends: ArrayLike, returns: ArrayLike) -> None:
        """Note the rising steps at which some more episodes ended, and their returns."""
        ends, returns = np.array(ends, np.int64), np.array(returns, np.float64)
        if not len(ends):
            return
        first, last = self.times.searchsorted(ends[[0, -1]])
        done = ends.searchsorted(self.times[first : last + 1], "right")
        counts = np.diff(done, prepend=0)
        filled = np.flatnonzero(counts)
        self._counts[first : last + 1] += counts
        self._sums[first + filled] += np.add.reduceat(returns, (done - counts)[filled])
        self._room -= len(ends)
        self._ends.append(ends)
        self._returns.append(returns)
        if self._room < 0:
            self._ends, self._returns = [], []

    def episode_curves(self) -> tuple[Array, Array]:
        """At each point, the number of completed episodes and the sum of their returns."""
        return self._counts.cumsum(), self._sums.cumsum()

    def episodes(self) -> Array | None:
        """Two rows, the step at which each episode ended and its return, or None if there were too many."""
        return None if self._room < 0 else np.array([np.concatenate(self._ends), np.concatenate(self._returns)])
