"""The least p·keys over each ball, from its dual in 1,000-bit floats. Each dual is concave in one number."""

import gmpy2
import numpy as np
from gmpy2 import exp, log, mpfr, sqrt


def _root(is_below, low=-1100, high=1100, steps=170):
    """Where a test on a positive number turns false, by bisection on its power of 2."""
    low, high = mpfr(low), mpfr(high)
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(2**middle) else (low, middle)
    return 2**low, 2**high


def _kl(n, f, radius):
    def tilt(beta):
        weights = [p * exp(-beta * key) for p, key in zip(n, f, strict=True)]
        return np.dot(weights, f) / sum(weights), log(sum(weights))

    beta = _root(lambda beta: -beta * (found := tilt(beta))[0] - found[1] < radius)[0]
    return -(tilt(beta)[1] + radius) / beta


def _chi_square(n, f, radius):
    def sums(t):
        room = np.array([max(t - key, 0) for key in f])
        return n @ room, n @ room**2

    t = _root(lambda t: (found := sums(t))[1] > (1 + radius) * found[0] ** 2, steps=500)[0]
    return t - sqrt((1 + radius) * sums(t)[1])


def _likelihood(n, f, radius):
    def mean(gap):
        return exp(n @ [log(key + gap) for key in f] - radius)

    gap = _root(lambda gap: mean(gap) * (n @ (1 / (f + gap))) > 1)[0]
    return mean(gap) - gap


def _carried(n, f, radius, costs):
    def plan(price):
        return [min(zip(f + price * row, row, strict=True)) for row in costs]

    prices = _root(lambda price: n @ [cost for _, cost in plan(price)] > radius, -450, 450)
    return max(n @ [score for score, _ in plan(price)] - price * radius for price in prices)


def least_value(name, nominal, keys, radius, block):
    with gmpy2.context(precision=1000):
        n, f, radius = np.array([mpfr(p) for p in nominal]), np.array([mpfr(key) for key in keys]), mpfr(radius)
        n, has_mass = n / n.sum(), nominal > 0
        if block is not None:
            block = np.vectorize(mpfr, otypes=[object])(block)
            if name == "weighted":
                costs = (block[0, :, None] + block[0]) * (1 - np.eye(len(n), dtype=int))
            else:
                costs = np.vectorize(sqrt, otypes=[object])(((block[:, :, None] - block[:, None]) ** 2).sum(axis=0))
            scale = f.max() - f.min() or 1
            return f.min() + scale * max(_carried(n, (f - f.min()) / scale, radius, costs), 0)
        if radius == 0:
            return n @ f
        low = f.min() if name == "likelihood" else f[has_mass].min()
        dual = {"kl": _kl, "chi-square": _chi_square, "likelihood": _likelihood}[name]
        return low + max(dual(n[has_mass], f[has_mass] - low, radius), 0)
