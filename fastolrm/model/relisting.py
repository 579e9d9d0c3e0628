"""Changing which successors the pairs of a checked layout list."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.model.errors import check_size
from fastolrm.model.layout import Layout, entry_keys
from fastolrm.model.ragged import Array, starts_from_lengths, take_rows
from fastolrm.sets.registry import HAS_BOUNDS, REACHES_UNLISTED

CARRIED = ("probabilities", "successor_rewards", "lower", "upper")


def locate(sorted_keys: Array, keys: Array) -> tuple[Array, Array]:
    """An index into `sorted_keys` for each key, and whether the key is there."""
    index = np.minimum(np.searchsorted(sorted_keys, keys), max(len(sorted_keys) - 1, 0))
    return index, sorted_keys[index] == keys if len(sorted_keys) else np.zeros(len(keys), bool)


def pays_per_successor(layout: Layout) -> Array:
    """For each pair, whether its reward depends on the successor."""
    if layout.reward_table is not None:
        return (layout.reward_table != layout.reward_table[:, :1]).any(axis=1)
    if layout.successor_rewards is None:
        return np.zeros(layout.n_pairs, bool)
    return layout.matrix(layout.successor_rewards != 0) @ np.ones(layout.n_states, bool)  # a row may be empty


def relisted(layout: Layout, pairs: Array, lengths: Array, successors: Array) -> Layout:
    """The layout in which the rising `pairs` list other successors, given as sorted rows of these lengths.

    New entries have probability 0. A successor that is given k times keeps its first k outcomes.
    """
    old_entries = take_rows(layout.row_start, pairs)[1]
    all_lengths = np.diff(layout.row_start)
    offsets = pairs.astype(np.int64) * layout.n_states
    old_keys = np.repeat(offsets, all_lengths[pairs]) + layout.successors[old_entries]
    keys = np.repeat(offsets, lengths) + successors
    found, was_listed = locate(old_keys, keys)
    if (keys[1:] == keys[:-1]).any():
        found += np.arange(len(keys)) - np.searchsorted(keys, keys)
    all_lengths[pairs] = lengths
    row_start = starts_from_lengths(all_lengths)
    check_size(layout.n_states, row_start[-1])
    new_entries = take_rows(row_start, pairs)[1]
    was_kept, is_kept = np.ones(layout.n_transitions, bool), np.ones(row_start[-1], bool)
    was_kept[old_entries] = is_kept[new_entries] = False
    sources, targets = old_entries[found[was_listed]], new_entries[was_listed]
    changes: dict[str, Any] = {}
    for name in ("successors", *CARRIED):
        if (old := getattr(layout, name)) is not None:
            changes[name] = new = np.zeros(len(is_kept), old.dtype)
            new[is_kept], new[targets] = old[was_kept], old[sources]
    changes["successors"][new_entries] = successors
    return _with_new_entries_paid(replace(layout, row_start=row_start, **changes), layout, new_entries[~was_listed])


def with_cells_listed(layout: Layout, matrices: list[sparse.csr_array]) -> tuple[Layout, list[Array]]:
    """The layout that also lists the cells that up to six sorted matrices store, and their values per entry.

    No row may list a successor twice.
    """
    if all(same_cells(matrix, layout) for matrix in matrices):
        return layout, [matrix.data for matrix in matrices]
    # Adding matrices merges their rows in one pass. Each has a bit of its own, which marks its cells in the sum.
    union = layout.matrix(np.ones(layout.n_transitions, np.int8))
    for bit, matrix in enumerate(matrices, 1):
        union += sparse.csr_array((np.full(matrix.nnz, 1 << bit, np.int8), matrix.indices, matrix.indptr), matrix.shape)
    check_size(layout.n_states, union.nnz)

    def spread(values: Array, bit: int) -> Array:
        if len(values) == union.nnz:
            return values
        result = np.zeros(union.nnz)
        result[(union.data & (1 << bit)).astype(bool)] = values
        return result

    present = [name for name in CARRIED if getattr(layout, name) is not None]
    changes: dict[str, Any] = {name: spread(getattr(layout, name), 0) for name in present}
    wider = replace(layout, row_start=union.indptr, successors=union.indices, **changes)
    wider = _with_new_entries_paid(wider, layout, np.flatnonzero(union.data & 1 == 0))
    return wider, [spread(matrix.data, bit) for bit, matrix in enumerate(matrices, 1)]


def same_cells(matrix: sparse.csr_array, layout: Layout) -> bool:
    return np.array_equal(matrix.indptr, layout.row_start) and np.array_equal(matrix.indices, layout.successors)


def _with_new_entries_paid(layout: Layout, earlier: Layout, entries: Array) -> Layout:
    """Give their rewards to entries that the `earlier` layout lacked. It writes into the layout's fresh arrays."""
    if not len(entries) or (layout.successor_rewards is None and layout.reward_table is None):
        return layout
    if layout.reward_table is not None:
        pairs = np.repeat(np.arange(layout.n_pairs), np.diff(layout.row_start))
        paid = layout.reward_table[pairs, layout.successors]
        return replace(layout, rewards=np.zeros(layout.n_pairs), successor_rewards=paid)
    unpaid = entries[pays_per_successor(earlier)[np.searchsorted(layout.row_start, entries, side="right") - 1]]
    if len(unpaid):
        if layout.unlisted_reward is None:
            successor = layout.shown_state(layout.successors[unpaid[0]])
            cause = f"rewards are per successor, and the set reaches successor {successor} with no reward"
            raise layout.entry_error(unpaid[0], cause)
        assert layout.successor_rewards is not None
        layout.successor_rewards[unpaid] = layout.unlisted_reward
    return layout


def with_all_states_listed(layout: Layout, pairs: Array) -> Layout:
    if not len(pairs):
        return layout
    n = layout.n_states
    check_size(n, len(pairs) * n)
    return relisted(layout, pairs, np.full(len(pairs), n), np.tile(np.arange(n, dtype=np.int32), len(pairs)))


def needs_all_states(layout: Layout) -> Array:
    """For each pair, whether its set reaches all states and the reward table pays them differently."""
    if layout.reward_table is None:
        return np.zeros(layout.n_pairs, bool)
    return REACHES_UNLISTED[layout.kinds] & pays_per_successor(layout)


def with_table_rewards_listed(layout: Layout) -> Layout:
    """Where a set reaches all states and each has a reward of its own, list them all."""
    if layout.reward_table is None:
        return layout
    is_short = np.diff(layout.row_start) < layout.n_states
    wider = with_all_states_listed(layout, pairs := np.flatnonzero(needs_all_states(layout) & is_short))
    if wider.upper is None or wider.radii is None or not HAS_BOUNDS[layout.kinds[pairs]].any():
        return wider
    # A state that was unlisted may still get what the set allowed to those.
    is_new = ~locate(entry_keys(layout), entry_keys(wider))[1]
    is_new &= np.repeat(HAS_BOUNDS[wider.kinds], np.diff(wider.row_start))
    return replace(
        wider, upper=np.where(is_new, np.repeat(wider.radii.clip(max=1), np.diff(wider.row_start)), wider.upper)
    )
