"""The bound on a moving mean, against its root and by simulation."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp

from fastolrm.model import tilts


@pytest.mark.parametrize("count", [1, 7, 300, 10**5, 10**9])
@pytest.mark.parametrize("share", [0, 0.001, 0.4, 0.9])
def test_a_bound_is_just_above_the_root_of_the_mixture(count, share):
    total, odds = share * count, 9.0

    def excess(mean):
        return logsumexp(tilts.LOG_WEIGHTS - tilts.TILTS * total - count * np.log1p(-mean * tilts.SLOPES)) - odds

    root = 1 if excess(1) < 0 else brentq(excess, 0, 1, xtol=1e-18)
    bound = tilts.upper_bounds(np.array([total]), np.array([float(count)]), np.array([odds]))[0]
    assert np.exp(tilts.LOG_WEIGHTS).sum() == pytest.approx(1)
    assert root * (1 - 1e-9) <= bound <= root + 0.03 * (root - share) + 1e-12


@pytest.mark.parametrize("adaptive", [False, True])
def test_bounds_cover_the_running_average_of_the_means_at_all_times(adaptive):
    random, runs, risk = np.random.default_rng(0), 1000, 0.2
    totals, means, missed = np.zeros(runs), np.zeros(runs), np.zeros(runs, bool)
    for count in range(1, 150):
        mean = np.where(totals < means, 0.6, 0.05) if adaptive else 0.3
        totals += random.random(runs) < mean
        means += mean
        missed |= tilts.upper_bounds(totals, np.full(runs, 1.0 * count), np.full(runs, -np.log(risk))) < means / count
    assert 0 < missed.mean() <= risk
