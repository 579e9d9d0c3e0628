"""Between plans: whether an epoch is over, whether its plan may wait, and the repairs that stand in for it."""

import math

from fastolrm.backends.marks import compact, inline
from fastolrm.backends.reference.indices import at, by_address, wide
from fastolrm.backends.shared.learner.backups import back_up
from fastolrm.backends.shared.learner.memory import (
    CONTINUE,
    DISCOVERED,
    FAILED,
    FLAGGED,
    GREW,
    NOT_FORESEEN,
    REPLAN,
    UNFORESEEN,
    Memory,
)
from fastolrm.backends.shared.learner.outlooks import foresee
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.backends.shared.learner.step import record
from fastolrm.backends.shared.learner.sweeps import best_pair

CUT_SHORT, TERMINATED, ENDED = 0, 1, 2  # how an episode came to its end; the last is either of the others
NO_STATE = -1


@compact
def _repair(memory: Memory, plans: Plans, stage: int, pair: int) -> None:
    """Redo a pair, then whichever is the best of its state, until the best is fresh (compare Efroni et al. 2019)."""
    state, ahead, work = wide(memory.tallies[at(pair)]["state"]), plans.live[at(stage)], plans.rules[0]["work"]
    for _ in range(plans.given.last_pair[at(state)] - plans.given.first_pair[at(state)] + 1):
        fresh, plans.scores[at(stage), at(pair)] = pair, back_up(memory, plans, stage, pair, ahead)[0]
        pair = best_pair(memory, plans, stage, state)
        if pair == fresh:
            break
    memory.policy[at(stage), at(state)], plans.rules[0]["work"] = pair, work
    value = plans.scores[at(stage), at(pair)] - plans.gains[at(state)]
    plans.live[stage - 1, at(state)] = min(plans.live[stage - 1, at(state)], value)


@inline
def _refresh(memory: Memory, plans: Plans, pair: int) -> None:
    """Shrink a pair's radii as a plan would have, and set its next limit."""
    rules, tally, hope = plans.rules[0], memory.tallies[at(pair)], plans.hopes[at(pair)]
    visits = max(tally["samples"], 1)
    ratio, hope["visits"] = hope["visits"] / visits, visits
    hope["radius"] *= math.sqrt(ratio) if rules["is_root"] else ratio
    hope["reward_radius"] *= math.sqrt(ratio)
    tally["limit"] = tally["count"] + max(math.ceil((rules["growth"] - 1) * tally["samples"]), 1)


@inline
def _rest_of_episode(memory: Memory, plans: Plans) -> float:
    """The most that an episode can lose by terminating."""
    return (len(memory.policy) - 1) * max(1 - plans.rules[0]["idle_reward"], 0.0)


@compact
def _may_wait(memory: Memory, plans: Plans, step: int) -> bool:
    """Put off the next plan if the earlier ones are not paid for, and the regret bound has room. Else ask for it."""
    rules, settings = plans.rules[0], memory.settings[0]
    has_room = rules["lost"] + 1 + _rest_of_episode(memory, plans) <= rules["loss_rate"] * math.sqrt(step)
    if has_room and step < rules["earliest_plan"] and not rules["is_over"]:
        settings["is_waiting"], settings["wake_at"] = True, 0
        return True
    rules["is_over"] = True
    for stage in range(len(memory.policy)):
        for state in range(len(plans.places)):
            memory.policy[stage, state] = REPLAN
    return False


@compact
def _reach(memory: Memory, plans: Plans, state: int) -> None:
    """Mark a state as reached, and all to which the given sets list a way from it."""
    stack, size = plans.spare, 1
    stack[0], plans.places[at(state)]["is_reached"] = state, True
    while size:
        size -= 1
        state = int(stack[size])
        for pair in range(plans.given.first_pair[state], plans.given.last_pair[state]):
            first, n = memory.tallies[pair]["first_listed"], memory.tallies[pair]["n_listed"]
            for entry in range(first, first + n * plans.hopes[pair]["lists_moves"]):
                successor = memory.listed[entry]["successor"]
                if memory.listed[entry]["is_possible"] and not plans.places[successor]["is_reached"]:
                    stack[size], plans.places[successor]["is_reached"] = successor, True
                    size += 1


@compact
def _visit(memory: Memory, plans: Plans, state: int) -> bool:
    """Note that play has been in a state, and how often it has gone on from there. Returns whether that is news."""
    place, plays = plans.places[at(state)], 0
    is_news = not place["is_reached"] and plans.rules[0]["negligible"] > 0
    if not place["is_reached"]:
        _reach(memory, plans, state)
    if place["terminations"] or place["endings"]:
        for pair in range(plans.given.first_pair[at(state)], plans.given.last_pair[at(state)]):
            plays += memory.tallies[at(pair)]["count"]
        # Time limits seldom strike in one unplayed state again and again.
        doubt = 1.0 if plays else 0.5 ** float(place["endings"])
        goes_on = plays / (plays + place["terminations"]) if place["terminations"] else doubt
        is_news |= place["goes_on"] < 1 and goes_on == 1
        place["goes_on"] = goes_on
        plans.rules[0]["has_ends"] |= goes_on < 1
    return is_news


def attend(
    memory: Memory, plans: Plans, code: int, stage: int, step: int, pair: int, reward: float, successor: int
) -> int:
    """Act on what `record` returned. What this returns in turn, unless it is 0, is for the learner's Python side."""
    return _attend(by_address(memory), by_address(plans), code, stage, step, pair, reward, successor)


@compact
def _attend(
    memory: Memory, plans: Plans, code: int, stage: int, step: int, pair: int, reward: float, successor: int
) -> int:
    if code == UNFORESEEN:
        foresee(memory, plans, stage, pair)
        code = record(memory, stage, step, pair, reward, successor)
    if code <= CONTINUE:
        return code
    rules, settings, tally = plans.rules[0], memory.settings[0], memory.tallies[at(pair)]
    state, has_changed = wide(tally["state"]), code & (GREW | FAILED) != 0
    if code & FAILED:
        tally["standing"], tally["is_checked"] = FLAGGED, False
    if rules["is_lazy"] and not code & FAILED:
        has_changed = False
        if code & GREW and memory.policy[stage, state] == pair:
            memory.policy[stage, state] = REPLAN
    is_due = has_changed or step >= rules["deadline"]
    if code & DISCOVERED:
        is_due |= _visit(memory, plans, state) | _visit(memory, plans, wide(successor))
    if settings["is_waiting"]:
        rules["lost"] += rules["ceiling"] - plans.given.rewards[at(pair)] - settings["last_bonus"]
    elif not is_due:
        return CONTINUE
    if not _may_wait(memory, plans, step):
        return code
    if has_changed:
        _refresh(memory, plans, pair)
        memory.outlooks[at(stage), at(pair)]["stake"] = NOT_FORESEEN
        _repair(memory, plans, stage, pair)
    following = stage + 1 if stage + 1 < len(memory.policy) else wide(0)
    _repair(memory, plans, following, memory.policy[at(following), at(successor)])
    return code & FAILED


def restart(memory: Memory, plans: Plans, step: int, ended_in: int, how: int, start: int) -> int:
    """An episode has ended in one state, and the next begins in another. Returns whether that calls for a plan."""
    return _restart(by_address(memory), by_address(plans), step, ended_in, how, start)


@compact
def _restart(memory: Memory, plans: Plans, step: int, ended_in: int, how: int, start: int) -> int:
    rules, place = plans.rules[0], plans.places[at(ended_in)]
    plans.places[at(start)]["starts"] += 1
    rules["n_starts"] += 1
    if memory.settings[0]["is_waiting"] and rules["is_episodic"] and how != CUT_SHORT:
        rules["lost"] += _rest_of_episode(memory, plans)
    how = TERMINATED if place["is_absorbing"] and not rules["is_episodic"] else how
    place["terminations"] += how == TERMINATED
    place["endings"] += how == ENDED
    is_due = _visit(memory, plans, ended_in) | _visit(memory, plans, start)
    if how != CUT_SHORT and place["goes_on"] < 1:
        count = place["terminations"] + place["endings"]
        is_due |= count == 1 if how == TERMINATED and rules["is_episodic"] else _is_power_of_two(count)
    if rules["has_ends"] and not rules["is_episodic"]:
        is_due |= _is_power_of_two(rules["n_starts"])
    if not (is_due or memory.settings[0]["is_waiting"]):
        return False
    if not _may_wait(memory, plans, step):
        return True
    _repair(memory, plans, wide(0), memory.policy[0, at(start)])
    return False


@inline
def _is_power_of_two(count: int) -> bool:
    return not count & (count - 1)
