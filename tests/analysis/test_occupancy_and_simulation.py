"""Occupancy against linear algebra and closed forms; simulation against the solvers' values."""

import numpy as np
import pytest
from pytest import approx

import fastolrm as fo
from tests.cases import shapes
from tests.solvers.test_known_answers import tug_of_war


def random_model(seed=0, n=6):
    rng = np.random.default_rng(seed)
    P = (
        rng.dirichlet(np.ones(n), (n, 2)) * (rng.random((n, 2, n)) < 0.6)
        + 0.1 * np.eye(n)[(np.arange(n) + 1) % n, None]
    )
    P /= P.sum(axis=2, keepdims=True)
    return fo.MDP.from_dense(P, rng.random((n, 2, n))), P, rng.dirichlet(np.ones(2), n)


def assert_mean(run, expected):
    assert abs(run.returns.mean() - expected) <= 4 * run.returns.std() / np.sqrt(len(run.returns)) + 1e-6


@pytest.mark.parametrize("discount", [0, 0.5, 0.999999, None])
def test_occupancy_of_a_randomised_policy(discount, backend):
    mdp, P, table = random_model()
    chain, start = np.einsum("sa,sat->st", table, P), np.array([0.5, 0, 0.25, 0.25, 0, 0])
    if discount is None:
        expected = np.linalg.matrix_power(chain, 1000)[0]
    else:
        expected = (1 - discount) * np.linalg.solve(np.eye(6) - discount * chain.T, start)
    assert fo.occupancy(mdp, table, start, discount, backend=backend) == approx(expected, abs=1e-9)


def test_long_run_shares_where_play_is_periodic_slow_or_ends(backend):
    def shares(mdp, action, start):
        return fo.occupancy(mdp, np.full(mdp.n_states, action), start, backend=backend)

    assert shares(shapes.cycle(300).mdp, 0, 5) == approx(np.full(300, 1 / 300), rel=1e-9)
    assert shares(shapes.ruin(101).mdp, 0, 30)[[0, 100]] == approx([0.7, 0.3], abs=1e-9)
    assert shares(tug_of_war(200), 1, 200)[[0, 400]] == approx([0.7, 0.3], abs=1e-9)
    assert shares(shapes.uphill(400).mdp, 1, 399) == approx((2 / 11) * (9 / 11) ** np.arange(400), abs=1e-9)


def test_occupancy_stops_at_a_results_targets_and_follows_nature():
    mdp = fo.MDP.from_dense(np.full((2, 1, 2), 0.5), [0, 1]).with_uncertainty(fo.L1Ball(0.4, "listed"))
    assert fo.occupancy(mdp, fo.solve_reachability(mdp, [1])) == approx([0, 1])
    found = [fo.occupancy(mdp, [0, 0], nature=nature)[1] for nature in ("worst", "nominal", "best")]
    assert found == approx([0.3, 0.5, 0.7])
    assert fo.occupancy(mdp.as_costs(), [0, 0], nature="worst")[1] == approx(0.7)


@pytest.mark.parametrize("nature", [None, "worst", "best"])
@pytest.mark.parametrize("discount", [0.8, 1])
def test_mean_returns_are_the_values(nature, discount):
    mdp, _, table = random_model(1)
    mdp = mdp.with_uncertainty(fo.L1Ball(0.4, "listed"))
    exact = fo.evaluate_policy(mdp, table, discount, horizon=80, nominal=nature is None, optimistic=nature == "best")
    assert_mean(fo.simulate(mdp, table, 2, 80, 4000, discount, nature), exact.value[0, 2])


def test_nature_may_move_play_to_unlisted_states_and_among_outcomes():
    ring = shapes.with_sets(shapes.cycle(5).mdp, "all")
    result = fo.solve_discounted(ring, 0.8)
    assert_mean(fo.simulate(ring, result, 3, 90, 4000, 0.8, result), result.value[3])
    demand = fo.MDP.from_transitions(1, [0] * 3, [0] * 3, [0] * 3, [0.25, 0.5, 0.25], [0, 10, 20]).as_costs()
    run = fo.simulate(demand.with_uncertainty(fo.L1Ball(0.5, "listed")), [0], steps=1, nature="worst")
    assert set(run.returns) == {10, 20}
    assert_mean(run, 15)


def test_paths_are_consistent_seeded_and_the_same_on_both_back_ends():
    given = shapes.ruin(7)
    policy = fo.solve_total(given.mdp, given.goal)
    run, again = (fo.simulate(given.mdp, policy, 3, 400, 50, backend=name) for name in ("numba", "reference"))
    assert (run.paths == again.paths).all() and (
        run.paths != fo.simulate(given.mdp, policy, 3, 400, 50, seed=1).paths
    ).any()
    assert (np.abs(np.diff(run.paths)) == (run.actions == 0)).all() and set(run.paths[:, -1]) == {0, 6}
    assert (run.returns == run.lengths).all() and (run.rewards.sum(axis=1) == run.returns).all()
    assert (fo.simulate(given.mdp, policy, 3, 400, 50, record=False).returns == run.returns).all()


def test_a_policy_and_a_model_for_each_stage():
    models = [random_model(seed)[0].with_uncertainty(fo.L1Ball(0.3, "listed")) for seed in range(4)]
    result = fo.solve_finite_horizon(models, 4)
    assert_mean(fo.simulate(models, result, episodes=5000, nature="worst"), result.value[0, 0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"nature": "hostile"}, "nature must be"),
        ({"start": [0.5, 0.4, 0, 0, 0, 0]}, "sum to 1"),
        ({"start": 9}, "out of range"),
        ({"episodes": 0}, "episodes"),
        ({"steps": 10**6, "episodes": 10**6}, "record=False"),
        ({"nature": fo.evaluate_policy(random_model()[0], [1] * 6, 0.5, backend="reference")}, "lacks it"),
        ({"nature": fo.solve_discounted(random_model(3)[0], 0.5, backend="reference")}, "other transitions"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(ValueError, match=cause):
        fo.simulate(random_model()[0], [0] * 6, **options)


def test_a_simulation_is_a_log_by_name():
    P = [[[0, 1, 0]], [[0, 0, 1]], [[0, 0, 1]]]
    mdp = fo.MDP.from_dense(P, [3, 5, 0], terminal=[2]).with_names([(0, 0), (0, 1), "end"], ["go"]).as_costs()
    log = fo.simulate(mdp, [0, 0, -1], steps=4, episodes=2).to_frame()
    assert log.to_dict("list") == {
        "episode": [0, 0, 1, 1],
        "step": [0, 1] * 2,
        "state": [(0, 0), (0, 1)] * 2,
        "action": ["go"] * 4,
        "cost": [3, 5] * 2,
        "next_state": [(0, 1), "end"] * 2,
    }
    assert fo.MDP.from_log(log, (0, 5), terminal=["end"]).state_names == mdp.state_names
    assert fo.simulate(mdp, [0, 0, -1], steps=0).to_frame().empty
    with pytest.raises(ValueError, match="not recorded"):
        fo.simulate(mdp, [0, 0, -1], record=False).to_frame()


def test_each_step_of_a_simulation_has_its_own_stage_s_action_names():
    stages = [fo.MDP.from_dense([[[1], [1]]], [[0, 1]]).with_names(actions=names) for names in (["a", "b"], ["b", "a"])]
    log = fo.simulate(stages, fo.solve_finite_horizon(stages, 2), episodes=1).to_frame()
    assert log["action"].tolist() == ["b", "a"] and log["state"].tolist() == [0, 0]
