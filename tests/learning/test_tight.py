"""The tight confidence sets: their coverage, and the plans made on them."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import fastolrm as fo
from fastolrm.environments import garnet, riverswim
from tests.learning.models import stochastic_case
from tests.learning.test_formulas import feed


def likelihood_maximum(worths, best, radius):
    """By the dual: the least, over ν ≥ best, of ν − exp(mean log(ν − worth) − radius)."""
    if not len(worths) or worths.min() >= best:
        return best

    def dual(log_gap):
        nu = best + math.exp(log_gap)
        return nu - math.exp(np.log(nu - worths).mean() - radius)

    return minimize_scalar(dual, bounds=(-25, 8), method="bounded", options={"xatol": 1e-9}).fun


@pytest.mark.parametrize("learn_rewards", [False, True])
def test_plans_solve_the_optimality_equation_of_the_likelihood_balls(learn_rewards):
    mdp, S, A = riverswim(3), 3, 2
    agent = fo.OLRM2(mdp.without_transitions(), 0.1, "tight", learn_rewards=learn_rewards)
    seen, epoch = [[] for _ in range(S * A)], 0
    for pair, successor in feed(agent, mdp, 400):
        if agent.epoch != epoch and len({state for row in seen for state in row}) == S:
            epoch, h, scores = agent.epoch, agent.plan.bias, []
            for row, reward in zip(seen, mdp.rewards, strict=True):
                level = math.log(S / 0.1) + math.log(len(row) + 1) / 2 * (len(set(row)) > 1)
                best = h.max() + (1 if learn_rewards else reward)
                scores.append(likelihood_maximum(reward + h[row], best, level / max(len(row), 1)))
            np.testing.assert_allclose(np.reshape(scores, (S, A)).max(axis=1), agent.plan.gain + h, atol=1e-6)
        epoch = agent.epoch
        seen[pair].append(successor)
    assert epoch > 30 and np.ptp(agent.plan.gain) < 1e-8


@pytest.mark.parametrize("adaptive", [False, True])
def test_the_ball_covers_a_least_mean_at_all_times(adaptive):
    """Section 1 of docs/tight-bounds.md, for outcomes 0 and 1 whose mean is at least 0.3 at each visit."""
    random, runs, share = np.random.default_rng(0), 2000, 0.1  # δ/S
    totals, missed = np.zeros(runs), np.zeros(runs, bool)
    for count in range(1, 300):
        totals += random.random(runs) < np.where(adaptive & (totals > 0.3 * count), 0.5, 0.3)
        mean = np.clip(totals / count, 1e-12, 0.3)
        divergence = mean * np.log(mean / 0.3) + (1 - mean) * np.log((1 - mean) / 0.7)
        missed |= count * divergence > -math.log(share) + math.log(count + 1) / 2 * (totals > 0)
    assert 0 < missed.mean() <= 3 * share


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("bounds", ["paper", "tight"])
def test_plans_stay_optimistic(seed, bounds):
    mdp, told, options = stochastic_case(seed)
    average, episodic = fo.OLRM2(told, bounds=bounds, **options), fo.OLRM(told, 4, bounds=bounds, **options)
    least, most = average.reward_range
    gain, value = fo.solve_average(mdp).gain, fo.solve_finite_horizon(mdp, 4).value[0]
    for part, steps in enumerate([10, 100, 1000, 100_000]):
        fo.run(average, fo.Environment(mdp), steps, seed=part)
        fo.run(episodic, fo.Environment(mdp, horizon=4), steps, seed=part)
        assert (least + (most - least) * average.plan.gain >= gain - 1e-7).all()
        assert (4 * least + (most - least) * episodic.plan.values[0] >= value - 1e-7).all()


@pytest.mark.parametrize("learner", [fo.OLRM2, lambda known, **options: fo.OLRM(known, 2, **options)])
def test_the_given_sets_bound_an_unvisited_pair_and_one_that_contradicts_them(learner):
    known = fo.MDP.from_dense(np.full((2, 1, 2), 0.5), [0, 1]).with_uncertainty(fo.L1Ball(0.2, "listed"))
    agent = learner(known, bounds="tight")
    for _ in range(2):
        agent.replan()
        hoped = agent.plan.gain[0] if learner is fo.OLRM2 else agent.plan.values[0, 0]
        assert hoped == pytest.approx(0.6)
        for _ in range(500):
            agent.observe(0, 0, 0.0, 1)


@pytest.mark.parametrize("terminal", [[], [2]])
def test_a_state_that_cannot_be_reached_does_not_keep_the_learner_exploring(terminal):
    P, R = np.zeros((3, 2, 3)), np.array([[0.1, 0.5], [0.2, 0.3], [1, 1]])
    P[:2, 0, 1], P[:2, 1, 0], P[2, :, 2] = 1, 1, 1
    env = fo.Environment(fo.MDP.from_dense(P, R - 1, terminal=terminal))
    regret = fo.run(fo.OLRM2(env.known(), bounds="tight"), env, 3_200_000, points=16).regret_curve
    assert regret[16] < 5 * regret[1]  # the square root of 16, and a logarithm


def test_a_known_model_that_mixes_slowly_is_planned_exactly():
    mdp = fo.environments.controlled_queue(400)
    agent = fo.OLRM2(mdp, bounds="tight")
    agent.replan()
    least, most = agent.reward_range
    assert least + (most - least) * agent.plan.gain == pytest.approx(
        fo.solve_average(mdp).gain, abs=1e-6 * (most - least)
    )


def test_a_large_model_is_explored_with_few_plans():
    env = fo.Environment(garnet(5000))
    agent = fo.OLRM2(env.known(), bounds="tight")
    result = fo.run(agent, env, 300_000)
    assert agent.epoch < 60 and not result.flagged
    assert np.diff(result.reward_curve[[-101, -1]])[0] / 30_000 > 0.95 * env.minimax_rate


def test_waiting_stops_where_the_regret_bound_has_no_more_room(monkeypatch):
    monkeypatch.setattr("fastolrm.learners.scheduling.PLAN_WORK", 2**40)  # no plan is ever paid for
    env, epochs = fo.Environment(riverswim()), []
    for share in (0.8, 1e-9):
        monkeypatch.setattr("fastolrm.learners.scheduling.WAITING_SHARE", share)
        agent = fo.OLRM2(env.known(), bounds="tight")
        fo.run(agent, env, 3000)
        rules = agent._planner._plans.rules[0]
        assert rules["lost"] <= rules["loss_rate"] * math.sqrt(3000)
        epochs.append(agent.epoch)
    assert epochs[0] < epochs[1]


def test_sweeps_alone_plan_for_rows_that_list_every_state(monkeypatch):
    monkeypatch.setattr("fastolrm.learners.gain_planner.discounted_solution", None)
    env = fo.Environment(fo.MDP.from_dense(np.full((30, 1, 30), 1 / 30), np.arange(30) / 30))
    agent = fo.OLRM2(env.known(), bounds="tight")
    fo.run(agent, env, 50_000)
    assert 0 < agent.plan.gain[0] - env.minimax_rate < 0.05 and np.ptp(agent.plan.gain) < 1e-4
