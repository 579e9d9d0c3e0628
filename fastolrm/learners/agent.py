"""What an agent is, and the part that all of ours share."""

from copy import deepcopy
from typing import Any, Protocol, runtime_checkable

import numpy as np

from fastolrm.backends import get_backend
from fastolrm.backends.shared.learner.memory import REPLAN, Memory, playing_memory
from fastolrm.learners.flags import Flags
from fastolrm.model.playable import Playable
from fastolrm.model.ragged import Array, read_only

# Agents pickled by 0.1.0 hold these attributes under the names that are now read-only properties.
RENAMED = ("backend", "bounds", "delta", "epoch", "flagged", "horizon", "memory", "playable", "reward_range", "stage")
STORED_AS = {name: f"_{name}" for name in RENAMED} | {"steps": "_steps", "plan": "_solution"}


@runtime_checkable
class Agent(Protocol):
    """Anything that `run` can drive. It is told states by number, and answers with an action's number or name.

    A terminal state's action is -1. Where a model's names are whole numbers, every whole number is a name.
    """

    def act(self, state: int) -> int:
        """The action to play."""

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        """Take in a transition."""

    def end_episode(self) -> None:
        """The next state will be the first of a new episode."""


class TableAgent:
    """An agent that plays from a table of pairs, which the compiled loop can read as well as `act`.

    Kernels index by its state unchecked, so all its public attributes are read-only.
    """

    def __init__(self, playable: Playable, n_stages: int, backend: str | None) -> None:
        self._playable = playable
        self._backend = get_backend(backend).name
        self._flagged = Flags()
        self._steps = 0
        self._stage = 0
        self._n_states, self._n_stages = playable.mdp.n_states, n_stages
        self._plain_below = self._n_states * playable.reads_numbers  # smaller ints are states as they stand
        self._memory = playing_memory(np.full((n_stages, self._n_states), REPLAN, np.int64))

    @property
    def backend(self) -> str:
        """The name of the back end."""
        return self._backend

    @property
    def flagged(self) -> dict[tuple[Any, Any], int]:
        """The step τ at which each (state, action), by name, failed a check."""
        return self._flagged

    @property
    def steps(self) -> int:
        """The number of transitions observed."""
        return self._steps

    @property
    def stage(self) -> int:
        """The row of the policy table that plays next."""
        return self._stage

    @property
    def memory(self) -> Memory:
        """A read-only copy of the counts and tables that a step uses."""
        return Memory(*(read_only(array.copy()) for array in self._memory))

    def act(self, state: Any) -> Any:
        """The action that the plan in force takes in `state`: its name for a state's name, its number for a number."""
        if type(state) is not int or not 0 <= state < self._plain_below:
            return self._playable.answer(state, self._planned_action(self._state(state, "the state")))
        pair = self._memory.policy.item(self._stage, state)
        return self._planned_action(state) if pair == REPLAN else self._playable.actions.item(pair)

    def _planned_action(self, state: int) -> int:
        if self._memory.policy.item(self._stage, state) == REPLAN:
            self.replan()
        return self._playable.actions.item(self._memory.policy.item(self._stage, state))

    def observe(self, state: Any, action: Any, reward: float, next_state: Any) -> None:
        """Take in a transition."""
        self._steps += 1
        self._stage = (self._stage + 1) % self._n_stages

    def end_episode(self, terminated: bool | None = None) -> None:
        """Go back to stage 0. Needed only when an episode ends early."""
        self._stage = 0

    def replan(self) -> None:
        """Fill the table, which happens whenever the entry about to be played is REPLAN."""
        raise NotImplementedError

    def policy_table(self) -> Array:
        """A copy of the actions [stage, state] of the plan in force."""
        return self._playable.actions[self._memory.policy]

    def _state(self, state: Any, name: str) -> int:
        if isinstance(state, np.integer) and 0 <= (number := int(state)) < self._plain_below:
            return number
        return self._playable.state(state, name)

    def __copy__(self) -> "TableAgent":
        """Two agents that shared some of their tables would overrun each other's."""
        return deepcopy(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            self.__dict__[STORED_AS.get(name, name) if "memory" in state else name] = value
        self._flagged = Flags(self._flagged)
        self._plain_below = self._n_states * self._playable.reads_numbers
