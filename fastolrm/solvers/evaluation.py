"""The value of a given policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from scipy import sparse

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, BackendName, Missed, PerPairFlags, States, StateValues
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag
from fastolrm.model.layout import take_pairs
from fastolrm.model.ragged import Array
from fastolrm.solvers import arguments
from fastolrm.solvers.criteria.average import Average
from fastolrm.solvers.criteria.choice import criterion_of
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.games import Arena, Task, arena_of
from fastolrm.solvers.policies import checked_policy
from fastolrm.solvers.results import AverageResult, Origin, Result, StagedResult, ValueResult, policy_of, result_of
from fastolrm.solvers.transforms import with_drawn_actions

PolicyLike: TypeAlias = Result | ArrayLike | Mapping[Any, Any] | Sequence[Any]


class _Options(TypedDict, total=False):
    nominal: bool
    optimistic: PerPairFlags
    minimize: bool | None
    tol: float | None
    backend: BackendName | None


# Their order matters: a call with no criterion also fits the last.
@overload
def evaluate_policy(
    mdp: MDP | Sequence[MDP],
    policy: PolicyLike,
    discount: float | None = ...,
    *,
    horizon: int,
    terminal: StateValues | None = ...,
    reach: States | None = ...,
    avoid: States | None = ...,
    unsafe: States | None = ...,
    **options: Unpack[_Options],
) -> StagedResult: ...
@overload
def evaluate_policy(
    mdp: MDP, policy: PolicyLike, *, horizon: None = ..., average: bool = ..., **options: Unpack[_Options]
) -> AverageResult: ...
@overload
def evaluate_policy(
    mdp: MDP,
    policy: PolicyLike,
    discount: float | None = ...,
    *,
    horizon: None = ...,
    reach: States | None = ...,
    avoid: States | None = ...,
    unsafe: States | None = ...,
    total: bool = ...,
    until: States | None = ...,
    missed: Missed | None = ...,
    **options: Unpack[_Options],
) -> ValueResult: ...
@with_shared_text
def evaluate_policy(
    mdp: MDP | Sequence[MDP],
    policy: PolicyLike,
    discount: float | None = None,
    *,
    horizon: int | None = None,
    terminal: StateValues | None = None,
    reach: States | None = None,
    avoid: States | None = None,
    unsafe: States | None = None,
    total: bool = False,
    until: States | None = None,
    missed: Missed | None = None,
    average: bool = False,
    nominal: bool = False,
    optimistic: PerPairFlags = False,
    minimize: bool | None = None,
    tol: float | None = None,
    backend: BackendName | None = None,
) -> AverageResult | ValueResult | StagedResult:
    """What a given policy earns: in the worst case, in the best case, or under the nominal distributions.

    One of `discount`, `horizon`, `reach`, `unsafe`, `total` and `average` chooses the criterion. With none of them it
    is the average reward.

    Parameters
    ----------
    {mdp_or_stages}
    {policy}
        With a horizon, it may be one of these per stage.
    discount : float, optional
        The discounted sum of rewards, as in `solve_discounted`. It may also go with `horizon`.
    horizon : int, optional
        The sum over this many steps, as in `solve_finite_horizon`. With `reach` or `unsafe`, it limits their steps.
    terminal : array_like or dict, optional
        With `horizon`: what it is worth to be in each state when time runs out.
    reach : label or states, optional
        The probability of reaching these states, as in `solve_reachability`.
    avoid : label or states, optional
        With `reach`: states that end play in failure.
    unsafe : label or states, optional
        The probability of never entering these states, as in `solve_safety`.
    total : bool, default False
        The sum of rewards without a discount, as in `solve_total`.
    until : label or states, optional
        Where the total stops. It implies `total`.
    missed : {"infinite", "free"}, optional
        What play totals if it may never get there, as in `solve_total`.
    average : bool, default False
        The long-run reward per step, as in `solve_average`.
    nominal : bool, default False
        Ignore the uncertainty sets, and follow the nominal distributions.
    {optimistic}
    {minimize}
        If `policy` is a result, the default is the direction in which that was solved.
    {tol}
    {backend}

    Returns
    -------
    AverageResult, ValueResult or StagedResult
        As from the matching solver. Its `transitions` have a row only for each pair that the policy can play.

    Raises
    ------
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> choice = fo.MDP.from_dense([[[1.0], [1.0]]], [[0, 1]])  # one state, whose actions pay 0 and 1
    >>> fo.evaluate_policy(choice, [1]).gain.round(6)
    array([1.])
    >>> fo.evaluate_policy(choice, [[0.75, 0.25]], discount=0.5).value.round(6)
    array([0.5])
    """
    options = {"discount": discount, "horizon": horizon, "terminal": terminal, "reach": reach, "avoid": avoid}
    options |= {"unsafe": unsafe, "total": total, "until": until, "missed": missed, "average": average}
    criterion = criterion_of(options) or Average()
    models = criterion.models(mdp)
    if checked_flag(nominal, "nominal"):
        models = [model.without_uncertainty() if model.kinds.any() else model for model in models]
    return evaluate(criterion, models, policy, optimistic, minimize, tol, backend)


def evaluate(
    criterion: Criterion,
    models: list[MDP],
    policy: Any,
    optimistic: Any,
    minimize: Any = None,
    tol: Any = None,
    backend: str | None = None,
    ends: Array | None = None,
) -> Any:
    """For one model, or one per stage. Play stops at the states of the mask `ends`."""
    if isinstance(policy, Result):
        minimize = policy.direction(criterion.uses_rewards) if minimize is None else minimize
        policy = policy_of(policy, [model.layout() for model in models])
    wholes = [criterion.task(model, optimistic, minimize, tol, backend) for model in models]
    horizon = None if criterion.horizon is None else arguments.checked_horizon(criterion.horizon, models[0].n_states)
    given = checked_policy([whole.model for whole in wholes], policy, horizon)
    tasks = []
    for index, whole in enumerate(wholes):
        stages = range(max(horizon or 0, 1)) if given.is_by_stage and len(models) == 1 else [index]
        rows = [sparse.csr_array(given.weights(whole.model, stage)[None]) for stage in stages]
        task = _following(whole, sparse.vstack(rows, format="csr"), criterion, mixes=len(models) > 1)
        tasks.append(task if ends is None else task.on(task.arena.with_terminal(ends)))
    solution = criterion.by_stage(tasks, wholes[0].model)
    return result_of(Origin(tasks, solution, wholes, given))


def _following(whole: Task, weights: sparse.csr_array, criterion: Criterion, mixes: bool) -> Task:
    """The task with only the pairs that a policy plays. `weights` has one row, or one per stage."""
    pairs = np.flatnonzero(weights.sum(axis=0))
    model = take_pairs(replace(whole.model, reward_table=None), pairs)
    model = replace(model, row_start=model.row_start.astype(np.int32))
    arena = arena_of(model, whole.arena.game.optimistic[pairs], whole.sign < 0, criterion.uses_rewards)
    task = replace(whole, arena=arena, model=model)
    if not mixes and len(pairs) == np.count_nonzero(np.diff(model.state_start)):
        return task
    if criterion.horizon is not None or model.per_state:
        return replace(task, stage_weights=weights[:, pairs])
    drawing = Arena(with_drawn_actions(arena.game, weights[:, pairs].toarray()[0]), arena.n_states, model.states)
    drawing.default_tol = arena.default_tol
    return task.on(drawing)
