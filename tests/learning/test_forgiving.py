"""Retrying flagged pairs, and explaining flags."""

import math

import numpy as np
import pytest

import fastolrm as fo
from tests.learning.models import gamble, outages, reward_gamble


@pytest.mark.parametrize("horizon", [None, 6])
def test_short_outages_are_not_paid_for_for_ever(horizon):
    env, calm = outages([(50_000, 100), (100_000, 100)], horizon), outages([], horizon)
    make = fo.OLRM2 if horizon is None else lambda known, **options: fo.OLRM(known, horizon, **options)
    totals = {
        name: fo.run(make(env.known(), bounds="tight", forgive=forgive), place, 300_000)
        for name, place, forgive in (("calm", calm, False), ("strict", env, False), ("forgiving", env, True))
    }
    assert totals["strict"].flagged and totals["strict"].total_reward < 0.8 * totals["calm"].total_reward
    assert not totals["forgiving"].flagged and totals["forgiving"].total_reward > 0.99 * totals["calm"].total_reward


@pytest.mark.parametrize("bounds", ["paper", "tight"])
@pytest.mark.parametrize("model", [lambda: outages([(300_000, 10**9)]), lambda: fo.environments.paper_example(300_000)])
def test_a_lasting_attack_gains_little_from_forgiveness(model, bounds):
    env, steps = model(), 2_000_000
    strict, forgiving = (fo.OLRM2(env.mdp, bounds=bounds, forgive=forgive) for forgive in (False, True))
    share = 0.99 if bounds == "tight" else 0.98  # the paper's check is slow, and an eighth of its threshold is let off
    assert fo.run(forgiving, env, steps).total_reward > share * fo.run(strict, env, steps).total_reward
    flags = max(len(forgiving.explain(*pair).steps) for pair in env.adversarial_pairs)
    assert 1 < flags < math.log2(steps) + math.log(steps / 300_000, 9 / 8)


def test_an_explanation_dates_the_change_and_gives_the_frequencies():
    mdp = gamble().with_names(["start", "win", "loss", "sure"], ["bet", "save"])
    env = fo.Environment(mdp, adversary=fo.Schedule([(50_000, "best"), (None, "worst")]))
    agent = fo.OLRM2(mdp, bounds="tight")
    fo.run(agent, env, 60_000)
    found = agent.explain("start", "bet")
    assert (found.is_flagged, found.cause, found.retry_step) == (True, "detector", None)
    assert found.step == agent.flagged["start", "bet"]
    assert found.before == pytest.approx({"win": 0.7, "loss": 0.3}, abs=0.02)
    assert found.after == pytest.approx({"win": 0.3, "loss": 0.7}, abs=0.15)
    assert found.visits_after == pytest.approx((found.step - 50_000) / 2, abs=40)
    assert f"step {found.step:,}" in str(found) and "to 'loss'" in str(found)
    unflagged = agent.explain("win", 0)
    assert (unflagged.step, unflagged.after) == (None, {}) and "never" in str(unflagged)
    assert unflagged.reward_before == 1 and unflagged.before["start"] > 0.9


@pytest.mark.parametrize("learn_rewards", [False, True])
def test_an_explanation_gives_rewards_in_the_users_units(learn_rewards):
    mdp = fo.MDP.from_dense(np.full((2, 1, 2), 0.5), [3, 3]).without_transitions().as_costs()
    agent = fo.OLRM2(mdp, bounds="tight", learn_rewards=True, reward_range=(1, 9))
    for step in range(600):
        agent.observe(0, 0, 2 if step < 500 else 8, 0)
    assert (agent.explain(0, 0).reward_before, agent.explain(0, 0).reward_after) == pytest.approx((2, 8))
    env = fo.Environment(reward_gamble(), adversary=fo.Schedule([(20_000, "best"), (None, "worst")]))
    agent = fo.OLRM2(env.known(), bounds="tight", learn_rewards=learn_rewards)
    found = agent.explain(*next(iter(fo.run(agent, env, 21_000).flagged)))
    assert (found.reward_before, found.reward_after) == pytest.approx((found.before[0], found.after.get(0, 0)))
