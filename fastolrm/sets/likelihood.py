"""Likelihood regions, KL(nominal ‖ p) ≤ radius. Nature's choice is p ∝ nominal / (key − ν), with ν below the keys.

A successor of nominal probability 0 takes mass only if ν reaches its key (Filippi, Cappé and Garivier 2010).

The divergence is found to within ε·Σ nominal·|log(nominal / p)|, and the value's slope in the radius is
(key − ν)·p / nominal at every entry. So even a probability far below its nominal has a small relative error.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import wide
from fastolrm.backends.reference.lanes import (
    EIGHT,
    WIDTH,
    absolute,
    lane_sum,
    logarithm,
    store,
    zeros,
)
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.heap import precedes
from fastolrm.model.distributions import EPS
from fastolrm.model.ragged import Array
from fastolrm.sets.ball import Ball, Rows, Sizes, Stored, check_support
from fastolrm.sets.kind import (
    LARGEST_RADIUS,
    Kind,
    support_form,
)
from fastolrm.sets.kl import divergence
from fastolrm.sets.plain import FAINTEST, as_choose, kept_positive, positive_root
from fastolrm.sets.simplex import choose as simplex_choice
from fastolrm.sets.tilting import (
    CLEAR,
    KEYS,
    MASSES,
    MOST_STEPS,
    NO_END,
    NOISE,
    ROUNDING,
    WEIGHTS,
    choose_in_proportion,
    halley_step,
    is_centred,
    key_range,
    lanes_of,
    log_of,
    moments,
    next_guess,
    recalled,
    remember,
    rescale,
    stepped,
    take_nominal,
    unrolled_if_short,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


LISTED, ALL = 10, 11
LAST_STEP = 1e-6  # in the logarithm of the gap; the cube of this is lost in rounding


@dataclass(frozen=True, eq=False)
class LikelihoodBall(Ball):
    """The distributions p with Σ nominal·log(nominal / p) ≤ radius.

    If the nominal holds the frequencies of N draws, these are the distributions whose log-likelihood is within N·radius
    of the largest. Nature's choice is p ∝ nominal / (value − ν), for the ν that spends the radius. It keeps every
    successor of the nominal, and may give the others up to 1 − exp(−radius).

    Parameters
    ----------
    radius : float, array_like or dict
        At least 0: one number, a table [s, a], one value per pair, or a dict by (state, action).
    support : {"all", "listed"}
        The states to which nature may move mass: any, or the pair's listed successors.

    Raises
    ------
    ModelError
        If the radius is None, a bool or text, or the support is neither of the two. `MDP.with_uncertainty` raises
        it too, if a radius is negative or NaN, or the radii have the wrong shape, or the set reaches a successor
        that has no reward.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.LikelihoodBall(0.02, "listed")), 1).value[0].round(3)
    array([0.401, 0.   ])
    """

    radius: Sizes
    support: Literal["all", "listed"]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support(self.support)

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        return Stored(ALL if self.support == "all" else LISTED, sizes)


def _tilt(nominal: Array, key: Array, gap: float) -> tuple[Array, float]:
    """p ∝ nominal / (key − ν) and its divergence, where ν is this far below the lowest key."""
    heights = gap + (key - key.min())
    total, offsets = nominal @ (1 / heights), key - key[np.argmax(nominal / heights)]
    ratios = 1 / heights / total
    less_one = (nominal @ (offsets / heights) / total - offsets) / heights  # ratios − 1, to its last digits
    logs = np.where(np.abs(less_one) < 0.5, np.log1p(less_one), np.log(ratios))
    return nominal * ratios, float(nominal @ (less_one - logs))


def _tilt_by(nominal: Array, key: Array, radius: float) -> Array:
    return _tilt(nominal, key, positive_root(lambda gap: radius - _tilt(nominal, key, gap)[1]))[0]


def _choice(nominal: Array, radius: float, keys: Array) -> Array:
    order, has_mass, chosen = np.lexsort(keys[::-1]), nominal > 0, nominal.copy()
    best, masses, unspent = order[0], nominal[has_mass], 0.0
    if radius >= LARGEST_RADIUS:  # infinity, which allows any distribution
        return (np.arange(len(nominal)) == best).astype(float)
    for key in keys if radius > 0 else ():
        own = key[has_mass]
        lead, spread = own.min() - key[best], np.ptp(own)  # only an entry with no mass can lead
        if spread:
            own = np.ldexp(own, -np.frexp(spread)[1])
            least = np.clip(np.ldexp(lead, -np.frexp(spread)[1]), FAINTEST, 1 / FAINTEST)
            chosen[has_mass], spent = _tilt(masses, own, least)
            if spent > radius:
                chosen[has_mass], spent = _tilt_by(masses, own, radius), radius
            unspent = radius - spent if lead > 0 else 0.0
            break
        if lead > 0:
            unspent = radius
            break
    chosen = kept_positive(chosen / chosen.sum() * np.exp(-unspent), nominal)
    chosen[best] -= np.expm1(-unspent)
    return chosen


@inline
def _measure(work: "Workspace", n: int, low: Any, gap: Any, centre: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """At ν = low − gap: the divergence, its slope and bend in log(gap), and the arguments of `is_centred`."""
    height = gap + (centre - low)
    inverse, near = 1 / height, gap / height
    logs, total, gain, size = zeros(EIGHT), zeros(EIGHT), zeros(EIGHT), zeros(EIGHT)
    square, cube = zeros(EIGHT), zeros(EIGHT)
    for first in range(0, n, WIDTH):
        mass, key = lanes_of(work, MASSES, first), lanes_of(work, KEYS, first)
        rise, level = (key - centre) * inverse, (gap + (key - low)) * inverse
        log, ratio = mass * logarithm(level, rise), 1.0 / level
        excess = 0.0 - rise * ratio  # the ratio less 1
        term, pull = mass * excess, excess * near
        logs, total, gain = logs + log, total + mass * ratio, gain + term
        size, square, cube = size + absolute(log), square + mass * pull * pull, cube + mass * pull * pull * pull
    whole, less_one = lane_sum(total), lane_sum(gain)
    log_whole, second, shift, mean = log_of(whole, less_one), lane_sum(square), less_one * near, whole * near
    variance, third = second - shift * shift, lane_sum(cube) - shift * (3 * second - 2 * shift * shift)
    bend, better = 1 - 2 * third / variance - 3 * mean + variance / mean, centre - height * less_one / whole
    return lane_sum(logs) + log_whole, -variance / mean, bend, lane_sum(size), log_whole, better


@inline
def _find_gap(work: "Workspace", pair: int, n: int, radius: Any, low: Any, least: Any) -> tuple[Any, Any]:
    """How far ν is below the lowest key, but at least `least`; and the radius that this leaves unspent."""
    centre, variance, third = moments(work, n)
    below, above = least / 4, 1 / np.sqrt(radius)  # by Kantorovich's inequality, the divergence is below 1 / (2 gap)²
    height = np.sqrt(variance / (2 * radius))
    gap = min(max(height - (centre - low) - 2 * third / (3 * variance), height / 16), above) if variance > 0 else above
    estimate, gap = gap, recalled(work, pair, gap)
    for turn in range(MOST_STEPS):
        gap = max(gap, least)
        spent, slope, bend, size, log_whole, better = _measure(work, n, low, gap, centre)
        step, better = halley_step(radius - spent, slope, bend), min(max(better, low), low + 1)
        is_exact, scale = is_centred(centre, better, log_whole, size), size + abs(log_whole)
        if gap == least and spent <= radius:
            if is_exact:
                return gap, radius - max(spent, 0.0)
        elif is_exact and abs(step) <= LAST_STEP and gap * (1 + 2 * step) > least:
            gap *= 1 + step * (1 + step / 2)
            remember(work, pair, gap / estimate)
            return gap, 0.0
        elif is_exact and (abs(radius - spent) <= NOISE * scale or above <= max(below, least) * (1 + NOISE)):
            return gap, 0.0
        elif is_exact or abs(radius - spent) > CLEAR * scale:
            below, above = (gap, above) if spent > radius else (below, gap)
            gap = least if stepped(gap, step) <= least and below < least else next_guess(gap, step, below, above, turn)
        centre = better
    raise ArithmeticError(NO_END)


@inline
def _best_without_mass(work: "Workspace", n: int) -> int:
    best, major, minor = -1, work.scratch[MAJOR], work.scratch[MINOR]
    for index in range(n):
        if work.scratch[MASSES, index] == 0 and (best < 0 or precedes(major, minor, index, best)):
            best = index
    return best


@inline
def _search(game: "Game", work: "Workspace", pair: int, length: int, n: int, has_minor: bool) -> None:
    take_nominal(game, work, pair, n)
    radius, spare, row, unspent = game.radii[pair], _best_without_mass(work, length), wide(MASSES), 0.0
    if radius >= LARGEST_RADIUS:  # infinity, which allows any distribution
        simplex_choice(game, work, pair, length, has_minor)
        return
    for turn in range(MAJOR, MINOR + has_minor if radius > 0 else MAJOR):
        keys = work.scratch[turn]
        low, high = key_range(work, keys, n)
        lead = low - keys[spare] if spare >= 0 else -1.0
        if low < high:
            low, factor = rescale(work, keys, n, low, high)
            gap, unspent = _find_gap(
                work, -1 if has_minor else pair, n, radius, low, min(max(lead * factor, FAINTEST), 1 / FAINTEST)
            )
            for first in range(0, n, WIDTH):
                ratio = gap / (gap + (lanes_of(work, KEYS, first) - low))
                store(work.scratch[WEIGHTS], first, WIDTH, lanes_of(work, MASSES, first) * ratio)
            row, unspent = WEIGHTS, unspent if lead > 0 else 0.0
            break
        if lead > 0:
            unspent = radius
            break
        spare = spare if lead == 0 else -1
    choose_in_proportion(work, row, n, np.exp(-unspent) if unspent else 1.0)
    if unspent:
        work.scratch[CHOSEN, spare] = -np.expm1(-unspent)


_kernel = unrolled_if_short(_search)


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    _kernel(game, work, pair, n, has_minor)


LIKELIHOOD_LISTED = Kind(
    number=LISTED,
    name="a likelihood ball",
    form=support_form("likelihood", LISTED, ALL),
    choose=as_choose(_choice),
    kernel=kernel,
    rounding=ROUNDING._replace(of_mass=64, of_nominal=0, of_shrinkage=32, absolute=FAINTEST / EPS**2),
    excess=lambda held, nominal, p, _: min(divergence(nominal, p), LARGEST_RADIUS) - held.radius,
    largest_radius=LARGEST_RADIUS,
    firm_share=2 / LARGEST_RADIUS,
)
LIKELIHOOD_ALL = replace(LIKELIHOOD_LISTED, number=ALL, reaches_unlisted=True, treats_all_alike=True)
