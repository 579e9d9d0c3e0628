"""Nothing that a user holds can change an agent, an environment or a result behind its back."""

import copy
import pickle

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, paper_example, riverswim
from tests.learning.models import gamble

AGENTS = {
    "olrm2": lambda known: fo.OLRM2(known, bounds="tight"),
    "olrm": lambda known: fo.OLRM(known, 3, bounds="tight"),
    "ucrl2": fo.UCRL2,
    "robust": fo.StandardRobust,
}


def public_data(owner):
    return {name: item for name in dir(owner) if name[0] != "_" and not callable(item := getattr(owner, name))}


@pytest.mark.parametrize(
    "edit",
    [
        lambda flags: flags.clear(),
        lambda flags: flags.pop((1, 0), None),
        lambda flags: flags.popitem(),
        lambda flags: flags.update({(0, 0): 1}),
        lambda flags: flags.setdefault((0, 0), 1),
        lambda flags: flags.__setitem__((0, 0), 1),
        lambda flags: flags.__delitem__((1, 0)),
        lambda flags: flags.__ior__({(0, 0): 1}),
    ],
)
def test_flags_refuse_edits_and_their_copies_take_them(edit):
    env = paper_example(1100)
    agent = fo.OLRM2(env.mdp, bounds="tight")
    result = fo.run(agent, env, 1500)
    flags = dict(agent.flagged)
    for owner in (agent, pickle.loads(pickle.dumps(agent))):
        with pytest.raises(TypeError, match="flags cannot be changed"):
            edit(owner.flagged)
    for copied in (result.flagged, agent.flagged.copy(), pickle.loads(pickle.dumps(agent.flagged))):
        edit(copied)
        assert copied != flags
    assert agent.flagged == flags


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_is_read_only(name):
    env = fo.Environment(riverswim())
    agent, twin = AGENTS[name](env.known()), AGENTS[name](env.known())
    assert fo.run(agent, env, 100).regret == fo.run(twin, env, 100).regret
    for attribute, value in public_data(agent).items():
        if not attribute.isupper():
            with pytest.raises(AttributeError):
                setattr(agent, attribute, value)
    assert not any(array.flags.writeable for array in (*agent.memory, *getattr(agent, "plan", ())))
    for array in getattr(agent, "plan", ()):
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)
    agent.policy_table()[:] = 10**9
    assert fo.run(agent, env, 1000).regret == fo.run(twin, env, 1000).regret


def test_a_shallow_copy_of_a_learner_learns_by_itself():
    env = fo.Environment(garnet(30, 2, 30))
    agent = fo.OLRM2(env.known())
    twin = copy.copy(agent)
    grown = fo.run(twin, env, 5000)  # outgrows the first table of transitions
    assert not agent.memory.tallies["count"].any() and fo.run(agent, env, 5000).regret == grown.regret


def test_an_environment_is_read_only():
    env = paper_example()
    for attribute, value in public_data(env).items():
        with pytest.raises(AttributeError):
            setattr(env, attribute, value)
    assert (env.start, env.horizon) == (0, None)


def test_runs_do_not_read_the_solutions_that_users_get():
    env, other = (fo.Environment(gamble(), adversary=fo.Schedule([(50, "best"), (None, "worst")])) for _ in range(2))
    for solution in (env.minimax, env.maximax):
        solution.transitions.indices = np.full_like(solution.transitions.indices, 10**6)
        vars(solution)["gain"] = np.zeros(4)
    found, expected = (fo.run(fo.FixedPolicy(gamble(), [0] * 4), place, 200) for place in (env, other))
    assert np.array_equal(found.regret_curve, expected.regret_curve)


def test_agents_and_adversaries_copy_the_callers_arrays():
    policy, pairs, member = np.zeros(4, int), np.array([[0, 0]]), np.array([0.3, 0.7])
    agent, adversary = fo.FixedPolicy(gamble(), policy), fo.Schedule([(None, {(0, 0): member})], pairs=pairs)
    before = fo.run(agent, fo.Environment(gamble(), adversary=adversary), 200)
    policy[0], pairs[0, 1], member[:] = 1, 1, [0.7, 0.3]
    assert fo.run(agent, fo.Environment(gamble(), adversary=adversary), 200).total_reward == before.total_reward


def test_a_choice_that_changes_in_place_is_read_anew():
    class Odds:  # like a tensor, it hashes by identity
        values = (1, 0)

        def __array__(self, dtype=None, copy=None):
            return np.array(self.values, float)

    def alternate(step, *_):
        odds.values = odds.values[::-1]
        return odds

    odds, coin = Odds(), fo.MDP.from_dense(np.full((2, 1, 2), 0.5), [0, 1]).with_uncertainty(fo.Simplex())
    assert fo.run(fo.FixedPolicy(coin, [0, 0]), fo.Environment(coin, adversary=alternate), 10).total_reward == 5


def test_a_run_result_is_a_snapshot():
    times, curve, flagged = np.array([0, 10]), np.array([0.0, 4]), {(0, 0): 3}
    result = fo.RunResult(times, curve, 0.5, flagged)
    times[1], curve[1], result.regret_curve[1] = 0, 0, 0
    flagged.clear()
    for found in (result, pickle.loads(pickle.dumps(result))):
        assert (found.steps, found.regret, found.flagged) == (10, 1, {(0, 0): 3})
        assert not found.times.flags.writeable and not found.reward_curve.flags.writeable


def test_a_sweep_result_reports_the_runs_that_it_holds():
    runs = {("a", "b", seed): fo.RunResult(np.array([0, 10]), np.array([0.0, seed]), 1.0, {}) for seed in (2, 4)}
    result = fo.SweepResult(runs)
    runs.clear()
    assert result.summary()[0].regret == 7
    del result.runs["a", "b", 2]
    assert result.summary()[0].regret == result.band("a", "b").mean[-1] == 6
