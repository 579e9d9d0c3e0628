"""L1 balls."""

from dataclasses import dataclass, replace
from math import fsum
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.heap import build_heap, first_in_order, pop
from fastolrm.hints import Matrix, StateValues
from fastolrm.model import kinds
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array
from fastolrm.sets.ball import Ball, Rows, Sizes, Stored, check_support
from fastolrm.sets.budgets import DUST, spend
from fastolrm.sets.kind import (
    L1_VECTORS,
    Kind,
    Rounding,
    support_form,
)
from fastolrm.sets.weighted_l1 import WEIGHTED_L1

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


FIRM_SHARE = 0.5 + 1e-9  # of the radius can be taken from one successor, with room for rounding


@dataclass(frozen=True, eq=False)
class L1Ball(Ball):
    """The distributions p with Σ weights·|p − nominal| ≤ radius.

    Without weights, nature moves radius / 2 of the mass from the best outcomes to the worst, and a radius of 2 allows
    any distribution. With them, moving a unit of mass costs the sum of the two outcomes' weights.

    Parameters
    ----------
    radius : float, array_like or dict
        At least 0: one number, a table [s, a], one value per pair, or a dict by (state, action).
    support : {"all", "listed"}
        The states to which nature may move mass: any, or the pair's listed successors.
    weights : array_like, sparse matrix or dict, optional
        One per state, or shaped like P. Each is 0, or from 1e-100 to 1e100; by default 1. With weights and "all", each
        pair lists every state.

    Raises
    ------
    ModelError
        If the radius is None, a bool or text, or the support is neither of the two. `MDP.with_uncertainty` raises
        it too, if a radius or a weight is out of range or of the wrong shape, or the set reaches a successor that
        has no reward.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.L1Ball(0.2, "listed")), 1).value[0].round(3)
    array([0.4, 0. ])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.L1Ball(0.2, "listed", [1, 3])), 1).value[0].round(3)
    array([0.45, 0.  ])
    """

    radius: Sizes
    support: Literal["all", "listed"]
    weights: StateValues | Matrix | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_support(self.support)

    @property
    def lists_all_states(self) -> bool:
        return self.weights is not None and self.support == "all"

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        if self.weights is None:
            return Stored(kinds.L1_ALL if self.support == "all" else kinds.L1_LISTED, sizes)
        weights = rows.per_entry(self.weights, "weights")
        columns = np.array([weights, rows.is_added]) if rows.is_added.any() else weights[None]
        return Stored(WEIGHTED_L1.number, sizes, columns=columns)


def l1_choice(nominal: Array, radius: float, major: Array, minor: Array) -> Array:
    """Move radius / 2 of the mass from the highest keys to the lowest."""
    order = np.lexsort((minor, major))
    receiver, chosen = order[0], nominal.copy()
    givers = order[(major[order] != major[receiver]) | (minor[order] != minor[receiver])][::-1]
    budget, dust, taken = [radius / 2 if radius < 2 else 2.0], DUST * min(radius, 2), 0.0
    for giver in givers:
        if (left := fsum(budget)) <= dust:
            break
        budget.append(-nominal[giver])
        chosen[giver] = kept if (kept := -fsum(budget)) > dust else 0
        taken += left if chosen[giver] else nominal[giver]
    chosen[receiver] += taken if nominal.any() or radius < 2 else 1  # an unvisited pair has no mass yet
    return chosen


def choose(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    nominal = np.append(game.probabilities[game.row_start[pair] : game.row_start[pair + 1]], 0)[:n]
    work.scratch[CHOSEN, :n] = l1_choice(nominal, game.radii[pair], work.scratch[MAJOR, :n], work.scratch[MINOR, :n])


def move_mass(chosen: Array, n: int, radius: float, major: Array, minor: Array, heap: Array) -> None:
    """Turn the nominal distribution in `chosen` into the best one in its L1 ball."""
    receiver = first_in_order(major, minor, n)
    budget, lost, dust, moved, kept = radius / 2 if radius < 2 else 2.0, 0.0, DUST * min(radius, 2.0), 0.0, 0.0
    falling = np.bool_(True)
    build_heap(heap, n, major, minor, falling)
    for size in range(n, 0, -1):
        left = budget + lost
        if left <= dust:
            break
        giver = pop(heap, size, major, minor, falling)
        if major[giver] == major[receiver] and minor[giver] == minor[receiver]:
            kept += chosen[giver]
            continue
        budget, lost = spend(budget, lost, chosen[giver])
        emptied = -(budget + lost) <= dust
        moved += chosen[giver] if emptied else left
        chosen[giver] = 0.0 if emptied else -(budget + lost)
    unvisited = radius >= 2 and moved + kept == 0
    chosen[receiver] += 1.0 if unvisited else moved


def kernel(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    start, chosen = game.row_start[pair], work.scratch[CHOSEN]
    chosen[n - 1] = 0.0
    for index in range(game.row_start[pair + 1] - start):
        chosen[index] = game.probabilities[start + index]
    move_mass(chosen, n, game.radii[pair], work.scratch[MAJOR], work.scratch[MINOR], work.heap)


def _ranges(layout: Layout) -> tuple[Any, Any, Any]:
    assert layout.radii is not None
    reach = np.repeat(layout.radii / 2, np.diff(layout.row_start))
    return np.maximum(layout.probabilities - reach, 0), np.minimum(layout.probabilities + reach, 1), layout.radii / 2


L1_LISTED = Kind(
    number=kinds.L1_LISTED,
    name="an L1 ball",
    form=support_form("l1", kinds.L1_LISTED, kinds.L1_ALL),
    first_version=1,
    choose=choose,
    kernel=kernel,
    rounding=Rounding(of_mass=2, of_radius=1, copies=True, sweep=16),
    vector_path=L1_VECTORS,
    excess=lambda held, nominal, p, outside: np.abs(p - nominal).sum() + outside - held.radius,
    ranges=_ranges,
    largest_radius=2.0,
    firm_share=FIRM_SHARE,
    takes_long_floats=True,
)
L1_ALL = replace(L1_LISTED, number=kinds.L1_ALL, reaches_unlisted=True, treats_all_alike=True, firm_share=np.inf)
