"""Learners that users put together, and the baselines that are made in the same way."""

import math

import numpy as np
import pytest

import fastolrm as fo
from fastolrm.environments import garnet, riverswim
from fastolrm.learners import ConfidenceSet, Detector, EpochRule, TightSet
from tests.learning.test_formulas import feed
from tests.learning.test_tight import likelihood_maximum


class Fixed(ConfidenceSet):
    def __init__(self, radius):
        self.radius = radius

    def radii(self, visits, clock):
        return self.radius


def test_a_users_confidence_set_runs_in_the_compiled_loop(monkeypatch):
    monkeypatch.setattr("fastolrm.experiments.drivers._stepwise", None)
    env = fo.Environment(garnet(5, 2, 3))
    agent = fo.Learner(env.known(), Fixed(0.3), EpochRule(1.5), Detector())
    for state, action in np.ndindex(5, 2):  # or the pairs that are never played could lead anywhere
        agent.observe(state, action, 0.0, 0)
    fo.run(agent, env, 5000)
    agent.replan()
    P = agent.counts.transitions.toarray() / agent.counts.visits[:, None]
    estimated = fo.MDP.from_dense(P.reshape(5, 2, 5), env.mdp.rewards.reshape(5, 2))
    expected = fo.solve_average(estimated.with_uncertainty(fo.L1Ball(0.3, "all")), optimistic=True)
    assert agent.plan.gain == pytest.approx(expected.gain, abs=1e-7)


@pytest.mark.parametrize("horizon", [None, 4])
def test_a_planner_takes_a_users_model(horizon):
    random = np.random.default_rng(0)
    P, R = random.dirichlet([1] * 4, (4, 2)), random.random((4, 2, 4))
    mdp = fo.MDP.from_dense(P, R)

    class Oracle(ConfidenceSet):
        def update(self, planner, counts, clock):
            planner.set_model(P.reshape(8, 4))

    agent = fo.Learner(mdp.without_transitions(), Oracle(), horizon=horizon)
    agent.replan()
    if horizon is None:
        assert agent.plan.gain == pytest.approx(fo.solve_average(mdp).gain)
    else:
        assert agent.plan.values == pytest.approx(fo.solve_finite_horizon(mdp, horizon).value[:horizon])


class Modelled(ConfidenceSet):
    def __init__(self, *model):
        self.model = model

    def update(self, planner, counts, clock):
        planner.set_model(*self.model)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda known: fo.Learner(known, TightSet), "instance of ConfidenceSet"),
        (lambda known: fo.Learner(known, TightSet(), 2), "instance of EpochRule"),
        (lambda known: fo.Learner(known, TightSet(), detector=Detector(), window=5), "window and a detector"),
        (lambda known: EpochRule(1), "above 1"),
        (lambda known: EpochRule(lazy=True, waits=True), "lazy and wait"),
        (lambda known: fo.OLRM2(known, forgive="yes"), "forgive"),
        (lambda known: fo.SlidingWindowUCRL2(known, 0), "window"),
        (lambda known: fo.Learner(known, Fixed(np.nan)).act(0), "radii must be finite"),
        (lambda known: fo.Learner(known, Fixed([1, 2])).act(0), "each of 12 pairs"),
        (lambda known: fo.Learner(known, Modelled(np.ones((12, 6)))).act(0), "distribution"),
        (lambda known: fo.Learner(known, Modelled(np.eye(6))).act(0), "a row per pair"),
        (lambda known: fo.Learner(known, Modelled(np.ones((12, 6)) / 6), learn_rewards=True).act(0), "needs them"),
    ],
)
def test_parts_that_do_not_fit_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make(riverswim())


def test_klucrl_plans_in_the_published_balls():
    mdp, S, A, delta = riverswim(3), 3, 2, 0.1
    agent, seen = fo.KLUCRL(mdp, delta), [[] for _ in range(S * A)]
    for pair, successor in feed(agent, mdp, 2000):
        seen[pair].append(successor)
    agent.replan()
    log_t, h = math.log(2001), agent.plan.bias
    b = math.log(2 * math.e * S**2 * A * log_t / delta)
    c_p = S * (b + math.log(b + 1 / log_t) * (1 + 1 / (b + 1 / log_t)))
    c_r = math.sqrt(math.log(4 * S * A * log_t / delta) / 1.99)
    scores = [
        min(reward + c_r / math.sqrt(len(row)), 1) + likelihood_maximum(h[row], h.max(), c_p / len(row))
        for row, reward in zip(seen, mdp.rewards, strict=True)
    ]
    np.testing.assert_allclose(np.reshape(scores, (S, A)).max(axis=1), agent.plan.gain + h, atol=1e-6)
    assert np.ptp(agent.plan.gain) <= 1 / math.sqrt(2001)


def test_a_sliding_window_holds_the_latest_steps_and_follows_a_change():
    mdp, window = riverswim(3), 300
    agent = fo.SlidingWindowUCRL2(mdp, window)
    history, expected = np.array(list(feed(agent, mdp, 1000))), np.zeros((6, 3), int)
    np.add.at(expected, tuple(history[-window:].T), 1)
    assert np.array_equal(agent.counts.transitions.toarray(), expected)
    assert agent.counts.paid == pytest.approx(expected.sum(axis=1) * mdp.rewards)
    before, after = (fo.Environment(fo.MDP.from_dense([[[1], [1]]], [pay])) for pay in ([1, 0.5], [0, 0.5]))
    agent = fo.SlidingWindowUCRL2(before.known(), 20_000)
    fo.run(agent, before, 400_000)
    assert fo.run(agent, after, 200_000).total_reward > 0.4 * 200_000


def test_psrl_draws_from_the_posterior():
    class Spy:
        def set_model(self, transitions, rewards):
            draws.append([*transitions.toarray()[0], rewards[0]])

    agent, draws = fo.PSRL(fo.MDP.from_dense(np.full((4, 1, 4), 0.25), np.zeros(4))), []
    for successor, reward in ((1, 1.0), (1, 1.0), (2, 0.0)):
        agent.observe(0, 0, reward, successor)
    spy = Spy()
    spy.random, spy.possible_successors = agent._planner.random, agent._planner.possible_successors
    for _ in range(3000):
        agent._confidence.update(spy, agent.counts, None)
    means = np.array([0.25, 2.25, 1.25, 0.25]) / 4  # Dirichlet(counts + 1/4), and Beta(3, 2)
    assert np.mean(draws, axis=0) == pytest.approx([*means, 3 / 5], abs=0.015)
    assert np.var(draws, axis=0) == pytest.approx([*means * (1 - means) / 5, 1 / 25], rel=0.2)


def test_psrl_epochs_grow_by_a_step_at_most():
    agent, starts = fo.PSRL(riverswim(3)), []
    for step, _ in enumerate(feed(agent, riverswim(3), 2000)):
        starts += [step] * (agent.epoch > len(starts))
    assert np.diff(starts, 2).max() == 1 and np.diff(starts).max() > 10


@pytest.mark.parametrize("learner", [fo.UCRL2, fo.KLUCRL, fo.PSRL])
def test_baselines_use_supports_only_when_asked(learner):
    env = fo.Environment(riverswim())
    cases = ("rewards", False), ("supports", False), ("supports", True)
    blind, unasked, asked = (
        np.mean(
            [
                fo.run(learner(env.known(told), use_supports=use, seed=seed), env, 20_000, seed).regret
                for seed in range(2)
            ]
        )
        for told, use in cases
    )
    assert blind == unasked > asked


def test_psrl_plans_in_floats_though_its_draws_hold_very_rare_moves(monkeypatch):
    monkeypatch.setattr("fastolrm.backends.reference.elimination.eliminate_chain", None)  # only many digits need this
    env = fo.Environment(fo.environments.grid_world(8, 8, episodic=True), restart=True)
    assert len(fo.run(fo.PSRL(env.known(), learn_rewards=False), env, 5000).episode_returns) > 10
