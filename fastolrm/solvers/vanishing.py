"""Gains that vary by state, or that take very long to show, through a discount very near 1.

Let play stop at a tiny rate after each step, and be worth that step's reward. Under any strategies, the gain of a
recurrent class is a weighted mean of these stopped values over the class. So if one side's strategy provably holds
them to at least w, each end component that is left to the other side has a gain of at least its least w. What remains
is to bound where play ends, which is a reachability problem for one player. The rate affects only how close the two
sides' bounds come.
"""

from dataclasses import replace

import numpy as np

from fastolrm.backends.game import EPS, Game, make_workspace
from fastolrm.backends.part import FACTS, Room, Rules, make_graph, make_part, make_search
from fastolrm.backends.shared.digits import plain_fraction
from fastolrm.graph.components import Components, decompose
from fastolrm.model.ragged import Array
from fastolrm.solvers.engine import Engine
from fastolrm.solvers.faint_replies import as_members
from fastolrm.solvers.games import DEFAULT_TOL, Arena, Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.nature import pairs_of
from fastolrm.solvers.progress import interruptibly
from fastolrm.solvers.proofs.recurrence import group_states, relative_error
from fastolrm.solvers.transforms import (
    changed,
    scaled,
    with_fixed_replies,
    with_more_pairs,
    with_pairs,
    without_rewards,
)

SHARE = 0.3  # of the tolerance, for each of the two stages


def stopped_values(task: Task, leak: float, tol: float) -> Engine:
    """The engine for play that stops at this rate, and is then worth its last reward."""
    arena = task.arena.playing(scaled(task.arena.game, leak))
    return Engine(task.on(arena), np.zeros(arena.n_states), leak=leak, tol=tol)


def by_vanishing_discount(task: Task, components: Components | None, leaks: tuple[float, ...]) -> Solution:
    arena = task.arena
    components = components or decompose(arena.game, arena.n_real, task.backend)
    best = None
    for leak in leaks:
        engine = stopped_values(task, leak, SHARE * task.tol)
        engine.components = components
        stopped = engine.solve()
        found = _gains(task, stopped)
        best = found if best is None else found.or_else(best)
        if best.converged or not stopped.error_bound <= _allowed(task, stopped):
            break
    assert best is not None
    return best


def _allowed(task: Task, found: Solution) -> float:
    """A default tolerance gives way to rounding, in step with the rewards played."""
    if task.given_tol is not None:
        return task.given_tol
    played = task.arena.game.rewards[found.pairs[found.pairs >= 0]]
    paid = max(np.abs(played).max(initial=0), task.arena.paid_size * 1e-4)
    return max(task.tol, DEFAULT_TOL * max(np.abs(found.values).max(), paid))


def _gains(task: Task, stopped: Solution) -> Solution:
    assert stopped.errors is not None
    spread = stopped.errors + EPS * np.abs(stopped.values) * (stopped.errors > 0)
    floors, ceilings = stopped.values - spread, stopped.values + spread
    low, high = np.full(len(spread), floors.min()), np.full(len(spread), ceilings.max())
    if task.tol < (high[0] - low[0]) / 2 < np.inf:
        low = np.maximum(low, -_best_end(task, stopped, -floors, holds_agent=True))
        high = np.minimum(high, _best_end(task, stopped, ceilings, holds_agent=False))
    with np.errstate(invalid="ignore"):
        plain, is_plain = plain_fraction(low, high, SHARE * task.tol)
        gains = np.select([is_plain, np.isfinite(high - low)], [plain, low / 2 + high / 2], stopped.values)
    errors = np.maximum(high - gains, gains - low) * (1 + 2 * EPS)
    bound = float(errors.max() + EPS * np.abs(gains).max()) if errors.any() else 0.0
    found = replace(stopped, values=gains, errors=errors, error_bound=bound, is_gain=True)
    return replace(
        found, converged=bound <= _allowed(task, found), method=f"{table.VANISHING_DISCOUNT}: {found.method}"
    )


def _best_end(task: Task, stopped: Solution, worth: Array, holds_agent: bool) -> Array:
    """With one side held to its strategy: at most what the other gets, if each end component pays its best worth."""
    arena, n = task.arena, task.arena.n_states
    game, is_fixed = without_rewards(arena.game), arena.game.optimistic == holds_agent
    if holds_agent:
        is_fixed = is_fixed & (np.bincount(stopped.pairs[stopped.pairs >= 0], minlength=len(is_fixed)) > 0)
        game = changed(game, first_pair=stopped.pairs.clip(min=0), last_pair=stopped.pairs + 1)
    if stopped.replies is not None:
        replies, is_member = as_members(arena.game, stopped.replies)
        game, is_fixed = with_fixed_replies(game, replies, is_fixed), is_fixed & ~is_member
    game = changed(game, optimistic=np.ones(len(is_fixed)))
    counts = game.last_pair - game.first_pair
    states = np.flatnonzero(counts).astype(np.int32)
    groups = _end_components(task, game, states)
    inside = states[groups >= 0]
    heads, groups = np.unique(groups[groups >= 0], return_inverse=True)
    pays = np.full(len(heads), -np.inf)
    np.maximum.at(pays, groups, worth[inside])
    ends = np.append(pays, worth[counts == 0])
    if np.ptp(ends) <= SHARE * task.tol:
        return np.full(n, ends.max())

    # Each state of an end component gets one more pair, which leads to a new end that pays for the component.
    pairs = pairs_of(game, counts > 0)
    pairs, owners = np.append(pairs, len(is_fixed) + np.arange(len(inside))), np.repeat(np.arange(n), counts)
    game = with_more_pairs(game, np.ones(len(inside), int), n + groups, np.ones(len(inside)))
    game = with_pairs(game, pairs, np.append(owners, inside), n + len(heads))
    engine = Engine(task.on(Arena(game, arena.n_real)), np.append(worth, pays), endless=-np.inf, tol=SHARE * task.tol)
    found = engine.solve()
    assert found.errors is not None
    errors = found.errors + _freezing_error(task, stopped, is_fixed, float(np.ptp(ends)))
    return (found.values + (errors + EPS * np.abs(found.values) * (errors > 0)))[:n]


def _end_components(task: Task, game: Game, states: Array) -> Array:
    """For each of the states, a number that it shares with the rest of its maximal end component, or -1."""
    n, n_pairs, facts = len(game.first_pair), len(game.rewards), np.zeros(1, FACTS)
    room = Room(len(states), n + 1, n_pairs, len(game.successors) + n_pairs)
    part = make_part(room, facts, np.full(n, -1, np.int32), False)
    rules = Rules(0.0, 1.0, 0.0, task.arena.n_real, 0)
    arguments = game, make_workspace(game), part, make_search(room), make_graph(room), rules, np.zeros(n), states
    interruptibly(lambda: task.backend.bind(group_states)(*arguments), lambda: facts["cancelled"].fill(True))
    return part.group[: len(states)]


def _freezing_error(task: Task, stopped: Solution, is_fixed: Array, spread: float) -> float:
    """Nature's choice was rounded to floats. By the Markov chain tree theorem, the chances of the ends are ratios of
    sums of products that take one probability from each row, so their relative errors are at most twice the rows'."""
    if stopped.replies is None:
        return 0.0
    given = task.arena.game, stopped.replies.listed, stopped.replies.outside_mass, is_fixed
    for blur in (1.0, 0.0):  # allow for the last bits of the model's own numbers, unless that alone misses `tol`
        error = float(np.expm1(min(2.1 * task.backend.bind(relative_error)(*given, blur), 1))) * spread
        if error <= SHARE * task.tol:
            break
    return error
