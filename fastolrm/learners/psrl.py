"""Posterior sampling."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Seed
from fastolrm.learners.clock import Clock
from fastolrm.learners.confidence import BaselineSet
from fastolrm.learners.counts import Counts
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.learner import Learner
from fastolrm.learners.planner import Planner
from fastolrm.model import MDP
from fastolrm.model.ragged import Array, owners

N_STICKS = 16  # the last takes all that is left, which is 2^−15 of the prior's share on average


class Posterior(BaselineSet):
    def tolerance(self, clock: Clock) -> float:
        return 1 / clock.step

    def update(self, planner: Planner, counts: Counts, clock: Clock) -> None:
        """Draw a model. A Dirichlet draw is a share for each successor seen, and one that is spread by the prior."""
        random, seen, visits, paid = planner.random, counts.transitions, counts.visits, counts.paid
        n_pairs = len(visits)
        # Sethuraman's stick breaking (1994) draws from the prior in a few entries, however many states there are.
        left = np.cumprod(random.random((n_pairs, N_STICKS - 1)), axis=1)
        sticks = -np.diff(left, axis=1, prepend=1, append=0) * random.exponential(size=(n_pairs, 1))
        pairs = np.concatenate([owners(seen.indptr), np.repeat(np.arange(n_pairs), N_STICKS)])
        successors = np.concatenate([seen.indices, planner.possible_successors(N_STICKS).ravel()])
        weights = np.concatenate([random.standard_gamma(seen.data), sticks.ravel()])
        rows = sparse.coo_array((weights / np.bincount(pairs, weights)[pairs], (pairs, successors)), seen.shape)
        planner.set_model(rows, random.beta(1 + paid, 1 + np.maximum(visits - paid, 0)))


@dataclass(frozen=True)
class DynamicEpochs(EpochRule):
    """An epoch ends when a count has more than doubled, or it is a step longer than the last."""

    def further_visits(self, visits: Array) -> Array:
        return visits + 1

    def deadline(self, clock: Clock) -> int:
        return clock.step + max(clock.last_length, 1)


@with_shared_text
class PSRL(Learner):
    """Posterior sampling (Osband, Russo and Van Roy, 2013): each epoch plays the best policy of one drawn model.

    The epochs are those that Ouyang, Gagrani, Nayyar and Jain (2017) give for average reward. Each pair's prior is a
    Dirichlet of total weight 1, spread evenly over the states, and a uniform one on its mean reward. It flags no pair.

    Parameters
    ----------
    {known_to_baseline}
    {baseline_options}
    {learner_options}

    Raises
    ------
    {learner_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.Environment(fo.environments.riverswim(3))
    >>> fo.run(fo.PSRL(env.known()), env, 5000).regret < 500
    True
    """

    def __init__(
        self,
        known: MDP,
        *,
        seed: Seed = 0,
        reward_range: tuple[float, float] | None = None,
        learn_rewards: bool = True,
        use_supports: bool = False,
        backend: BackendName | None = None,
    ) -> None:
        super().__init__(
            known,
            Posterior(use_supports),
            DynamicEpochs(),
            seed=seed,
            reward_range=reward_range,
            learn_rewards=learn_rewards,
            backend=backend,
        )
