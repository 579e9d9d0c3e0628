"""In a model of costs the agent wants low numbers, and "worst" means dearest."""

from dataclasses import replace

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import grid_world
from tests.learning.models import gamble, reward_gamble
from tests.learning.test_agreement import LEARNERS, Recorder

# Nature can hold play in the state that costs 1 for anything from 0.3 to 0.7 of the time.
COIN = fo.MDP.from_dense(np.full((2, 1, 2), 0.5), [0, 1]).with_uncertainty(fo.L1Ball(0.4, "listed")).as_costs()
ARMS = fo.MDP.from_dense(np.ones((1, 2, 1)), [[0.75, 0.25]]).as_costs()


def negated(mdp):
    """The same problem, stated in costs."""
    layout = mdp.layout()
    parts = {name: getattr(layout, name) for name in ("rewards", "successor_rewards", "reward_table")}
    return fo.MDP(replace(layout, costs=True, **{name: -part for name, part in parts.items() if part is not None}))


@pytest.mark.parametrize(
    ("adversary", "cost"),
    [
        (fo.WorstReply(), 0.7),
        (fo.Schedule([(None, "worst")]), 0.7),
        (fo.Schedule([(None, "best")]), 0.3),
        (fo.BaitAndSwitch(10), 0.7),
        (fo.BaitAndSwitch(10**6), 0.3),
    ],
)
@pytest.mark.parametrize("horizon", [None, 2])
@pytest.mark.parametrize("wrap", [lambda agent: agent, Recorder], ids=["compiled", "stepwise"])
def test_the_worst_is_the_dearest(adversary, cost, horizon, wrap):
    env = fo.Environment(COIN, horizon=horizon, adversary=adversary)
    result = fo.run(wrap(fo.FixedPolicy(COIN, [0, 0])), env, 20_000)
    share = 1 if horizon is None else 1 / 2  # an episode's first step is free
    assert env.minimax_rate == pytest.approx(0.7 * share)
    assert result.total_reward / 20_000 == pytest.approx(cost * share, abs=0.01)
    assert result.regret / 20_000 == pytest.approx((cost - 0.7) * share, abs=0.01)


def test_the_worst_reply_reads_a_square_policy_by_stage():
    """With two stages, states and actions, the policy's table could pass for probabilities."""
    P, costs = np.full((2, 2, 2), 0.5), [[0, 1], [1, 0]]
    mdp = fo.MDP.from_dense(P, costs).with_uncertainty(fo.Simplex()).as_costs()
    env = fo.Environment(mdp, horizon=2, adversary=fo.WorstReply())
    assert fo.run(fo.FixedPolicy(mdp, [[0, 1], [1, 0]]), env, 100).total_reward == 50


def test_regret_is_the_cost_above_the_minimax():
    result = fo.run(fo.FixedPolicy(ARMS, [0]), fo.Environment(ARMS), 100, points=2)
    assert result.regret_curve == pytest.approx([0, 25, 50]) and result.regret == pytest.approx(50)
    assert repr(result) == "<RunResult: 100 steps, cost 75, regret 50, 0 flags>"


@pytest.mark.parametrize("horizon", [None, 3])
def test_baselines_minimise(horizon):
    env = fo.Environment(ARMS, horizon=horizon)
    assert fo.Minimax(env).act(0) == fo.StandardRobust(ARMS, horizon).act(0) == 1


@pytest.mark.parametrize("learner", LEARNERS)
def test_learners_minimise(learner):
    env = fo.Environment(ARMS)
    agent = LEARNERS[learner](env.known())
    result = fo.run(agent, env, 100_000, points=2)
    assert agent.reward_range == (0, 1) and np.diff(result.reward_curve)[-1] / 50_000 == pytest.approx(0.25, abs=0.02)


@pytest.mark.filterwarnings("ignore:.*use OLRM for episodes")
@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    ("mdp", "horizon", "adversary"),
    [
        (gamble(), None, fo.Schedule([(1500, "best"), (None, "worst")])),
        (gamble(), 3, fo.WorstReply()),
        (reward_gamble(), None, fo.RandomMembers(50)),
        (reward_gamble().without_uncertainty(), None, None),
        (grid_world(2, 2, step_cost=0.25, episodic=True), 3, None),
    ],
)
def test_costs_are_played_as_negative_rewards(learner, mdp, horizon, adversary):
    envs = [fo.Environment(model, horizon=horizon, adversary=adversary) for model in (mdp, negated(mdp))]
    agents = [LEARNERS[learner](env.known()) for env in envs]
    earned, paid = (fo.run(agent, env, 4000) for agent, env in zip(agents, envs, strict=True))
    assert agents[1].reward_range == tuple(-end for end in reversed(agents[0].reward_range))
    assert np.array_equal(paid.reward_curve, -earned.reward_curve) and paid.flagged == earned.flagged
    assert paid.regret_curve == pytest.approx(earned.regret_curve)


def test_the_range_is_given_in_costs():
    agent = fo.OLRM2(ARMS, reward_range=(0, 4), learn_rewards=True)
    agent.observe(0, 0, 4.0, 0)
    with pytest.raises(ValueError, match=r"-1\.0 is outside the learner's range \(0\.0, 4\.0\)"):
        agent.observe(0, 0, -1.0, 0)
    with pytest.raises(ValueError, match=r"does not hold the known rewards, 0\.25 to 0\.75"):
        fo.OLRM2(ARMS, reward_range=(-1, 0))


@pytest.mark.parametrize("make", [fo.UCRL2, fo.StandardRobust, lambda mdp: fo.Minimax(fo.Environment(mdp))])
def test_an_agent_and_its_environment_must_agree_on_the_direction(make):
    rewards = gamble()
    with pytest.raises(ValueError, match=r"for rewards, and the environment takes them for costs.*as_costs"):
        fo.run(make(rewards), fo.Environment(rewards.as_costs()), 10)
    with pytest.raises(ValueError, match="for costs, and the environment takes them for rewards"):
        fo.run(make(rewards.as_costs()), fo.Environment(rewards), 10)


def test_a_sweep_keeps_the_direction(tmp_path):
    learners = {"dear": lambda known, seed: fo.FixedPolicy(known, [0]), "robust": "robust"}
    for n_reused in (0, 2):
        result = fo.sweep(learners, {"arms": ARMS}, 100, 1, folder=tmp_path, workers=1)
        assert result.n_reused == n_reused
        assert [row.regret for row in result.summary()] == pytest.approx([50, 0], abs=1e-6)
    assert str(result).split()[2:4] == ["total", "cost"]
    assert result.plot().axes[0].lines[0].get_ydata()[-1] == pytest.approx(50)
    result.to_csv(tmp_path / "curves.csv")
    assert np.loadtxt(tmp_path / "curves.csv", delimiter=",", skiprows=1, usecols=5)[100] == pytest.approx(50)
