"""Undiscounted reward until a target or an absorbing end."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, Missed, PerPairFlags, States
from fastolrm.model import MDP, Layout, ModelError, kinds
from fastolrm.model.ragged import Array, owners
from fastolrm.sets.registry import (
    REACHES_UNLISTED,
)
from fastolrm.solvers.arguments import state_mask
from fastolrm.solvers.criteria.average import gain_solution
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.engine import Engine, UndefinedTotalError
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.nature import best_replies, merged, pairs_of, replies_matrix, replies_of
from fastolrm.solvers.results import ValueResult
from fastolrm.solvers.transforms import with_diverted_pairs


@with_shared_text
def solve_total(
    mdp: MDP,
    targets: States | None = None,
    missed: Missed | None = None,
    *,
    optimistic: PerPairFlags = False,
    minimize: bool | None = None,
    tol: float | None = None,
    backend: BackendName | None = None,
) -> ValueResult:
    """The best expected sum of rewards, without a discount, until a target or for ever.

    With costs and targets this is the stochastic shortest path problem. Infinite values come back as ±inf.
    `PerState` sets are not taken.

    Parameters
    ----------
    {mdp}
    targets : label or states, optional
        Where the sum stops: a label, a state, a collection of states, or one bool per state.
    missed : {"infinite", "free"}, optional
        What play totals if it may never reach a target. "infinite" is +inf, or −inf if the rewards are negative, as in
        PRISM and Storm. "free" is what it earned on the way. The default is "infinite" if there are targets and no step
        is a gain to the agent, as when it minimises costs, and otherwise "free".
    {optimistic}
    {minimize}
    {tol}
    {backend}

    Returns
    -------
    ValueResult
        `value`, its proved bounds `lower` and `upper`, and a `policy` that earns it.

    Raises
    ------
    {solver_errors}
    ModelError
        If rewards of both signs can cancel for ever, as in +1, −1, +1, …. Such a sum has no limit.

    Examples
    --------
    >>> import fastolrm as fo
    >>> retry = fo.MDP.from_dense([[[0.75, 0.25]], [[0, 1]]], [1, 0]).as_costs()  # each try costs 1
    >>> fo.solve_total(retry, targets=[1]).value
    array([4., 0.])
    """
    return Total(targets, missed).solve(mdp, optimistic, minimize, tol, backend)


@dataclass
class Total(Criterion):
    targets: Any = None
    missed: Any = None

    def describe(self, paid: str) -> str:
        return f"total {paid}" + ("" if self.targets is None else f" until {self.targets}")

    def solution(self, task: Task, model: Layout) -> Solution:
        goal = state_mask(model, [] if self.targets is None else self.targets, "targets")
        positive, negative = _reward_signs(model, goal)
        endless = task.sign * self._worth_of_missing(positive, negative, task.sign)
        stopped = task.on(task.arena.with_terminal(goal))
        ends = task.arena.extended(np.where(goal, 0.0, endless))
        if positive and negative:
            solution = _of_both_signs(stopped, model)
        else:
            solution = Engine(stopped, ends, endless=endless).solve()
        solution.ends = goal
        return solution

    def _worth_of_missing(self, positive: bool, negative: bool, sign: float) -> float:
        if self.missed is None:
            only_loses = not negative if sign < 0 else negative and not positive
            is_infinite = self.targets is not None and only_loses
        elif isinstance(self.missed, str) and self.missed in ("infinite", "free"):
            is_infinite = self.missed == "infinite"
        else:
            raise ValueError(f'missed must be "infinite" or "free", not {self.missed!r}')
        if is_infinite and self.targets is None:
            raise ValueError('missed="infinite" needs targets')
        if is_infinite and positive and negative:
            raise ValueError(
                'missed="infinite" needs rewards of one sign: with both, a miss could total +inf or −inf. '
                'Use missed="free", with a penalty on the steps into the other ends'
            )
        return 0.0 if not is_infinite else -np.inf if negative else np.inf


def _reward_signs(model: Layout, goal: Array) -> tuple[bool, bool]:
    """Whether a step from outside the targets can pay a positive reward, and whether a negative one."""
    rewards, states = model.rewards, model.states
    if model.successor_rewards is not None:
        pairs = owners(model.row_start)
        possible = (model.kinds[pairs] != kinds.POINT) | (model.probabilities > 0)
        rewards, states = (rewards[pairs] + model.successor_rewards)[possible], states[pairs[possible]]
        if model.unlisted_reward is not None:
            reaching = model.states[REACHES_UNLISTED[model.kinds]]
            rewards, states = (
                np.append(rewards, np.full(len(reaching), model.unlisted_reward)),
                np.append(states, reaching),
            )

    def any_outside(found: Array) -> bool:
        # The first few nearly always tell, without a look at every pair's state.
        first = found.argmax() if len(found) else 0
        return bool(len(found) and found[first] and not (goal[states[first]] and goal[states[found]].all()))

    return any_outside(rewards > 0), any_outside(rewards < 0)


def _of_both_signs(task: Task, model: Layout) -> Solution:
    """Graph search cannot tell whether a loop with both signs earns or loses. Where that matters, its gain does."""
    n = task.arena.n_states
    engine = Engine(task, np.zeros(n))
    engine.methods, engine.gives_up_on = table.IN_COMPONENTS[:2], lambda _: True
    try:
        return engine.solve()
    except UndefinedTotalError:
        pass
    gains = gain_solution(Task(task.arena, task.backend))
    is_infinite = np.abs(gains.values) > (gains.error_bound if gains.errors is None else gains.errors)
    ends = np.where(is_infinite, np.copysign(np.inf, gains.values), 0)
    replies = best_replies(task, np.zeros(n), 1.0, np.where(is_infinite, gains.values, 0))
    # A pair that lowers the gain totals −inf, even if it may also lead to +inf.
    is_losing = (
        replies_matrix(task.arena.game, replies) @ np.where(is_infinite, gains.values, 0) < -2 * gains.error_bound
    )
    arena = task.arena.playing(with_diverted_pairs(task.arena.game, is_losing, int(ends.argmin())))
    engine = Engine(task.on(arena.with_terminal(is_infinite)), ends, tol=task.tol)
    engine.gives_up_on = lambda facts: facts["loops"] and facts["gains"] and facts["losses"] and facts["gap"] == np.inf
    try:
        solution = engine.solve()
    except UndefinedTotalError as error:
        state = model.shown_state(task.arena.real_state(error.args[0]))
        raise ModelError(
            f"the total reward is ill-defined: from state {state}, rewards of both signs can cancel for ever, so that "
            "their sum has no limit; name targets, or use a discount or the average reward"
        ) from None
    solution.pairs[is_infinite] = gains.pairs[is_infinite]
    if solution.replies is not None:
        game = task.arena.game
        solution.replies = merged(game, solution.replies, replies, np.flatnonzero(is_losing))
        solution.replies = merged(game, solution.replies, replies_of(task, gains), pairs_of(game, is_infinite))
    solution.method = f"{gains.method}, then {solution.method}"
    return solution
