"""Short vectors of floats, in which the sets' kernels go through a row. Compiled, they live in registers."""

from typing import Any

import numpy as np

from fastolrm.model.ragged import Array

WIDTH = 8
EIGHT, SIXTEEN = (0,) * WIDTH, (0,) * 2 * WIDTH  # a width is given as a tuple of that length


def zeros(width: Any) -> Array:
    return np.zeros(len(width))


def load(array: Array, start: Any, count: Any, width: Any) -> Array:
    """array[start:start + count], cut or filled with zeros to the width."""
    lanes, count = np.zeros(len(width)), min(max(count, 0), len(width))
    lanes[:count] = array[start : start + count]
    return lanes


def store(array: Array, start: Any, count: Any, lanes: Array) -> None:
    """Write the first `count` lanes from array[start] on."""
    array[start : start + min(count, len(lanes))] = lanes[:count]


def gather(array: Array, indices: Array) -> Array:
    """The entries at indices that are given as floats."""
    return array[indices.astype(int)]


def lane_at(lanes: Array, index: Any) -> Any:
    return lanes[index]


def from_below(lanes: Array, distance: Any) -> Array:
    """Each lane takes the one that is so far below it, or else the first. A distance is given as a width is."""
    return lanes[np.maximum(np.arange(len(lanes)) - len(distance), 0)]


def from_above(lanes: Array, distance: Any) -> Array:
    return from_below(lanes[::-1], distance)[::-1]


def if_less(left: Any, right: Any, then: Any, otherwise: Any) -> Array:
    return np.where(left < right, then, otherwise)


def if_equal(left: Any, right: Any, then: Any, otherwise: Any) -> Array:
    return np.where(left == right, then, otherwise)


def lane_sum(lanes: Array) -> Any:
    return lanes.sum()


def lane_max(lanes: Array, count: Any) -> Any:
    """The largest of the first `count` lanes."""
    return lanes[:count].max()


def lane_min(lanes: Array) -> Any:
    return lanes.min()


def absolute(lanes: Array) -> Array:
    return np.abs(lanes)


def root(lanes: Array) -> Array:
    return np.sqrt(lanes)


def exponentials(x: Array) -> tuple[Array, Array]:
    """exp(x) and exp(x) − 1, each to its last bits, for |x| ≤ 700."""
    return np.exp(x), np.expm1(x)


def logarithm(y: Array, x: Array) -> Array:
    """log(y), given x = y − 1 too, which is the more exact near y = 1."""
    return np.where(np.abs(x) < 0.3, np.log1p(x), np.log(y))
