"""An agent's file: an .npz archive of a JSON header, the model's own arrays, and named columns of numbers."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastolrm.formats import npz
from fastolrm.formats.files import atomic_file, located, locating
from fastolrm.model import MDP, ModelError
from fastolrm.model.ragged import Array

VERSION = 1
MODEL_PREFIX = "model."
ARCHIVE_START = b"PK"


class AgentState(NamedTuple):
    """All that an agent is. Whoever reads one from a file must check its header and columns."""

    model: MDP
    header: dict[str, Any]
    columns: dict[str, Array]


def check_version(header: dict[str, Any]) -> None:
    if type(version := header.get("version")) is not int or version != VERSION:
        raise ModelError(f"agent format version {version!r} is unknown: this fastolrm reads version {VERSION}")


def write(state: AgentState, path: Path) -> None:
    header = np.frombuffer(json.dumps(state.header, allow_nan=False).encode(), np.uint8)
    model = {MODEL_PREFIX + name: values for name, values in npz.arrays_of(state.model).items()}
    with atomic_file(path) as file:
        npz.write_arrays({npz.AGENT_KEY: header, **model, **state.columns}, file)


def read(path: Path, data: bytes) -> AgentState:
    arrays = npz.read_arrays(path, io.BytesIO(data), lambda name: True)
    if npz.AGENT_KEY not in arrays:
        is_model = npz.VERSION_KEY in arrays
        cause = "this file holds a model; read it with load" if is_model else "it was not written by agent.save"
        raise located(path, None, f"not an agent's file: {cause}")
    with locating(path):
        header = _header(arrays.pop(npz.AGENT_KEY))
        check_version(header)
    names = [name for name in arrays if name.startswith(MODEL_PREFIX)]
    if MODEL_PREFIX + npz.VERSION_KEY not in names:
        raise located(path, None, f"the array {MODEL_PREFIX}{npz.VERSION_KEY} is missing")
    model = npz.model_of(path, {name.removeprefix(MODEL_PREFIX): arrays.pop(name) for name in names})
    return AgentState(model, header, arrays)


def _header(encoded: Array) -> dict[str, Any]:
    try:
        if isinstance(header := json.loads(encoded.tobytes()), dict):
            return header
    except (ValueError, RecursionError):
        pass
    raise ModelError("the header is not a JSON object")
