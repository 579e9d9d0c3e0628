"""Balls of relative entropy, KL(p ‖ nominal) ≤ radius. Nature's choice is p ∝ nominal · exp(−β · key)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.lanes import (
    EIGHT,
    WIDTH,
    absolute,
    exponentials,
    if_less,
    lane_sum,
    store,
    zeros,
)
from fastolrm.model.ragged import Array
from fastolrm.sets.ball import Ball, Rows, Sizes, Stored
from fastolrm.sets.kind import (
    LARGEST_RADIUS,
    Kind,
    radius_form,
)
from fastolrm.sets.plain import as_choose, kept_positive, positive_root, tilted
from fastolrm.sets.tilting import (
    CLEAR,
    DUST,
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
    lanes_of,
    log_of,
    moments,
    next_guess,
    on_support,
    recalled,
    remember,
    rescale,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


NUMBER = 9
LEAST_POWER, MOST_POWER = -300.0, 600.0  # of e, in a weight
LARGEST_EXPONENT = 709.0  # of e, in a float
LAST_BITS = 4 * NOISE  # of β, which a root may have wrong
LARGEST_BETA = 1e300
NEGLIGIBLE = 2.0**-70  # a successor that keeps less of its nominal probability is dropped
LAST_STEP = 1e-5  # in the powers; the cube of this is lost in rounding
FIRM_SHARE = 1 + 1e-9  # dropping the mass m costs −log(1 − m), which is more than m


@dataclass(frozen=True, eq=False)
class KLBall(Ball):
    """The distributions p with Σ p·log(p / nominal) ≤ radius.

    Nature's choice is p ∝ nominal·exp(−β·value), for the β that spends the radius. It adds no successor to the
    nominal's, and can drop outcomes of total probability m once the radius reaches −log(1 − m).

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
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.KLBall(0.02)), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    radius: Sizes

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        return Stored(NUMBER, sizes)


@inline
def _radius_left(radius: Any, kept: Any, dropped: Any) -> Any:
    if radius < dropped / 2:  # spares most rows a logarithm
        return -1.0
    cost = np.log1p(dropped / kept) if kept > 0.5 else -np.log(kept)
    return max(radius - cost, 0.0) if radius >= cost * (1 - DUST) else -1.0


def _tilt(nominal: Array, radius: float, key: Array) -> Array:
    """p ∝ nominal · exp(−β · key), for the β at which the divergence is the radius."""

    def log_ratios(beta: float) -> Array:
        likeliest = np.argmax(np.log(nominal) - beta * (key - key.min()))  # rounding is least from there
        powers = np.clip(beta * (key[likeliest] - key), LEAST_POWER, LARGEST_EXPONENT)
        total = nominal @ np.exp(powers)
        return powers - (np.log1p(nominal @ np.expm1(powers)) if total > 0.5 else np.log(total))

    def excess(beta: float) -> float:
        logs = log_ratios(beta)
        return float(np.sum(nominal * np.exp(logs) * logs - nominal * np.expm1(logs))) - radius  # no term is negative

    logs = log_ratios(beta := positive_root(excess))
    ratios = np.exp(logs)
    # A steep tilt turns on digits of β beyond its last, which one Newton step supplies.
    deviations = logs - (nominal * ratios) @ logs
    if abs(step := -excess(beta) / ((nominal * ratios) @ deviations**2)) < LAST_BITS:
        ratios += ratios * deviations * step
    return np.where(ratios < NEGLIGIBLE, 0, kept_positive(nominal * ratios / (nominal @ ratios), nominal))


@inline
def _powers(work: "Workspace", first: int, beta: Any, centre: Any) -> Any:
    powers = (centre - lanes_of(work, KEYS, first)) * beta
    return if_less(0.0, lanes_of(work, MASSES, first), if_less(powers, LEAST_POWER, LEAST_POWER, powers), 0.0)


@inline
def _weigh(work: "Workspace", n: int, beta: Any, centre: Any) -> tuple[Any, Any, Any, Any, Any, Any]:
    """Fill WEIGHTS. Returns their sum, its logarithm, and under the tilt the powers' three moments and mean size."""
    total, gain, size = zeros(EIGHT), zeros(EIGHT), zeros(EIGHT)
    linear, square, cube = zeros(EIGHT), zeros(EIGHT), zeros(EIGHT)
    for first in range(0, n, WIDTH):
        mass, powers = lanes_of(work, MASSES, first), _powers(work, first, beta, centre)
        ratio, less_one = exponentials(powers)
        weight = mass * ratio
        store(work.scratch[WEIGHTS], first, WIDTH, weight)
        term = weight * powers
        total, gain, size = total + weight, gain + mass * less_one, size + absolute(term)
        linear, square, cube = linear + term, square + term * powers, cube + term * powers * powers
    whole = lane_sum(total)
    log_whole, share = log_of(whole, lane_sum(gain)), 1 / whole
    mean, second = lane_sum(linear) * share, lane_sum(square) * share
    third = lane_sum(cube) * share - mean * (3 * second - 2 * mean * mean)
    return whole, log_whole, mean, second - mean * mean, third, lane_sum(size) * share


@inline
def _capped(centre: Any, low: Any, beta: Any) -> Any:
    """So that no weight overflows."""
    capped = max(min(centre, low + MOST_POWER / beta), low)
    return capped if (capped - low) * beta <= 1.1 * MOST_POWER else low


@inline
def _exponential_tilt(work: "Workspace", pair: int, keys: Array, n: int, radius: Any, low: Any, high: Any) -> None:
    """Halley's method on log β. The powers are measured from the key whose probability stays as it is."""
    low = rescale(work, keys, n, low, high)[0]
    centre, variance, third = moments(work, n)
    below, above = np.sqrt(radius), LARGEST_BETA  # by Hoeffding's lemma, the divergence is at most β² / 8
    beta = min(max(np.sqrt(2 * radius / variance), below), above)
    estimate = beta * (1 + min(max(beta * third / (3 * variance), -0.3), 0.5) if variance > 0 else 1.0)
    beta = recalled(work, pair, estimate)
    for turn in range(MOST_STEPS):
        centre = _capped(centre, low, beta)
        whole, log_whole, mean, variance, third, size = _weigh(work, n, beta, centre)
        shortfall, better = radius - (mean - log_whole), _capped(centre - log_whole / beta, low, beta)
        step, scale = halley_step(shortfall, variance, 2 + third / variance), size + abs(log_whole)
        is_near, is_exact = (
            abs(step) * (4 + (centre - low) * beta) <= LAST_STEP,
            is_centred(centre, better, log_whole, size),
        )
        if is_exact and (is_near or abs(shortfall) <= NOISE * scale or above <= below * (1 + NOISE)):
            growth = step * (1 + step / 2) if is_near else 0.0
            _finish(work, n, beta, centre, growth, whole)
            remember(work, pair, beta * (1 + growth) / estimate)
            return
        if is_exact or abs(shortfall) > CLEAR * scale:
            below, above = (beta, above) if shortfall > 0 else (below, beta)
            beta = next_guess(beta, step, below, above, turn)
        centre = better
    raise ArithmeticError(NO_END)


@inline
def _finish(work: "Workspace", n: int, beta: Any, centre: Any, growth: Any, whole: Any) -> None:
    """Choose the tilt for β · (1 + growth)."""
    for first in range(0, n, WIDTH):
        mass, weight = lanes_of(work, MASSES, first), lanes_of(work, WEIGHTS, first)
        change, bar = _powers(work, first, beta, centre) * growth, NEGLIGIBLE * whole
        weight = weight * (1.0 + change * (1.0 + 0.5 * change))
        store(work.scratch[WEIGHTS], first, WIDTH, if_less(weight / mass, bar, 0.0, weight))
        store(work.scratch[MASSES], first, WIDTH, if_less(weight / mass, bar, 0.0, mass))
    choose_in_proportion(work, WEIGHTS, n, 1.0)


_kernel = on_support(_radius_left, _exponential_tilt)


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    _kernel(game, work, pair, n, has_minor)


def divergence(p: Array, q: Array) -> float:
    with np.errstate(divide="ignore"):
        return float(p[p > 0] @ (np.log(p[p > 0]) - np.log(q[p > 0])))


KL = Kind(
    number=NUMBER,
    name="a KL ball",
    form=radius_form("kl", NUMBER),
    choose=as_choose(lambda nominal, radius, keys: tilted(nominal, radius, keys, _radius_left, _tilt)),
    kernel=kernel,
    rounding=ROUNDING,
    excess=lambda held, nominal, p, _: divergence(p, nominal) - held.radius,
    largest_radius=LARGEST_RADIUS,
    firm_share=FIRM_SHARE,
)
