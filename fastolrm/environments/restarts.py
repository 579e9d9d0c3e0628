"""The models to solve when a terminal state starts the next episode at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from fastolrm.backends.game import EPS
from fastolrm.model import MDP, Layout, kinds
from fastolrm.model.layout import take_pairs
from fastolrm.model.ragged import Array, starts_from_lengths, take_rows
from fastolrm.model.splicing import spliced
from fastolrm.solvers import AverageResult


def stopped(model: MDP, is_terminal: Array) -> MDP:
    """The same pairs, where those of terminal states stay put and pay 0."""
    pairs = np.flatnonzero(is_terminal[model.states])
    if not len(pairs):
        return model
    return _redirected(model, pairs, np.arange(len(pairs) + 1), model.states[pairs], np.ones(len(pairs)), 0.0)


def solve_restarted(
    model: MDP, is_terminal: Array, start: Array, solve: Callable[[MDP], AverageResult]
) -> AverageResult:
    """Solve for the reward per step when restarts take no time. Every state of `model` must have an action.

    A set cannot in general be rewritten to lead to `start` in place of a terminal state. So restarts do take steps
    here, each paying a wage. If the wage equals the gain, those steps change neither the gain nor any bias.
    """
    from scipy.optimize import brentq

    # All terminal states lead to one of them, and that one to the starts, so the model grows by a sum and no product.
    pairs, hub, starts = np.flatnonzero(is_terminal[model.states]), is_terminal.argmax(), np.flatnonzero(start)
    row_start, entries = take_rows(starts_from_lengths(np.array([1, len(starts)])), 1 * (model.states[pairs] == hub))
    successors, chances = np.append(hub, starts)[entries], np.append(1, start[starts])[entries]

    @lru_cache(maxsize=2)
    def solved(wage: float) -> AverageResult:
        return solve(_redirected(model, pairs, row_start, successors, chances, wage))

    def excess(wage: float) -> float:
        result = solved(wage)
        difference = float(result.gain[hub]) - wage
        return difference if abs(difference) > result.error_bound + 4 * EPS * abs(wage) else 0.0

    # At most two steps in three are restarts, so the root lies between the unpaid gain and three times that.
    unpaid = excess(0.0)
    return solved(brentq(excess, 0.0, 4 * unpaid, xtol=EPS * abs(unpaid)) if unpaid else 0.0)


def _redirected(model: MDP, pairs: Array, row_start: Array, successors: Array, chances: Array, reward: float) -> MDP:
    """The model in which these pairs have the given rows, no sets, and one reward."""
    rows = Layout(
        n_states=model.n_states,
        states=model.states[pairs],
        actions=model.actions[pairs],
        row_start=row_start,
        successors=successors,
        probabilities=chances,
        rewards=np.full(len(pairs), reward),
        kinds=np.full(len(pairs), kinds.POINT, np.uint8),
    )
    return spliced(take_pairs(model.layout(), np.delete(np.arange(model.n_pairs), pairs)), rows)
