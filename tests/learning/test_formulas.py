"""Radii, thresholds, epochs and plans, held to the published formulas."""

import math

import numpy as np
import pytest
from scipy.optimize import linprog

import fastolrm as fo
from fastolrm.environments import riverswim

BACKENDS = ["numba", "reference"]


def feed(agent, mdp, steps, seed=0):
    """Yield each transition after the agent has acted, and before it observes."""
    random, state = np.random.default_rng(seed), 0
    P = mdp.matrix(mdp.probabilities).toarray()
    for _ in range(steps):
        action = agent.act(state)
        pair = mdp.state_start[state] + action
        successor = random.choice(mdp.n_states, p=P[pair])
        yield pair, successor
        agent.observe(state, action, mdp.rewards[pair], successor)
        state = successor


def ball_maximum(hits, radius, values):
    if not hits.any():
        return values.max()
    centre, eye = hits / hits.sum(), np.eye(len(hits))
    zeros, ones = np.zeros(len(hits)), np.ones(len(hits))
    a_ub = np.block([[eye, -eye], [-eye, -eye], [zeros, ones]])
    return -linprog([*-values, *zeros], a_ub, [*centre, *-centre, radius], [[*ones, *zeros]], [1]).fun


def test_olrm2_radii_epochs_plans_and_check_follow_the_paper():
    mdp, S, A, delta = riverswim(3), 3, 2, 0.1
    agent = fo.OLRM2(mdp.without_transitions(), delta)
    hits, sums, spans = np.zeros((S * A, S)), np.zeros(S * A), np.zeros(S * A)
    k, is_over = 0, True
    for pair, successor in feed(agent, mdp, 3000):
        if is_over:
            k, at_start, h = k + 1, hits.sum(axis=1), agent.plan.bias
            radii = np.sqrt(2 * S / np.maximum(at_start, 1) * math.log(4 * S * A * k**2 / delta))
            np.testing.assert_allclose(agent.plan.radii, radii, rtol=1e-14)
            hoped = np.array([ball_maximum(row, radius, h) for row, radius in zip(hits, radii, strict=True)])
            best = (mdp.rewards + hoped).reshape(S, A).max(axis=1)
            np.testing.assert_allclose(best, agent.plan.gain + h, atol=1e-7)
        assert agent.epoch == k
        assert mdp.rewards[pair] + hoped[pair] == pytest.approx(best[pair // A], abs=1e-7)
        hits[pair, successor] += 1
        sums[pair] += hoped[pair] - h[successor]
        spans[pair] = max(spans[pair], np.ptp(h))
        is_over = hits[pair].sum() >= max(1, 2 * at_start[pair])
    assert radii.min() < 1
    for pair, n in enumerate(hits.sum(axis=1)):
        threshold = 5 * spans[pair] * math.sqrt(n * S * math.log(4 * S * A * 3000**2 / delta))
        assert agent.check(*divmod(pair, A)) == pytest.approx((sums[pair], threshold), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("horizon", [None, 2])
def test_a_pair_is_flagged_at_the_first_step_past_the_threshold(horizon):
    P, R = np.full((2, 1, 2), 0.5), [0, 1]
    known = fo.MDP.from_dense(P, R).with_uncertainty({(0, 0): fo.Simplex()})
    agent = fo.OLRM2(known) if horizon is None else fo.OLRM(known, horizon)
    for _ in range(2**15):  # so that the plan knows where state 1 leads
        agent.observe(1, 0, 1.0, agent.steps % 2)
    while not agent.flagged:
        shortfall, threshold = agent.check(0, 0)
        assert shortfall <= threshold and agent.steps < 300_000
        agent.end_episode(terminated=False)
        agent.observe(0, 0, 0.0, int(agent.steps < 2**16))
    shortfall, threshold = agent.check(0, 0)
    assert shortfall > threshold and agent.flagged == {(0, 0): agent.steps}
    if horizon:
        logarithm = math.log(4 * 2 * horizon * agent.steps**2 / 0.05)
        assert threshold == pytest.approx(5 * horizon * math.sqrt((agent.steps - 2**15) * 2 * logarithm))


def test_ucrl2_radii_and_epochs_follow_its_paper():
    mdp, S, A, delta = riverswim(3), 3, 2, 0.1
    agent = fo.UCRL2(mdp, delta)
    counts, at_start, k, policy = np.zeros(S * A), np.zeros(S * A), 0, None
    for t, (pair, _) in enumerate(feed(agent, mdp, 3000), start=1):
        planned = None if policy is None else pair // A * A + policy[pair // A]
        if planned is None or counts[planned] - at_start[planned] >= max(1, at_start[planned]):
            k, at_start, policy, n = k + 1, counts.copy(), agent.policy_table()[0], np.maximum(counts, 1)
            np.testing.assert_allclose(agent.plan.radii, np.sqrt(14 * S * math.log(2 * A * t / delta) / n))
            bonus = np.sqrt(7 * math.log(2 * S * A * t / delta) / (2 * n))
            np.testing.assert_allclose(agent.plan.rewards, np.minimum(mdp.rewards * (counts > 0) + bonus, 1))
        assert agent.epoch == k
        counts[pair] += 1
    assert k > 20 and not agent.flagged


@pytest.mark.parametrize("backend", BACKENDS)
def test_olrm_plan_matches_a_case_worked_by_formula(backend):
    """State 0 has two unknown actions. State 1 pays 0.6 for ever, and state 2 pays 0.1."""
    P, R = np.zeros((3, 2, 3)), np.array([[0.2, 0.3], [0.6, -np.inf], [0.1, -np.inf]])
    P[0, :, 1], P[1, 0, 1], P[2, 0, 2] = 1, 1, 1
    sets = {(0, 0): fo.Interval([0.25, 0], [1, 0.75], [1, 2]), (0, 1): fo.Simplex([1, 2])}
    T, S, A, delta = 3, 3, 2, 0.05
    agent = fo.OLRM(fo.MDP.from_dense(P, R).with_uncertainty(sets), T, delta, backend=backend)

    def plan_after(action, successors):
        for successor in successors:
            agent.end_episode(terminated=False)
            agent.observe(0, action, R[0, action], successor)
        agent.replan()
        return agent.plan.pair_values[:, :2]

    def bonus(n):
        return T * math.sqrt(2 / n * math.log(2 * S * A * T * agent.epoch**2 / delta))

    def worked(first_pair):
        """The paper estimates states 1 and 2 too, so until they are played they are worth all that is left."""
        ahead = [2, 2, 2], [0.3, 0.6, 0.1]
        return [[min(0.2 + first_pair(values), left), left] for values, left in zip(ahead, (3, 2), strict=True)]

    np.testing.assert_allclose(plan_after(0, []), [[3, 3], [2, 2], [0.2, 0.3]])
    q = plan_after(0, [1, 1, 1, 2] * 500)
    assert q[0, 0] < 3
    np.testing.assert_allclose(q, [*worked(lambda v: 0.75 * v[1] + 0.25 * v[2] + bonus(2000)), [0.2, 0.3]])
    np.testing.assert_allclose(agent.plan.values, [[3, 3, 3], [2, 2, 2], [0.3, 0.6, 0.1]])


def test_olrm_plans_for_the_worst_of_a_flagged_pair():
    P, R = np.zeros((3, 1, 3)), [0.2, 1, 0]
    P[0, 0, 1], P[1, 0, 1], P[2, 0, 2] = 1, 1, 1
    mdp = fo.MDP.from_dense(P, R).with_uncertainty({(0, 0): fo.Interval([0.25, 0], [1, 0.75], [1, 2])})
    agent = fo.OLRM(mdp, 2)
    fo.run(agent, fo.Environment(mdp, horizon=2, adversary=fo.Schedule([(2**21, "best"), (None, "worst")])), 2**22)
    assert list(agent.flagged) == [(0, 0)] and agent.plan.values[0, 0] == pytest.approx(0.2 + 0.25)
