"""A model's own arrays in a NumPy .npz archive. Nothing in it is pickled."""

import io
import json
import math
import zipfile
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from fastolrm.formats.compression import compression_of
from fastolrm.formats.files import located, locating, read_bytes
from fastolrm.formats.stored_names import NAME_FIELDS, decoded_names, encoded_names
from fastolrm.formats.versions import FLAGS, check_version, version_for
from fastolrm.model import MDP, Layout, ModelError
from fastolrm.model.layout import TABLES
from fastolrm.model.ragged import Array, starts_from_lengths
from fastolrm.model.sealing import handed_over

VERSION_KEY = "fastolrm_version"
AGENT_KEY = "fastolrm_agent"  # the header of an agent's file
REQUIRED = ("states", "actions", "row_start", "successors", "probabilities", "rewards", "kinds")
OPTIONAL = ("successor_rewards", "radii", "lower", "upper", "shape_start", "shape_data", "source_rows", *TABLES)
LABELS = ("label_names", "label_start", "label_states")
KEYS = (VERSION_KEY, "n_states", "unlisted_reward", *FLAGS, *REQUIRED, *OPTIONAL, *LABELS, *NAME_FIELDS)
MOST_DEFLATION = 1040  # deflate cannot shrink data by more than this factor


def write(mdp: MDP, file: BinaryIO) -> None:
    write_arrays(arrays_of(mdp), file)


def arrays_of(mdp: MDP) -> dict[str, Any]:
    layout = mdp.layout()
    arrays = {field.name: getattr(layout, field.name) for field in fields(Layout) if field.name in KEYS}
    for name in NAME_FIELDS:
        if arrays[name] is not None:
            arrays[name] = np.frombuffer(encoded_names(arrays[name]), np.uint8)
    members = list(mdp.labels.values())
    arrays |= {
        VERSION_KEY: version_for(layout),
        **{flag: 1 if arrays[flag] else None for flag in FLAGS},
        "label_names": np.frombuffer(json.dumps(list(mdp.labels)).encode(), np.uint8),
        "label_start": starts_from_lengths(np.array([len(states) for states in members], np.int64)),
        "label_states": np.concatenate([np.zeros(0, np.int64), *members]),
    }
    return arrays


def write_arrays(arrays: dict[str, Any], file: BinaryIO) -> None:
    with zipfile.ZipFile(_Unseekable(file), "w") as archive:
        for name, values in arrays.items():
            if values is not None:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


class _Unseekable(io.RawIOBase):
    """Makes zipfile write in one pass: a gzip stream claims to seek, but cannot go back."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, data: Any) -> int:
        return self._file.write(data)


def read(path: Path) -> MDP:
    with io.BytesIO(read_bytes(path)) if compression_of(path) else path.open("rb") as file:
        arrays = read_arrays(path, file, KEYS.__contains__)
    if AGENT_KEY in arrays:
        raise located(path, None, "this file holds an agent, not a model; read it with load_agent")
    return model_of(path, arrays)


def read_arrays(path: Path, file: BinaryIO, is_wanted: Callable[[str], bool]) -> dict[str, Array]:
    try:
        return _arrays(file, is_wanted)
    except MemoryError:
        raise
    except Exception as error:  # zipfile and NumPy's header parser report damage through a dozen unrelated types
        raise located(path, None, f"not a readable .npz archive: {error}") from None


def model_of(path: Path, arrays: dict[str, Array]) -> MDP:
    if VERSION_KEY not in arrays:
        cause = "this archive was not written by fastolrm; pass its arrays to MDP.from_dense or MDP.from_pairs"
        raise located(path, None, cause)
    check_version(path, arrays[VERSION_KEY].tolist(), arrays.keys() & FLAGS)
    with locating(path):
        if missing := [name for name in ("n_states", *REQUIRED, *LABELS) if name not in arrays]:
            raise ModelError(f"the array {missing[0]} is missing")
        if unknown := [name for name in arrays if name not in KEYS]:
            raise ModelError(f"the array {unknown[0]!r} is no part of format version {arrays[VERSION_KEY]}")
        given: dict = {name: _with_axes(arrays, name) for name in (*REQUIRED, *OPTIONAL) if name in arrays}
        given |= {name: decoded_names(arrays[name].tobytes(), name) for name in NAME_FIELDS if name in arrays}
        given |= {flag: _scalar(arrays, flag, "iu") != 0 for flag in FLAGS if flag in arrays}
        layout = Layout(
            n_states=_scalar(arrays, "n_states", "iu"),
            unlisted_reward=_scalar(arrays, "unlisted_reward", "iuf") if "unlisted_reward" in arrays else None,
            labels=_labels(*(arrays[name] for name in LABELS)),
            **given,
        )
        return MDP(handed_over(layout))


def _arrays(file: BinaryIO, is_wanted: Callable[[str], bool]) -> dict[str, Array]:
    size, arrays = file.seek(0, io.SEEK_END), {}
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            if not is_wanted(name := info.filename.removesuffix(".npy")):
                arrays[name] = np.zeros(0)  # only its name matters
                continue
            with archive.open(info) as member:
                # NumPy allocates what a header claims, so hold the claim to the bytes that are there.
                is_short = np.lib.format.read_magic(member) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if is_short else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(member)
                if dtype.kind not in "iuf":
                    raise ValueError(f"{name} holds {dtype} values, not numbers; pickled objects are never loaded")
                if not member.tell() + math.prod(shape) * dtype.itemsize == info.file_size <= MOST_DEFLATION * size:
                    raise ValueError(f"the shape of {name}, {shape}, does not match its data")
                member.seek(0)
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
    return arrays


def _scalar(arrays: dict[str, Array], name: str, dtype_kinds: str) -> Any:
    if arrays[name].ndim or arrays[name].dtype.kind not in dtype_kinds:
        raise ModelError(f"{name} must be a single number, not {arrays[name].dtype} of shape {arrays[name].shape}")
    return arrays[name].item()


def _with_axes(arrays: dict[str, Array], name: str) -> Array:
    if arrays[name].ndim != (2 if name in TABLES else 1):
        raise ModelError(f"{name} has the wrong number of axes: its shape is {arrays[name].shape}")
    return arrays[name]


def _labels(encoded: Array, starts: Array, states: Array) -> dict[str, Array]:
    try:
        names, bounds = json.loads(encoded.tobytes()), starts.tolist()
        if bounds[0] == 0 and bounds[-1] == len(states) and bounds == sorted(bounds) and isinstance(names, list):
            return {name: states[a:b] for name, a, b in zip(names, bounds[:-1], bounds[1:], strict=True)}
    except (ValueError, TypeError, IndexError, RecursionError):
        pass
    raise ModelError("label_names, label_start and label_states do not fit together")
