"""What an agent is, and the part that all of ours share."""

import os
from copy import deepcopy
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from fastolrm.backends import get_backend
from fastolrm.backends.shared.learner.memory import REPLAN, Memory, playing_memory
from fastolrm.learners.flags import Flags
from fastolrm.learners.released import is_released, migrate
from fastolrm.learners.saving import pickled_state, save, unpickle
from fastolrm.model.playable import Playable
from fastolrm.model.ragged import Array, read_only


@runtime_checkable
class Agent(Protocol):
    """Anything that `run` can drive. It is told states by number, and answers with an action's number or name.

    A terminal state's action is -1. Where a model's names are whole numbers, every whole number is a name.

    Examples
    --------
    >>> import fastolrm as fo
    >>> isinstance(fo.OLRM2(fo.environments.riverswim()), fo.Agent)
    True
    """

    def act(self, state: int) -> int:
        """The action to play.

        Parameters
        ----------
        state : int
            Where play is.

        Returns
        -------
        int
            One of that state's actions.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent: fo.Agent = fo.OLRM2(fo.environments.paper_example().mdp)
        >>> agent.act(1)
        0
        """

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        """Take in a transition.

        Parameters
        ----------
        state, action, next_state : int
            Where play was, what was played, and where that led.
        reward : float
            What the step paid, or cost.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent: fo.Agent = fo.OLRM2(fo.environments.paper_example().mdp)
        >>> agent.observe(1, 0, 0.0, 2)
        """

    def end_episode(self) -> None:
        """The next state will be the first of a new episode.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent: fo.Agent = fo.OLRM2(fo.environments.paper_example().mdp)
        >>> agent.end_episode()
        """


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
        """The step τ at which each (state, action), by name, failed a check. A forgiven pair is left out."""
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
        """The action that the plan in force takes.

        Parameters
        ----------
        state : hashable
            A state's name or number.

        Returns
        -------
        hashable
            The action's name for a name, and its number for a number.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.FixedPolicy(fo.environments.riverswim(2), [[1, 1], [0, 0]])
        >>> agent.act(0)
        1
        """
        if type(state) is not int or not 0 <= state < self._plain_below:
            return self._playable.answer(state, self._planned_action(self._state(state, "the state")))
        pair = self._memory.policy.item(self._stage, state)
        return self._planned_action(state) if pair == REPLAN else self._playable.actions.item(pair)

    def _planned_action(self, state: int) -> int:
        if self._memory.policy.item(self._stage, state) == REPLAN:
            self.replan()
        return self._playable.actions.item(self._memory.policy.item(self._stage, state))

    def observe(self, state: Any, action: Any, reward: float, next_state: Any) -> None:
        """Count a step, and go on to the next stage.

        Parameters
        ----------
        state, action, next_state : hashable
            Names or numbers. A fixed policy does not read them.
        reward : float
            What the step paid, or cost.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.FixedPolicy(fo.environments.riverswim(2), [[1, 1], [0, 0]])
        >>> agent.observe(0, 1, 0.0, 1)
        >>> agent.stage
        1
        """
        self._steps += 1
        self._stage = (self._stage + 1) % self._n_stages

    def end_episode(self, terminated: bool | None = None) -> None:
        """Go back to stage 0. Needed only when an episode ends early.

        Parameters
        ----------
        terminated : bool, optional
            Whether the episode ended because of the state that it reached. A fixed policy does not read it.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.FixedPolicy(fo.environments.riverswim(2), [[1, 1], [0, 0]])
        >>> agent.observe(0, 1, 0.0, 1)
        >>> agent.end_episode()
        >>> agent.stage
        0
        """
        self._stage = 0

    def replan(self) -> None:
        """Fill the table, which happens whenever the entry about to be played is REPLAN.

        :meta private:
        """
        raise NotImplementedError

    def policy_table(self) -> Array:
        """The actions of the plan in force.

        Returns
        -------
        ndarray
            A copy, indexed [stage, state].

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.FixedPolicy(fo.environments.riverswim(2), [[1, 1], [0, 0]])
        >>> agent.policy_table().tolist()
        [[1, 1], [0, 0]]
        """
        return self._playable.actions[self._memory.policy]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the agent to a file, from which `load_agent` reads it without running any code.

        Parameters
        ----------
        path : str or path
            Any name; one that ends in .gz or .xz is compressed. An older file is replaced only by a complete one.

        Raises
        ------
        ValueError
            If the agent has a class, a part or an attribute of your own. Pickle such an agent.
        OSError
            If the file cannot be written.

        Examples
        --------
        >>> import pathlib, tempfile, fastolrm as fo
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "agent.npz")
        ...     fo.OLRM2(fo.environments.riverswim(), delta=0.1).save(path)
        ...     fo.load_agent(path).delta
        0.1
        """
        save(self, Path(path))

    def _state(self, state: Any, name: str) -> int:
        if isinstance(state, np.integer) and 0 <= (number := int(state)) < self._plain_below:
            return number
        return self._playable.state(state, name)

    def __copy__(self) -> "TableAgent":
        """Two agents that shared some of their tables would overrun each other's."""
        return deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        return pickled_state(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        (migrate if is_released(state) else unpickle)(self, state)
