"""Quick seeded versions of the scripts in bench/learning."""

import numpy as np
import pytest

import fastolrm as fo
from bench.learning.adversaries import ADVERSARIES, regret_per_step, worst_scaled_regret
from bench.learning.detection import noisy_delay
from bench.learning.false_alarms import false_alarms
from bench.learning.large import peak_memory
from bench.learning.large import regret_per_step as regret_in_tenths
from bench.learning.regret import regrets
from tests.learning.models import LEARNERS, UnderTheThreshold, gamble, horizon_of


def test_the_detector_notices_a_noisy_switch_a_hundred_times_sooner():
    paper, tight = ([noisy_delay(bounds, seed) for seed in range(3)] for bounds in ("paper", "tight"))
    assert min(tight) > 0 and 100 * np.mean(tight) < np.mean(paper) < np.inf


@pytest.mark.parametrize("learner", LEARNERS)
def test_stochastic_pairs_are_not_flagged(learner):
    assert false_alarms(learner, runs=24, steps=20_000) <= 0.05 * 24


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("adversary", [name for name in ADVERSARIES if name != "under the threshold"])
def test_regret_grows_like_a_square_root(learner, adversary):
    # The threshold of the paper's OLRM grows with the horizon. At 5, it takes 10^8 steps to come into play.
    options = {"horizon": 2} if learner == "OLRM" else {}
    short, long = (worst_scaled_regret(learner, adversary, steps, **options) for steps in (1_000_000, 16_000_000))
    assert long <= 2 * max(short, 1)  # linear regret would make it 4 times as large


@pytest.mark.parametrize("learner", ["OLRM2", "OLRM2, tight", "OLRM, tight"])
def test_an_adversary_under_the_threshold_wins_only_a_square_root(learner):
    steps = 160_000
    env = fo.Environment(gamble(), horizon=horizon_of(learner), adversary=UnderTheThreshold(steps // 2))
    agent = LEARNERS[learner](env.known(), 0)
    regret = fo.run(agent, env, steps, points=2).regret_curve
    shortfall, threshold = agent.check(0, 0)
    assert not agent.flagged and (shortfall > 0.9 * threshold or agent.alarm_level(0, 0) > 1e-7)
    assert regret[2] - regret[1] < (20 if learner == "OLRM2" else 2) * np.sqrt(steps)


def test_after_a_switch_ucrl2_has_linear_regret_and_olrm2_has_not():
    for steps in (10**6, 4 * 10**6, 16 * 10**6):
        assert regret_per_step(fo.UCRL2, steps) == pytest.approx(0.031, abs=0.008)
    assert regret_per_step(fo.OLRM2, 16 * 10**6) < 0


def test_tight_olrm2_has_little_regret_on_riverswim():
    assert regrets("RiverSwim, 6 states", "OLRM2, tight", seeds=30).mean() < 315


def test_tight_olrm2_learns_a_garnet():
    rates, agent, _ = regret_in_tenths(60, 3_000_000)
    assert rates[-3:].mean() < rates[0] / 5 and not agent.flagged


def test_memory_is_in_proportion_to_the_model():
    peak_memory(100, 1000)  # compiles
    assert peak_memory(10_000, 500_000) < 5
