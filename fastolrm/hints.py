"""Type hints for the arguments that many public functions share."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy import typing as npt
from scipy import sparse


class Frame(Protocol):
    """A pandas, polars or Arrow table."""

    @property
    def columns(self) -> Any: ...


ArrayLike: TypeAlias = npt.ArrayLike | Sequence[Any]
"""By NumPy's own hint, mypy refuses nested lists that mix ints and floats."""

Name: TypeAlias = str | int | np.integer | tuple[Any, ...]
"""A state or an action, by its name or its number."""

States: TypeAlias = Name | Collection[Name] | ArrayLike | Mapping[Any, bool]
"""A label, a state, a collection of states, or one bool per state."""

PerPairFlags: TypeAlias = bool | ArrayLike | Mapping[tuple[Any, Any], bool]
"""One bool for all pairs, or one for each."""

StateValues: TypeAlias = ArrayLike | Mapping[Any, float]
"""One number per state, in order or by name."""

Matrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
Table: TypeAlias = Frame | Mapping[str, Any]
BackendName: TypeAlias = Literal["numba", "reference"] | str  # editors offer the two; a setting may hold any text
Missed: TypeAlias = Literal["infinite", "free"]
Seed: TypeAlias = int | np.random.SeedSequence | np.random.Generator | None
