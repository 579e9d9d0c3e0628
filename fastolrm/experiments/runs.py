"""One agent in one environment."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastolrm.environments import Environment
from fastolrm.experiments.drivers import drive
from fastolrm.experiments.gymnasium_driver import drive_gymnasium, is_gymnasium
from fastolrm.experiments.ledger import Ledger
from fastolrm.experiments.run_results import RunResult
from fastolrm.learners import Agent
from fastolrm.learners.learner import generator
from fastolrm.model.inputs import whole_number
from fastolrm.solvers.progress import Progress

if TYPE_CHECKING:
    import gymnasium

Seed = int | np.random.SeedSequence | np.random.Generator | None


def run(
    agent: Agent,
    env: "Environment | gymnasium.Env[Any, Any]",
    steps: int = 10**6,
    seed: Seed = 0,
    *,
    points: int = 1000,
    max_episodes: int = 10**7,
) -> RunResult:
    """Let an agent act and learn for a number of steps. One that has run before goes on learning.

    Our agents run in one compiled loop against the built-in adversaries; everything else goes step by step through
    `act` and `observe`, with the same results. A run that takes over a second shows its progress on a terminal.

    Parameters
    ----------
    agent : Agent
        Any object with `act` and `observe`. If it has `end_episode`, that is called after each episode's last step,
        with the keyword `terminated` if it takes one.
    env : Environment, or a Gymnasium environment with discrete spaces
        Where it acts.
    steps : int, default 10**6
        The length of the run.
    seed : int, numpy.random.SeedSequence, numpy.random.Generator or None, default 0
        Drives the transitions, the starts and the adversary.
    points : int, default 1000
        The most points on each curve, after the origin.
    max_episodes : int, default 10**7
        A run with more episodes keeps only their curves, and not each one's return, which takes 16 bytes.

    Returns
    -------
    RunResult
        Reward, regret, episodes and flags, with their curves.

    Raises
    ------
    ValueError
        If the agent was made for other states, names, costs or another horizon. Also if it learns for average reward
        where episodes can terminate and no step earns anything, since it would have no reason to end one.

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.Environment(fo.MDP.from_dense([[[1], [1]]], [[0.25, 1]]), horizon=4)
    >>> result = fo.run(fo.FixedPolicy(env.mdp, [0]), env, steps=8)
    >>> result.episode_returns, result.regret, result.expected_regret
    (array([1., 1.]), 6.0, 6.0)
    """
    steps, points = whole_number(steps, "steps"), whole_number(points, "points", least=1)
    with Progress("steps", steps) as progress:
        return reported_run(agent, env, steps, seed, points, whole_number(max_episodes, "max_episodes"), progress.show)


def reported_run(
    agent: Agent, env: Any, steps: int, seed: Seed, points: int, max_episodes: int, report: Callable[[int], None]
) -> RunResult:
    """`run`, which calls `report` with the steps taken every now and then."""
    if isinstance(agent, type) or not all(callable(getattr(agent, name, None)) for name in ("act", "observe")):
        raise ValueError(f"the agent must be an object with the methods act and observe, not {agent!r}")
    if not (isinstance(env, Environment) or is_gymnasium(env)):
        raise ValueError(f"env must be an Environment(mdp) or a Gymnasium environment, not {type(env).__name__}")
    random, ledger = generator(seed), Ledger(steps, points, max_episodes, report)
    if isinstance(env, Environment):
        first_state, has_gaps = drive(agent, env, random, ledger)
        (per_step, per_episode), costs = env._contest.yardstick(first_state), env.mdp.costs
    else:
        drive_gymnasium(agent, env, random, ledger)
        per_step, per_episode, costs, has_gaps = None, None, False, False
    flagged = getattr(agent, "flagged", None)  # a user's agent may mean something else by that name
    flags, gap_curve = dict(flagged) if isinstance(flagged, Mapping) else {}, ledger.gap_curve if has_gaps else None
    episodes = (*ledger.episode_curves(), ledger.episodes())
    return RunResult(ledger.times, ledger.reward_curve, per_step, flags, costs, per_episode, gap_curve, *episodes)
