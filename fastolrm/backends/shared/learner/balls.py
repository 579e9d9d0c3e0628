"""The best or the worst distribution in a ball around the outcomes in `plans.row`."""

import math

from fastolrm.backends.marks import compact, inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.reference.rows import choose
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.learner.memory import Memory
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.model import kinds
from fastolrm.sets.likelihood import LISTED as LIKELIHOOD

BEST, WORST = -1.0, 1.0  # nature minimises this sign times the worth


@inline
def put(plans: Plans, index: int, successor: int, mass: float, worth: float) -> int:
    """Write one outcome, and return the index after it."""
    row = plans.row
    row.successors[at(index)], row.masses[at(index)], row.worths[at(index)] = successor, mass, worth
    return index + 1


@inline
def add_outcomes(
    plans: Plans, n: int, successor: int, mass: float, value: float, mean: float, low: float, high: float
) -> int:
    """Add a move whose rewards had this mean and range. Spreading them to its ends can only widen a ball's values."""
    if not low < mean < high:
        return put(plans, n, successor, mass, value + mean)
    upper = mass * (mean - low) / (high - low)
    return put(plans, put(plans, n, successor, upper, value + high), successor, mass - upper, value + low)


@compact
def solve_ball(plans: Plans, n: int, kind: int, radius: float, sign: float) -> float:
    """Replace the masses of n outcomes by nature's choice, and return its mean worth."""
    row, keys, total = plans.row, plans.row.work.scratch, 0.0
    if kind == LIKELIHOOD and n == 2 and row.masses[0] == 1:  # a certain move, which is common, needs no search
        row.masses[0] = math.exp(-radius) if sign * row.worths[1] < sign * row.worths[0] else 1.0
        row.masses[1] = 1 - row.masses[0]
    elif kind != kinds.POINT:
        row.bounds[1], row.kind[0], row.radius[0] = n, kind, radius
        for index in range(n):
            keys[MAJOR, index] = keys[MINOR, index] = sign * row.worths[index]
        choose(row.game, row.work, wide(0), n)
        for index in range(n):
            row.masses[index] = keys[CHOSEN, index]
    for index in range(n):
        total += row.masses[index] * row.worths[index]
    return total


@compact
def bounded_reward(memory: Memory, plans: Plans, pair: int, radius: float, sign: float) -> float:
    """The largest or the least mean of a learnt reward in a likelihood ball."""
    tally, n = memory.tallies[at(pair)], wide(0)
    for index in range(tally["first"], tally["first"] + tally["length"]):
        move, pay = memory.moves[at(index)], memory.pays[at(index)]
        if move["key"] < memory.settings[0]["n_states"] and move["count"]:
            mass, mean = move["count"] / tally["samples"], pay["total"] / move["count"]
            n = add_outcomes(plans, n, wide(0), mass, 0.0, mean, float(pay["low"]), float(pay["high"]))
    n = put(plans, n, wide(0), 0.0, 1.0 if sign == BEST else 0.0)
    return solve_ball(plans, n, wide(LIKELIHOOD), radius, sign)
