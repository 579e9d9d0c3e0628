"""A model as flat arrays: states → pairs → successors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.model.errors import ModelError
from fastolrm.model.names import Names, checked_names, name_of
from fastolrm.model.ragged import Array, owners, read_only, starts_from_lengths, take_rows

TABLES = ("reward_table", "own_zeros")  # with a row per pair and a column per state
PER_PAIR = ("states", "actions", "rewards", "kinds", "radii", "has_nominal", "source_rows", *TABLES)
PER_ENTRY = ("successors", "probabilities", "successor_rewards", "lower", "upper")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Layout:
    """The arrays of a model, not yet checked. `MDP(layout)` checks and sorts them.

    Pair i is (states[i], actions[i]) and owns the entries row_start[i]:row_start[i + 1].
    A step pays rewards[pair] + successor_rewards[entry]. Optional arrays are None when no pair needs them.
    A row lists a successor once for each reward that a move to it can pay.

    :meta private:
    """

    n_states: int
    states: Array
    actions: Array
    row_start: Array
    successors: Array
    probabilities: Array  # the nominal distribution
    rewards: Array
    kinds: Array  # see `fastolrm.model.kinds`
    successor_rewards: Array | None = None
    radii: Array | None = None
    lower: Array | None = None  # per entry; read for interval pairs only
    upper: Array | None = None
    shape_start: Array | None = None  # pair i owns shape_data[shape_start[i]:shape_start[i + 1]], a row-major block
    shape_data: Array | None = None
    labels: Mapping[str, Array] = field(default_factory=dict)
    has_nominal: Array | None = None  # input only: where False, a member of the set becomes the nominal
    source_rows: Array | None = None  # the row of the user's P behind each pair, if those were in another order
    reward_table: Array | None = None  # (pairs, states), if the user gave rewards for unlisted successors too
    own_zeros: Array | None = None  # like that table: 1 where a pair listed a zero before its set listed all states
    unlisted_reward: float | None = None  # paid on a move to an unlisted state, by pairs with successor rewards
    per_state: bool = False  # whether a state's pairs share one radius, which each of them then holds
    costs: bool = False  # whether the rewards are costs, which the agent wants low
    pessimistic_rewards: bool = False  # whether they only bound the true means, from the side that is bad for the agent
    state_names: Names | None = None  # None where the numbers are the names
    action_names: Names | None = None

    @property
    def n_pairs(self) -> int:
        """The number of (state, action) pairs."""
        return len(self.actions)

    @property
    def n_transitions(self) -> int:
        """The number of successors that the pairs list, in all."""
        return len(self.successors)

    @cached_property
    def n_actions(self) -> int:
        """One more than the largest action number."""
        return int(self.actions.max(initial=-1)) + 1

    @cached_property
    def state_start(self) -> Array:
        """Once the pairs are in order, state s owns the pairs ``state_start[s]:state_start[s + 1]``."""
        return read_only(starts_from_lengths(np.bincount(self.states, minlength=self.n_states)).astype(np.int32))

    def row(self, pair: int | np.integer) -> slice:
        """The entries of a pair.

        :meta private:
        """
        return slice(int(self.row_start[pair]), int(self.row_start[pair + 1]))

    def matrix(self, values: Array) -> sparse.csr_array:
        """Values per entry as a (pairs, states) matrix that shares their memory."""
        return sparse.csr_array((values, self.successors, self.row_start), shape=(self.n_pairs, self.n_states))

    def shape_block(self, pair: int | np.integer) -> Array:
        """The flat block of vertices or inequalities of a pair, as a view.

        :meta private:
        """
        assert self.shape_start is not None and self.shape_data is not None
        return self.shape_data[self.shape_start[pair] : self.shape_start[pair + 1]]

    def shown_state(self, state: Any) -> str:
        """A state as messages show it: by its name, if it has one.

        :meta private:
        """
        return repr(name_of(state, self.state_names))

    def error(self, pair: Any, cause: str) -> ModelError:
        """The error for a fault in a pair.

        :meta private:
        """
        return pair_error(cause, self.states[pair], self.actions[pair], self.state_names, self.action_names)

    def entry_error(self, entry: Any, cause: str) -> ModelError:
        """The error for a fault in an entry.

        :meta private:
        """
        return self.error(np.searchsorted(self.row_start, entry, side="right") - 1, cause)


def pair_error(
    cause: str, state: Any, action: Any, state_names: Names | None, action_names: Names | None
) -> ModelError:
    return ModelError(cause, int(state), int(action), (name_of(state, state_names), name_of(action, action_names)))


def pair_keys(states: Array, actions: Array) -> Array:
    """One number that rises with (state, action)."""
    return states.astype(np.int64) << 32 | actions


def entry_keys(layout: Layout) -> Array:
    """One number per entry that rises with (pair, successor)."""
    return owners(layout.row_start).astype(np.int64) * layout.n_states + layout.successors


def with_states_in_order(layout: Layout, names: Names) -> Layout:
    """The same model with its states numbered as in `names`, which are its own. `MDP` sorts it again."""
    numbers = np.array([names.find(name) for name in layout.state_names or range(layout.n_states)], np.int32)
    tables: dict[str, Any] = {
        name: table[:, np.argsort(numbers)] for name in TABLES if (table := getattr(layout, name)) is not None
    }
    return replace(
        layout,
        states=numbers[layout.states],
        successors=numbers[layout.successors],
        labels={label: numbers[members] for label, members in layout.labels.items()},
        source_rows=None,
        state_names=checked_names(list(names), "state"),
        **tables,
    )


def take_pairs(layout: Layout, pairs: Array) -> Layout:
    """The layout of the given pairs, in that order."""
    row_start, entries = take_rows(layout.row_start, pairs)
    changes: dict[str, Any] = {"row_start": row_start}
    for names, index in ((PER_PAIR, pairs), (PER_ENTRY, entries)):
        changes |= {name: getattr(layout, name)[index] for name in names if getattr(layout, name) is not None}
    if layout.shape_start is not None and layout.shape_data is not None:
        changes["shape_start"], cells = take_rows(layout.shape_start, pairs)
        changes["shape_data"] = layout.shape_data[cells]
    return replace(layout, **changes)
