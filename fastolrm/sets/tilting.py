"""What the kernels of divergence balls share. Each tilts the nominal towards the low keys, by one multiplier.

Why their bounds hold. A tilt is the exact optimum for the ball whose radius is its own divergence, and the search
ends only when that is the given radius to within rounding. The least value is convex in the radius, so a relative error
η in the radius moves it by at most η·Σ |p − nominal|·|key|; and moving the share η back to the nominal gives a member.
Both are within `ROUNDING`. The proofs see only the successors that keep some mass. So where nature drops one, they
hold for a radius that may differ from the given one in its last two digits, as a radius of log 2 must be read anyway.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.reference.lanes import (
    EIGHT,
    WIDTH,
    if_less,
    lane_max,
    lane_min,
    lane_sum,
    load,
    logarithm,
    store,
    zeros,
)
from fastolrm.backends.scratch import CHOSEN, FIRST_SPARE, MAJOR, MINOR
from fastolrm.model.distributions import EPS
from fastolrm.model.ragged import Array
from fastolrm.sets.kind import (
    Rounding,
)
from fastolrm.sets.plain import FAINTEST

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


MASSES, KEYS, WEIGHTS = range(FIRST_SPARE, FIRST_SPARE + 3)  # scratch rows, with zeros after the last entry
ROUNDING = Rounding(keys=8, of_mass=32, of_nominal=32, per_entry=1 / 32, sweep=80)
DUST = 8 * EPS  # a radius that is short by this share still suffices to drop a successor
NOISE = 4 * EPS  # in a divergence, relative to the sizes of its terms
CLEAR = 1000 * NOISE  # a difference that no rounding can explain
LEAST_RANGE = 1e-300  # of keys, which has an inverse
CORRECTION_UNITS, LARGEST_CORRECTION = 2.0**27, 8.0  # so that a correction fits a pair's pivot
TRUSTED_STEPS = 6  # after these, every other step is a bisection
MOST_STEPS = 2000  # bisection ends in 70, but each may need the centre to move
NO_END = "the search for nature's choice does not end"


@inline
def take_nominal(game: "Game", work: "Workspace", pair: int, n: int) -> None:
    start, length = game.row_start[pair], game.row_start[pair + 1] - game.row_start[pair]
    for first in range(0, n, WIDTH):
        store(work.scratch[MASSES], first, WIDTH, load(game.probabilities, start + first, length - first, EIGHT))


@inline
def lanes_of(work: "Workspace", row: int, first: int) -> Any:
    return load(work.scratch[at(row)], first, WIDTH, EIGHT)


@inline
def key_range(work: "Workspace", keys: Array, n: int) -> tuple[Any, Any]:
    """The least and the largest key among the entries that have mass."""
    low, high = zeros(EIGHT) + np.inf, zeros(EIGHT) - np.inf
    for first in range(0, n, WIDTH):
        mass, key = lanes_of(work, MASSES, first), load(keys, first, n - first, EIGHT)
        low = if_less(0.0, mass, if_less(key, low, key, low), low)
        high = if_less(0.0, mass, if_less(high, key, key, high), high)
    return lane_min(low), lane_max(high, WIDTH)


@inline
def rescale(work: "Workspace", keys: Array, n: int, low: Any, high: Any) -> tuple[Any, Any]:
    """Write the keys to KEYS with a range of 1, and 0 where there is no mass. Returns the least, and the factor.

    The shift takes every key nearer to 0, so its rounding is small beside that key.
    """
    shift, factor = min(max(low, 0.0), high), 1 / max(high - low, LEAST_RANGE)
    for first in range(0, n, WIDTH):
        key = (load(keys, first, n - first, EIGHT) - shift) * factor
        store(work.scratch[KEYS], first, WIDTH, if_less(0.0, lanes_of(work, MASSES, first), key, 0.0))
    return (low - shift) * factor, factor


@inline
def split_mass(work: "Workspace", keys: Array, n: int, low: Any) -> tuple[Any, Any]:
    """The mass at the lowest key, and the mass above it."""
    lowest, above = zeros(EIGHT), zeros(EIGHT)
    for first in range(0, n, WIDTH):
        mass, key = lanes_of(work, MASSES, first), load(keys, first, n - first, EIGHT)
        lowest, above = lowest + if_less(low, key, 0.0, mass), above + if_less(low, key, mass, 0.0)
    return lane_sum(lowest), lane_sum(above)


def keep_lowest(work: "Workspace", keys: Array, n: int, low: Any, lowest: Any) -> None:
    """Condition MASSES on the lowest key, which has the mass `lowest`."""
    for first in range(0, n, WIDTH):
        kept = if_less(low, load(keys, first, n - first, EIGHT), 0.0, lanes_of(work, MASSES, first))
        store(work.scratch[MASSES], first, WIDTH, kept / lowest)


@inline
def moments(work: "Workspace", n: int) -> tuple[Any, Any, Any]:
    """The mean, the variance and the third central moment of KEYS."""
    total, second, third = zeros(EIGHT), zeros(EIGHT), zeros(EIGHT)
    for first in range(0, n, WIDTH):
        total = total + lanes_of(work, MASSES, first) * lanes_of(work, KEYS, first)
    mean = lane_sum(total)
    for first in range(0, n, WIDTH):
        deviation = lanes_of(work, KEYS, first) - mean
        square = lanes_of(work, MASSES, first) * deviation * deviation
        second, third = second + square, third + square * deviation
    return mean, lane_sum(second), lane_sum(third)


@inline
def choose_in_proportion(work: "Workspace", row: int, n: int, total: Any) -> None:
    """Write a row to CHOSEN, scaled to this total. No entry with some mass in MASSES gets 0."""
    sums = zeros(EIGHT)
    for first in range(0, n, WIDTH):
        sums = sums + lanes_of(work, row, first)
    divisor = lane_sum(sums)
    for first in range(0, n, WIDTH):
        mass, chosen = lanes_of(work, MASSES, first), lanes_of(work, row, first) / divisor * total
        least = if_less(mass, FAINTEST, mass, FAINTEST)
        store(work.scratch[CHOSEN], first, WIDTH, if_less(chosen, least, least, chosen))


@inline
def log_of(total: Any, less_one: Any) -> Any:
    return lane_max(logarithm(zeros(EIGHT) + total, zeros(EIGHT) + less_one), 1)


@inline
def is_centred(centre: Any, better: Any, log_whole: Any, size: Any) -> bool:
    """Whether the key from which a divergence was measured is so near the right one that it adds little rounding.

    `log_whole` is the term that makes up for the difference, and `size` is that of the other terms.
    """
    offset = abs(better - centre)
    return abs(log_whole) <= size / 2 or offset <= abs(centre) * (0.5 if abs(log_whole) <= 1 else NOISE)


@inline
def halley_step(shortfall: Any, slope: Any, bend: Any) -> Any:
    """The step to a root, for a function whose second derivative is `bend` times its first."""
    newton = shortfall / slope
    return newton / min(max(1 + newton * bend / 2, 0.5), 2 + abs(newton))  # the limits leave a short step as it is


@inline
def stepped(guess: Any, step: Any) -> Any:
    """guess · exp(step), to the third order that Halley's method has anyway."""
    return guess * ((2 + step) / (2 - step) if abs(step) < 0.5 else np.exp(step))


@inline
def next_guess(guess: Any, step: Any, below: Any, above: Any, turn: int) -> Any:
    """The multiplier after a step in its logarithm, unless it is time to bisect the bracket."""
    proposal = stepped(guess, step)
    if below < proposal < above and (turn < TRUSTED_STEPS or turn % 2 == 0):
        return proposal
    return np.sqrt(below) * np.sqrt(above)


@inline
def recalled(work: "Workspace", pair: int, estimate: Any) -> Any:
    """An estimate of the multiplier, corrected as the pair's last one had to be. Outside sweeps, the pair is -1."""
    return estimate * (work.pivots[pair] / CORRECTION_UNITS) if pair >= 0 and work.pivots[pair] > 0 else estimate


@inline
def remember(work: "Workspace", pair: int, correction: Any) -> None:
    if pair >= 0:
        is_small = 1 / LARGEST_CORRECTION < correction < LARGEST_CORRECTION
        work.pivots[pair] = int(correction * CORRECTION_UNITS) if is_small else 0


def unrolled_if_short(search: Callable[..., None]) -> Callable[..., None]:
    """A kernel, from `search(game, work, pair, n, padded, has_minor)`, whose vector loops run up to `padded`.

    A row that fits one vector gets a copy of the search in which that is a constant, so that the loops vanish.
    """

    @inline
    def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
        if n <= WIDTH and not has_minor:
            store(work.scratch[MAJOR], 0, WIDTH, load(work.scratch[MAJOR], 0, n, EIGHT))
            search(game, work, pair, n, wide(WIDTH), np.bool_(False))
        else:
            search(game, work, pair, n, n, has_minor)

    kernel.__qualname__ = f"kernel_of_{search.__module__}.{search.__qualname__}"  # compiled ones are told apart by name
    return kernel


def on_support(radius_left: Callable[..., Any], tilt: Callable[..., None]) -> Callable[..., None]:
    """The kernel for `plain.tilted`. Its `tilt(work, pair, keys, n, radius, low, high)` writes CHOSEN."""

    @inline
    def search(game: "Game", work: "Workspace", pair: int, _: int, n: int, has_minor: bool) -> None:
        take_nominal(game, work, pair, n)
        radius = game.radii[pair]
        for row in range(MAJOR, MINOR + has_minor):
            keys = work.scratch[row]
            low, high = key_range(work, keys, n)
            if low < high and radius > 0:
                lowest, above = split_mass(work, keys, n, low)
                left = radius_left(radius, lowest, above)
                if left < 0:
                    tilt(work, -1 if has_minor else pair, keys, n, radius, low, high)
                    return
                keep_lowest(work, keys, n, low, lowest)
                radius = left
        for first in range(0, n, WIDTH):
            store(work.scratch[CHOSEN], first, WIDTH, lanes_of(work, MASSES, first))

    search.__qualname__ = f"search_by_{tilt.__name__}"
    return unrolled_if_short(search)
