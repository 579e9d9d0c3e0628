"""Sweeps give what single runs give, wherever they run and however often they are stopped."""

import os
import subprocess
import sys
import threading
import time
from functools import partial
from importlib import import_module

import numpy as np
import psutil
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, paper_example, riverswim
from fastolrm.experiments import sweeps


def assert_same(runs, expected):
    assert list(runs) == list(expected)
    for key, result in runs.items():
        assert np.array_equal(result.times, expected[key].times)
        assert np.array_equal(result.regret_curve, expected[key].regret_curve)
        assert np.array_equal(result.expected_regret_curve, expected[key].expected_regret_curve)
        assert np.array_equal(result.episode_returns, expected[key].episode_returns)
        assert result.flagged == expected[key].flagged


def constant(action):
    class Constant:
        def __init__(self, known, seed):
            self.known = known

        def act(self, state):
            return action

        def observe(self, *transition):
            pass

    return Constant


def tiring_adversary():
    """It keeps state, which must not pass from run to run."""
    calls = []

    def choose(step, state, action, random):
        calls.append(step)
        return {1: (2, 4), 4: (6, 7)}[state][len(calls) > 100]

    choose.pairs = [(1, 0), (4, 0)]
    return choose


LEARNERS = {"tight": "olrm2-tight", "ucrl2": "ucrl2:delta=0.1", "own": partial(fo.OLRM2, delta=0.2)}
FACTORIES = {
    "tight": partial(fo.OLRM2, bounds="tight"),
    "ucrl2": partial(fo.UCRL2, delta=0.1, learn_rewards=False),
    "own": LEARNERS["own"],
}


def environments():
    return {
        "river": fo.Environment(riverswim()),
        "random": fo.Environment(garnet(10).with_uncertainty(fo.L1Ball(0.3, "listed")), adversary=fo.RandomMembers()),
        "python": fo.Environment(paper_example().mdp, adversary=tiring_adversary()),
    }


@pytest.fixture(scope="module")
def single_runs():
    runs = {}
    for place in environments():
        for name, factory in FACTORIES.items():
            for seed in (3, 7):
                env = environments()[place]
                runs[name, place, seed] = fo.run(factory(env.known(), seed=seed), env, 3000, seed, points=200)
    assert runs["tight", "python", 3].flagged
    return runs


@pytest.mark.parametrize("workers", [1, 2])
def test_local_processes_give_the_single_runs(single_runs, workers):
    assert_same(fo.sweep(LEARNERS, environments(), 3000, [3, 7], workers=workers).runs, single_runs)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_local_results(single_runs, tmp_path):
    distributed = pytest.importorskip("distributed")
    unserved = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, local_directory=tmp_path, **unserved) as cluster:
        remote = fo.sweep(LEARNERS, environments(), 3000, [3, 7], scheduler=cluster.scheduler_address, folder=tmp_path)
        assert cluster.scheduler.n_tasks == len(single_runs)
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in family if not has_ended(process) for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert_same(remote.runs, single_runs)
    again = fo.sweep(LEARNERS, environments(), 3000, [3, 7], folder=tmp_path)
    assert again.n_reused == len(single_runs)
    assert_same(again.runs, single_runs)


SCRIPT = """
import os, time
import fastolrm as fo

def learner(known, seed):
    if seed == 3 and os.path.exists("stall"):
        time.sleep(600)
    return fo.UCRL2(known, seed=seed)

result = fo.sweep(learner, "riverswim", 2000, 6, folder="runs", workers=1)
result.to_csv("curves.csv")
print(result.n_reused)
"""


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_sweep_resumes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "stall").touch()
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as first:
        try:
            wait_until(lambda: first.poll() is not None or len(list(tmp_path.glob("runs/*.npz"))) == 3)
            workers = psutil.Process(first.pid).children()
        finally:
            first.kill()
    wait_until(lambda: all(map(has_ended, workers)))
    (tmp_path / "stall").unlink()
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "3\n"
    env = fo.Environment(riverswim())
    runs = {
        sweeps.RunKey("learner", "riverswim", seed): fo.run(
            fo.UCRL2(env.known(), seed=seed), env, 2000, seed, points=200
        )
        for seed in range(6)
    }
    fo.SweepResult(runs, told="rewards").to_csv(tmp_path / "unbroken.csv")
    assert (tmp_path / "curves.csv").read_text() == (tmp_path / "unbroken.csv").read_text()


@pytest.mark.parametrize(
    "change",
    [
        {"learners": {"mine": constant(1)}},
        {"environments": {"river": riverswim(5)}},
        {"environments": {"river": fo.Environment(riverswim(), start=1)}},
        {"environments": {"river": fo.Environment(riverswim(), horizon=9)}},
        {"steps": 101},
        {"seeds": [2, 3]},
        {"points": 5},
        {"tell_transitions": True},
        {"told": "nothing"},
        {"told": "supports"},
        {"max_episodes": 5},
    ],
)
def test_other_settings_are_never_mixed_in(change, tmp_path, in_threads):
    settings = {"learners": {"mine": constant(0)}, "environments": {"river": riverswim()}, "steps": 100, "seeds": 2}
    fo.sweep(**settings, folder=tmp_path)
    assert fo.sweep(**settings | change, folder=tmp_path).n_reused == 0
    assert fo.sweep(**settings | {"learners": {"renamed": constant(0)}, "seeds": 3}, folder=tmp_path).n_reused >= 2


def test_edited_and_damaged_files_mean_new_runs(tmp_path, in_threads):
    again = partial(fo.sweep, constant(1), tmp_path / "model.json", 100, 3, folder=tmp_path / "runs")
    fo.save(riverswim(), tmp_path / "model.json")
    first = again()
    for file, size in zip(sorted(tmp_path.glob("runs/*")), (0, 300), strict=False):
        os.truncate(file, size)
    mended = again()
    assert mended.n_reused == 1
    assert_same(mended.runs, first.runs)
    fo.save(riverswim(3), tmp_path / "model.json")
    assert again().n_reused == 0


@pytest.mark.parametrize("told", [False, True])
def test_true_transitions_are_told_only_on_request(told, in_threads):
    truth = riverswim().with_uncertainty({(2, 1): fo.Simplex([1, 3])})

    def learner(known, seed):
        assert np.array_equal(known.rewards, truth.rewards)
        assert known.successors[known.row(5)].tolist() == [1, 3]
        if not told:
            assert (np.delete(known.radii, 5) == 2).all() and (np.delete(np.diff(known.row_start), 5) == 1).all()
        return constant(int(np.array_equal(known.probabilities, truth.probabilities)))(known, seed)

    result = fo.sweep(learner, fo.Environment(truth, adversary=fo.WorstReply()), 100, 1, tell_transitions=told)
    assert result.summary()[0].total_reward == pytest.approx(0 if told else 0.5)


def test_a_failure_names_its_run_and_keeps_the_finished_ones(tmp_path):
    def learner(known, seed):
        return constant(5 if seed == 2 else 0)(known, seed)

    with pytest.raises(ValueError, match="learner in riverswim, seed 2: state 0 has no action 5"):
        fo.sweep(learner, "riverswim", 100, 3, folder=tmp_path, workers=1)
    assert fo.sweep(learner, "riverswim", 100, 2, folder=tmp_path).n_reused == 2


def test_workers_run_a_users_module_as_it_is_now(tmp_path, monkeypatch):
    source = "import fastolrm as fo\nACTION = 1\ndef make(known, seed):\n    return fo.FixedPolicy(known, [ACTION] * 6)"
    (tmp_path / "my_sweep_agents.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    module = import_module("my_sweep_agents")
    module.ACTION = 0
    assert fo.sweep(module.make, "riverswim", 100, 1).summary()[0].total_reward == pytest.approx(0.5)


def test_episodic_learners_and_baselines_get_the_horizon(in_threads):
    env = fo.Environment(riverswim(3), horizon=8)
    runs = fo.sweep(["olrm", "robust", "minimax"], {"short": env}, 800, 1, tell_transitions=True, points=1000).runs
    agents = {"olrm": fo.OLRM(env.mdp, 8), "robust": fo.StandardRobust(env.mdp, 8), "minimax": fo.Minimax(env)}
    assert_same(runs, {(name, "short", 0): fo.run(agent, env, 800) for name, agent in agents.items()})


def test_a_worker_with_another_version_is_refused(in_threads, monkeypatch):
    monkeypatch.setattr(sweeps, "library_fingerprint", lambda: threading.current_thread().name)
    with pytest.raises(ValueError, match="another version"):
        fo.sweep("ucrl2", "riverswim", 10, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"learners": "ucrl3"}, "no learner 'ucrl3'.*ucrl2"),
        ({"learners": "ucrl2:detla=0.1"}, "detla.*it takes.*delta"),
        ({"learners": "ucrl2:0.1"}, "option=value"),
        ({"learners": "ucrl2:seed=1"}, "the sweep sets seed"),
        ({"learners": "olrm"}, "horizon"),
        ({"learners": "no_such_module.agent"}, "cannot import"),
        ({"learners": []}, "at least one learner"),
        ({"learners": ["ucrl2", "ucrl2"]}, "given twice"),
        ({"learners": lambda known: None}, "seed"),
        ({"learners": fo.UCRL2(riverswim())}, "factory"),
        ({"learners": partial(lambda lock, known, seed: None, threading.Lock())}, "cannot be sent"),
        ({"environments": "riverswin"}, "neither a file nor.*riverswim"),
        ({"environments": "garnet"}, "missing.*n_states"),
        ({"environments": "garnet:n_states=1e12"}, "limit"),
        ({"environments": 3}, "must be a name"),
        ({"environments": "gym:NoSuchPlace-v0"}, "gym:NoSuchPlace-v0: Gymnasium cannot make it"),
        ({"environments": "gym:FrozenLake-v1:slipery=false"}, "slipery"),
        ({"environments": "gym:Blackjack-v1"}, "no toy-text table"),
        ({"told": "all"}, "told must be one of"),
        ({"told": "nothing", "tell_transitions": True}, "cannot go with"),
        ({"told": "nothing", "learners": "robust"}, "cannot learn rewards"),
        ({"told": "nothing", "learners": "ucrl2:learn_rewards=false"}, "must learn the rewards"),
        ({"steps": 0}, "steps"),
        ({"seeds": 0}, "at least one seed"),
        ({"seeds": [1, 1]}, "only once"),
        ({"seeds": [-1]}, "seed"),
        ({"seeds": 10**12}, "limited"),
        ({"workers": 0}, "workers"),
        ({"workers": 2, "scheduler": "unused"}, "cannot go with"),
    ],
)
def test_bad_settings_are_named(change, cause, in_threads):
    with pytest.raises(ValueError, match=cause):
        fo.sweep(**{"learners": "ucrl2", "environments": "riverswim", "steps": 100, "seeds": 1} | change)
