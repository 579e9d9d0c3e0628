"""Simulation, adversaries, and users' own agents and environments in `run`."""

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, paper_example, riverswim
from tests.learning.models import gamble
from tests.learning.test_agents import ODDS
from tests.learning.test_agreement import Recorder

# One action. The adversary decides between state 0 and state 1, and arriving in state 1 pays 1.
COIN = fo.MDP.from_dense(np.full((2, 1, 2), 0.5), np.tile([0.0, 1], (2, 1, 1))).with_uncertainty(fo.Simplex())


def rewards(adversary, steps, seed=0, **options):
    env = fo.Environment(COIN, adversary=adversary, **options)
    return np.diff(fo.run(fo.FixedPolicy(COIN, [0, 0]), env, steps, seed, points=steps).reward_curve).tolist()


@pytest.mark.parametrize("n_successors", [3, 40])
def test_transitions_follow_the_model(n_successors):
    mdp = garnet(40, 1, n_successors)
    agent = fo.OLRM2(mdp)
    fo.run(agent, fo.Environment(mdp), 2_000_000)
    hits = agent.counts.transitions.toarray()
    expected = hits.sum(axis=1, keepdims=True) * mdp.matrix(mdp.probabilities).toarray()
    assert not hits[expected == 0].any() and (np.abs(hits - expected) <= 5 * np.sqrt(expected) + 3).all()


def test_regret_is_against_the_minimax_value_of_the_true_model():
    assert paper_example().minimax_rate == pytest.approx(0.18)
    env = fo.Environment(riverswim().with_uncertainty(fo.L1Ball(1, "all")))  # sets without an adversary do nothing
    result = fo.run(fo.FixedPolicy(env.mdp, [0] * 6), env, 1000)
    assert result.total_reward == pytest.approx(5) and result.regret == pytest.approx(428.622 - 5, abs=1e-3)


def test_episodes_restart():
    chain = fo.MDP.from_transitions(4, [0, 1, 2], [0, 0, 0], [1, 2, 3], [1, 1, 1], [1, 10, 100])
    env = fo.Environment(chain, start=1, horizon=3)
    recorder = Recorder(fo.Minimax(env))
    for agent in (fo.Minimax(env), recorder):
        result = fo.run(agent, env, 6)
        assert np.diff(result.reward_curve).tolist() == [10, 100, 0] * 2 and result.regret == pytest.approx(0)
    assert recorder.history[2] == (3, -1, 0, 3)


def test_schedules():
    assert rewards(fo.Schedule([(2, "best"), (0, "nominal"), (None, "worst")]), 5) == [1, 1, 0, 0, 0]
    assert rewards(fo.Schedule([(1, "worst"), (2, "best")], repeat=True), 7) == [0, 1, 1, 0, 1, 1, 0]
    assert rewards(fo.Schedule([(3, {(0, 0): 1, (1, 0): [1, 0]}), (1, {(0, 0): {0: 1}, (1, 0): 0})]), 5) == [
        1,
        0,
        1,
        0,
        0,
    ]


def test_bait_and_switch_counts_each_pairs_visits():
    assert rewards(fo.BaitAndSwitch(2), 8) == [1, 1, 1, 0, 1, 0, 0, 0]
    # With one-step episodes, only state 0 is visited.
    assert rewards(fo.BaitAndSwitch(1, 2), 7, horizon=1) == [1, 0, 0, 1, 0, 0, 1]
    assert rewards(fo.BaitAndSwitch(1, 2, growth=2), 10, horizon=1) == [1, 0, 0, 1, 1, 0, 0, 0, 0, 1]


def test_random_members_are_held_and_depend_on_the_seed():
    first, again, other = (
        np.reshape(rewards(fo.RandomMembers(5), 5000, seed, horizon=1), (-1, 5)) for seed in (0, 0, 1)
    )
    assert (first == first[:, :1]).all() and 0.15 < first.mean() < 0.85
    assert (first == again).all() and (first != other).any()
    assert abs(np.corrcoef(first[1:, 0], first[:-1, 0])[0, 1]) < 0.15


@pytest.mark.parametrize("horizon", [None, 4])
@pytest.mark.parametrize("users_own", [False, True])
def test_the_worst_reply_holds_a_policy_to_its_worst_case(horizon, users_own):
    mdp, policy = garnet(5, 2, 3, seed=1).with_uncertainty(fo.L1Ball(0.8, "all")), np.array([1, 0, 0, 1, 1])
    worst = fo.evaluate_policy(mdp, policy, horizon=horizon)
    agent = Recorder(fo.FixedPolicy(mdp, policy)) if users_own else fo.FixedPolicy(mdp, policy)
    result = fo.run(agent, fo.Environment(mdp, horizon=horizon, adversary=fo.WorstReply()), 40_000)
    expected = worst.gain[0] if horizon is None else worst.value[0, 0] / horizon
    assert result.total_reward / 40_000 == pytest.approx(expected, abs=0.006)


def test_a_users_adversary():
    class Contrarian:
        def start(self, agent):
            self.last = 1

        def observe(self, state, action, reward, next_state):
            self.last = next_state

        def __call__(self, step, state, action, random):
            return 1 - self.last

    assert rewards(Contrarian(), 4) == [0, 1, 0, 1]
    assert rewards(lambda step, *_: np.array([step % 3 > 0, step % 3 == 0]), 4) == [1, 0, 0, 1]
    assert np.mean(rewards(lambda *_: {1: 0.9, 0: 0.1}, 5000)) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("name", ["interval", "ball", "vertices", "polytope", "open ball"])
def test_an_adversary_must_stay_in_its_set(name):
    mdp = gamble().without_uncertainty().with_uncertainty({(0, 0): ODDS[name]})
    fo.Environment(mdp, adversary=fo.Schedule([(None, {(0, 0): [0.25, 0.75]})]))
    with pytest.raises(fo.ModelError, match=r"state 0, action 0.*outside the pair's set"):
        fo.Environment(mdp, adversary=fo.Schedule([(None, {(0, 0): [0.19, 0.81]})]))
    with pytest.raises(fo.ModelError, match="outside the pair's set"):
        fo.run(fo.OLRM2(mdp), fo.Environment(mdp, adversary=lambda *_: 3), 100)


def test_a_learner_is_told_the_adversarys_sets_and_no_other_transitions():
    env = paper_example()
    known = env.known()
    assert env.adversarial_pairs == [(1, 0), (4, 0)] and known.rewards.tolist() == env.mdp.rewards.tolist()
    agent = fo.OLRM2(known)
    allowed = {
        (s, a): [t for t in range(8) if agent.allows(s, a, t)] for s, a in zip(known.states, known.actions, strict=True)
    }
    assert allowed.pop((1, 0)) == [2, 4] and allowed.pop((4, 0)) == [6, 7]
    assert all(len(successors) == 8 for successors in allowed.values())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: fo.Environment(COIN, start=2), "start"),
        (lambda: fo.Environment(COIN, horizon=0), "horizon"),
        (lambda: fo.Environment(COIN, adversary="worst"), "adversary"),
        (lambda: fo.Environment(COIN, adversary=fo.WorstReply), "adversary"),
        (lambda: fo.Environment(riverswim(), adversary=fo.WorstReply()), "controls no pair"),
        (lambda: fo.Environment(gamble(), adversary=fo.WorstReply(pairs=[(0, 1)])), "no choice here"),
        (lambda: fo.Environment(COIN, adversary=fo.WorstReply(pairs=[(0, 1)])), "no action 1"),
        (lambda: fo.Environment(COIN, adversary=fo.Schedule([(1, {(0, 0): [0.5, 0.6]})])), "sum to 1"),
        (lambda: fo.Schedule([]), "phases"),
        (lambda: fo.Schedule([(None, "best"), (1, "worst")]), "length"),
        (lambda: fo.Schedule([(1, "nasty")]), "choice"),
        (lambda: fo.BaitAndSwitch(1, 1, growth=0.5), "growth"),
        (lambda: fo.run(fo.OLRM2(COIN), COIN), "Environment"),
        (lambda: fo.run(fo.OLRM2, fo.Environment(COIN)), "agent"),
        (lambda: fo.run(fo.OLRM2(COIN), fo.Environment(COIN), steps=-1), "steps"),
        (lambda: fo.run(fo.OLRM2(COIN), fo.Environment(gamble())), "knows 2 states"),
        (lambda: fo.run(fo.FixedPolicy(garnet(2, 2, 2), [1, 1]), fo.Environment(COIN)), "state 0 has no action 1"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("horizon", [None, 8])
def test_learning_in_gymnasium(horizon):
    env = pytest.importorskip("gymnasium").make("FrozenLake-v1", is_slippery=False, max_episode_steps=horizon or 100)
    known = fo.MDP.from_gymnasium(env).without_transitions()
    agent = fo.OLRM2(known, bounds="tight") if horizon is None else fo.OLRM(known, horizon, bounds="tight")
    result = fo.run(agent, env, 40_000, points=4)
    assert result.regret is None and np.diff(result.reward_curve)[-1] / 10_000 > 1 / 10  # the shortest walk takes 6


def test_a_users_agent_in_gymnasium():
    gymnasium = pytest.importorskip("gymnasium")

    class Stick:
        def act(self, state):
            assert 0 <= state < 32 * 11 * 2
            return 0

        def observe(self, state, action, reward, next_state):
            assert reward in (-1, 0, 1)

    totals = [fo.run(Stick(), gymnasium.make("Blackjack-v1"), 500, seed).total_reward for seed in (0, 0, 1)]
    assert totals[0] == totals[1] != totals[2]
    with pytest.raises(ValueError, match="Discrete"):
        fo.run(Stick(), gymnasium.make("CartPole-v1"), 10)
