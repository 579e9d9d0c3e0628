"""Discounted values and gains under shared radii."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fastolrm.backends.shared import iteration
from fastolrm.backends.shared.iteration import BOUND, CERTIFIED, DOUBT, ROUNDS, RUNNING, SLOW, finish_round
from fastolrm.model.ragged import Array
from fastolrm.solvers.games import DEFAULT_TOL, Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.methods.sweeps import Sweeps
from fastolrm.solvers.per_state.improvement import ROUGH_LEAK, improving
from fastolrm.solvers.per_state.multichain import varying_gains
from fastolrm.solvers.per_state.steps import Stepper, given_mix
from fastolrm.solvers.progress import Progress

LEAST_SOLVE_COST = 300  # sweeps; each solve here goes through SciPy
ROUGH_CHANCES = 1e-5, 1e-3  # a given policy's rarer actions are raised to these, as the rough discount would hide them


class SharedSweeps(Sweeps):
    """The usual modified policy iteration and its certificate, around the step that shares radii."""

    def __init__(self, task: Task, discount: float, initial: Array | None, doubt: float) -> None:
        self.stepper = Stepper(task, given_mix(task))
        super().__init__(task, discount, None if initial is None else self.stepper.sign * initial)
        self.chain, self.stepper.image = self.stepper.chain, self.vectors[1]
        self.memory[DOUBT], self.memory[iteration.MOST_PATIENCE] = doubt, 64
        self.memory[iteration.SOLVE_COST] = max(self.memory[iteration.SOLVE_COST], LEAST_SOLVE_COST)

    def finish(self, error: float, is_last: bool) -> int:
        """Certify the step just taken, and unless it `is_last`, sweep on under its policy."""
        task, values = self.task, self.vectors[0]
        n_changed = int(np.count_nonzero(self.policy != self.chain.pairs))
        self.policy[:] = self.chain.pairs
        limits = self.discount, task.tol, iteration.LOOSEST if task.given_tol is None else 0.0, task.arena.rounding
        found = error, float(values.min()), float(values.max()), n_changed
        return task.backend.bind(finish_round)(self.chain, self.vectors, self.memory, *limits, *found, True, is_last)

    def rounds(self, limit: float, progress: Progress) -> int:
        status = RUNNING
        while status == RUNNING and limit > 0:
            status, limit = self.finish(self.stepper.step(self.vectors[0], self.discount), False), limit - 1
            progress.show(int(self.memory[ROUNDS]), self.memory[BOUND])
        return status

    def solution(self, status: int, method: str) -> Solution:
        found = super().solution(status, method)
        bias = None if found.bias is None else found.bias.copy()
        mix = self.stepper.sharing.mix.copy()
        return replace(found, pairs=found.pairs.copy(), bias=bias, mix=mix, is_gain=bias is not None)


def _centred(vector: Array) -> Array:
    return vector - (vector.min() + vector.max()) / 2


def _with_linear_solves(sweeps: SharedSweeps, best: Solution, progress: Progress) -> Solution:
    for error in improving(sweeps.stepper, sweeps.vectors[0], sweeps.discount, _centred):
        status = sweeps.finish(error, True)
        if status == CERTIFIED or sweeps.memory[BOUND] < best.error_bound:
            best = sweeps.solution(status, table.LINEAR_SOLVES)
        progress.show(int(sweeps.memory[ROUNDS]), best.error_bound)
        if best.converged:
            break
    return replace(best, iterations=int(sweeps.memory[ROUNDS]))


def _rough_gains(sweeps: SharedSweeps, least_chance: float, progress: Progress) -> tuple[Array, Array, Array]:
    """Gains, a policy and shares, from a discount near 1, at which strategy iteration cannot go round in circles.

    It also leaves a rough bias.
    """
    stepper, values, states = sweeps.stepper, sweeps.vectors[0], sweeps.task.model.states
    if (given := given_mix(sweeps.task)) is not None:
        raised = np.where(given > 0, np.maximum(given, least_chance), 0)
        stepper.follow(raised / np.bincount(states, raised)[states])
    for _ in improving(stepper, values, 1 - ROUGH_LEAK, _centred):
        sweeps.memory[ROUNDS] += 1
        progress.show(int(sweeps.memory[ROUNDS]))
    stepper.step(values, 1 - ROUGH_LEAK)
    stepper.follow(given)
    gains = ROUGH_LEAK * values + np.median(stepper.image - values)
    return gains, stepper.sharing.mix.copy(), stepper.sharing.shares.copy()


def _is_enough(task: Task, found: Solution) -> bool:
    """A default tolerance gives way to rounding, in step with the values and the rewards played."""
    assert found.mix is not None
    played = np.abs(task.arena.game.rewards[found.mix > 0]).max(initial=0)
    size = max(np.abs(found.values).max(), played, task.arena.paid_size * 1e-4) if task.given_tol is None else 0
    return found.converged or found.error_bound <= max(task.tol, DEFAULT_TOL * size)


def _solve(sweeps: SharedSweeps, per_pair_gains: Callable[[Task], Solution] | None, progress: Progress) -> Solution:
    task, stepper = sweeps.task, sweeps.stepper
    best = sweeps.solution(status := sweeps.rounds(np.inf, progress), table.SWEEPS)
    if best.converged or (status != SLOW and _is_enough(task, best)):
        return best
    if per_pair_gains is None:
        return _with_linear_solves(sweeps, best, progress)
    for least_chance in ROUGH_CHANCES:
        gains, mix, shares = _rough_gains(sweeps, least_chance, progress)
        if _is_enough(task, best := _with_linear_solves(sweeps, best, progress)):
            return best
        for found in varying_gains(stepper, gains, mix, shares, per_pair_gains):
            if _is_enough(task, best := found.or_else(best)):
                return best
        if not stepper.sharing.is_given or mix[mix > 0].min() >= ROUGH_CHANCES[-1]:
            break
    return best


def shared_solution(
    task: Task,
    discount: float,
    initial: Array | None,
    doubt: float = 0.0,
    per_pair_gains: Callable[[Task], Solution] | None = None,
) -> Solution:
    """Discount 1 is average reward, which needs `per_pair_gains`: the solver for games with a set per pair."""
    sweeps = SharedSweeps(task, float(discount), initial, doubt)
    with Progress("sweeps") as progress:
        found = _solve(sweeps, per_pair_gains, progress)
    sign, converged = sweeps.stepper.sign, _is_enough(task, found)
    bias = None if found.bias is None else sign * found.bias
    return replace(found, values=0.0 + sign * found.values, bias=bias, converged=converged, discount=discount)
