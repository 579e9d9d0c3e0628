"""A short summary of a result's proved bounds, by which a later result shows that its values have moved.

The values are cut into blocks. A weighted mean of the true values of a block lies between the same means of their lower
and their upper bounds. So if two results give a block disjoint intervals, at least one of them is wrong.
"""

import hashlib
from typing import Annotated

import msgspec
import numpy as np

from fastolrm.backends.game import EPS
from fastolrm.model.ragged import Array

MOST_BLOCKS = 1000
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples give unequal weights, so that two values cannot swap unseen


class Digest(msgspec.Struct):
    count: Annotated[int, msgspec.Meta(ge=1)]
    infinities: str  # a hash of which values are +inf and -inf; these count as 0 in the means
    lower: list[float]
    upper: list[float]

    def __post_init__(self) -> None:
        if not len(self.lower) == len(self.upper) == min(self.count, MOST_BLOCKS):
            raise ValueError("the digest has the wrong number of bounds")
        if np.greater(self.lower, self.upper).any():
            raise ValueError("a lower bound of the digest is above its upper bound")


def digest_of(lower: Array, upper: Array) -> Digest:
    lower, upper, count = lower.ravel(), upper.ravel(), lower.size
    is_infinite = np.isinf(lower)
    pattern = np.packbits(is_infinite).tobytes() + np.packbits(lower[is_infinite] > 0).tobytes()
    starts = _block_edges(count)[:-1]
    weights = 1 + np.arange(count) * GOLDEN_RATIO % 1
    totals = np.add.reduceat(weights, starts)
    rounding = 2 * EPS * np.diff(_block_edges(count))

    def means(bounds: Array, outward: int) -> list[float]:
        terms = np.where(is_infinite, 0, bounds) * weights
        sums = np.add.reduceat(terms, starts) + outward * rounding * np.add.reduceat(abs(terms), starts)
        return (sums / totals).tolist()

    return Digest(count, hashlib.sha256(pattern).hexdigest(), means(lower, -1), means(upper, 1))


def movement(before: Digest, after: Digest) -> str | None:
    """How the values differ, in words, or None if the same true values fit both."""
    if before.count != after.count:
        return f"there are {after.count:,} values, not {before.count:,}"
    if before.infinities != after.infinities:
        return "the infinite values are not the same"
    gaps = np.maximum(np.subtract(after.lower, before.upper), np.subtract(before.lower, after.upper))
    block = int(gaps.argmax())
    if gaps[block] <= 0:
        return None
    first, stop = _block_edges(before.count)[block : block + 2]
    which = f"value {first:,}" if stop - first == 1 else f"the mean of values {first:,} to {stop - 1:,}"
    return f"{which} moved by {gaps[block]:.3g} more than the bounds allow"


def _block_edges(count: int) -> Array:
    n_blocks = min(count, MOST_BLOCKS)
    return np.arange(n_blocks + 1) * count // n_blocks
