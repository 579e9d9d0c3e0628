"""Modified policy iteration in place, for plain discounted games in which news travels slowly, such as grids.

An ordinary sweep carries news of a reward one step. A Gauss–Seidel sweep against the flow carries it all the way. This
only finds values to start from; the ordinary sweeps certify them.
"""

import numpy as np

from fastolrm.backends.game import FIRST, Chain, Game, Workspace
from fastolrm.backends.reference.indices import at
from fastolrm.backends.reference.sweep import chain_seidel, freeze
from fastolrm.model.ragged import Array

FROZEN_SWEEPS = 8  # after each greedy one
CLEAR_FLOW = 0.2  # with less, the sweeps take turns in direction


def greedy_seidel(game: Game, values: Array, discount: float, shift: float, backward: bool, policy: Array) -> float:
    """values = T(values) − shift, state after state. Returns the largest change."""
    largest = 0.0
    for turn in range(len(values)):
        state = at(len(values) - 1 - turn if backward else turn)
        best, best_pair = -np.inf, -1
        for pair in range(game.first_pair[state], game.last_pair[state]):
            value, ahead = game.rewards[at(pair)], 0.0
            start, stop = at(game.row_start[at(pair)]), at(game.row_start[at(pair + 1)])
            for entry in range(start, stop):
                ahead += game.probabilities[entry] * values[at(game.successors[entry])]
            if len(game.successor_rewards):
                for entry in range(start, stop):
                    value += game.probabilities[entry] * game.successor_rewards[entry]
            if value + discount * ahead > best:
                best, best_pair = value + discount * ahead, pair
        value = best - shift if best_pair >= 0 else -shift / (1 - discount)
        largest, values[state], policy[state] = max(largest, abs(value - values[state])), value, best_pair
    return largest


def seidel_round(
    game: Game,
    work: Workspace,
    chain: Chain,
    values: Array,
    discount: float,
    shift: float,
    backward: bool,
    policy: Array,
) -> tuple[float, bool]:
    """Sweeps under the policy, and then a greedy one. Returns its largest change, and the direction to go on in."""
    freeze(game, work, values, discount, policy, chain, not game.has_sets, FIRST, len(values))  # plain rows stay fresh
    for _ in range(FROZEN_SWEEPS):
        flow = chain_seidel(chain, values, discount, shift, backward)
        backward = flow > 0 if abs(flow) > CLEAR_FLOW else not backward
    return greedy_seidel(game, values, discount, shift, backward, policy), backward
