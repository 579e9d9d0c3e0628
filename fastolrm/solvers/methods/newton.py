"""Policy iteration along a narrow band, for when sweeps crawl. It only finds values; the sweeps certify them."""

import numpy as np

from fastolrm.backends.game import EPS
from fastolrm.backends.reference.banded import solve_banded
from fastolrm.backends.reference.ranking import rank_states
from fastolrm.backends.reference.sweep import chain_sweep, freeze
from fastolrm.backends.shared.iteration import BOUND, HIGHEST, MARK_SWEEPS, MOST_PATIENCE, RISE, RUNNING, STALLED, TIE
from fastolrm.model.ragged import Array
from fastolrm.solvers.methods.sweeps import Sweeps
from fastolrm.solvers.methods.table import BEST_BIAS_UP_TO
from fastolrm.solvers.progress import Progress

FARTHEST_DISCOUNT = 1 - 1e-8  # keeps the linear systems regular when the criterion has no discount
MOST_SOLVES, FRUITLESS_SOLVES, MOST_REPLIES = 12, 2, 10


def with_linear_solves(sweeps: Sweeps, progress: Progress) -> int:
    """Alternate solves with greedy sweeps until the values are certified or stop improving. Returns the status."""
    memory, policy, n = sweeps.memory, sweeps.policy, len(sweeps.policy)
    memory[MARK_SWEEPS], memory[MOST_PATIENCE] = np.inf, 0  # from here on, this loop evaluates and gives up
    status, best, fruitless = RUNNING, np.inf, 0.0
    between, residual, scale = 1.0, None, memory[BOUND]
    for _ in range(MOST_SOLVES):
        if status != RUNNING or fruitless >= FRUITLESS_SOLVES:
            break
        earlier, solved, residual = residual, policy.copy(), _residual(sweeps, scale)
        # While steps make progress, both players may move at once. Otherwise nature replies first.
        if not _evaluate_policy(sweeps, residual, scale, 1 if memory[BOUND] <= 2 * best else MOST_REPLIES):
            break
        status = sweeps.rounds(int(between), progress)
        if memory[BOUND] < best / 2 or status != RUNNING or earlier is None:
            best, fruitless = memory[BOUND], 0
        elif not (changed := np.count_nonzero(solved != policy)) or np.ptp(residual - earlier) < np.ptp(residual) / 100:
            fruitless += 1
        elif changed <= 4 * between:  # news creeps along a corridor, as fast by sweeps as by solves
            between = min(1.25 * between, 1 + n / 8)
        elif changed > n / 50:  # wholesale changes that lead nowhere
            fruitless += 1 / 8
    memory[TIE] = 0  # it counts against the bound, and may be all that stands in the way
    return sweeps.rounds(1, progress) if status == STALLED else status


def _evaluate_policy(sweeps: Sweeps, residual: Array, scale: float, most_replies: int) -> bool:
    """Solve for the frozen policy's values, letting nature reply until it has little to add."""
    task, game, values = sweeps.task, sweeps.task.arena.game, sweeps.vectors[0]
    size = min(np.ptp(residual), scale)
    sweeps.memory[TIE] = 5 * EPS / (1 - min(sweeps.discount, FARTHEST_DISCOUNT)) * size  # about the error of a solve
    for remaining in reversed(range(most_replies)):
        if (step := _newton_step(sweeps, residual)) is None:
            return False
        before = values.copy()
        values += step
        values -= values.min()
        # Knowing how far any pair's value can have risen lets the next greedy sweep skip most pairs.
        rounding = task.arena.rounding * (values.max() + np.abs(before).max())
        sweeps.memory[RISE] += sweeps.discount * (values - before).max() + rounding
        sweeps.memory[HIGHEST] = values.max()
        if not (remaining and game.has_sets):
            break
        task.kernel(rank_states)(values, sweeps.work.ranking)
        state = game, sweeps.work, values, sweeps.discount, sweeps.policy, sweeps.chain
        task.kernel(freeze)(*state, False, 0, len(values))
        if np.ptp(residual := _residual(sweeps, scale)) <= size / 10:
            break
    return True


def _residual(sweeps: Sweeps, scale: float) -> Array:
    """Where gains differ by state, undiscounted steps would pile up without end; a discounted one replaces them."""
    values, _, image = sweeps.vectors
    is_split = sweeps.discount == 1 and np.ptp(values) * (1 - FARTHEST_DISCOUNT) > scale / 100
    discount = FARTHEST_DISCOUNT if is_split else sweeps.discount
    sweeps.task.kernel(chain_sweep)(sweeps.chain, values, discount, 1.0, 0.0, image, 0, len(values))
    return image - values


def _newton_step(sweeps: Sweeps, residual: Array) -> Array | None:
    chain, backend, n = sweeps.chain, sweeps.task.backend, len(residual)
    discount, step = min(sweeps.discount, FARTHEST_DISCOUNT), residual - residual.mean()
    n_classes = backend.bind(solve_banded)(chain, discount, np.empty((n, 2 * sweeps.bandwidth + 2)), step)
    # Such a step would leave huge, arbitrary offsets between the classes' biases. Small models can do without.
    if n_classes > 1 and sweeps.discount == 1 and n <= BEST_BIAS_UP_TO:
        return None
    return step - step[0] if np.isfinite(step.sum()) else None
