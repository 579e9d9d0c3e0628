"""Hoffman and Karp's strategy iteration under shared radii, in plain floats. It only proposes values."""

from collections.abc import Callable, Iterator

import numpy as np

from fastolrm.model.ragged import Array
from fastolrm.solvers.per_state.chains import ChainSolver
from fastolrm.solvers.per_state.steps import Stepper

ROUGH_LEAK = 2.0**-26  # 1 − discount, at which the values show the gains about as well as floats can
UNDISCOUNTED_LEAK = 2.0**-33  # keeps the linear systems regular; the next step corrects for it
MOST_REPLIES = 30
REPLY_ACCURACY = 0.01  # of a round's residual, to which nature's replies are worked out
FRUITLESS_ROUNDS = 6
SHRINKING = 0.9  # a round that cuts the residual to this share of the last is not fruitless
DIVERGED = 1e20  # times the least residual so far
SPARE_ROUNDS = 200  # beyond one per state, which news may need to creep along a corridor
CHANGING_SHARE = 1 / 16  # of a fruitless round, if the likeliest actions still change and no discount ends that


def improving(stepper: Stepper, values: Array, discount: float, centred: Callable[[Array], Array]) -> Iterator[float]:
    """Improve `values` in place. Yields the error of each greedy step from them, until they stop getting better.

    `centred` removes from a vector the constants that make no difference.
    """
    solver, chain, is_given = ChainSolver(), stepper.chain, stepper.sharing.is_given
    leak, best, last, fruitless, is_eager = 1 - discount or UNDISCOUNTED_LEAK, np.inf, np.inf, 0.0, True
    anchor, changing_share = values - centred(values), CHANGING_SHARE if discount == 1 else 0.0
    goal = np.inf
    for _ in range(SPARE_ROUNDS + len(values)):
        earlier = chain.pairs.copy()
        yield (error := stepper.step(values, discount))
        residual = centred(stepper.image - values)
        size = np.abs(residual).max()
        # While steps make progress, both players may move at once. Otherwise nature replies first.
        is_eager = is_eager and size <= 2 * best and size <= last
        if size < best / 2:
            best, fruitless = size, 0.0
        elif size > SHRINKING * last or size <= error:
            fruitless += 1 if (earlier == chain.pairs).all() else changing_share
        if size <= error / 8 or size / DIVERGED > best or fruitless >= (1 if size <= error else FRUITLESS_ROUNDS):
            return
        last, goal = size, min(goal / 2, size * REPLY_ACCURACY)  # it must shrink, or the rounds can go in circles
        stepper.follow(stepper.sharing.mix)
        for _ in range(MOST_REPLIES):
            change = solver.solve(chain, leak, residual)
            values[:] = anchor + centred(values + (change if np.isfinite(change).all() else residual))
            if is_eager or is_given:
                break
            error = stepper.step(values, discount)
            if np.abs(residual := centred(stepper.image - values)).max() <= max(goal, error):
                break
        stepper.follow(stepper.sharing.mix if is_given else None)
