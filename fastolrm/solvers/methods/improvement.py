"""One pass of strategy improvement over a component, towards a bound for one side, the prover.

The values are those of a game in which each step costs the prover a small margin, so that the slack of a played pair
is that margin, and the checker's allowance for rounding cannot fail it. A player switches only for more than that.
"""

from typing import Any

import numpy as np

from fastolrm.backends.game import Game, Workspace
from fastolrm.backends.marks import inline
from fastolrm.backends.part import MAX, MIN, Bench, Effort, Part, Precision, Rules, Search
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.reference.slack import slack
from fastolrm.backends.shared.digits import copy_value, difference
from fastolrm.model.ragged import Array
from fastolrm.solvers.linear.chain import correct, factor
from fastolrm.solvers.proofs.replies import best_reply, forget_ranking, take_back


@inline
def is_settled(found: Any, margin: Any) -> bool:
    """Whether a slack is as near to its margin as a played pair's need be."""
    return 0 <= found <= 2 * margin


@inline
def _beats(wish: int, found: Any, margin: Any, held: Any, held_margin: Any, must_fail: bool) -> bool:
    """Whether an option is better than the one held, for a player who wants a higher slack (wish 1) or a lower."""
    if must_fail and not found < 0:
        return False
    if is_settled(held, held_margin):
        return found > 2 * margin if wish > 0 else found < 0
    return wish * (found - held) > margin + held_margin


def improve(
    game: Game,
    work: Workspace,
    part: Part,
    search: Search,
    rules: Rules,
    precision: Precision,
    values: Array,
    side: int,
    prover_moves: bool,
) -> int:
    """Improve the strategy of the prover or else of the opponent, and return the number of changes."""
    opponent_moves = not prover_moves
    agent_moves = prover_moves if side == MAX else opponent_moves
    looks_at_all, n_changes = prover_moves or side == MIN, 0
    forget_ranking(part)
    for state in range(part.facts[0]["n"]):
        if not np.isnan(part.level[state]):
            continue
        played, first = wide(part.policy[state]), wide(part.first_pair[state])
        is_grouped, leads = part.group[state] >= 0, part.follows[state] == state
        held = held_margin = best = best_margin = 0.0
        for turn in range(part.first_pair[state + 1] - first if looks_at_all else 1):
            pair = played if turn == 0 else first + turn - (first + turn <= played)
            nature, counts = part.nature[at(pair)], turn == 0 and leads
            is_compared = prover_moves if nature == side else opponent_moves and counts
            replies = nature != 0 and (is_compared or (nature != side and not counts))
            found = margin = 0.0
            for version in range(1 if replies and not is_compared else 0, 2 if replies else 1):
                if version:
                    best_reply(game, work, part, rules, precision, values, pair, side)
                new, new_margin = slack(game, part, rules, precision, values, pair, side)
                if version and is_compared:
                    if not _beats(nature * side, new, new_margin, found, margin, is_grouped and nature != side):
                        take_back(part, pair)
                        break
                    n_changes += 1
                found, margin = new, new_margin
            if turn == 0:
                held, held_margin, best, best_margin = found, margin, found, margin
            elif agent_moves and _beats(side, found, margin, held, held_margin, is_grouped and side == MIN):  # noqa: SIM102
                if part.policy[state] == played or side * ((found - margin) - (best - best_margin)) > 0:
                    best, best_margin, part.policy[state] = found, margin, pair
        n_changes += part.policy[state] != played and (leads or side == MAX)
        if is_grouped:
            search.best[state] = 0.0 if leads or not best < 0 else min(best, -precision.tiny, -5e-324)
    if opponent_moves and part.facts[0]["has_groups"]:
        n_changes += _improve_exits(part, search, values, side)
    return n_changes


def _improve_exits(part: Part, search: Search, values: Array, side: int) -> int:
    """In each end component, the opponent stays for ever or leaves by the state with the least `search.best`."""
    n, n_changes = part.facts[0]["n"], 0
    exit_of = search.needed
    for state in range(n):
        exit_of[state] = -1
    for state in range(n):
        group = part.group[state]
        if group >= 0 and search.best[state] < (0.0 if exit_of[group] < 0 else search.best[exit_of[group]]):
            exit_of[group] = state
    for state in range(n):
        if part.group[state] == state:
            if side * difference(values, state, n)[0] > 0:
                exit_of[state] = n
            n_changes += exit_of[state] >= 0
    for state in range(n):
        if part.group[state] >= 0 and exit_of[part.group[state]] >= 0:
            part.follows[state] = exit_of[part.group[state]]
    level_groups(part, values)
    return n_changes


@inline
def level_groups(part: Part, values: Array) -> None:
    """Make each end component's values exactly equal, so that the steps within it have a slack of exactly 0."""
    for state in range(part.facts[0]["n"] if part.facts[0]["has_groups"] else 0):
        copy_value(values, part.follows[state], state)


def newton_step(
    game: Game, bench: Bench, rules: Rules, effort: Effort, precision: Precision, side: int, accuracy: float
) -> int:
    """Correct the values towards those of the present strategies. Returns how many needed it, or -1 if it failed."""
    part, facts, values, lack = bench.part, bench.part.facts[0], effort.values, bench.factors.vectors[-1]
    n_unsettled = find_lack(game, part, rules, precision, values, side, lack, effort.is_rough)
    if n_unsettled:
        facts["factored"] = facts["factored"] or factor(part, rules, bench.graph, bench.factors, effort.is_ordered)
        if not (facts["factored"] and correct(part, bench.graph, bench.factors, values, effort.steps, lack, accuracy)):
            return -1
        level_groups(part, values)
    return n_unsettled


def find_lack(
    game: Game, part: Part, rules: Rules, precision: Precision, values: Array, side: int, lack: Array, is_rough: bool
) -> int:
    """What each played pair's equation lacks. Returns how many are not settled."""
    n_unsettled = 0
    for state in range(part.facts[0]["n"]):
        lack[state] = 0.0
        if np.isnan(part.level[state]) and part.follows[state] == state:
            found, margin = slack(game, part, rules, precision, values, wide(part.policy[state]), side)
            if abs(found) < np.inf:  # a pair that risks an infinite total is left for the next improvement
                n_unsettled += not (4 * abs(found - margin) <= margin if is_rough else is_settled(found, margin))
                # Correcting rounding in one place would only spread it to where the margins are finer.
                lack[state] = side * (found - margin) if is_rough or 2 * abs(found - margin) > margin else 0.0
    return n_unsettled
