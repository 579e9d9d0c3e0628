"""Planning for average reward."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.backends import get_backend
from fastolrm.backends.game import make_game
from fastolrm.backends.shared.learner.sweeps import freeze_all, iterate
from fastolrm.learners.clock import PLANNING_SHARE, Clock
from fastolrm.learners.counts import Counts
from fastolrm.learners.planner import Planner
from fastolrm.model.ragged import Array
from fastolrm.solvers.criteria.average import solve_gain

FINEST = 1e-10  # the span of Th − h at which a plan is exact, relative to the values
GOOD_ENOUGH = 1 / 100  # over √τ: far below what the estimates can tell apart
QUICK_WORK = 2**20  # that even a plan that is good enough may spend on becoming exact
PATIENT_WORK = 2**22  # of sweeps, before a plan turns to the solver
PATIENT_ROUNDS = 8
MOST_SOLVES = 12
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
    """Sweeps settle most plans. Where play mixes slowly or gains differ by state, it takes Newton steps instead: each
    freezes nature's choices, and gives the plain model that results to the library's solver.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._plans.rules["gain"] = 1
        self._needed_solver = False
        self._offsets: Array | float = 0.0  # what the values hold beside the bias

    def _solve(self, clock: Clock, tolerance: float, may_stop_early: bool) -> tuple[AveragePlan, float]:
        tallies, n_states = self._memory.tallies, len(self._plans.places)
        # A pair's row has two outcomes per move at most, or what its set lists; and two more.
        self._room = np.maximum(2 * tallies["length"], np.diff(self._plans.given.row_start)) + 2
        self._fit_chain(
            n_states + 1, int(np.maximum.reduceat(self._room, self._plans.given.first_pair).sum()) + n_states
        )
        self._offsets = 0.0
        self._plans.rules["ceiling"] = min(self._converge(clock, tolerance, may_stop_early)[1], 1)
        values = self._memory.values[0, :-1]
        plan = AveragePlan(
            self._plans.gains.copy(), values - self._offsets, tallies["samples"].copy(), self._radii, self._rewards()
        )
        return plan, self._span()

    def _converge(self, clock: Clock, tolerance: float, may_stop_early: bool) -> tuple[float, float]:
        """Returns the range of Th − h, whose span is small enough for the regret bound."""

        def exact() -> float:
            return max(tolerance, FINEST * (1 + self._span()))

        def harmless() -> float:
            return max(exact(), clock.allowance(PLANNING_SHARE) * self._span())

        def enough() -> float:
            return max(exact(), min(GOOD_ENOUGH / math.sqrt(clock.step), harmless())) if may_stop_early else exact()

        patience = 0 if self._needed_solver else PATIENT_ROUNDS
        low, high = self._iterate(exact(), 0 if self._needed_solver else QUICK_WORK)
        for _ in range(patience):
            if high - low > enough():
                low, high = self._iterate(enough(), max(PATIENT_WORK // patience, 1))
        self._needed_solver = False
        for _ in range(MOST_SOLVES):
            if high - low <= enough():
                return low, high
            gains = self._newton_step(max(GAIN_WEIGHT, 2 / clock.allowance(PLANNING_SHARE)))
            low, high = self._iterate(0.0, 0)
            self._needed_solver = bool(np.ptp(gains) > enough())
            if np.abs(self._plans.gains - gains).max() <= enough() and high - low <= harmless():
                return low, high
        while high - low > harmless():  # either the span falls, or the values drift apart and make it harmless
            low, high = self._iterate(harmless(), PATIENT_WORK, freezes=False)
        return low, high

    def _iterate(self, tolerance: float, work: int, freezes: bool = True) -> tuple[float, float]:
        return self._bind(iterate)(self._memory, self._plans, tolerance, work, freezes)

    def _newton_step(self, gain_weight: float) -> Array:
        """Set the values to those of the model with nature's present choices. Returns its gains."""
        n_pairs, n_states, chain = len(self._room), len(self._plans.places), self._plans.chain
        self._fit_chain(n_pairs + 1, int(self._room.sum()) + n_states)
        frozen = self._plans.chain
        self._bind(freeze_all)(self._memory, self._plans)
        self._plans = self._plans._replace(chain=chain)
        starts = np.append(frozen.start[: n_pairs + 1], frozen.start[n_pairs] + frozen.lengths[n_pairs])
        entries = frozen.probabilities[: starts[-1]], frozen.successors[: starts[-1]], starts
        rows = sparse.csr_array(entries, (n_pairs + 1, n_states + 1))
        rows.sum_duplicates()
        rows.eliminate_zeros()
        game = make_game(
            state_start=np.append(self._plans.given.first_pair, [n_pairs, n_pairs + 1]),
            row_start=rows.indptr,
            successors=rows.indices,
            probabilities=rows.data,
            rewards=frozen.rewards[: n_pairs + 1],
            set_kinds=np.zeros(n_pairs + 1, np.uint8),
            optimistic=np.zeros(n_pairs + 1),
        )
        solution = solve_gain(game, get_backend(self._backend), FINEST, self._memory.values[0].copy())
        assert solution.bias is not None
        gains, rules = solution.values, self._plans.rules[0]
        differ = np.ptp(gains) > 2 * solution.error_bound + FINEST
        offsets = gain_weight * (gains - gains.max()) * differ
        self._memory.values[0], self._offsets = solution.bias - solution.bias.max() + offsets, offsets[:-1]
        rules["gain"], rules["work"] = gains[-1], rules["work"] + SOLVE_WORK[0] + SOLVE_WORK[1] * rows.nnz
        return gains[:-1]

    def _span(self) -> float:
        values = self._memory.values[0, :-1]
        return float(values.max() - values.min())

    def _rewards(self) -> Array:
        hopes, rules = self._plans.hopes, self._plans.rules[0]
        told = self._plans.given.rewards + hopes["top"] * ~hopes["is_learnt"]
        if not len(self._memory.pays) or rules["is_joint"]:
            return told + hopes["is_learnt"]
        counts = Counts(self._memory)
        hoped = np.minimum(counts.paid / np.maximum(counts.visits, 1) + self._reward_radii, 1)
        return np.where(hopes["is_learnt"], hoped, told)
