"""Kernels for `reference.sweep`. They go through the states in blocks, queueing the pairs that need work."""

from typing import Any

import numpy as np

from fastolrm.backends.game import FIRST, SKIPPING_PAYS_FROM, Chain, Game, Workspace
from fastolrm.backends.jit.batches import PAIR, SLOT, evaluate, fetch_ahead
from fastolrm.backends.jit.options import inlined_helper, kernel, pasted_helper
from fastolrm.backends.jit.products import LONG_ROW, row_dot, unsigned
from fastolrm.backends.jit.ranking import outside_state
from fastolrm.backends.reference.sweep import FORESIGHT, MOST_PENDING
from fastolrm.model import kinds
from fastolrm.model.ragged import Array

BLOCK = 512  # states; a workspace's queue holds more


@inlined_helper
def _last_best(game: Game, policy: Array, state: Any) -> Any:
    return min(max(np.intp(policy[state]), game.first_pair[state]), game.last_pair[state] - 1)


@pasted_helper
def _evaluate_holders(
    game: Game,
    work: Workspace,
    known: bool,
    values: Array,
    discount: float,
    out: Array,
    policy: Array,
    low: Any,
    high: Any,
) -> None:
    """The last best pair of each state goes first: its value is the bar that lets the others be skipped."""
    if known:
        for state in range(low, high):
            if policy[state] >= 0:
                work.pair_values[unsigned(policy[state])] = out[state]
        return
    count = FIRST
    for state in range(low, high):
        work.queue[PAIR, unsigned(count)] = _last_best(game, policy, state)
        count += game.last_pair[state] > game.first_pair[state]
    evaluate(game, work, values, discount, count, work.pair_values[:0])


@pasted_helper
def _evaluate_contenders(
    game: Game, work: Workspace, values: Array, discount: float, rise: float, policy: Array, first: Any, last: Any
) -> None:
    count, nowhere = FIRST, work.pair_values[:0]
    for state in range(first, last):
        holder = _last_best(game, policy, state)
        bar = work.pair_values[unsigned(holder)] if holder >= 0 else 0.0
        for pair in range(np.intp(game.first_pair[state]), np.intp(game.last_pair[state])):
            work.pair_values[unsigned(pair)] = ceiling = work.pair_values[unsigned(pair)] + rise
            work.queue[PAIR, unsigned(count)] = pair
            count += (ceiling >= bar) & (pair != holder)
            if count == work.queue.shape[1]:
                evaluate(game, work, values, discount, count, nowhere)
                count = FIRST
        if holder >= game.first_pair[state]:
            work.pair_values[unsigned(holder)] = bar
    evaluate(game, work, values, discount, count, nowhere)


@pasted_helper
def _evaluate_all(game: Game, work: Workspace, values: Array, discount: float, low: Any, high: Any) -> None:
    queue, stop = work.queue[PAIR], np.intp(game.last_pair[high - unsigned(1)])
    for first in range(np.intp(game.first_pair[low]), stop, len(queue)):
        count: Any = min(len(queue), stop - first)
        for position in range(count):
            queue[position] = first + position
        evaluate(game, work, values, discount, count, work.pair_values[:0])


@kernel
def challenge(
    known: bool,
    game: Game,
    work: Workspace,
    values: Array,
    discount: float,
    rise: float,
    out: Array,
    policy: Array,
    first: int,
    last: int,
) -> None:
    plain = not game.has_sets and not len(game.successor_rewards)
    rewards_only = discount == 0 and not len(game.successor_rewards)
    direct = plain and not known and (rise == np.inf or len(game.successors) < SKIPPING_PAYS_FROM * len(game.rewards))
    for block in range(first, last, BLOCK):
        low, high = unsigned(block), unsigned(min(block + BLOCK, last))
        if not (direct or rewards_only):
            if rise < np.inf:
                _evaluate_holders(game, work, known, values, discount, out, policy, low, high)
                _evaluate_contenders(game, work, values, discount, rise, policy, low, high)
            else:
                _evaluate_all(game, work, values, discount, low, high)
        for state in range(low, high):
            best, best_pair = -np.inf, np.intp(-1)
            for pair in range(unsigned(game.first_pair[state]), unsigned(game.last_pair[state])):
                if rewards_only:
                    work.pair_values[pair] = value = game.rewards[pair]
                elif direct:
                    start, stop = unsigned(game.row_start[pair]), unsigned(game.row_start[pair + unsigned(1)])
                    ahead = row_dot(game.probabilities, game.successors, start, stop, values, game.full_length)
                    work.pair_values[pair] = value = game.rewards[pair] + discount * ahead
                else:
                    value = work.pair_values[pair]
                best_pair += (np.intp(pair) - best_pair) & -np.intp(value > best)  # a branch here would mispredict
                best = max(best, value)
            out[state], policy[state] = (best if best_pair >= 0 else discount * values[state]), best_pair


@kernel
def sweep(
    game: Game,
    work: Workspace,
    values: Array,
    discount: float,
    rise: float,
    out: Array,
    policy: Array,
    first: int,
    last: int,
) -> None:
    challenge(np.bool_(False), game, work, values, discount, rise, out, policy, first, last)


@inlined_helper
def _copy_rows(game: Game, work: Workspace, chain: Chain, count: int) -> None:
    """Copy the queued pairs' successors and nominal probabilities."""
    for position in range(count):
        fetch_ahead(game, work, position, count)
        pair, slot = unsigned(work.queue[PAIR, position]), unsigned(work.queue[SLOT, position])
        start, stop = unsigned(game.row_start[pair]), unsigned(game.row_start[pair + unsigned(1)])
        successors, probabilities = chain.successors[slot:], chain.probabilities[slot:]
        for index in range(stop - start):
            successors[index] = game.successors[start + index]
        if game.kinds[pair] == kinds.POINT:
            for index in range(stop - start):
                probabilities[index] = game.probabilities[start + index]


@inlined_helper
def _finish_row(game: Game, work: Workspace, chain: Chain, state: Any, pair: Any) -> None:
    slot, start = unsigned(chain.start[state]), unsigned(game.row_start[pair])
    n, reward = unsigned(game.row_start[pair + unsigned(1)]) - start, game.rewards[pair]
    if len(game.successor_rewards):
        for index in range(n):
            reward += chain.probabilities[slot + index] * game.successor_rewards[start + index]
    outside = outside_state(game, pair, work.ranking, game.optimistic[pair]) if game.n_ranked else -1
    if outside >= 0:
        chain.successors[slot + n] = outside
        n += unsigned(1)
    # `chain_sweep` takes a long row with one entry per state to list them in order, so any other gets one more.
    if n >= LONG_ROW and n == len(chain.start) and (outside >= 0 or game.full_length != len(chain.start)):
        chain.successors[slot + n], chain.probabilities[slot + n] = state, 0.0
        n += unsigned(1)
    chain.lengths[state], chain.rewards[state] = n, reward


@kernel
def freeze(
    game: Game,
    work: Workspace,
    values: Array,
    discount: float,
    policy: Array,
    chain: Chain,
    up_to_date: bool,
    first: int,
    last: int,
) -> None:
    for block in range(first, last, BLOCK):
        low, high, count = unsigned(block), unsigned(min(block + BLOCK, last)), FIRST
        for state in range(low, high):
            work.queue[PAIR, unsigned(count)], work.queue[SLOT, unsigned(count)] = policy[state], chain.start[state]
            count += (policy[state] != chain.pairs[state]) & (policy[state] >= 0)
        _copy_rows(game, work, chain, count)
        if game.has_sets:
            count = FIRST
            for state in range(low, high):
                work.queue[PAIR, unsigned(count)], work.queue[SLOT, unsigned(count)] = policy[state], chain.start[state]
                is_stale = (policy[state] >= 0) & (not up_to_date or policy[state] != chain.pairs[state])
                count += is_stale and game.kinds[unsigned(policy[state])] != kinds.POINT
            evaluate(game, work, values, discount, count, chain.probabilities)
        for state in range(low, high):
            if policy[state] < 0:
                chain.successors[chain.start[state]], chain.probabilities[chain.start[state]] = state, 1.0
                chain.lengths[state], chain.rewards[state] = 1, 0.0
            elif (game.has_sets and not up_to_date) or policy[state] != chain.pairs[state]:
                _finish_row(game, work, chain, state, unsigned(policy[state]))
            chain.pairs[state] = policy[state]


@kernel
def chain_sweep(
    chain: Chain, values: Array, discount: float, step: float, shift: float, out: Array, first: int, last: int
) -> None:
    for state in range(unsigned(first), unsigned(last)):
        start = unsigned(chain.start[state])
        stop = start + unsigned(chain.lengths[state])
        ahead = row_dot(chain.probabilities, chain.successors, start, stop, values, len(values))
        out[state] = values[state] + step * (chain.rewards[state] + discount * ahead - shift - values[state])


@kernel
def chain_seidel(chain: Chain, values: Array, discount: float, shift: float, backward: bool) -> float:
    n, flow, direction, last_value = len(values), 0.0, -1 if backward else 1, 0.0
    for turn in range(n):
        state = n - 1 - turn if backward else turn
        start, length = unsigned(chain.start[unsigned(state)]), unsigned(chain.lengths[unsigned(state)])
        # The state just updated waits its turn outside the sum, so that the next state need not wait for all of it.
        ahead, latest, loop, pending = 0.0, 0.0, 0.0, 0.0
        for slot in range(start, start + length):
            mass, successor = chain.probabilities[slot], chain.successors[slot]
            offset = (successor - state) * direction
            if offset == -1:
                latest += mass
            elif offset == 0:
                loop += mass
            else:
                ahead += mass * values[unsigned(successor)]
                pending += mass if offset > 0 else 0.0
        foreseen = FORESIGHT * pending if pending < MOST_PENDING * (1 - loop) else 0.0
        boost = 1 / (1 - discount * (loop + foreseen))
        rest = chain.rewards[unsigned(state)] - shift + discount * (ahead - foreseen * values[unsigned(state)])
        last_value = values[unsigned(state)] = boost * rest + boost * discount * latest * last_value
    for sample in range(0, n, 7):
        for slot in range(chain.start[sample], chain.start[sample] + chain.lengths[sample]):
            flow += chain.probabilities[slot] * np.sign(chain.successors[slot] - sample)
    return 7 * flow / n
