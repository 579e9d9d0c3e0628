"""Extended value iteration on dense arrays, for people with UCRL2 code of their own."""

from functools import lru_cache
from typing import Any

import numpy as np

from fastolrm.backends import get_backend
from fastolrm.backends.game import NO_FLOATS, Game, frozen, make_game
from fastolrm.backends.reference.vectors import distribution_error
from fastolrm.docstrings import with_shared_text
from fastolrm.hints import ArrayLike, BackendName
from fastolrm.model import MDP, L1Ball, Layout, ModelError, kinds
from fastolrm.model.distributions import SUM_TOLERANCE, sum_slack
from fastolrm.model.errors import MAX_REWARD, check_size
from fastolrm.model.inputs import as_floats
from fastolrm.model.ragged import Array, read_only
from fastolrm.solvers.arguments import checked_tol, starting_values
from fastolrm.solvers.criteria.average import gain_solution, solve_average
from fastolrm.solvers.games import Arena, Task
from fastolrm.solvers.results import AverageResult, Origin, result_of


@with_shared_text
def extended_value_iteration(
    P: ArrayLike,
    R: ArrayLike,
    radius: ArrayLike,
    reward_bonus: ArrayLike = 0,
    initial: ArrayLike | AverageResult | None = None,
    *,
    tol: float | None = None,
    backend: BackendName | None = None,
) -> AverageResult:
    """The best gain of any model within an L1 distance of the estimates: the planning step of UCRL2.

    Each pair (s, a) may follow any distribution q with ``‖q − P[s, a]‖₁ ≤ radius[s, a]``, and nature helps the agent.

    Parameters
    ----------
    P : array_like, shape (S, A, S)
        The estimated distributions. A row of zeros is a pair that was never visited, which may lead anywhere.
    R : array_like, shape (S,), (S, A) or (S, A, S)
        The estimated rewards. -inf makes an action unavailable.
    radius : float or array_like, shape (S, A)
        The radius of each pair's ball.
    reward_bonus : float or array_like, shape (S, A), default 0
        It is added to the rewards. The sum is not capped.
    initial : array_like or AverageResult, optional
        A bias, or an earlier result, to start from.
    {tol}
        UCRL2's rule of stopping at a span of 1/√t is ``tol=0.5 / sqrt(t)``.
    {backend}

    Returns
    -------
    AverageResult
        As from `solve_average`.

    Raises
    ------
    ModelError
        If a shape is wrong, a row is neither a distribution nor all zero, or a radius is negative.
    {solver_errors}

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.extended_value_iteration([[[1, 0]], [[1, 0]]], [[0], [1]], radius=0.5).gain.round(6)
    array([0.25, 0.25])
    """
    P, R = as_floats(P, "P"), as_floats(R, "R")
    if P.ndim != 3 or P.shape[0] != P.shape[2] or not P.size:
        raise ModelError(f"P must have shape (states, actions, states), not {P.shape}")
    check_size(len(P), P.size)
    shape = P.shape[:2]
    radii, bonus = _per_pair(radius, shape, "radius"), _per_pair(reward_bonus, shape, "reward_bonus")
    chosen = get_backend(backend)
    if R.shape in (shape, shape[:1]):
        rows, sums = frozen(P.flatten()), np.empty(radii.size)
        rewards = (R.reshape(len(P), -1) + bonus).reshape(-1)
        error = chosen.bind(distribution_error)(rows, radii.reshape(-1), rewards, MAX_REWARD, sums)
        if error <= SUM_TOLERANCE:
            if error > sum_slack(len(P)):
                rows = frozen((P.reshape(len(sums), -1) / np.where(sums > 0, sums, 1)[:, None]).reshape(-1))
            skeleton, model = (_skeleton if P.size <= 10**6 else _skeleton.__wrapped__)(*shape)
            game = skeleton._replace(probabilities=rows, rewards=read_only(rewards), radii=read_only(radii.reshape(-1)))
            task = Task(Arena(game), chosen, model, checked_tol(tol))
            return result_of(Origin([task], gain_solution(task, starting_values(initial, len(P), 1.0)), [task]))
    # Unavailable actions, rewards per successor, or a fault for the model's checks to name.
    if R.shape not in (P.shape, shape, shape[:1]):
        raise ModelError(f"R must have shape {shape[:1]}, {shape} or {P.shape}, not {R.shape}")
    unvisited = np.asarray(~P.any(axis=2))
    rewards = R + bonus[:, :, None] if R.ndim == 3 else R.reshape(len(P), -1) + bonus
    mdp = MDP.from_dense(np.where(unvisited[:, :, None], 1 / len(P), P), rewards)
    ball = L1Ball(np.where(unvisited & (radii >= 0), 2, radii), "all")
    return solve_average(mdp.with_uncertainty(ball), optimistic=True, initial=initial, tol=tol, backend=backend)


def _per_pair(values: Any, shape: tuple[int, ...], name: str) -> Array:
    given = values if isinstance(values, float | int) else as_floats(values, name)
    if isinstance(given, np.ndarray) and given.ndim:
        if given.shape not in (shape, (*shape, 1), (shape[0] * shape[1],)):
            raise ModelError(f"{name} must be a number or have shape {shape}, not {given.shape}")
        given = given.reshape(shape)
    table = np.empty(shape)
    table[:] = given
    return table


@lru_cache(maxsize=4)
def _skeleton(n_states: int, n_actions: int) -> tuple[Game, Layout]:
    """All of a dense game that depends on its shape alone, and the pairs that a result refers to."""
    n_pairs = n_states * n_actions
    game = make_game(
        state_start=np.arange(0, n_pairs + 1, n_actions),
        row_start=np.arange(0, n_pairs * n_states + 1, n_states),
        successors=np.tile(np.arange(n_states, dtype=np.int32), n_pairs),
        probabilities=NO_FLOATS,
        rewards=NO_FLOATS,
        set_kinds=np.full(n_pairs, kinds.L1_ALL),
        optimistic=np.ones(n_pairs, bool),
        radii=NO_FLOATS,
    )
    states, actions = np.divmod(np.arange(n_pairs, dtype=np.int32), n_actions)
    arrays = {name: getattr(game, name) for name in ("row_start", "successors", "probabilities", "rewards", "kinds")}
    return game, Layout(n_states=n_states, states=states, actions=actions, **arrays)
