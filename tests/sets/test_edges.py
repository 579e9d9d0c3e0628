"""Sets over all states with dense rewards, radii by name, and sizes at the ends of the range of floats."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastolrm as fo


@pytest.mark.parametrize("per_pair", [False, True])
def test_contamination_reaches_unlisted_states_that_have_rewards_of_their_own(per_pair):
    ball, mdp = fo.Contamination(0.1, "all"), fo.MDP.from_dense(np.eye(2)[:, None], [[[1.0, 0]], [[0, 0]]])
    mdp = mdp.with_uncertainty({(0, 0): ball} if per_pair else ball)
    assert fo.solve_discounted(mdp, 0.9, backend="reference").value[0] == pytest.approx(0.9 / 0.19)
    assert fo.solve_safety(mdp, [1], backend="reference").value[0] == 0


def test_shared_radii_by_name():
    mdp = fo.MDP.from_dense(np.full((2, 2, 2), 0.5), [1, 0]).with_names(["a", "b"])
    for radii in (pd.Series({"b": 1, "a": 0.0}), {"b": 1, "a": 0.0}):
        assert mdp.with_uncertainty(fo.PerState(fo.L1Ball(radii, "listed"))).radii.tolist() == [0, 0, 1, 1]
    with pytest.raises(fo.ModelError, match="no state is named 'x'"):
        mdp.with_uncertainty(fo.PerState(fo.KLBall(pd.Series({"x": 1, "y": 0.0}))))


@pytest.mark.parametrize(
    ("faint", "ball", "cause"),
    [
        (0.5, fo.WassersteinBall(0, [0, 1e-170]), "at least 1e-80"),
        (1e-250, fo.WassersteinBall(0, [0, 1e-79]), "too little for a float"),
        (1e-230, fo.L1Ball(0, "listed", [1e-100, 1e-100]), "too little for a float"),
    ],
)
def test_costs_of_moving_that_would_round_to_nothing(faint, ball, cause):
    with pytest.raises(fo.ModelError, match=cause):
        fo.MDP.from_pairs([[1 - faint, faint]], [0], [0], [0]).with_uncertainty(ball)


@pytest.mark.parametrize("size", [None, True, np.True_, "0.1"])
def test_a_size_that_is_no_number(size):
    with pytest.raises(fo.ModelError, match=r"the radius of KLBall must be a number.*not "):
        fo.KLBall(size)
    with pytest.raises(fo.ModelError, match="the rate of Contamination must be a number"):
        fo.Contamination(size, "all")


def test_a_bad_shared_radius_blames_its_state():
    mdp = fo.MDP.from_dense(np.full((2, 2, 2), 0.5), [1, 0]).with_names(["a", "b"])
    with pytest.raises(fo.ModelError, match=r"^state 'b': the radius -1.0 is negative") as caught:
        mdp.with_uncertainty(fo.PerState(fo.KLBall([0, -1])))
    assert (caught.value.state, caught.value.action) == (1, None)
    with pytest.raises(fo.ModelError, match=r"^the radius nan"):
        mdp.with_uncertainty(fo.PerState(fo.KLBall(np.nan)))


WEIGHTED = fo.L1Ball(0.2, "all", [1, 2, 3])
DENSE = fo.MDP.from_dense([[[0.5, 0.5, 0]], [[0, 1, 0]], [[0, 0, 1]]], np.arange(9.0)[::-1].reshape(3, 1, 3))
WITH_OWN_ZERO = fo.MDP.from_transitions(3, [0, 0, 1, 2], [0] * 4, [0, 1, 1, 2], [1, 0, 1, 1], [2, 2, 1, 0])
STORED_ZERO = sparse.csr_array(([1.0, 0, 1, 1], [0, 1, 1, 2], [0, 2, 3, 4]))
WITH_BOTH = fo.MDP.from_pairs(STORED_ZERO, np.arange(9.0)[::-1].reshape(3, 3), [0, 1, 2], [0] * 3)
OVER_ALL = fo.L1Ball(0.2, "all")


@pytest.mark.parametrize(
    ("mdp", "first"),
    [
        *((DENSE, ball) for ball in (OVER_ALL, fo.Contamination(0.1, "all"), WEIGHTED)),
        *((WITH_BOTH, sets) for sets in (OVER_ALL, fo.Contamination(0.1, "all"), WEIGHTED, fo.PerState(OVER_ALL))),
        *((WITH_OWN_ZERO, sets) for sets in (WEIGHTED, {(0, 0): WEIGHTED}, fo.PerState(WEIGHTED))),
    ],
)
def test_a_later_set_does_not_reach_the_states_that_an_earlier_one_listed(mdp, first):
    copy, ball = mdp.with_uncertainty(first), fo.L1Ball(0.2, "listed")
    assert copy.n_transitions > mdp.n_transitions == copy.without_uncertainty().n_transitions
    by_pair = dict.fromkeys([(0, 0), (1, 0), (2, 0)], ball)
    for later in (ball, fo.Simplex(), fo.PerState(ball), WEIGHTED, *([] if copy.per_state else [by_pair])):
        direct, indirect = (model.with_uncertainty(later) for model in (mdp, copy))
        assert np.array_equal(direct.successors, indirect.successors)
        values = (fo.solve_discounted(model, 0.5, backend="reference").value for model in (direct, indirect))
        np.testing.assert_allclose(*values, atol=1e-7)


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_files_keep_which_states_a_weighted_ball_listed(suffix, tmp_path):
    fo.save(WITH_OWN_ZERO.with_uncertainty(WEIGHTED), path := tmp_path / f"model.{suffix}")
    assert fo.load(path).without_uncertainty().successors.tolist() == [0, 1, 1, 2]


def assert_keeps_its_own_zero(mdp):
    """State 0 pays 8 to stay, and 7 for the stored zero. Only a state that it does not list pays 6."""
    later = mdp.with_uncertainty(fo.L1Ball(0.2, "listed"))
    assert later.successors.tolist() == [0, 1, 1, 2] and later.own_zeros is None
    assert fo.solve_finite_horizon(later, 1, backend="reference").value[0, 0] == pytest.approx(7.9)


def test_a_stored_zero_outlasts_any_chain_of_sets_over_all_states():
    steps = OVER_ALL, WEIGHTED, fo.LikelihoodBall(0.1, "all"), {(0, 0): OVER_ALL}, {(1, 0): OVER_ALL}, {}
    for first, second in product(steps, repeat=2):
        assert_keeps_its_own_zero(
            pickle.loads(pickle.dumps(WITH_BOTH.with_uncertainty(first))).with_uncertainty(second)
        )


@pytest.mark.parametrize("suffix", ["json", "npz"])
def test_files_keep_a_stored_zero_apart_from_the_added_ones(suffix, tmp_path):
    fo.save(WITH_BOTH.with_uncertainty(OVER_ALL), path := tmp_path / f"model.{suffix}")
    assert_keeps_its_own_zero(fo.load(path))
