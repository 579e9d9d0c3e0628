"""Agents and adversaries in models with names, and in those whose moves to one successor pay differently."""

import pickle

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.learners.baselines import FixedPolicy

# Action 0 of state 0 pays 1 or 0 and leads on; nature decides which. Action 1 pays a sure 0.4.
GAMBLE = fo.MDP.from_transitions(2, [0, 0, 0, 1], [0, 0, 1, 0], [1, 1, 1, 0], [0.1, 0.9, 1, 1], [0, 1, 0.4, 0])
GAMBLE = GAMBLE.with_uncertainty({(0, 0): fo.Interval([0.1, 0.2], [0.8, 0.9], successors=[1, 1])})
NAMES = [(["home", "away"], ["bet", "save"]), ([1, 2], [-1, 0]), ([(0, 0), (0, 1)], [(1,), (2,)])]


def mean_reward(adversary, horizon=None):
    run = fo.run(FixedPolicy(GAMBLE, [0, 0]), fo.Environment(GAMBLE, 0, horizon, adversary), 20_000)
    return run.total_reward / 10_000


@pytest.mark.parametrize(
    ("adversary", "horizon", "expected"),
    [
        (None, None, 0.9),
        (fo.WorstReply(), None, 0.2),
        (fo.WorstReply(), 4, 0.2),
        (fo.Schedule([(None, "worst")]), None, 0.2),
        (fo.Schedule([(None, {(0, 0): 1})]), None, 0.9),
        (lambda *_: [1.0], None, 0.9),
    ],
)
def test_adversaries_choose_among_outcomes(adversary, horizon, expected):
    assert mean_reward(adversary, horizon) == pytest.approx(expected, abs=0.02)


def test_random_members_vary_among_outcomes():
    assert 0.3 < mean_reward(fo.RandomMembers(10)) < 0.8


def test_a_vector_gives_one_probability_per_outcome():
    mdp = fo.MDP.from_transitions(1, [0, 0], [0, 0], [0, 0], [0.5, 0.5], [3, 7]).with_uncertainty(fo.Simplex())
    run = fo.run(FixedPolicy(mdp, [0]), fo.Environment(mdp, adversary=lambda step, *_: [step % 2, 1 - step % 2]), 3)
    assert run.reward_curve.tolist() == [0, 7, 10, 17]


@pytest.mark.parametrize("learn_rewards", [False, True])
def test_a_learner_uses_a_good_gamble_and_leaves_a_rigged_one(learn_rewards):
    for adversary, best in ((None, 0.45), (fo.BaitAndSwitch(2000), 0.2)):
        agent = fo.OLRM2(GAMBLE, bounds="tight", learn_rewards=learn_rewards)
        run = fo.run(agent, fo.Environment(GAMBLE, adversary=adversary), 40_000, points=2)
        assert list(run.flagged) == [(0, 0)] * (adversary is not None)
        assert np.diff(run.reward_curve)[-1] / 20_000 == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(("states", "actions"), NAMES)
def test_names_change_nothing_but_what_things_are_called(states, actions):
    class Stepwise(fo.OLRM2):
        def act(self, state):
            return super().act(state)

    named, pair = GAMBLE.with_names(states, actions), (states[0], actions[0])
    plain = fo.run(fo.OLRM2(GAMBLE, bounds="tight"), fo.Environment(GAMBLE, 1, None, fo.BaitAndSwitch(500)), 4000)
    env = pickle.loads(pickle.dumps(fo.Environment(named, states[1], None, fo.BaitAndSwitch(500, pairs=[pair]))))
    assert env.adversarial_pairs == [pair]
    for kind in (fo.OLRM2, Stepwise):
        run = fo.run(agent := kind(named, bounds="tight"), env, 4000)
        assert run.total_reward == plain.total_reward and run.flagged == {pair: plain.flagged[0, 0]}
        assert agent.act(states[0]) == actions[1] and agent.act(named.index(states[0])) == 1
        agent.observe(states[0], actions[1], 0.4, states[1])
        assert agent.allows(*pair, states[1]) and not agent.allows(*pair, states[0])


@pytest.mark.parametrize(("states", "actions"), NAMES)
def test_policies_and_choices_take_names(states, actions):
    coin = fo.MDP.from_dense(np.full((2, 2, 2), 0.5), [[0, 1], [0, 5]]).with_uncertainty(fo.Simplex())
    coin = coin.with_names(states, actions)
    agent = FixedPolicy(coin, dict.fromkeys(states, actions[1]))
    assert fo.run(agent, fo.Environment(coin, adversary=lambda *_: states[1]), 3).total_reward == 11
    with pytest.raises(ValueError, match="name their states or actions differently"):
        fo.run(agent, fo.Environment(coin.with_names(states[::-1])), 3)


def test_sweeps_store_flags_by_name(tmp_path):
    env = fo.Environment(GAMBLE.with_names([(0, 0), (0, 1)], ["=bet", "save"]), adversary=fo.BaitAndSwitch(500))
    for _ in range(2):
        result = fo.sweep(
            {"tight": "olrm2:bounds=tight"},
            {"gamble": env},
            seeds=1,
            steps=4000,
            workers=1,
            folder=tmp_path,
        )
        assert [list(run.flagged) for run in result.runs.values()] == [[((0, 0), "=bet")]]
    result.flags_to_csv(tmp_path / "flags.csv")
    assert '"(0, 0)",\'=bet' in (tmp_path / "flags.csv").read_text()
