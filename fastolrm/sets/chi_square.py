"""Balls of Pearson's χ² divergence. Nature's choice is p ∝ nominal · max(0, t − key)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.lanes import (
    EIGHT,
    WIDTH,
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
    PairSet,
    radius_form,
)
from fastolrm.sets.plain import as_choose, kept_positive, tilted
from fastolrm.sets.tilting import (
    DUST,
    KEYS,
    MASSES,
    ROUNDING,
    WEIGHTS,
    choose_in_proportion,
    key_range,
    lanes_of,
    on_support,
    rescale,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


NUMBER = 12
FIRM_SHARE = 1 + 1e-9  # dropping the mass m costs m / (1 − m)


@dataclass(frozen=True, eq=False)
class ChiSquareBall(Ball):
    """The distributions p with Σ (p − nominal)² / nominal ≤ radius.

    Nature's choice is p ∝ nominal·max(0, t − value), for the t that spends the radius. It adds no successor to the
    nominal's. Until it drops one, it takes √(radius × variance) from the mean.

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
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.ChiSquareBall(0.04)), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    radius: Sizes

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        return Stored(NUMBER, sizes)


@inline
def _radius_left(radius: Any, kept: Any, dropped: Any) -> Any:
    return max(radius * kept - dropped, 0.0) if radius * kept >= dropped * (1 - DUST) else -1.0


def _tilt(nominal: Array, radius: float, key: Array) -> Array:
    """Solve as if probabilities could be negative, and drop those that are. The true t is lower still."""
    is_kept = np.ones(len(key), bool)
    while True:
        masses, deviations = nominal[is_kept], key[is_kept] - key[is_kept][nominal[is_kept].argmax()]
        deviations = deviations / (np.ptp(deviations) or 1)
        deviations -= masses @ deviations / masses.sum()
        left, squares = max(radius * masses.sum() - nominal[~is_kept].sum(), 0), masses @ deviations**2
        ratios = 1 - deviations * (np.sqrt(left) * np.sqrt(masses.sum()) / np.sqrt(squares) if squares else 0)
        if (ratios > 0).all():
            chosen = np.zeros(len(key))
            chosen[is_kept] = kept_positive(masses * ratios / (masses @ ratios), masses)
            return chosen
        is_kept[is_kept] = ratios > 0


@inline
def _centre(work: "Workspace", n: int) -> tuple[Any, Any]:
    """Take their mean from KEYS. Returns the mass, and the sum of the squares that it weighs."""
    masses, squares = zeros(EIGHT), zeros(EIGHT)
    for first in range(0, n, WIDTH):
        masses = masses + lanes_of(work, MASSES, first)
    kept = lane_sum(masses)
    for _ in range(2):  # the second turn takes what rounding left of the mean
        total, squares = zeros(EIGHT), zeros(EIGHT)
        for first in range(0, n, WIDTH):
            total = total + lanes_of(work, MASSES, first) * lanes_of(work, KEYS, first)
        mean = lane_sum(total) / kept
        for first in range(0, n, WIDTH):
            deviation = lanes_of(work, KEYS, first) - mean
            store(work.scratch[KEYS], first, WIDTH, deviation)
            squares = squares + lanes_of(work, MASSES, first) * deviation * deviation
    return kept, lane_sum(squares)


@inline
def _linear_tilt(work: "Workspace", pair: int, keys: Array, n: int, radius: Any, low: Any, high: Any) -> None:
    dropped = 0.0
    while True:
        rescale(work, keys, n, low, high)
        kept, squares = _centre(work, n)
        slope = np.sqrt(max(radius * kept - dropped, 0.0)) * np.sqrt(kept) / np.sqrt(squares) if squares > 0 else 0.0
        lost = zeros(EIGHT)
        for first in range(0, n, WIDTH):
            mass, ratio = lanes_of(work, MASSES, first), 1.0 - lanes_of(work, KEYS, first) * slope
            store(work.scratch[WEIGHTS], first, WIDTH, if_less(0.0, ratio, mass * ratio, 0.0))
            store(work.scratch[MASSES], first, WIDTH, if_less(0.0, ratio, mass, 0.0))
            lost = lost + if_less(0.0, ratio, 0.0, mass)
        if lane_sum(lost) == 0:
            break
        dropped += lane_sum(lost)
        low, high = key_range(work, keys, n)
    choose_in_proportion(work, WEIGHTS, n, 1.0)


_kernel = on_support(_radius_left, _linear_tilt)


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    _kernel(game, work, pair, n, has_minor)


def _excess(held: PairSet, nominal: Array, p: Array, _: float) -> float:
    with np.errstate(divide="ignore", over="ignore"):
        distance = ((p - nominal)[p != nominal] ** 2 / nominal[p != nominal]).sum()
    return (distance - held.radius) / max(held.radius, 1)


CHI_SQUARE = Kind(
    number=NUMBER,
    name="a χ² ball",
    form=radius_form("chi_square", NUMBER),
    choose=as_choose(lambda nominal, radius, keys: tilted(nominal, radius, keys, _radius_left, _tilt)),
    kernel=kernel,
    rounding=ROUNDING,
    excess=_excess,
    largest_radius=LARGEST_RADIUS,
    firm_share=FIRM_SHARE,
)
