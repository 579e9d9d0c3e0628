"""Discounted reward."""

from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, BackendName, PerPairFlags
from fastolrm.model import MDP, Layout
from fastolrm.model.ragged import Array
from fastolrm.solvers.arguments import checked_discount, starting_values
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.engine import Engine
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.per_state.stationary import shared_solution
from fastolrm.solvers.per_state.steps import is_contested
from fastolrm.solvers.quick import by_sweeps
from fastolrm.solvers.results import ValueResult


@with_shared_text
def solve_discounted(
    mdp: MDP,
    discount: float,
    *,
    optimistic: PerPairFlags = False,
    minimize: bool | None = None,
    tol: float | None = None,
    initial: ArrayLike | ValueResult | None = None,
    backend: BackendName | None = None,
) -> ValueResult:
    """The best discounted sum of rewards from each state, against nature's choice in each pair's set.

    The values solve ``v(s) = max_a min_p (r + discount · p·v)``, where p ranges over the set of the pair (s, a).

    Parameters
    ----------
    {mdp}
    discount : float
        At least 0 and below 1. A reward t steps from now counts ``discount**t`` times.
    {optimistic}
    {minimize}
    {tol}
    initial : array_like or ValueResult, optional
        Values, or an earlier result, to start from. It can save time, and does not change what is proved.
    {backend}

    Returns
    -------
    ValueResult
        `value`, its proved bounds `lower` and `upper`, and a `policy` that earns it.

    Raises
    ------
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> coin = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
    >>> fo.solve_discounted(coin, 0.9).value.round(6)
    array([4.5, 5.5])
    >>> fo.solve_discounted(coin.with_uncertainty(fo.L1Ball(0.2, "listed")), 0.9).value.round(6)
    array([3.6, 4.6])
    """
    return Discounted(checked_discount(discount), initial).solve(mdp, optimistic, minimize, tol, backend)


@dataclass
class Discounted(Criterion):
    discount: float
    initial: Any = None
    takes_shared_radii = True

    def describe(self, paid: str) -> str:
        return f"total {paid} at discount {self.discount}"

    def solution(self, task: Task, model: Layout) -> Solution:
        discount, doubt = self.discount, _doubt(self.discount) if task.given_tol is None else 0.0
        start = starting_values(self.initial, model.n_states, task.sign)
        if is_contested(task):
            return shared_solution(task, discount, start, doubt)
        return discounted_solution(task, discount, start, doubt)


def discounted_solution(task: Task, discount: float, start: Array | None = None, doubt: float = 0.0) -> Solution:
    rough, components = by_sweeps(task, discount, start, doubt)
    if not rough.converged:
        engine = Engine(task, np.zeros(task.arena.n_states), discount=discount, leak=1 - discount)
        engine.components = components
        rough = engine.solve().widened(doubt).or_else(rough)
    rough.discount = discount
    return rough


@lru_cache(maxsize=64)
def _doubt(discount: float) -> float:
    """The float 0.9999 is not the decimal 0.9999. This is how far that can move the values, relative to their size."""
    return float(abs(Fraction(repr(discount)) - Fraction(discount))) / (1 - discount) * 1.01
