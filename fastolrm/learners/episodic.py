"""The learner for episodes of fixed length: OLRM."""

import math

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Seed
from fastolrm.learners.clock import Clock
from fastolrm.learners.confidence import ConfidenceSet
from fastolrm.learners.robust import Bounds, RobustLearner
from fastolrm.model import MDP
from fastolrm.model.inputs import whole_number
from fastolrm.model.ragged import Array


class PaperBonuses(ConfidenceSet):
    ball = "bonus"

    def radii(self, visits: Array, clock: Clock) -> Array:
        return (clock.horizon or 1) * np.sqrt(2 * math.log(clock.log_scale / 2 * clock.epoch**2) / visits)


@with_shared_text
class OLRM(RobustLearner):
    """Lim, Xu and Mannor's learner for episodes of fixed length, where some pairs may be adversarial.

    It is optimistic about each pair until the pair fails a stochastic check, and from then on plans for the worst
    member of its set. With probability 1 − 5δ its regret against the minimax value after τ steps is at most
    SAT log₂(4τ) + 11ST √(Aτ log(4SATτ²/δ)). With learnt rewards, 11 becomes 12.

    Parameters
    ----------
    {known}
    horizon : int
        T, the length of an episode. Where episodes can terminate, their time limit.
    {delta}
    {bounds}
    {forgive}
    {learner_options}
    learn_rewards : bool, default False
        Ignore the given rewards, and learn them.

    Raises
    ------
    {learner_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.Environment(fo.environments.riverswim(), horizon=20)
    >>> result = fo.run(fo.OLRM(env.known(), 20, bounds="tight"), env, 100_000)
    >>> result.regret < 2000
    True
    """

    def __init__(
        self,
        known: MDP,
        horizon: int,
        delta: float = 0.05,
        bounds: Bounds = "paper",
        *,
        forgive: bool = False,
        seed: Seed = 0,
        reward_range: tuple[float, float] | None = None,
        learn_rewards: bool = False,
        backend: BackendName | None = None,
    ) -> None:
        options = dict(delta=delta, seed=seed, reward_range=reward_range, learn_rewards=learn_rewards, backend=backend)
        horizon = whole_number(horizon, "horizon", least=1)
        super().__init__(known, PaperBonuses(), bounds, forgive, horizon=horizon, **options)
