"""Example models, built sparsely at any size. All start in state 0 and, by default, pay rewards in [0, 1].

Any of them runs in episodes of fixed length under `Environment(mdp, horizon=T)`. Those with a natural end take
`episodic=True`, which adds one terminal state, labelled "end", where the continuing model would start again.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from fastolrm.environments.arguments import is_number, probability
from fastolrm.model import MDP
from fastolrm.model.errors import check_size
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array
from fastolrm.model.sealing import handed_over

# Successors and probabilities [state, action, move], and rewards [state, action], for some of the states.
Moves = tuple[Array, Array, Array]

TRANSITIONS_PER_BLOCK = 2**18  # bounds the temporaries; a Garnet's random numbers depend on it
ROW_STEPS, COLUMN_STEPS = np.array([-1, 0, 0, 1]), np.array([0, -1, 1, 0])  # up, left, right, down
DOWN_STAY_UP = np.array([-1, 0, 1])


def riverswim(n_states: int = 6) -> MDP:
    """A chain with a small reward at the near bank and a large one upstream.

    Action 0 (left) always works and pays 0.005 in state 0. Action 1 (right) moves back, stays or advances with
    0.05, 0.6 and 0.35 (first state: stay 0.4, advance 0.6; last: back 0.4, stay 0.6) and pays 1 in the last state.

    Parameters
    ----------
    n_states : int, default 6
        The number of states.

    Returns
    -------
    MDP
        The model, with no sets.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from fastolrm.environments import riverswim
    >>> riverswim()
    <MDP: 6 states, 12 pairs, 22 transitions>
    """
    n_states = whole_number(n_states, "n_states", least=2)

    def moves(states: Array) -> Moves:
        first, last = states == 0, states == n_states - 1
        probabilities = np.tile([[1, 0, 0], [0.05, 0.6, 0.35]], (len(states), 1, 1))
        probabilities[first, 1] = 0, 0.4, 0.6
        probabilities[last, 1] = 0.4, 0.6, 0
        return _neighbours(states, n_states), probabilities, np.column_stack([0.005 * first, last])

    return _assemble(moves, (n_states, 2, 3))


def garnet(n_states: int, n_actions: int = 4, n_successors: int = 10, seed: int = 0) -> MDP:
    """A random model. Each pair has `n_successors` distinct successors; with `n_states` of them the model is dense.

    The successors, the distribution over them and the reward in [0, 1) are all drawn uniformly.

    Parameters
    ----------
    n_states : int
        The number of states.
    n_actions : int, default 4
        The actions of each state.
    n_successors : int, default 10
        The successors of each pair.
    seed : int, default 0
        Fixes the model.

    Returns
    -------
    MDP
        The model, with no sets.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from fastolrm.environments import garnet
    >>> garnet(20).n_transitions
    800
    """
    n_states, n_actions = whole_number(n_states, "n_states", least=1), whole_number(n_actions, "n_actions", least=1)
    n_successors = whole_number(n_successors, "n_successors", least=1)
    if n_successors > n_states:
        raise ValueError(f"n_successors ({n_successors}) must be at most n_states ({n_states})")
    random = np.random.default_rng(whole_number(seed, "seed"))

    def moves(states: Array) -> Moves:
        shape = (len(states), n_actions, n_successors)
        successors = _random_subsets(random, len(states) * n_actions, n_successors, n_states).reshape(shape)
        weights = random.standard_exponential(shape)
        return successors, weights / weights.sum(axis=2, keepdims=True), random.random(shape[:2])

    return _assemble(moves, (n_states, n_actions, n_successors))


def grid_world(rows: int, columns: int, slip: float = 0.3, step_cost: float = 0.0, episodic: bool = False) -> MDP:
    """A slippery walk from the top left corner to the bottom right one, which is labelled "goal".

    State row × columns + column has the actions up, left, right and down. With probability `slip` the move goes in
    one of the other three directions. A move into a wall stays put. Each step costs `step_cost`, except in the goal,
    where every action pays 1 and returns to the start, or ends the episode.

    Parameters
    ----------
    rows, columns : int
        The size of the grid.
    slip : float, default 0.3
        The chance of another move than the intended one.
    step_cost : float, default 0
        What a step outside the goal costs.
    episodic : bool, default False
        Whether the goal leads to an added terminal state, labelled "end".

    Returns
    -------
    MDP
        The model, with no sets.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from fastolrm.environments import grid_world
    >>> grid_world(2, 3).labels["goal"].tolist()
    [5]
    """
    rows, columns, slip = (
        whole_number(rows, "rows", least=1),
        whole_number(columns, "columns", least=1),
        probability(slip, "slip"),
    )
    if not (is_number(step_cost) and math.isfinite(step_cost)):
        raise ValueError(f"step_cost must be a finite number, not {step_cost!r}")
    goal = rows * columns - 1

    def moves(states: Array) -> Moves:
        row, column = np.divmod(states[:, None, None], columns)
        successors = (row + ROW_STEPS).clip(0, rows - 1) * columns + (column + COLUMN_STEPS).clip(0, columns - 1)
        successors[states == goal] = goal + 1 if episodic else 0
        return (
            successors,
            np.where(np.eye(4), 1 - slip, slip / 3),
            np.where(states == goal, 1.0, 0.0 - step_cost)[:, None],
        )

    return _assemble(moves, (goal + 1, 4, 4), episodic, goal=goal)


def torus(side: int = 31) -> MDP:
    """A square grid whose edges wrap around. The intended move has probability 0.7, and each other one 0.1.

    States and actions are numbered as in `grid_world`. The central state, labelled "goal", pays 1.

    Parameters
    ----------
    side : int, default 31
        The number of rows, and of columns.

    Returns
    -------
    MDP
        The model, with no sets.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from fastolrm.environments import torus
    >>> torus(5).n_states
    25
    """
    side = whole_number(side, "side", least=1)
    goal = side // 2 * (side + 1)

    def moves(states: Array) -> Moves:
        row, column = np.divmod(states[:, None, None], side)
        successors = (row + ROW_STEPS) % side * side + (column + COLUMN_STEPS) % side
        return successors, np.where(np.eye(4), 0.7, 0.1), (states == goal)[:, None]

    return _assemble(moves, (side * side, 4, 4), goal=goal)


def machine_replacement(n_states: int, wear: float = 0.2, episodic: bool = False) -> MDP:
    """A machine whose output falls evenly from 1 when new (state 0) to 0 when worn out (the last state).

    Action 0 runs it, which pays the output and wears it by one state with probability `wear`. Action 1 replaces it,
    which pays nothing for that step and returns to state 0, or ends the episode.

    Parameters
    ----------
    n_states : int
        The number of states.
    wear : float, default 0.2
        The chance that a step wears the machine.
    episodic : bool, default False
        Whether replacing leads to an added terminal state, labelled "end".

    Returns
    -------
    MDP
        The model, with no sets.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from fastolrm.environments import machine_replacement
    >>> machine_replacement(3).expected_rewards[::2].tolist()
    [1.0, 0.5, 0.0]
    """
    n_states, wear = whole_number(n_states, "n_states", least=2), probability(wear, "wear")

    def moves(states: Array) -> Moves:
        successors = np.full((len(states), 2, 2), n_states if episodic else 0)
        successors[:, 0] = np.minimum(states[:, None] + [0, 1], n_states - 1)
        return successors, np.array([[1 - wear, wear], [1, 0]]), np.outer(1 - states / (n_states - 1), [1, 0])

    return _assemble(moves, (n_states, 2, 2), episodic)


def controlled_queue(
    n_states: int, arrival: float = 0.3, service_rates: Sequence[float] = (0.15, 0.3, 0.45, 0.6)
) -> MDP:
    """A queue of up to `n_states` − 1 jobs, in which each action is a service rate.

    In one step a job arrives with probability `arrival` (and is lost if the queue is full), or one leaves with the
    chosen rate, or nothing happens. The reward is 1, less a holding cost of (length / capacity) / 2 and a service
    cost of (rate / fastest rate)² / 2.

    Parameters
    ----------
    n_states : int
        The number of states.
    arrival : float, default 0.3
        The chance that a job arrives in a step.
    service_rates : sequence of float, default (0.15, 0.3, 0.45, 0.6)
        None may exceed 1 − `arrival`.

    Returns
    -------
    MDP
        The model, with no sets.

    Raises
    ------
    ValueError
        If an argument is out of range.

    Examples
    --------
    >>> from fastolrm.environments import controlled_queue
    >>> controlled_queue(10).n_actions
    4
    """
    n_states, arrival = whole_number(n_states, "n_states", least=2), probability(arrival, "arrival")
    if np.ndim(service_rates) != 1:
        raise ValueError(f"service_rates must be a sequence of probabilities, not {service_rates!r}")
    rates = np.array([probability(rate, "each service rate") for rate in service_rates])
    if not rates.any():
        raise ValueError("service_rates must hold a positive rate")
    if arrival + rates.max() > 1:
        raise ValueError(f"arrival ({arrival}) and the fastest service rate ({rates.max()}) must sum to at most 1")
    probabilities = np.column_stack([rates, 1 - (arrival + rates), np.full(len(rates), arrival)])

    def moves(states: Array) -> Moves:
        costs = states[:, None] / (n_states - 1) + (rates / rates.max()) ** 2
        return _neighbours(states, n_states), probabilities, 1 - costs / 2

    return _assemble(moves, (n_states, len(rates), 3))


def _neighbours(states: Array, n_states: int) -> Array:
    return (states[:, None, None] + DOWN_STAY_UP).clip(0, n_states - 1)


def _random_subsets(random: np.random.Generator, n_rows: int, size: int, n_items: int) -> Array:
    """Each row is a uniformly drawn subset of range(n_items), in rising order."""
    if 4 * size > n_items:
        return np.sort(random.permuted(np.tile(np.arange(n_items), (n_rows, 1)), axis=1)[:, :size])
    subsets = np.sort(random.integers(n_items, size=(n_rows, size), dtype=np.int32))
    while (repeated := subsets[:, 1:] == subsets[:, :-1]).any():
        subsets[:, 1:][repeated] = random.integers(n_items, size=np.count_nonzero(repeated))
        redrawn = repeated.any(axis=1)
        subsets[redrawn] = np.sort(subsets[redrawn])
    return subsets


def _merged(successors: Array, probabilities: Array) -> tuple[Array, Array]:
    """Each row sorted, with the whole probability of a repeated successor on its first copy."""
    if (successors[:, 1:] > successors[:, :-1]).all():
        return successors, probabilities
    order = np.argsort(successors, kind="stable")
    successors, probabilities = np.take_along_axis(successors, order, 1), np.take_along_axis(probabilities, order, 1)
    for move in range(successors.shape[1] - 1, 0, -1):
        repeated = np.flatnonzero(successors[:, move] == successors[:, move - 1])
        probabilities[repeated, move - 1] += probabilities[repeated, move]
        probabilities[repeated, move] = 0
    return successors, probabilities


def _assemble(
    moves: Callable[[Array], Moves], shape: tuple[int, int, int], episodic: bool = False, **labels: int
) -> MDP:
    """The model with (states, actions, moves) as in `shape`, written block by block into its final arrays."""
    n_states, n_actions, width = shape
    n_pairs = n_states * n_actions
    episodic = checked_flag(episodic, "episodic")
    check_size(n_states + episodic, n_pairs * width)
    row_start, rewards = np.zeros(n_pairs + 1, np.int32), np.empty((n_states, n_actions))
    successors, probabilities = np.empty(n_pairs * width, np.int32), np.empty(n_pairs * width)
    block, filled = max(1, TRANSITIONS_PER_BLOCK // (n_actions * width)), 0
    for first in range(0, n_states, block):
        last = min(first + block, n_states)
        *table, rewards[first:last] = moves(np.arange(first, last))
        targets, weights = _merged(*(np.broadcast_to(a, (last - first, *shape[1:])).reshape(-1, width) for a in table))
        possible = weights > 0
        ends = filled + np.cumsum(possible.sum(axis=1))
        row_start[first * n_actions + 1 : last * n_actions + 1] = ends
        successors[filled : ends[-1]], probabilities[filled : ends[-1]] = targets[possible], weights[possible]
        filled = ends[-1]
    if episodic:
        labels["end"] = n_states
    return MDP(
        handed_over(
            Layout(
                n_states=n_states + episodic,
                states=np.repeat(np.arange(n_states, dtype=np.int32), n_actions),
                actions=np.tile(np.arange(n_actions, dtype=np.int32), n_states),
                row_start=row_start,
                successors=successors[:filled],
                probabilities=probabilities[:filled],
                rewards=rewards.ravel(),
                kinds=np.zeros(n_pairs, np.uint8),
                labels={name: np.array([state]) for name, state in labels.items()},
            )
        )
    )
