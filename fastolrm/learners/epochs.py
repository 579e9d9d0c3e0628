"""When a learner plans again."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from fastolrm.backends.shared.learner.memory import NEVER
from fastolrm.learners.clock import Clock
from fastolrm.model.inputs import checked_flag
from fastolrm.model.ragged import Array


@dataclass(frozen=True)
class EpochRule:
    """An epoch ends when some pair's count has grown by a factor, or the pair fails a check.

    Parameters
    ----------
    growth : float, default 2
        The factor, above 1.
    lazy : bool, default False
        End the epoch only when such a pair is about to be played again, as UCRL2 does.
    waits : bool, default False
        Put off a plan until the steps taken have paid for the earlier ones, as far as the regret bound has room.
        Meanwhile, redo the values of the states that play passes through.

    Raises
    ------
    ValueError
        If the growth is not above 1, or the rule is both lazy and waits.

    Examples
    --------
    >>> import numpy as np
    >>> from fastolrm.learners import EpochRule
    >>> EpochRule(growth=1.25).further_visits(np.array([0, 10, 100]))
    array([ 1,  3, 25])
    """

    growth: float = 2.0
    lazy: bool = False
    waits: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.growth, Real) and 1 < self.growth <= 2**10):
            raise ValueError(f"growth must be a number above 1, and at most 1024, not {self.growth!r}")
        if checked_flag(self.lazy, "lazy") & checked_flag(self.waits, "waits"):
            raise ValueError("an epoch rule cannot both be lazy and wait")

    def further_visits(self, visits: Array) -> Array:
        """How many more visits to each pair end the epoch.

        Parameters
        ----------
        visits : ndarray
            Each pair's count at the epoch's start.

        Returns
        -------
        ndarray
            Whole numbers from 1.

        Examples
        --------
        >>> import fastolrm as fo
        >>> import numpy as np
        >>> fo.learners.EpochRule().further_visits(np.array([0, 10]))
        array([ 1, 10])
        """
        return np.maximum(np.ceil((self.growth - 1) * visits), 1).astype(np.int64)

    def deadline(self, clock: Clock) -> int:
        """The last step of the epoch, whatever the counts.

        Parameters
        ----------
        clock : Clock
            The epoch's start.

        Returns
        -------
        int
            A rule that waits ends an epoch at each power of 4, where the slack is shared out anew.

        Examples
        --------
        >>> import fastolrm as fo
        >>> clock = fo.learners.Clock(100, 7, 20, n_states=5, n_actions=2, horizon=None, delta=0.05)
        >>> fo.learners.EpochRule(waits=True).deadline(clock)
        255
        """
        return clock.milestone - 1 if self.waits else NEVER
