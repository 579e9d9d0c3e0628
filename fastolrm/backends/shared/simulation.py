"""One step of an environment: the adversary picks a distribution, and a successor is drawn from it."""

from typing import Any, NamedTuple

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.shared.searching import drawn_outcome, first_above
from fastolrm.model.ragged import Array

SEAT = np.dtype(
    [
        ("first", np.int64),  # the outcomes first … last are the pair's distribution in force
        ("last", np.int64),
        ("until", np.int64),  # the time at which the adversary chooses again
        ("visits", np.int64),
        ("first_row", np.int64),  # the adversary's choices for this pair are the rows from here on
    ]
)
RULE = np.dtype(
    [
        ("by_visits", np.int64),  # time is the pair's own visit count, and not the step
        ("by_stage", np.int64),  # time goes on to the horizon when an episode ends early
        ("n_choices", np.int64),
        ("salt", np.int64),  # if not negative, each round of the phases gets a random choice
    ]
)
LOW_32_BITS = 0xFFFFFFFF


class World(NamedTuple):
    """An environment during one run. Its outcomes are the model's own, and then those of the adversary's rows."""

    seats: Array  # a SEAT per pair
    rewards: Array  # per pair
    cumulative: Array  # per outcome, the probability of its row up to here
    successors: Array  # per outcome
    bonuses: Array  # per outcome, what it pays on top of its pair's reward; empty if none pays any
    row_start: Array  # of the adversary's rows
    phase_ends: Array  # rising times; after the last, the phases start again
    rule: Array  # one RULE
    is_terminal: Array  # per state
    starts: Array  # the states in which an episode can start
    start_cumulative: Array


@inline
def draw(world: World, pair: int, step: int, uniform: float) -> tuple[float, int]:
    """The reward and the next state of playing `pair` after `step` earlier steps."""
    seat = world.seats[pair]
    time = seat["visits"] if world.rule[0]["by_visits"] else step
    if time >= seat["until"]:
        _choose_again(world, seat, pair, time)
    seat["visits"] += 1
    outcome = at(drawn_outcome(world.cumulative, seat["first"], seat["last"], uniform))
    reward = world.rewards[at(pair)]
    if len(world.bonuses):
        reward += world.bonuses[outcome]
    return float(reward), wide(world.successors[outcome])


@inline
def draw_start(world: World, uniform: float) -> int:
    """The first state of an episode."""
    return wide(world.starts[drawn_outcome(world.start_cumulative, 0, len(world.starts) - 1, uniform)])


@inline
def _choose_again(world: World, seat: Any, pair: int, time: int) -> None:
    rule = world.rule[0]
    lap, position = divmod(time, world.phase_ends[-1])
    choice = first_above(world.phase_ends, position)
    seat["until"] = time - position + world.phase_ends[choice]
    if rule["salt"] >= 0:
        choice = scrambled(scrambled(rule["salt"] + pair) + lap)
    row = seat["first_row"] + choice % rule["n_choices"]
    seat["first"], seat["last"] = world.row_start[row], world.row_start[row + 1] - 1


def scrambled(number: int) -> int:
    """A 32-bit hash. No product leaves 63 bits, so Python and compiled code agree."""
    number &= LOW_32_BITS
    for _ in range(3):
        number = ((number ^ (number >> 15)) * 0x61C88647) & LOW_32_BITS
    return number ^ (number >> 16)
