"""Each method of the table is reached, and structured models get their known answers."""

import ast
import graphlib
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import examples
from fastolrm.solvers.methods import table
from tests.cases import shapes
from tests.solvers.test_known_answers import tug_of_war
from tests.solvers.test_metastable import built

COIN = fo.MDP.from_dense([[[0.5, 0.5]], [[0.5, 0.5]]], [0, 1])
FORK = fo.MDP.from_dense([[[0, 0.5, 0.5]] * 2, [[0, 1, 0]] * 2, [[0, 0, 1]] * 2], [0, 0, 1])


def faint_walk(steps):
    """Two ladders from state 0. Each rung is climbed with chance 1e-100, and one end is three times as likely."""
    rungs, moves = np.arange(1, 2 * steps - 1), [(0, 0, [1, 2], [0.75, 0.25], 0.0)]
    return shapes.model(2 * steps + 1, *moves, (rungs, 0, rungs + 2, 1e-100, 0.0), (rungs, 0, 0, 1.0, 0.0)), [
        2 * steps - 1
    ]


def reach(given):
    return fo.solve_reachability(given.mdp, given.goal)


REACHING = {
    table.INDUCTION: lambda: fo.solve_finite_horizon(COIN, 3),
    table.FIGURE_SEVEN: lambda: fo.solve_average(COIN, method="paper"),
    table.SWEEPS: lambda: fo.solve_discounted(COIN, 0.9),
    table.LINEAR_SOLVES: lambda: fo.solve_discounted(examples.controlled_queue(3000), 0.99),
    table.VANISHING_DISCOUNT: lambda: fo.solve_average(shapes.retries(50).mdp, minimize=True),
    table.PLATEAUS: lambda: fo.solve_average(FORK.with_uncertainty(fo.PerState(fo.L1Ball(0.5, "listed")))),
    table.BACKUPS: lambda: reach(shapes.quit_or_go(50)),
    table.GRAPH_SEARCH: lambda: reach(shapes.grid_2d(50)),
    table.POLICY_ITERATION.name: lambda: reach(shapes.ruin(20)),
    table.STRATEGY_ITERATION.name: lambda: fo.solve_reachability(tug_of_war(25), [0]),
    table.LATER_METHODS[0].name: lambda: fo.solve_reachability(tug_of_war(120), [0]),
    table.LATER_METHODS[1].name: lambda: fo.solve_reachability(*built("abstraction", [8, 0.05, 0.15, 0.8])),
    table.LATER_METHODS[2].name: lambda: fo.solve_reachability(*faint_walk(6)),
}


@pytest.mark.parametrize("name", REACHING)
def test_each_method_is_reached(name):
    assert name in REACHING[name]().method.replace(":", ",").split(", ")


def test_no_method_lacks_a_test():
    names = {value for name, value in vars(table).items() if name.isupper() and isinstance(value, str)}
    assert names | {method.name for method in table.IN_COMPONENTS} <= set(REACHING)


@pytest.mark.parametrize("steps", [3, 6])
def test_play_that_outlasts_the_range_of_floats(steps, backend):
    assert fo.solve_reachability(*faint_walk(steps), backend=backend).value[0] == pytest.approx(0.75, abs=1e-8)


@pytest.mark.parametrize("n", [64, 2500])
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("name", shapes.SHAPES)
def test_structured_models(name, shuffle, n):
    given = shapes.shuffled(shapes.SHAPES[name](n)) if shuffle else shapes.SHAPES[name](n)
    solvers = {
        "average": lambda **options: fo.solve_average(given.mdp, **options),
        "discounted": lambda **options: fo.solve_discounted(given.mdp, 0.9999, **options),
        "reach": lambda **options: fo.solve_reachability(given.mdp, given.goal, **options),
        "total": lambda **options: fo.solve_total(given.mdp, given.goal, "free", **options),
    }
    for (criterion, minimize), answer in given.answers.items():
        result, truth = solvers[criterion](minimize=minimize), answer(*[0.9999] * (criterion == "discounted"))
        room = 1e-11 * (1 + np.where(np.isfinite(truth), np.abs(truth), 0))  # the answers are in floats too
        assert (result.lower - room <= truth).all() and (truth <= result.upper + room).all(), criterion


@pytest.mark.parametrize("sets", ["listed", "all", "interval"])
@pytest.mark.parametrize("name", ["ruin", "frozen_lake", "river_swim", "star", "retries", "tandem"])
def test_robust_structured_models_against_their_bellman_equation(name, sets):
    given = shapes.SHAPES[name](2200)
    mdp, firsts = shapes.with_sets(given.mdp, sets), np.unique(given.mdp.states, return_index=True)
    for result in (fo.solve_discounted(mdp, 0.9999), fo.solve_reachability(mdp, given.goal)):
        best = np.maximum.reduceat(result.q, firsts[1])
        assert best == pytest.approx(result.value[firsts[0]], rel=1e-12, abs=2 * result.error_bound)


def test_a_robust_lake_takes_few_rounds():
    given = shapes.shuffled(shapes.frozen_lake(10_000))
    result = fo.solve_reachability(shapes.with_sets(given.mdp, "listed"), given.goal)
    assert result.iterations < 80  # some 200 if each side waits for the other's best reply


def test_a_robust_walk_whose_values_underflow():
    given = shapes.ruin(6000)
    result = fo.solve_reachability(shapes.with_sets(given.mdp, "listed"), given.goal)
    assert result.value == pytest.approx((0.45 / 0.55) ** np.arange(6000)[::-1], abs=1e-8)


def test_leaky_clusters_against_a_discount_near_1():
    mdp = shapes.with_sets(shapes.clusters(1000).mdp, "listed")
    assert fo.solve_average(mdp).gain == pytest.approx(fo.solve_discounted(mdp, 1 - 2**-50).value * 2**-50, abs=1e-7)


def test_a_total_too_large_for_a_float_is_refused():
    given = shapes.uphill(5000)
    with pytest.raises(fo.ConvergenceError, match="too large for a float"):
        fo.solve_total(given.mdp, given.goal, minimize=True)


LONG_SOLVE = """
import signal
import sys
import fastolrm as fo
from fastolrm.solvers.progress import Progress
from tests.cases import shapes

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
Progress.show = lambda self, *_: self._description == "states" and print("solving", flush=True)
try:
    fo.solve_average(shapes.with_sets(shapes.clusters(200_000).mdp, "listed"))
except KeyboardInterrupt:
    sys.exit(3)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_ends_a_solve_that_would_take_minutes():
    fo.solve_average(shapes.with_sets(shapes.clusters(100).mdp, "listed"))  # so that the child need not compile
    options = {"stdout": subprocess.PIPE, "cwd": Path(__file__).parents[2]}
    with subprocess.Popen([sys.executable, "-c", LONG_SOLVE], **options) as child:
        try:
            assert [child.stdout.readline() for _ in range(10)][-1] == b"solving\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 3
        finally:
            child.kill()


def test_imports_point_one_way():
    root = Path(fo.__file__).parent
    paths = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.rglob("*.py")
    }
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ImportFrom):
                graph[name] |= {
                    f"{node.module}.{item.name}" if f"{node.module}.{item.name}" in paths else node.module
                    for item in node.names
                }
    assert set(paths) <= set(graphlib.TopologicalSorter(graph).static_order())


@pytest.mark.parametrize("options", [{}, {"step_cost": 0.01, "episodic": True}])
def test_sweeps_in_place_carry_news_across_a_grid(options, monkeypatch):
    mdp = fo.environments.grid_world(15, 400, **options)
    quick = fo.solve_discounted(mdp, 0.99)
    monkeypatch.setattr(table, "CREEPING_SHARE", 0)
    plain = fo.solve_discounted(mdp, 0.99)
    assert quick.method == table.SWEEPS and quick.iterations < 20 < plain.iterations
    np.testing.assert_allclose(quick.value, plain.value, atol=2e-8)
