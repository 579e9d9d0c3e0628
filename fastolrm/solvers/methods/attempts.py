"""One method's attempt at a component: a bound from each side."""

from typing import NamedTuple

import numpy as np

from fastolrm.backends.game import EPS, Game, Workspace
from fastolrm.backends.part import LOWER, MAX, NO, UPPER, Answer, Bench, Effort, Part, Precision, Rules
from fastolrm.graph.levels import known_range
from fastolrm.graph.parts import set_rewards
from fastolrm.model.ragged import Array
from fastolrm.solvers.linear.chain import DENSE_WORK_UP_TO
from fastolrm.solvers.methods.answers import keep_bound, publish, restore, surely_earned
from fastolrm.solvers.methods.policy_iteration import approach
from fastolrm.solvers.methods.starts import head_for_the_best, pick_leader, route_groups, set_values, ungroup
from fastolrm.solvers.methods.strategy_iteration import tighten

EXPECTED_STEPS = 1e4  # a margin of the allowed error over this, per step, leaves most components within it
LEAK_SHARE, FINE_LEAK_SHARE = 1 / 8, 1e-6  # of the allowed error, for margins; exact elimination needs far less
LAST_BITS = 8 * EPS  # no method is asked for less error than this, relative to the values
GIVES_WAY, ROUGH_GIVES_WAY = 2e-9, 1e-10  # how far, relative to large values, rounding may loosen a default tolerance
RESIGNED_SHARE = 0.5  # of the allowed error
PATIENT_STEPS = 1e8  # the same for a hurried leader, who would otherwise find ever slower ways to ever smaller gains
HURRIED_ABOVE = 1000  # states
ROUGH_LEAK, ANCHORED_LEAK = 2.0**-30, 2.0**-40  # values of one float show no fainter ones

START, LEAD, ANSWER, LAST = range(4)
# Per turn, with a lone player and with two: whether the leader is the prover, and whether the prover improves.
# A lone player can find its strategy as the opponent, in ANSWER, so strategy iteration does without its LEAD.
TURNS = np.array(
    [
        [(False, False), (True, True)],  # START only finds strategies, under a faint leak
        [(True, True), (True, True)],  # LEAD proves the leader's bound
        [(False, False), (False, False)],  # ANSWER proves the other bound
        [(True, False), (False, True)],  # LAST narrows the gap that is left
    ]
)


class Plan(NamedTuple):
    """The components, and the error that each may add."""

    order: Array
    cycles: Array
    per_state: float
    per_cycle: float
    tol: float  # the default tolerance, which gives way to rounding; inf for one that the user gave
    is_large: bool


def attempt(
    game: Game,
    work: Workspace,
    bench: Bench,
    rules: Rules,
    effort: Effort,
    answer: Answer,
    plan: Plan,
    allowed: float,
    is_blind: bool,
) -> bool:
    """True if the bounds are within the allowed error of their middle. It `is_blind` if no graph search came first."""
    part, facts = bench.part, bench.part.facts[0]
    has_two, has_choices = facts["both_choose"], facts["max_chooses"] or facts["min_chooses"]
    leader, is_stuck = pick_leader(part, rules), facts["gap"] == np.inf and not facts["is_fresh"]
    ungroup(part)
    set_values(part, effort.values, leader * known_range(part, leader)[0] if is_blind else 0.0)
    has_lead = is_stuck and has_choices and facts["has_lead"]  # an earlier method proved the leader's bound only
    if has_lead:
        restore(game, part, answer, leader)
    elif has_choices and not is_blind and (facts["is_fresh"] or (is_stuck and facts["loops"])):
        head_for_the_best(game, work, part, bench.search, rules)
    facts["factored"] = facts["is_fresh"] = False
    if effort.is_rough and 0 < rules.leak < ROUGH_LEAK:
        if has_choices:
            _find_strategies(game, work, bench, rules, effort, _with_floor(part, rules, effort, allowed, NO))
        return False
    is_hurried = has_lead or (facts["n"] > HURRIED_ABOVE and effort.values.shape[1] == 2)
    may_overflow = (facts["gains"] or facts["losses"]) and is_stuck and not has_lead
    needs_start = (facts["mixed"] or may_overflow) and not (effort.is_rough or rules.leak)
    needs_lead = has_two or effort.is_rough or has_lead
    needs_last = not effort.is_rough or facts["free_loops"]
    for turn in range(START if needs_start else LEAD, LAST + 1 if needs_last else LAST):
        if turn == LEAD and not needs_lead:
            continue
        side = leader if TURNS[turn, int(has_two), 0] else -leader
        prover_moves, is_quick = TURNS[turn, int(has_two), 1], effort.is_rough and (turn == LEAD or not needs_last)
        if facts["has_groups"] and not (turn == LAST and has_two):
            route_groups(game, work, part, bench.search, rules, -side)
        precision = _with_floor(part, rules, effort, allowed, turn == LEAD and is_hurried)
        _resign(part, rules, effort.values, side, RESIGNED_SHARE * allowed)
        if is_quick:
            is_proved = approach(game, work, bench, rules, effort, precision, side, is_blind)
        else:
            leak, loops = effort.faintest_leak if turn == START else rules.leak, facts["loops"] and turn != START
            played = Rules(rules.endless, rules.discount, leak, rules.n_real, rules.first_timed)
            is_proved = tighten(game, work, bench, played, effort, precision, side, prover_moves, loops)
        _play_on(part)
        facts["factored"] &= turn != START
        if turn == START:
            continue
        if not is_proved:
            return False
        keep_bound(part, effort.values, side)
        publish(game, part, answer, side)
        facts["has_lead"] |= side == leader
        facts["goal"] = max(allowed, _rounding_allowance(effort, plan, facts["size"]))
        has_both = turn == LAST or (turn == ANSWER and needs_lead)
        if has_both and facts["gap"] <= facts["goal"]:
            return True
    return False


def _rounding_allowance(effort: Effort, plan: Plan, size: float) -> float:
    """The error that is accepted in values of this size, whatever the tolerance."""
    share = GIVES_WAY if not effort.is_rough else ROUGH_GIVES_WAY if plan.is_large else 0.0
    return size * max(LAST_BITS, share if share * size >= plan.tol else 0.0)


def _with_floor(part: Part, rules: Rules, effort: Effort, allowed: float, is_hurried: bool) -> Precision:
    """The method's precision, with the least margin that it aims for."""
    given = effort.precision
    if rules.leak:
        share = rules.leak * (
            LEAK_SHARE if effort.is_rough or part.facts[0]["n"] > DENSE_WORK_UP_TO else FINE_LEAK_SHARE
        )
    else:
        share = 1 / EXPECTED_STEPS if effort.is_rough else is_hurried / PATIENT_STEPS
    return Precision(given.rounding, given.unit, given.tiny, given.blur, allowed * share)


def _find_strategies(game: Game, work: Workspace, bench: Bench, rules: Rules, effort: Effort, given: Precision) -> None:
    """For a leak too faint for one float: the best strategies under a stronger one, with the rewards to match.

    Where each solve is dear, a second pass measures values from one state's, which leaves room for a fainter leak.
    """
    part, facts, leak, anchor = bench.part, bench.part.facts[0], ROUGH_LEAK, 0.0
    for _ in range(2):
        set_rewards(game, part, rules, leak / rules.leak, leak * anchor)
        played = Rules(rules.endless, rules.discount, leak, rules.n_real, rules.first_timed)
        precision = Precision(given.rounding, given.unit, given.tiny, given.blur, given.floor * leak / rules.leak)
        is_settled = approach(game, work, bench, played, effort, precision, facts["leader"], NO)
        if not (is_settled and facts["is_wide"]) or anchor:
            break
        leak, anchor, facts["factored"] = max(ANCHORED_LEAK, rules.leak), effort.values[0, 0], False
        for state in range(facts["n_slots"]):
            shrink = leak / ROUGH_LEAK if state < facts["n"] else 1.0  # differences within are the leak times a bias
            effort.values[state, 0] = shrink * (effort.values[state, 0] - anchor)
    set_rewards(game, part, rules, 1.0, 0.0)


def _resign(part: Part, rules: Rules, values: Array, side: int, room: float) -> None:
    """Where the other side's bound leaves this one hardly more than it surely earns, take that as known.

    In such states the opponent can often delay for ages at no cost, and margins per step would add up without limit.
    """
    facts, least, other = part.facts[0], surely_earned(part, rules, side), UPPER if side == MAX else LOWER
    facts["n_resigned"] = 0
    for state in range(facts["n"] if least > -np.inf else 0):
        if np.isnan(part.level[state]) and side * part.bounds[state, other, 0] - least <= room:
            part.resigned[facts["n_resigned"]], part.level[state], facts["factored"] = state, side * least, False
            facts["n_resigned"] += 1
            for column in range(values.shape[1]):
                values[state, column] = 0.0 if column else side * least


def _play_on(part: Part) -> None:
    for state in part.resigned[: part.facts[0]["n_resigned"]]:
        part.level[state], part.facts[0]["factored"] = np.nan, False
