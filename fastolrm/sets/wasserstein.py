"""Wasserstein balls of order 1. A pair's block holds its successors' positions, with one axis in each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.model.errors import ModelError
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array, first_outside
from fastolrm.sets.ball import Ball, Rows, Stored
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
    """The distributions on the listed successors to which the nominal can be carried over a mean distance ≤ radius.

    Parameters
    ----------
    radius : float or array_like
        One number, a table [s, a], or one value per pair.
    positions : array_like, shape (S,) or (S, d)
        Each state's place. Distances are Euclidean, so mass moves freely among outcomes that share a successor.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(WassersteinBall(0.3, [0, 3])), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    radius: Any
    positions: Any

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
