"""The part of a learner that turns its hopes into values and a policy."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fastolrm.backends import get_backend
from fastolrm.backends.game import Chain, make_game, make_workspace
from fastolrm.backends.scratch import PADDING
from fastolrm.backends.shared.learner.balls import LIKELIHOOD
from fastolrm.backends.shared.learner.memory import KNOWN, Memory
from fastolrm.backends.shared.learner.plans import EXTREMES, RULES, Plans, Row
from fastolrm.learners.clock import Clock
from fastolrm.learners.knowledge import Knowledge
from fastolrm.model import kinds
from fastolrm.model.ragged import Array

if TYPE_CHECKING:
    from fastolrm.learners.confidence import ConfidenceSet

SUM_TOLERANCE = 1e-6
BALLS = {"l1": kinds.L1_LISTED, "likelihood": LIKELIHOOD, "bonus": kinds.POINT}


class Planner:
    """Keeps a learner's values from one epoch to the next, and takes the changes that its `ConfidenceSet` makes.

    A `Learner` makes its own: backward induction with a horizon, and else modified policy iteration from the last
    plan's bias. It reads the learner's counts and flags where they stand, so nothing is rebuilt between plans.

    Attributes
    ----------
    random : numpy.random.Generator
        The learner's own, for a confidence set that draws.

    Examples
    --------
    >>> import fastolrm as fo
    >>> from fastolrm.learners import ConfidenceSet
    >>> class Greedy(ConfidenceSet):
    ...     def update(self, planner, counts, clock):
    ...         planner.set_balls(0.0, 0.0)
    >>> fo.Learner(fo.MDP.from_dense([[[1], [1]]], [[0.2, 0.7]]), Greedy()).act(0)
    1
    """

    def __init__(
        self,
        knowledge: Knowledge,
        memory: Memory,
        confidence: "ConfidenceSet",
        random: np.random.Generator,
        backend: str,
    ) -> None:
        if confidence.ball not in BALLS:
            raise ValueError(f'a confidence set\'s ball must be "l1", "likelihood" or "bonus", not {confidence.ball!r}')
        if confidence.is_joint and confidence.ball != "likelihood":
            raise ValueError('only a confidence set whose ball is "likelihood" can be joint')
        self.random, self._memory, self._backend = random, memory, backend
        (n_stages, n_states), given = memory.policy.shape, knowledge.game()
        hopes = knowledge.hopes(confidence.uses_supports, confidence.uses_sets)
        self._plans = Plans(
            rules=np.zeros(1, RULES),
            hopes=hopes,
            places=knowledge.places(hopes),
            scores=np.zeros(memory.outlooks.shape),
            live=np.zeros(memory.values.shape),
            gains=np.zeros(n_states),
            extremes=np.zeros(n_stages, EXTREMES),
            rankings=np.tile(np.arange(given.n_ranked, dtype=np.int32), (n_stages, 1)),
            given=given,
            given_work=make_workspace(given),
            row=_row(1),
            chain=_chain(0, 0),
            spare=np.zeros(n_states + 1),
        )
        rules = self._plans.rules[0]
        rules["ball"], rules["is_root"] = BALLS[confidence.ball], confidence.ball != "likelihood"
        rules["is_joint"], rules["idle_reward"], rules["is_over"] = confidence.is_joint, knowledge.idle_reward, True
        self._base_rewards = given.rewards
        self._fit_rows()

    def set_balls(self, radii: ArrayLike, reward_radii: ArrayLike = 0.0, negligible: float = 0.0) -> None:
        """Give each pair's ball its size for the next plan.

        Between plans, a pair that is redone has its radius shrunk as its count grows: like 1/N for a likelihood ball,
        and else like 1/√N.

        Parameters
        ----------
        radii, reward_radii : array_like
            One number, or one per pair.
        negligible : float, default 0
            A pair whose radius is no larger is not hoped to lead to a state that play has never reached.

        Raises
        ------
        ValueError
            If a radius is negative or not finite, or the shape is wrong.

        Examples
        --------
        >>> import fastolrm as fo
        >>> class Own(fo.learners.ConfidenceSet):
        ...     def update(self, planner, counts, clock):
        ...         planner.set_balls(0.1, reward_radii=0.05)
        >>> fo.Learner(fo.environments.riverswim(2), Own()).act(1)
        1
        """
        hopes, rules = self._plans.hopes, self._plans.rules[0]
        hopes["radius"], hopes["reward_radius"] = (
            self._per_pair(radii, "radii"),
            self._per_pair(reward_radii, "reward_radii"),
        )
        hopes["visits"], rules["negligible"] = np.maximum(self._memory.tallies["samples"], 1), negligible

    def set_model(self, transitions: Any, rewards: ArrayLike | None = None) -> None:
        """Plan for one model, in place of the balls. The learner then flags nothing.

        Parameters
        ----------
        transitions : sparse matrix or array_like
            A distribution over the states for each pair. The rows of terminal states are read too.
        rewards : array_like, optional
            One per pair, in [0, 1]. They are used where rewards are learnt.

        Raises
        ------
        ValueError
            If a row is not a distribution, a shape is wrong, or learnt rewards are missing.

        Examples
        --------
        >>> import fastolrm as fo
        >>> class Own(fo.learners.ConfidenceSet):
        ...     def update(self, planner, counts, clock):
        ...         planner.set_model([[1, 0], [0.5, 0.5], [1, 0], [0, 1]])
        >>> fo.Learner(fo.environments.riverswim(2), Own()).act(1)
        1
        """
        memory, given, hopes = self._memory, self._plans.given, self._plans.hopes
        rows = _distributions(transitions, (len(hopes), memory.policy.shape[1]))
        if rewards is None and hopes["is_learnt"].any():
            raise ValueError("the learner learns its rewards, so the model needs them")
        means = np.where(hopes["is_learnt"], self._per_pair(0 if rewards is None else rewards, "rewards"), 0)
        game = make_game(
            state_start=np.append(given.first_pair, len(hopes)),
            row_start=rows.indptr,
            successors=rows.indices,
            probabilities=rows.data,
            rewards=self._base_rewards + np.where(hopes["is_learnt"], means, self._told_bonuses(rows)),
            set_kinds=np.zeros(len(hopes), np.uint8),
            optimistic=np.zeros(0),
        )
        memory.tallies["standing"], memory.tallies["is_checked"] = KNOWN, False
        rankings = np.zeros((len(memory.policy), 0), np.int32)
        self._plans = self._plans._replace(given=game, given_work=make_workspace(game), rankings=rankings)
        self._fit_rows()

    def possible_successors(self, count: int) -> Array:
        """Draw successors for each pair, evenly among those that the learner takes to be possible.

        Parameters
        ----------
        count : int
            How many for each pair.

        Returns
        -------
        ndarray
            States, indexed [pair, draw].

        Examples
        --------
        >>> import fastolrm as fo
        >>> class Own(fo.learners.ConfidenceSet):
        ...     def update(self, planner, counts, clock):
        ...         print(planner.possible_successors(3).shape)
        >>> fo.Learner(fo.environments.riverswim(2), Own()).replan()
        (4, 3)
        """
        listed, tallies, is_free = self._memory.listed, self._memory.tallies, self._plans.hopes["goes_anywhere"]
        lots, possible = self.random.random((len(tallies), count)), np.flatnonzero(listed["is_possible"])
        first, last = np.searchsorted(
            possible, [tallies["first_listed"], tallies["first_listed"] + tallies["n_listed"]]
        )
        chosen = possible.take(first[:, None] + (lots * (last - first)[:, None]).astype(int), mode="clip")
        return np.where(is_free[:, None], (lots * len(self._plans.places)).astype(int), listed["successor"][chosen])

    def _told_bonuses(self, rows: sparse.csr_array) -> Array:
        """Each row's mean of the rewards that vary by successor. An unlisted successor pays the largest."""
        listed, tallies, top = self._memory.listed, self._memory.tallies, self._plans.hopes["top"]
        if not np.any(top * ~self._plans.hopes["is_learnt"]):
            return np.zeros(len(top))
        below_top = np.nan_to_num(listed["bonus"]) - np.repeat(top, tallies["n_listed"])
        starts = np.append(tallies["first_listed"], len(listed))
        return top + rows.multiply(sparse.csr_array((below_top, listed["successor"], starts), rows.shape)).sum(axis=1)

    def _per_pair(self, values: ArrayLike, name: str) -> Array:
        array, n_pairs = np.asarray(values, float), len(self._plans.hopes)
        if array.shape not in ((), (n_pairs,)) or not 0 <= array.min() <= array.max() < np.inf:
            raise ValueError(f"{name} must be finite and not negative: one number, or one for each of {n_pairs} pairs")
        return array

    def _fit_rows(self, least: int = 0) -> None:
        """A move may be two outcomes; one more is hoped for, and one ends the episode."""
        longest = max(2 * int(self._memory.settings[0]["longest_row"]), self._plans.given.longest_row) + 2
        if len(self._plans.row.successors) < max(longest, least):
            self._plans = self._plans._replace(row=_row(max(longest, least)))

    def _fit_chain(self, n_rows: int, n_entries: int) -> None:
        chain = self._plans.chain
        if len(chain.start) < n_rows or len(chain.successors) < n_entries:
            self._plans = self._plans._replace(chain=_chain(n_rows, n_entries + n_entries // 8))

    def _solve(self, clock: Clock, tolerance: float, may_stop_early: bool) -> tuple[Any, float]:
        """Fill the memory's policy, values and outlooks. Returns the plan as users see it, and its values' span."""
        raise NotImplementedError

    def _bind(self, function: Any) -> Any:
        return get_backend(self._backend).bind(function)


def _row(length: int) -> Row:
    masses, bounds = np.zeros(length + PADDING), np.array([0, length], np.int32)
    kind, radius, successors = np.zeros(1, np.uint8), np.zeros(1), np.zeros(length, np.int32)
    game = make_game(  # it shares these arrays, so what is written to them is its row
        state_start=np.array([0, 1]),
        row_start=bounds,
        successors=successors,
        probabilities=masses,
        rewards=np.zeros(1),
        set_kinds=kind,
        optimistic=np.zeros(0),
        radii=radius,
    )
    return Row(successors, masses, np.zeros(length), bounds, kind, radius, game, make_workspace(game))


def _chain(n_rows: int, n_entries: int) -> Chain:
    starts, lengths, successors = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int32), np.zeros(n_entries, np.int32)
    return Chain(starts, lengths, successors, np.zeros(n_entries), np.zeros(n_rows), np.zeros(0, np.int32))


def _distributions(transitions: Any, shape: tuple[int, int]) -> sparse.csr_array:
    rows = sparse.csr_array(transitions, dtype=float, copy=True)
    if rows.shape != shape:
        raise ValueError(f"transitions must have a row per pair and a column per state, {shape}, not {rows.shape}")
    rows.check_format()
    rows.sum_duplicates()
    sums = rows.sum(axis=1)
    if not (np.abs(sums - 1) <= SUM_TOLERANCE).all() or rows.data.min() < 0:
        raise ValueError("each row of transitions must be a distribution")
    rows.data /= np.repeat(sums, np.diff(rows.indptr))
    return rows
