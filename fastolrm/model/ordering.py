"""Checks on a layout's shapes and indices, and the sort into (state, action, successor) order."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any

import numpy as np

from fastolrm.model.errors import MAX_ACTION, ModelError, check_size
from fastolrm.model.inputs import as_floats, as_integers, as_state_count
from fastolrm.model.layout import PER_ENTRY, PER_PAIR, TABLES, Layout, entry_keys, take_pairs
from fastolrm.model.names import checked_names
from fastolrm.model.ragged import Array, first_outside
from fastolrm.sets.registry import (
    EXTRA_COLUMNS,
    HAS_BLOCK,
    KINDS,
    present,
)

INTEGER_TYPES = {
    "states": np.int32,
    "actions": np.int32,
    "row_start": np.int32,
    "successors": np.int32,
    "kinds": np.uint8,
    "shape_start": np.int64,
    "source_rows": np.int32,
}
FLOATS = ("probabilities", "rewards", "successor_rewards", "radii", "lower", "upper", "shape_data", *TABLES)


def ordered(layout: Layout) -> Layout:
    """The same model with checked indices, sorted, in the dtypes that the kernels read."""
    layout = _with_checked_names(_with_checked_shapes(layout))
    _check_indices(layout)
    layout = _sort_successors(_sort_pairs(layout))
    narrowed: dict[str, Any] = {
        name: np.ascontiguousarray(getattr(layout, name), dtype)
        for name, dtype in INTEGER_TYPES.items()
        if getattr(layout, name) is not None
    }
    return replace(layout, **narrowed)


def _with_checked_shapes(layout: Layout) -> Layout:
    arrays: dict[str, Any] = {}
    for name in (*INTEGER_TYPES, *FLOATS):
        values = getattr(layout, name)
        if name == "kinds" and type(values) is np.ndarray and values.dtype == np.uint8:
            continue
        if values is not None:
            arrays[name] = np.ascontiguousarray((as_floats if name in FLOATS else as_integers)(values, name))
    layout = replace(layout, n_states=as_state_count(layout.n_states), **arrays)
    check_size(layout.n_states, layout.n_transitions)
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(PER_PAIR, (layout.n_pairs,))
    shapes |= dict.fromkeys(PER_ENTRY, (layout.n_transitions,))
    shapes |= dict.fromkeys(("row_start", "shape_start"), (layout.n_pairs + 1,))
    shapes |= dict.fromkeys(TABLES, (layout.n_pairs, layout.n_states))
    for name, shape in shapes.items():
        values = getattr(layout, name)
        if values is not None and values.shape != shape:
            raise ModelError(f"{name} must have shape {shape}, not {values.shape}")
    _check_starts(layout.row_start, layout.successors, "row_start")
    if layout.shape_start is not None:
        _check_starts(layout.shape_start, layout.shape_data, "shape_start")
    return layout


def _with_checked_names(layout: Layout) -> Layout:
    for kind, given, needed in (
        ("state", layout.state_names, layout.n_states),
        ("action", layout.action_names, layout.n_actions),
    ):
        # An action may be named that no state has.
        if (
            isinstance(given, Sized)
            and not isinstance(given, str)
            and (len(given) < needed or (kind == "state" and len(given) > needed))
        ):
            raise ModelError(f"the model has {needed:,} {kind}s, but there are {len(given):,} {kind} names")
    state_names, action_names = checked_names(layout.state_names, "state"), checked_names(layout.action_names, "action")
    return replace(layout, state_names=state_names, action_names=action_names)


def _check_starts(starts: Array, data: Array | None, name: str) -> None:
    if data is None or data.ndim != 1 or starts[0] != 0 or starts[-1] != len(data) or (starts[1:] < starts[:-1]).any():
        raise ModelError(f"{name} must rise from 0 to the length of the data it divides")


def check_pairs(layout: Layout) -> None:
    last = layout.n_states - 1
    if (pair := first_outside(layout.states, 0, last)) is not None:
        raise layout.error(pair, f"the state is out of range 0 to {last}")
    if (pair := first_outside(layout.actions, 0, MAX_ACTION)) is not None:
        raise layout.error(pair, f"the action is out of range 0 to {MAX_ACTION}")


def _check_indices(layout: Layout) -> None:
    check_pairs(layout)
    last = layout.n_states - 1
    if (entry := first_outside(layout.successors, 0, last)) is not None:
        raise layout.entry_error(entry, f"successor {layout.successors[entry]} is out of range 0 to {last}")
    if (pair := first_outside(layout.kinds, 0, len(KINDS) - 1)) is not None:
        raise layout.error(pair, f"unknown kind of set {layout.kinds[pair]}")
    if layout.source_rows is not None and not _is_permutation(layout.source_rows):
        raise ModelError("source_rows must be an order of the pairs")
    empty = layout.row_start[1:] == layout.row_start[:-1]
    if empty.any():
        raise layout.error(empty.argmax(), "no successors: the probabilities sum to 0, not 1")
    if any(kind.has_block for kind in present(layout.kinds)):
        shaped = np.flatnonzero(HAS_BLOCK[layout.kinds])
        if layout.shape_start is None:
            raise layout.error(shaped[0], "the set has no vertices, inequalities, weights or positions")
        sizes, extra = np.diff(layout.shape_start)[shaped], EXTRA_COLUMNS[layout.kinds[shaped]]
        bad = (sizes % (np.diff(layout.row_start)[shaped] + extra) != 0) | ((sizes == 0) & (extra == 0))
        if bad.any():
            raise layout.error(
                shaped[bad.argmax()], "the vertices, inequalities, weights or positions need one column per successor"
            )


def _is_permutation(rows: Array) -> bool:
    return first_outside(rows, 0, len(rows) - 1) is None and bool((np.bincount(rows) == 1).all())


def in_order(states: Array, actions: Array) -> bool:
    return bool(((states[1:] > states[:-1]) | ((states[1:] == states[:-1]) & (actions[1:] > actions[:-1]))).all())


def _sort_pairs(layout: Layout) -> Layout:
    states, actions = layout.states, layout.actions
    if in_order(states, actions):
        return layout
    keys = states.astype(np.int64) * layout.n_actions + actions
    order = np.argsort(keys, kind="stable")
    repeated = np.diff(keys[order]) == 0
    if repeated.any():
        raise layout.error(order[repeated.argmax()], "the pair is given twice")
    return take_pairs(layout, order)


def _sort_successors(layout: Layout) -> Layout:
    """Sort each row by successor, and the outcomes that share a successor by reward."""
    successors, paid = layout.successors, layout.successor_rewards
    rising = successors[1:] > successors[:-1]
    rising[layout.row_start[1:-1] - 1] = True
    if paid is not None and not rising.all():
        rising |= (successors[1:] == successors[:-1]) & ~(paid[1:] <= paid[:-1])
    if rising.all():
        return layout
    keys = entry_keys(layout)
    order = np.argsort(keys, kind="stable")
    repeated = np.diff(keys[order]) == 0
    if paid is not None and repeated.any():
        order = np.lexsort((paid, keys))
        repeated &= paid[order[1:]] == paid[order[:-1]]
    if repeated.any():
        entry = order[repeated.argmax()]
        raise layout.entry_error(entry, f"successor {layout.shown_state(successors[entry])} is listed twice")
    changes = {name: getattr(layout, name)[order] for name in PER_ENTRY if getattr(layout, name) is not None}
    layout = replace(layout, **changes, shape_data=None if layout.shape_data is None else layout.shape_data.copy())
    for pair in np.flatnonzero(HAS_BLOCK[layout.kinds]):
        row = layout.row(pair)
        width = row.stop - row.start
        block = layout.shape_block(pair).reshape(-1, width + EXTRA_COLUMNS[layout.kinds[pair]])
        block[:, :width] = block[:, order[row] - row.start]
    return layout
