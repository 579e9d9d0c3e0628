import json
import sys

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.cli import main
from fastolrm.environments import controlled_queue, riverswim


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_files_adversaries_and_options_reach_the_runs(tmp_path, capsys):
    fo.save(riverswim(4), "river.json")
    queue = "controlled_queue:n_states=5,service_rates=[0.2,0.5]"
    command = f"learn -l ucrl2:delta=0.2 -e river.json -e {queue} --steps 2e3 --seeds 1 --workers 1 --start 1"
    command += " --adversary switch:at=500 --l1 0.2 --support listed"
    main([*command.split(), "--json"])
    adversary, models = (
        fo.Schedule([(500, "best"), (None, "worst")]),
        [riverswim(4), controlled_queue(5, 0.3, [0.2, 0.5])],
    )
    for row, mdp in zip(json.loads(capsys.readouterr().out), models, strict=True):
        env = fo.Environment(mdp.with_uncertainty(fo.L1Ball(0.2, "listed")), 1, adversary=adversary)
        assert row["regret"] == fo.run(fo.UCRL2(env.known(), 0.2, learn_rewards=False), env, 2000).regret
    assert {path.name for path in (tmp_path / "sweep").iterdir()} == {"curves.csv", "flags.csv", "regret.png", "runs"}
    main(command.split())
    assert "from 2 runs (2 found there)" in capsys.readouterr().out


def test_a_factory_from_the_users_module(tmp_path, capsys):
    source = "import fastolrm as fo\ndef make(known, seed, action):\n    return fo.FixedPolicy(known, [action] * 6)\n"
    (tmp_path / "my_learn_agents.py").write_text(source)
    main(
        ["learn", "-l", "my_learn_agents.make:action=0", "-e", "riverswim", "--steps", "1000", "--seeds", "1", "--json"]
    )
    assert json.loads(capsys.readouterr().out)[0]["regret"] == pytest.approx(428.622 - 5, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-e missing.json", "neither a file nor"),
        ("-e riverswim --steps 1.5", "steps must be a whole number"),
        ("-e riverswim --start 6", "start"),
        ("-e riverswim --adversary random", "add --l1"),
        ("-e riverswim --l1 0.1 --support all", "needs --adversary"),
        ("-e riverswim --l1 0.1 --adversary random", "go together"),
        ("-e paper --adversary nobody", "no adversary 'nobody'"),
        ("-e paper --adversary switch", "missing a required argument: 'at'"),
    ],
)
def test_faults_end_in_one_line_and_write_nothing(arguments, cause, capsys, tmp_path):
    with pytest.raises(SystemExit) as stop:
        main(["learn", "-l", "ucrl2", *arguments.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code and cause in line
    assert not list(tmp_path.iterdir())


def test_a_file_that_ends_too_soon_is_no_interruption(tmp_path, capsys):
    (tmp_path / "my_broken_agents.py").write_text("import pickle\nweights = pickle.loads(b'')\n")
    with pytest.raises(SystemExit) as stop:
        main(["learn", "-l", "my_broken_agents.make", "-e", "riverswim"])
    assert stop.value.code == 1
    assert capsys.readouterr().err == "fastolrm: error: a file or a stream ended too soon: Ran out of input\n"


@pytest.mark.parametrize("is_marked", [False, True])
def test_costs_are_minimised(is_marked, capsys):
    arms = fo.MDP.from_dense([[[1], [1]]], [[3, 1]])
    fo.save(arms.as_costs() if is_marked else arms, "arms.json")
    command = "learn -l olrm2 -e arms.json --steps 100 --seeds 1 --json" + " --minimize" * (not is_marked)
    main(command.split())
    (row,) = json.loads(capsys.readouterr().out)
    assert row["total_reward"] == 100 and row["regret"] == pytest.approx(0, abs=1e-6)


def test_a_start_chooses_among_initial_states(capsys):
    fo.save(fo.MDP.from_dense(np.eye(3)[:, None], [0, 0, 1]).with_labels({"init": [1, 2]}), "two.json")
    command = ["learn", "-l", "robust", "-e", "two.json", "--steps", "10", "--seeds", "1", "--json"]
    with pytest.raises(SystemExit):
        main(command)
    assert "--start" in capsys.readouterr().err
    main([*command, "--start", "2"])
    assert json.loads(capsys.readouterr().out)[0]["total_reward"] == 10


@pytest.mark.parametrize("told", ["rewards", "nothing"])
def test_learners_get_the_same_information(told, capsys):
    command = "learn -l olrm2 -l ucrl2 -e garnet:n_states=20 --seeds 2 --workers 1 --json"
    main(command.split() + ["--told", told] * (told != "rewards"))
    olrm2, ucrl2 = json.loads(capsys.readouterr().out)
    assert olrm2["told"] == ucrl2["told"] == told
    assert (olrm2["expected_regret"] < 2000) == (ucrl2["expected_regret"] < 2000) == (told == "rewards")


def test_episodes_from_gymnasium_and_further_plots(tmp_path, capsys):
    pytest.importorskip("gymnasium")
    command = "learn -l minimax -e gym:CliffWalking-v1 --horizon 50 --start 24,36 --steps 1000 --seeds 1"
    main([*command.split(), "--plot", "episode_return", "--log", "x", "--json"])
    (row,) = json.loads(capsys.readouterr().out)
    assert -13 < row["episode_return"] < -12 and (tmp_path / "sweep/episode_return.png").exists()
