"""KL-UCRL."""

import math

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Seed
from fastolrm.learners.average import UCRL2Balls
from fastolrm.learners.clock import Clock
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.learner import Learner
from fastolrm.model import MDP
from fastolrm.model.ragged import Array


class KLBalls(UCRL2Balls):
    ball = "likelihood"

    def radii(self, visits: Array, clock: Clock) -> Array:
        log_steps = _log_steps(clock)
        b = math.log(2 * math.e * clock.n_states**2 * clock.n_actions * log_steps / clock.delta)
        return clock.n_states * (b + math.log(b + 1 / log_steps) * (1 + 1 / (b + 1 / log_steps))) / visits

    def reward_radii(self, visits: Array, clock: Clock) -> Array:
        return np.sqrt(math.log(4 * clock.n_states * clock.n_actions * _log_steps(clock) / clock.delta) / 1.99 / visits)


def _log_steps(clock: Clock) -> float:
    return max(math.log(clock.step), 1)


@with_shared_text
class KLUCRL(Learner):
    """Filippi, Cappé and Garivier's learner (2010): UCRL2 with the balls KL(p̂ ‖ p) ≤ C / N. It flags no pair.

    C = S·(B + log(B + 1/log t)·(1 + 1/(B + 1/log t))), with B = log(2e·S²A·log t / δ), and a mean reward gets
    √(log(4SA·log t / δ) / 1.99N) more. The paper has the length of the run for t; this has the epoch's first step.

    Parameters
    ----------
    {known_to_baseline}
    {delta}
    {baseline_options}
    {learner_options}

    Raises
    ------
    {learner_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.Environment(fo.environments.riverswim(3))
    >>> fo.run(fo.KLUCRL(env.known()), env, 20_000).regret < 1000
    True
    """

    def __init__(
        self,
        known: MDP,
        delta: float = 0.05,
        *,
        seed: Seed = 0,
        reward_range: tuple[float, float] | None = None,
        learn_rewards: bool = True,
        use_supports: bool = False,
        backend: BackendName | None = None,
    ) -> None:
        super().__init__(
            known,
            KLBalls(use_supports),
            EpochRule(lazy=True),
            delta=delta,
            seed=seed,
            reward_range=reward_range,
            learn_rewards=learn_rewards,
            backend=backend,
        )
