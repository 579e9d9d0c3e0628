"""Inputs on which regret once grew in proportion to the steps."""

import numpy as np
import pytest

import fastolrm as fo

gymnasium = pytest.importorskip("gymnasium")


def ring():
    """Each step pays 0.5. One more action of state 0 leads to state 1, 2 or 3, paying 0.501, 1 or 0."""
    mdp = fo.MDP.from_transitions(
        4,
        [0, 1, 2, 3, 0, 0, 0],
        [0, 0, 0, 0, 1, 1, 1],
        [1, 2, 3, 0, 1, 2, 3],
        [1, 1, 1, 1, 0.4, 0.3, 0.3],
        [0.5, 0.5, 0.5, 0.5, 0.501, 1, 0],
    )
    return mdp.with_uncertainty({(0, 1): fo.Simplex([1, 2, 3])})


@pytest.mark.parametrize("bounds", ["paper", "tight"])
def test_a_flagged_pair_cannot_hide_a_successor_that_pays_nothing(bounds):
    mdp = ring()
    agent = fo.OLRM2(mdp, bounds=bounds, learn_rewards=True)
    bait = 3000 if bounds == "tight" else 2**21
    early = fo.Schedule([(bait, {(0, 1): 2}), (None, {(0, 1): 1})])
    fo.run(agent, fo.Environment(mdp, adversary=early), 8 * max(bait, 10**5))
    assert list(agent.flagged) == [(0, 1)]
    agent.replan()
    late = fo.run(agent, fo.Environment(mdp, adversary=fo.Schedule([(None, {(0, 1): 3})])), 10**6)
    assert late.regret < 200


@pytest.mark.parametrize("bounds", ["paper", "tight"])
def test_a_flagged_pair_learns_what_successors_outside_its_list_pay(bounds):
    """The log saw only the win, so nature may lose up to some share to a state that the set does not list."""
    counts = np.array([[[0, 6, 0], [0, 900, 0]], [[900, 0, 0], [900, 0, 0]], [[900, 0, 0], [900, 0, 0]]])
    known = fo.MDP.from_counts(counts, np.zeros((3, 2)))
    agent = fo.OLRM2(known, bounds=bounds, learn_rewards=True)
    random, state, earned = np.random.default_rng(0), 0, []
    bait = 3000 if bounds == "tight" else 2**17
    for step in range(3 * bait + 20_000):
        action = agent.act(state)
        successor = 0 if state else 2 if action == 0 and step > bait and random.random() < 0.6 else 1
        earned.append(0.0 if state else 0.7 if action else 1.0 * (successor == 1))
        agent.observe(state, action, earned[-1], successor)
        state = successor
    assert np.mean(earned[-10_000:]) == pytest.approx(0.35, abs=0.01)
    assert list(agent.flagged) == [(0, 0)] or bounds == "paper"


@pytest.mark.parametrize("told", ["nothing", "supports", "everything"])
@pytest.mark.parametrize("learn_rewards", [False, True])
def test_holes_lose_their_optimistic_reward(told, learn_rewards):
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    mdp = fo.MDP.from_gymnasium(lake)
    known = {"nothing": mdp.without_transitions(), "supports": mdp.with_uncertainty(fo.Simplex()), "everything": mdp}
    result = fo.run(fo.OLRM2(known[told], bounds="tight", learn_rewards=learn_rewards), lake, 12_000, points=4)
    assert np.diff(result.reward_curve)[-1] / 3000 == pytest.approx(1 / 6, abs=0.005)


def test_being_told_the_supports_of_the_slippery_lake_does_no_harm():
    env = fo.Environment(fo.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1")), restart=True)
    goals = {
        told: np.mean(
            [fo.run(fo.OLRM2(env.known(told), bounds="tight"), env, 50_000, seed).total_reward for seed in range(3)]
        )
        for told in ("rewards", "supports")
    }
    assert goals["supports"] >= goals["rewards"] > 514


def test_olrm_walks_along_the_cliff():
    cliff = gymnasium.make("CliffWalking-v1")
    agent = fo.OLRM(fo.MDP.from_gymnasium(cliff).without_transitions(), 30, bounds="tight")
    assert np.median(fo.run(agent, cliff, 60_000).episode_returns[-100:]) == -13


def test_a_time_limit_does_not_make_a_state_an_end():
    """The only reward lies past a state at which the first episodes happen to stop."""
    chain = fo.MDP.from_dense(np.eye(3)[[[0, 1], [0, 2], [0, 0]]], [[0.1, 0], [0, 0], [1, 1]])
    agent = fo.OLRM2(chain.without_transitions(), bounds="tight")
    for _ in range(4):
        agent.observe(0, 1, 0.0, 1)
        agent.end_episode()
    assert fo.run(agent, fo.Environment(chain), 30_000).total_reward > 0.32 * 30_000


@pytest.mark.parametrize("told", ["rewards", "supports", "everything"])
def test_a_terminal_state_is_no_trap_where_play_restarts(told):
    env = fo.Environment(fo.MDP.from_transitions(2, [0, 0], [0, 1], [0, 1], [1, 1], [0.1, 1]), restart=True)
    assert fo.run(fo.OLRM2(env.known(told), bounds="tight"), env, 10_000).regret < 50


def test_one_bad_start_does_not_put_the_learner_off_restarting():
    mdp = fo.MDP.from_transitions(4, [0, 1, 2, 2], [0, 0, 0, 1], [3, 2, 2, 3], [1] * 4, [1, 0, 0.5, 0.6])
    env = fo.Environment(mdp, start={0: 0.7, 1: 0.3}, restart=True)
    runs = [fo.run(fo.OLRM2(env.known("supports"), bounds="tight"), env, 10_000, seed) for seed in range(20)]
    assert max(run.expected_regret for run in runs) < 100


@pytest.mark.parametrize("least", [20, -101])
def test_terminating_is_no_cause_for_a_flag_where_rewards_are_far_from_0(least):
    coin = fo.MDP.from_dense(np.full((2, 1, 2), 0.5), [least, least + 1])
    agent = fo.OLRM(coin.without_transitions(), 5, bounds="tight")
    for ends in np.random.default_rng(0).random(2000) < 0.5:
        agent.observe(0, 0, least, int(ends))
        if ends or not agent.stage:
            agent.end_episode(terminated=bool(ends))
    assert not agent.flagged


def test_a_pair_whose_outcomes_share_a_successor_is_left_once_flagged_though_nothing_was_told():
    mdp = fo.MDP.from_transitions(2, [0, 0, 0, 1], [0, 0, 1, 0], [1, 1, 1, 0], [0.1, 0.9, 1, 1], [0, 1, 0.4, 0])
    mdp = mdp.with_uncertainty({(0, 0): fo.Interval([0.1, 0.2], [0.8, 0.9], successors=[1, 1])})
    env = fo.Environment(mdp, adversary=fo.Schedule([(30_000, "best"), (None, "worst")]))
    result = fo.run(fo.OLRM2(env.known("nothing"), bounds="tight"), env, 90_000, points=3)
    assert list(result.flagged) == [(0, 0)] and result.regret - result.regret_curve[1] < 100
