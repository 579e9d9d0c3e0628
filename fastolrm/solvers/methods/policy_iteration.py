"""Modified policy iteration in one component: Gauss–Seidel sweeps, with a linear solve whenever they crawl.

Both sides move at once, which is quick but may cycle. Each step costs the prover a margin, so that settled values
leave every slack above 0. The checker accepts that without a graph search (compare Hartmanns and Kaminski, 2020).
"""

from typing import Any

import numpy as np

from fastolrm.backends.game import Game, Workspace
from fastolrm.backends.marks import inline
from fastolrm.backends.part import YES, Bench, Effort, Part, Precision, Rules
from fastolrm.backends.reference.indices import at
from fastolrm.backends.reference.slack import seidel_sweep
from fastolrm.model.ragged import Array
from fastolrm.solvers.methods.answers import has_drifted
from fastolrm.solvers.methods.improvement import newton_step
from fastolrm.solvers.proofs.checker import holds
from fastolrm.solvers.proofs.replies import best_reply, forget_ranking

# What the values are when sweeps start: a guess, the other side's bound, or those of the present strategies.
FROM_NOTHING, FROM_LEAD, FROM_SOLVE = (np.intp(start) for start in range(3))
PROVED, NEEDS_SOLVE, FAILED = range(3)
SETTLED = 0.5  # a change of at most this many margins is worth a check
QUICK_RATE = 0.3  # sweeps that shrink the change by this factor are cheaper than a solve
SLOW_RATE = 0.7  # slower ones mean that play lingers, and needs a start from a graph search
LEAST_BLIND_SWEEPS, MOST_BLIND_SWEEPS = 5, 14  # for news of the exits to spread, before the first solve
NARROW_SWEEPS, WIDE_SWEEPS = 3, 10  # the most between two solves, while the policy still changes
CONTESTED_SWEEPS = 2  # the same in a wide component where both sides choose; nature replies before each
MOST_QUICK_SWEEPS = 40
# Slow sweeps go on while this share of the states switch, or while the count of switches falls by this factor.
MANY_SWITCHES, FALLING_SWITCHES = 0.01, 0.75
ALTERNATE_FROM = 8  # rounds; a policy that still changes may be creeping against the order of the sweeps
ROUGH, FINE = 1e-3, 1e-9  # the accuracy of a Krylov solve while strategies change, and afterwards
MOST_FRUITLESS = 12  # rounds in a row that settle the values no further
FEWER_CHANGES = 0.9  # in a wide component where both sides choose, a new low in changes by this factor is progress too


def approach(
    game: Game,
    work: Workspace,
    bench: Bench,
    rules: Rules,
    effort: Effort,
    precision: Precision,
    side: int,
    is_blind: bool,
) -> bool:
    """Find values that the side's strategy provably earns, and that it cannot improve on. False if that fails.

    If `is_blind`, no graph search has provided strategies to start from.
    """
    part, facts, values = bench.part, bench.part.facts[0], effort.values
    is_chain, is_answer = not (facts["max_chooses"] or facts["min_chooses"]), side != facts["leader"]
    is_stable, least_change, fewest_changes, n_fruitless = is_chain or is_answer, np.inf, np.inf, 0
    # Sweeps would take long to spread the other side's margins through a wide component, and switch pairs meanwhile.
    solves_first = facts["factored"] or (facts["is_wide"] if is_answer else not is_blind)
    for round in range(effort.rounds):
        facts["rounds"] += 1
        start = FROM_SOLVE if round > 0 or solves_first else FROM_LEAD if is_answer else FROM_NOTHING
        if start == FROM_SOLVE:
            if newton_step(game, bench, rules, effort, precision, side, FINE if is_stable else ROUGH) < 0:
                return False
            if is_chain and holds(game, work, part, rules, precision, values, side, YES):
                return True
        status, change, n_changes, n_switches = _sweep_while_it_pays(
            game, work, part, rules, precision, values, side, start, round >= ALTERNATE_FROM
        )
        if status != NEEDS_SOLVE:
            return status == PROVED
        # A lone agent gains by every switch. Against nature, switches may go round in circles.
        is_fruitless = change < SETTLED or (change > least_change / 2 and (facts["min_chooses"] or n_switches == 0))
        if _is_contested(part) and n_changes < FEWER_CHANGES * fewest_changes:
            is_fruitless, fewest_changes = False, n_changes
        n_fruitless = n_fruitless + 1 if is_fruitless else 0
        is_stable, least_change = n_changes == 0, min(least_change, change)
        if n_fruitless > MOST_FRUITLESS or has_drifted(part, values, side, round):
            return False
    return False


@inline
def _is_contested(part: Part) -> bool:
    return part.facts[0]["both_choose"] and part.facts[0]["is_wide"]


def _sweep_while_it_pays(
    game: Game,
    work: Workspace,
    part: Part,
    rules: Rules,
    precision: Precision,
    values: Array,
    side: int,
    start: Any,
    alternates: bool,
) -> tuple[int, float, int, int]:
    """Returns a status, the last sweep's change in margins, how many changes both sides made, and the agent alone."""
    facts, n_changes, n_switches, switched, earlier, change = part.facts[0], 0, 0, 0, np.inf, np.inf
    most = NARROW_SWEEPS if start == FROM_SOLVE else MOST_BLIND_SWEEPS
    most = CONTESTED_SWEEPS if _is_contested(part) else WIDE_SWEEPS if facts["is_wide"] else most
    many = 0.0 if alternates else MANY_SWITCHES * facts["n"]  # a creeping policy switches few at a time
    # Replying costs several sweeps, so nature does it only now and then, unless solves are dear: sweeps against a
    # stale choice can undo a solve's progress. The lead's replies mostly stay the best.
    reply_at = 0 if start == FROM_SOLVE else 2 if start == FROM_NOTHING else -1
    for done in range(MOST_QUICK_SWEEPS):
        replies = game.has_sets and (done == reply_at or _is_contested(part) or change < SETTLED)
        replied = _reply_everywhere(game, work, part, rules, precision, values, side) if replies else 0
        reply_at = 2 * done + 2 if replied and start == FROM_NOTHING else reply_at
        before, earlier, switched_earlier = earlier, change, switched
        change, switched = seidel_sweep(part, rules, precision, values, side, alternates and done % 2 == 1)
        n_changes, n_switches = n_changes + replied + switched, n_switches + switched
        facts["factored"] &= n_changes == 0
        if facts["cancelled"] or not change < np.inf:
            return FAILED, change, n_changes, n_switches
        if change < SETTLED:
            is_up_to_date = replies or not game.has_sets
            if (is_up_to_date or start == FROM_LEAD) and holds(game, work, part, rules, precision, values, side, YES):
                return PROVED, change, n_changes, n_switches
            if is_up_to_date:
                break
        elif not (change < QUICK_RATE * earlier or (replied and done and not _is_contested(part))):
            is_lingering = start == FROM_NOTHING and change > SLOW_RATE**2 * before
            is_improving = switched > many or 0 < switched < FALLING_SWITCHES * switched_earlier
            is_spreading = is_improving or is_lingering or (start != FROM_SOLVE and done < LEAST_BLIND_SWEEPS)
            if done + 1 >= most or not is_spreading:
                return FAILED if is_lingering else NEEDS_SOLVE, change, n_changes, n_switches
    return NEEDS_SOLVE, change, n_changes, n_switches


@inline
def _still_leans(game: Game, part: Part, values: Array, pair: int) -> bool:
    """A set on two successors is a segment. Nature keeps its end of it until the two values change places.

    This only spares replies. The checker makes its own.
    """
    start = part.row_start[pair]
    if part.row_start[pair + 1] - start != 2 or not part.is_firm[pair] or len(part.paid):
        return False
    lead = values[at(part.successors[at(start)]), 0] - values[at(part.successors[at(start + 1)]), 0]
    moved = part.masses[at(start)] - game.probabilities[at(game.row_start[at(part.origin[pair])])]
    return lead == 0 or part.nature[pair] * lead * moved > 0


def _reply_everywhere(
    game: Game, work: Workspace, part: Part, rules: Rules, precision: Precision, values: Array, side: int
) -> int:
    """Give each pair nature's best reply. Returns how many played pairs changed."""
    n_changes = 0
    forget_ranking(part)
    for pair in range(part.facts[0]["n_pairs"]):
        state = at(part.owner[pair])
        if part.nature[pair] and np.isnan(part.level[state]) and not _still_leans(game, part, values, pair):
            start, stop = part.row_start[pair], part.row_start[pair + 1]
            last = part.successors[at(stop - 1)]
            best_reply(game, work, part, rules, precision, values, pair, side)
            is_new = last != part.successors[at(stop - 1)]
            for index in range(stop - start):
                is_new |= part.masses[at(start + index)] != part.spare[index]
            n_changes += is_new and part.policy[state] == pair
    return n_changes
