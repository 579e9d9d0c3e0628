"""The first try for a discount or average reward. Most models end here, and never pay for a graph search."""

import math

import numpy as np

from fastolrm.backends.shared.iteration import DOUBT, RUNNING, SLOW
from fastolrm.graph.components import Components, decompose
from fastolrm.model.ragged import Array
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.methods.newton import with_linear_solves
from fastolrm.solvers.methods.sweeps import Sweeps
from fastolrm.solvers.progress import Progress


def by_sweeps(
    task: Task, discount: float, initial: Array | None, doubt: float = 0.0
) -> tuple[Solution, Components | None]:
    """What the sweeps could prove, and the game's components if they were needed. Discount 1 is average reward."""
    arena, components = task.arena, None
    if arena.first_timed:  # the sweeps know no randomised policies
        return Solution(np.zeros(arena.n_states), arena.game.first_pair, np.inf, 0, False, table.SWEEPS), None
    sweeps = Sweeps(task, discount, initial)
    sweeps.memory[DOUBT] = doubt
    with Progress("sweeps") as progress:
        status, is_large = RUNNING, arena.n_states >= table.SEARCHED_FROM
        if is_large and sweeps.suits_in_place and initial is None:
            status = sweeps.first_rounds(progress)
        if status == RUNNING:
            status = sweeps.rounds(table.FIRST_ROUNDS if is_large else math.inf, progress)
        if status == RUNNING:
            components = decompose(arena.game, arena.n_real, task.backend)
            if np.diff(components.cycles).max(initial=0) >= table.CONNECTED_SHARE * arena.n_states:
                status = sweeps.rounds(math.inf, progress)
        if status == SLOW and sweeps.is_banded:
            return sweeps.solution(with_linear_solves(sweeps, progress), table.LINEAR_SOLVES), components
    return sweeps.solution(status, table.SWEEPS), components
