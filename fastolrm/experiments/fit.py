"""Checks, before a run, that an agent suits its environment."""

import numpy as np

from fastolrm.environments import Environment
from fastolrm.environments.telling import step_rewards
from fastolrm.learners.agent import TableAgent
from fastolrm.learners.baselines import Minimax, StandardRobust
from fastolrm.learners.learner import Learner
from fastolrm.model import MDP
from fastolrm.model.ragged import Array

PLANNERS = (Learner, StandardRobust, Minimax)  # the agents whose play depends on whether their model holds costs


def check_fit(agent: TableAgent, env: Environment) -> None:
    known, n_stages = agent._playable.mdp, agent._n_stages
    if known.n_states != env.mdp.n_states:
        raise ValueError(f"the agent knows {known.n_states} states, but there are {env.mdp.n_states}")
    if not agent._playable.reads_names_as(env._contest.playable):
        raise ValueError("the agent's model and the environment's name their states or actions differently")
    is_episodic = isinstance(agent, Learner) and agent.horizon is not None
    if env.horizon is not None and (n_stages != env.horizon if is_episodic else 1 < n_stages < env.horizon):
        raise ValueError(f"the agent plans for {n_stages} steps, but an episode has {env.horizon}")
    if known.costs != env.mdp.costs and isinstance(agent, PLANNERS):
        told, true = ("costs", "rewards") if known.costs else ("rewards", "costs")
        cause = f"the agent takes the numbers for {told}, and the environment takes them for {true}"
        raise ValueError(f"{cause}; call as_costs() on both models or on neither")
    has_episodes = env.restart or env.horizon is not None
    if seeks_average(agent) and has_episodes and ending_earns_nothing(env.mdp, env._contest.is_terminal):
        raise wrong_aim(agent)


def seeks_average(agent: object) -> bool:
    return isinstance(agent, Learner) and agent.horizon is None


def ending_earns_nothing(mdp: MDP, is_terminal: Array) -> bool:
    """Whether episodes can terminate, some steps lose, and none earns anything."""
    if not is_terminal.any():
        return False
    goes_on = np.repeat(~is_terminal[mdp.states], np.diff(mdp.row_start))
    is_possible = goes_on & ((mdp.probabilities > 0) | np.repeat(mdp.kinds != 0, np.diff(mdp.row_start)))
    earned = step_rewards(mdp)[is_possible] * (-1 if mdp.costs else 1)
    return bool(is_terminal[mdp.successors[is_possible]].any() and earned.min() < 0 and earned.max() <= 0)


def wrong_aim(agent: object) -> ValueError:
    return ValueError(
        f"{type(agent).__name__} seeks the best average per step. Here episodes can terminate and no step earns "
        "anything, so that average does not favour ending one; use OLRM(known, horizon), which seeks the best return"
    )
