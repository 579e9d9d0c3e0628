"""Long-run average reward."""

from dataclasses import dataclass
from typing import Any, Literal

from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, BackendName, PerPairFlags
from fastolrm.model import MDP, Layout
from fastolrm.model.ragged import Array
from fastolrm.solvers.arguments import starting_values
from fastolrm.solvers.criteria.criterion import Criterion
from fastolrm.solvers.games import Solution, Task
from fastolrm.solvers.methods import table
from fastolrm.solvers.paper import figure_seven
from fastolrm.solvers.per_state.stationary import shared_solution
from fastolrm.solvers.per_state.steps import is_contested
from fastolrm.solvers.quick import by_sweeps
from fastolrm.solvers.results import AverageResult
from fastolrm.solvers.vanishing import by_vanishing_discount


@with_shared_text
def solve_average(
    mdp: MDP,
    *,
    optimistic: PerPairFlags = False,
    minimize: bool | None = None,
    tol: float | None = None,
    initial: ArrayLike | AverageResult | None = None,
    method: Literal["auto", "paper"] = "auto",
    backend: BackendName | None = None,
) -> AverageResult:
    """The best long-run reward per step from each state, against nature's choice in each pair's set.

    That reward is the gain g. The bias h says how much more one start earns than another on the way. They satisfy::

        g(s) = max_a min_p p·g
        g(s) + h(s) = max_a min_p (r + p·h),  over the a and p that attain the first line

    where p ranges over the set of the pair (s, a). Periodic, multichain and slowly mixing models need no special
    settings.

    Parameters
    ----------
    {mdp}
    {optimistic}
    {minimize}
    {tol}
    initial : array_like or AverageResult, optional
        A bias, or an earlier result, to start from. It can save time, and does not change what is proved.
    method : {"auto", "paper"}, default "auto"
        "paper" follows Figure 7 of Lim, Xu and Mannor (2013). It does not take `PerState` sets.
    {backend}

    Returns
    -------
    AverageResult
        `gain`, its proved bounds `lower` and `upper`, the `bias`, and a `policy` that earns the gain.

    Raises
    ------
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> P = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]]  # a machine is new or worn; run it or repair it
    >>> mdp = fo.MDP.from_dense(P, [[1, 0], [0.2, -1]])
    >>> fo.solve_average(mdp).gain.round(3)
    array([0.818, 0.818])
    >>> worst = fo.solve_average(mdp.with_uncertainty(fo.L1Ball(0.2, "listed")))
    >>> worst.gain.round(3), worst.policy.tolist()
    (array([0.667, 0.667]), [0, 1])
    """
    if not isinstance(method, str) or method not in ("auto", "paper"):
        raise ValueError(f'method must be "auto" or "paper", not {method!r}')
    return Average(initial, method).solve(mdp, optimistic, minimize, tol, backend)


@dataclass
class Average(Criterion):
    initial: Any = None
    method: str = "auto"
    takes_shared_radii = True

    def describe(self, paid: str) -> str:
        return f"average {paid} per step"

    def solution(self, task: Task, model: Layout) -> Solution:
        start = starting_values(self.initial, model.n_states, task.sign)
        if model.per_state and self.method == "paper":
            raise ValueError('method="paper" cannot solve a model with PerState sets')
        if is_contested(task):
            return shared_solution(task, 1.0, start, per_pair_gains=gain_solution)
        return figure_seven(task, start) if self.method == "paper" else gain_solution(task, start)


def gain_solution(task: Task, initial: Array | None = None) -> Solution:
    """The gains. Sweeps also leave a bias; otherwise `bias_of` finds it when it is wanted."""
    rough, components = by_sweeps(task, 1.0, initial)
    rough.is_gain = True
    if rough.converged:
        return rough
    leaks = table.VANISHING_LEAKS[int(task.arena.n_real > table.BEST_BIAS_UP_TO) :]
    return by_vanishing_discount(task, components, leaks).or_else(rough)
