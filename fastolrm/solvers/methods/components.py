"""Solving a game component by component, downstream first."""

from typing import Any

import numpy as np

from fastolrm.backends.game import FIRST, Game, Workspace
from fastolrm.backends.marks import inline
from fastolrm.backends.part import MAX, MIN, Answer, Bench, Effort, Part, Rules
from fastolrm.backends.reference.indices import by_address
from fastolrm.graph.attractors import AVOIDS, HITS, IGNORED, link_back
from fastolrm.graph.end_components import find_end_components
from fastolrm.graph.levels import known_range, settle_if_level, settle_levels
from fastolrm.graph.parts import forget_bounds, has_room, load, settle_if_barren
from fastolrm.model.ragged import Array
from fastolrm.solvers.methods.answers import publish, store
from fastolrm.solvers.methods.attempts import Plan, attempt
from fastolrm.solvers.methods.starts import set_values, ungroup
from fastolrm.solvers.proofs.backups import back_up
from fastolrm.solvers.proofs.replies import best_reply, forget_ranking

FINISHED, NEEDS_ROOM, UNPROVED, UNDEFINED = range(4)
BLIND = -1  # in place of an effort's number: the first effort, tried before the graph search
GRAPH_SEARCH = 1  # its bit in `facts["used"]`
THIN_ROW = 2.5  # successors per pair; on wider rows, as in a grid, sweeps alone seldom settle
LEAST_BLIND = 1000  # states; in a smaller component a search costs less than the sweeps that could replace it


def _enter_sets(game: Game, work: Workspace, part: Part, rules: Rules, effort: Effort) -> None:
    """A nominal distribution need not lie in its set."""
    set_values(part, effort.values, 0.0)
    forget_ranking(part)
    for pair in range(part.facts[0]["n_pairs"]):
        if not part.is_firm[pair]:
            best_reply(game, work, part, rules, effort.precision, effort.values, pair, MAX)


def _search(game: Game, work: Workspace, bench: Bench, rules: Rules) -> int:
    """Settle what graph search can, and see what kind of game is left.

    Returns how many states are left, or -1 if a total is not defined.
    """
    part, search, facts = bench.part, bench.search, bench.part.facts[0]
    if settle_if_level(part, rules):
        return 0
    least, most, ruin, boon = known_range(part, MAX)
    # In one class, each state leads to each exit, so a search would find nothing.
    is_needless = rules.leak > 0 or (facts["is_one_class"] and least <= most and not (ruin or boon))
    if not is_needless or facts["max_chooses"] or facts["min_chooses"]:  # strategies start from a search too
        link_back(part, search)
    if is_needless:
        return facts["n"]
    needs_loops = facts["gains"] or facts["losses"] or abs(rules.endless) == np.inf
    if needs_loops:
        _find_loops(game, work, bench, rules)
    if not settle_levels(game, work, part, search, rules):
        return -1
    if not needs_loops and _count_open(part):
        _find_loops(game, work, bench, rules)
    _, _, ruin, boon = known_range(part, MAX)
    facts["loops"] |= ruin or boon  # either way, some strategies must be kept out of
    return _count_open(part)


def _find_loops(game: Game, work: Workspace, bench: Bench, rules: Rules) -> None:
    facts = bench.part.facts[0]
    for free in range(2):
        if not free or (facts["loops"] and facts["has_free_steps"] and (facts["gains"] or facts["losses"])):
            rewards = HITS if free else IGNORED
            find_end_components(game, work, bench.part, bench.search, bench.graph, rules, AVOIDS, AVOIDS, rewards)
        facts["free_loops"] = facts["has_groups"] and facts["has_free_steps"]
        facts["loops"] |= facts["has_groups"]
    ungroup(bench.part)


@inline
def _count_open(part: Part) -> int:
    count = 0
    for state in range(part.facts[0]["n"]):
        count += np.isnan(part.level[state])
    return count


@inline
def _may_skip_search(part: Part, rules: Rules) -> bool:
    """Not where it is likely to settle everything, or is needed for infinite values."""
    facts = part.facts[0]
    least, most, ruin, boon = known_range(part, MAX)
    is_mixed = least < most or (least == most and (facts["gains"] or facts["losses"]))
    is_mixed &= facts["n"] >= LEAST_BLIND and facts["n_entries"] <= THIN_ROW * facts["n_pairs"]
    return not (facts["searches_first"] or ruin or boon or rules.leak or facts["is_one_class"]) and is_mixed


def _solve_loaded(
    game: Game,
    work: Workspace,
    bench: Bench,
    rules: Rules,
    efforts: Any,
    answer: Answer,
    plan: Plan,
    allowed: float,
    resumes: bool,
) -> int:
    """Search the component, unless that has been done, and try the efforts in turn until one proves enough."""
    part, facts = bench.part, bench.part.facts[0]
    facts["is_fresh"] = not resumes
    if game.has_sets and not resumes:
        _enter_sets(game, work, part, rules, by_address(efforts[0]))
    starts_blind = plan.is_large and efforts[0].is_rough and not resumes and _may_skip_search(part, rules)
    for index in range(BLIND if starts_blind else 0, len(efforts)):
        effort, is_too_coarse = by_address(efforts[max(index, 0)]), False
        if index == 0 and starts_blind:
            is_too_coarse = facts["gap"] < np.inf  # it proved both bounds, and would only prove them again
            facts["searches_first"] |= not is_too_coarse
            facts["is_fresh"] = True
            forget_bounds(part)
        if index == 0 and not resumes:
            n_open = _search(game, work, bench, rules)
            if n_open < 0:
                return UNDEFINED
            facts["used"] |= GRAPH_SEARCH if n_open < facts["n"] else 0
            publish(game, part, answer, MAX)
            publish(game, part, answer, MIN)
            if n_open == 0:
                return FINISHED
        if is_too_coarse or not effort.rounds:
            continue
        if attempt(game, work, bench, rules, effort, answer, plan, allowed, index == BLIND):
            facts["used"] |= effort.bit
            return FINISHED
    return UNPROVED


@inline
def _next_cycle(part: Part, plan: Plan) -> tuple[int, int]:
    """The range, in the order of states, of the first component with several states that is still to be solved."""
    cycle = part.facts[0]["cycle"]
    if cycle == len(plan.cycles):
        return len(plan.order), len(plan.order)
    return int(plan.cycles[cycle, 0]), int(plan.cycles[cycle, 1])


@inline
def _move_on(part: Part, plan: Plan, n_states: int) -> None:
    facts = part.facts[0]
    facts["cycle"] += facts["position"] == _next_cycle(part, plan)[0]
    facts["position"] += n_states


def solve_acyclic(game: Game, work: Workspace, rules: Rules, answer: Answer, order: Array, last: int) -> int:
    """`back_up` from the start. A model with no cycles needs no more, and never loads the larger kernel."""
    return back_up(by_address(game), by_address(work), rules, by_address(answer), order, FIRST, last)


def keep_unproved(part: Part, rules: Rules, answer: Answer, plan: Plan) -> None:
    """Keep the bounds that were proved in the loaded component, and go on upstream."""
    store(by_address(part), rules, by_address(answer), 0.0)
    _move_on(by_address(part), plan, part.facts[0]["n"])


def solve_components(
    game: Game, work: Workspace, bench: Bench, rules: Rules, efforts: Any, answer: Answer, plan: Plan, resumes: bool
) -> int:
    """Go on from `facts["position"]`, trying the efforts in turn on each component that has a cycle.

    If none proves enough, the component stays loaded. A call that `resumes` tries its own efforts on that one, and
    then returns.
    """
    game, work, bench, answer = by_address(game), by_address(work), by_address(bench), by_address(answer)
    part, facts = bench.part, bench.part.facts[0]
    while facts["position"] < len(plan.order) and not facts["cancelled"]:
        cycle_start, cycle_stop = _next_cycle(part, plan)
        if not resumes:
            facts["position"] = back_up(game, work, rules, answer, plan.order, facts["position"], cycle_start)
        first = facts["position"]
        if first == len(plan.order):
            break
        if np.isnan(answer.values[plan.order[first]]):
            return UNDEFINED
        is_cycle = first == cycle_start  # otherwise it is one state that a backup could not solve
        members = plan.order[first : cycle_stop if is_cycle else first + 1]
        if not resumes:
            if settle_if_barren(game, rules, answer, members):
                facts["used"] |= GRAPH_SEARCH
                _move_on(part, plan, len(members))
                continue
            if not has_room(game, part, members):
                return NEEDS_ROOM
            load(game, rules, answer.values, part, members)
        allowed = plan.per_state * len(members) + (plan.per_cycle if is_cycle else 0.0)
        status = _solve_loaded(game, work, bench, rules, efforts, answer, plan, allowed, resumes)
        if status != FINISHED:
            return status
        store(part, rules, answer, allowed)
        _move_on(part, plan, len(members))
        if resumes:
            break
    return FINISHED
