"""The kernel of Wasserstein balls. A pass over a row takes linear time on a rising line, and else quadratic."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.reference.lanes import (
    EIGHT,
    WIDTH,
    from_above,
    from_below,
    if_equal,
    if_less,
    lane_at,
    lane_max,
    lane_sum,
    load,
    root,
    store,
    zeros,
)
from fastolrm.backends.scratch import CAPS, CHOSEN, MAJOR
from fastolrm.model.ragged import Array
from fastolrm.sets.tilting import lanes_of
from fastolrm.sets.transport import (
    COST,
    KEY,
    KEYS,
    TARGET,
    by_carrying,
    entries_from,
    first_at,
    has_tame_range,
    numbered,
    short_row,
    write_plan,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace

ONE, TWO, FOUR = (0,), (0,) * 2, (0,) * 4  # distances between lanes
Targets = tuple[Any, Any, Any]  # their numbers, keys and places


@inline
def _distance(positions: Array, n: int, source: int, target: int) -> Any:
    square = 0.0
    for axis in range(0, len(positions), n):
        square += (positions[axis + source] - positions[axis + target]) ** 2
    return np.sqrt(square)


@inline
def _is_rising_line(positions: Array, n: int) -> bool:
    falls = len(positions) - n
    for index in range(1, n):
        falls += positions[at(index)] < positions[at(index - 1)]
    return falls == 0


@inline
def _squares(positions: Array, n: int, first: int, entry: Any, width: Any) -> Any:
    """The squared distances between one entry and those from `first` on."""
    square = zeros(width)
    for axis in range(0, len(positions), n):
        offset = load(positions, axis + first, n - first, width) - positions[at(axis + wide(entry))]
        square = square + offset * offset
    return square


@inline
def _better(near: Targets, far: Targets, price: Any) -> Targets:
    """Of two targets on one side of a source. The price is negative for the side of the higher places."""
    toll, fall = (near[2] - far[2]) * price, near[1] - far[1]
    return (
        if_less(toll, fall, far[0], near[0]),
        if_less(toll, fall, far[1], near[1]),
        if_less(toll, fall, far[2], near[2]),
    )


@inline
def _or_from_below(best: Targets, distance: Any, price: Any) -> Targets:
    far = from_below(best[0], distance), from_below(best[1], distance), from_below(best[2], distance)
    return _better(best, far, price)


@inline
def _or_from_above(best: Targets, distance: Any, price: Any) -> Targets:
    far = from_above(best[0], distance), from_above(best[1], distance), from_above(best[2], distance)
    return _better(best, far, -price)


@inline
def _in_lane(best: Targets, lane: int) -> Targets:
    return lane_at(best[0], lane), lane_at(best[1], lane), lane_at(best[2], lane)


def _route_along_line(places: Array, work: "Workspace", n: int, price: Any, plan: int) -> None:
    """Which of two targets on one side is better does not depend on the source. So each side is a running minimum."""
    earlier = 0.0, np.inf, 0.0
    for first in range(0, n, WIDTH):
        own = load(places, first, n - first, EIGHT)
        best = _or_from_below((entries_from(first), lanes_of(work, KEYS, first), own), ONE, price)
        best = _better(_or_from_below(_or_from_below(best, TWO, price), FOUR, price), earlier, price)
        write_plan(work, plan, first, best[0], best[1], own - best[2])
        earlier = _in_lane(best, WIDTH - 1)
    later = 0.0, np.inf, 0.0
    for first in range((n - 1) // WIDTH * WIDTH, -1, -WIDTH):
        own = load(places, first, n - first, EIGHT)
        best = _or_from_above((entries_from(first), lanes_of(work, KEYS, first), own), ONE, price)
        best = _better(_or_from_above(_or_from_above(best, TWO, price), FOUR, price), later, -price)
        below = (
            lanes_of(work, plan + TARGET, first),
            lanes_of(work, plan + KEY, first),
            lanes_of(work, plan + COST, first),
        )
        targets, reached, costs = _better(below, (best[0], best[1], best[2] - own), -price)
        write_plan(work, plan, first, targets, reached, costs)
        later = _in_lane(best, 0)


def _route_by_distance(positions: Array, work: "Workspace", n: int, price: Any, plan: int) -> None:
    if _is_rising_line(positions, n):
        _route_along_line(positions, work, n, price, plan)
        return
    keys = work.scratch[KEYS]
    for first in range(0, n, WIDTH):
        targets, reached, costs = entries_from(first), lanes_of(work, KEYS, first), zeros(EIGHT)
        scores, highest = reached, lane_max(reached, n - first)
        for target in range(n):
            if keys[target] >= highest:
                continue
            distance = root(_squares(positions, n, first, target, EIGHT))
            score = distance * price + keys[target]
            targets, reached = (
                if_less(score, scores, float(target), targets),
                if_less(score, scores, keys[target], reached),
            )
            costs, scores = if_less(score, scores, distance, costs), if_less(score, scores, score, scores)
        write_plan(work, plan, first, targets, reached, costs)


@inline
def _rates_from(keys: Any, distances: Any, key: Any, distance: Any) -> Any:
    """By how much the key falls per unit of further distance, for mass that has come so far to such a key."""
    return if_less(keys, key, if_less(distance, distances, (key - keys) / (distances - distance), np.inf), 0.0)


@inline
def _in_registers(game: "Game", work: "Workspace", positions: Array, pair: int, n: int, width: Any) -> bool:
    """The reference's knapsack. One pass over all targets gives each source's first rate, and a move updates one."""
    major, entries, start = work.scratch[MAJOR], numbered(width), game.row_start[at(pair)]
    masses, keys = short_row(game, work, pair, n, width)
    if not has_tame_range(keys, n):
        return False
    rates = zeros(width)
    for entry in range(n):
        fall = keys - major[at(entry)]
        squared = if_less(0.0, fall, fall * fall / _squares(positions, n, wide(0), entry, width), 0.0)
        rates = if_less(rates, squared, squared, rates)
    rates = if_less(0.0, masses, root(rates), 0.0)
    targets, spent, last_part = entries, zeros(width), zeros(width)
    while True:
        best = lane_max(rates, len(width))
        if best == 0:
            break
        source = first_at(rates, best, width)
        distances, here = root(_squares(positions, n, wide(0), source, width)), at(int(lane_at(targets, source)))
        onward = _rates_from(keys, distances, major[here], lane_at(distances, here))
        target = first_at(onward, lane_max(onward, len(width)), width)
        mass, distance = game.probabilities[at(start + wide(source))], lane_at(distances, target)
        left, extra = max(game.radii[at(pair)] - lane_sum(spent), 0.0), mass * (distance - lane_at(distances, here))
        if extra > left:
            last_part = if_equal(entries, float(target), mass * (left / extra), 0.0)
            masses = if_equal(entries, float(source), mass * (1 - left / extra), masses)
            break
        rate = lane_max(_rates_from(keys, distances, major[target], distance), len(width))
        rates = if_equal(entries, float(source), rate, rates)
        targets = if_equal(entries, float(source), float(target), targets)
        spent = if_equal(entries, float(source), mass * distance, spent)
    store(work.scratch[KEYS], 0, len(width), targets)
    store(work.scratch[CAPS], 0, len(width), masses)
    chosen = last_part
    for entry in range(n):
        chosen = chosen + if_equal(entries, work.scratch[KEYS, at(entry)], work.scratch[CAPS, at(entry)], 0.0)
    store(work.scratch[CHOSEN], 0, len(width), chosen)
    return True


_kernel = by_carrying(_route_by_distance, _distance, _in_registers)


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    _kernel(game, work, pair, n, has_minor)
