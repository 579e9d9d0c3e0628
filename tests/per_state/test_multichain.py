"""Average reward under `PerState`, where gains vary by state."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr

import fastolrm as fo

NEAR_ONE = 1 - 1e-7
# Seeds that need: a trickle of radius, frozen replies, exact blocking, threats, spoiling, and a rare given action.
HARD_SEEDS = 12, 312, 13, 51, 119, 124, 188, 196, 95, 103, 118, 213, 172, 613, 671, 1081


def random_model(seed):
    """A few absorbing states, and short rows, of which a third have equal probabilities and so meet exact ties."""
    random = np.random.default_rng(seed)
    n, n_actions = random.integers(3, 9), random.integers(2, 4)
    P, n_closed = np.zeros((n, n_actions, n)), random.integers(1, 4) - 1 + seed % 2
    for state, action in np.ndindex(n, n_actions):
        if state < n_closed:
            P[state, action, state] = 1
        else:
            successors = random.choice(n, length := random.integers(1, 4), replace=False)
            P[state, action, successors] = random.dirichlet(np.ones(length)) if seed % 3 else 1 / length
    R = random.random((n, n_actions)) if seed % 5 else random.integers(0, 3, (n, n_actions))
    radius, kind = random.choice([0.05, 0.2, 0.5, 1.0, 2.0]), random.integers(4)
    balls = (
        fo.L1Ball(radius, "listed"),
        fo.KLBall(radius),
        fo.L1Ball(radius, "listed", random.uniform(0.5, 2, n)),
        fo.L1Ball(radius * (random.random(n) < 0.5), "all"),
    )
    return fo.MDP.from_dense(P, R).with_uncertainty(fo.PerState(balls[kind]))


@pytest.mark.parametrize("seed", [*HARD_SEEDS, *range(20, 50)])
def test_random_gains_are_earned_and_are_the_limit_of_discounted_values(seed):
    mdp = random_model(seed)
    result = fo.solve_average(mdp)
    np.testing.assert_allclose(fo.evaluate_policy(mdp, result.policy).gain, result.gain, atol=3e-8, rtol=0)
    discounted = fo.solve_discounted(mdp, NEAR_ONE, tol=100)
    np.testing.assert_allclose(discounted.value * (1 - NEAR_ONE), result.gain, atol=2e-4, rtol=0)


def test_a_threat_uses_up_radius(backend):
    """Nature must block the way up, however rarely it is tried, and has only the rest for the coin."""
    rows = [0, 0, 0, 0, 1], [0, 0, 1, 1, 0], [0, 0, 0, 1, 1]
    mdp = fo.MDP.from_transitions(2, *rows, [0.5, 0.5, 0.75, 0.25, 1], [0, 1, 0, 0, 1])
    tilted = brentq(lambda p: rel_entr([p, 1 - p], 0.5).sum() - (0.5 + np.log(0.75)), 0, 0.5, xtol=1e-16)
    for ball, gain in ((fo.L1Ball(0.75, "listed"), 0.375), (fo.KLBall(0.5), tilted)):
        result = fo.solve_average(model := mdp.with_uncertainty(fo.PerState(ball)), backend=backend)
        assert result.lower[0] <= gain <= result.upper[0] and 0 < result.policy[0, 1] < 1e-8
        assert fo.evaluate_policy(model, result.policy, backend=backend).gain[0] == pytest.approx(gain, abs=2e-8)


def test_a_big_match_raises_with_true_bounds():
    """State 0 may toss a coin for this step's reward, or one for all later rewards. Half the radius on each leaves 3/8.

    A stationary policy earns only 1/4: if it ever tosses the second coin, nature spends everything there.
    """
    rows = [0, 0, 0, 0, 1, 2], [0, 0, 1, 1, 0, 0], [0, 0, 1, 2, 1, 2]
    mdp = fo.MDP.from_transitions(3, *rows, [0.5] * 4 + [1, 1], [0, 1, 0, 0, 0, 1])
    mdp = mdp.with_uncertainty(fo.PerState(fo.L1Ball(0.5, "listed")))
    assert fo.solve_discounted(mdp, 0.9999, tol=1e-4).value[0] * 1e-4 == pytest.approx(0.375, abs=1e-3)
    with pytest.raises(fo.ConvergenceError) as caught:
        fo.solve_average(mdp)
    assert caught.value.result.lower[0] == pytest.approx(0.25) and caught.value.result.upper[0] >= 0.375


@pytest.mark.parametrize("seed", [33, 62, 128, 209])
def test_gains_where_a_kl_ball_per_pair_leaves_tiny_probabilities(seed):
    shared = random_model(seed)
    mdp = shared.without_uncertainty().with_uncertainty(fo.KLBall(shared.radii.max()))
    discounted = fo.solve_discounted(mdp, NEAR_ONE, tol=100)
    np.testing.assert_allclose(discounted.value * (1 - NEAR_ONE), fo.solve_average(mdp).gain, atol=2e-4, rtol=0)
