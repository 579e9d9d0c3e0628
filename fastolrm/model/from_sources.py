"""The constructors of `MDP` that take functions, tables, logs and other libraries' models."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, Name, States, Table
from fastolrm.model.confidence import Bound
from fastolrm.model.exploration import DEFAULT_MAX_STATES, DEFAULT_MAX_TRANSITIONS, function_layout
from fastolrm.model.layout import Layout
from fastolrm.model.sealing import handed_over
from fastolrm.model.toy_text import toy_text_layout


class FromSources:
    if TYPE_CHECKING:

        def __init__(self, layout: Layout) -> None: ...

    @classmethod
    @with_shared_text
    def from_function(
        cls,
        step: Callable[[Any, Any], Iterable[tuple[float, Any, float]]],
        start: Name | Sequence[Name],
        actions: Callable[[Any], Iterable[Any]] | Iterable[Any],
        *,
        max_states: int = DEFAULT_MAX_STATES,
        max_transitions: int = DEFAULT_MAX_TRANSITIONS,
    ) -> Self:
        """A model of the states that can be reached from `start`, from a function that lists the outcomes of a step.

        Parameters
        ----------
        step : callable
            ``step(state, action)`` gives (probability, next state, reward) triples. Those that share a next state but
            pay differently stay apart. Those of probability 0 are left out.
        start : state, or list of states
            It becomes the label "init". A state is text, a whole number, or a tuple of those.
        actions : callable, or list
            ``actions(state)`` gives a list, which is empty where play ends. A plain list serves for every state.
        max_states, max_transitions : int, optional
            The search is refused as soon as it finds more, so that an endless model cannot fill the memory.

        Returns
        -------
        MDP
            Its states and actions are named as the functions name them.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> def step(state, action):
        ...     return [(0.9, state, 1.0), (0.1, "worn", 0.0)]
        >>> fo.MDP.from_function(step, "new", lambda state: ["run"] if state == "new" else []).state_names
        ('new', 'worn')
        """
        return cls(handed_over(function_layout(step, start, actions, max_states, max_transitions)))

    @classmethod
    @with_shared_text
    def from_table(cls, table: Table, columns: Mapping[str, Any] | None = None) -> Self:
        """A model from a table with one row per transition. A state with no rows is terminal.

        Parameters
        ----------
        table : pandas, polars or Arrow table, or dict of columns
            It needs the columns state (or from), next_state (or to), and either probability or both lower and upper. It
            may have action, reward or cost, and done. Headers may be in any case, and other columns are ignored. Rows
            that share a successor but pay differently stay apart.
        {columns}

        Returns
        -------
        MDP
            Its states and actions are those that appear. It is a model of costs if the table has a cost column.

        Raises
        ------
        {model_error}

        Examples
        --------
        >>> import fastolrm as fo
        >>> table = {"from": ["new", "new"], "to": ["new", "worn"], "probability": [0.9, 0.1]}
        >>> fo.MDP.from_table(table).state_names
        ('new', 'worn')
        """
        from fastolrm.model.tables.transitions import any_table_layout  # it loads Arrow

        return cls(handed_over(any_table_layout(table, columns)))

    @classmethod
    def from_storm(
        cls, model: object, reward_model: str | None = None, *, rewards: bool = True, names: bool = True
    ) -> Self:
        """A model from stormpy, with its labels, its valuations as state names and its choice labels as action names.

        Parameters
        ----------
        model : sparse stormpy DTMC or MDP
            Its values are floats, rationals or intervals. Storm keeps valuations and choice labels only if its
            ``BuilderOptions`` ask for them.
        reward_model : str, optional
            The one to take, where the model has several.
        rewards : bool, default True
            False makes every reward 0, for when only probabilities matter.
        names : bool, default True
            False leaves out the names. An action's number is then the position of its choice within its state.

        Returns
        -------
        MDP
            Its states have Storm's numbers.

        Raises
        ------
        ModelError
            If the model is of another kind, such as a POMDP, or the reward model is unknown or has to be chosen.

        Examples
        --------
        >>> import fastolrm as fo
        >>> import stormpy
        >>> fo.save(fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0]), "model.drn")
        >>> fo.MDP.from_storm(stormpy.build_model_from_drn("model.drn"))
        <MDP: 2 states, 2 pairs, 3 transitions>
        """
        from fastolrm.model.storm.stormpy_models import storm_layout  # it loads the parsers of UMB

        return cls(handed_over(storm_layout(model, reward_model, rewards, names)))

    @classmethod
    def from_gymnasium(cls, env: object) -> Self:
        """A model from one of Gymnasium's toy-text environments, such as FrozenLake, CliffWalking or Taxi.

        Parameters
        ----------
        env : gymnasium.Env or dict
            The environment, or its table: ``P[state][action]`` lists (probability, next state, reward, terminated).

        Returns
        -------
        MDP
            Its states keep their order, and count from 0. If an episode can end in a state that is not absorbing, one
            terminal state is added after them. The labels "init" and "terminated" hold the states where episodes start
            and end.

        Raises
        ------
        ModelError
            If there is no such table, or a wrapper or an option changes the steps in a way that the table leaves out.

        Examples
        --------
        >>> import fastolrm as fo
        >>> import gymnasium
        >>> fo.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1")).n_states
        16
        """
        return cls(toy_text_layout(env))

    @classmethod
    @with_shared_text
    def from_log(
        cls,
        log: Table,
        reward_range: tuple[float, float],
        confidence: float = 0.95,
        support: Mapping[tuple[Any, Any], Iterable[Name]] | ArrayLike | None = None,
        *,
        bound: Bound = "anytime",
        terminal: States | None = None,
        all_states: Iterable[Name] | None = None,
        columns: Mapping[str, Any] | None = None,
    ) -> Self:
        """A model whose worst-case values bound, with probability `confidence`, what any policy really earns.

        Its sets hold the true distributions, and each reward is a lower bound on the pair's true mean. The bound is
        one-sided: an optimistic solve bounds nothing.

        Parameters
        ----------
        log : pandas, polars or Arrow table, or dict of columns
            One row per step, with the columns state, action, next_state, and reward or cost. A column done marks the
            steps whose next state is terminal.
        reward_range : (float, float)
            The least and the largest reward, or cost, that a step could ever pay.
        confidence : float, default 0.95
            The probability with which all the bounds hold together.
        support : dict or array_like of bool, optional
            The pairs, and the successors that are possible: a dict from (state, action) to a list of states, or a mask
            of shape (S, A, S). By default any state of the model may follow any pair.
        bound : {"anytime", "fixed-size"}, default "anytime"
            As in `from_counts`. A log of whole trajectories needs the first.
        terminal : collection of states, optional
            States where play ends.
        all_states : list, optional
            Every state that exists. By default the log and the support are taken to name them all.
        {columns}

        Returns
        -------
        MDP
            With the log's names. A log of costs gives a model of costs, whose values are upper bounds.

        Raises
        ------
        ModelError
            If a column is missing, a reward is outside `reward_range`, or a step is outside `support`.

        Examples
        --------
        >>> import fastolrm as fo
        >>> log = {"state": ["on"] * 200, "action": ["wait"] * 200, "reward": [0, 1] * 100, "next_state": ["on"] * 200}
        >>> fo.MDP.from_log(log, reward_range=(0, 1)).rewards.round(1)  # the logged mean is 0.5
        array([0.4])
        """
        from fastolrm.model.logs import log_layout  # it loads Arrow, which most programs never need

        return cls(
            handed_over(log_layout(log, reward_range, confidence, support, bound, terminal, all_states, columns))
        )
