"""Modified policy iteration on a whole game: the fast way to discounted values and constant gains."""

import math

import numpy as np

from fastolrm.backends.game import Chain, make_workspace
from fastolrm.backends.reference.sweep import sweep
from fastolrm.backends.shared import iteration
from fastolrm.backends.shared.iteration import BOUND, CERTIFIED, OFFSET, ROUNDS, RUNNING, iterate
from fastolrm.model.ragged import Array
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.methods.in_place import greedy_seidel, seidel_round
from fastolrm.solvers.progress import WORK_PER_CALL, Progress

ALWAYS_BANDED_UP_TO = iteration.WIDEST_BAND  # states
BANDED_UP_TO = 32  # a wider band is slower than solving by components
THIN_ROW, THIN_COST = 3.5, 400  # with so few successors a pair, solving by components costs about so many sweeps

_START = np.zeros(iteration.SLOTS)
_START[[iteration.RISE, iteration.FORCING, iteration.MOST_PATIENCE]] = np.inf, 0.1, 64
_START[iteration.SOLVE_COST] = 3000


class Sweeps:
    """Modified policy iteration on one task. Discount 1 stands for average reward."""

    def __init__(self, task: Task, discount: float, initial: Array | None) -> None:
        self.task, self.discount = task, discount
        n = task.arena.n_states
        self.work = make_workspace(task.arena.game)
        start, size, self.bandwidth = task.arena.chain_layout(task.backend)
        lengths, self.policy, pairs, self._earlier_policy = np.zeros((4, n), np.int32)
        pairs -= 2  # no row is frozen yet
        self.chain = Chain(start, lengths, np.empty(size, np.int32), np.empty(size), np.empty(n), pairs)
        self.vectors = np.zeros((3, n))
        if initial is not None:
            self.vectors[0] = initial - (initial.min() + initial.max()) / 2
        self.memory = _START.copy()
        self.is_banded = self.bandwidth <= BANDED_UP_TO or n <= ALWAYS_BANDED_UP_TO
        self.suits_in_place = False
        if self.is_banded:  # a few solves, and the calls from Python around them
            self.memory[iteration.SOLVE_COST] = 30 + (n * self.bandwidth**2 + 300_000) / size
            self.memory[iteration.MOST_PATIENCE] = 4 if n > 1000 else 64
        elif len(task.arena.game.successors) < THIN_ROW * len(task.arena.game.rewards):
            self.memory[iteration.SOLVE_COST] = THIN_COST
        else:
            self.memory[iteration.CROSSING] = (7 if task.arena.game.has_sets else 4) * math.sqrt(n)
            self.suits_in_place = discount < 1 and not task.arena.game.has_sets

    def solution(self, status: int, method: str) -> Solution:
        memory, game = self.memory, self.task.arena.game
        bound, rounds = memory[BOUND], int(memory[ROUNDS])
        if self.discount == 1:
            gains = np.full(len(self.policy), memory[OFFSET])
            return Solution(gains, self.policy, bound, rounds, status == CERTIFIED, method, bias=self.vectors[0])
        values = self.vectors[1] + memory[OFFSET]
        if self.policy.min() < 0:
            values[game.first_pair == game.last_pair] = 0
        return Solution(values, self.policy, bound, rounds, status == CERTIFIED, method)

    def rounds(self, limit: float, progress: Progress) -> int:
        task, arena, status = self.task, self.task.arena, RUNNING
        per_call = 1 + WORK_PER_CALL // (len(arena.game.successors) + arena.n_states)
        loosest = iteration.LOOSEST if task.given_tol is None else 0.0
        state = arena.game, self.work, self.chain, self.vectors, self.policy, self._earlier_policy, self.memory
        while status == RUNNING and limit > 0:
            count = int(min(per_call, limit))
            status = task.kernel(iterate)(
                *state, self.discount, task.tol, loosest, arena.rounding, arena.paid_size, count
            )
            limit -= count
            progress.show(int(self.memory[ROUNDS]), self.memory[BOUND])
        return status

    def first_rounds(self, progress: Progress) -> int:
        """Two rounds; and if news then creeps, as on a grid, a fresh start by sweeps in place. Returns the status."""
        status, first_bound = self.rounds(1, progress), self.memory[BOUND]
        if status == RUNNING and (status := self.rounds(1, progress)) == RUNNING:
            is_slow = self.memory[BOUND] > table.CREEPING_BOUND * first_bound
            if is_slow and np.mean(self.policy != self._earlier_policy) < table.CREEPING_SHARE:
                self._restart_in_place(progress)
        return status

    def _restart_in_place(self, progress: Progress) -> None:
        """Replace the values by those of sweeps in place, which rise from a lower bound while they gain fast."""
        task, game, discount = self.task, self.task.arena.game, self.discount
        values, policy, backward = np.zeros(len(self.policy)), self.policy, True
        # Measuring from the lowest value keeps a flat background at exactly 0, where the faintest news shows.
        task.kernel(sweep)(game, self.work, values, 0.0, np.inf, self.vectors[1], policy, 0, len(values))
        shift, bind = float(self.vectors[1].min()), task.backend.bind
        changes = [bind(greedy_seidel)(game, values, discount, shift, way, policy) for way in (False, True)]
        while changes[-1] > task.tol * (1 - discount):
            change, backward = bind(seidel_round)(
                game, self.work, self.chain, values, discount, shift, backward, policy
            )
            changes.append(change)
            self.memory[ROUNDS] += 1
            progress.show(int(self.memory[ROUNDS]))
            if len(changes) > table.IN_PLACE_PATIENCE and not change < changes[-table.IN_PLACE_PATIENCE] / 4:
                break
        if changes[-1] < max(changes[:2]):
            self.vectors[0] = values
        self.memory[[iteration.RISE, iteration.MARK_SPAN]] = np.inf, 0
