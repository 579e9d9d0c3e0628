"""What a sweep tells its learners, and what it reports about episodes and expected regret."""

import csv
import pickle
import sys
from functools import partial

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import contest, garnet, riverswim
from fastolrm.experiments import catalogue, sweep_progress, sweeps
from fastolrm.solvers import progress

pytestmark = pytest.mark.usefixtures("in_threads")
# In state 0, action 0 ends the episode for 1, and action 1 for 3. They take a step each.
ARMS = fo.MDP.from_transitions(2, [0, 0], [0, 1], [1, 1], [1, 1], [1, 3])


def poorer_arm(known, seed):
    return fo.FixedPolicy(known, [0, -1])


def with_support(seed):
    """Models that share their supports and the range of their rewards, and nothing else."""
    random, support = np.random.default_rng(seed), np.random.default_rng(0).random((4, 2, 4)) < 0.5
    P, R = (support | np.eye(4, dtype=bool)[:, None]) * random.uniform(0.1, 1, (4, 2, 4)), random.uniform(-1, 2, (4, 2))
    R[0] = -1, 2
    return P / P.sum(axis=2, keepdims=True), R


def test_a_known_model_holds_only_what_is_told():
    (P, R), (other_P, other_R) = with_support(1), with_support(2)

    def known(P, R, told):
        return pickle.dumps(fo.Environment(fo.MDP.from_dense(P, R)).known(told))

    assert known(P, R, "nothing") == known(np.full_like(P, 0.25), other_R, "nothing")
    assert known(P, R, "rewards") == known(np.full_like(P, 0.25), R, "rewards") != known(P, other_R, "rewards")
    assert known(P, R, "supports") == known(other_P, R, "supports") != known(P, other_R, "supports")
    assert pickle.loads(known(P, R, "nothing")).reward_range == (-1, 2)
    agent = fo.OLRM2(pickle.loads(known(P, R, "supports")))
    assert all(agent.allows(*move) == (P[move] > 0) for move in np.ndindex(P.shape))


@pytest.mark.parametrize("told", ["nothing", "rewards", "supports", "everything"])
def test_the_adversarys_sets_are_always_told(told):
    mdp = fo.MDP.from_transitions(2, [0, 0, 0, 1], [0] * 4, [0, 0, 1, 0], [0.25, 0.25, 0.5, 1], [-3, 5, 0, 1])
    env = fo.Environment(mdp.with_uncertainty({(0, 0): fo.L1Ball(0.2, "listed")}), adversary=fo.WorstReply())
    known = env.known(told)
    assert known.radii[0] == 0.2 and known.probabilities[known.row(0)].tolist() == [0.25, 0.25, 0.5]
    assert fo.sweep("olrm2-tight", env, 500, 1, told=told).summary()[0].told == told


@pytest.mark.parametrize("told", ["nothing", "rewards", "supports"])
def test_every_learner_is_told_the_same(told):
    env = fo.Environment(fo.MDP.from_dense(*with_support(1)))
    learners = {"olrm2": "olrm2", "ucrl2": "ucrl2", "class": fo.UCRL2, "partial": partial(fo.UCRL2, delta=0.05)}
    result = fo.sweep(learners, {"env": env}, 2000, 1, told=told)
    options = {"learn_rewards": told == "nothing", "reward_range": (-1, 2)}
    for name in learners:
        agent = (fo.OLRM2 if name == "olrm2" else fo.UCRL2)(env.known(told), **options)
        assert result.runs[name, "env", 0].total_reward == fo.run(agent, env, 2000).total_reward
    assert told in str(result).splitlines()[-1] and told in result.plot().legends[0].get_title().get_text()


def test_told_nothing_shows_no_outcome_of_a_pair_without_a_set():
    mdp = fo.MDP.from_transitions(2, [0, 0, 1], [0] * 3, [1, 1, 0], [0.5, 0.5, 1], [-3, 5, 1])
    known = fo.Environment(mdp.with_uncertainty(fo.L1Ball(0.2, "listed"))).known("nothing")
    assert known.successors.tolist() == [0, 1] and not known.expected_rewards.any() and known.reward_range == (-3, 5)


def test_tables_and_stored_runs_have_episodes_and_expected_regret(tmp_path):
    places = {"arms": fo.Environment(ARMS, horizon=5, restart=True)}
    for n_reused in (0, 2):
        result = fo.sweep(poorer_arm, places, 100, 2, points=10, folder=tmp_path)
        (row,) = result.summary()
        assert result.n_reused == n_reused and (row.regret, row.expected_regret) == (200, 200)
        assert (row.episodes, row.episode_return, row.final_return) == (100, 1, 1)
        assert result.runs["poorer_arm", "arms", 0].episode_ends.tolist() == list(range(1, 101))
    result.to_csv(tmp_path / "curves.csv")
    _, origin, point, *_ = csv.reader((tmp_path / "curves.csv").read_text().splitlines())
    assert origin[7:] == ["0.0", "0", "", "rewards"] and point[7:] == ["20.0", "10", "1.0", "rewards"]
    assert result.plot(measure="episode_return").axes[0].lines[0].get_ydata().tolist() == [1] * 10


def test_the_final_return_is_that_of_the_last_tenth():
    class Late:
        def __init__(self, known, seed):
            self.steps = 0

        def act(self, state):
            return int(self.steps >= 95)

        def observe(self, *transition):
            self.steps += 1

    (row,) = fo.sweep(Late, fo.Environment(ARMS, restart=True), 100, 1, max_episodes=0).summary()
    assert (row.episode_return, row.final_return) == pytest.approx((1.1, 2))


def test_log_axes_hide_no_curve():
    env = fo.Environment(ARMS, restart=True)
    axes = fo.sweep(poorer_arm, env, 100, 2).plot(measure="expected_regret", log="xy").axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    result = fo.sweep([poorer_arm, "minimax"], env, 100, 1)
    assert result.plot(measure="expected_regret", log="y").axes[0].get_yscale() == "symlog"
    mixed = fo.sweep("minimax", [env, "riverswim"], 100, 1).plot(measure="episode_return", log="xy")
    assert [len(axes.lines[0].get_xdata()) for axes in mixed.axes] == [100, 0]
    for options, cause in (({"log": True}, "log must be"), ({"measure": "reward"}, "measure must be")):
        with pytest.raises(ValueError, match=cause):
            result.plot(**options)
    with pytest.raises(ValueError, match="no run has an episode_return"):
        fo.sweep("minimax", "riverswim", 10, 1).plot(measure="episode_return")


def test_a_gymnasium_name_gives_its_starts_and_time_limit():
    gymnasium = pytest.importorskip("gymnasium")
    name = max(key for key in gymnasium.registry if key.startswith("Taxi-v"))
    env = catalogue.environment(f"gym:{name}")
    assert (env.horizon, env.restart, np.count_nonzero(env.start)) == (200, True, 300)
    (row,) = fo.sweep("minimax", f"gym:{name}", 200_000, 1).summary()
    played = fo.run(fo.Minimax(env), gymnasium.make(name), 10_000).episode_returns
    assert row.episode_return == pytest.approx(env.minimax_return, abs=0.1) and row.expected_regret == 0
    assert played.mean() == pytest.approx(env.minimax_return, abs=0.4)
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False, max_episode_steps=5)
    assert catalogue.environment(lake).minimax_return == 0
    assert catalogue.environment("gym:FrozenLake-v1:is_slippery=false,max_episode_steps=6").minimax_return == 1


def test_a_worker_solves_each_environment_once(monkeypatch):
    solved = []
    monkeypatch.setattr(sweeps, "_LAST_CONTEST", {})
    monkeypatch.setattr(contest, "solve_average", lambda mdp, **_: solved.append(mdp.n_states) or fo.solve_average(mdp))
    fo.sweep(["minimax", "ucrl2"], [riverswim(3), garnet(10)], 10, 3)
    assert solved == [3, 10]


def test_a_sweeps_bar_moves_during_a_run(capsys):
    with sweep_progress.sweep_progress(100, 1, 3, is_local=True, is_quiet=False) as bar:
        sweep_progress.reporter(bar.file, 2)(40)
        bar.finish(0)
        bar.show()
    assert "240/400" in capsys.readouterr().err and not bar.file.exists()
    fo.sweep("minimax", "riverswim", 100, 2, progress=True)
    assert "200/200" in capsys.readouterr().err


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_run_shows_progress_on_a_terminal(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    env = fo.Environment(riverswim())
    fo.run(fo.Minimax(env), env, 70_000)
    assert ("32768/70000" in capsys.readouterr().err) == is_terminal
