"""The compiled loop, step-by-step use and both back ends make the same decisions."""

import copy
import pickle

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, grid_world, paper_example, riverswim
from tests.learning.models import gamble, reward_gamble

LEARNERS = {
    "olrm2": fo.OLRM2,
    "olrm2-tight": lambda known, **options: fo.OLRM2(known, bounds="tight", **options),
    "olrm2-tight-rewards": lambda known, **options: fo.OLRM2(known, bounds="tight", learn_rewards=True, **options),
    "olrm": lambda known, **options: fo.OLRM(known, 3, **options),
    "olrm-tight": lambda known, **options: fo.OLRM(known, 3, bounds="tight", **options),
    "olrm2-forgiving": lambda known, **options: fo.OLRM2(known, bounds="tight", forgive=True, **options),
    "ucrl2": fo.UCRL2,
    "sliding-window": lambda known, **options: fo.SlidingWindowUCRL2(known, 400, **options),
}
SWITCH = fo.Schedule([(1100, "best"), (None, "worst")])
ENVIRONMENTS = {
    "paper": lambda: paper_example(1100),
    "riverswim": lambda: fo.Environment(riverswim(4)),
    "rewards": lambda: fo.Environment(reward_gamble(), adversary=SWITCH),
    "episodes": lambda: fo.Environment(grid_world(2, 2, episodic=True), horizon=3),
    "reply": lambda: fo.Environment(garnet(4, 2, 3).with_uncertainty(fo.L1Ball(0.4, "all")), adversary=fo.WorstReply()),
}


class Recorder:
    """A user's agent that passes everything on, which makes `run` go step by step."""

    def __init__(self, agent):
        self.agent, self.act, self.end_episode, self.history = agent, agent.act, agent.end_episode, []

    def observe(self, *transition):
        self.history.append(transition)
        self.agent.observe(*transition)


def recorded(agent):
    history, observe = [], agent.observe
    agent.observe = lambda *transition: (history.append(transition), observe(*transition))
    return history


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_all_four_ways_to_run_agree(learner, name):
    env, steps = ENVIRONMENTS[name](), 1500
    known = env.mdp if name == "paper" else env.known()
    outcomes, histories = [], []
    for backend in ("numba", "reference"):
        for stepwise in (False, True):
            agent = LEARNERS[learner](known, seed=3, backend=backend)
            if stepwise:
                histories.append(recorded(agent))
            result = fo.run(agent, env, steps, seed=5, points=steps)
            counts = agent.memory.tallies["count"].tolist()
            outcomes.append((result.reward_curve.tolist(), result.flagged, agent.epoch, agent.steps, counts))
    assert all(outcome == outcomes[0] for outcome in outcomes)
    assert len(histories[0]) == steps and histories[0] == histories[1]
    if name == "paper" and learner == "olrm2-tight":
        assert outcomes[0][1]


def test_the_papers_check_flags_at_the_same_step_compiled_and_stepwise():
    env = fo.Environment(gamble(), adversary=fo.Schedule([(140_000, "best"), (None, "worst")]))
    inner = fo.OLRM2(env.mdp)
    compiled, stepwise = fo.run(fo.OLRM2(env.mdp), env, 260_000), fo.run(Recorder(inner), env, 260_000)
    assert compiled.flagged and compiled.flagged == inner.flagged
    assert compiled.total_reward == stepwise.total_reward


def test_the_table_of_transitions_grows_without_losing_any():
    env = fo.Environment(garnet(30, 2, 30))
    agent, recorder = fo.OLRM2(env.known()), Recorder(fo.OLRM2(env.known()))
    assert fo.run(agent, env, 20_000).total_reward == fo.run(recorder, env, 20_000).total_reward
    expected = np.zeros((60, 30), int)
    np.add.at(expected, tuple(zip(*((s * 2 + a, t) for s, a, _, t in recorder.history), strict=True)), 1)
    assert np.count_nonzero(expected) > 512 and np.array_equal(agent.counts.transitions.toarray(), expected)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_copied_agent_and_environment_carry_on_alike(learner):
    env = fo.Environment(gamble(), adversary=fo.RandomMembers(10))
    agent = LEARNERS[learner](env.known())
    fo.run(agent, env, 500)
    twins = [pickle.loads(pickle.dumps((agent, env))), copy.deepcopy((agent, env)), (agent, env)]
    assert len({fo.run(*twin, 5000, seed=1).total_reward for twin in twins}) == 1
    assert agent.steps == 5500


def test_results_depend_on_the_seed_and_not_on_the_thinning():
    env = fo.Environment(gamble(), adversary=fo.RandomMembers(10))
    fine, coarse, other = (
        fo.run(fo.UCRL2(env.known()), env, 70_001, seed, points=points) for seed, points in ((1, 10**6), (1, 7), (2, 7))
    )
    assert len(coarse.times) == 8 and coarse.times[-1] == 70_001
    np.testing.assert_array_equal(fine.reward_curve[coarse.times], coarse.reward_curve)
    assert other.total_reward != coarse.total_reward
