"""Convex hulls. A pair's block holds one vertex in each row."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.backends.reference.indices import at
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.hints import ArrayLike, States
from fastolrm.model import kinds
from fastolrm.model.distributions import EPS, normalised
from fastolrm.model.errors import ModelError
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, starts_from_lengths, take_rows
from fastolrm.sets.kind import (
    FileForm,
    Kind,
    Matrix,
    PairSet,
    Rounding,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


@dataclass(frozen=True, eq=False)
class Vertices:
    """The convex hull of some distributions.

    Its members are Σ λ[k]·points[k], with λ ≥ 0 and Σ λ = 1. Nature picks the worst of the points, anew at each step.

    Parameters
    ----------
    points : array_like of shape (K, n)
        A distribution in each row.
    successors : collection of states, optional
        The state behind each column. Without it, there is one per state, or one per successor that the pair lists.

    Raises
    ------
    ModelError
        `MDP.with_uncertainty` raises it, if a row is not a distribution, or the columns do not fit the successors.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.Vertices([[0.6, 0.4], [0.3, 0.7]])), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    points: ArrayLike
    successors: States | None = None


def choose(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    points = game.shape_data[game.shape_start[pair] : game.shape_start[pair + 1]].reshape(-1, n)
    major, minor = work.scratch[MAJOR, :n], work.scratch[MINOR, :n]
    first, noise = points @ major, 4 * EPS * (points @ np.abs(major))
    work.scratch[CHOSEN, :n] = points[
        np.argmin(np.where(first - noise <= (first + noise).min(), points @ minor, np.inf))
    ]


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    points = game.shape_data[game.shape_start[pair] : game.shape_start[pair + 1]]
    major, minor = work.scratch[MAJOR], work.scratch[MINOR]
    bar, best, best_start = np.inf, np.inf, 0
    for breaking_ties in range(0 if has_minor else 1, 2):
        for start in range(0, len(points), n):
            first = second = noise = 0.0
            for index in range(n):
                second += points[at(start + index)] * minor[index]
            for index in range(n if has_minor else 0):
                first += points[at(start + index)] * major[index]
                noise += 4 * EPS * points[at(start + index)] * abs(major[index])
            if not breaking_ties:
                bar = min(bar, first + noise)
            elif first - noise <= bar and second < best:
                best, best_start = second, start
    for index in range(n):
        work.scratch[CHOSEN, index] = points[at(best_start + index)]


def _checked(layout: Layout, is_own: Array) -> Layout:
    assert layout.shape_start is not None and layout.shape_data is not None
    pairs = np.flatnonzero(is_own)
    block_start, cells = take_rows(layout.shape_start, pairs)
    widths = np.diff(layout.row_start)[pairs]
    counts = np.diff(block_start) // widths
    starts = starts_from_lengths(np.repeat(widths, counts))
    data = layout.shape_data.copy()
    data[cells] = normalised(layout, data[cells], starts, np.repeat(pairs, counts), "probabilities of a vertex")
    return replace(layout, shape_data=data)


def _central(layout: Layout, pairs: Array) -> Array:
    chosen, lengths = np.zeros(layout.n_transitions), np.diff(layout.row_start)
    for pair in np.flatnonzero(pairs):
        chosen[layout.row(pair)] = layout.shape_block(pair).reshape(-1, lengths[pair]).mean(axis=0)
    return chosen


def _excess(held: PairSet, _: Array, p: Array, __: float) -> float:
    from scipy.optimize import nnls  # slow to import

    return nnls(held.block.T, p)[1]  # the weights sum to 1 as every row does


def _read(given: Any, length: int) -> PairSet:
    if {len(point) for point in given.points} != {length}:
        raise ModelError(f'"points" must hold at least one point, each with {length} values as "next" has')
    return PairSet(kinds.VERTICES, block=np.array(given.points, float))


VERTICES = Kind(
    number=kinds.VERTICES,
    name="vertices",
    form=FileForm("vertices", {"points": Matrix}, _read, lambda held: {"points": held.block.tolist()}),
    first_version=1,
    choose=choose,
    kernel=kernel,
    rounding=Rounding(keys=1, per_entry=1, sweep=16),
    excess=_excess,
    checked=_checked,
    central=_central,
    has_block=True,
    takes_long_floats=True,
)
