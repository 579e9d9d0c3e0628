"""How much worse each pair is than the best of its state, when nature does its worst.

Everything here is in the terms of the solved game, where costs are negated, so a larger gap is always worse.
"""

import numpy as np

from fastolrm.backends.game import make_workspace
from fastolrm.model.ragged import Array
from fastolrm.solvers.bias import bias_of
from fastolrm.solvers.games import pair_values
from fastolrm.solvers.nature import best_replies, expected_rewards, replies_matrix
from fastolrm.solvers.pair_values import merged_gains
from fastolrm.solvers.results import Result, origin_of


def average_gaps(result: Result) -> tuple[Array, Array]:
    """g(s) + h(s) − (r + p·h) for each pair, and the gains g, made equal where their bounds cannot tell them apart."""
    task, solution = origin_of(result).task(), origin_of(result).solution
    game, bias = task.arena.game, bias_of(task, solution)
    gains = merged_gains(solution.values, 2 * solution.error_bound)
    if game.has_sets and gains.min() < gains.max():  # nature lowers the gain first, and only then the bias
        replies = best_replies(task, bias, 1.0, gains)
        q = expected_rewards(game, replies) + replies_matrix(game, replies) @ bias
    else:
        q = pair_values(game, bias, task.backend)
    # The best pair's q stands for g + h, so that the solver's error does not add up over the steps of the best policy.
    return q[solution.pairs[task.model.states]] - q, gains


def staged_gaps(result: Result, columns: Array, n_columns: int) -> Array:
    """V[t, s] − (r + p·V[t + 1]) in row t. Pair i has the column columns[i], and any other column is 0."""
    task, solution = origin_of(result).task(), origin_of(result).solution
    game, gaps = task.arena.game, np.zeros((len(solution.pairs), n_columns))
    work = make_workspace(game)
    for stage, best in enumerate(solution.pairs):
        q = pair_values(game, solution.values[stage + 1], task.backend, work)
        gaps[stage, columns] = q[best[task.model.states]] - q
    return gaps
