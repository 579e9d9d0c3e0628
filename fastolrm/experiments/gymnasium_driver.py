"""Driving an agent in a Gymnasium environment with discrete spaces."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from fastolrm.environments.contest import terminal_states
from fastolrm.experiments.drivers import STEPS_PER_REPORT, episode_ender
from fastolrm.experiments.fit import PLANNERS, ending_earns_nothing, seeks_average, wrong_aim
from fastolrm.experiments.ledger import Ledger
from fastolrm.learners.agent import TableAgent
from fastolrm.learners.learner import Learner
from fastolrm.model import MDP, ModelError
from fastolrm.model.names import Number
from fastolrm.model.policies import NO_ACTION
from fastolrm.model.ragged import Array


def is_gymnasium(env: Any) -> bool:
    gymnasium = sys.modules.get("gymnasium")  # whoever holds one of its environments has imported it
    return gymnasium is not None and isinstance(env, gymnasium.Env)


def drive_gymnasium(agent: Any, env: Any, random: np.random.Generator, ledger: Ledger) -> None:
    """Like `drive`. States and actions count from 0, and a tuple of discrete observations is one flat state.

    An agent whose model has the action space's own numbers, as after `MDP.from_gymnasium`, plays those.
    """
    from gymnasium import spaces

    space = env.observation_space
    sizes, offsets = _axes(space)
    if not isinstance(env.action_space, spaces.Discrete):
        raise ValueError(f"the action space must be Discrete, not {env.action_space}")
    n_states, first_action = int(np.prod(sizes)), int(env.action_space.start)
    actions = range(int(env.action_space.n))  # as the agent numbers them
    ends_in = np.arange(n_states)
    if isinstance(agent, TableAgent):
        _check_fit(agent, env, n_states)
        ends_in = _end_states(agent._playable.mdp, n_states)
        actions = _actions_of(agent._playable.actions, len(actions), first_action)
        TableAgent.end_episode(agent)
    if isinstance(agent, Learner):
        agent.expect_restarts()

    # Where an agent's names are whole numbers, a plain int would be read as one.
    number_type = Number if isinstance(agent, TableAgent) and not agent._playable.reads_numbers else int

    def numbered(observation: Any) -> int:
        if isinstance(space, spaces.Discrete):
            if (number := int(observation)) == observation and 0 <= number - offsets[0] < n_states:
                return number_type(number - offsets[0])
        elif len(digits := np.ravel(observation)) == len(sizes) and digits.dtype.kind in "biu":
            with suppress(ValueError):
                return number_type(np.ravel_multi_index(tuple(digits.astype(np.int64) - offsets), sizes))
        raise ValueError(f"the observation {observation!r} is outside the environment's observation space, {space}")

    never_earns = seeks_average(agent) and agent.reward_range[1] <= 0
    end_episode, stride, total, episode_return = episode_ender(agent), ledger.stride, 0.0, 0.0
    episodes: dict[int, float] = {}  # returns by the step at which they ended, since the last report
    state = numbered(env.reset(seed=int(random.integers(2**31)))[0])
    for step in range(1, ledger.steps + 1):
        action = agent.act(state)
        if not (isinstance(action, int | np.integer) and int(action) in actions):
            raise ValueError(f"state {state} has no action {action!r}")
        observation, reward, terminated, truncated, _ = env.step(int(action) - actions.start + first_action)
        if terminated and never_earns:
            raise wrong_aim(agent)
        reached, reward = numbered(observation), float(reward)
        agent.observe(state, action, reward, number_type(ends_in[reached]) if terminated else reached)
        state, total, episode_return = reached, total + reward, episode_return + reward
        if terminated or truncated:
            end_episode(bool(terminated))
            state, episodes[step], episode_return = numbered(env.reset()[0]), episode_return, 0.0
        if step % stride == 0:
            ledger.reward_curve[step // stride] = total
        if step % STEPS_PER_REPORT == 0 or step == ledger.steps:
            ledger.add_episodes(list(episodes), list(episodes.values()))
            episodes.clear()
            ledger.report(step)
    ledger.reward_curve[-1] = total


def _check_fit(agent: TableAgent, env: Any, n_states: int) -> None:
    known = agent._playable.mdp
    if known.n_states not in (n_states, n_states + 1):  # one more is an end state
        raise ValueError(f"the agent knows {known.n_states} states, but there are {n_states}")
    if known.costs and isinstance(agent, PLANNERS):
        cause = "the agent takes the numbers for costs, and Gymnasium takes them for rewards"
        raise ValueError(f"{cause}; leave out as_costs(), and have the environment pay each cost negated")
    if seeks_average(agent):
        try:
            model = MDP.from_gymnasium(env)
        except ModelError:  # with no table, only the agent's model or a step can show that episodes terminate
            if agent.reward_range[1] <= 0 and (agent._playable.actions == NO_ACTION).any():  # type: ignore[attr-defined]
                raise wrong_aim(agent) from None
            return
        if ending_earns_nothing(model, terminal_states(model)):
            raise wrong_aim(agent)


def _end_states(known: MDP, n_states: int) -> Array:
    """For each observation, the model's state when an episode terminates there, as `MDP.from_gymnasium` has it."""
    states = np.arange(n_states)
    return states if known.n_states == n_states else np.where(terminal_states(known)[:n_states], states, n_states)


def _actions_of(known: Array, n_actions: int, first_action: int) -> range:
    """The numbers that a model with the `known` actions gives to those of the space."""
    used = set(np.unique(known).tolist()) - {NO_ACTION}
    from_zero, own = range(n_actions), range(first_action, first_action + n_actions)
    if first_action <= 0 or not used.issubset(own):
        return from_zero
    if used.issubset(from_zero):
        cause = f"the agent's actions could count from 0, or from the action space's start, {first_action}"
        raise ValueError(f"{cause}; give its model all {n_actions} actions")
    return own


def _axes(space: Any) -> tuple[list[int], list[int]]:
    """The size and the first value of each component of an observation."""
    from gymnasium import spaces

    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist(), space.start.ravel().tolist()
    parts: Any = space.spaces if isinstance(space, spaces.Tuple) else [space]
    if not all(isinstance(part, spaces.Discrete) for part in parts):
        raise ValueError(f"the observation space must be Discrete, MultiDiscrete or a Tuple of Discrete, not {space}")
    return [int(part.n) for part in parts], [int(part.start) for part in parts]
