"""Sets that users describe by a size around the nominal distribution."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from fastolrm.hints import ArrayLike
from fastolrm.model.errors import ModelError
from fastolrm.model.ragged import Array

Sizes: TypeAlias = float | ArrayLike | Mapping[Any, float]
"""One number for all pairs, or one for each, in order or by name."""


class Rows(Protocol):
    """The rows that are to get a set: those of a whole model, or of one pair."""

    n_states: int
    row_start: Array
    successors: Array
    nominal: Array
    is_added: Array  # per entry: whether it is listed only because the set `lists_all_states`

    def per_state(self, values: Any, name: str) -> Array:
        """An argument as floats, in the order of the states if it is labelled by them."""

    def per_entry(self, values: Any, name: str) -> Array:
        """An argument with one value per state, or shaped like the rows, as one value per entry."""

    def error(self, row: Any, cause: str) -> Exception: ...


class Stored(NamedTuple):
    """Sets for some rows, in the terms of a layout."""

    kind: int
    radii: Array | None = None
    bounds: tuple[Array, Array] | None = None
    columns: Array | None = None  # shape (k, entries). Each pair's block is its own columns.


class Ball:
    """A subclass says how its arguments are stored. `with_uncertainty` does the rest."""

    size_name: ClassVar[str] = "radius"  # the argument that may be given per pair

    def __post_init__(self) -> None:
        if isinstance(size := getattr(self, self.size_name), bool | np.bool_ | str | None):
            cause = f"must be a number, or hold one for each pair, not {size!r}"
            raise ModelError(f"the {self.size_name} of {type(self).__name__} {cause}")

    @property
    def lists_all_states(self) -> bool:
        """Whether each row must first list every state.

        :meta private:
        """
        return False

    def stored(self, rows: Rows, sizes: Array) -> Stored:
        """These rows' sets, given the size of each.

        :meta private:
        """
        raise NotImplementedError


def check_support(support: Any) -> None:
    if not isinstance(support, str) or support not in ("all", "listed"):
        raise ModelError(f'support must be "all" or "listed", not {support!r}')
