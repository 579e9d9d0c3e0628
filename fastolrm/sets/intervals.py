"""Bounds on each probability, and the sets that are such bounds in disguise."""

from dataclasses import dataclass, replace
from math import fsum
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from fastolrm.backends.scratch import CAPS, CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.heap import build_heap, pop
from fastolrm.hints import Matrix, States
from fastolrm.model import kinds
from fastolrm.model.distributions import SUM_TOLERANCE, sum_slack
from fastolrm.model.errors import ModelError
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, first_outside, reduce_rows
from fastolrm.model.repeats import omits_states
from fastolrm.sets.ball import Ball, Rows, Sizes, Stored, check_support
from fastolrm.sets.budgets import DUST, spend
from fastolrm.sets.kind import (
    INTERVAL_VECTORS,
    FileForm,
    Kind,
    PairSet,
    Rounding,
    Vector,
)
from fastolrm.sets.simplex import uniform

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


@dataclass(frozen=True, eq=False)
class Interval:
    """The distributions p with lower ≤ p ≤ upper.

    Nature starts from the lower bounds, and gives the remaining mass to the worst outcomes first.

    Parameters
    ----------
    lower, upper : array_like or sparse matrix
        For a whole model, each is shaped like P or has one value per transition. For one pair, each is a vector.
    successors : collection of states, optional
        The state behind each value. Without it, there is one per state, or one per successor that the pair lists.

    Raises
    ------
    ModelError
        `MDP.with_uncertainty` raises it, if the bounds have the wrong shape or hold no distribution.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> boxed = coin.with_uncertainty({(0, 0): fo.Interval([0.3, 0.4], [0.7, 0.9])})
    >>> fo.solve_finite_horizon(boxed, 1).value[0].round(3)
    array([0.4, 0. ])
    """

    lower: Matrix
    upper: Matrix
    successors: States | None = None


@dataclass(frozen=True, eq=False)
class LinfBall(Ball):
    """The distributions p on the listed successors with max |p − nominal| ≤ radius.

    It is stored as the intervals from max(nominal − radius, 0) to min(nominal + radius, 1).

    Parameters
    ----------
    radius : float, array_like or dict
        At least 0: one number, a table [s, a], one value per pair, or a dict by (state, action).

    Raises
    ------
    ModelError
        If the radius is None, a bool or text. `MDP.with_uncertainty` raises it too, if a radius is negative or NaN,
        or the radii have the wrong shape.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.LinfBall(0.1)), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    radius: Sizes

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        if (row := first_outside(sizes, 0, np.inf)) is not None:
            raise rows.error(row, f"the radius {sizes[row]} is negative or NaN")
        reach = np.repeat(sizes, np.diff(rows.row_start))
        return Stored(kinds.INTERVAL, bounds=(np.maximum(rows.nominal - reach, 0), np.minimum(rows.nominal + reach, 1)))


@dataclass(frozen=True, eq=False)
class Contamination(Ball):
    """The distributions (1 − rate)·nominal + rate·q, for any distribution q.

    Nature puts all of q on the worst outcome. The set is stored as intervals, each of width `rate`.

    Parameters
    ----------
    rate : float, array_like or dict
        From 0 to 1: one number, a table [s, a], one value per pair, or a dict by (state, action).
    support : {"all", "listed"}
        The states on which q may lie: any, or the pair's listed successors.

    Raises
    ------
    ModelError
        If the rate is None, a bool or text, or the support is neither of the two. `MDP.with_uncertainty` raises it
        too, if a rate is out of range or of the wrong shape, or the set reaches a successor that has no reward.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.Contamination(0.2, "listed")), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    size_name: ClassVar[str] = "rate"

    rate: Sizes
    support: Literal["all", "listed"]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support(self.support)

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        if (row := first_outside(sizes, 0, 1)) is not None:
            raise rows.error(row, f"the rate {sizes[row]} is not between 0 and 1")
        rates = np.repeat(sizes, np.diff(rows.row_start))
        lower = (1 - rates) * rows.nominal
        bounds = lower, np.minimum(lower + rates, 1)
        return (
            Stored(kinds.INTERVAL_OPEN, sizes, bounds)
            if self.support == "all"
            else Stored(kinds.INTERVAL, None, bounds)
        )


def _interval_choice(lower: Array, upper: Array, major: Array, minor: Array) -> Array:
    """Start from the lower bounds, and give what is left to the lowest keys."""
    chosen, budget = lower.copy(), [1, *(-lower).tolist()]
    for index in np.lexsort((minor, major)):
        if (left := fsum(budget)) <= DUST:
            break
        chosen[index] = min(upper[index], lower[index] + left)
        budget += [lower[index], -upper[index]]
    return chosen


def choose(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    row = slice(game.row_start[pair], game.row_start[pair + 1])
    unlisted = game.radii[pair] if n > row.stop - row.start else 0
    lower, upper = np.append(game.lower[row], 0)[:n], np.append(game.upper[row], unlisted)[:n]
    work.scratch[CHOSEN, :n] = _interval_choice(lower, upper, work.scratch[MAJOR, :n], work.scratch[MINOR, :n])


def _fill_intervals(chosen: Array, upper: Array, n: int, major: Array, minor: Array, heap: Array) -> None:
    """Turn the lower bounds in `chosen` into the best distribution."""
    budget, lost, falling = 1.0, 0.0, np.bool_(False)
    for index in range(n):
        budget, lost = spend(budget, lost, chosen[index])
    build_heap(heap, n, major, minor, falling)
    for size in range(n, 0, -1):
        left = budget + lost
        if left <= DUST:
            break
        index = pop(heap, size, major, minor, falling)
        budget, lost = spend(budget, lost, -chosen[index])
        budget, lost = spend(budget, lost, upper[index])
        chosen[index] = min(upper[index], chosen[index] + left)


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    start, length = game.row_start[pair], game.row_start[pair + 1] - game.row_start[pair]
    chosen, upper = work.scratch[CHOSEN], work.scratch[CAPS]
    for index in range(length):
        chosen[index], upper[index] = game.lower[start + index], game.upper[start + index]
    chosen[length], upper[length] = 0.0, game.radii[pair] if n > length else 0.0
    _fill_intervals(chosen, upper, n, work.scratch[MAJOR], work.scratch[MINOR], work.heap)


def _checked(layout: Layout, bounded: Array) -> Layout:
    lower, upper = layout.lower, layout.upper
    if lower is None or upper is None:
        raise ModelError("intervals need lower and upper bounds")
    if not (lower <= upper).all():
        entry = np.argmin(lower <= upper)
        bounds = f"[{lower[entry]}, {upper[entry]}] for successor {layout.shown_state(layout.successors[entry])}"
        raise layout.entry_error(entry, f"the interval {bounds} is empty or holds NaN")
    if upper.min() < 0:
        raise layout.entry_error(upper.argmin(), f"the interval is empty: its upper bound {upper.min()} is negative")
    lower = lower if lower.min() >= 0 else np.maximum(lower, 0)
    upper = upper if upper.max() <= 1 else np.minimum(upper, 1)
    is_open = layout.kinds == kinds.INTERVAL_OPEN
    lengths = np.diff(layout.row_start)
    with np.errstate(over="ignore"):
        least = np.where(bounded, reduce_rows(np.add, lower, layout.row_start), 1)
    most = np.where(bounded, reduce_rows(np.add, upper, layout.row_start), 1)
    if layout.radii is not None:
        most += np.where(is_open & omits_states(layout), layout.radii, 0)
    if (pair := first_outside(least, 0, 1 + SUM_TOLERANCE)) is not None:
        raise layout.error(pair, f"the intervals are empty: their lower bounds sum to {least[pair]:.10g}, above 1")
    if (pair := first_outside(most, 1 - SUM_TOLERANCE, np.inf)) is not None:
        raise layout.error(pair, f"the intervals are empty: their upper bounds sum to {most[pair]:.10g}, below 1")
    if (too_high := least > 1 + sum_slack(lengths)).any():
        lower = lower / np.repeat(np.where(too_high, least, 1), lengths)
    if (too_low := most < 1 - sum_slack(lengths)).any():
        upper = upper / np.repeat(np.where(too_low, most, 1), lengths)
        if layout.radii is not None:
            layout = replace(layout, radii=layout.radii / np.where(too_low, most, 1))
    return replace(layout, lower=lower, upper=upper)


def _central(layout: Layout, pairs: Array) -> Array:
    """The same share of the way from each lower bound to its upper one."""
    assert layout.lower is not None and layout.upper is not None
    lengths, chosen = np.diff(layout.row_start), layout.upper - layout.lower
    spare = np.maximum(1 - reduce_rows(np.add, layout.lower, layout.row_start), 0)
    room = reduce_rows(np.add, chosen, layout.row_start)
    chosen *= np.repeat(np.divide(spare, room, out=np.zeros_like(room), where=room > 0), lengths)
    chosen += layout.lower
    if (is_even := pairs & (layout.kinds == kinds.INTERVAL_OPEN) & (room == 0)).any():
        chosen = np.where(np.repeat(is_even, lengths), uniform(layout, is_even), chosen)
    return chosen


def _ranges(layout: Layout) -> tuple[Any, Any, Any]:
    assert layout.lower is not None and layout.upper is not None
    lengths = np.diff(layout.row_start)
    is_full = reduce_rows(np.add, layout.lower, layout.row_start) >= 1 - sum_slack(lengths)
    spare = np.where(is_full, 0, 0 if layout.radii is None else layout.radii)
    return layout.lower, np.where(np.repeat(is_full, lengths), layout.lower, layout.upper), spare


def _read(given: Any, _: int) -> PairSet:
    number = kinds.INTERVAL if given.unlisted is None else kinds.INTERVAL_OPEN
    return PairSet(number, given.unlisted or 0.0, given.lower, given.upper)


def _write(held: PairSet) -> dict[str, Any]:
    unlisted = held.radius if held.kind == kinds.INTERVAL_OPEN else None
    return {"lower": held.lower.tolist(), "upper": held.upper.tolist(), "unlisted": unlisted}


INTERVAL = Kind(
    number=kinds.INTERVAL,
    name="intervals",
    form=FileForm("interval", {"lower": Vector, "upper": Vector, "unlisted": float | None}, _read, _write),
    first_version=1,
    choose=choose,
    kernel=kernel,
    rounding=Rounding(of_mass=2, absolute=1, copies=True, sweep=16),
    vector_path=INTERVAL_VECTORS,
    excess=lambda held, _, p, outside: max((held.lower - p).max(), (p - held.upper).max(), outside - held.radius),
    checked=_checked,
    central=_central,
    ranges=_ranges,
    has_bounds=True,
    takes_long_floats=True,
)
# The radius is the most mass that all unlisted states may take together.
INTERVAL_OPEN = replace(
    INTERVAL,
    number=kinds.INTERVAL_OPEN,
    name="intervals that reach unlisted states",
    largest_radius=2.0,
    reaches_unlisted=True,
)
