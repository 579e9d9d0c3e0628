"""Polytopes. A pair's block holds one inequality (a, b), which says a·p <= b, in each row."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from fastolrm.backends.reference.polytope import minimise
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.hints import ArrayLike, States
from fastolrm.model import kinds
from fastolrm.model.errors import ModelError
from fastolrm.model.inputs import as_floats
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array
from fastolrm.sets.kind import (
    FileForm,
    Kind,
    Matrix,
    PairSet,
    Rounding,
    Vector,
)

if TYPE_CHECKING:
    from fastolrm.backends.game import Game, Workspace

VIOLATION_TOLERANCE = 1e-10  # on inequalities scaled so that their largest coefficient is 1
POLYTOPES_PER_PROGRAM = 200
SIMPLEX_ROUNDING = 512  # the simplex method's tolerance on costs, with room for a tableau's own rounding


@dataclass(frozen=True, eq=False)
class Polytope:
    """The distributions p with a_ub·p ≤ b_ub and a_eq·p = b_eq.

    That p ≥ 0 and Σ p = 1 goes without saying. Nature's choice is a vertex, which the simplex method finds.

    Parameters
    ----------
    a_ub, a_eq : array_like of shape (m, n), optional
        The coefficients of the inequalities and of the equalities, one in each row.
    b_ub, b_eq : array_like of shape (m,), optional
        Their right-hand sides.
    successors : collection of states, optional
        The state behind each column. Without it, there is one per state, or one per successor that the pair lists.

    Raises
    ------
    ModelError
        `MDP.with_uncertainty` raises it, if the shapes do not fit each other or the successors, or no distribution
        meets the constraints.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_pairs([[0.5, 0.5]], [[0, 1]], states=[0], actions=[0])
    >>> fo.solve_finite_horizon(coin.with_uncertainty(fo.Polytope([[1, -1]], [0.2])), 1).value[0].round(3)
    array([0.4, 0. ])
    """

    a_ub: ArrayLike | None = None
    b_ub: ArrayLike | None = None
    a_eq: ArrayLike | None = None
    b_eq: ArrayLike | None = None
    successors: States | None = None


def polytope_block(polytope: Polytope) -> Array:
    """Rows (a, b) that each say a·p <= b. An equality becomes two of them."""
    blocks = []
    for name, a, b, signs in (("ub", polytope.a_ub, polytope.b_ub, [1]), ("eq", polytope.a_eq, polytope.b_eq, [1, -1])):
        a, b = as_floats([] if a is None else a, f"a_{name}"), as_floats([] if b is None else b, f"b_{name}")
        if a.size or b.size:
            if a.ndim != 2 or b.shape != a.shape[:1]:
                raise ModelError(f"a_{name} of shape {a.shape} needs one row for each value of b_{name} {b.shape}")
            blocks += [sign * np.column_stack([a, b]) for sign in signs]
    if len({block.shape[1] for block in blocks}) > 1:
        raise ModelError("a_ub and a_eq must have the same number of columns")
    return np.vstack(blocks) if blocks else np.zeros((0, 0))


def choose(game: "Game", work: "Workspace", pair: int, n: int, has_minor: bool) -> None:
    block = game.shape_data[game.shape_start[pair] : game.shape_start[pair + 1]]
    tableau = work.memory[work.memory_start[pair] :]
    minimise(block, tableau, n, work.scratch[MAJOR], work.scratch[MINOR], has_minor, work.scratch[CHOSEN])


def tableau_size(n_inequalities: Any, n_successors: Any) -> Any:
    """Room for the inequalities, the sum-to-one row and four rows of bookkeeping; see `jit.polytope`."""
    return (n_inequalities + 5) * (n_successors + 3)


def _checked(layout: Layout, is_own: Array) -> Layout:
    """The search that shows that no polytope is empty also finds a member for each that has no nominal."""
    members = _members(layout, is_own)
    if layout.has_nominal is None:
        return layout
    chosen = layout.probabilities.copy()
    for pair, member in members.items():
        if not layout.has_nominal[pair]:
            chosen[layout.row(pair)] = member
    return replace(layout, probabilities=chosen, has_nominal=layout.has_nominal | is_own)


def _members(layout: Layout, is_own: Array) -> dict[int, Array]:
    """A member of each polytope whose nominal distribution is missing or lies outside it."""
    doubtful = {}
    for pair in np.flatnonzero(is_own).tolist():
        nominal = layout.probabilities[layout.row(pair)]
        block = layout.shape_block(pair).reshape(-1, len(nominal) + 1)
        if not np.isfinite(block).all():
            raise layout.error(pair, "the polytope's constraints hold NaN or infinity")
        scale = np.abs(block).max(axis=1, keepdims=True)
        block = block / np.where(scale > 0, scale, 1)
        given = (layout.has_nominal is None or layout.has_nominal[pair]) and 0 <= nominal.min() <= nominal.max() <= 1
        if not (given and (block[:, :-1] @ nominal - block[:, -1] * nominal.sum() <= 1e-15).all()):
            doubtful[pair] = block
    members = {}
    pairs = list(doubtful)
    for first in range(0, len(pairs), POLYTOPES_PER_PROGRAM):
        batch = pairs[first : first + POLYTOPES_PER_PROGRAM]
        for pair, solution in zip(batch, _least_violations([doubtful[pair] for pair in batch]), strict=True):
            if solution[-1] > VIOLATION_TOLERANCE:
                raise layout.error(pair, "the polytope is empty: no distribution meets its constraints")
            members[pair] = np.maximum(solution[:-1], 0)
    return members


def _least_violations(blocks: list[Array]) -> list[Array]:
    """For each block (a, b), the distribution p and the least t >= 0 with a·p - t <= b, from one linear program."""
    from scipy.optimize import linprog  # slow to import, and few models need it

    is_violation = [np.arange(block.shape[1]) == block.shape[1] - 1 for block in blocks]
    solution = linprog(
        np.concatenate(is_violation).astype(float),
        A_ub=sparse.block_diag([np.where(mask, -1.0, block) for mask, block in zip(is_violation, blocks, strict=True)]),
        b_ub=np.concatenate([block[:, -1] for block in blocks]),
        A_eq=sparse.block_diag([1.0 * ~mask[None] for mask in is_violation]),
        b_eq=np.ones(len(blocks)),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    return np.split(solution.x, np.cumsum([len(mask) for mask in is_violation])[:-1])


def _excess(held: PairSet, _: Array, p: Array, __: float) -> float:
    scale = np.abs(held.block).max(axis=1)
    return ((held.block[:, :-1] @ p - held.block[:, -1]) / np.where(scale > 0, scale, 1)).max(initial=0)


def _read(given: Any, length: int) -> PairSet:
    block = polytope_block(Polytope(given.a_ub, given.b_ub, given.a_eq, given.b_eq))
    if block.size and block.shape[1] != length + 1:
        raise ModelError(f'the polytope has {block.shape[1] - 1} values per row, but "next" has {length}')
    return PairSet(kinds.POLYTOPE, block=block) if block.size else PairSet(kinds.SIMPLEX)


POLYTOPE = Kind(
    number=kinds.POLYTOPE,
    name="a polytope",
    form=FileForm(
        "polytope",
        {"a_ub": Matrix | None, "b_ub": Vector | None, "a_eq": Matrix | None, "b_eq": Vector | None},
        _read,
        lambda held: {"a_ub": held.block[:, :-1].tolist(), "b_ub": held.block[:, -1].tolist()},
    ),
    first_version=1,
    choose=choose,
    rounding=Rounding(keys=SIMPLEX_ROUNDING, absolute=16, sweep=216),
    memory=lambda sizes, lengths: tableau_size(sizes // (lengths + 1), lengths),
    excess=_excess,
    checked=_checked,
    has_block=True,
    extra_columns=1,
    takes_long_floats=True,
)
