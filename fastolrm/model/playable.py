"""A model as it is played, one step at a time."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from fastolrm.model import kinds
from fastolrm.model.errors import ModelError
from fastolrm.model.inputs import whole_number
from fastolrm.model.layout import Layout
from fastolrm.model.mdp import MDP
from fastolrm.model.names import Names, Number, has_whole_names, is_whole, name_of, number_of
from fastolrm.model.policies import NO_ACTION
from fastolrm.model.splicing import spliced


class Playable:
    """In `mdp`, each terminal state has one pair, which stays put and pays 0. `actions` gives it the action -1."""

    def __init__(self, mdp: MDP) -> None:
        if not isinstance(mdp, MDP):
            hint = "; a learner takes env.known()" * hasattr(mdp, "known")
            raise ValueError(f"expected an MDP, not {type(mdp).__name__}{hint}")
        if mdp.per_state:
            raise ValueError(
                "learners, environments and adversaries need a set per pair, and this model has PerState sets; "
                "give each pair a ball of its own, or call without_uncertainty()"
            )
        is_terminal = np.diff(mdp.state_start) == 0
        ends = np.flatnonzero(is_terminal)
        if n_ends := len(ends):
            loops = Layout(
                n_states=mdp.n_states,
                states=ends,
                actions=np.zeros(n_ends, np.int32),
                row_start=np.arange(n_ends + 1),
                successors=ends,
                probabilities=np.ones(n_ends),
                rewards=np.zeros(n_ends),
                kinds=np.full(n_ends, kinds.POINT, np.uint8),
            )
            mdp = spliced(mdp.layout(), loops)
        self.mdp = mdp
        self.actions = np.where(is_terminal[mdp.states], NO_ACTION, mdp.actions)

    @cached_property
    def _names(self) -> tuple[Names | None, Names | None]:
        layout = self.mdp.layout()
        return layout.state_names, layout.action_names

    @cached_property
    def reads_numbers(self) -> bool:
        """Whether every whole number is a number. Where names are whole numbers, it is a name, going in or out."""
        return not any(map(has_whole_names, self._names))

    def state(self, state: Any, name: str = "the state") -> int:
        """The number of a state, given by its name or number."""
        if self._names[0] is None:
            return whole_number(state, name, most=self.mdp.n_states - 1)
        try:
            return number_of(state, self._names[0], self.mdp.n_states, "state")
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None

    def action(self, state: int, action: Any) -> int:
        """The number of an action, given by its name or number. A terminal state's is None or -1."""
        is_terminal = self.actions.item(self.mdp.state_start.item(state)) == NO_ACTION
        if is_terminal and (action is None or (is_whole(action) and action == NO_ACTION)):
            return NO_ACTION
        if self._names[1] is not None:
            return number_of(action, self._names[1], len(self._names[1]), "action")
        if isinstance(action, int | np.integer):
            return int(action)
        return whole_number(action[()] if isinstance(action, np.ndarray) else action, "the action", least=NO_ACTION)

    def pair(self, state: Any, action: Any) -> int:
        """The index of a (state, action), given by names or numbers, or a ValueError."""
        if not (type(state) is int and self.reads_numbers and 0 <= state < self.mdp.n_states):
            state = self.state(state)
        if not (type(action) is int and self.reads_numbers):
            if self._names[1] is None and not (action is None or isinstance(action, Integral | np.ndarray)):
                raise ValueError(f"state {self.mdp.shown_state(state)} has no action {action!r}")
            action = self.action(state, action)
        return self.numbered_pair(state, action)

    def numbered_pair(self, state: int, action: int) -> int:
        starts = self.mdp.state_start
        first, last = starts.item(state), starts.item(state + 1)
        pair = bisect_left(self.actions.data, action, first, last)  # type: ignore[arg-type]
        if pair < last and self.actions.item(pair) == action:
            return pair
        raise ValueError(f"state {self.mdp.shown_state(state)} has no action {name_of(action, self._names[1])!r}")

    def state_name(self, state: int) -> Any:
        return name_of(state, self._names[0])

    def name(self, pair: int) -> tuple[Any, Any]:
        """The names of a pair's state and action."""
        return name_of(self.mdp.states.item(pair), self._names[0]), name_of(self.actions.item(pair), self._names[1])

    @cached_property
    def told_states(self) -> Sequence[Any]:
        """Each state as users' code is told it: its number, or its name if a whole number would be read as one."""
        return self.mdp.state_names if has_whole_names(self._names[0]) else range(self.mdp.n_states)

    def told_pair(self, pair: int) -> tuple[Any, Any]:
        state, action = self.mdp.states.item(pair), self.actions.item(pair)
        return self.told_states[state], name_of(action, self._names[1]) if has_whole_names(self._names[1]) else action

    def answer(self, asked: Any, action: int) -> Any:
        """An action in the form in which its state was asked about: by name for a name, by number for a number."""
        if type(asked) is Number:
            return Number(action)
        by_name = not is_whole(asked[()] if isinstance(asked, np.ndarray) else asked) or not self.reads_numbers
        return action if not by_name else None if action == NO_ACTION else name_of(action, self._names[1])

    def reads_names_as(self, other: "Playable") -> bool:
        """Whether what one says about states and actions means the same to the other."""
        return all(
            mine == theirs or (None in (mine, theirs) and not has_whole_names(mine or theirs))
            for mine, theirs in zip(self._names, other._names, strict=True)
        )

    def has_pairs_of(self, other: "Playable") -> bool:
        return np.array_equal(self.mdp.states, other.mdp.states) and np.array_equal(self.actions, other.actions)
