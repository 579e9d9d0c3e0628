"""Each pair's row of moves: finding one, adding one, and packing the rows."""

import math
from typing import Any

import numpy as np

from fastolrm.backends.marks import compact, inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.shared.learner.memory import UNLISTED, Memory
from fastolrm.model.ragged import Array

NOT_SEEN = -1


@inline
def find_move(memory: Memory, tally: Any, key: int) -> int:
    """The index of the move with this key in a pair's row, or NOT_SEEN."""
    low, size = wide(tally["first"]), wide(tally["length"])
    if not size:
        return NOT_SEEN
    while size > 1:  # with no branch on the data, which the processor could not predict
        half = size >> 1
        low += half * (memory.moves[at(low + half)]["key"] <= key)
        size -= half
    return low if memory.moves[at(low)]["key"] == key else NOT_SEEN


@inline
def find_listed(memory: Memory, tally: Any, successor: int) -> int:
    """The entry at which a pair's given set lists a successor, or UNLISTED."""
    low, size = wide(tally["first_listed"]), wide(tally["n_listed"])
    while size > 1:
        half = size >> 1
        low += half * (memory.listed[at(low + half)]["successor"] <= successor)
        size -= half
    return low if memory.listed[at(low)]["successor"] == successor else UNLISTED


@inline
def told_bonus(memory: Memory, tally: Any, entry: int) -> float:
    """What a move pays beyond the pair's base reward, or NaN if that must be observed."""
    if entry == UNLISTED:
        return np.nan if tally["observes_unlisted"] else 0.0
    return memory.listed[at(entry)]["bonus"]


@inline
def _copy_move(memory: Memory, source: int, target: int) -> None:
    memory.moves[at(target)] = memory.moves[at(source)]
    if len(memory.pays):
        memory.pays[at(target)] = memory.pays[at(source)]


@compact
def add_move(memory: Memory, pair: int, key: int, entry: int) -> int:
    """Put a blank move into a pair's row, and return its index; or NOT_SEEN if there is no room.

    A full row moves to the end of the table, and grows by half.
    """
    settings, tally = memory.settings[0], memory.tallies[pair]
    first, length = wide(tally["first"]), wide(tally["length"])
    if length == settings["longest_row"]:
        return NOT_SEEN
    if length == tally["capacity"]:
        free, capacity = wide(settings["n_moves"]), length + max(length >> 1, 1)
        if free + capacity > len(memory.moves):
            return NOT_SEEN
        for offset in range(length):
            _copy_move(memory, first + offset, free + offset)
        first, tally["first"], tally["capacity"], settings["n_moves"] = free, free, capacity, free + capacity
    index = first + length
    while index > first and memory.moves[index - 1]["key"] > key:
        _copy_move(memory, index - 1, index)
        index -= 1
    tally["length"] = length + 1
    move = memory.moves[index]
    move["key"], move["listed"], move["count"], move["recent"], move["onset"] = key, entry, 0, 0, 0
    if len(memory.pays):
        pay = memory.pays[index]
        pay["total"], pay["low"], pay["high"] = 0.0, 1.0, 0.0
    return index


def pack_rows(memory: Memory, pairs: Array) -> None:
    """Close the gaps that moved rows have left. `pairs` are in the order of their rows."""
    free = 0
    for pair in pairs:
        tally = memory.tallies[pair]
        for offset in range(tally["length"]):
            _copy_move(memory, tally["first"] + offset, free + offset)
        tally["first"] = free
        free += wide(tally["capacity"])
    memory.settings[0]["n_moves"] = free


@inline
def slide_window(memory: Memory, step: int, pair: int, successor: int, bonus: float) -> None:
    """Keep a transition in the window, and take the one that it replaces out of the estimates."""
    oldest = memory.window[step % len(memory.window)]
    if step > len(memory.window):
        tally = memory.tallies[oldest["pair"]]
        index = find_move(memory, tally, oldest["successor"])
        tally["samples"] -= 1
        memory.moves[index]["count"] -= 1
        if math.isnan(told_bonus(memory, tally, memory.moves[index]["listed"])):
            memory.pays[index]["total"] -= oldest["bonus"]
            tally["paid"] -= oldest["bonus"]
    oldest["pair"], oldest["successor"], oldest["bonus"] = pair, successor, bonus
