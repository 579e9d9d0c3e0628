"""Reward over a fixed number of steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import BackendName, PerPairFlags, StateValues
from fastolrm.model import MDP, Layout
from fastolrm.solvers.arguments import checked_discount, checked_horizon, state_vector
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.induction import by_induction
from fastolrm.solvers.per_state.stages import shared_stages
from fastolrm.solvers.per_state.steps import is_contested
from fastolrm.solvers.results import StagedResult


@with_shared_text
def solve_finite_horizon(
    mdp: MDP | Sequence[MDP],
    horizon: int,
    *,
    terminal: StateValues | None = None,
    discount: float = 1.0,
    optimistic: PerPairFlags = False,
    minimize: bool | None = None,
    tol: float | None = None,
    backend: BackendName | None = None,
) -> StagedResult:
    """The best sum of rewards over a fixed number of steps, by backward induction.

    ``v[horizon] = terminal``, and ``v[t](s) = max_a min_p (r + discount · p·v[t + 1])``, where p ranges over the set
    of the pair (s, a). Both the agent and nature may choose anew at each stage.

    Parameters
    ----------
    {mdp_or_stages}
    horizon : int
        The number of steps, at least 0.
    terminal : array_like or dict, optional
        What it is worth to be in each state when time runs out. It is 0 by default, and for states left out of a dict.
    discount : float, default 1
        From 0 to 1.
    {optimistic}
    {minimize}
    {tol}
    {backend}

    Returns
    -------
    StagedResult
        ``value[t, s]`` and ``policy[t, s]``, for play that is in state s after t steps.

    Raises
    ------
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> one_a_step = fo.MDP.from_dense([[[1.0]]], [1])
    >>> fo.solve_finite_horizon(one_a_step, 3, terminal=[10]).value[:, 0]
    array([13., 12., 11., 10.])
    """
    return FiniteHorizon(horizon, terminal, discount).solve(mdp, optimistic, minimize, tol, backend)


@dataclass
class FiniteHorizon(Criterion):
    horizon: int
    terminal: Any = None
    discount: float = 1.0
    takes_shared_radii = True

    def describe(self, paid: str) -> str:
        return f"total {paid} in {self.horizon:,} steps" + (
            f" at discount {self.discount}" if self.discount != 1 else ""
        )

    def solution(self, task: Task, model: Layout) -> Solution:
        return self.by_stage([task], model)

    def by_stage(self, tasks: list[Task], model: Layout) -> Solution:
        horizon, discount = (
            checked_horizon(self.horizon, model.n_states),
            checked_discount(self.discount, allow_one=True),
        )
        final = np.zeros(model.n_states) if self.terminal is None else state_vector(self.terminal, model, "terminal")
        induction = shared_stages if any(map(is_contested, tasks)) else by_induction
        return induction(tasks, horizon, tasks[0].sign * final, discount)
