"""Wasserstein balls of order 1. A pair's block holds its successors' positions, with one axis in each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.hints import ArrayLike
from fastolrm.model.errors import ModelError
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, first_outside
from fastolrm.sets.ball import Ball, Rows, Sizes, Stored
from fastolrm.sets.kind import (
    LARGEST_RADIUS,
    FileForm,
    Kind,
    Matrix,
    PairSet,
)
from fastolrm.sets.plain import as_choose, carried
from fastolrm.sets.transport import LARGEST_COST, ROUNDING, check_cost_of_moving, memory_size, own_cells
from fastolrm.sets.wasserstein_kernel import kernel

NUMBER = 13
LEAST_COORDINATE = 1e-80  # so that distinct ones differ by more than the least cost


@dataclass(frozen=True, eq=False)
class WassersteinBall(Ball):
    """The distributions to which the nominal can be carried over a mean distance ≤ radius.

    This is the Wasserstein distance of order 1, on the listed successors: the least Σ q[i, j]·‖positions[i] −
    positions[j]‖ over the joint distributions q whose marginals are the nominal and p.

    Parameters
    ----------
    radius : float, array_like or dict
        At least 0: one number, a table [s, a], one value per pair, or a dict by (state, action).
    positions : array_like of shape (S,) or (S, d), or dict
        Each state's place. Each coordinate is 0, or of size 1e-80 to 1e100. Distances are Euclidean, so mass moves
        freely among outcomes that share a successor.

    Raises
    ------
    ModelError
        If the radius is None, a bool or text. `MDP.with_uncertainty` raises it too, if a radius or a position is
        out of range or of the wrong shape.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.WassersteinBall(0.3, [0, 3])), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    radius: Sizes
    positions: ArrayLike | Mapping[Any, ArrayLike]

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        positions = rows.per_state(self.positions, "positions")
        if positions.ndim not in (1, 2) or len(positions) != rows.n_states or not positions.size:
            raise ModelError(
                f"positions must have shape ({rows.n_states},) or ({rows.n_states}, d), not {positions.shape}"
            )
        return Stored(NUMBER, sizes, columns=positions.reshape(rows.n_states, -1)[rows.successors].T)


def _choice(nominal: Array, radius: float, keys: Array, positions: Array) -> Array:
    return carried(nominal, radius, keys, lambda source: np.linalg.norm(positions - positions[:, source, None], axis=0))


def _checked(layout: Layout, is_own: Array) -> Layout:
    positions, error = own_cells(layout, is_own)
    if (cell := first_outside(positions, -LARGEST_COST, LARGEST_COST)) is not None:
        raise error(cell, f"the position {positions[cell]} is not a finite number of size at most {LARGEST_COST:g}")
    if (is_faint := (positions != 0) & (np.abs(positions) < LEAST_COORDINATE)).any():
        cell = is_faint.argmax()
        raise error(cell, f"the position {positions[cell]} is neither 0 nor of size at least {LEAST_COORDINATE:g}")
    check_cost_of_moving(layout, is_own, np.spacing(np.abs(positions).min(where=positions != 0, initial=1)))
    return layout


def _excess(held: PairSet, nominal: Array, p: Array, _: float) -> float:
    """From the cheapest way to carry what some entries lose to those that gain."""
    from scipy.optimize import linprog  # slow to import

    givers, takers = np.flatnonzero(p < nominal), np.flatnonzero(p > nominal)
    distances = np.linalg.norm(held.block[:, givers, None] - held.block[:, None, takers], axis=0)
    if not distances.any():
        return 0.0
    lost, gained = (nominal - p)[givers], (p - nominal)[takers]
    by_giver = sparse.kron(sparse.eye(len(givers)), np.ones((1, len(takers))))
    by_taker = sparse.kron(np.ones((1, len(givers))), sparse.eye(len(takers)))
    totals = np.append(lost / lost.sum(), gained / gained.sum())
    least = linprog(distances.ravel() / distances.max(), A_eq=sparse.vstack([by_giver, by_taker]), b_eq=totals).fun
    return least * lost.sum() - held.radius / distances.max()


def _read(given: Any, length: int) -> PairSet:
    if len(given.positions) != length or len({len(place) for place in given.positions}) != 1:
        raise ModelError(f'"positions" must hold {length} places as "next" has, all with the same number of axes')
    return PairSet(NUMBER, given.radius, block=np.array(given.positions, float).T)


WASSERSTEIN = Kind(
    number=NUMBER,
    name="a Wasserstein ball",
    form=FileForm(
        "wasserstein",
        {"radius": float, "positions": Matrix},
        _read,
        lambda held: {"radius": held.radius, "positions": held.block.T.tolist()},
    ),
    choose=as_choose(_choice),
    kernel=kernel,
    rounding=ROUNDING,
    memory=memory_size,
    excess=_excess,
    checked=_checked,
    largest_radius=LARGEST_RADIUS,
    has_block=True,
)
