"""Writing the JSON model file, one pair to a line."""

from collections.abc import Iterator
from typing import BinaryIO

import msgspec
import numpy as np

from fastolrm.formats import json_schema as schema
from fastolrm.formats.stored_names import NAME_FIELDS, encoded_names
from fastolrm.formats.versions import version_for
from fastolrm.model import MDP, Layout, kinds
from fastolrm.model.layout import take_pairs
from fastolrm.sets.kind import set_of
from fastolrm.sets.registry import (
    KINDS,
)

PAIRS_PER_BATCH = 2000


def write(mdp: MDP, file: BinaryIO) -> None:
    encoder, layout = msgspec.json.Encoder(), mdp.layout()
    named = {field: names for field in NAME_FIELDS if (names := getattr(layout, field)) is not None}
    head = schema.Document(
        version=version_for(layout),
        states=mdp.n_states,
        costs=layout.costs,
        pessimistic_rewards=layout.pessimistic_rewards,
        per_state=layout.per_state,
        labels={name: states.tolist() for name, states in mdp.labels.items()},
        unlisted_reward=None if mdp.unlisted_reward is None else float(mdp.unlisted_reward),
        reward_table=None if mdp.reward_table is None else mdp.reward_table.tolist(),
        own_zeros=None if layout.own_zeros is None else layout.own_zeros.tolist(),
        source_rows=None if mdp.source_rows is None else mdp.source_rows.tolist(),
        pairs=[],
        **{field: msgspec.Raw(encoded_names(names)) for field, names in named.items()},
    )
    file.write(encoder.encode(head).removesuffix(b"]}"))
    for first in range(0, mdp.n_pairs, PAIRS_PER_BATCH):
        batch = take_pairs(layout, np.arange(first, min(first + PAIRS_PER_BATCH, mdp.n_pairs)))
        file.write((b",\n" if first else b"\n") + b",\n".join(map(encoder.encode, _pairs(batch))))
    file.write(b"\n]}\n")


def _pairs(layout: Layout) -> Iterator[schema.Pair]:
    starts, successors, p = layout.row_start.tolist(), layout.successors.tolist(), layout.probabilities.tolist()
    paid = [] if layout.successor_rewards is None else layout.successor_rewards.tolist()
    columns = (array.tolist() for array in (layout.states, layout.actions, layout.rewards, layout.kinds))
    for pair, (state, action, reward, kind) in enumerate(zip(*columns, strict=True)):
        row = slice(starts[pair], starts[pair + 1])
        form = KINDS[kind].form
        found = None if kind == kinds.POINT else schema.SETS[form.tag](**form.write(set_of(layout, pair, KINDS[kind])))
        yield schema.Pair(state, action, successors[row], paid[row] if any(paid[row]) else reward, p[row], found)
