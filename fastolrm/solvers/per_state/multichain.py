"""Gains that vary by state, under shared radii: `splits` bound them from above, and `plateaus` from below."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.backends.game import EPS, Game, Replies
from fastolrm.model.ragged import Array
from fastolrm.sets.per_state import for_one_pair
from fastolrm.solvers.bias import chain_bias
from fastolrm.solvers.games import Arena, Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.nature import expected_rewards, replies_matrix, replies_of
from fastolrm.solvers.per_state.plateaus import FAINT, Floor, Terrain, proved_floor, survey
from fastolrm.solvers.per_state.splits import against_every_action, fitted, keeps_to_radius
from fastolrm.solvers.per_state.steps import Stepper
from fastolrm.solvers.transforms import changed, with_drawn_actions, with_fixed_replies

SHARE = 0.3  # of the tolerance, for each solve of a game with a set per pair
LEVEL_WIDTHS = 1e-6, 1e-4  # relative to the rewards played; rough gains closer than this are taken to be equal


class Ceiling(NamedTuple):
    """A choice of nature against which no policy earns more than these gains."""

    gains: Array
    replies: Replies


def varying_gains(
    stepper: Stepper, rough: Array, mix: Array, shares: Array, per_pair_gains: Callable[[Task], Solution]
) -> Iterator[Solution]:
    """Ever more attempts, in the stepper's terms. `rough` gains, `mix` and `shares` come from a discount near 1."""
    task, n = stepper.task, len(rough)

    def per_pair(game: Game) -> tuple[Task, Solution]:
        arena = Arena(game)
        if stepper.sharing.is_given:
            arena = Arena(with_drawn_actions(game, mix), arena.n_states, task.model.states)
        own = Task(arena, task.backend, given_tol=None if task.given_tol is None else SHARE * task.given_tol)
        arena.default_tol = SHARE * task.tol
        return own, per_pair_gains(own)

    def ceiling(terrain: Terrain, split: Array) -> Ceiling:
        game = changed(stepper.game, radii=for_one_pair(task.model, fitted(stepper, terrain, split)))
        own, found = per_pair(game)
        listed, *outside = replies_of(own, found)
        replies = Replies(listed[: len(game.successors)], *(array[: len(mix)] for array in outside))
        if not found.converged:  # a tiny probability is not known to many digits, but any member of the set will do
            found = per_pair(with_fixed_replies(game, replies, keeps_to_radius(stepper, replies)))[1].or_else(found)
        return Ceiling(_bound(found, 1.0)[:n], replies)

    # A nature with the whole radius at every pair is the stronger one.
    _, found = per_pair(stepper.game)
    pure = np.bincount(found.pairs[found.pairs >= 0], minlength=len(mix)).astype(float)
    floor = Floor(_bound(found, -1.0)[:n], mix if stepper.sharing.is_given else pure)
    top = ceiling(terrain := survey(stepper, rough, mix, LEVEL_WIDTHS[0]), shares)
    yield _between(stepper, floor, top)
    for width in LEVEL_WIDTHS:
        terrain = survey(stepper, rough, mix, width)
        if (proved := proved_floor(stepper, terrain, rough)) is not None:
            other = ceiling(terrain, against_every_action(stepper, terrain, proved[0].gains, proved[1]))
            floor = max(floor, proved[0], key=lambda some: some.gains.sum())
            top = min(top, other, key=lambda some: some.gains.sum())
            yield _between(stepper, floor, top)
    # Nature may do better to let play climb than to block the actions that are seldom played.
    top = min(top, ceiling(terrain, shares * (mix > FAINT)), key=lambda some: some.gains.sum())
    yield _between(stepper, floor, top)


def _bound(found: Solution, direction: float) -> Array:
    reach = found.error_bound if found.errors is None else found.errors
    return found.values + direction * (reach + 2 * EPS * np.abs(found.values))


def _between(stepper: Stepper, floor: Floor, top: Ceiling) -> Solution:
    task, game, n = stepper.task, stepper.game, len(floor.gains)
    with np.errstate(invalid="ignore"):
        gains = np.nan_to_num(floor.gains / 2 + top.gains / 2, posinf=0, neginf=0)
    errors = np.maximum(top.gains - gains, gains - floor.gains) * (1 + 2 * EPS)
    played = np.flatnonzero(floor.mix)
    mixing = sparse.csr_array((floor.mix[played], (task.model.states[played], played)), (n, len(floor.mix)))
    rows, rewards = mixing @ replies_matrix(game, top.replies), mixing @ expected_rewards(game, top.replies)
    pairs = np.full(n, -1, np.int32)
    pairs[task.model.states[played]] = played
    bound = float(errors.max() + EPS * np.abs(gains).max())
    found = Solution(gains, pairs, bound, 1, bound <= task.tol, table.PLATEAUS, errors, top.replies, is_gain=True)
    return replace(found, bias=chain_bias(rows, rewards, gains, task.backend), mix=floor.mix)
