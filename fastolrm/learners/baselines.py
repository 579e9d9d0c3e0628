"""Agents that plan once and learn nothing."""

from typing import Any

import numpy as np

from fastolrm.environments import Environment
from fastolrm.environments.telling import RewardlessMDP
from fastolrm.learners.agent import TableAgent
from fastolrm.model import MDP
from fastolrm.model.inputs import whole_number
from fastolrm.model.playable import Playable
from fastolrm.model.policies import policy_numbers
from fastolrm.model.relisting import locate
from fastolrm.solvers import solve_average, solve_finite_horizon
from fastolrm.solvers.arguments import checked_model


class FixedPolicy(TableAgent):
    """Plays a given policy, and learns nothing.

    Parameters
    ----------
    mdp : MDP
        The model whose states and actions the policy refers to.
    policy : array_like or dict
        Actions indexed [state], or [stage, state] in episodes; or a dict from states to actions. A terminal state's
        action is -1.
    backend : {"numba", "reference"}, optional
        The back end on which `run` plays it.

    Raises
    ------
    ValueError
        If the policy has the wrong shape, or gives a state an action that it does not have.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.FixedPolicy(fo.environments.riverswim(3), [1, 1, 0]).act(2)
    0
    """

    def __init__(self, mdp: MDP, policy: Any, backend: str | None = None) -> None:
        if np.ma.is_masked(policy):
            raise ValueError("the policy has masked entries; give each state an action, and a terminal one -1")
        playable = Playable(mdp)
        table = np.array(policy_numbers(mdp.layout(), policy), ndmin=2)
        if table.ndim != 2 or table.shape[1] != mdp.n_states or not table.size or table.dtype.kind not in "iu":
            raise ValueError(f"the policy must hold one action number for each of the {mdp.n_states} states")
        super().__init__(playable, len(table), backend)
        states, width = np.arange(mdp.n_states), mdp.n_actions + 1
        keys = playable.mdp.states.astype(np.int64) * width + playable.actions
        pairs = locate(keys, (states * width + table.astype(np.int64)).ravel())[0].reshape(table.shape)
        if (bad := (playable.actions[pairs] != table) | (playable.mdp.states[pairs] != states)).any():
            playable.numbered_pair(int(np.nonzero(bad)[1][0]), int(table[bad][0]))  # raises, with their names
        self._memory.policy[:] = pairs


class StandardRobust(FixedPolicy):
    """The robust MDP's policy: every set of `known` is taken to be adversarial.

    Parameters
    ----------
    known : MDP
        The rewards, or costs, and the sets.
    horizon : int, optional
        The length of an episode. By default the policy is for average reward.
    backend : {"numba", "reference"}, optional
        The back end that solves the model, and on which `run` plays the policy.

    Raises
    ------
    ValueError
        If the horizon is not a whole number from 1, or `known` has `PerState` sets.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.StandardRobust(fo.MDP.from_dense([[[1], [1]]], [[0.2, 0.7]])).act(0)
    1
    """

    def __init__(self, known: MDP, horizon: int | None = None, backend: str | None = None) -> None:
        costs = checked_model(known).costs
        if isinstance(known, RewardlessMDP):
            raise ValueError("the robust policy cannot learn rewards, so it must be told them")
        if horizon is None:
            policy = solve_average(known, minimize=costs, backend=backend).policy
        else:
            horizon = whole_number(horizon, "horizon", least=1)
            policy = solve_finite_horizon(known, horizon, minimize=costs, backend=backend).policy
        super().__init__(known, policy, backend)


class Minimax(FixedPolicy):
    """The best policy for one who knows the true stochastic pairs, and which pairs are adversarial.

    Parameters
    ----------
    env : Environment
        The agent plays its `minimax` policy, against which regret is measured.
    backend : {"numba", "reference"}, optional
        The back end on which `run` plays it.

    Raises
    ------
    ValueError
        If `env` is not an `Environment`.

    Examples
    --------
    >>> import fastolrm as fo
    >>> fo.Minimax(fo.Environment(fo.environments.riverswim(3))).policy_table()
    array([[1, 1, 1]], dtype=int32)
    """

    def __init__(self, env: Environment, backend: str | None = None) -> None:
        if not isinstance(env, Environment):
            raise ValueError(f"the minimax policy needs an Environment, not {type(env).__name__}")
        super().__init__(env.mdp, env.minimax.policy, backend)
