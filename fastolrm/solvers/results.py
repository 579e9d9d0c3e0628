"""What solvers return."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from fastolrm.backends.game import EPS, Replies
from fastolrm.model import Layout
from fastolrm.model.names import names_of
from fastolrm.model.ragged import Array
from fastolrm.solvers.bias import bias_of
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.nature import best_replies, replies_matrix, replies_of
from fastolrm.solvers.number_text import text_table
from fastolrm.solvers.pair_values import q_values
from fastolrm.solvers.per_state.choices import at_every_pair, policy_table, shared_replies
from fastolrm.solvers.policies import Policy

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN = 8


class ConvergenceError(RuntimeError):
    """A solver could not prove bounds within `tol`.

    Parameters
    ----------
    message : str
        What was reached, and after how much work.
    result : Result, optional
        The best answer found. It is kept as the attribute `result`, and its `lower` and `upper` are still proved.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
    >>> try:
    ...     result = fo.solve_discounted(coin, 0.9, tol=1e-30)  # finer than float64
    ... except fo.ConvergenceError as error:
    ...     result = error.result
    >>> 1e-30 < result.error_bound < 1e-8
    True
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Origin:
    """All that a result is worked out from. No public array shares its memory."""

    tasks: list[Task]  # one, or one per stage
    solution: Solution
    whole: list[Task]  # the same with every pair of the model, where `tasks` hold only a given policy's
    given_policy: Policy | None = None

    def task(self, stage: int = 0, whole: bool = False) -> Task:
        tasks = self.whole if whole else self.tasks
        return tasks[min(stage, len(tasks) - 1)]

    def replies(self, stage: int = 0) -> Replies:
        """Nature's choice at the pairs of `task(stage)`."""
        if self.task(stage).model.per_state:
            return shared_replies(self.task(stage), self.solution, stage)
        if self.solution.values.ndim == 1:
            return replies_of(self.task(), self.solution)
        return best_replies(self.task(stage), self.solution.values[stage + 1], self.solution.discount)

    def q(self, later: Array, stage: int = 0) -> Array:
        """The value of each pair of the model, in the user's terms."""
        task, replies = self.task(stage, whole=True), None
        if task.model.per_state:
            replies = at_every_pair(task, self.task(stage).model, self.replies(stage))
        return 0.0 + task.sign * q_values(task, later, self.solution, replies)

    def found_policy(self, stage: int = 0) -> Array:
        """A solver's actions, or its table of probabilities where radii are shared."""
        solution, task = self.solution, self.task(stage)
        if self.n_table_columns is not None:
            return policy_table(task, solution, stage, self.n_table_columns)
        return _actions(task, solution.pairs if solution.values.ndim == 1 else solution.pairs[stage], solution.ends)

    @cached_property
    def n_table_columns(self) -> int | None:
        """None unless the policy is a table."""
        models = [task.model for task in self.tasks]
        return max(model.n_actions for model in models) if any(model.per_state for model in models) else None

    def transitions(self, stage: int = 0) -> sparse.csr_array:
        task = self.task(stage)
        matrix = replies_matrix(task.arena.game, self.replies(stage))
        return matrix[: task.model.n_pairs, : task.arena.n_real] if task.arena.first_timed else matrix


class Result:
    """What the results of all solvers have in common.

    Arrays are indexed by the numbers of the states; `MDP.index` gives the number for a name, and `to_frame` a table by
    name. A result is a snapshot: changing one of its arrays changes nothing else.

    Attributes
    ----------
    policy : ndarray of int
        An action number per state, or -1 in a terminal state. It earns a value between `lower` and `upper`.
        With `PerState` sets it is a table ``[s, a]`` of probabilities, whose rows are 0 in terminal states.
    error_bound : float
        No value or gain is further than this from either of its bounds.
    method : str
        What ran, in words.
    iterations : int
        How many rounds that took. Rounds of different methods do not compare.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
    >>> result = fo.solve_discounted(coin, 0.9)
    >>> bool(result.lower[0] <= 4.5 <= result.upper[0]), result.error_bound <= 1e-8
    (True, True)
    """

    def __init__(self, origin: Origin) -> None:
        self._origin, solution = origin, origin.solution
        self.policy = self._policy()
        self.error_bound, self.iterations = float(solution.error_bound), int(solution.iterations)
        self.method = solution.method

    def direction(self, of_rewards: bool) -> bool | None:
        """Whether this result minimises, if it is about rewards or about probabilities as asked; else None.

        :meta private:
        """
        is_about_rewards = self._origin.solution.limits is None
        return self._origin.tasks[0].sign < 0 if is_about_rewards == of_rewards else None

    def _policy(self) -> Array:
        origin, pairs = self._origin, self._origin.solution.pairs
        if origin.given_policy is not None:
            return origin.given_policy.numbers.copy()
        if pairs.ndim == 1:
            return origin.found_policy()
        if origin.n_table_columns is not None and not len(pairs):
            return np.zeros((*pairs.shape, origin.n_table_columns))
        if origin.n_table_columns is None and len(origin.tasks) == 1:
            return _actions(origin.tasks[0], pairs, origin.solution.ends)
        return np.array([origin.found_policy(stage) for stage in range(len(pairs))])

    def _signed(self, values: Array) -> Array:
        """A fresh array in the user's terms."""
        task = self._origin.tasks[0]
        values = values[..., : task.arena.n_real]
        return values.copy() if task.sign > 0 else 0.0 - values

    def _bound(self, direction: float) -> Array:
        solution, sign = self._origin.solution, self._origin.tasks[0].sign
        values, most = solution.values, solution.error_bound
        is_finite = np.isfinite(values)
        finite = np.where(is_finite, values, 0)
        reach = (
            most
            if solution.errors is None
            else np.minimum(solution.errors + EPS * abs(finite) * (solution.errors > 0), most)
        )
        end = finite + direction * sign * reach
        end = np.where(abs(end - finite) > most, np.nextafter(end, finite), end)  # `most` has room for this
        end = np.where(is_finite, end, values)
        return self._signed(end if solution.limits is None else end.clip(*solution.limits))

    @cached_property
    def lower(self) -> Array:
        """A proved lower bound on each true value or gain."""
        return self._bound(-1.0)

    @cached_property
    def upper(self) -> Array:
        """A proved upper bound on each true value or gain."""
        return self._bound(1.0)

    def _columns(self, stage: int = 0) -> dict[str, Array]:
        return {"value": self._signed(self._origin.solution.values)}

    def _table(self, states: Array, stage: int = 0) -> tuple[list[Any], dict[str, Any]]:
        """The names of some states, and their columns."""
        model, policy = self._origin.task(stage, whole=True).model, self._stage_policy(stage)[states]
        if policy.ndim == 1:
            actions = names_of(policy, model.action_names)
        else:
            names = names_of(np.arange(policy.shape[1]), model.action_names)
            is_end = np.diff(model.state_start)[states] == 0
            actions = [
                None if end else {n: p for n, p in zip(names, row, strict=True) if p}
                for end, row in zip(is_end, policy.tolist(), strict=True)
            ]
        columns = {name: column[states] for name, column in self._columns(stage).items()}
        return names_of(states, model.state_names), {"action": actions, **columns}

    def _stage_policy(self, stage: int) -> Array:
        return self._policy()

    def to_frame(self) -> "pd.DataFrame":
        """The policy and the values as a table, by name.

        Returns
        -------
        pandas.DataFrame
            Indexed by state. "action" is None in a terminal state, and a dict of probabilities under a randomised
            policy. The other columns are "value", or "gain" and "bias".

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_dense([[[0, 1]], [[0, 1]]], [2, 0], terminal=[1]).with_names(["new", "old"], ["sell"])
        >>> fo.solve_total(mdp).to_frame().to_dict("index")
        {'new': {'action': 'sell', 'value': 2.0}, 'old': {'action': None, 'value': 0.0}}
        """
        return self._frame(0)

    def _frame(self, stage: int) -> "pd.DataFrame":
        import pandas as pd

        states, columns = self._table(np.arange(self._origin.tasks[0].arena.n_real), stage)
        index = pd.Index(states, name="state", tupleize_cols=False)
        return pd.DataFrame(columns | {"action": pd.Series(columns["action"], index, object)}, index)

    def text_rows(self, states: Array) -> list[str]:
        """A header, and a line for each of these state numbers. With a horizon they show the first stage.

        :meta private:
        """
        names, columns = self._table(states)
        return text_table({"state": names, **columns}, self.error_bound)

    def __repr__(self) -> str:
        n = self._origin.tasks[0].arena.n_real
        head = f"{type(self).__name__} by {self.method}, with an error of at most {self.error_bound:.2g}"
        more = [f"… and {n - ROWS_SHOWN:,} more states; to_frame() has them all"] * (n > ROWS_SHOWN)
        return "\n".join([head, *self.text_rows(np.arange(min(n, ROWS_SHOWN))), *more])


def origin_of(result: Result) -> Origin:
    """For the rest of the library, which may need nature's choice outcome by outcome."""
    return result._origin


def policy_of(result: Result, models: Sequence[Layout]) -> Policy:
    """A result's policy, to be played on one model or on one per stage."""
    origin = result._origin
    for stage in range(max(len(models), len(origin.whole))):
        own, other = origin.task(stage, whole=True).model, models[min(stage, len(models) - 1)]
        for mine, theirs in ((own.state_names, other.state_names), (own.action_names, other.action_names)):
            if mine and theirs and mine != theirs and set(mine) == set(theirs):
                raise ValueError(
                    "policy is the result for a model with the same names in another order; pass it by name, as "
                    "result.to_frame(), or result.to_frame(None) if it has stages"
                )
    given = origin.given_policy
    return Policy(result.policy.copy(), isinstance(result, StagedResult) if given is None else given.is_by_stage)


def _actions(task: Task, pairs: Array, ends: Array | None) -> Array:
    actions, game = task.model.actions, task.arena.game
    if ends is not None:  # a target has actions like any other state, though none matters
        pairs = np.where(ends & (game.last_pair > game.first_pair), game.first_pair, pairs)
    policy = actions.take(pairs) if len(actions) else pairs.copy()
    if pairs.min(initial=0) < 0:
        policy[pairs < 0] = -1
    return policy


class ValueResult(Result):
    """A `Result` with one value per state: a discounted sum, a total or a probability.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
    >>> result = fo.solve_discounted(coin.with_uncertainty(fo.L1Ball(0.2, "listed")), 0.9)
    >>> result.value.round(6)
    array([3.6, 4.6])
    >>> result.transitions.toarray()  # nature favours the state that pays nothing
    array([[0.6, 0.4],
           [0.6, 0.4]])
    """

    @cached_property
    def value(self) -> Array:
        """The value of each state, within `error_bound` of the true one."""
        return self._signed(self._origin.solution.values)

    @cached_property
    def transitions(self) -> sparse.csr_array:
        """Nature's choice, one row per pair."""
        return self._origin.transitions()

    @cached_property
    def q(self) -> Array:
        """Per pair of the model, the value of playing it once and following the policy after that."""
        origin = self._origin
        return origin.q(origin.solution.values[: origin.task(whole=True).arena.n_real])


class AverageResult(Result):
    """A `Result` for the long-run average reward, with a gain and a bias for each state.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
    >>> result = fo.solve_average(coin)
    >>> result.gain.round(6), result.bias.round(6)
    (array([0.5, 0.5]), array([0., 1.]))
    """

    @cached_property
    def gain(self) -> Array:
        """The long-run reward per step from each state, within `error_bound` of the true one."""
        return self._signed(self._origin.solution.values)

    @cached_property
    def _bias(self) -> Array:
        bias = bias_of(self._origin.task(), self._origin.solution)
        return bias - bias[0]

    @cached_property
    def bias(self) -> Array:
        """A solution h of g + h = r + P h under the policy, with ``h[0] = 0``. It has no error bound of its own."""
        return self._signed(self._bias)

    @cached_property
    def transitions(self) -> sparse.csr_array:
        """Nature's choice, one row per pair."""
        return self._origin.transitions()

    @cached_property
    def q(self) -> Array:
        """Per pair of the model, r − gain + p·bias. It is infinite for a pair that changes the gain."""
        return self._origin.q(self._bias)

    def _columns(self, stage: int = 0) -> dict[str, Array]:
        return {"gain": self._signed(self._origin.solution.values), "bias": self._signed(self._bias)}


class StagedResult(Result):
    """A `Result` for a finite horizon. Each of its arrays has the stage as its first axis.

    ``policy[t, s]`` is the action to play in state s after t steps, for t below the horizon.

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
    >>> result = fo.solve_finite_horizon(coin, 2)
    >>> result.value[0], result.value.shape, result.policy.shape
    (array([0.5, 1.5]), (3, 2), (2, 2))
    """

    @cached_property
    def value(self) -> Array:
        """``value[t, s]`` is what is still to come in state s after t steps, for t from 0 to the horizon."""
        return self._signed(self._origin.solution.values)

    @property
    def transitions(self) -> Sequence[sparse.csr_array]:
        """Nature's choice at each stage, one row per pair."""
        return _Stages(self._origin)

    @cached_property
    def q(self) -> Array | list[Array]:
        """`q[t][pair]`: the value of playing a pair at stage t. A list if the stages differ in their pairs."""
        rows = [self._origin.q(later, stage) for stage, later in enumerate(self._origin.solution.values[1:])]
        if len({len(row) for row in rows}) > 1:
            return rows
        return np.array(rows) if rows else np.zeros((0, self._origin.task(whole=True).model.n_pairs))

    def _columns(self, stage: int = 0) -> dict[str, Array]:
        return {"value": self._signed(self._origin.solution.values[stage])}

    def _stage_policy(self, stage: int) -> Array:
        origin = self._origin
        if stage == len(origin.solution.pairs):
            return np.full(origin.tasks[0].arena.n_real, -1)
        if origin.given_policy is None:
            return origin.found_policy(stage)
        return origin.given_policy.at(stage)

    def to_frame(self, stage: int | None = 0) -> "pd.DataFrame":
        """The policy and the values at one stage as a table, by name.

        Parameters
        ----------
        stage : int or None, default 0
            From 0 to the horizon. With None, the table has every stage below the horizon.

        Returns
        -------
        pandas.DataFrame
            With the columns "action" and "value". It is indexed by state, or for None by stage and state.

        Raises
        ------
        ValueError
            If there is no such stage.

        Examples
        --------
        >>> import fastolrm as fo
        >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
        >>> fo.solve_finite_horizon(coin, 2).to_frame(1)["value"].tolist()
        [0.0, 1.0]
        """
        import pandas as pd

        horizon = len(self._origin.solution.pairs)
        if stage is None:
            return pd.concat({t: self._frame(t) for t in range(max(horizon, 1))}, names=["stage"])
        if isinstance(stage, bool) or stage not in range(horizon + 1):
            raise ValueError(f"stage must be a whole number from 0 to {horizon}, or None, not {stage!r}")
        return self._frame(int(stage))


@dataclass
class _Stages(Sequence[sparse.csr_array]):
    origin: Origin

    def __len__(self) -> int:
        return len(self.origin.solution.pairs)

    def __getitem__(self, stage: Any) -> Any:
        stages = range(len(self))[stage]
        return [self[index] for index in stages] if isinstance(stages, range) else self.origin.transitions(stages)


def result_of(origin: Origin) -> Any:
    """The solution in the user's terms. Raises ConvergenceError, carrying it, if it did not converge."""
    solution = origin.solution
    result = (AverageResult if solution.is_gain else StagedResult if solution.values.ndim > 1 else ValueResult)(origin)
    if not solution.converged:
        raise ConvergenceError(
            f"could not reach tol = {origin.tasks[0].tol:.3g}: the error bound is {result.error_bound:.3g} "
            f"after {result.iterations:,} iterations; the error's `result` holds the bounds that were proved"
            + " (the values may be too large for a float)"
            * (result.error_bound == np.inf and solution.limits is None),
            result,
        )
    return result
