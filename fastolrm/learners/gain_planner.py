"""Planning for average reward."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.backends import get_backend
from fastolrm.backends.game import make_game
from fastolrm.backends.shared.learner.memory import ESTIMATED
from fastolrm.backends.shared.learner.sweeps import freeze_all, iterate
from fastolrm.learners.clock import PLANNING_SHARE, Clock
from fastolrm.learners.planner import Planner
from fastolrm.model.ragged import Array
from fastolrm.solvers.criteria.discounted import discounted_solution
from fastolrm.solvers.games import Arena, Task

FINEST, FINEST_SHARE = 1e-10, 1e-13  # a plan is exact once Th − h spans the first, plus the second of the values' span
GOOD_ENOUGH = 1 / 100  # over the root of the steps per estimated pair: far below what the estimates can tell apart
QUICK_WORK = 2**20  # that even a plan that is good enough may spend on becoming exact
PATIENT_WORK = 2**22  # of sweeps, before a plan turns to the solver
PATIENT_ROUNDS = 8
MOST_SOLVES = 10
LEAK = 1e-6  # of a Newton step; with none, rare moves could make its solve need hundreds of digits
SOLVE_WORK = 300_000, 300  # what a call of the solver costs, and how much more per entry
GAIN_WEIGHT = 1e4  # where gains differ by state, the values are the bias plus at least this times the gain


class AveragePlan(NamedTuple):
    """An epoch's optimistic solution, in units of the reward range, where 1 is the best."""

    gain: Array
    bias: Array
    counts: Array  # the visits behind each pair's estimates
    radii: Array  # of each pair's ball
    rewards: Array  # per pair, the most that is hoped for on its own; 1 where that is bounded with the successor


class GainPlanner(Planner):
    """Sweeps settle most plans. Where play mixes slowly, it takes Newton steps instead: each freezes nature's
    choices, and has the library's solver correct the values on the plain model that results.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._plans.rules["gain"] = 1
        self._is_multichain = False
        self._offsets: Array | float = 0.0  # what the values hold beside the bias

    def _solve(self, clock: Clock, tolerance: float, may_stop_early: bool) -> tuple[AveragePlan, float]:
        tallies, given, values = self._memory.tallies, self._plans.given, self._memory.values[0]
        # A pair's row has an outcome per move, or two if rewards are observed, or what its set lists; and three more.
        n_outcomes = tallies["length"] * (2 if len(self._memory.pays) else 1)
        self._room = np.maximum(n_outcomes, given.row_start[1:] - given.row_start[:-1]) + 3
        self._fit_chain(len(values), int(np.maximum.reduceat(self._room, given.first_pair).sum()) + len(values) + 1)
        if self._plans.rules[0]["has_ends"]:
            self._fit_rows(len(values))
        if self._is_multichain:  # gains that have changed since would take long to wear its offsets down
            values[:] = 0
        self._offsets, self._is_multichain = 0.0, False
        self._plans.rules["ceiling"] = min(self._converge(clock, tolerance, may_stop_early), 1)
        bias, counts = values[:-1] - self._offsets, tallies["samples"].copy()
        return AveragePlan(
            self._plans.gains.copy(), bias, counts, self._plans.hopes["radius"].copy(), self._rewards()
        ), self._span()

    def _expect_restarts(self) -> bool:
        """Let the states that hold play for ever lead to a restart. Returns whether that is news."""
        places, rules = self._plans.places, self._plans.rules[0]
        is_news = places["is_absorbing"] & (places["terminations"] == 0) & (places["goes_on"] > 0)
        places["goes_on"][is_news] = 0
        rules["has_ends"] |= is_news.any()
        return bool(is_news.any())

    def _converge(self, clock: Clock, tolerance: float, may_stop_early: bool) -> float:
        """Make the span of Th − h small enough for the regret bound, and return its largest entry."""

        def exact() -> float:
            return max(tolerance, FINEST + FINEST_SHARE * self._span())

        def harmless() -> float:
            return max(exact(), clock.allowance(PLANNING_SHARE) * self._span())

        def enough() -> float:
            return max(exact(), min(coarse, harmless()))

        low, high, is_still = self._iterate(0.0, first := exact(), QUICK_WORK)
        if high - low <= first:
            return high
        n_estimated = np.count_nonzero(self._memory.tallies["standing"] == ESTIMATED) * may_stop_early
        coarse = GOOD_ENOUGH * math.sqrt(min(n_estimated / clock.step, 1))
        for _ in range(PATIENT_ROUNDS):
            if high - low > enough() and not is_still:
                low, high, is_still = self._iterate(high - low, enough(), PATIENT_WORK // PATIENT_ROUNDS)
        for attempt in range(MOST_SOLVES):
            if high - low <= enough():
                return high
            gains = self._plans.gains.copy()
            if is_still and not attempt:
                self._set_apart(max(GAIN_WEIGHT, 2 / clock.allowance(PLANNING_SHARE)))
            else:
                self._newton_step(max(enough() / 2, LEAK * (high - low) / 10))
            low, high, _ = self._iterate(0.0, 0.0, 0)
            self._is_multichain = high - low > enough()
            if np.abs(self._plans.gains - gains).max() <= enough() and high - low <= harmless():
                return high
        while high - low > harmless():  # either the span falls, or the values drift apart and make it harmless
            low, high, _ = self._iterate(high - low, harmless(), PATIENT_WORK, freezes=False)
        return high

    def _iterate(self, span: float, tolerance: float, work: int, freezes: bool = True) -> tuple[float, float, bool]:
        return self._bind(iterate)(self._memory, self._plans, span, tolerance, work, freezes)

    def _set_apart(self, gain_weight: float) -> None:
        """The sweeps have found gains that differ by state. Move the values as many more sweeps would."""
        gains, values = self._plans.gains, self._memory.values[0]
        self._offsets = gain_weight * (gains - gains.max())
        values[:-1] += self._offsets
        starts = self._plans.places["starts"]
        values[-1] += starts @ self._offsets / max(starts.sum(), 1)

    def _newton_step(self, tolerance: float) -> None:
        """Add to the values the discounted sum of their errors, in the model with nature's present choices."""
        n_pairs, n_states, chain = len(self._room), len(self._plans.places), self._plans.chain
        self._fit_chain(n_pairs + 1, int(self._room.sum()) + n_states + 2)
        frozen = self._plans.chain
        self._bind(freeze_all)(self._memory, self._plans)
        self._plans = self._plans._replace(chain=chain)
        starts = np.append(frozen.start[: n_pairs + 1], frozen.start[n_pairs] + frozen.lengths[n_pairs])
        entries = frozen.probabilities[: starts[-1]], frozen.successors[: starts[-1]], starts
        rows = sparse.csr_array(entries, (n_pairs + 1, n_states + 1))
        rows.sum_duplicates()
        rows.eliminate_zeros()
        rules, values, states = self._plans.rules[0], self._memory.values[0], self._memory.tallies["state"]
        errors = frozen.rewards[: n_pairs + 1] + rows @ values - values[np.append(states, n_states)] - rules["gain"]
        game = make_game(
            state_start=np.append(self._plans.given.first_pair, [n_pairs, n_pairs + 1]),
            row_start=rows.indptr,
            successors=rows.indices,
            probabilities=rows.data,
            rewards=errors,
            set_kinds=np.zeros(n_pairs + 1, np.uint8),
            optimistic=np.zeros(n_pairs + 1),
        )
        step = discounted_solution(Task(Arena(game), get_backend(self._backend), given_tol=tolerance), 1 - LEAK).values
        rules["gain"] += LEAK * step[-1]
        values += step - (values + step).max()
        rules["work"] += SOLVE_WORK[0] + SOLVE_WORK[1] * rows.nnz

    def _span(self) -> float:
        values = self._memory.values[0, :-1]
        return float(values.max() - values.min())

    def _rewards(self) -> Array:
        hopes, tallies = self._plans.hopes, self._memory.tallies
        rewards = self._plans.given.rewards + hopes["top"]
        if len(self._memory.pays) and not self._plans.rules[0]["is_joint"]:
            hoped = tallies["paid"] / hopes["visits"] + hopes["reward_radius"]
            np.minimum(hoped, 1, out=rewards, where=hopes["is_learnt"])
        return rewards
