"""Modified policy iteration with a certificate."""

import math

import numpy as np

from fastolrm.backends.game import EPS, FIRST, SKIPPING_PAYS_FROM, Chain, Game, Workspace
from fastolrm.backends.marks import inline, splits_states
from fastolrm.backends.reference.ranking import rank_states
from fastolrm.backends.reference.sweep import chain_sweep, challenge, freeze
from fastolrm.backends.reference.vectors import change_range, count_different, shift_into, value_range
from fastolrm.model.ragged import Array
from fastolrm.sets.registry import (
    REACHES_UNLISTED,
)

RUNNING, CERTIFIED, SLOW, STALLED = range(4)  # stalled: only rounding is left, and it is too much
# The slots of the array that carries an iteration from one call to the next.
BOUND, OFFSET, ROUNDS, SWEEPS, RISE, REACHED, FORCING, PATIENCE, MARK_SPAN, MARK_SWEEPS = range(10)
HIGHEST = 10
DOUBT, SOLVE_COST, CROSSING, MOST_PATIENCE, TIE, SLOTS = range(11, 17)  # set by the caller
LOOSEST = 256 * EPS  # how far, relative to the values, rounding may loosen a default tolerance here
MOST_SWEEPS = 20_000
WIDEST_BAND = 200  # past this, the bandwidth is not measured


def lay_out_chain(game: Game, start: Array) -> tuple[int, int]:
    """Give each state room for its longest row. Returns the total, and how far apart two linked states can be."""
    total, n_states, bandwidth = 0, len(start), 0
    for state in range(n_states):
        room = 1
        for pair in range(game.first_pair[state], game.last_pair[state]):
            low, high = int(game.row_start[pair]), int(game.row_start[pair + 1])
            length = high - low
            if bandwidth <= WIDEST_BAND:
                bandwidth = max(bandwidth, state - int(game.successors[low]), int(game.successors[high - 1]) - state)
            if length < n_states and REACHES_UNLISTED[game.kinds[pair]]:
                length += 2 if length + 1 == n_states else 1
                bandwidth = n_states - 1
            room = max(room, length)
        start[state] = total
        total += room
    return total, bandwidth


@inline
def _keep_ties(pair_values: Array, earlier: Array, policy: Array, margin: float, first: int, last: int) -> None:
    """Where values are flat, rounding would otherwise point the actions every which way, and wall states in."""
    for state in range(first, last):
        old, new = earlier[state], policy[state]
        if old != new and old >= 0 and pair_values[old] >= pair_values[new] - margin - 4 * EPS * abs(pair_values[new]):
            policy[state] = old


@splits_states
def improve(
    game: Game,
    work: Workspace,
    chain: Chain,
    values: Array,
    discount: float,
    rise: float,
    margin: float,
    image: Array,
    policy: Array,
    first: int,
    last: int,
) -> None:
    """A greedy sweep that also freezes its policy, block by block while the rows are still in the cache."""
    # The last best pairs' values come from their frozen rows, which lie closer together than the model's.
    known = rise < np.inf and (game.has_sets or len(game.successors) >= SKIPPING_PAYS_FROM * len(game.rewards))
    for low in range(first, last, 512):
        high = min(low + 512, last)
        if known:
            if game.has_sets:
                freeze(game, work, values, discount, policy, chain, not known, low, high)
            chain_sweep(chain, values, discount, 1.0, 0.0, image, low, high)
        challenge(known, game, work, values, discount, rise, image, policy, low, high)
        _keep_ties(work.pair_values, chain.pairs, policy, margin, low, high)
        freeze(game, work, values, discount, policy, chain, known, low, high)


def iterate(
    game: Game,
    work: Workspace,
    chain: Chain,
    vectors: Array,
    policy: Array,
    earlier: Array,
    memory: Array,
    discount: float,
    tol: float,
    loosest: float,
    rounding: float,
    paid_size: float,
    n_rounds: int,
) -> int:
    """Run up to `n_rounds` of one greedy sweep followed by sweeps under its policy.

    vectors[0] holds the values v, less a constant; unless the status is RUNNING, vectors[1] holds Tv. With discount 1
    the gain, and otherwise the value less Tv, lies within memory[BOUND] of memory[OFFSET]. `rounding` is the relative
    error of a sweep, and memory[DOUBT] the relative error that the discount's own rounding leaves in the values.
    """
    values, image, n = vectors[0], vectors[1], len(policy)
    for _ in range(n_rounds):
        least, most = value_range(values) if memory[RISE] == np.inf else (0.0, memory[HIGHEST])
        rank_states(values, work.ranking)
        # On zero values a sweep needs the rewards alone.
        ahead = 0.0 if least == 0 and most == 0 else discount
        shift_into(policy, 0, earlier)
        improve(game, work, chain, values, ahead, memory[RISE], memory[TIE], image, policy, FIRST, n)
        error, changed = rounding * (max(-least, most) + paid_size), count_different(earlier, policy)
        status = finish_round(
            chain, vectors, memory, discount, tol, loosest, rounding, error, least, most, changed, game.has_sets, False
        )
        if status != RUNNING:
            return status
    return RUNNING


@inline
def finish_round(
    chain: Chain,
    vectors: Array,
    memory: Array,
    discount: float,
    tol: float,
    loosest: float,
    rounding: float,
    error: float,
    least: float,
    most: float,
    changed: int,
    has_sets: bool,
    is_last: bool,
) -> int:
    """Certify a greedy sweep that is right to within `error`, from values between `least` and `most`.

    If that is not enough, and the round is not the last, sweep on under its policy, in which `changed` actions are new.
    """
    values, image, n = vectors[0], vectors[1], vectors.shape[1]
    weight = discount / (1 - discount) if discount < 1 else 1.0
    low, high = change_range(values, image)
    span, middle = high - low, (high + low) / 2
    noise = error + 6 * EPS * max(-low, high)
    memory[OFFSET] = weight * middle
    size = abs(memory[OFFSET]) + (max(-least - low, most + high) if discount < 1 else 0.0)
    noise_bound = noise * (weight + (discount < 1)) + (2 * EPS + memory[DOUBT]) * size
    memory[BOUND] = weight * span / 2 + noise_bound + memory[TIE] * (weight + 1)
    memory[ROUNDS] += 1
    memory[SWEEPS] += 1
    memory[RISE] = np.inf
    allowed = max(tol, (loosest + memory[DOUBT]) * size)
    if memory[BOUND] <= tol or (memory[BOUND] <= allowed and span <= 4 * noise):
        return CERTIFIED
    goal = max(2 * (tol - noise_bound) / weight, noise) if weight > 0 else span
    if span <= noise:
        return STALLED
    if is_last or _too_slow(memory, span, goal, changed):
        return SLOW

    # Evaluate roughly while the policy still moves, and harder once greedy sweeps find little.
    settled = span < 3 * memory[REACHED]
    memory[FORCING] = max(memory[FORCING] / 10, 1e-4) if settled else min(memory[FORCING] * 3, 0.1)
    # Against a frozen nature, long evaluations of a policy that still moves can go round in circles.
    steady = not has_sets or changed * 200 < n
    memory[PATIENCE] = min(max(2 * memory[PATIENCE] * steady, 8.0), memory[MOST_PATIENCE])
    # Measuring from the lowest value keeps a flat background at exactly 0, where the faintest news shows.
    shift_into(image, -low, image)
    _evaluate(chain, vectors, memory, discount, span, low, max(span * memory[FORCING], goal / 2))
    least, most = value_range(image)
    low, high = change_range(values, image)
    memory[RISE] = discount * (high - least) + 2 * noise + rounding * max(-least, most)
    shift_into(image, -least, values)
    memory[HIGHEST] = most - least
    return RUNNING


def _evaluate(
    chain: Chain, vectors: Array, memory: Array, discount: float, span: float, shift: float, goal: float
) -> None:
    """Sweep vectors[1] under the frozen policy until the residual's span reaches `goal`."""
    current, other, n = vectors[1], vectors[2], vectors.shape[1]
    done, stride, damp = 0, 2, False
    while done < memory[PATIENCE] and span > goal:
        for turn in range(stride // 2):
            chain_sweep(chain, current, discount, 0.5 if damp and turn == 0 else 1.0, shift, other, FIRST, n)
            chain_sweep(chain, other, discount, 1.0, shift, current, FIRST, n)
        low, high = change_range(other, current)
        # Slow progress may be periodicity, which an occasional half step removes.
        is_slow = high - low > 0.75**stride * span
        done, damp = done + stride, is_slow
        span, shift, stride = high - low, shift + low, (8 if done >= 8 else 4) if is_slow else 2
    memory[SWEEPS] += done
    memory[REACHED] = span


def _too_slow(memory: Array, span: float, goal: float, changed: int) -> bool:
    """Whether the sweeps still needed, at the recent rate, cost more than linear solves: memory[SOLVE_COST] sweeps."""
    elapsed = memory[SWEEPS] - memory[MARK_SWEEPS]
    if elapsed < min(memory[SOLVE_COST] / 10, 150):
        memory[MARK_SPAN] = memory[MARK_SPAN] if memory[MARK_SPAN] > 0 else span
        return False
    rate = math.log(memory[MARK_SPAN] / span) / elapsed
    memory[MARK_SPAN], memory[MARK_SWEEPS] = span, memory[SWEEPS]
    # News of a reward needs time to cross a grid, and the span stands still meanwhile.
    crossing = changed > 0 and memory[SWEEPS] < memory[CROSSING]
    return (rate * memory[SOLVE_COST] < math.log(span / goal) and not crossing) or memory[SWEEPS] > MOST_SWEEPS
