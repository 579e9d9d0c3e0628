"""When a plan is made, and the sizes on which bounds depend."""

import math
from typing import NamedTuple

# What is left of the constants in the regret bounds, 7 and 11, and how it is spent. See docs/tight-bounds.md.
AVERAGE_SLACK, EPISODIC_SLACK = 0.33, 3.0
WAITING_SHARE, UNREACHED_SHARE, PLANNING_SHARE = 8 / 10, 1 / 10, 1 / 10


class Clock(NamedTuple):
    """What a learner's parts are told at the start of an epoch.

    Parameters
    ----------
    step : int
        The step about to be taken, counted from 1.
    epoch : int
        The epoch that starts, counted from 1.
    last_length : int
        The steps in the epoch before.
    n_states, n_actions : int
        S, and the most actions that a state has.
    horizon : int or None
        The length of an episode, or None for average reward.
    delta : float
        The δ of the guarantees.

    Examples
    --------
    >>> from fastolrm.learners import Clock
    >>> Clock(step=100, epoch=7, last_length=20, n_states=5, n_actions=2, horizon=None, delta=0.05).log_scale
    800.0
    """

    step: int
    epoch: int
    last_length: int
    n_states: int
    n_actions: int
    horizon: int | None
    delta: float

    @property
    def log_scale(self) -> float:
        """4SA/δ, or with a horizon 4SAT/δ."""
        return 4 * self.n_states * self.n_actions * (self.horizon or 1) / self.delta

    @property
    def slack(self) -> float:
        """The regret bound has room for this times H√τ more than its proof needs."""
        root = math.sqrt(self.n_actions * math.log(self.log_scale * self.step**2))
        return (AVERAGE_SLACK if self.horizon is None else EPISODIC_SLACK) * self.n_states * root

    @property
    def milestone(self) -> int:
        """The next power of 4 after the step."""
        return 4 ** ((self.step.bit_length() + 1) // 2)

    def allowance(self, share: float) -> float:
        """The loss per step, in units of H, that a share of the slack covers until the milestone.

        Parameters
        ----------
        share : float
            Between 0 and 1.

        Returns
        -------
        float
            A loss whose sum over τ steps is at most share × slack × √τ.

        Examples
        --------
        >>> import fastolrm as fo
        >>> clock = fo.learners.Clock(100, 7, 20, n_states=5, n_actions=2, horizon=None, delta=0.05)
        >>> round(clock.allowance(0.1), 3)
        0.029
        """
        return share * self.slack / (2 * math.sqrt(self.milestone))
