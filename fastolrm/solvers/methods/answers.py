"""Keeping what was proved in a component: its bounds, and the strategies that earn them."""

import numpy as np

from fastolrm.backends.game import EPS, Game
from fastolrm.backends.marks import inline
from fastolrm.backends.part import LOWER, MAX, MIN, TINY, UPPER, Answer, Part, Rules
from fastolrm.backends.reference.indices import at
from fastolrm.backends.shared.digits import plain_fraction
from fastolrm.graph.levels import known_range
from fastolrm.model.ragged import Array

DRIFT_FROM = 2  # rounds; before that, the values may still overshoot


def surely_earned(part: Part, rules: Rules, side: int) -> float:
    """What a side gets at the least, as it counts values, however anyone plays."""
    least, _, ruin, _ = known_range(part, side)
    if ruin or (part.facts[0]["losses"] if side == MAX else part.facts[0]["gains"]):
        return -np.inf
    return min(least, 0.0 if rules.leak else side * rules.endless)


def publish(game: Game, part: Part, answer: Answer, side: int) -> None:
    """Copy one side's strategy to the answer."""
    for state in range(part.facts[0]["n"] if side == MAX else 0):
        answer.policy[at(part.states[state])] = part.origin[at(part.policy[state])]
    for pair in range(part.facts[0]["n_pairs"] if game.has_sets else 0):
        if part.nature[pair] == side:
            origin, start, stop = part.origin[pair], part.row_start[pair], part.row_start[pair + 1]
            if part.is_open[pair]:
                answer.outside_state[origin] = part.states[part.successors[stop - 1]]
                answer.outside_mass[origin] = part.masses[stop - 1]
            for index in range(stop - start - part.is_open[pair]):
                answer.listed[at(game.row_start[origin] + index)] = part.masses[at(start + index)]


def restore(game: Game, part: Part, answer: Answer, side: int) -> None:
    """Go back to the side's strategy in the answer. Sets that reach unlisted states keep their present choice."""
    for state in range(part.facts[0]["n"] if side == MAX else 0):
        first = part.first_pair[state]
        part.policy[state] = first + answer.policy[part.states[state]] - part.origin[first]
    for pair in range(part.facts[0]["n_pairs"] if game.has_sets else 0):
        if part.nature[pair] == side and not part.is_open[pair]:
            for index in range(part.row_start[pair + 1] - part.row_start[pair]):
                part.masses[part.row_start[pair] + index] = answer.listed[game.row_start[part.origin[pair]] + index]


@inline
def keep_bound(part: Part, values: Array, side: int) -> None:
    """Keep a proved bound as two floats, and measure the gap to the other."""
    bound, gap, size = LOWER if side == MAX else UPPER, 0.0, 0.0
    for state in range(part.facts[0]["n"]):
        if np.isnan(part.level[state]):
            part.bounds[state, bound, 0] = values[state, 0]
            rest = values[state, 0] - part.bounds[state, bound, 0]
            for column in range(1, values.shape[1]):
                rest += values[state, column]
            part.bounds[state, bound, 1] = rest
            width = part.bounds[state, UPPER, 0] - part.bounds[state, LOWER, 0]
            width += part.bounds[state, UPPER, 1] - part.bounds[state, LOWER, 1]
            gap, size = max(gap, width / 2 if width == width else np.inf), max(size, abs(part.bounds[state, bound, 0]))
    part.facts[0]["gap"], part.facts[0]["size"] = gap, size


def has_drifted(part: Part, values: Array, side: int, round: int) -> bool:
    """Whether values of one float are already too far from the other side's bound, where more rounds would be dear.

    The opponent is then collecting the margins by ever slower play, and each round only widens the gap.
    """
    facts, other = part.facts[0], UPPER if side == MAX else LOWER
    for state in range(facts["n"] if facts["is_wide"] and side != facts["leader"] and round >= DRIFT_FROM else 0):
        if np.isnan(part.level[state]) and side * (part.bounds[state, other, 0] - values[state, 0]) > 2 * facts["goal"]:
            return True
    return False


def store(part: Part, rules: Rules, answer: Answer, allowed: float) -> None:
    """Write the component's values to the answer, each with its own error and that of the exits."""
    facts, n = part.facts[0], part.facts[0]["n"]
    least, most = surely_earned(part, rules, MAX), -surely_earned(part, rules, MIN)
    inherited, level, level_error = 0.0, np.nan, 0.0
    for state in range(n + 1, facts["n_slots"]):
        inherited = max(inherited, answer.errors[at(part.states[state])])
    for state in range(n):
        if np.isnan(part.level[state]):
            low, high = max(part.bounds[state, LOWER, 0], least), min(part.bounds[state, UPPER, 0], most)
            low_rest = part.bounds[state, LOWER, 1] if part.bounds[state, LOWER, 0] >= least else 0.0
            high_rest = part.bounds[state, UPPER, 1] if part.bounds[state, UPPER, 0] <= most else 0.0
            value = (low / 2 + high / 2) + (low_rest + high_rest) / 2
            if not abs(value) < np.inf:
                value = low if abs(low) < np.inf else high if abs(high) < np.inf else 0.0
            plain, is_plain = plain_fraction(low + low_rest, high + high_rest, allowed)
            value = plain if is_plain else value
            below, above = (value - low) - low_rest, (high - value) + high_rest
            error = (max(below, above) + 16 * EPS * (abs(low_rest) + abs(high_rest)) + inherited) * (1 + 4 * EPS) + TINY
            trail = (above - below) / 2
        else:
            if part.level[state] != level:  # an exit matters only as far as its error reaches to this level
                level, level_error = part.level[state], 0.0
                for slot in range(n + 1, facts["n_slots"] if inherited and abs(level) < np.inf else 0):
                    reach = answer.errors[part.states[slot]] - abs(part.level[slot] - level) / 2
                    level_error = max(level_error, reach if reach == reach else 0.0)
            value, error, trail = level, level_error, 0.0
        answer.values[at(part.states[state])], answer.errors[at(part.states[state])] = value, error
        if len(answer.trails):
            answer.trails[part.states[state]] = trail
