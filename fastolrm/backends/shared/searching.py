"""Binary search, for loops that cannot call NumPy's."""

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.model.ragged import Array

SHORT_ROW = 8  # up to here a scan beats a binary search


def first_above(rising: Array, value: int) -> int:
    """The first index whose item exceeds `value`, or the length."""
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) >> 1
        if rising[middle] > value:
            high = middle
        else:
            low = middle + 1
    return low


@inline
def drawn_outcome(cumulative: Array, first: int, last: int, uniform: float) -> int:
    """The first of the outcomes first … last whose cumulative probability exceeds `uniform`, or else the last."""
    low, high = wide(first), wide(last)
    while high - low > SHORT_ROW:
        middle = (low + high) >> 1
        low, high = (low, middle) if uniform < cumulative[at(middle)] else (middle + 1, high)
    outcome = low
    for passed in range(low, high):
        outcome += uniform >= cumulative[at(passed)]
    return outcome
