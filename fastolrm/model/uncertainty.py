"""Giving uncertainty sets to the pairs of a checked layout."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.model import kinds
from fastolrm.model.ball_rows import (
    ModelRows,
    as_blocks,
    listing_all_states,
    with_own_zeros_marked,
    without_added_states,
)
from fastolrm.model.errors import ModelError
from fastolrm.model.inputs import as_floats, as_rows, per_pair
from fastolrm.model.labelled import by_state, check_unlabelled, is_pandas
from fastolrm.model.layout import Layout
from fastolrm.model.pair_sets import named_pairs, with_pair_sets
from fastolrm.model.pair_tables import by_pair
from fastolrm.model.ragged import first_outside
from fastolrm.model.relisting import (
    pays_per_successor,
    relisted,
    same_cells,
    with_cells_listed,
    with_table_rewards_listed,
)
from fastolrm.model.repeats import by_successor, has_repeats
from fastolrm.model.row_order import (
    RowOrder,
    bounds_in_model_order,
    check_order,
    radii_in_model_order,
    rows_in_model_order,
)
from fastolrm.model.sets import Interval, KLBall, L1Ball, PerState, Simplex, UncertaintySet
from fastolrm.model.validation import validated
from fastolrm.sets.ball import Ball

Sets = UncertaintySet | PerState | Mapping[tuple[Any, Any], UncertaintySet]


def with_sets(layout: Layout, sets: Sets, order: RowOrder = None) -> Layout:
    check_order(order)
    return with_own_zeros_marked(with_table_rewards_listed(_with_stored_sets(layout, sets, order)), layout)


def _with_stored_sets(layout: Layout, sets: Sets, order: RowOrder) -> Layout:
    if isinstance(sets, PerState):
        return _with_shared_radii(layout, sets.ball, order)
    if isinstance(sets, Mapping):
        if any(isinstance(given, PerState) for given in sets.values()):
            raise ModelError("PerState is for a whole model, and not for one pair; its radius may be one per state")
        if sets and layout.per_state:
            raise ModelError("a pair of a PerState model can have no set of its own; call without_uncertainty() first")
    elif layout.per_state:
        layout = with_kind(layout, kinds.POINT)
    if isinstance(sets, Ball):
        return _with_balls(layout, sets, order)
    if isinstance(sets, Interval) and sets.successors is None:
        return _with_intervals(layout, sets, order)
    if isinstance(sets, Simplex) and sets.successors is None:
        return with_kind(layout, kinds.SIMPLEX)
    pair_sets: list[UncertaintySet]
    if isinstance(sets, UncertaintySet):
        pairs, pair_sets = np.arange(layout.n_pairs), [sets] * layout.n_pairs
    elif not isinstance(sets, Mapping):
        raise ValueError(f"expected an uncertainty set or a dict from (state, action) to sets, not {type(sets)}")
    elif sets:
        pairs, pair_sets = named_pairs(layout, list(sets)), list(sets.values())
    else:
        return layout
    return with_pair_sets(layout, pairs, pair_sets)


def with_kind(layout: Layout, kind: int) -> Layout:
    if kind in (kinds.POINT, kinds.SIMPLEX):  # the callers of other kinds hold values for the entries as they stand
        layout = without_added_states(layout)
    set_kinds = np.full(layout.n_pairs, kind, np.uint8)
    return replace(layout, kinds=set_kinds, shape_start=None, shape_data=None, own_zeros=None, per_state=False)


def without_transitions(layout: Layout) -> Layout:
    """Every pair may lead anywhere. Successors stay listed only where they carry rewards."""
    unpaid = np.flatnonzero(~pays_per_successor(layout))
    blank = replace(layout, lower=None, upper=None)
    if len(unpaid) == layout.n_pairs:
        blank = replace(blank, row_start=np.arange(len(unpaid) + 1), successors=layout.states, successor_rewards=None)
    elif len(unpaid):
        blank = relisted(blank, unpaid, np.ones(len(unpaid), np.int32), layout.states[unpaid])
    blank = with_table_rewards_listed(replace(with_kind(blank, kinds.L1_ALL), radii=np.full(layout.n_pairs, 2.0)))
    lengths = np.diff(blank.row_start)
    best = None
    if blank.successor_rewards is not None and layout.reward_table is None:
        steps = np.repeat(blank.rewards, lengths) + blank.successor_rewards
        best = float(steps.min() if layout.costs else steps.max())
    return replace(blank, probabilities=np.repeat(1 / lengths, lengths), unlisted_reward=best)


def like_transitions(layout: Layout, values: Any, name: str) -> sparse.csr_array:
    """An argument shaped like the user's P, as one row per pair. Rows keep their order."""
    if not sparse.issparse(values):
        values = as_floats(values, name)
        if values.ndim == 3 and values.shape[::2] == (layout.n_states,) * 2 and values.shape[1] >= layout.n_actions:
            return as_rows(values[layout.states, layout.actions], name)
    if values.shape != (layout.n_pairs, layout.n_states):
        shapes = f"{(layout.n_states, layout.n_actions, layout.n_states)} or {(layout.n_pairs, layout.n_states)}"
        raise ModelError(f"{name} must be shaped like P, {shapes}, not {values.shape}")
    return as_rows(values, name)


def _with_balls(layout: Layout, ball: Ball, order: RowOrder) -> Layout:
    sizes = as_floats(by_pair(layout, getattr(ball, ball.size_name), ball.size_name), ball.size_name)
    if sizes.shape == (layout.n_pairs,):
        sizes = radii_in_model_order(layout, sizes, order)
    sizes = per_pair(layout, sizes, ball.size_name)
    widened = np.arange(layout.n_pairs if ball.lists_all_states else 0)
    layout, is_added = listing_all_states(without_added_states(layout), widened)

    def as_matrix(values: Any, name: str) -> sparse.csr_array:
        rows = like_transitions(layout, values, name)
        return rows_in_model_order(layout, rows, name, order) if values.ndim == 2 else rows

    stored = ball.stored(ModelRows(layout, is_added, as_matrix), sizes)
    lower, upper = stored.bounds or (None, None)
    starts, data = (None, None) if stored.columns is None else as_blocks(stored.columns, layout.row_start)
    layout = with_kind(layout, stored.kind)
    return replace(layout, radii=stored.radii, lower=lower, upper=upper, shape_start=starts, shape_data=data)


def _with_shared_radii(layout: Layout, ball: L1Ball | KLBall, order: RowOrder) -> Layout:
    is_table = is_pandas(ball.radius, 2)
    radii = as_floats(ball.radius if is_table else by_state(layout, ball.radius, "radius", layout.states), "radius")
    if radii.shape == (layout.n_states,):
        layout = replace(_with_balls(layout, replace(ball, radius=0), order), radii=radii[layout.states])
    elif radii.shape in ((), (layout.n_pairs,)) or radii.ndim == 2:
        layout = _with_balls(layout, ball, order)
    else:
        raise ModelError(f"PerState needs one radius, or one per state ({layout.n_states},), not {radii.shape}")
    assert layout.radii is not None
    if (pair := first_outside(layout.radii, 0, np.inf)) is not None:
        where = f"state {layout.shown_state(layout.states[pair])}: " if radii.ndim else ""
        error = ModelError(f"{where}the radius {layout.radii[pair]} is negative or NaN")
        error.state = int(layout.states[pair]) if radii.ndim else None
        raise error
    return replace(layout, per_state=True)


def _with_intervals(layout: Layout, interval: Interval, order: RowOrder) -> Layout:
    given: dict[str, Any] = {"lower": interval.lower, "upper": interval.upper}
    for name, bound in given.items():
        check_unlabelled(bound, name)
    given = {name: bound if sparse.issparse(bound) else as_floats(bound, name) for name, bound in given.items()}
    if all(bound.shape == (layout.n_transitions,) and not sparse.issparse(bound) for bound in given.values()):
        if layout.source_rows is not None and order == "given":
            raise ModelError('bounds per transition follow mdp.successors, so order="given" does not apply to them')
        return replace(with_kind(layout, kinds.INTERVAL), lower=given["lower"].copy(), upper=given["upper"].copy())
    if has_repeats(layout):  # such bounds cannot tell apart the outcomes that share a successor
        layout = validated(by_successor(layout, np.arange(layout.n_pairs))[0])
    bounds = [like_transitions(layout, bound, name) for name, bound in given.items()]
    lower, upper = bounds_in_model_order(layout, bounds, [bound.ndim == 2 for bound in given.values()], order)
    return with_bounds(layout, lower, upper)


def with_bounds(layout: Layout, lower: sparse.csr_array, upper: sparse.csr_array) -> Layout:
    """Intervals at every pair, which then lists each successor that they can reach. It may change the matrices."""
    has_cells, bounds = [same_cells(bound, layout) for bound in (lower, upper)], [lower.data, upper.data]
    if not has_cells[0]:
        np.maximum(lower.data, 0, out=lower.data)
        lower.eliminate_zeros()
    if not has_cells[1]:
        upper.eliminate_zeros()
    if not all(has_cells):
        layout, bounds = with_cells_listed(replace(layout, lower=None, upper=None), [lower, upper])
    return replace(with_kind(layout, kinds.INTERVAL), lower=bounds[0], upper=bounds[1])
