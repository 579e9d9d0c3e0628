"""Reading the JSON model file."""

import re
from collections import defaultdict
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fastolrm.formats import json_schema as schema
from fastolrm.formats.files import line_at, located, locating, read_utf8
from fastolrm.formats.stored_names import NAME_FIELDS, decoded_names
from fastolrm.formats.versions import FIRST_VERSION, check_version, flags_of
from fastolrm.model import MDP, Layout, ModelError, kinds
from fastolrm.model.errors import check_size
from fastolrm.model.inputs import as_floats
from fastolrm.model.ragged import Array, reduce_rows, starts_from_lengths
from fastolrm.model.sealing import handed_over
from fastolrm.sets.registry import (
    REACHES_UNLISTED,
)

PAIRS_PER_BATCH = 2000
INTEGER_COLUMNS = ("states", "actions", "lengths", "successors", "kinds", "shape_sizes")


def read(path: Path) -> MDP:
    data = read_utf8(path)
    document = _document(path, data)

    def line_of(pair: int) -> int:
        offset = 0
        for raw in document.pairs[: pair + 1]:
            offset = data.find(raw, offset) + 1
        return line_at(data, offset)

    with locating(path):
        check_size(document.states)
    batches = []
    for first in range(0, len(document.pairs), PAIRS_PER_BATCH) or [0]:
        raws = document.pairs[first : first + PAIRS_PER_BATCH]
        try:
            batches.append(_columns(raws))
        except (msgspec.DecodeError, ModelError):
            index, cause = _first_fault(raws)
            raise located(path, line_of(first + index), cause) from None
    columns = {name: _joined(batches, name) for name in {name for batch in batches for name in batch}}
    del batches
    states, actions = columns["states"], columns["actions"]
    with locating(path, lambda s, a: line_of(np.flatnonzero((states == s) & (actions == a))[-1])):
        return MDP(handed_over(_layout(document, columns)))


def _document(path: Path, data: bytes) -> schema.Document:
    try:
        try:
            document = msgspec.json.decode(data, type=schema.Document, strict=False)
        except msgspec.ValidationError:
            # Another version may have another shape, and then the version is the cause to name.
            check_version(path, msgspec.json.decode(data, type=schema.Version, strict=False).version)
            raise
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        if byte is None:
            raise located(path, None, f"not a JSON model: {error}") from None
        text = data[int(byte[1]) :][:20].partition(b"\n")[0].decode(errors="replace")
        raise located(path, line_at(data, int(byte[1])), f"not a JSON model: {error}, at {text!r}") from None
    except RecursionError:
        raise located(path, None, "not a JSON model: it is nested too deeply") from None
    check_version(path, document.version, flags_of(document))
    return document


def _first_fault(raws: list[msgspec.Raw]) -> tuple[int, ModelError]:
    """Read a failed batch again, pair by pair."""
    for index, raw in enumerate(raws):
        try:
            _columns([raw])
        except (msgspec.DecodeError, ModelError) as error:
            cause = re.sub(r"\$\[0\]\.?", "", str(error)).removesuffix(" - at ``")
            if "set.kind" in cause:
                cause += f"; the kinds are {', '.join(schema.FORMS)}"
            try:
                name = msgspec.json.decode(raw, type=schema.PairName, strict=False)
            except msgspec.DecodeError:
                return index, ModelError(cause)
            return index, ModelError(cause, name.state, name.action)
    raise AssertionError("a batch fails only where one of its pairs does")


def _columns(raws: list[msgspec.Raw]) -> dict[str, Array]:
    """The arrays of a batch. Those that none of its pairs needs are left out."""
    pairs = msgspec.json.decode(b"[%b]" % b",".join(raws), type=list[schema.Pair], strict=False)
    lengths = [len(pair.next) for pair in pairs]
    by_entry: dict[str, list[Any]] = {
        "probabilities": [pair.p for pair in pairs],
        "successor_rewards": [pair.reward if type(pair.reward) is list else None for pair in pairs],
        "lower": [None] * len(pairs),
        "upper": [None] * len(pairs),
    }
    by_pair: dict[str, Any] = defaultdict(lambda: [0] * len(pairs))
    by_pair.update(
        states=[pair.state for pair in pairs],
        actions=[pair.action for pair in pairs],
        lengths=lengths,
        rewards=[0.0 if type(pair.reward) is list else pair.reward for pair in pairs],
        has_reward_vector=[vector is not None for vector in by_entry["successor_rewards"]],
        has_nominal=[pair.p is not None for pair in pairs],
        kinds=[kinds.POINT] * len(pairs),
    )
    blocks = []
    for index, pair in enumerate(pairs):
        if pair.set is not None:
            held = schema.FORMS[pair.set.__struct_config__.tag].read(pair.set, len(pair.next))
            by_pair["kinds"][index], by_pair["radii"][index], block = held.kind, held.radius, held.block
            by_entry["lower"][index], by_entry["upper"][index] = held.lower, held.upper
            if block is not None:
                by_pair["shape_sizes"][index] = block.size
                blocks.append(block.ravel())
    columns: dict[str, Array] = {name: np.array(values, _dtype(name)) for name, values in by_pair.items()}
    columns["successors"] = np.fromiter(chain.from_iterable([pair.next for pair in pairs]), np.int64, sum(lengths))
    if blocks:
        columns["shape_data"] = np.concatenate(blocks)
    for (name, vectors), key in zip(by_entry.items(), ("p", "reward", "lower", "upper"), strict=True):
        if name == "probabilities" or vectors.count(None) < len(vectors):
            columns[name] = _flattened(vectors, lengths, key)
    return columns


def _dtype(column: str) -> type:
    return np.int64 if column in INTEGER_COLUMNS else bool if column.startswith("has_") else float


def _flattened(vectors: list[list[float] | None], lengths: list[int], key: str) -> Array:
    rows: list[Any] = []
    for vector, length in zip(vectors, lengths, strict=True):
        if vector is not None and len(vector) != length:
            raise ModelError(f'"{key}" has {len(vector)} values, but "next" has {length}')
        rows.append(repeat(0.0, length) if vector is None else vector)
    return np.fromiter(chain.from_iterable(rows), float, sum(lengths))


def _joined(batches: list[dict[str, Array]], name: str) -> Array:
    if name == "shape_data":
        return np.concatenate([batch[name] for batch in batches if name in batch])
    like = "states" if name in ("radii", "shape_sizes") else "successors"
    return np.concatenate([b[name] if name in b else np.zeros(len(b[like]), _dtype(name)) for b in batches])


def _layout(document: schema.Document, columns: dict[str, Any]) -> Layout:
    has_reward_vector, row_start = columns.pop("has_reward_vector"), starts_from_lengths(columns.pop("lengths"))
    for field in NAME_FIELDS if document.version > FIRST_VERSION else ():  # version 1 leaves these keys to remarks
        if len(raw := getattr(document, field)):
            columns[field] = decoded_names(raw, field)
    layout = Layout(
        n_states=document.states,
        costs=document.costs,
        pessimistic_rewards=document.pessimistic_rewards,
        per_state=document.per_state,
        row_start=row_start,
        shape_start=starts_from_lengths(columns.pop("shape_sizes")) if "shape_sizes" in columns else None,
        labels=_labels(document),
        unlisted_reward=document.unlisted_reward,
        reward_table=None if document.reward_table is None else as_floats(document.reward_table, "reward_table"),
        own_zeros=None if document.own_zeros is None else as_floats(document.own_zeros, "own_zeros"),
        source_rows=None if document.source_rows is None else np.array(document.source_rows, np.int64),
        **columns,
    )
    _check_constant_reward_vectors(layout, has_reward_vector)
    return layout


def _labels(document: schema.Document) -> dict[str, Array]:
    labels = {name: np.array(states, np.int64) for name, states in document.labels.items()}
    for name, states in labels.items():
        if len(states) == document.states and len(np.unique(states)) < len(states) and np.isin(states, (0, 1)).all():
            raise ModelError(f"label {name!r} looks like a mask, with a 0 or 1 per state; list its states, each once")
    return labels


def _check_constant_reward_vectors(layout: Layout, has_reward_vector: Array) -> None:
    """The model takes a constant vector for the pair's reward, and would pay it on unlisted states too."""
    paid, lengths = layout.successor_rewards, np.diff(layout.row_start)
    if paid is None or layout.radii is None or not lengths.all():
        return
    is_open = np.isin(layout.kinds, np.flatnonzero(REACHES_UNLISTED)) & (layout.radii > 0)
    highest = reduce_rows(np.maximum, paid, layout.row_start)
    constant = has_reward_vector & (highest == reduce_rows(np.minimum, paid, layout.row_start))
    unpaid = constant & is_open & (lengths < layout.n_states) & (highest != layout.unlisted_reward)
    if unpaid.any():
        cause = "rewards are per successor, and the set reaches successors with no reward; give one number instead"
        raise layout.error(unpaid.argmax(), cause)
