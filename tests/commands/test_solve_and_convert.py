import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import fastolrm as fo
from fastolrm.cli import main
from tests.formats.models import STORED, assert_same, sample

HEADER = "idstatefrom,idaction,idstateto,probability,reward\n"
ROBUST = "--discount 0.9 --l1 0.2 --support listed"
ANSWERS = [
    ("craam_riverswim_mdp.csv", "--average", 668.8073394495),
    ("craam_riverswim_mdp.csv", "--discount 0.9", 1530.9639982308),
    ("craam_riverswim_mdp.csv", ROBUST, 163.8195657141),
    ("craam_machine_replacement_mdp.csv", "--average", -0.7139849624),
    ("craam_machine_replacement_mdp.csv", "--discount 0.9", -5.3382967046),
    ("craam_machine_replacement_mdp.csv", ROBUST, -9.2759985350),
    ("multiObj_robotIMDP.tra", "--reach reach", 0.89466298),
    ("multiObj_robotIMDP.tra", "--reach reach --optimistic", 0.99999800),
    ("prism_imdp_robot.tra", "--reach goal1", 0.49),
    ("prism_imdp_robot.tra", "--reach goal1 --optimistic", 0.51),
    ("prism_imdp_robot.tra", "--total --until goal2 --minimize", 31 / 24),
    ("storm_tiny-03.drn", "--reach target", 0.4),
    ("storm_tiny-03.drn", "--reach target --optimistic", 0.6),
    ("storm_tiny-03.drn", "--reach target --minimize", 0.5),
    ("storm_tiny-03.drn", "--reach target --minimize --optimistic", 0.3),
    *(("storm_two_dice.drn", f"--reach two {a} {b}", 1 / 36) for a in ("", "--minimize") for b in ("", "--optimistic")),
    ("storm_two_dice.drn", "--total --until done --minimize", 22 / 3),
]


@pytest.fixture
def solved(capsys):
    def run(path, options):
        main(["solve", str(path), *options.split(), "--json"])
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


@pytest.fixture
def refused(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as caught:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        (error,) = [line for line in output.err.splitlines(keepends=True) if "compiling kernels" not in line]
        assert caught.value.code and not output.out
        return error

    return run


@pytest.fixture
def csv_file(tmp_path):
    def write(rows):
        (tmp_path / "m.csv").write_text(HEADER + rows)
        return tmp_path / "m.csv"

    return write


@pytest.mark.parametrize(("name", "options", "answer"), ANSWERS)
def test_answers_for_public_files(name, options, answer, solved):
    result = solved(sample(name), options)
    assert result["gain" if "average" in options else "value"][0] == pytest.approx(answer, abs=1.5e-8)


def test_a_state_with_no_rows_is_terminal(solved, csv_file):
    result = solved(csv_file("0,0,1,1,5"), "--discount 0.9")
    assert result["value"] == pytest.approx([5, 0], abs=1e-8) and result["policy"] == [0, -1]
    fields = {"value", "lower", "upper", "policy", "error_bound", "iterations", "method", "seconds", "initial_states"}
    assert set(result) == fields


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--horizon 2", [[3, 0], [2, 0], [0, 0]]),
        ("--horizon 2 --discount 0.5", [[2.5, 0], [2, 0], [0, 0]]),
        ("--total", [4, 0]),
        ("--total --until 1 --l1 0.5 --support all --tol 1e-10", [8 / 3, 0]),
        ("--total --until 1 --l1 0.5 --support listed --optimistic --backend reference", [8, 0]),
        ("--reach 1 --horizon 2", [[0.75, 1], [0.5, 1], [0, 1]]),
    ],
)
def test_criteria_and_options(options, expected, solved, csv_file):
    result = solved(csv_file("0,0,0,0.5,2\n0,0,1,0.5,2"), options)
    np.testing.assert_allclose(result["value"], expected, rtol=0, atol=1e-8)


def test_rewards_per_successor_do_not_hinder_reachability(solved, csv_file):
    path = csv_file("0,0,0,0.5,1\n0,0,1,0.5,2\n2,0,2,1,0")
    result = solved(path, "--reach 1 --horizon 1 --l1 0.5 --support all")
    assert result["value"][0][0] == pytest.approx(0.25)


def test_infinite_values_are_valid_json(solved, csv_file, capsys):
    path = csv_file("0,0,0,1,1\n1,0,2,1,3")
    assert solved(path, "--total")["value"] == ["Infinity", pytest.approx(3), 0]
    main(["solve", str(path), "--total"])
    assert "initial state 0: inf\n" in capsys.readouterr().out


def test_a_reward_model_is_needed_only_for_rewards(solved, refused):
    assert solved(STORED / "ferry.drn", "--reach 2")["initial_states"] == [1]
    assert "--reward-model" in refused("solve", STORED / "ferry.drn", "--average")
    result = solved(STORED / "ferry.drn", "--total --until 2 --minimize --reward-model time")
    assert result["value"][1] == pytest.approx(4 / 3, abs=1e-8)


@pytest.mark.parametrize("options", ["--discount 0.5", "--average", "--horizon 1", "--horizon 0"])
def test_the_report_is_short_and_shows_the_initial_state(options, tmp_path, capsys):
    states = np.arange(500)
    fo.save(
        fo.MDP.from_pairs(sparse.eye(500), states, states, 0 * states).with_labels({"init": [321]}), tmp_path / "m.npz"
    )
    main(["solve", str(tmp_path / "m.npz"), *options.split()])
    report = capsys.readouterr().out
    value = {"--discount 0.5": 642, "--horizon 0": 0}.get(options, 321)
    assert f"initial state 321: {value}\n" in report and "489 more states" in report and report.count("\n") < 25


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "choose one of"),
        ("--average --discount 0", "not --average with --discount"),
        ("--discount 1", "use --total"),
        ("--discount nan", "discount"),
        ("--average --until 1", "--until needs --total"),
        ("--average --l1 0.1", "--support"),
        ("--average --l1 0.1 --support all", "would discard"),
        ("--reach shore", "'far shore'"),
        ("--reach 3", "out of range"),
        ("--average --reward-model fuel", "no reward model 'fuel'"),
    ],
)
def test_bad_options_end_in_one_line(options, cause, refused):
    assert cause in refused("solve", STORED / "ferry.tra", *options.split())


def test_convert(tmp_path):
    source = STORED / "ferry.tra"
    for name in ("a.json", "b.npz", "c.drn.gz"):
        main(["convert", str(source), str(source := tmp_path / name)])
    assert_same(fo.load(source), fo.load(STORED / "ferry.tra"), but=["label deadlock"])


def test_convert_refuses_to_lose_data(tmp_path, refused):
    assert "--expected-rewards" in refused("convert", STORED / "repair.csv", tmp_path / "m.drn")
    assert not list(tmp_path.iterdir())
    main(["convert", str(STORED / "repair.csv"), str(tmp_path / "m.drn"), "--expected-rewards"])
    assert fo.load(tmp_path / "m.drn").rewards.tolist() == [1.875, -1, -625, -3, -12000]


def test_convert_never_overwrites_its_input(csv_file, refused):
    assert "the same file" in refused("convert", csv_file("0,0,1,1,5"), csv_file("0,0,1,1,5"))


def test_parsers_load_only_when_a_file_needs_them():
    script = "import sys, fastolrm; assert not {'pyarrow', 'msgspec'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


TREATMENT = """From,Action,To,Probability,Cost,Notes
well,wait,well,50%,1,
well,wait,=sick,50%,1,
=sick,wait,dead,100%,0,
=sick,operate,cured,75%,3,risky
=sick,operate,=sick,25%,3,
"""


@pytest.fixture
def treatment(tmp_path):
    (tmp_path / "treatment.csv").write_text(TREATMENT)
    return tmp_path / "treatment.csv"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--total --until cured", 6),
        ("--total --until cured --missed free", 2),
        ("--total --maximize", 6),
        ("--reach cured", 1),
        ("--reach cured,dead --avoid =sick", 0),
        ("--reach cured --avoid dead --horizon 2", 0.375),
        ("--unsafe dead", 1),
        ("--safety dead --minimize --horizon 2", 0.5),
    ],
)
def test_criteria_by_name_on_a_model_of_costs(options, expected, treatment, solved):
    result = solved(treatment, options)
    value, lower, upper = (np.ravel(np.array(result[key], float))[0] for key in ("value", "lower", "upper"))
    assert value == pytest.approx(expected, abs=1e-8) and lower <= expected <= upper
    assert result["state_names"][0] == "well" and result["action_names"] == ["wait", "operate"]


def test_the_summary_and_the_whole_table(treatment, tmp_path, capsys):
    main(["solve", str(treatment), "--total", "--until", "cured", "--out", str(tmp_path / "policy.csv")])
    summary = capsys.readouterr().out
    for line in (
        "Least total cost until cured",
        "ignored columns: 'Notes'",
        "no actions: 'dead', 'cured'",
        "state well: 6",
    ):
        assert line in summary
    rows = ["state,action,value", "well,wait,6", "'=sick,operate,4", "dead,,inf", "cured,,0"]
    assert (tmp_path / "policy.csv").read_text().splitlines() == rows


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--reach curd", "did you mean 'cured'"),
        ("--average --avoid dead", "--avoid needs --reach"),
        ("--reach cured --missed free", "--missed needs"),
        ("--average --out policy.txt", "must end in .csv"),
        ("--average --out nowhere/policy.csv", "no folder"),
    ],
)
def test_bad_options_by_name(options, cause, treatment, refused):
    assert cause in refused("solve", treatment, *options.split())


def test_the_table_never_replaces_the_model(treatment, refused):
    assert "own file" in refused("solve", treatment, "--average", "--out", treatment)
    assert treatment.read_text() == TREATMENT
