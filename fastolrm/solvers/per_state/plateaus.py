"""A bound from below on gains that vary by state, under shared radii.

A policy and a vector l are found such that, whatever nature does, each state is of one of two kinds:

- on a plateau: no possible successor has a lower l, and steps that stay on the plateau earn at least l on average;
- on a slope: the expected l after a step is strictly higher than before.

Then l never falls in expectation, and play ends on a plateau, so that the gain is at least l.

A *threat* is an action on a plateau that is played very rarely, and only because it may climb. Nature must block it at
nearly every visit, or play would leave, and so has that much less radius for the other actions.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.backends.game import EPS, Game
from fastolrm.backends.sharing import FLAT
from fastolrm.model.ragged import Array, owners, reduce_rows
from fastolrm.sets.registry import REACHES_UNLISTED
from fastolrm.solvers.pair_values import merged_gains
from fastolrm.solvers.per_state.improvement import ROUGH_LEAK, improving
from fastolrm.solvers.per_state.steps import Stepper
from fastolrm.solvers.transforms import changed, without_rewards

FAINT = 1e-3  # a probability, or a part of a radius, that may be due to the rough solve's discount alone
FORBIDDEN = -1e100  # the reward of an action that is left out of a plateau's game
CLIMBING_PAY = 1e3  # times the rewards played, for a step up from a plateau, so that nature prevents it if it can
LEAST_LEAK = 1e-12  # a smaller chance of climbing counts as blocked
THREAT_SHARE = 0.05  # of the tolerance, that playing the threats may cost
SLOPE_MARGIN = 8  # times the rounding of a step


class Floor(NamedTuple):
    """A policy that earns at least these gains."""

    gains: Array
    mix: Array


class Terrain(NamedTuple):
    """What rough gains say of each state, pair and entry. It is a guess, which the bounds do not trust."""

    size: float  # of the rewards played
    is_lowest: Array  # per state
    is_flat: Array  # per state: whether it is on a plateau
    is_open: Array  # per state: whether it is on a plateau, and nature can send it to any state
    is_risky: Array  # per pair: whether it may fall, or step onto a slope
    blocking: Array  # per pair: the least share with which nature prevents every climb
    climbs: Array  # per entry
    is_used: Array  # per entry: whether it is a possible outcome of a pair on a plateau that is not risky


class Plateaus(NamedTuple):
    gains: Array
    mix: Array
    shares: Array


def survey(stepper: Stepper, rough: Array, mix: Array, width: float) -> Terrain:
    """Gains that are closer than `width` times the rewards played are taken to be equal."""
    game, sharing, states = stepper.game, stepper.sharing, stepper.task.model.states
    sources = states[owners(game.row_start)]
    is_open = (sharing.radii > 0) & (game.last_pair > game.first_pair) & REACHES_UNLISTED[game.kinds[0]]
    can_gain = not sharing.is_kl and (sharing.radii[sources] > 0) | (
        sharing.weights == 0 if len(sharing.weights) else False
    )
    is_possible = (game.probabilities > 0) | can_gain
    size = np.abs(game.rewards[mix > 0]).max() + np.abs(game.successor_rewards).max(initial=0)
    levels = merged_gains(rough, width * size)
    climbs, stays = levels[game.successors] > levels[sources], levels[game.successors] == levels[sources]
    is_lowest = levels == levels.min()
    is_flat, is_played = is_lowest | ~is_open, mix > (0 if sharing.is_given else FAINT)
    while True:
        falls = is_possible & ~climbs & ~(stays & is_flat[game.successors])
        is_risky = reduce_rows(np.logical_or, falls, game.row_start)
        if not is_flat[leaving := states[is_risky & is_played]].any():
            break
        is_flat[leaving] = False
    is_used = is_possible & is_flat[sources] & ~is_risky[owners(game.row_start)]
    return Terrain(size, is_lowest, is_flat, is_open & is_flat, is_risky, _blocking(stepper, climbs), climbs, is_used)


def _blocking(stepper: Stepper, climbs: Array) -> Array:
    game, sharing = stepper.game, stepper.sharing

    def total(values: Array) -> Array:
        return reduce_rows(np.add, values, game.row_start)

    climbing = total(game.probabilities * climbs)
    with np.errstate(divide="ignore", invalid="ignore"):
        if sharing.is_kl:
            return np.log1p(climbing / total(game.probabilities * ~climbs))
        if REACHES_UNLISTED[game.kinds[0]]:
            return 2 * climbing
        weights = sharing.weights if len(sharing.weights) else np.ones(len(climbs))
        cheapest = reduce_rows(np.minimum, np.where(climbs, np.inf, weights), game.row_start)
        return total(game.probabilities * climbs * weights) + climbing * cheapest


def proved_floor(stepper: Stepper, terrain: Terrain, rough: Array) -> tuple[Floor, Array] | None:
    """A floor and nature's shares against its policy, if the terrain leads to one."""
    is_flat, is_open, states = terrain.is_flat, terrain.is_open, stepper.task.model.states
    if not is_flat.any() or (is_open.any() and not is_flat[terrain.is_lowest].all()):
        return None
    flat = on_plateaus(stepper, terrain, stepper.sharing.radii)
    gains = np.where(is_flat, flat.gains, rough)
    sloping = _on_slopes(stepper, is_flat, gains)
    falls = gains[stepper.game.successors] < gains[states[owners(stepper.game.row_start)]]
    if sloping is None or falls[terrain.is_used].any() or (gains[is_open] > gains.min()).any():
        return None
    mix = np.where(is_flat[states], flat.mix, sloping.sharing.mix)
    shares = np.where(is_flat[states], flat.shares, sloping.sharing.shares)
    return None if mix[terrain.is_risky & is_flat[states]].any() else (Floor(gains, mix), shares)


def _variant(stepper: Stepper, game: Game, moving: Array) -> Stepper:
    """For another game, in which only the states of a mask move."""
    mix = stepper.sharing.mix if stepper.sharing.is_given else None
    return Stepper(stepper.task, mix, changed(game, last_pair=np.where(moving, game.last_pair, game.first_pair)))


def _plateau_game(stepper: Stepper, terrain: Terrain) -> tuple[Game, Array, Array]:
    """The game in which climbs are paid well, a bias to start from, and a number for each group of linked states."""
    from scipy.sparse.csgraph import connected_components

    game, n, pay = stepper.game, len(terrain.is_flat), CLIMBING_PAY * terrain.size
    sources, stays = stepper.task.model.states[owners(game.row_start)], terrain.is_used & ~terrain.climbs
    links, bias = (sources[stays], game.successors[stays]), np.zeros(n)
    if terrain.is_open.any():  # these can reach any state, so they belong with the lowest, and the bias pays a climb
        lowest, bias = np.flatnonzero(terrain.is_lowest), pay * ~terrain.is_lowest
        links = np.append(links[0], lowest), np.append(links[1], np.full(len(lowest), lowest[0]))
    else:  # play climbs only finitely often, so a climb may lead anywhere and pay anything
        paid = (game.successor_rewards if len(game.successor_rewards) else 0) + pay * (terrain.is_used & terrain.climbs)
        game = changed(game, successor_rewards=paid, successors=np.where(stays, game.successors, sources))
    groups = connected_components(sparse.coo_array((np.ones(len(links[0])), links), (n, n)), directed=False)[1]
    return game, bias, groups


def on_plateaus(stepper: Stepper, terrain: Terrain, radii: Array) -> Plateaus:
    """Odoni's lower bound on the gain of each group of linked states, against a nature with these radii."""
    sharing, states, n = stepper.sharing, stepper.task.model.states, len(radii)
    game, bias, groups = _plateau_game(stepper, terrain)
    sizes, is_threat = np.bincount(groups), np.zeros(len(states), bool)

    def centred(vector: Array) -> Array:
        return vector - (np.bincount(groups, vector) / sizes)[groups]

    while True:
        rewards = np.where(terrain.is_risky | is_threat, FORBIDDEN, game.rewards)
        own = _variant(stepper, changed(game, rewards=rewards), terrain.is_flat)
        blocked = np.bincount(states, np.where(is_threat, terrain.blocking, 0), n)
        own.sharing.radii[:] = np.maximum(radii - blocked * (1 - sharing.rounding), 0)
        if sharing.is_given:
            others = sharing.mix * ~is_threat
            own.follow(others / np.bincount(states, others)[states])
        for discount in (1 - ROUGH_LEAK, 1.0):
            for _ in improving(own, bias, discount, centred):
                pass
        if not (is_new := _further_threats(own, terrain, bias) & ~is_threat).any():
            break
        is_threat |= is_new

    own.step(bias, 1.0)
    earned, mix = own.image - bias, own.sharing.mix
    floors = earned - own.errors - 2 * EPS * np.abs(earned)
    if is_threat.any():
        # A blocked threat stays in its group, which limits what it loses against any other step.
        paid = np.abs(stepper.game.rewards[is_threat]).max() + stepper.task.arena.paid_size
        loss = paid + np.abs(floors).max(where=terrain.is_flat, initial=0) + 2 * np.abs(centred(bias)).max()
        rarely = THREAT_SHARE * stepper.task.tol / max(loss, stepper.task.tol) / np.bincount(states, is_threat).max()
        chances = is_threat * (sharing.mix if sharing.is_given else rarely)
        total = np.bincount(states, chances, n)
        floors -= (total + 4 * EPS * (total > 0)) * loss
        mix = sharing.mix if sharing.is_given else mix * (1 - total[states]) + chances
    least = np.full(len(sizes), np.inf)
    np.minimum.at(least, groups, floors)
    return Plateaus(least[groups], mix, np.where(is_threat, terrain.blocking, own.sharing.shares))


def _further_threats(own: Stepper, terrain: Terrain, bias: Array) -> Array:
    """The pairs that nature could block, but lets climb a little because they are played so rarely."""
    states, climbing = own.task.model.states, own.replies(bias, 1.0).listed * (terrain.climbs & terrain.is_used)
    leaks = reduce_rows(np.add, climbing, own.game.row_start) > LEAST_LEAK
    is_playable = own.sharing.mix > 0 if own.sharing.is_given else own.game.rewards > FORBIDDEN
    is_threat = leaks & is_playable & (np.arange(len(states)) != own.chain.pairs[states])
    cost = np.bincount(states, np.where(is_threat, terrain.blocking, 0), len(bias))
    return is_threat & (cost * (1 - own.sharing.rounding) <= own.sharing.radii)[states]


def _on_slopes(stepper: Stepper, is_flat: Array, gains: Array) -> Stepper | None:
    """Overwrites the other states' `gains` with the mean gain where play ends, less a toll per step."""
    toll = SLOPE_MARGIN * stepper.sharing.rounding * max(np.abs(gains).max(), FLAT)
    game = changed(without_rewards(stepper.game), rewards=np.full(len(stepper.game.rewards), -toll))
    own = _variant(stepper, game, ~is_flat)
    for _ in improving(own, gains, 1.0, lambda vector: np.where(is_flat, 0, vector)):
        pass
    own.step(gains, 1.0)
    return own if (is_flat | (own.image - gains - own.errors > -toll / 2)).all() else None
