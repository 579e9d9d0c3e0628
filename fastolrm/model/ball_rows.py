"""The rows of a layout, as a `Ball` sees them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.model.errors import ModelError
from fastolrm.model.inputs import as_floats
from fastolrm.model.labelled import by_state, check_unlabelled, is_pandas
from fastolrm.model.layout import Layout, entry_keys
from fastolrm.model.ragged import Array, owners, reduce_rows, take_rows
from fastolrm.model.relisting import locate, needs_all_states, relisted
from fastolrm.model.repeats import is_repeat
from fastolrm.sets.weighted_l1 import WEIGHTED_L1, block_row

MOST_ADDED_ENTRIES = 5 * 10**7  # when rows must list every state


class _Rows:
    _layout: Layout
    successors: Array

    def per_state(self, values: Any, name: str) -> Array:
        return as_floats(by_state(self._layout, values, name, self.successors), name)


class ModelRows(_Rows):
    """All rows. `as_matrix` turns an argument shaped like P into one row per pair, in the model's order."""

    def __init__(self, layout: Layout, is_added: Array, as_matrix: Callable[[Any, str], sparse.csr_array]) -> None:
        self.n_states, self.row_start, self.error = layout.n_states, layout.row_start, layout.error
        self.successors, self.nominal, self._as_matrix = layout.successors, layout.probabilities, as_matrix
        self._layout, self.is_added = layout, is_added

    def per_entry(self, values: Any, name: str) -> Array:
        if is_pandas(values, 2):
            check_unlabelled(values, name)
        if not sparse.issparse(values) and (values := self.per_state(values, name)).ndim < 2:
            if values.shape != (self.n_states,):
                raise ModelError(
                    f"{name} must be one per state ({self.n_states},) or shaped like P, not {values.shape}"
                )
            return values[self.successors]
        return self._as_matrix(values, name)[owners(self.row_start), self.successors]


class PairRow(_Rows):
    """One row. Its errors name no pair, as the caller adds that."""

    def __init__(self, layout: Layout, is_added: Array, pair: int) -> None:
        self.successors, self.nominal = layout.successors[layout.row(pair)], layout.probabilities[layout.row(pair)]
        self.n_states, self.row_start = layout.n_states, np.array([0, len(self.successors)])
        self._layout, self.is_added = layout, is_added[layout.row(pair)]

    def per_entry(self, values: Any, name: str) -> Array:
        values = self.per_state(values, name)
        if values.shape == (self.n_states,):
            return values[self.successors]
        if values.shape != self.successors.shape:
            sizes = f"one per state ({self.n_states}) or per listed successor ({len(self.successors)})"
            raise ModelError(f"{name} must be {sizes}, not of shape {values.shape}")
        return values

    def error(self, row: Any, cause: str) -> Exception:
        return ModelError(cause)


def listing_all_states(layout: Layout, pairs: Array) -> tuple[Layout, Array]:
    """The layout in which the rising pairs list every state and keep their outcomes apart, and its new entries."""
    if not len(pairs):
        return layout, np.zeros(layout.n_transitions, bool)
    n = layout.n_states
    entries = take_rows(layout.row_start, pairs)[1]
    if len(pairs) * n - len(entries) > MOST_ADDED_ENTRIES:
        cause = f"this set lists all {n:,} states at each of {len(pairs):,} pairs, which is too many"
        raise ModelError(f'{cause}; use support="listed"')
    repeated = entry_keys(layout)[entries[is_repeat(layout.row_start, layout.successors)[entries]]]
    keys = np.sort(np.append(pairs.astype(np.int64)[:, None] * n + np.arange(n), repeated), kind="stable")
    wider = relisted(layout, pairs, np.bincount(keys // n)[pairs], keys % n)
    return wider, ~locate(entry_keys(layout), entry_keys(wider))[1]


def without_added_states(layout: Layout, pairs: Array | slice = slice(None)) -> Layout:
    """Before the pairs get other sets: they stop listing the states that only a set over all states had added."""
    if layout.reward_table is None and layout.shape_data is None:
        return layout
    lengths = np.diff(layout.row_start)
    is_added = np.repeat(needs_all_states(layout), lengths)
    if layout.own_zeros is not None:
        is_added &= layout.own_zeros[owners(layout.row_start), layout.successors] == 0
    if layout.shape_start is not None and layout.shape_data is not None and WEIGHTED_L1.number in layout.kinds:
        marks = block_row(layout.row_start, layout.shape_start, layout.shape_data, 1)
        is_added |= np.repeat(layout.kinds == WEIGHTED_L1.number, lengths) & (marks != 0)
    is_chosen = np.zeros(layout.n_pairs, bool)
    is_chosen[pairs] = True
    is_kept = ~(is_added & np.repeat(is_chosen, lengths) & (layout.probabilities == 0))
    if is_kept.all():
        return layout
    counts = reduce_rows(np.add, is_kept.astype(np.int32), layout.row_start)
    is_shorter = counts < lengths
    successors = layout.successors[is_kept & np.repeat(is_shorter, lengths)]
    return relisted(layout, np.flatnonzero(is_shorter), counts[is_shorter], successors)


def with_own_zeros_marked(layout: Layout, earlier: Layout) -> Layout:
    """Where the reward table makes a pair list all states, note the zeros that were its own under the earlier sets."""
    marks = None
    if (is_full := needs_all_states(layout)).any() and not earlier.probabilities.all():
        own = without_added_states(earlier)
        pairs = owners(own.row_start)
        if (is_marked := is_full[pairs] & (own.probabilities == 0)).any():
            marks = np.zeros((layout.n_pairs, layout.n_states))
            marks[pairs[is_marked], own.successors[is_marked]] = 1
    return replace(layout, own_zeros=marks)


def as_blocks(columns: Array, row_start: Array) -> tuple[Array, Array]:
    """The starts and data of the blocks in which each row has its own columns."""
    height, lengths = len(columns), np.diff(row_start)
    starts = height * row_start.astype(np.int64)
    first, steps = (
        np.arange(row_start[-1]) + np.repeat(starts[:-1] - row_start[:-1], lengths),
        np.repeat(lengths, lengths),
    )
    data = np.empty(columns.size)
    for level, values in enumerate(columns):
        data[first + level * steps] = values
    return starts, data
