"""Drawing the paths of a Markov chain whose steps pay rewards."""

import math
from typing import NamedTuple

from fastolrm.backends.reference.indices import at
from fastolrm.backends.shared.searching import drawn_outcome
from fastolrm.model.ragged import Array


class Steps(NamedTuple):
    """What can happen in one step. State s has the outcomes start[s]:start[s + 1], and with none, play ends there."""

    start: Array
    probabilities: Array
    successors: Array
    actions: Array
    rewards: Array


class Episodes(NamedTuple):
    states: Array
    returns: Array
    lengths: Array
    paths: Array  # [episode, step], as are the next two; all three have no rows unless they are recorded
    actions: Array
    rewards: Array


def accumulate(steps: Steps, cumulative: Array) -> None:
    """Row by row: one running sum over all rows would round away the small probabilities of the later ones."""
    for state in range(len(steps.start) - 1):
        total, last = 0.0, steps.start[state + 1] - 1
        for outcome in range(steps.start[state], steps.start[state + 1]):
            total += steps.probabilities[outcome]
            cumulative[outcome] = total
        # What rounding leaves of the total goes to the last outcome that can happen.
        while last >= steps.start[state] and cumulative[last] == total:
            cumulative[last] = math.inf
            last -= 1


def advance(
    steps: Steps, cumulative: Array, episodes: Episodes, playing: Array, uniforms: Array, first: int, discount: float
) -> int:
    """Play the episodes in `playing` from step `first`, one step for each row of `uniforms`.

    Those that have not ended move to the front of `playing`, and their count is returned.
    """
    n_playing, weight = len(playing), discount**first
    for step in range(first, first + len(uniforms)):
        # Episodes take turns, so that one's wait for memory overlaps the next one's.
        count = 0
        for slot in range(n_playing):
            episode = at(playing[slot])
            state, uniform = episodes.states[episode], uniforms[step - first, slot]
            low, high = steps.start[at(state)], steps.start[at(state + 1)] - 1
            if low > high:
                continue
            outcome = drawn_outcome(cumulative, low, high, uniform)
            episodes.states[episode] = steps.successors[at(outcome)]
            episodes.returns[episode] += weight * steps.rewards[at(outcome)]
            episodes.lengths[episode] += 1
            if len(episodes.paths):
                episodes.paths[episode, step + 1] = steps.successors[at(outcome)]
                episodes.actions[episode, step] = steps.actions[at(outcome)]
                episodes.rewards[episode, step] = steps.rewards[at(outcome)]
            playing[at(count)] = episode
            count += 1
        n_playing, weight = count, weight * discount
    return n_playing
