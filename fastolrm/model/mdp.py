"""The model that solvers and learners take."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.hints import ArrayLike, Name, States
from fastolrm.model import kinds, uncertainty
from fastolrm.model.errors import ModelError
from fastolrm.model.from_arrays import FromArrays
from fastolrm.model.from_sources import FromSources
from fastolrm.model.inputs import as_floats
from fastolrm.model.layout import Layout
from fastolrm.model.names import Number, is_whole, unknown_name
from fastolrm.model.ragged import Array, reduce_rows
from fastolrm.model.row_order import RowOrder
from fastolrm.model.sealing import ARRAY_FIELDS, apart_from, handed_over, sealed
from fastolrm.model.sets import PerState, UncertaintySet
from fastolrm.model.state_lists import as_states
from fastolrm.model.validation import validated

# A model shows these in another form than its layout holds them.
RESTATED = ("rewards", "successor_rewards", "state_names", "action_names")


class MDP(Layout, FromArrays, FromSources):
    """A finite Markov decision process in which each (state, action) pair has a set of distributions.

    Each pair has a reward, a nominal distribution over the successors that it lists, and a set of distributions from
    which nature chooses. In a plain MDP each set holds the nominal distribution alone; `with_uncertainty` widens
    it. A state without actions is terminal.

    Build a model with `from_dense` or another ``from_`` method. It is always valid, and immutable: its arrays are
    read-only, and methods such as `with_uncertainty` return copies.

    Attributes
    ----------
    n_states : int
        The number of states.
    states, actions : ndarray of int
        Pair i is ``(states[i], actions[i])``. The pairs are in order of state, and then of action.
    row_start : ndarray of int
        Pair i owns the transitions ``row_start[i]:row_start[i + 1]``.
    successors, probabilities : ndarray
        Each transition's next state and nominal probability.
    radii : ndarray or None
        Each pair's radius, if any set is a ball.
    lower, upper : ndarray or None
        Each transition's bounds, if any set is an interval.
    labels : mapping from str to ndarray of int
        The states that each label stands for.
    costs : bool
        Whether the rewards are costs; see `as_costs`.
    per_state : bool
        Whether the actions of a state share one radius; see `PerState`.

    Examples
    --------
    >>> import fastolrm as fo
    >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
    >>> mdp
    <MDP: 2 states, 2 pairs, 3 transitions>
    >>> mdp.with_uncertainty(fo.PerState(fo.KLBall(0.1)))
    <MDP: 2 states, 2 pairs, 3 transitions, PerState>
    """

    _layout: Layout

    def __init__(self, layout: Layout) -> None:
        if type(layout) is not Layout:
            raise ModelError(
                "build a model with MDP.from_dense(P, R), MDP.from_pairs or another from_ method: "
                f"MDP itself takes a Layout, not {type(layout).__name__}"
            )
        checked = handed_over(apart_from(validated(layout), layout))
        self.__dict__["_layout"] = replace(checked, labels={name: sealed(s) for name, s in checked.labels.items()})
        public = self.layout()
        self.__dict__.update({f.name: getattr(public, f.name) for f in fields(Layout) if f.name not in RESTATED})
        self.__dict__.update(labels=MappingProxyType(public.labels), state_start=public.state_start)

    def with_uncertainty(
        self, sets: UncertaintySet | PerState | Mapping[tuple[Any, Any], UncertaintySet], *, order: RowOrder = None
    ) -> "MDP":
        """A copy with other uncertainty sets.

        Parameters
        ----------
        sets : uncertainty set, or dict from (state, action) to one
            One set, such as an `L1Ball` or an `Interval`, describes every pair. A dict changes only the pairs that it
            names, and may mix kinds. `PerState` gives each state one set for all its actions.
        order : {"given", "model"}, optional
            Only for a model built from unsorted pairs: whether values per pair, such as radii, follow the rows that it
            was given, or its own `states` and `actions`. Without it, values that could follow either are refused.

        Returns
        -------
        MDP
            The model with these sets in place of the ones that it had.

        Raises
        ------
        ModelError
            If a set is empty or does not fit its pair, or reaches a successor for which there is no reward.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> mdp.with_uncertainty(fo.L1Ball(0.2, "listed")).radii
        array([0.2, 0.2])
        >>> doubtful = mdp.with_uncertainty({(0, 0): fo.Interval([0.2, 0.2], [0.8, 0.8])})
        >>> fo.solve_total(doubtful).value.round(6)
        array([1.25, 0.  ])
        """
        return MDP(handed_over(uncertainty.with_sets(self.layout(), sets, order)))

    def without_uncertainty(self) -> "MDP":
        """A copy in which every pair follows its nominal distribution.

        Returns
        -------
        MDP
            A plain MDP, in which nature has no choice.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> robust = mdp.with_uncertainty(fo.L1Ball(0.2, "listed"))
        >>> fo.solve_total(robust.without_uncertainty()).value.round(6)
        array([2., 0.])
        """
        return MDP(uncertainty.with_kind(self.layout(), kinds.POINT))

    def without_transitions(self) -> "MDP":
        """A copy that keeps only the rewards. It is what a learner is normally told.

        Returns
        -------
        MDP
            Every pair may lead anywhere. A successor with no reward of its own pays the model's largest reward, or
            its least cost.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> fo.solve_average(mdp.without_transitions(), optimistic=True).gain.round(6)
        array([1., 1.])
        """
        return MDP(handed_over(uncertainty.without_transitions(self.layout())))

    def with_labels(self, labels: Mapping[str, States]) -> "MDP":
        """A copy with more labels. A label names a collection of states, such as the targets of a solve.

        Parameters
        ----------
        labels : dict from str to states
            For each label: a state, a collection of states, or one bool per state. "init" marks where play starts.

        Returns
        -------
        MDP
            It keeps the labels that it had, unless they are given anew.

        Raises
        ------
        ModelError
            If a state is unknown, or a list of 0s and 1s could be either states or a mask.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> fo.solve_reachability(mdp.with_labels({"goal": [1]}), "goal").value
        array([1., 1.])
        """
        if not isinstance(labels, Mapping):
            raise ModelError(f"labels must be a dict from names to states, not {type(labels).__name__}")
        names = self._layout.state_names
        added = {name: as_states(members, self.n_states, f"label {name!r}", names) for name, members in labels.items()}
        return MDP(replace(self.layout(), labels={**self._layout.labels, **added}))

    def with_names(self, states: Iterable[Name] | None = None, actions: Iterable[Name] | None = None) -> "MDP":
        """A copy whose states or actions have names. Wherever one is asked for, its name then works.

        Parameters
        ----------
        states, actions : sequence, optional
            Distinct names in the order of their numbers: text, whole numbers, or tuples of those. Names that are not
            given stay as they are.

        Returns
        -------
        MDP
            Its arrays, and those of its results, are still indexed by number.

        Raises
        ------
        ModelError
            If the names are too few, are repeated, or are of another type.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> mdp.with_names(["new", "worn"], ["run"]).state_names
        ('new', 'worn')
        """
        given: dict[str, Any] = {"state_names": states, "action_names": actions}
        return MDP(replace(self.layout(), **{field: names for field, names in given.items() if names is not None}))

    @property
    def state_names(self) -> Sequence[Any]:  # type: ignore[override]
        """The name of each state, by number: a tuple, or a range if the numbers are the names."""
        return self._layout.state_names or range(self.n_states)

    @property
    def action_names(self) -> Sequence[Any]:  # type: ignore[override]
        """The name of each action, by number: a tuple, or a range if the numbers are the names."""
        return self._layout.action_names or range(self.n_actions)

    def index(self, name: Any) -> int:
        """The number of the state with this name, which indexes the arrays of a result.

        Parameters
        ----------
        name : str, int or tuple
            The name of a state. In a model without names, that is its number.

        Returns
        -------
        int
            Passed back as a state, it is read as a number, even where the names are whole numbers too.

        Raises
        ------
        ModelError
            If no state has this name.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> mdp.with_names(["new", "worn"]).index("worn")
        1
        """
        names = self._layout.state_names
        if (names is None or type(name) is Number) and is_whole(name) and 0 <= name < self.n_states:
            return int(name) if names is None else name
        if names is None or (number := names.find(name)) is None:
            raise unknown_name(name, names, "state")
        return Number(number) if int in names.types else number

    def shown_state(self, state: Any) -> str:
        return self._layout.shown_state(state)

    def error(self, pair: Any, cause: str) -> ModelError:
        return self._layout.error(pair, cause)

    def as_costs(self) -> "MDP":
        """A copy whose numbers are costs, which the agent wants low and a hostile nature wants high.

        Returns
        -------
        MDP
            The same numbers, with `costs` true. Solvers, evaluation, adversaries and learners follow it, and copies,
            pickles and files keep it.

        Raises
        ------
        ModelError
            If the model comes from a log of rewards. Those are lower bounds, and as costs they would promise too much.

        Examples
        --------
        >>> import fastolrm as fo
        >>> prices = fo.MDP.from_dense([[[1.0], [1.0]]], [[3, 5]])
        >>> fo.solve_average(prices.as_costs()).gain.round(6)
        array([3.])
        """
        if self.pessimistic_rewards and not self.costs:
            raise ModelError(
                "the rewards of this model are lower bounds from a log, and as costs they would promise too much. "
                'Give from_log a column named cost, or columns={"cost": header}'
            )
        return MDP(replace(self.layout(), costs=True))

    @property
    def expected_rewards(self) -> Array:
        """The mean reward of each pair under its nominal distribution."""
        return sealed(self._expected_rewards)

    @cached_property
    def _expected_rewards(self) -> Array:
        layout = self._layout
        if layout.successor_rewards is None:
            return layout.rewards
        return layout.rewards + reduce_rows(np.add, layout.probabilities * layout.successor_rewards, layout.row_start)

    @property
    def rewards(self) -> Array:  # type: ignore[override]
        """The reward of each pair. Where it depends on the successor, this is its mean, `expected_rewards`."""
        return self.expected_rewards

    @cached_property
    def successor_rewards(self) -> Array | None:  # type: ignore[override]
        """The whole reward of each transition, beside `successors`; None if no reward depends on the successor."""
        layout = self._layout
        if layout.successor_rewards is None:
            return None
        return sealed(np.repeat(layout.rewards, np.diff(layout.row_start)) + layout.successor_rewards)

    def matrix(self, values: ArrayLike) -> sparse.csr_array:
        """One value per transition as a sparse matrix, with a row for each pair and a column for each state.

        Parameters
        ----------
        values : array_like, shape (n_transitions,)
            In the order of `successors`, as `probabilities` are.

        Returns
        -------
        scipy.sparse.csr_array
            A new matrix. The values of outcomes that share a successor are added.

        Raises
        ------
        ModelError
            If there is not one value for each transition.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
        >>> mdp.matrix(mdp.probabilities).toarray()
        array([[0.5, 0.5],
               [0. , 1. ]])
        """
        if as_floats(values, "values").shape != (self.n_transitions,):
            raise ModelError(
                f"values must hold one number per transition ({self.n_transitions}), not {np.shape(values)}"
            )
        rows = self._layout.matrix(np.asarray(values)).copy()
        rows.sum_duplicates()
        return rows

    def layout(self) -> Layout:
        """Read-only views of the model's arrays, from which `dataclasses.replace` can derive those of another.

        Here a step pays `rewards[pair] + successor_rewards[entry]`: each is only a part of the reward.

        :meta private:
        """
        layout = handed_over(replace(self._layout, labels={name: sealed(s) for name, s in self._layout.labels.items()}))
        layout.__dict__["state_start"] = sealed(self._layout.state_start)  # fills the cache: solvers call this often
        return layout

    @property
    def nbytes(self) -> int:
        """The memory that the model's arrays take, in bytes."""
        arrays = [getattr(self._layout, name) for name in ("state_start", *ARRAY_FIELDS)]
        return sum(array.nbytes for array in arrays if array is not None)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("an MDP is immutable")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("an MDP is immutable")

    def __reduce__(self) -> tuple[type, tuple[Layout]]:
        return MDP, (replace(self.layout()),)  # without the cached arrays

    def __repr__(self) -> str:
        sizes = f"{self.n_states:,} states, {self.n_pairs:,} pairs, {self.n_transitions:,} transitions"
        return f"<MDP: {sizes}{', costs' * self.costs}{', PerState' * self.per_state}>"
