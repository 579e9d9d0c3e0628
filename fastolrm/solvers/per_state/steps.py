"""One Bellman step under shared radii, with its error."""

import numpy as np

from fastolrm.backends.game import Chain, Game, Replies, frozen
from fastolrm.backends.reference.ranking import rank_states
from fastolrm.backends.reference.sharing import shared_sweep
from fastolrm.backends.sharing import make_sharing, outcomes_per_state
from fastolrm.model.ragged import Array, starts_from_lengths
from fastolrm.sets.kl import KL
from fastolrm.sets.weighted_l1 import block_row
from fastolrm.solvers.games import Task
from fastolrm.solvers.nature import nominal_replies
from fastolrm.solvers.progress import WORK_PER_CALL
from fastolrm.solvers.transforms import changed, scaled

OUTCOMES_PER_CALL = WORK_PER_CALL // 40  # a search passes over each outcome many times


def is_contested(task: Task) -> bool:
    """Whether actions compete for a radius. If not, each pair may as well have all of its state's.

    That is so where only one action is played, and where the agent and a helpful nature choose together.
    """
    if not task.model.per_state or not task.model.n_pairs:
        return False
    has_choice = task.model.n_pairs > np.count_nonzero(np.diff(task.model.state_start))
    return task.stage_weights is not None or (has_choice and not task.arena.game.optimistic.any())


def given_mix(task: Task, stage: int = 0) -> Array | None:
    """The probability of each pair, if a policy is given."""
    weights = task.stage_weights
    return None if weights is None else weights[[min(stage, weights.shape[0] - 1)]].toarray()[0]


class Stepper:
    """Its nature always minimises. For a helpful one, its rewards and values are the task's times `sign`."""

    def __init__(self, task: Task, mix: Array | None, game: Game | None = None) -> None:
        """`game` has the task's pairs and entries, and takes the place of its game."""
        own, n = task.arena.game, task.arena.n_states
        self.task, self.sign = task, -1.0 if own.optimistic.any() else 1.0
        if game is None:
            game = own if self.sign > 0 else changed(scaled(own, -1.0), optimistic=~own.optimistic)
        self.game, radii = game, np.zeros(n)
        radii[task.model.states] = task.model.radii
        weights = game.shape_data
        if len(weights) > len(game.successors):
            weights = frozen(block_row(game.row_start, game.shape_start, weights, 0))
        self.sharing = make_sharing(game, bool(game.kinds[0] == KL.number), weights, radii)
        self.follow(mix)
        self.image, self.errors = np.zeros((2, n))
        outcomes = outcomes_per_state(game)
        start = starts_from_lengths(np.minimum(outcomes, n) + 1)
        lengths, pairs = np.zeros((2, n), np.int32)
        rows = np.empty(start[-1], np.int32), np.empty(start[-1])
        self.chain = Chain(start[:-1].astype(np.uint32), lengths, *rows, np.empty(n), pairs)
        self._ranking = np.arange(game.n_ranked, dtype=np.int32)
        self._paid_size = float(np.abs(game.successor_rewards).max(initial=0))
        self._edges = [0, *(1 + np.flatnonzero(np.diff(np.cumsum(outcomes) // OUTCOMES_PER_CALL))).tolist(), n]

    def follow(self, mix: Array | None) -> None:
        """Play each pair with these probabilities from now on, or else as is best."""
        self.sharing = self.sharing._replace(is_given=mix is not None)
        if mix is not None:
            self.sharing.mix[:] = mix

    def step(self, values: Array, discount: float) -> float:
        """Fill `image`, `errors`, `chain` and `sharing`. Returns the largest error."""
        bind, size = self.task.backend.bind, float(np.abs(values).max()) + self._paid_size
        if len(self._ranking):
            bind(rank_states)(values, self._ranking)
        state = self.game, self.sharing, self._ranking, self.chain, values, float(discount), size
        for first, last in zip(self._edges, self._edges[1:], strict=False):
            bind(shared_sweep)(*state, self.image, self.errors, first, last)
        return float(self.errors.max())

    def replies(self, values: Array, discount: float) -> Replies:
        """Nature's choice at every pair."""
        replies, plain = nominal_replies(self.game), self.sharing
        self.sharing = plain._replace(replies=replies)
        self.step(values - (values.min() + values.max()) / 2, discount)
        self.sharing = plain
        return replies
