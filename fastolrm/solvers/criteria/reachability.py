"""The probability of reaching a set of states, and of keeping away from one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, PerPairFlags, States
from fastolrm.model import MDP, Layout
from fastolrm.model.ragged import Array
from fastolrm.solvers.arguments import checked_horizon, state_mask
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.engine import Engine
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.induction import by_induction
from fastolrm.solvers.results import StagedResult, ValueResult


@overload
def solve_reachability(
    mdp: MDP,
    targets: States,
    horizon: None = ...,
    avoid: States | None = ...,
    *,
    optimistic: PerPairFlags = ...,
    minimize: bool = ...,
    tol: float | None = ...,
    backend: BackendName | None = ...,
) -> ValueResult: ...
@overload
def solve_reachability(
    mdp: MDP | Sequence[MDP],
    targets: States,
    horizon: int,
    avoid: States | None = ...,
    *,
    optimistic: PerPairFlags = ...,
    minimize: bool = ...,
    tol: float | None = ...,
    backend: BackendName | None = ...,
) -> StagedResult: ...
@with_shared_text
def solve_reachability(
    mdp: MDP | Sequence[MDP],
    targets: States,
    horizon: int | None = None,
    avoid: States | None = None,
    *,
    optimistic: PerPairFlags = False,
    minimize: bool = False,
    tol: float | None = None,
    backend: BackendName | None = None,
) -> ValueResult | StagedResult:
    """The highest probability of reaching a target, against nature's choice in each pair's set.

    The values are 1 at the targets, and elsewhere the least solution of ``v(s) = max_a min_p p·v``. Rewards play no
    part, and `PerState` sets are not taken.

    Parameters
    ----------
    {mdp_or_stages}
    targets : label or states
        A label, a state, a collection of states, or one bool per state.
    horizon : int, optional
        Count only this many steps. The result is then by stage, as in `solve_finite_horizon`.
    avoid : label or states, optional
        States that end play in failure. A state that is also a target counts as a target.
    {optimistic}
    {minimize_probability}
    {tol}
    {backend}

    Returns
    -------
    ValueResult or StagedResult
        The probabilities in `value`, their proved bounds `lower` and `upper`, and a `policy` that attains them.

    Raises
    ------
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> fork = fo.MDP.from_dense([[[0.5, 0.125, 0.375]], [[0, 1, 0]], [[0, 0, 1]]], [0, 0, 0])
    >>> fo.solve_reachability(fork, [1]).value
    array([0.25, 1.  , 0.  ])
    >>> fo.solve_reachability(fork, [1], horizon=1).value[0]
    array([0.125, 1.   , 0.   ])
    """
    return Reachability(targets, avoid, horizon).solve(mdp, optimistic, minimize, tol, backend)


@overload
def solve_safety(
    mdp: MDP,
    unsafe: States,
    horizon: None = ...,
    *,
    optimistic: PerPairFlags = ...,
    minimize: bool = ...,
    tol: float | None = ...,
    backend: BackendName | None = ...,
) -> ValueResult: ...
@overload
def solve_safety(
    mdp: MDP | Sequence[MDP],
    unsafe: States,
    horizon: int,
    *,
    optimistic: PerPairFlags = ...,
    minimize: bool = ...,
    tol: float | None = ...,
    backend: BackendName | None = ...,
) -> StagedResult: ...
@with_shared_text
def solve_safety(
    mdp: MDP | Sequence[MDP],
    unsafe: States,
    horizon: int | None = None,
    *,
    optimistic: PerPairFlags = False,
    minimize: bool = False,
    tol: float | None = None,
    backend: BackendName | None = None,
) -> ValueResult | StagedResult:
    """The highest probability of never entering an unsafe state, against nature's choice in each pair's set.

    Play that ends in a terminal state other than an unsafe one is safe. Rewards play no part, and `PerState` sets are
    not taken.

    Parameters
    ----------
    {mdp_or_stages}
    unsafe : label or states
        A label, a state, a collection of states, or one bool per state.
    horizon : int, optional
        Count only this many steps. The result is then by stage, as in `solve_finite_horizon`.
    {optimistic}
    {minimize_probability}
    {tol}
    {backend}

    Returns
    -------
    ValueResult or StagedResult
        The probabilities in `value`, their proved bounds `lower` and `upper`, and a `policy` that attains them.

    Raises
    ------
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> fork = fo.MDP.from_dense([[[0.5, 0.125, 0.375]], [[0, 1, 0]], [[0, 0, 1]]], [0, 0, 0])
    >>> fo.solve_safety(fork, [1]).value
    array([0.75, 0.  , 1.  ])
    """
    return Safety(unsafe, horizon).solve(mdp, optimistic, minimize, tol, backend)


@dataclass
class Reachability(Criterion):
    targets: Any
    avoid: Any = None
    horizon: int | None = None
    uses_rewards = False

    def describe(self, paid: str) -> str:
        avoiding = "" if self.avoid is None else f" while avoiding {self.avoid}"
        return f"probability of reaching {self.targets}{avoiding}{_within(self.horizon)}"

    def solution(self, task: Task, model: Layout) -> Solution:
        return self.by_stage([task], model)

    def by_stage(self, tasks: list[Task], model: Layout) -> Solution:
        goal = state_mask(model, self.targets, "targets")
        ends = goal if self.avoid is None else goal | state_mask(model, self.avoid, "avoid")
        return _probability(tasks, ends, goal, 0.0, self.horizon)


@dataclass
class Safety(Criterion):
    unsafe: Any
    horizon: int | None = None
    uses_rewards = False

    def describe(self, paid: str) -> str:
        return f"probability of avoiding {self.unsafe}{_within(self.horizon)}"

    def solution(self, task: Task, model: Layout) -> Solution:
        return self.by_stage([task], model)

    def by_stage(self, tasks: list[Task], model: Layout) -> Solution:
        unsafe = state_mask(model, self.unsafe, "unsafe")
        return _probability(tasks, unsafe, ~unsafe, 1.0, self.horizon)


def _within(horizon: int | None) -> str:
    return "" if horizon is None else f" in {horizon:,} steps"


def _probability(tasks: list[Task], ends: Array, succeeds: Array, endless: float, horizon: int | None) -> Solution:
    """Play stops at the ends. It succeeds if it stops in a state of that mask, or is there when time runs out."""
    task, stopped = tasks[0], [stage.on(stage.arena.with_terminal(ends)) for stage in tasks]
    final = task.sign * task.arena.extended(succeeds)
    if horizon is None:
        solution = Engine(stopped[0], final, endless=task.sign * endless).solve()
    else:
        solution = by_induction(stopped, checked_horizon(horizon, len(ends)), final, 1.0)
        solution.values[:, ends] = final[ends]
    solution.limits, solution.ends = (min(task.sign, 0.0), max(task.sign, 0.0)), ends
    np.clip(solution.values, *solution.limits, out=solution.values)
    return solution
