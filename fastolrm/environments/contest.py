"""The game that an adversary plays: a model, its episodes, the controlled pairs, and the best and worst of them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.analysis.play import start_distribution
from fastolrm.environments.arguments import listed_pairs
from fastolrm.environments.gaps import average_gaps, staged_gaps
from fastolrm.environments.replies import chosen_outcomes
from fastolrm.environments.restarts import solve_restarted, stopped
from fastolrm.model import MDP, kinds
from fastolrm.model.names import Number
from fastolrm.model.playable import Playable
from fastolrm.model.policies import NO_ACTION
from fastolrm.model.ragged import Array
from fastolrm.model.repeats import outcome_matrix
from fastolrm.solvers import AverageResult, evaluate_policy, solve_average, solve_finite_horizon

MAX_GAPS = 2**28  # stages × pairs, at 8 bytes each


class Extreme(NamedTuple):
    """A solution, and copies of what runs need from it. Users get `result`, so no run may read its public arrays."""

    result: Any
    values: Array  # per start state: the gain, or an episode's value
    rows: sparse.csr_array  # nature's choice at each controlled pair; in episodes, at the first stage


class Contest:
    """The adversary controls the given (state, action) pairs, or with None all whose set is more than a point."""

    def __init__(
        self, mdp: MDP, start: Any, horizon: int | None, restart: bool, pairs: Iterable[tuple[Any, Any]] | None
    ) -> None:
        self.mdp, self.horizon, self.restart, self.playable = mdp, horizon, restart, Playable(mdp)
        self.is_terminal = terminal_states(mdp) if restart else np.diff(mdp.state_start) == 0
        self.start = self._start_probabilities(start)
        if restart:
            self._check_restarts()
        self.nominal = outcome_matrix(self.playable.mdp.layout())  # its columns are those of all the adversary's rows
        has_set = self.playable.mdp.kinds != kinds.POINT
        # Indices of pairs in playable.mdp, and the same pairs in mdp, where terminal states have none.
        self.controlled = np.flatnonzero(has_set) if pairs is None else np.unique(self.pair_indices(pairs))
        self.controlled_in_mdp = (np.cumsum(self.playable.actions >= 0) - 1)[self.controlled]
        if len(points := self.controlled[~has_set[self.controlled]]):
            raise self.playable.mdp.error(points[0], "the adversary has no choice here: give the pair a set")
        self._joins_episodes = restart and horizon is None  # then solutions have the pairs of playable.mdp
        self._controlled_in_solutions = self.controlled if self._joins_episodes else self.controlled_in_mdp

    def _start_probabilities(self, start: Any) -> Array:
        if start is None and not self.restart:
            start = Number(0)
        if isinstance(start, Real):
            start = Number(self.playable.state(start, "start"))
        return start_distribution(self.mdp.layout(), start)

    def _check_restarts(self) -> None:
        if self.horizon is None and not self.is_terminal.any():
            raise ValueError("with restart, no episode would ever end: mark states with terminal=, or give a horizon")
        if len(ended := np.flatnonzero(self.is_terminal & (self.start > 0))):
            state = self.mdp.shown_state(ended[0])
            raise ValueError(f"start holds the terminal state {state}; with restart, an episode needs a first step")

    def pair_indices(self, pairs: Iterable[tuple[Any, Any]]) -> Array:
        return np.array([self.playable.pair(*pair) for pair in listed_pairs(pairs)], np.int64)

    @cached_property
    def true_model(self) -> MDP:
        """Sets at the adversary's pairs, and the true distribution at the others."""
        set_kinds = np.full(self.mdp.n_pairs, kinds.POINT, np.uint8)
        set_kinds[self.controlled_in_mdp] = self.mdp.kinds[self.controlled_in_mdp]
        return self.mdp if (set_kinds == self.mdp.kinds).all() else MDP(replace(self.mdp.layout(), kinds=set_kinds))

    @cached_property
    def solved_model(self) -> MDP:
        """The true model, ready for this kind of episode."""
        return Playable(self.true_model).mdp if self._joins_episodes else stopped(self.true_model, self.is_terminal)

    @cached_property
    def worst(self) -> Extreme:
        return self._extreme(optimistic=False)

    @cached_property
    def best(self) -> Extreme:
        return self._extreme(optimistic=True) if len(self.controlled) else self.worst

    def _extreme(self, optimistic: bool) -> Extreme:
        result: Any
        if self.horizon is None:
            result = self._long_run(partial(solve_average, optimistic=optimistic))
            result.policy[np.diff(self.mdp.state_start) == 0] = NO_ACTION  # a restart is none of the agent's actions
            values = result.gain.copy()
        else:
            result = solve_finite_horizon(self.solved_model, self.horizon, optimistic=optimistic)
            values = result.value[0].copy()
        if not len(self.controlled):  # working out nature's choice would cost a sweep
            return Extreme(result, values, self.nominal[:0])
        return Extreme(result, values, self.outcomes_in(result)[self._controlled_in_solutions])

    def _long_run(self, solve: Callable[[MDP], Any]) -> AverageResult:
        model = self.solved_model
        return solve_restarted(model, self.is_terminal, self.start, solve) if self.restart else solve(model)

    def long_run_reply(self, policy: Array) -> tuple[Array, sparse.csr_array]:
        """Which of the controlled pairs policy[state] plays, and nature's worst reply at those."""
        model, policy = self.solved_model, np.maximum(policy, 0) if self._joins_episodes else policy
        worst = self._long_run(partial(evaluate_policy, policy=policy, average=True))
        played = np.flatnonzero(model.actions == policy[model.states])
        _, among_controlled, among_played = np.intersect1d(
            self._controlled_in_solutions, played, assume_unique=True, return_indices=True
        )
        return among_controlled, self.outcomes_in(worst)[among_played]

    def outcomes_in(self, result: Any) -> sparse.csr_array:
        return chosen_outcomes(result, self.mdp.n_states, self.nominal.shape[1])

    def yardstick(self, first: int | None = None) -> tuple[float | None, float | None]:
        """The minimax reward per step, and per episode. Each is None where it has no meaning.

        Play without a horizon draws its start once, and may never leave that part of the model. So a run gives its
        `first` state, and is held to the gain there.
        """
        values = self.worst.values
        if self.horizon is None:
            return float(self.start @ values if first is None else values[first]), None
        per_episode = float(self.start @ values)
        return None if self.restart else per_episode / self.horizon, per_episode

    def gaps(self, first: int) -> Array | None:
        """[stage, pair of playable.mdp] for a run that starts in `first`, or None if the table would be too large."""
        if self.horizon is not None:
            return self._staged_gaps if self.horizon * self.playable.mdp.n_pairs <= MAX_GAPS else None
        gaps, gains = self._average_gaps
        return (gaps + (gains[first] - gains)[self.playable.mdp.states])[None]

    @cached_property
    def _staged_gaps(self) -> Array:
        return staged_gaps(self.worst.result, np.flatnonzero(self.playable.actions >= 0), self.playable.mdp.n_pairs)

    @cached_property
    def _average_gaps(self) -> tuple[Array, Array]:
        solved, gains = average_gaps(self.worst.result)
        gaps = np.zeros(self.playable.mdp.n_pairs)
        gaps[(self.playable.actions >= 0) | self._joins_episodes] = solved
        return gaps, gains


def terminal_states(mdp: MDP) -> Array:
    """A mask of the states that have no actions or, like FrozenLake's holes, the label "terminated"."""
    is_terminal = np.diff(mdp.state_start) == 0
    is_terminal[mdp.labels.get("terminated", [])] = True
    return is_terminal
