"""Loops and mistakes that come naturally."""

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import riverswim
from fastolrm.experiments import catalogue


@pytest.mark.parametrize("make", [fo.OLRM2, lambda known, **options: fo.OLRM(known, 100, **options)])
def test_learning_in_ones_own_gymnasium_loop(make):
    lake = pytest.importorskip("gymnasium").make("FrozenLake-v1", is_slippery=False)
    agent = make(fo.MDP.from_gymnasium(lake).without_transitions(), bounds="tight")
    state, total = lake.reset(seed=0)[0], 0
    for _ in range(10_000):
        action = agent.act(state)
        reached, reward, terminated, truncated, _ = lake.step(action)
        agent.observe(state, action, reward, reached)
        state, total = reached, total + reward
        if terminated or truncated:
            agent.end_episode()
            state = lake.reset()[0]
    assert total > 1000 and agent.steps == 10_000  # the shortest way takes 6 steps


def test_an_agent_made_for_another_environment_is_refused():
    env = fo.Environment(riverswim(), horizon=20)
    with pytest.raises(ValueError, match="plans for 5 steps"):
        fo.run(fo.OLRM(env.known(), 5), env, 10)
    with pytest.raises(ValueError, match="knows 9 states"):
        fo.run(fo.OLRM(riverswim(9), 20), env, 10)
    with pytest.raises(ValueError, match="learn_rewards"):
        fo.OLRM2(env.known(), learn_rewards="no")


def test_a_sweep_starts_at_the_init_label_and_takes_classes():
    mdp = fo.MDP.from_dense(np.eye(2)[:, None], [0, 1]).with_labels({"init": [1]})
    assert catalogue.environment(mdp).start == 1
    assert catalogue.learner_recipe(fo.Minimax, fo.Environment(mdp)).takes == ("env",)
