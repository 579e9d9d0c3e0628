"""The learners for average reward that plan in L1 balls: OLRM2 and UCRL2."""

import math

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Seed
from fastolrm.learners.clock import Clock
from fastolrm.learners.confidence import BaselineSet, ConfidenceSet
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.learner import Learner
from fastolrm.learners.robust import Bounds, RobustLearner
from fastolrm.model import MDP
from fastolrm.model.ragged import Array


class PaperBalls(ConfidenceSet):
    def radii(self, visits: Array, clock: Clock) -> Array:
        return np.sqrt(2 * clock.n_states * math.log(clock.log_scale * clock.epoch**2) / visits)


@with_shared_text
class OLRM2(RobustLearner):
    """Lim, Xu and Mannor's learner for average reward, where some pairs may be adversarial.

    It is optimistic about each pair until the pair fails a stochastic check, and from then on plans for the worst
    member of its set. With probability 1 − 4δ its regret against the minimax gain after τ steps is at most
    SAH log₂(4τ) + 7SH √(Aτ log(4SAτ²/δ)), if the model stays communicating whatever nature picks. H is the largest
    span of a bias. With learnt rewards, 7 becomes 9.

    Parameters
    ----------
    {known}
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
    >>> env = fo.environments.paper_example(switch=5000)  # two pairs turn hostile after 5,000 steps
    >>> result = fo.run(fo.OLRM2(env.mdp, bounds="tight"), env, 10_000)
    >>> 5000 < min(result.flagged.values()) < 5050
    True
    """

    def __init__(
        self,
        known: MDP,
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
        super().__init__(known, PaperBalls(), bounds, forgive, **options)


class UCRL2Balls(BaselineSet):
    def radii(self, visits: Array, clock: Clock) -> Array:
        return np.sqrt(14 * clock.n_states * math.log(2 * clock.n_actions * clock.step / clock.delta) / visits)

    def reward_radii(self, visits: Array, clock: Clock) -> Array:
        return np.sqrt(3.5 * math.log(2 * clock.n_states * clock.n_actions * clock.step / clock.delta) / visits)

    def tolerance(self, clock: Clock) -> float:
        return 1 / math.sqrt(clock.step)


@with_shared_text
class UCRL2(Learner):
    """Jaksch, Ortner and Auer's learner (2010), as published. It takes every pair to be stochastic, and flags none.

    It plans in L1 balls of radius √(14S log(2At/δ) / N), and adds √(7 log(2SAt/δ) / 2N) to each mean reward.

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
    >>> fo.run(fo.UCRL2(env.known()), env, 200_000).regret < 10_000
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
            UCRL2Balls(use_supports),
            EpochRule(lazy=True),
            delta=delta,
            seed=seed,
            reward_range=reward_range,
            learn_rewards=learn_rewards,
            backend=backend,
        )
