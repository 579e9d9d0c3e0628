"""What the kernels of weighted L1 and Wasserstein balls share: nature carries mass, at a cost per unit, on a budget.

At a price per unit of cost, each entry sends its mass to where key + price · cost is least. That is a plan. The search
keeps a near plan, which is within the budget, and a far one, which is not, and tries the price at which they tie. Once
no entry can improve on the near plan at that price, the mixture that spends the budget is optimal, by duality. The
price is a few last bits too high, so that ties go to the near plan. That is like an error in the radius's last bits.

The second key counts where all the mass can reach the lowest first key, and between targets that cost the same.

A sweep needs neither that key nor exact zeros, so each kind solves its short rows there in registers, with no plans.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.reference.lanes import (
    EIGHT,
    SIXTEEN,
    WIDTH,
    absolute,
    gather,
    if_equal,
    if_less,
    lane_max,
    lane_min,
    lane_sum,
    load,
    store,
    zeros,
)
from fastolrm.backends.scratch import CAPS, CHOSEN, FIRST_SPARE, MAJOR, MINOR
from fastolrm.backends.shared.heap import first_in_order
from fastolrm.model.distributions import EPS
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, take_rows
from fastolrm.sets.kind import (
    Rounding,
)
from fastolrm.sets.plain import CARRYING_DUST as DUST
from fastolrm.sets.plain import LEAST_SHARE
from fastolrm.sets.tilting import lanes_of

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


KEYS = FIRST_SPARE  # the scratch row of the keys that a route reads; it has infinity after the last entry
TARGET, KEY, COST, PLAN_ROWS = range(
    4
)  # a plan is three scratch rows: per entry, its target, the key there, and the cost
PLANS: Any = tuple(np.intp(KEYS + 1 + plan * PLAN_ROWS) for plan in range(3))
ROUNDING = Rounding(keys=8, of_mass=32, of_nominal=32, of_radius=8, per_entry=1 / 32, sweep=80)
SURCHARGE = 16 * EPS  # on a price: more than its rounding
LEAST_COST, LARGEST_COST = 1e-100, 1e100  # of a unit of mass, unless it is free
LARGEST_KEY, LARGEST_PRICE = 1e30, 1e200
SHORT_ROW = 2 * WIDTH
MOST_STEPS = 10_000
NO_END = "the search for nature's choice does not end"
COUNTING = np.arange(float(SHORT_ROW))
LEAST_PRODUCT = 1e-320  # of a mass and a cost; a smaller one would round to a free move


def check_cost_of_moving(layout: Layout, is_own: Array, least_cost: float) -> None:
    is_free = (layout.probabilities > 0) & (layout.probabilities < LEAST_PRODUCT / least_cost)
    if (is_free := is_free & np.repeat(is_own, np.diff(layout.row_start))).any():
        entry = is_free.argmax()
        cause = f"moving the probability {layout.probabilities[entry]:g} would cost too little for a float"
        raise layout.entry_error(entry, f"{cause}; scale the radius and the weights or positions up")


@inline
def write_plan(work: "Workspace", plan: int, first: int, targets: Any, keys: Any, costs: Any) -> None:
    store(work.scratch[at(plan + TARGET)], first, WIDTH, targets)
    store(work.scratch[at(plan + KEY)], first, WIDTH, keys)
    store(work.scratch[at(plan + COST)], first, WIDTH, costs)


@inline
def entries_from(first: int) -> Any:
    return load(COUNTING, 0, WIDTH, EIGHT) + float(first)


@inline
def numbered(width: Any) -> Any:
    return load(COUNTING, 0, len(width), width)


@inline
def first_at(lanes: Any, value: Any, width: Any) -> Any:
    """The first lane that holds this value. One must."""
    return at(int(lane_min(if_equal(lanes, value, numbered(width), np.inf))))


@inline
def short_row(game: "Game", work: "Workspace", pair: int, n: int, width: Any) -> tuple[Any, Any]:
    """The masses, and the keys with infinity after the last entry."""
    keys = if_less(numbered(width), float(n), load(work.scratch[MAJOR], 0, n, width), np.inf)
    return load(game.probabilities, game.row_start[at(pair)], n, width), keys


@inline
def has_tame_range(keys: Any, n: int) -> bool:
    """Whether no rate at which a key falls per unit of cost can overflow or underflow, even if squared."""
    spread = lane_max(keys, n) - lane_min(keys)
    return spread == 0 or 1 / LARGEST_KEY < spread < LARGEST_KEY


@inline
def _masses(game: "Game", pair: int, n: int, first: int) -> Any:
    return load(game.probabilities, game.row_start[at(pair)] + first, n - first, EIGHT)


@inline
def _take_keys(work: "Workspace", keys: Array, n: int) -> None:
    """Write the keys to KEYS. If a price could overflow or underflow, they are scaled."""
    largest = zeros(EIGHT)
    for first in range(0, n, WIDTH):
        key = load(keys, first, n - first, EIGHT)
        largest = if_less(largest, absolute(key), absolute(key), largest)
        store(work.scratch[KEYS], first, WIDTH, if_less(entries_from(first), float(n), key, np.inf))
    size = lane_max(largest, WIDTH)
    if size > 0 and not 1 / LARGEST_KEY < size < LARGEST_KEY:
        for first in range(0, n, WIDTH):
            store(work.scratch[KEYS], first, WIDTH, lanes_of(work, KEYS, first) / size)


@inline
def _least_key(work: "Workspace", n: int) -> Any:
    least = lanes_of(work, KEYS, 0)
    for first in range(WIDTH, n, WIDTH):
        least = if_less(lanes_of(work, KEYS, first), least, lanes_of(work, KEYS, first), least)
    return lane_min(least)


@inline
def _cost(game: "Game", work: "Workspace", pair: int, n: int, plan: int) -> Any:
    total = zeros(EIGHT)
    for first in range(0, n, WIDTH):
        mass = _masses(game, pair, n, first)
        total = total + if_less(0.0, mass, mass * lanes_of(work, plan + COST, first), 0.0)
    return lane_sum(total)


@inline
def _rise(game: "Game", work: "Workspace", pair: int, n: int, row: int, lower_row: int) -> Any:
    """The mean of one row less another. Entries on which two plans agree add exactly 0."""
    total = zeros(EIGHT)
    for first in range(0, n, WIDTH):
        mass = _masses(game, pair, n, first)
        total = total + if_less(0.0, mass, mass * (lanes_of(work, row, first) - lanes_of(work, lower_row, first)), 0.0)
    return lane_sum(total)


@inline
def _improves(game: "Game", work: "Workspace", pair: int, n: int, plan: int, near: int, price: Any) -> bool:
    """Whether any entry gains by the plan. The others get their targets in the near plan."""
    count = zeros(EIGHT)
    for first in range(0, n, WIDTH):
        key, cost = lanes_of(work, plan + KEY, first), lanes_of(work, plan + COST, first)
        old_key, old_cost = lanes_of(work, near + KEY, first), lanes_of(work, near + COST, first)
        gain = if_less(0.0, _masses(game, pair, n, first), (old_key - key) - (cost - old_cost) * price, 0.0)
        targets = if_less(0.0, gain, lanes_of(work, plan + TARGET, first), lanes_of(work, near + TARGET, first))
        write_plan(work, plan, first, targets, if_less(0.0, gain, key, old_key), if_less(0.0, gain, cost, old_cost))
        count = count + if_less(0.0, gain, 1.0, 0.0)
    return lane_sum(count) > 0


@inline
def _mix(game: "Game", work: "Workspace", pair: int, n: int, near: int, far: int, share: Any) -> None:
    """Choose the near plan, with this share of the far one."""
    chosen, start = work.scratch[CHOSEN], game.row_start[pair]
    if n <= SHORT_ROW:  # sums in registers need not wait for memory
        for first in range(0, n, WIDTH):
            entries, by_near, by_far = entries_from(first), zeros(EIGHT), zeros(EIGHT)
            for index in range(n):
                mass, one = game.probabilities[at(start + index)], work.scratch[at(near + TARGET), at(index)]
                by_near = by_near + if_equal(entries, one, mass, 0.0)
                by_far = by_far + if_equal(entries, work.scratch[at(far + TARGET), at(index)], mass, 0.0)
            store(chosen, first, WIDTH, if_equal(by_near, by_far, by_near, by_near * (1 - share) + by_far * share))
        return
    for first in range(0, n, WIDTH):
        store(chosen, first, WIDTH, zeros(EIGHT))
    for index in range(n):
        mass = game.probabilities[at(start + index)]
        one, other = int(work.scratch[near + TARGET, index]), int(work.scratch[far + TARGET, index])
        if one == other:
            chosen[at(one)] += mass
        else:
            chosen[at(one)] += mass * (1 - share)
            chosen[at(other)] += mass * share


def memory_size(_: Array, lengths: Array) -> Array:
    """A sweep keeps a long row's last two plans: their costs, and then the rows of their targets and costs."""
    return np.where(lengths > SHORT_ROW, 2 + 4 * lengths, 0)


@inline
def _keep(work: "Workspace", memory: Array, n: int, plan: int, start: int) -> None:
    for first in range(0, n, WIDTH):
        store(memory, start + first, n - first, lanes_of(work, plan + TARGET, first))
        store(memory, start + n + first, n - first, lanes_of(work, plan + COST, first))


@inline
def _recall(work: "Workspace", memory: Array, n: int, plan: int, start: int) -> None:
    for first in range(0, n, WIDTH):
        targets, costs = (
            load(memory, start + first, n - first, EIGHT),
            load(memory, start + n + first, n - first, EIGHT),
        )
        write_plan(work, plan, first, targets, gather(work.scratch[KEYS], targets), costs)


def _confine_keys(work: "Workspace", n: int, plan: int) -> None:
    """Bar every target but those of the lowest first key, and give the plan its new keys."""
    keys, major = work.scratch[KEYS], work.scratch[MAJOR]
    lowest_major = major[first_in_order(major, major, n)]
    for index in range(n):
        keys[index] = keys[index] if major[index] == lowest_major else np.inf
    for index in range(n):
        work.scratch[plan + KEY, index] = keys[int(work.scratch[plan + TARGET, index])]


def by_carrying(
    route: Callable[..., None], unit_cost: Callable[..., Any], in_registers: Callable[..., bool]
) -> Callable[..., None]:
    """A kind's kernel, from three functions.

    `route(block, work, n, price, plan)` writes the best plan for KEYS at a price. `unit_cost(block, n, source, target)`
    is that of one move. `in_registers(game, work, block, pair, n, width)` chooses for a short row, if it can.
    """

    @inline
    def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
        block, is_done = game.shape_data[game.shape_start[at(pair)] : game.shape_start[at(pair + 1)]], False
        if n <= WIDTH and not has_minor:
            is_done = in_registers(game, work, block, pair, n, EIGHT)
        elif n <= SHORT_ROW and not has_minor:
            is_done = in_registers(game, work, block, pair, n, SIXTEEN)
        if not is_done:
            search(game, work, block, pair, n, has_minor)

    def search(game: "Game", work: "Workspace", block: Array, pair: int, n: int, has_minor: bool) -> None:
        radius, has_memory = game.radii[pair], n > SHORT_ROW and not has_minor
        near, far, fresh = PLANS
        keys, major, minor = work.scratch[KEYS], work.scratch[MAJOR], work.scratch[MINOR]
        budget, memory = radius * (1 + DUST), work.memory[work.memory_start[pair] :]
        is_warm = has_memory and memory[0] <= budget < memory[1]
        least = most = extra = price = 0.0
        has_moved = not is_warm
        for row in range(MAJOR, MINOR + has_minor):
            _take_keys(work, work.scratch[row], n)
            if is_warm:
                _recall(work, memory, n, near, wide(2))
                _recall(work, memory, n, far, 2 + 2 * n)
                least, most = memory[0], memory[1]
                break
            if row == MAJOR:
                for first in range(0, n, WIDTH):
                    write_plan(work, near, first, entries_from(first), lanes_of(work, KEYS, first), zeros(EIGHT))
            else:
                near, far, least = far, near, most
                _confine_keys(work, n, near)
            low = _least_key(work, n)
            # The first far plan takes all mass to the lowest key, by the cheapest way.
            for first in range(0, n, WIDTH):
                store(work.scratch[CAPS], first, WIDTH, lanes_of(work, KEYS, first))
                store(keys, first, WIDTH, if_less(low, lanes_of(work, KEYS, first), np.inf, 0.0))
            route(block, work, n, 1.0, far)
            for first in range(0, n, WIDTH):
                store(keys, first, WIDTH, lanes_of(work, CAPS, first))
                store(work.scratch[far + KEY], first, WIDTH, zeros(EIGHT) + low)
            most = _cost(game, work, pair, n, far)
            if most > budget:
                break
        if most <= budget:
            _mix(game, work, pair, n, far, far, 0.0)
            return
        for turn in range(MOST_STEPS):
            if turn == MOST_STEPS - 1:
                raise ArithmeticError(NO_END)
            extra = max(_rise(game, work, pair, n, far + COST, near + COST), (most - least) / 2)
            price = min(max(_rise(game, work, pair, n, near + KEY, far + KEY), 0.0) / extra, LARGEST_PRICE)
            price *= 1 + SURCHARGE * (1 + n * ROUNDING.per_entry)
            route(block, work, n, price, fresh)
            if not _improves(game, work, pair, n, fresh, near, price):
                break
            cost, has_moved = _cost(game, work, pair, n, fresh), True
            if cost <= budget:
                near, fresh, least = fresh, near, cost
            else:
                far, fresh, most = fresh, far, cost
        for source in range(n if has_minor and row == MAJOR else 0):
            for plan in (near, far):
                best = int(work.scratch[plan + TARGET, source])
                for other in range(n):
                    is_better = major[other] == major[best] and minor[other] < minor[best]
                    if is_better and unit_cost(block, n, source, other) <= work.scratch[plan + COST, source]:
                        best = other
                work.scratch[plan + TARGET, source] = best
        if has_moved and has_memory:
            memory[0], memory[1] = least, most
            _keep(work, memory, n, near, wide(2))
            _keep(work, memory, n, far, 2 + 2 * n)
        left = radius - least if price > 0 or has_minor else 0.0  # a plan from memory may now be worse, and dearer
        _mix(game, work, pair, n, near, far, min(max(left / extra, LEAST_SHARE), 1.0) if left > DUST * radius else 0.0)

    for function in (kernel, search):  # compiled functions are told apart by name
        function.__qualname__ = f"{function.__name__}_by_{route.__name__}"
    return kernel


def own_cells(layout: Layout, is_own: Array) -> tuple[Array, Callable[[int, str], Exception]]:
    """The numbers in the blocks of some pairs, and a way to blame the pair that holds one of them."""
    assert layout.shape_start is not None and layout.shape_data is not None
    pairs = np.flatnonzero(is_own)
    starts, cells = (layout.shape_start, slice(None)) if is_own.all() else take_rows(layout.shape_start, pairs)
    return layout.shape_data[cells], lambda cell, cause: layout.error(
        pairs[np.searchsorted(starts, cell, "right") - 1], cause
    )
