"""Gymnasium's toy-text environments as `Environment`s, which have a regret and run in the compiled loop."""

from contextlib import closing
from typing import Any

import numpy as np

from fastolrm.environments import Environment
from fastolrm.model import MDP
from fastolrm.model.gymnasium_layers import nearest_attribute


def made_environment(name: str, options: dict[str, Any]) -> Environment:
    """From the arguments of `gymnasium.make`."""
    try:
        import gymnasium
    except ImportError:
        raise ImportError(f"gym:{name} needs Gymnasium: pip install gymnasium") from None
    try:
        env = gymnasium.make(name, **options)
    except (gymnasium.error.Error, TypeError, KeyError) as error:
        raise ValueError(f"gym:{name}: Gymnasium cannot make it: {error}") from error
    with closing(env):
        return modelled_environment(env)


def modelled_environment(env: Any) -> Environment:
    """The same table, starts and time limit."""
    mdp, chances = MDP.from_gymnasium(env), nearest_attribute(env, "initial_state_distrib")
    if "init" not in mdp.labels:
        cause = f"{env} has no initial_state_distrib to say where episodes start"
        raise ValueError(f"{cause}; pass Environment(MDP.from_gymnasium(env), start=..., restart=True)")
    start = np.pad(np.asarray(chances, float), (0, mdp.n_states - len(chances)))
    return Environment(mdp, start, nearest_attribute(env, "_max_episode_steps"), restart=True)
