"""Every distribution on the listed successors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.heap import first_in_order
from fastolrm.hints import States
from fastolrm.model import kinds
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array
from fastolrm.sets.kind import (
    FileForm,
    Kind,
    PairSet,
    Rounding,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace


@dataclass(frozen=True, eq=False)
class Simplex:
    """Every distribution on some successors.

    Nature simply picks the worst of them, so the model is a game against an opponent who chooses the next state.

    Parameters
    ----------
    successors : collection of states, optional
        By default, those that the pair lists.

    Raises
    ------
    ModelError
        `MDP.with_uncertainty` raises it, if there is no successor, or one is not a state.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.Simplex([1])), 1).value[0].round(3)
    array([1., 0.])
    """

    successors: States | None = None


def choose(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    lowest = first_in_order(work.scratch[MAJOR], work.scratch[MINOR], n)
    for index in range(n):
        work.scratch[CHOSEN, index] = 1.0 if index == lowest else 0.0


def uniform(layout: Layout, _: Array) -> Array:
    lengths = np.diff(layout.row_start)
    return np.repeat(1 / lengths, lengths)


SIMPLEX = Kind(
    number=kinds.SIMPLEX,
    name="a simplex",
    form=FileForm("simplex", {}, lambda *_: PairSet(kinds.SIMPLEX), lambda _: {}),
    first_version=1,
    choose=choose,
    rounding=Rounding(sweep=16),
    excess=lambda *_: 0.0,
    central=uniform,
    ranges=lambda _: (0.0, 1.0, 0.0),
    takes_long_floats=True,
)
