"""Starts, restarts, episode returns and the two kinds of regret, against closed forms and models restarted by hand."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.backends import get_backend
from fastolrm.environments import contest, garnet, riverswim
from fastolrm.environments.simulator import Simulator

CHAIN = fo.MDP.from_transitions(4, [0, 1, 2], [0, 0, 0], [1, 2, 3], [1, 1, 1], [1, 10, 100])
START = np.array([0.5, 0.2, 0.3, 0, 0])


def random_model(seed):
    """P, R and a model whose states 3 and 4 are terminal."""
    random = np.random.default_rng(seed)
    P, R = random.dirichlet([0.7] * 5, (5, 2)), random.uniform(-1, 2, (5, 2))
    return P, R, fo.MDP.from_dense(P, R, terminal=[3, 4])


def rate_by_hand(rows, rewards):
    """The reward per step of a chain on states 0 to 2 that restarts in place of entering 3 or 4."""
    chain = rows[:, :3] + np.outer(rows[:, 3:].sum(axis=1), START[:3])
    return np.linalg.lstsq(np.vstack([chain.T - np.eye(3), np.ones(3)]), [0, 0, 0, 1], rcond=None)[0] @ rewards


class Diary:
    """A user's agent that plays as another, and notes all that it is told."""

    def __init__(self, agent):
        self.agent, self.act, self.notes = agent, agent.act, []

    def observe(self, *transition):
        self.notes.append(transition)
        self.agent.observe(*transition)

    def end_episode(self, terminated):
        self.notes.append(terminated)
        self.agent.end_episode(terminated)


def test_a_restart_takes_no_step_and_the_horizon_is_a_time_limit():
    agent = Diary(fo.FixedPolicy(CHAIN, [0, 0, 0, -1]))
    result = fo.run(agent, fo.Environment(CHAIN, start=1, horizon=3, restart=True), 5)
    assert agent.notes == [(1, 0, 10, 2), (2, 0, 100, 3), True] * 2 + [(1, 0, 10, 2)]
    assert (result.episode_returns.tolist(), result.episode_ends.tolist()) == ([110, 110], [2, 4])
    assert result.episode_curve.tolist() == [0, 0, 1, 1, 2, 2] and not result.regret_curve.any()
    agent.notes.clear()
    result = fo.run(agent, fo.Environment(CHAIN, horizon=2, restart=True), 2)
    assert agent.notes == [(0, 0, 1, 1), (1, 0, 10, 2), False] and result.episode_returns.tolist() == [11]
    assert not result.episode_returns.flags.writeable and not result.episode_ends.flags.writeable


def test_only_a_method_that_takes_terminated_is_told_it():
    calls = []

    class Plain(fo.FixedPolicy):
        def end_episode(self):
            calls.append("plain")

    class PassesOn(fo.FixedPolicy):
        def end_episode(self, **options):
            calls.append(options)

    for kind in (Plain, PassesOn):
        fo.run(kind(CHAIN, [0, 0, 0, -1]), fo.Environment(CHAIN, horizon=5), 5)
    assert calls == ["plain", {"terminated": True}]


@pytest.mark.parametrize("start", [{"a": 0.25, "c": 0.75}, [0.25, 0, 0.75, 0], np.array([0.25, 0, 0.75, 0])])
def test_starts_follow_their_distribution(start):
    env = pickle.loads(pickle.dumps(fo.Environment(CHAIN.with_names(list("abcd")), start, restart=True)))
    returns = fo.run(fo.Minimax(env), env, 150_000).episode_returns
    assert set(returns) == {100, 111} and np.mean(returns == 111) == pytest.approx(0.25, abs=0.006)
    assert env.minimax_rate == pytest.approx(102.75 / 1.5)
    assert not np.array_equal(returns[:1000], returns[-1000:])


@pytest.mark.parametrize("costs", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_rate_with_restarts_is_the_minimax_over_all_strategies(seed, costs):
    P, R, mdp = random_model(seed)
    corners = np.random.default_rng(seed).dirichlet([0.5] * 5, 3)
    mdp = mdp.with_uncertainty({(state, 0): fo.Vertices(corners, range(5)) for state in (0, 1)})
    env = fo.Environment(mdp.as_costs() if costs else mdp, START, adversary=fo.WorstReply(), restart=True)
    best, worst = (min, max) if costs else (max, min)

    def guaranteed(policy):
        options = [corners if state < 2 and action == 0 else [P[state, action]] for state, action in enumerate(policy)]
        return worst(rate_by_hand(np.array(rows), R[range(3), policy]) for rows in itertools.product(*options))

    assert env.minimax_rate == pytest.approx(best(map(guaranteed, itertools.product([0, 1], repeat=3))), abs=1e-7)
    result = fo.run(fo.FixedPolicy(mdp, [0, 0, 1, -1, -1]), env, 10**6)
    assert result.total_reward / 10**6 == pytest.approx(guaranteed((0, 0, 1)), abs=0.004)
    assert result.expected_regret > result.regret - 4000
    stubborn = fo.Environment(env.mdp, START, adversary=fo.Schedule([(None, "worst")]), restart=True)
    result = fo.run(fo.FixedPolicy(mdp, [0, 0, 1, -1, -1]), stubborn, 10**6)
    assert result.expected_regret == pytest.approx(result.regret, abs=4000)
    assert fo.run(fo.Minimax(env), env, 1000).expected_regret == 0


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("adversary", [None, fo.WorstReply()])
def test_regret_with_a_horizon_is_per_episode(restart, adversary):
    mdp, policy = random_model(0)[2].with_uncertainty(fo.L1Ball(0.5, "listed")), [0, 1, 0, -1, -1]
    env = fo.Environment(mdp, START, 4, adversary, restart)
    best = START @ fo.solve_finite_horizon(env.true_model, 4).value[0]
    own = START @ fo.evaluate_policy(env.true_model, policy, horizon=4).value[0]
    result = fo.run(fo.FixedPolicy(mdp, policy), env, 10**6)
    n = len(result.episode_returns)
    assert env.minimax_return == pytest.approx(best) and (n > 250_000 if restart else n == 250_000)
    assert result.episode_returns.mean() == pytest.approx(own, abs=0.01)
    assert result.regret == pytest.approx(n * best - result.episode_returns.sum())
    if adversary is None:
        gaps = np.diff(result.expected_regret_curve)
        assert abs(result.expected_regret - n * (best - own)) < 4 * gaps.std() * np.sqrt(len(gaps))


@pytest.mark.parametrize("adversary", [None, fo.WorstReply(), fo.Schedule([(7, "best"), (5, "worst")], repeat=True)])
@pytest.mark.parametrize(("horizon", "restart"), [(3, False), (3, True), (None, True)])
def test_both_drivers_and_back_ends_see_the_same_episodes(horizon, restart, adversary, monkeypatch):
    monkeypatch.setattr("fastolrm.experiments.drivers.BLOCK", 64)
    mdp = random_model(1)[2].with_uncertainty(fo.L1Ball(0.5, "listed"))
    env, outcomes = fo.Environment(mdp, START, horizon, adversary, restart), []
    for backend, stepwise in itertools.product(["numba", "reference"], [False, True]):
        agent = fo.FixedPolicy(mdp, [1, 0, 0, -1, -1], backend)
        if stepwise:
            agent.act = lambda state, act=agent.act: act(state)
        result = fo.run(agent, env, 500, points=30)
        arrays = result.reward_curve, result.expected_regret_curve, result.episode_returns, result.episode_ends
        outcomes.append([array.tolist() for array in arrays])
        done = result.episode_ends.searchsorted(result.times, "right")
        assert result.episode_curve.tolist() == done.tolist()
        assert result.return_curve == pytest.approx(np.append(0, result.episode_returns.cumsum())[done])
    assert all(outcome == outcomes[0] for outcome in outcomes)


def test_expected_regret_sums_the_gaps_of_the_pairs_played():
    env = fo.Environment(garnet(6, 3, 3))
    solution, agent = fo.solve_average(env.mdp), Diary(fo.UCRL2(env.known()))
    result = fo.run(agent, env, 300, points=300)
    gaps = [solution.bias[state] - solution.q[3 * state + action] for state, action, _, _ in agent.notes]
    assert result.expected_regret_curve[1:] == pytest.approx(np.cumsum(gaps), abs=1e-5) and sum(gaps) > 10
    assert len(result.episode_returns) == 0


def test_a_lost_gain_counts_at_every_later_step():
    """State 0 pays 1 for staying, and 5 for falling into state 1, which pays 0.25 for ever."""
    mdp = fo.MDP.from_dense([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[1, 5], [0.25, 0.25]])
    result = fo.run(fo.FixedPolicy(mdp, [1, 0]), fo.Environment(mdp), 1000, points=2)
    assert np.diff(result.expected_regret_curve)[-1] == pytest.approx(0.75 * 500)
    assert result.expected_regret == pytest.approx(result.regret, abs=5)
    env = fo.Environment(mdp, start=[0.5, 0.5])
    runs = [fo.run(fo.Minimax(env), env, 100, seed) for seed in range(8)]
    assert {round(run.minimax_rate, 6) for run in runs} == {0.25, 1} and env.minimax_rate == pytest.approx(0.625)
    assert all(abs(run.regret) < 1e-5 and run.expected_regret == 0 for run in runs)


def test_too_many_episodes_leave_only_their_curves():
    env = fo.Environment(CHAIN, restart=True)
    assert len(fo.run(fo.Minimax(env), env, 30, max_episodes=10).episode_returns) == 10
    result = fo.run(fo.Minimax(env), env, 30, max_episodes=9)
    assert (result.episode_curve[-1], result.return_curve[-1]) == (10, 1110)
    with pytest.raises(ValueError, match="10 episodes; raise max_episodes"):
        _ = result.episode_returns


@pytest.mark.parametrize("horizon", [None, 100])
def test_the_label_terminated_ends_episodes(horizon):
    lake = pytest.importorskip("gymnasium").make("FrozenLake-v1", is_slippery=False)
    env = fo.Environment(fo.MDP.from_gymnasium(lake), horizon=horizon, restart=True)
    assert (env.minimax_return, env.minimax_rate) == ((1, None) if horizon else (None, pytest.approx(1 / 6)))
    assert set(fo.run(fo.Minimax(env), env, 600).episode_returns) == {1}


@pytest.mark.parametrize("learner", [fo.OLRM2, fo.UCRL2])
@pytest.mark.parametrize("options", [{"restart": True}, {"horizon": 5}])
def test_average_reward_is_refused_where_ending_earns_nothing(learner, options):
    env = fo.Environment(CHAIN.as_costs(), **options)
    agent = learner(env.known())
    with pytest.raises(ValueError, match="use OLRM"):
        fo.run(agent, env, 10)
    assert agent.steps == 0
    assert fo.run(agent, fo.Environment(env.mdp), 10).total_reward == 111
    assert fo.run(learner(CHAIN), fo.Environment(CHAIN, **options), 3).total_reward == 111


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": [0.5, 0.6, 0, 0]}, "sum to 1"),
        ({"start": [0.5, 0.5]}, "one value per state"),
        ({"start": [2, 3], "restart": True}, "terminal state 3"),
        ({"restart": "no"}, "restart"),
        ({"mdp": riverswim(), "restart": True}, "no episode would ever end"),
    ],
)
def test_bad_episodes_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fo.Environment(**{"mdp": CHAIN} | options)


@pytest.mark.parametrize("horizon", [None, 30])
@pytest.mark.parametrize("adversary", [fo.WorstReply(), fo.Schedule([(None, "worst")]), fo.RandomMembers()])
def test_an_adversary_cannot_reopen_an_ended_episode(adversary, horizon):
    """Its sets reach every state, also from the holes."""
    lake = fo.MDP.from_gymnasium(pytest.importorskip("gymnasium").make("FrozenLake-v1", is_slippery=False))
    env = fo.Environment(lake.with_uncertainty(fo.L1Ball(0.1, "all")), None, horizon, adversary, restart=True)
    result = fo.run(fo.Minimax(env), env, 10**6)
    assert result.expected_regret == 0 and result.regret < 1000 and len(result.episode_returns) > 10**5
    if isinstance(adversary, fo.WorstReply):
        assert abs(result.regret) < 1000


def test_an_environment_is_solved_once(monkeypatch):
    calls = []
    monkeypatch.setattr(contest, "solve_average", lambda mdp, **options: calls.append(1) or fo.solve_average(mdp))
    env = fo.Environment(riverswim())
    for seed in range(2):
        fo.run(fo.Minimax(env), env, 10, seed)
    assert env.maximax.gain[0] == env.minimax_rate and len(calls) == 1


def test_a_simulator_takes_less_memory_than_its_model():
    def simulator(env):
        return Simulator(env._contest, None, np.random.default_rng(0), get_backend(None))

    simulator(fo.Environment(garnet(20)))
    env = fo.Environment(garnet(10_000))
    tracemalloc.start()
    simulator(env)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < env.mdp.nbytes


def test_an_outcome_of_probability_0_is_never_drawn():
    mdp = fo.MDP.from_dense([[[0.3, 0.7, 0]]] * 3, [0, 0, 0]).with_uncertainty(fo.Simplex([0, 1, 2]))
    simulator = Simulator(fo.Environment(mdp)._contest, None, np.random.default_rng(0), get_backend(None))
    assert simulator.move(0, 0, 1.0)[1] == 1
