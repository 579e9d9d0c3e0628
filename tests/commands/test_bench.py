"""`fastolrm bench`, on a clock that only the tests move."""

import json
import shutil
from itertools import chain, cycle, repeat
from pathlib import Path

import numpy as np
import pytest

import fastolrm as fo
from fastolrm import timing
from fastolrm.cli import main
from fastolrm.commands.solve_options import Problem
from fastolrm.commands.value_digest import MOST_BLOCKS, digest_of, movement
from tests.formats.models import STORED

COIN = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
SAVE, AGAINST = (f"coin.json --discount 0.9 --{verb} base.json" for verb in ("save", "against"))


class Clock:
    """Each solve takes the next of `durations`, and nothing else takes any time."""

    def __init__(self):
        self.now, self.durations = 0.0, repeat(1.0)


@pytest.fixture(autouse=True)
def clock(monkeypatch, tmp_path):
    clock, solve = Clock(), Problem.solve

    def timed_solve(problem):
        clock.now += next(clock.durations)
        return solve(problem)

    monkeypatch.setattr(timing, "perf_counter", lambda: clock.now)
    monkeypatch.setattr(Problem, "solve", timed_solve)
    monkeypatch.setenv("FASTOLRM_BACKEND", "reference")
    monkeypatch.chdir(tmp_path)
    fo.save(COIN, "coin.json")
    return clock


@pytest.fixture
def bench(capsys):
    def run(arguments, status=0):
        try:
            main(["bench", *arguments.split()])
            found = 0
        except SystemExit as stop:
            found = stop.code
        output = capsys.readouterr()
        assert found == status, output
        return output.err if status else output.out

    return run


def stored():
    return json.loads(Path("base.json").read_text())


def test_a_baseline_holds_the_warm_time_and_the_answer(bench, clock):
    clock.durations = chain([60, 9], [3, 2, 7])  # compiling, and the run that measures memory
    assert "coin.json: 2 s" in bench(SAVE)
    (model,), result = stored()["models"], fo.solve_discounted(COIN, 0.9)
    assert (model["seconds"], model["noise"]) == (2, 1) and model["peak_bytes"] > 0
    assert (model["iterations"], model["method"]) == (result.iterations, result.method)
    assert np.all(model["values"]["lower"] <= np.array([4.5, 5.5]))
    np.testing.assert_allclose(model["values"]["upper"], [4.5, 5.5], atol=2e-8)
    assert stored()["version"] == 1 and stored()["options"] == {"--discount": 0.9, "--backend": "reference"}


@pytest.mark.parametrize(
    ("before", "after", "more", "status"),
    [
        ([1], [0.5], "", 0),
        ([1], [1.2], "", 0),
        ([1], [1.3], "", 3),
        ([1], [1.3], "--factor 1.5", 0),
        ([1, 1.5, 1.5], [1.7], "", 0),  # within the baseline's noise
        ([1, 1.5, 1.5], [1.8], "", 3),
        ([1e-5], [5e-5], "", 0),
    ],
)
def test_only_a_slowdown_beyond_the_noise_fails(before, after, more, status, bench, clock):
    clock.durations = cycle(before)
    bench(f"{SAVE} --seconds 0")
    clock.durations = cycle(after)
    assert ("coin.json: slower" if status else "No regression") in bench(f"{AGAINST} --seconds 0 {more}", status)


def test_a_busy_spell_is_no_regression(bench, clock):
    bench(SAVE)
    clock.durations = chain([5] * 8, repeat(1))  # it lasts for two rounds
    assert "1.00 times the baseline's time" in bench(AGAINST)


def test_moved_values_fail_and_keep_the_baseline(bench, monkeypatch):
    bench(SAVE)
    before, solve = stored(), Problem.solve

    def wrong(problem):
        problem.mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1 + 1e-6])
        return solve(problem)

    monkeypatch.setattr(Problem, "solve", wrong)
    assert "value 1 moved by 5" in bench(f"{AGAINST} --save base.json", 3) and stored() == before


@pytest.mark.parametrize(
    "options",
    ["--average", "--total", "--horizon 3 --maximize", "--reach 1", "--discount 0 --l1 inf --support all --optimistic"],
)
def test_every_criterion_agrees_with_itself(options, bench):
    bench(f"coin.json {options} --save base.json")
    assert "No regression" in bench(f"coin.json {options} --against base.json")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--discount 0.8", "--discount was 0.9 and is now 0.8"),
        ("--average", "--average was not given and is now given"),
        ("--discount 0.9 --maximize", "--maximize was not given"),
        ("--discount 0.9 --kl 0", "--kl was not given and is now 0"),
    ],
)
def test_other_options_are_refused(options, cause, bench):
    bench(SAVE)
    assert cause in bench(f"coin.json {options} --against base.json", 1)


def test_models_are_matched_by_content(bench):
    fo.save(COIN.as_costs(), "costs.json")
    bench(f"costs.json {SAVE}")
    shutil.copy("coin.json", "moved.json")
    assert "Not compared, though base.json has them: costs.json" in bench(AGAINST.replace("coin", "moved"))
    for name in ("coin.json", "new.json"):
        fo.save(COIN.with_labels({"goal": [1]}), name)
    assert "coin.json has changed" in bench(AGAINST, 1)
    assert "other models: it has costs.json, coin.json, and not new.json" in bench(AGAINST.replace("coin", "new"), 1)


def test_files_beside_the_model_count(bench):
    for path in STORED.glob("ferry.*"):
        shutil.copy(path, ".")
    bench("ferry.tra --discount 0.9 --save base.json")
    Path("ferry.srew").unlink()
    assert "ferry.tra has changed" in bench("ferry.tra --discount 0.9 --against base.json", 1)
    weighted = "--l1 0.1 --support listed --weights weights.txt"
    Path("weights.txt").write_text("1\n2")
    bench(f"{SAVE} {weighted}")
    Path("weights.txt").write_text("1\n3")
    assert "--weights was a file" in bench(f"{AGAINST} {weighted}", 1)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-20], "not a baseline"),
        (lambda text: "", "not a baseline"),
        (lambda text: Path("coin.json").read_text(), "not a baseline"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "of version 2"),
        (lambda text: text.replace('"seconds": 1.0', '"seconds": 0'), "models[0].seconds"),
        (lambda text: text.replace('"count": 2', '"count": 3'), "wrong number of bounds"),
        (lambda text: text.replace('"method"', '"way"'), "damaged"),
    ],
)
def test_a_broken_baseline_is_refused(damage, cause, bench):
    bench(SAVE)
    Path("base.json").write_text(damage(Path("base.json").read_text()))
    message = bench(AGAINST, 1)
    assert cause in message and "base.json" in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--save coin.json", "not a baseline"), ("--save no/b.json", "no folder"), ("--factor nan", "finite")],
)
def test_bad_options_are_refused(options, cause, bench):
    assert cause in bench(f"coin.json --average {options}", 2) and fo.load("coin.json").n_states == 2


def test_solve_reports_its_seconds(clock, capsys):
    clock.durations = repeat(2.5)
    main(["solve", "coin.json", "--discount", "0.9", "--json"])
    assert json.loads(capsys.readouterr().out)["seconds"] == 2.5


@pytest.mark.parametrize("count", [2, MOST_BLOCKS, 100 * MOST_BLOCKS + 7])
def test_the_digest_tells_valid_bounds_from_moved_values(count):
    random = np.random.default_rng(count)
    truth = random.normal(size=count) * 1e3
    below, above = digest_of(truth - 1e-8 * random.random(count), truth), digest_of(truth, truth + 1e-8)
    assert movement(below, above) is None and movement(above, below) is None
    moved, swapped, infinite = truth.copy(), truth.copy(), truth.copy()
    moved[-1] += 1e-5
    swapped[:2] = truth[1::-1]
    infinite[0] = np.inf
    for other in (moved, swapped, infinite, truth[1:]):
        assert movement(above, digest_of(other, other)) and movement(digest_of(other, other), above)
    assert movement(digest_of(np.array([np.inf]), np.array([np.inf])), digest_of(*[np.array([-np.inf])] * 2))
