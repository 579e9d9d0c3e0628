"""L1 balls with a weight per entry, in the pair's block. `L1Ball(weights=)` describes them.

If the ball made its pair list more states, a second row of the block has 1 for those, so that a later set can undo it.

Moving a unit of mass from one entry to another costs the sum of their weights. So at any price one entry receives all
that moves (compare Ho, Petrik and Wiesemann 2021).
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at
from fastolrm.backends.reference.lanes import (
    EIGHT,
    WIDTH,
    if_equal,
    if_less,
    lane_max,
    lane_min,
    lane_sum,
    load,
    store,
    zeros,
)
from fastolrm.backends.scratch import CAPS, CHOSEN, MAJOR
from fastolrm.model.errors import ModelError
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, first_outside
from fastolrm.sets.kind import (
    LARGEST_RADIUS,
    FileForm,
    Kind,
    PairSet,
    Vector,
)
from fastolrm.sets.plain import as_choose, carried
from fastolrm.sets.tilting import lanes_of
from fastolrm.sets.transport import (
    KEYS,
    LARGEST_COST,
    LARGEST_PRICE,
    LEAST_COST,
    ROUNDING,
    SHORT_ROW,
    by_carrying,
    check_cost_of_moving,
    entries_from,
    first_at,
    has_tame_range,
    memory_size,
    numbered,
    own_cells,
    short_row,
    write_plan,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


NUMBER = 8


def _choice(nominal: Array, radius: float, keys: Array, block: Array) -> Array:
    weights, entries = block[0], np.arange(len(nominal))
    return carried(nominal, radius, keys, lambda source: np.where(entries == source, 0, weights[source] + weights))


@inline
def _route_by_weights(weights: Array, work: "Workspace", n: int, price: Any, plan: int) -> None:
    scores, places = zeros(EIGHT) + np.inf, zeros(EIGHT)
    for first in range(0, n, WIDTH):
        score = lanes_of(work, KEYS, first) + load(weights, first, n - first, EIGHT) * price
        scores, places = if_less(score, scores, score, scores), if_less(score, scores, entries_from(first), places)
    receiver = lane_min(if_equal(scores, lane_min(scores), places, np.inf))
    received, toll = work.scratch[KEYS, at(int(receiver))], weights[at(int(receiver))]
    for first in range(0, n, WIDTH):
        key, cost = lanes_of(work, KEYS, first), load(weights, first, n - first, EIGHT) + toll
        gain = (key - received) - cost * price
        targets = if_less(0.0, gain, receiver, entries_from(first))
        write_plan(work, plan, first, targets, if_less(0.0, gain, received, key), if_less(0.0, gain, cost, 0.0))


@inline
def _unit_cost(weights: Array, n: int, source: int, target: int) -> Any:
    return 0.0 if source == target else weights[source] + weights[target]


@inline
def _costs_around(rates: Any, costs: Any, price: Any) -> tuple[Any, Any]:
    """What it costs to empty the entries whose rates are above the price, and those at it."""
    return lane_sum(if_less(price, rates, costs, 0.0)), lane_sum(if_equal(rates, price, costs, 0.0))


@inline
def _price_of_budget(work: "Workspace", rates: Any, costs: Any, n: int, radius: Any, width: Any) -> Any:
    """The rate at which the radius runs out. Comparing every rate with every other needs no sort."""
    store(work.scratch[KEYS], 0, len(width), rates)
    store(work.scratch[CAPS], 0, len(width), costs)
    before = zeros(width)
    for index in range(n):
        before = before + if_less(rates, work.scratch[KEYS, at(index)], work.scratch[CAPS, at(index)], 0.0)
    return lane_min(if_less(radius, before, np.inf, if_less(0.0, rates, rates, np.inf)))


@inline
def _in_registers(game: "Game", work: "Workspace", block: Array, pair: int, n: int, width: Any) -> bool:
    """Mostly the last receiver still receives, and the radius runs out at the same giver. One pass shows that.

    Otherwise the price rises from 0, and ever lighter entries receive in turn, until the radius suffices.
    """
    major, radius, entries = work.scratch[MAJOR], game.radii[at(pair)], numbered(width)
    (masses, keys), weights = short_row(game, work, pair, n, width), load(block, 0, n, width)
    last = work.pivots[at(pair)]
    receiver, giver = at(min(last // SHORT_ROW, n - 1)), at(min(last % SHORT_ROW, n - 1))
    gaps, toll = keys - major[receiver], block[receiver]
    rates, price = gaps / (weights + toll), (major[giver] - major[receiver]) / (block[giver] + toll)
    above, level = _costs_around(rates, masses * (weights + toll), price)
    is_best = (1 / LARGEST_PRICE < price < LARGEST_PRICE) and lane_min(gaps + (weights - toll) * price) >= 0
    if not (is_best and above <= radius <= above + level):
        if not has_tame_range(keys, n):
            return False
        receiver, price = first_at(keys, lane_min(keys), width), 0.0
        while True:
            gaps, toll = keys - major[receiver], block[receiver]
            rates, passing = gaps / (weights + toll), if_less(weights, toll, gaps / (toll - weights), np.inf)
            soonest = lane_min(passing)
            price = max(price, soonest)
            given = if_less(price, rates, masses, 0.0)
            if lane_sum(given * (weights + toll)) <= radius:
                break
            heir = first_at(passing, soonest, width)
            moved, left = lane_sum(given), radius - lane_sum(given * (weights + block[heir]))
            if left >= 0:  # the two share what is given
                kept = min(left / (toll - block[heir]), moved)
                received = if_equal(entries, float(heir), moved - kept, if_equal(entries, float(receiver), kept, 0.0))
                store(work.scratch[CHOSEN], 0, len(width), (masses - given) + received)
                return True
            receiver = heir
        price = _price_of_budget(work, rates, masses * (weights + toll), n, radius, width)
        above, level = _costs_around(rates, masses * (weights + toll), price)
        giver = at(int(lane_max(if_equal(rates, price, entries, 0.0), n)))
        work.pivots[at(pair)] = receiver * at(SHORT_ROW) + giver
    share = max(radius - above, 0.0) / level if radius - above < level and level > 0 else 1.0
    given = if_less(price, rates, masses, if_equal(rates, price, masses * share, 0.0))
    store(
        work.scratch[CHOSEN], 0, len(width), (masses - given) + if_equal(entries, float(receiver), lane_sum(given), 0.0)
    )
    return True


_kernel = by_carrying(_route_by_weights, _unit_cost, _in_registers)


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    _kernel(game, work, pair, n, has_minor)


def _checked(layout: Layout, is_own: Array) -> Layout:
    assert layout.shape_start is not None
    sizes, lengths = np.diff(layout.shape_start), np.diff(layout.row_start)
    if (is_wrong := is_own & (sizes != lengths) & (sizes != 2 * lengths)).any():
        raise layout.error(is_wrong.argmax(), "the set needs one weight per successor")
    weights, error = own_cells(layout, is_own)
    if (cell := first_outside(np.where(weights == 0, 1, weights), LEAST_COST, LARGEST_COST)) is not None:
        raise error(cell, f"the weight {weights[cell]} is not 0 or between {LEAST_COST:g} and {LARGEST_COST:g}")
    check_cost_of_moving(layout, is_own, weights.min(where=weights != 0, initial=1))
    return layout


def _read(given: Any, length: int) -> PairSet:
    if len(given.weights) != length:
        raise ModelError(f'"weights" has {len(given.weights)} values, but "next" has {length}')
    if given.added is not None and len(given.added) != length:
        raise ModelError(f'"added" has {len(given.added)} values, but "next" has {length}')
    rows = [given.weights] if given.added is None else [given.weights, given.added]
    return PairSet(NUMBER, given.radius, block=np.array(rows, float))


def _written(held: PairSet) -> dict[str, Any]:
    return {"radius": held.radius, **dict(zip(("weights", "added"), held.block.tolist(), strict=False))}


def block_row(row_start: Array, shape_start: Array, shape_data: Array, row: int) -> Array:
    """One row of every pair's block, as a value per entry. It is 0 where a block has no such row."""
    lengths = np.diff(row_start)
    cells = np.repeat(shape_start[:-1] + row * lengths - row_start[:-1], lengths) + np.arange(row_start[-1])
    return np.where(cells < np.repeat(shape_start[1:], lengths), shape_data.take(cells, mode="clip"), 0)


WEIGHTED_L1 = Kind(
    number=NUMBER,
    name="a weighted L1 ball",
    form=FileForm(
        "weighted_l1",
        {"radius": float, "weights": Vector, "added": Vector | None},
        _read,
        _written,
    ),
    choose=as_choose(_choice),
    kernel=kernel,
    rounding=ROUNDING,
    memory=memory_size,
    excess=lambda held, nominal, p, _: (held.block[0] @ np.abs(p - nominal) - held.radius) / (held.block[0].max() or 1),
    checked=_checked,
    largest_radius=LARGEST_RADIUS,
    has_block=True,
)
