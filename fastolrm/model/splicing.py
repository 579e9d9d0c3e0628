"""One model from the pairs of two."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastolrm.model.layout import PER_ENTRY, Layout
from fastolrm.model.mdp import MDP
from fastolrm.model.ragged import Array, starts_from_lengths


def spliced(first: Layout, second: Layout) -> MDP:
    """The model with the pairs of both, which must differ. All that is not per pair comes from `first`."""
    parts = (first, second)

    def joined(name: str, sizes: list[int]) -> Array | None:
        arrays = [getattr(part, name) for part in parts]
        if all(array is None for array in arrays):
            return None
        return np.concatenate([np.zeros(n) if array is None else array for array, n in zip(arrays, sizes, strict=True)])

    changes: dict[str, Any] = {name: joined(name, [part.n_transitions for part in parts]) for name in PER_ENTRY}
    for name in ("states", "actions", "rewards", "kinds", "radii"):
        changes[name] = joined(name, [part.n_pairs for part in parts])
    changes["row_start"] = starts_from_lengths(np.concatenate([np.diff(part.row_start) for part in parts]))
    changes["shape_data"] = joined("shape_data", [0, 0])
    if changes["shape_data"] is not None:
        sizes = [np.zeros(part.n_pairs) if part.shape_start is None else np.diff(part.shape_start) for part in parts]
        changes["shape_start"] = starts_from_lengths(np.concatenate(sizes).astype(np.int64))
    return MDP(replace(first, source_rows=None, reward_table=None, own_zeros=None, **changes))
