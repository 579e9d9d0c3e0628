"""The inner loops on their own, for people who build their own algorithms."""

from collections.abc import Callable
from dataclasses import replace
from functools import update_wrapper
from typing import Any, Generic, ParamSpec

import numpy as np
from scipy import sparse

from fastolrm.backends import get_backend
from fastolrm.backends.game import frozen
from fastolrm.backends.reference import polytope, rows
from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, BackendName, Matrix
from fastolrm.model import MDP, ModelError, Polytope
from fastolrm.model.distributions import SUM_TOLERANCE
from fastolrm.model.inputs import as_floats, as_rows
from fastolrm.model.ragged import Array
from fastolrm.sets.polytope import polytope_block, tableau_size
from fastolrm.solvers.bias import ACCURACY, chain_bias
from fastolrm.solvers.games import task_of
from fastolrm.solvers.methods import table
from fastolrm.solvers.results import Origin, result_of
from fastolrm.solvers.vanishing import by_vanishing_discount

Arguments = ParamSpec("Arguments")


class _AlsoCompiled(Generic[Arguments]):
    """`l1_maximum`, with the hook by which numba asks an object for its type. Until then numba is not imported."""

    def __init__(self, function: Callable[Arguments, tuple[float, Array]]) -> None:
        self._function = function
        update_wrapper(self, function)

    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> tuple[float, Array]:
        return self._function(*arguments, **options)

    def __reduce__(self) -> str:
        return self._function.__name__

    @property
    def _numba_type_(self) -> Any:
        from fastolrm.backends.jit.exports import compiled_l1_maximum

        return compiled_l1_maximum(with_l1_checks)._numba_type_


@_AlsoCompiled
@with_shared_text
def l1_maximum(
    p: ArrayLike, values: ArrayLike, radius: float, *, backend: BackendName | None = None
) -> tuple[float, Array]:
    """The largest q·values over the distributions q with ‖q − p‖₁ ≤ radius, and that q.

    Your own ``@numba.njit`` code can call this too, with float64 arrays and without `backend`.

    Parameters
    ----------
    p : array_like, shape (n,)
        A distribution. If it is all zero, as for a pair that was never visited, any q is allowed.
    values : array_like, shape (n,)
        What each outcome is worth.
    radius : float
        At least 0. Half of it is the probability that can move.
    {backend}

    Returns
    -------
    maximum : float
        The largest q·values.
    q : ndarray, shape (n,)
        A distribution that attains it.

    Raises
    ------
    ValueError
        If p is no distribution, a value is not finite, the lengths differ, or the radius is negative.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.l1_maximum([0.5, 0.5], [0, 1], 0.5)
    (0.75, array([0.25, 0.75]))
    """
    nominal, worth = np.array(as_floats(p, "p")), np.array(as_floats(values, "values"))
    if nominal.ndim != 1 or worth.ndim != 1 or np.ndim(radius):
        raise ValueError("p and values must be vectors, and radius a number")
    return with_l1_checks(get_backend(backend).bind(rows.l1_maximum))(nominal, worth, float(radius))


def with_l1_checks(kernel: Any) -> Callable[[Array, Array, float], tuple[float, Array]]:
    """The result runs from Python as it is, and compiled inside users' own numba code."""

    def checked(nominal: Array, values: Array, radius: float) -> tuple[float, Array]:
        n, total = len(values), nominal.sum()
        if len(nominal) != n or n == 0:
            raise ValueError("p and values must have the same length, of at least 1")
        if not radius >= 0:
            raise ValueError("the radius is negative or NaN")
        if not (nominal.min() >= 0 and (total == 0 or abs(total - 1) <= SUM_TOLERANCE)):
            raise ValueError("p must be a distribution, or all zero")
        if not np.isfinite(values).all():
            raise ValueError("values must be finite")
        best = np.empty(n)
        keys, heap = np.empty(n), np.empty(n, np.int32)
        return kernel(nominal / (total or 1.0), values, radius if total else 2.0, keys, heap, best), best

    return checked


@with_shared_text
def polytope_minimum(
    values: ArrayLike,
    a_ub: ArrayLike | None = None,
    b_ub: ArrayLike | None = None,
    a_eq: ArrayLike | None = None,
    b_eq: ArrayLike | None = None,
    *,
    backend: BackendName | None = None,
) -> tuple[Any, Array]:
    """The least p·values over the distributions p with a_ub·p ≤ b_ub and a_eq·p = b_eq, and that p.

    Parameters
    ----------
    values : array_like, shape (n,) or (k, n)
        What each outcome is worth. With k rows there are k problems, and each starts from the optimum of the last.
    a_ub, b_ub : array_like, shapes (m, n) and (m,), optional
        The inequalities. That p is a distribution need not be stated.
    a_eq, b_eq : array_like, shapes (m, n) and (m,), optional
        The equations.
    {backend}

    Returns
    -------
    minimum : float, or ndarray of shape (k,)
        The least p·values.
    p : ndarray, shaped like `values`
        A vertex of the polytope that attains it.

    Raises
    ------
    ValueError
        If `values` is not a finite vector or matrix.
    ModelError
        If the constraints are malformed, or no distribution meets them.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.polytope_minimum([0, 1], a_ub=[[1, 0]], b_ub=[0.75])
    (0.25, array([0.75, 0.25]))
    """
    given = as_floats(values, "values")
    if given.ndim not in (1, 2) or not given.size or not np.isfinite(given).all():
        raise ValueError("values must be a finite vector, or a matrix with one objective per row")
    n, block = given.shape[-1], polytope_block(Polytope(a_ub, b_ub, a_eq, b_eq))
    if block.size and block.shape[1] != n + 1:
        raise ModelError(f"the constraints have {block.shape[1] - 1} columns, for {n} values")
    if not np.isfinite(block).all():
        raise ModelError("the polytope's constraints hold NaN or infinity")
    block, objectives = block.reshape(-1, n + 1), np.require(given.reshape(-1, n), requirements=["C", "W"])
    minima, vertices = np.empty(len(objectives)), np.empty(objectives.shape)
    tableau = np.zeros(tableau_size(len(block), n))
    get_backend(backend).bind(polytope.polytope_minima)(frozen(block.ravel()), tableau, objectives, minima, vertices)
    excess = block[:, :n] @ vertices[0] - block[:, n]
    if abs(vertices[0].sum() - 1) > 1e-9 or (excess > 1e-9 * np.abs(block).max(axis=1)).any():
        raise ModelError("the polytope is empty: no distribution meets its constraints")
    return (float(minima[0]), vertices[0]) if given.ndim == 1 else (minima, vertices)


@with_shared_text
def solve_bias(P: Matrix, rewards: Matrix, *, backend: BackendName | None = None) -> tuple[Array, Array]:
    """The gain and a bias of a Markov chain with rewards, which may be periodic or have several closed classes.

    Parameters
    ----------
    P : array_like or sparse matrix, shape (S, S)
        Each row is a distribution.
    rewards : array_like, shape (S,)
        What a step from each state pays.
    {backend}

    Returns
    -------
    gain : ndarray, shape (S,)
        The long-run reward per step g, which satisfies ``g = P g``.
    bias : ndarray, shape (S,)
        A solution h of ``g + h = rewards + P h``, with ``h[0] = 0``.

    Raises
    ------
    ModelError
        If P is not a square matrix of distributions, or a reward is not finite.
    ConvergenceError
        If the gain cannot be proved to the default accuracy of `solve_average`.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.solve_bias([[0, 1], [1, 0]], [1, 0])
    (array([0.5, 0.5]), array([ 0. , -0.5]))
    """
    chain: Any = P if sparse.issparse(P) else as_rows(P, "P")
    if chain.ndim != 2 or chain.shape[0] != chain.shape[1]:
        raise ModelError(f"P must be square, not of shape {chain.shape}")
    states = np.arange(chain.shape[0])
    if not sparse.issparse(rewards) and np.isinf(as_floats(rewards, "rewards")).any():
        raise ModelError("the rewards must be finite")
    mdp = MDP.from_pairs(chain, rewards, states, np.zeros_like(states))
    chain = mdp.matrix(mdp.probabilities)
    chain.eliminate_zeros()
    task = task_of(mdp, False, False, None, backend)
    exacting = replace(task, given_tol=ACCURACY * float(np.abs(mdp.expected_rewards).max()) or ACCURACY)
    if not (found := by_vanishing_discount(exacting, None, table.VANISHING_LEAKS[1:])).converged:
        found = by_vanishing_discount(task, None, table.VANISHING_LEAKS[1:])
    gain = result_of(Origin([task], found, [task])).gain
    bias = chain_bias(chain, mdp.expected_rewards, gain, get_backend(backend))
    return gain, bias - bias[0]
