"""An agent's class, parts and generator as plain data, and back."""

from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from fastolrm.learners.columns import require
from fastolrm.model import ModelError
from fastolrm.model.inputs import checked_flag, whole_number

# The only classes that a file can name, with their modules. Those are imported on use, as they build on this one.
FIXED = dict.fromkeys(("FixedPolicy", "StandardRobust", "Minimax"), "baselines")
AGENTS = FIXED | {
    "Learner": "learner",
    "OLRM": "episodic",
    "OLRM2": "average",
    "UCRL2": "average",
    "KLUCRL": "kl_ucrl",
    "PSRL": "psrl",
    "SlidingWindowUCRL2": "sliding_window",
}
PARTS = {
    "confidence": {
        "TightSet": "confidence",
        "PaperBalls": "average",
        "PaperBonuses": "episodic",
        "UCRL2Balls": "average",
        "KLBalls": "kl_ucrl",
        "Posterior": "psrl",
    },
    "epochs": {"EpochRule": "epochs", "DynamicEpochs": "psrl"},
    "detector": {"Detector": "detector"},
}
SET_OPTIONS = ("trusts_points", "uses_supports", "uses_sets")
BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
MT_WORDS, PHILOX_WORDS = 624, 4


def own_class(name: Any, among: dict[str, str]) -> Any:
    require(isinstance(name, str) and name in among, f"the class {name!r} is none of {', '.join(among)}")
    return getattr(import_module(f"fastolrm.learners.{among[name]}"), name)


def is_own(item: Any, among: dict[str, str]) -> bool:
    return type(item).__name__ in among and type(item) is own_class(type(item).__name__, among)


def entry(header: Any, name: str, *kinds: type) -> Any:
    """One value of a header, of one of these types."""
    require(isinstance(header, dict) and name in header, f"the header has no {name}")
    require(type(header[name]) in kinds, f"the header's {name} cannot be of type {type(header[name]).__name__}")
    return header[name]


def whole_entry(header: Any, name: str, least: int = 0, most: int = 2**62) -> int:
    return whole_number(entry(header, name, int), f"the header's {name}", least=least, most=most)


def described_part(role: str, part: Any) -> dict[str, Any] | None:
    """None if the part is missing, or has a class or an attribute of a user's own."""
    if not is_own(part, PARTS[role]):
        return None
    names = SET_OPTIONS if role == "confidence" else [field.name for field in fields(part)]
    if vars(part).keys() - names:
        return None
    options = {name: (float if name == "growth" else bool)(getattr(part, name)) for name in names}
    return {"class": type(part).__name__, **options}


def part_from(role: str, description: dict[str, Any] | None) -> Any:
    if description is None:
        require(role == "detector", f"the header has no {role}")
        return None
    kind = own_class(entry(description, "class", str), PARTS[role])
    if role != "confidence":
        return kind(**{field.name: entry(description, field.name, bool, float) for field in fields(kind)})
    part = kind.__new__(kind)
    vars(part).update({name: checked_flag(entry(description, name, bool), name) for name in SET_OPTIONS})
    return part


def described_generator(random: np.random.Generator) -> dict[str, Any] | None:
    """None for a generator that is not NumPy's own."""
    kinds = [getattr(np.random, name) for name in BIT_GENERATORS]
    is_plain = type(random) is np.random.Generator and type(random.bit_generator) in kinds
    return _listed(random.bit_generator.state) if is_plain else None


def _listed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _listed(part) for name, part in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def generator_from(description: Any) -> np.random.Generator:
    name = entry(description, "bit_generator", str)
    require(name in BIT_GENERATORS, f"the generator {name!r} is none of {', '.join(BIT_GENERATORS)}")
    bits = getattr(np.random, name)(0)
    try:
        bits.state = description
    except (TypeError, ValueError, LookupError, OverflowError) as error:
        raise ModelError(f"the generator's state is damaged: {error}") from None
    # NumPy indexes by the positions unchecked, and a generator that is stuck at 0 can make a draw loop for ever.
    state = bits.state
    inner = state["state"]
    is_inside = 0 <= inner.get("pos", 0) <= MT_WORDS and 0 <= state.get("buffer_pos", 0) <= PHILOX_WORDS
    moves_on = inner.get("inc", 1) % 2 and (name != "MT19937" or inner["key"][1:].any())
    require(is_inside and moves_on, "the generator's state is damaged")
    return np.random.Generator(bits)
