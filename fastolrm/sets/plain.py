"""What the plain references of the searched balls share. `keys` has two rows: the first key, and the one for ties."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from heapq import merge
from math import fsum, ldexp
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.model.distributions import EPS
from fastolrm.model.ragged import Array

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace

CARRYING_DUST = 4 * EPS  # relative to the budget
LEAST_SHARE = 1e-300  # of a move, if any budget is left for it
FAINTEST = 1e-280  # stands for any smaller probability that cannot be 0
POWERS_OF_TWO = range(-930, 1000)  # among which a root is sought


def as_choose(choice: Callable[..., Array]) -> Callable[..., None]:
    """`choose`, from `choice(nominal, radius, keys)`. For a kind with a block, that is a fourth argument."""

    def choose(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
        nominal = np.append(game.probabilities[game.row_start[pair] : game.row_start[pair + 1]], 0)[:n]
        keys = work.scratch[[MAJOR, MINOR], :n]
        keys = np.ldexp(keys, -np.frexp(np.abs(keys).max(axis=1, keepdims=True))[1])  # exact, and against overflow
        block = game.shape_data[slice(*game.shape_start[pair : pair + 2])] if len(game.shape_start) else ()
        extra = [np.reshape(block, (-1, n))] if len(block) else []
        work.scratch[CHOSEN, :n] = choice(nominal, float(game.radii[pair]), keys, *extra)

    return choose


def positive_root(rising: Callable[[float], float]) -> float:
    """Where a function of a positive number passes 0, or the end of the range if it does not."""
    from scipy.optimize import brentq  # slow to import

    index = bisect_left(POWERS_OF_TWO, 0.0, key=lambda power: rising(ldexp(1, power)))
    high = ldexp(1, POWERS_OF_TWO.start + index)
    if index in (0, len(POWERS_OF_TWO)):
        return high
    return high * float(brentq(lambda part: rising(part * high), 0.5, 1, xtol=EPS / 8, rtol=4 * EPS, disp=False))


def kept_positive(chosen: Array, nominal: Array) -> Array:
    return np.maximum(chosen, np.minimum(nominal, FAINTEST))


def tilted(
    nominal: Array, radius: float, keys: Array, radius_left: Callable[..., float], tilt: Callable[..., Array]
) -> Array:
    """The choice in a ball that adds no successor: all mass on the lowest key if the radius suffices, or else a tilt.

    `radius_left(radius, kept, dropped)` is the radius of the ball around the nominal conditioned on the kept mass, or
    negative if the rest cannot be dropped. `tilt(nominal, radius, key)` sees only the entries that have mass.
    """
    chosen = nominal.copy()
    for key in keys:
        has_mass = chosen > 0
        is_above = key > key[has_mass].min()
        kept, dropped = chosen[~is_above].sum(), chosen[is_above].sum()
        if radius > 0 and dropped > 0:
            if (left := radius_left(radius, kept, dropped)) < 0:
                chosen[has_mass] = tilt(chosen[has_mass], radius, key[has_mass])
                break
            chosen, radius = np.where(is_above, 0, chosen) / kept, left
    return chosen


class _Move(NamedTuple):
    """An entry's mass goes on to a lower key."""

    rates: tuple[float, float]  # by how much each key falls per unit of cost
    source: int
    target: int
    cost: float  # of a unit of mass, all the way from the source


def _moves(source: int, keys: Array, costs: Array) -> Iterator[_Move]:
    """Along the lower convex hull of the points (cost, key), so each has a lower rate than the last."""
    here = source
    while True:
        falls, extra = keys[:, here, None] - keys, costs - costs[here]
        lower = np.flatnonzero((falls[0] > 0) | ((falls[0] == 0) & (falls[1] > 0)))
        if not len(lower):
            return
        rates = np.where(extra > 0, falls / extra, np.inf)
        here = int(lower[np.lexsort((*falls[::-1, lower], *rates[::-1, lower]))[-1]])
        yield _Move(tuple(rates[:, here]), source, here, costs[here])


def carried(nominal: Array, radius: float, keys: Array, costs_from: Callable[[int], Array]) -> Array:
    """The choice where carrying mass has a cost per unit. It is a fractional knapsack: the best rates go first."""
    paths = [_moves(source, keys, costs_from(source)) for source in np.flatnonzero(nominal).tolist()]
    n = len(nominal)
    targets, spent, masses, last_part = np.arange(n), np.zeros(n), nominal.copy(), np.zeros(n)
    for _, source, target, cost in merge(*paths, key=lambda move: move.rates, reverse=True):
        left, extra = fsum([radius, *-spent]), nominal[source] * cost - spent[source]
        if extra > left + CARRYING_DUST * radius:
            share = max(left / extra, LEAST_SHARE) if left > CARRYING_DUST * radius else 0.0
            last_part[target], masses[source] = share * nominal[source], (1 - share) * nominal[source]
            break
        targets[source], spent[source] = target, nominal[source] * cost
    return np.bincount(targets, masses, n) + last_part
