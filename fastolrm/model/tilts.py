"""Confidence bounds that hold at all times, even for means that move; see docs/logs.md."""

import numpy as np

from fastolrm.model.ragged import Array

# The first tilt serves events that never happened. The others suit ever larger samples, up to about 10^10.
TILTS = np.array([16.0, *(2.0 ** -np.arange(-2, 15))])[:, None]
_DECAY = 1 / np.arange(2, len(TILTS) + 1)
LOG_WEIGHTS = np.log(np.append(1 / 3, 2 / 3 * _DECAY / _DECAY.sum()))[:, None]
SLOPES = -np.expm1(-TILTS)
NEWTON_STEPS = 2
BATCH = 2048  # keeps the work in the processor's cache


def upper_bounds(totals: Array, counts: Array, log_odds: Array) -> Array:
    """Upper bounds on the average conditional mean of `counts` variables in [0, 1] that summed to `totals`.

    Each is ever wrong, over all counts, with probability at most exp(−log_odds). By symmetry, the lower bound is
    1 − upper_bounds(counts − totals, counts, log_odds).
    """
    bounds = np.ones(len(totals))
    informative = np.flatnonzero(totals < counts)
    for first in range(0, len(informative), BATCH):
        batch = informative[first : first + BATCH]
        bounds[batch] = _root(totals[batch], counts[batch], log_odds[batch])
    return bounds


def _root(totals: Array, counts: Array, log_odds: Array) -> Array:
    """The μ at which Σ w · exp(−λ·total) / (1 − μ(1 − e^−λ))^count reaches the odds, from above."""
    offsets = LOG_WEIGHTS - TILTS * totals - log_odds
    start = (-np.expm1(offsets / counts) / SLOPES).min(axis=0)  # where the first single term reaches them
    mean = np.minimum(start, 1)
    # The sum's logarithm is convex and rising, so every Newton step stays above the root.
    for _ in range(NEWTON_STEPS):
        lost = mean * SLOPES
        terms = np.exp(np.maximum(offsets - counts * np.log1p(-lost), -50))
        total = terms.sum(axis=0)
        mean -= np.maximum(np.log(total), 0) * total / (counts * (terms * SLOPES / (1 - lost)).sum(axis=0))
    return mean
