"""Sweeps over all states: backward induction with a horizon, and modified policy iteration for average reward."""

import math

import numpy as np

from fastolrm.backends.marks import compact, inline
from fastolrm.backends.reference.indices import at, by_address, wide
from fastolrm.backends.reference.ranking import rank_states
from fastolrm.backends.reference.sweep import chain_sweep
from fastolrm.backends.shared.learner.backups import OUTCOME_WORK, PAIR_WORK, back_up
from fastolrm.backends.shared.learner.balls import BEST, LIKELIHOOD, put, solve_ball
from fastolrm.backends.shared.learner.memory import ESTIMATED, Memory
from fastolrm.backends.shared.learner.outlooks import ROUNDING
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.backends.shared.simulation import scrambled
from fastolrm.model.ragged import Array

TIE_SHARE = 1e-12  # of a score, within which another ties with it
DAMPING = 3 / 4  # of each step is taken, or periodic chains would never settle
FROZEN_GAIN = 1 / 1000  # frozen sweeps stop once they have cut the residual by this factor
STILL = 1e-11  # of the span of Th − h: if a round moves it by less, gains differ by state
MOST_FROZEN_WORK = 8  # times that of a greedy sweep, in one round


@compact
def best_pair(memory: Memory, plans: Plans, stage: int, state: int) -> int:
    """A pair of the highest score. Among ties, the next stage's, which does as well in fewer steps; or else by lot."""
    scores, first, last = plans.scores[at(stage)], plans.given.first_pair[at(state)], plans.given.last_pair[at(state)]
    best, found, n_tied = -np.inf, wide(first), 0
    for pair in range(first, last):
        best = max(best, scores[at(pair)])
    bar, highest_lot = best - ROUNDING - TIE_SHARE * abs(best), -1
    if stage + 1 < len(memory.policy) and scores[at(memory.policy[at(stage + 1), at(state)])] >= bar:
        return memory.policy[at(stage + 1), at(state)]
    for pair in range(first, last):
        if scores[at(pair)] >= bar:
            found, n_tied = wide(pair), n_tied + 1
    for pair in range(first, last if n_tied > 1 else first):
        if scores[at(pair)] >= bar:
            lot = scrambled(scrambled(wide(plans.rules[0]["salt"]) + stage) + wide(pair))
            if lot > highest_lot:
                found, highest_lot = wide(pair), lot
    return found


@compact
def _survey(plans: Plans, stage: int, values: Array) -> None:
    """Find the states to which a set may move mass."""
    best, best_reached, worst, n_states = 0, -1, 0, len(plans.places)
    for state in range(n_states):
        best, worst = state if values[state] > values[best] else best, state if values[state] < values[worst] else worst
        if plans.places[state]["is_reached"] and (best_reached < 0 or values[state] > values[best_reached]):
            best_reached = state
    extremes = plans.extremes[stage]
    extremes["best"], extremes["worst"] = best, worst
    extremes["best_reached"] = best if best_reached < 0 else best_reached
    rank_states(values[:n_states], plans.rankings[stage])


def induct(memory: Memory, plans: Plans, first: int, last: int) -> None:
    """Backward induction over a range of stages."""
    for stage in range(last - 1, first - 1, -1):
        _induct(by_address(memory), by_address(plans), stage)


@compact
def _induct(memory: Memory, plans: Plans, stage: int) -> None:
    ahead, scores = memory.values[stage], plans.scores[stage]
    _survey(plans, stage, ahead)
    for pair in range(len(scores)):
        scores[pair] = back_up(memory, plans, stage, pair, ahead)[0]
    for state in range(len(plans.places)):
        pair = memory.policy[stage, state] = best_pair(memory, plans, stage, state)
        memory.values[stage - 1, state] = scores[pair]


@compact
def _is_sealed(memory: Memory, plans: Plans) -> bool:
    """Whether some state was never reached, and no pair of the others is hoped to lead there."""
    n_reached = 0
    for state in range(len(plans.places)):
        n_reached += plans.places[state]["is_reached"]
    for pair in range(len(plans.hopes) if 0 < n_reached < len(plans.places) else 0):
        tally = memory.tallies[pair]
        may_leave = tally["standing"] == ESTIMATED and plans.hopes[pair]["goes_anywhere"]
        is_unsettled = not tally["samples"] or plans.hopes[pair]["radius"] > plans.rules[0]["negligible"]
        if may_leave and is_unsettled and plans.places[tally["state"]]["is_reached"]:
            return False
    return 0 < n_reached < len(plans.places)


@inline
def _has_neutral_steps(plans: Plans) -> bool:
    return plans.rules[0]["has_ends"] != 0 or plans.rules[0]["is_sealed"] != 0


@compact
def _keep_row(plans: Plans, n: int, reward: float, index: int, free: int) -> int:
    """Make `plans.row` the chain's row `index`, with entries from `free` on. Returns the next free entry."""
    chain, row = plans.chain, plans.row
    for entry in range(n):
        chain.successors[free + entry], chain.probabilities[free + entry] = row.successors[entry], row.masses[entry]
    if n == len(plans.spare):  # `chain_sweep` would take it to list every state in order
        chain.successors[free + n], chain.probabilities[free + n] = 0, 0.0
        n += 1
    chain.start[index], chain.lengths[index], chain.rewards[index] = free, n, reward
    return free + n


@compact
def _freeze(memory: Memory, plans: Plans, score: float, n: int, index: int, free: int) -> int:
    """Keep the row of the last backup, which gave this score."""
    for entry in range(n):
        score -= plans.row.masses[entry] * memory.values[0, at(plans.row.successors[entry])]
    return _keep_row(plans, n, score, index, free)


@compact
def _freeze_restart(memory: Memory, plans: Plans, index: int, free: int) -> int:
    """The row that leads to where episodes have begun. It is hopeful too, or one bad start could put off all others."""
    rules, values, n = plans.rules[0], memory.values[0], wide(0)
    for state in range(len(plans.places) if rules["has_ends"] else 0):
        if plans.places[state]["starts"]:
            n = put(plans, n, state, plans.places[state]["starts"] / rules["n_starts"], values[state])
    best = wide(plans.extremes[0]["best_reached"])
    n = put(plans, n, best, 0.0 if n else 1.0, values[best])
    if n > 1:
        radius = (rules["moves_level"] + math.log(rules["n_starts"] + 1) / 2) / rules["n_starts"]
        solve_ball(plans, n, wide(LIKELIHOOD), radius, BEST)
    return _keep_row(plans, n, rules["gain"], index, free)


def freeze_all(memory: Memory, plans: Plans) -> None:
    """Fill the chain with a row for every pair, and then the restart's."""
    state, planner, free = by_address(memory), by_address(plans), wide(0)
    for pair in range(len(plans.hopes)):
        score, n = back_up(state, planner, wide(0), pair, memory.values[0])
        free = _freeze(state, planner, score, n, pair, free)
    _freeze_restart(state, planner, len(plans.hopes), free)


@compact
def _greedy_sweep(memory: Memory, plans: Plans) -> tuple[float, float, float]:
    """Choose each state's pair and freeze it. Returns the range of Th − h, and how far it moved."""
    values, scores, n_states, stage = memory.values[0], plans.scores[0], len(plans.places), wide(0)
    low, high, moved, free = np.inf, -np.inf, 0.0, wide(0)
    _survey(plans, stage, values)
    for state in range(n_states):
        kept, after = wide(-1), free
        for pair in range(wide(plans.given.first_pair[state]), wide(plans.given.last_pair[state])):
            scores[pair], n = back_up(memory, plans, stage, pair, values)
            if kept < 0 or scores[pair] > scores[kept]:
                kept, after = pair, _freeze(memory, plans, scores[pair], n, state, free)
        pair = memory.policy[0, state] = best_pair(memory, plans, stage, state)
        free, gain = after, scores[pair] - values[state]  # a pair that ties with it serves the frozen sweeps as well
        low, high, moved = min(low, gain), max(high, gain), max(moved, abs(gain - plans.gains[state]))
        plans.gains[state] = gain
    _freeze_restart(memory, plans, n_states, free)
    if _has_neutral_steps(plans):  # the plan is right only if those pay the gain
        chain_sweep(plans.chain, values, 1.0, 1.0, 0.0, plans.spare, n_states, n_states + 1)
        gain, restart = plans.rules[0]["gain"], plans.spare[n_states] - values[n_states]
        low, high = min(low, gain, restart), max(high, gain, restart)
    return low, high, moved


@inline
def _frozen_sweep(memory: Memory, plans: Plans) -> float:
    """One damped step of relative value iteration on the chain. Returns the span of its residual."""
    rules, values, moved, n_states = plans.rules[0], memory.values[0], plans.spare, len(plans.places)
    chain_sweep(plans.chain, values, 1.0, DAMPING, 0.0, moved, wide(0), n_states + 1)
    low, high, level = np.inf, -np.inf, moved[plans.extremes[0]["best"]]
    for state in range(n_states + 1):
        if state < n_states or _has_neutral_steps(plans):
            low, high = min(low, moved[state] - values[state]), max(high, moved[state] - values[state])
        values[state] = moved[state] - level
    if _has_neutral_steps(plans):
        change = DAMPING * ((low + high) / (2 * DAMPING) - rules["gain"])
        for state in range(n_states):
            is_skipped = rules["is_sealed"] and not plans.places[state]["is_reached"]
            plans.chain.rewards[state] += change * (1.0 if is_skipped else 1 - plans.places[state]["goes_on"])
        rules["gain"] = plans.chain.rewards[n_states] = rules["gain"] + change
        return max((high - low) / DAMPING, abs(change))
    rules["gain"] = (low + high) / (2 * DAMPING)
    return (high - low) / DAMPING


def iterate(
    memory: Memory, plans: Plans, span: float, tolerance: float, most_work: int, freezes: bool
) -> tuple[float, float, bool]:
    """Sweep until Th − h has a span within the tolerance, or stands still, or the work is done.

    Returns its range, and whether it stands still. It ends on a greedy sweep, so the policy and the scores belong to
    the values. To go on from there, pass that `span`; else pass 0. Without `freezes` it is plain value iteration,
    which is slower, but cannot cycle where nature opposes.
    """
    state, planner, rules, n_states = by_address(memory), by_address(plans), plans.rules[0], len(plans.places)
    rules["is_sealed"] = rules["negligible"] > 0 and _is_sealed(state, planner)
    last_work = rules["work"] + most_work
    while True:
        if span:
            work = plans.chain.start[n_states] + 3 * n_states
            greedy_work = (PAIR_WORK * n_states + OUTCOME_WORK * work) * len(plans.hopes) // n_states
            for _ in range(MOST_FROZEN_WORK * greedy_work // work if freezes else 1):
                rules["work"] += work
                if _frozen_sweep(state, planner) <= max(FROZEN_GAIN * span, tolerance / 2):
                    break
        low, high, moved = _greedy_sweep(state, planner)
        is_still, span = freezes and span > 0 and moved <= STILL * (high - low), high - low
        if span <= tolerance or is_still or rules["work"] >= last_work:
            return low, high, is_still
