"""One step of a learner: count the transition, and run the checks."""

import math

import numpy as np

from fastolrm.backends.marks import inline
from fastolrm.backends.reference.indices import at, by_address, wide
from fastolrm.backends.shared.learner.checks import fails_check, note_letdown, wealth
from fastolrm.backends.shared.learner.counting import (
    NOT_SEEN,
    add_move,
    find_listed,
    find_move,
    slide_window,
    told_bonus,
)
from fastolrm.backends.shared.learner.memory import (
    CONTINUE,
    DISCOVERED,
    FAILED,
    FLAGGED,
    GREW,
    NO_ROOM,
    NOT_FORESEEN,
    REWARD_OUT_OF_RANGE,
    RULED_OUT,
    UNFORESEEN,
    UNLISTED,
    WOKEN,
    Memory,
)

REWARD_SLACK = 1e-6  # rewards that went through float32 may leave their range by this much


@inline
def record(memory: Memory, stage: int, step: int, pair: int, reward: float, successor: int) -> int:
    """Take in the transition of the `step`-th step, counted from 1. Any code but 0 is for `attend`."""
    settings, tally, outlook = memory.settings[0], memory.tallies[at(pair)], memory.outlooks[at(stage), at(pair)]
    is_flagged = tally["standing"] == FLAGGED
    key = successor + settings["n_states"] * is_flagged
    index, code = find_move(memory, tally, key), 0
    if index == NOT_SEEN:
        entry = find_listed(memory, tally, successor)
        if not (tally["is_open"] if entry == UNLISTED else memory.listed[entry]["is_possible"] != 0):
            return RULED_OUT
    else:
        entry = wide(memory.moves[at(index)]["listed"])
    bonus = told_bonus(memory, tally, entry)
    is_observed = math.isnan(bonus)
    if is_observed:
        bonus = (reward - settings["least_reward"]) * settings["per_unit"]
        if not abs(bonus - 0.5) <= 0.5 + REWARD_SLACK:
            return REWARD_OUT_OF_RANGE
        bonus = min(max(bonus, 0.0), 1.0)
    if tally["is_checked"] and outlook["stake"] == NOT_FORESEEN:
        return UNFORESEEN
    if index == NOT_SEEN:
        index, code = add_move(by_address(memory), wide(pair), wide(key), entry), DISCOVERED
        if index == NOT_SEEN:
            return NO_ROOM

    move = memory.moves[at(index)]
    move["count"] += 1
    tally["count"] += 1
    tally["samples"] += not is_flagged
    if is_observed:
        pay = memory.pays[at(index)]
        pay["total"], rough = pay["total"] + bonus, np.float32(bonus)
        if not pay["low"] <= rough <= pay["high"]:
            pay["low"], pay["high"] = min(pay["low"], rough), max(pay["high"], rough)
        tally["paid"] += 0.0 if is_flagged else bonus
        # The adversary picks the successor, and could else keep to one whose reward the plan overrates.
        if is_flagged and not move["count"] & (move["count"] - 1):
            code |= GREW
    if len(memory.window):
        slide_window(memory, step, pair, successor, bonus)
    if tally["is_checked"]:
        worth = bonus + memory.values[at(stage), at(successor)]
        note_letdown(tally, move, outlook["mean"] - worth, bonus)
        # While the learner waits, the plan's expectations are out of date, and are not held against the pair.
        if not settings["is_waiting"] and fails_check(settings, tally, outlook["expected"] - worth, step):
            code |= FAILED
        if settings["bets"] and wealth(tally, outlook, worth) > settings["alarm"]:
            code |= FAILED
    if code or tally["count"] >= tally["limit"] or step >= settings["wake_at"]:
        settings["last_bonus"] = bonus
        return code | GREW * (tally["count"] >= tally["limit"]) | WOKEN
    return CONTINUE
