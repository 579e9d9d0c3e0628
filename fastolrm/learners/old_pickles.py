"""Reads an agent that 0.1.0 pickled, without running anything that the pickle names.

Each allowed name stands for a class that only notes its arguments. Arrays and models are then built from those notes,
by our own checked code: even NumPy's unpickling trusts its input.
"""

import io
import pickle
import pickletools
import re
from dataclasses import fields
from types import SimpleNamespace
from typing import Any

import numpy as np

from fastolrm.learners.columns import require
from fastolrm.learners.options import BIT_GENERATORS, generator_from
from fastolrm.learners.stand_ins import GONE, Fields
from fastolrm.model import MDP, Layout, ModelError

AGENTS = {
    "fastolrm.learners.average": "OLRM2 UCRL2",
    "fastolrm.learners.episodic": "OLRM",
    "fastolrm.learners.baselines": "FixedPolicy StandardRobust Minimax",
}
OTHERS = {
    "fastolrm.backends.game": "Workspace",
    "fastolrm.learners.knowledge": "Knowledge",
    "fastolrm.learners.set_bounds": "SetBounds",
    "fastolrm.model.layout": "Layout",
    "fastolrm.model.mdp": "MDP",
    "fastolrm.model.playable": "Playable",
    "collections": "Counter",
    "_codecs": "encode",
    **dict.fromkeys(("builtins", "__builtin__"), "object tuple bytes"),
    **dict.fromkeys(("copyreg", "copy_reg"), "_reconstructor"),
    "numpy": "dtype ndarray",
    "numpy._core.multiarray": "_reconstruct scalar",
    "numpy._core.numeric": "_frombuffer",
    "numpy.random._pickle": "__bit_generator_ctor __generator_ctor",
    "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
    **{f"numpy.random._{name.lower().removesuffix('dxsm')}": " ".join(BIT_GENERATORS) for name in BIT_GENERATORS},
}
ALLOWED = {(module, name) for module, names in (AGENTS | OTHERS).items() for name in names.split()} | GONE.keys()
TUPLES = {name for (_, name), stand_in in GONE.items() if stand_in is Fields} | {"Workspace", "SetBounds"}
NUMBER_TYPE = re.compile("[biuf][1248]")


class _Note:
    name: str
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_Note":
        note = super().__new__(cls)
        note.arguments = arguments
        return note

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in ALLOWED:
            raise ModelError(
                f"this pickle names {module}.{name}, and load_agent reads only those of a lone agent from 0.1.0. "
                "If you trust the file, open it with pickle.load"
            )
        return type(name, (_Note,), {"name": name})  # a new one, as a pickle can set a class's attributes


def read(data: bytes) -> tuple[str, dict[str, Any]]:
    """The name of the agent's class, and its attributes."""
    _check_opcodes(data)
    root = _Unpickler(io.BytesIO(data)).load()
    name = _called(root)[0] if isinstance(root, _Note) else type(root).__name__
    require(name in " ".join(AGENTS.values()).split(), f"this pickle holds a {name}, not an agent")
    require("memory" in root.state, "this pickle is not from 0.1.0. If you trust the file, open it with pickle.load")
    return name, _Builder().build(root.state)


def _check_opcodes(data: bytes) -> None:
    """The unpickler allocates what lengths and memo numbers claim, and extension codes can bypass `find_class`."""
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(data)):
            is_too_far = opcode.name.endswith("PUT") and argument > count  # type: ignore[operator]
            if is_too_far or opcode.name.startswith("EXT") or (opcode.name == "FRAME" and argument > len(data)):  # type: ignore[operator]
                raise ValueError(f"a bad {opcode.name} opcode")
    except ValueError as error:
        raise ModelError(f"neither a file from agent.save nor a whole pickle: {error}") from None


def _called(note: _Note) -> tuple[str, tuple[Any, ...]]:
    """Protocols 0 and 1 make each object through a helper."""
    if note.name == "_reconstructor":
        return note.arguments[0].name, note.arguments[2] or ()
    return note.name, note.arguments


class _Builder:
    def __init__(self) -> None:
        self._built: dict[int, Any] = {}  # what a pickle shares is built once

    def build(self, item: Any) -> Any:
        if id(item) not in self._built:
            self._built[id(item)] = item, self._new(item)
        return self._built[id(item)][1]

    def _new(self, item: Any) -> Any:
        if isinstance(item, _Note):
            name, arguments = _called(item)
            return _made(name, self.build(arguments), self.build(item.state))
        if isinstance(item, dict):
            return {self.build(key): self.build(value) for key, value in item.items()}
        return type(item)(map(self.build, item)) if isinstance(item, tuple | list) else item


def _made(name: str, arguments: tuple[Any, ...], state: Any) -> Any:
    match name:
        case "dtype":
            return _dtype(arguments[0], state)
        case "_reconstruct":
            _, shape, dtype, is_fortran, data = state
            return _array(data, dtype, shape, "F" if is_fortran else "C")
        case "_frombuffer":
            return _array(*arguments)
        case "scalar":
            return _array(arguments[1], arguments[0], (), "C").item()
        case "encode":
            return str.encode(arguments[0], "latin1")
        case "bytes":
            return b""
        case "Counter" | "__generator_ctor":
            return arguments[0]
        case "__bit_generator_ctor":
            return generator_from(state[0])
        case "Layout":
            return Layout(**{field.name: state[field.name] for field in fields(Layout) if field.name in state})
        case "MDP":
            return MDP(*arguments)
    return arguments if name in TUPLES else SimpleNamespace(**state) if isinstance(state, dict) else None


def _dtype(code: str, state: tuple[Any, ...]) -> np.dtype[Any]:
    _, order, _, names, members, size = state[:6]
    if names is None:
        require(NUMBER_TYPE.fullmatch(code) is not None, f"an array holds {code!r} values, not numbers")
        return np.dtype(code).newbyteorder(order)
    formats, offsets = zip(*(members[name] for name in names), strict=True)
    require([isinstance(part, np.dtype) for part in formats], "an array's fields are not numbers")
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def _array(data: Any, dtype: Any, shape: Any, order: Any) -> Any:
    require(isinstance(dtype, np.dtype) and isinstance(data, bytes | bytearray), "an array is damaged")
    return np.frombuffer(data, dtype).reshape(shape, order=order).copy()
