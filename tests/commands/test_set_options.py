"""The options that give a model's pairs their sets."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import fastolrm as fo
from fastolrm.commands.solve import solve

BET = fo.MDP.from_pairs([[0.25, 0.5, 0.25]], [[0, 10, 20]], states=[0], actions=[0])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fo.save(BET, "bet.json")
    fo.save(BET.with_uncertainty(fo.KLBall(0.1)), "kl.json")
    for name, text in {"weights": "1\n2\n3\n", "places": "0, 0\n3, 4\n6 8\n", "ragged": "1\n2 3\n"}.items():
        (tmp_path / name).write_text(text)
    return lambda line: CliRunner().invoke(solve, f"{line} --horizon 1 --json".split())


@pytest.mark.parametrize(
    ("options", "value"),
    [
        ("--l1 0.4 --support listed --weights weights", 8),
        ("--linf 0.1", 8),
        ("--contamination 0.1 --support all", 9),
        (f"--kl {np.log(4)}", 0),
        ("--likelihood 0 --support listed", 10),
        ("--chi-square 0.08", 8),
        ("--wasserstein 0.5 --positions places", 9),
    ],
)
def test_each_set(run, options, value):
    assert json.loads(run(f"bet.json {options}").stdout)["value"][0][0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bet.json --kl 1 --linf 1", "--linf and --kl name different sets"),
        ("bet.json --likelihood 1", "--likelihood and --support go together"),
        ("bet.json --wasserstein 1", "--wasserstein and --positions go together"),
        ("bet.json --kl 1 --support all", "--support is only for --l1, --contamination, --likelihood"),
        ("bet.json --weights weights", "--weights is only for --l1"),
        ("bet.json --wasserstein 1 --positions ragged", "equally many on each line"),
        ("bet.json --kl nan", "nan is not a number"),
        ("bet.json --linf -1", "not in the range"),
        ("bet.json --contamination 1.5 --support all", "not in the range"),
        ("kl.json --chi-square 1", "would discard the uncertainty sets"),
    ],
)
def test_options_that_do_not_fit_are_refused(run, line, message):
    result = run(line)
    assert result.exit_code == 2 and message in result.output
