"""What learners are told, and what they do with bad input."""

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, grid_world, riverswim
from tests.learning.models import LEARNERS, gamble, horizon_of, reward_gamble

ALL = {**LEARNERS, "UCRL2": lambda known, seed, **options: fo.UCRL2(known, seed=seed, **options)}
ODDS = {
    "interval": fo.Interval([0.2, 0.2], [0.8, 0.8], [1, 2]),
    "ball": fo.L1Ball(1.0, "listed"),
    "vertices": fo.Vertices([[0.2, 0.8], [0.8, 0.2]], [1, 2]),
    "polytope": fo.Polytope([[-1, 0], [1, 0]], [-0.2, 0.8], successors=[1, 2]),
    "simplex": fo.Simplex([1, 2]),
    "open ball": fo.L1Ball(0.9, "all"),
    "anywhere": fo.L1Ball(2, "all"),
}


@pytest.mark.parametrize("name", ODDS)
@pytest.mark.parametrize("learn_rewards", [False, True])
@pytest.mark.parametrize("bounds", ["paper", "tight"])
def test_a_flagged_pair_is_planned_for_at_its_worst(name, learn_rewards, bounds):
    mdp = gamble().without_uncertainty().with_uncertainty({(0, 0): ODDS[name]})
    env = fo.Environment(mdp, adversary=fo.Schedule([(600_000, "nominal"), (None, "worst")]))
    agent = fo.OLRM2(mdp, bounds=bounds, learn_rewards=learn_rewards)
    result = fo.run(agent, env, 2_000_000, points=4)
    assert list(result.flagged) == [(0, 0)] and agent.act(0) == 1
    is_exact = bounds == "tight" and not learn_rewards  # the paper goes on estimating the pairs that are points
    assert -1e-7 <= agent.plan.gain[0] - env.minimax_rate <= (1e-7 if is_exact else 0.02)


def test_a_flagged_pair_of_logged_counts_is_planned_for_at_its_worst():
    counts = np.array([[[0, 9, 0]], [[90, 0, 0]], [[90, 0, 0]]])
    logged = fo.MDP.from_counts(counts, [0, 1, 0])
    agent = fo.OLRM(logged, 2, bounds="tight")
    for successor in [1] * 300 + [2] * 100 + [0] * 5:
        agent.end_episode(terminated=False)
        agent.observe(0, 0, 0, successor)
    agent.replan()
    assert list(agent.flagged) == [(0, 0)]
    assert agent.plan.values[0, 0] == pytest.approx(fo.solve_finite_horizon(logged, 2).value[0, 0])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("learn_rewards", [False, True])
def test_an_adversary_that_moves_only_rewards_is_caught(learner, learn_rewards):
    adversary = fo.Schedule([(2**23, "best"), (None, "worst")])
    env = fo.Environment(reward_gamble(), horizon=horizon_of(learner), adversary=adversary)
    agent = LEARNERS[learner](env.known(), 0, learn_rewards=learn_rewards)
    result = fo.run(agent, env, 12_000_000, points=24)
    assert (0, 0) in result.flagged
    assert np.diff(result.regret_curve)[-1] / 500_000 == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("learner", ALL)
@pytest.mark.parametrize(("scale", "shift"), [(2.0**30, -(2.0**29)), (2.0**-30, -(2.0**-30)), (8, 1024)])
def test_the_scale_of_the_rewards_changes_no_decision(learner, scale, shift):
    P, R = np.random.default_rng(0).dirichlet([1] * 3, (3, 2)), np.array([[0, 0.5], [0.25, 1], [0.75, 0]])
    counts = []
    for rewards in (R, scale * R + shift):
        env = fo.Environment(fo.MDP.from_dense(P, rewards))
        agent = ALL[learner](env.known(), 0)
        fo.run(agent, env, 20_000)
        counts.append(agent.memory.tallies["count"].tolist())
    assert agent.reward_range == (shift, scale + shift) and counts[0] == counts[1]


@pytest.mark.parametrize("learner", ALL)
def test_sets_that_span_all_states_hide_their_centre(learner):
    mdp, everything = garnet(5, 2, 2), fo.L1Ball(2, "all")
    other = fo.MDP.from_dense(np.random.default_rng(0).dirichlet([1] * 5, (5, 2)), mdp.rewards.reshape(5, 2))
    env = fo.Environment(mdp.with_uncertainty(everything), adversary=fo.Schedule([(4500, "nominal"), (None, "worst")]))
    told = [
        mdp.without_transitions(),
        env.mdp,
        other.with_uncertainty(everything),
        other.with_uncertainty(fo.Simplex()),
    ]
    results = [fo.run(ALL[learner](known, 0), env, 9000) for known in told]
    assert len({(result.total_reward, *result.flagged.items()) for result in results}) == 1


@pytest.mark.parametrize("learner", ["OLRM2, tight", "OLRM, tight"])
@pytest.mark.parametrize("sets", [{}, fo.L1Ball(0, "all")])
def test_tight_bounds_take_point_sets_as_known(learner, sets):
    env = fo.Environment(garnet(6, 3, 2), horizon=horizon_of(learner))
    informed = fo.run(LEARNERS[learner](env.mdp.with_uncertainty(sets), 0), env, 5000)
    assert informed.total_reward == fo.run(fo.Minimax(env), env, 5000).total_reward


@pytest.mark.parametrize("learner", ["OLRM2", "OLRM"])
def test_the_papers_bounds_estimate_and_check_point_sets_too(learner):
    env = fo.Environment(garnet(6, 3, 2), horizon=horizon_of(learner))
    informed, blind = (LEARNERS[learner](known, 0) for known in (env.mdp, env.known()))
    assert fo.run(informed, env, 5000).total_reward == fo.run(blind, env, 5000).total_reward
    checks = [[agent.check(0, action) for action in range(3)] for agent in (informed, blind)]
    assert checks[0] == checks[1] and np.any(checks)


@pytest.mark.parametrize("learner", ["OLRM2, tight", "OLRM, tight", "UCRL2"])
def test_learnt_rewards_owe_nothing_to_the_given_ones(learner):
    P = np.ones((1, 2, 1))
    agent = ALL[learner](fo.MDP.from_dense(P, [[9, -1]]), 0, learn_rewards=True, reward_range=(-1, 9))
    random = np.random.default_rng(0)
    for _ in range(3000):
        action = agent.act(0)
        agent.observe(0, action, random.uniform(-1, 1) + 7 * action, 0)
    assert agent.memory.tallies["count"][1] > 2500 and not agent.flagged


@pytest.mark.parametrize("learner", ALL)
def test_learners_cope_with_terminal_states_and_costs(learner):
    env = fo.Environment(grid_world(2, 2, step_cost=0.1, episodic=True), horizon=5)
    agent = ALL[learner](env.known(), 0)
    result = fo.run(agent, env, 200_000, points=4)
    assert agent.act(env.mdp.n_states - 1) == -1 and not result.flagged
    if learner == "OLRM, tight":
        assert np.diff(result.regret_curve)[-1] / 50_000 < 0.002


def test_a_trap_that_nature_can_hold_shut_is_avoided_once_flagged():
    """State 1 pays 0.1 and may never let go. State 0 pays 0.5 for staying, and 1 for going there."""
    P = np.array([[[1, 0], [0, 1]], [[1, 0], [1, 0]]])
    known = fo.MDP.from_dense(P, [[0.5, 1], [0.1, -np.inf]]).with_uncertainty({(1, 0): fo.Simplex([0, 1])})
    agent = fo.OLRM2(known, bounds="tight")
    assert agent.act(0) == 1
    for successor in [0] * 1000 + [1] * 20:
        agent.observe(1, 0, 0.1, successor)
    assert agent.act(0) == 0 and agent.plan.gain == pytest.approx([0.5, 0.1])


def test_the_seed_breaks_ties():
    known = fo.MDP.from_dense(np.ones((1, 3, 1)), [[0.5, 0.4, 0.5]])
    assert {fo.OLRM2(known, seed=seed).act(0) for seed in range(20)} == {0, 2}


@pytest.mark.parametrize("learner", ALL)
@pytest.mark.parametrize(
    ("transition", "cause"),
    [
        ((0, 0, 0.0, 3), "state 0, action 0: the given set rules out the observed move to state 3"),
        ((0, 1, 0.0, 1), "state 0, action 1: the given set rules out"),
        ((0, 0, 7.0, 1), "outside the learner's range"),
        ((0, 0, np.nan, 1), "finite"),
        ((0, 0, "1", 1), "finite"),
        ((0, 5, 0.0, 1), "state 0 has no action 5"),
        ((1, 1, 0.0, 0), "state 1 has no action 1"),
        ((-1, 0, 0.0, 1), "from 0 to 3"),
        ((0, 0, 0.0, 4), "the next state"),
        ((0, 0, 0.0, 1.5), "the next state"),
    ],
)
def test_a_bad_observation_is_refused_and_changes_nothing(learner, transition, cause):
    env = fo.Environment(gamble())
    agent, twin = (ALL[learner](env.mdp, 0, learn_rewards=True) for _ in range(2))
    with pytest.raises(ValueError, match=cause):
        agent.observe(*transition)
    assert fo.run(agent, env, 50).total_reward == fo.run(twin, env, 50).total_reward
    assert agent.memory.tallies.tobytes() == twin.memory.tallies.tobytes() and agent.steps == 50


def test_the_compiled_loop_refuses_a_move_that_is_ruled_out():
    agent = fo.OLRM2(gamble().with_uncertainty({(0, 0): fo.Simplex([1])}))
    with pytest.raises(fo.ModelError, match=r"state 0, action 0.*state 2"):
        fo.run(agent, fo.Environment(gamble()), 1000)
    assert agent.steps == agent.memory.tallies["count"].sum() and agent.act(0) == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda known: fo.OLRM2(known, delta=0), "delta"),
        (lambda known: fo.UCRL2(known, delta=np.nan), "delta"),
        (lambda known: fo.OLRM2(known, bounds="loose"), "bounds"),
        (lambda known: fo.OLRM2(known, seed=-1), "seed"),
        (lambda known: fo.OLRM2(known, reward_range=(1, 1)), "reward_range"),
        (lambda known: fo.OLRM2(known, reward_range=(0, 0.5)), "does not hold"),
        (lambda known: fo.OLRM(known, 0), "horizon"),
        (lambda known: fo.OLRM(known, 10**12), "limit"),
        (lambda known: fo.OLRM2(np.ones(3)), "MDP"),
        (lambda known: fo.OLRM2(known).act(6), "from 0 to 5"),
        (lambda known: fo.FixedPolicy(known, [0, 1, 2, 0, 0, 0]), "state 2 has no action 2"),
        (lambda known: fo.Minimax(known), "Environment"),
    ],
)
def test_bad_arguments_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make(riverswim())
