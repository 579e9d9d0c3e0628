"""Copying one component out of a game."""

import numpy as np

from fastolrm.backends.game import Game
from fastolrm.backends.marks import inline
from fastolrm.backends.part import LOWER, MAX, MIN, UPPER, Answer, Part, Rules
from fastolrm.backends.reference.indices import at
from fastolrm.backends.shared.sets import has_choice, is_firm, reaches_unlisted
from fastolrm.model.ragged import Array


def settle_if_barren(game: Game, rules: Rules, answer: Answer, members: Array) -> bool:
    """Whether nothing is paid here and every exit is worth just what endless play is, so that any policy will do.

    Much of a model is often like that. `levels.settle_if_level` would find so too, but only after the copy.
    The members' values start as that of endless play.
    """
    if len(game.successor_rewards) or (rules.leak and rules.endless):
        return False
    for state in members:
        first, last = game.first_pair[at(state)], game.last_pair[at(state)]
        if answer.values[at(state)] != rules.endless:
            return False
        for pair in range(first, last):
            if game.rewards[at(pair)] or (game.has_sets and has_choice(game, pair) and not is_firm(game, pair)):
                return False
        for entry in range(game.row_start[at(first)], game.row_start[at(last)]):
            successor = at(game.successors[at(entry)])
            if answer.values[successor] != rules.endless or answer.errors[successor]:
                return False
        answer.policy[at(state)] = first
    return True


def has_room(game: Game, part: Part, members: Array) -> bool:
    """Whether the part's arrays can hold these states. If not, its facts say how much they need."""
    facts, n_pairs, n_entries = part.facts[0], 0, 0
    for state in members:
        first, last = game.first_pair[at(state)], game.last_pair[at(state)]
        n_pairs += int(last - first)
        n_entries += int(game.row_start[at(last)] - game.row_start[at(first)])
    n_states = len(game.first_pair)
    facts["n"], facts["n_pairs"] = len(members), n_pairs
    facts["n_entries"] = n_entries + (n_pairs if game.n_ranked else 0)
    facts["n_slots"] = 1 + (n_states if game.n_ranked else min(n_states, len(members) + n_entries))
    return (
        len(members) <= len(part.bounds)
        and facts["n_slots"] <= len(part.states)
        and n_pairs <= len(part.origin)
        and facts["n_entries"] <= len(part.masses)
    )


@inline
def _slot(part: Part, values: Array, state: int, n_slots: int) -> int:
    """Give a state outside the component a slot, unless it has one. Returns the count of slots."""
    if part.slots[at(state)] >= 0:
        return n_slots
    part.slots[at(state)], part.states[at(n_slots)], part.level[at(n_slots)] = n_slots, state, values[at(state)]
    return n_slots + 1


@inline
def _is_kept(game: Game, is_set: bool, source: int) -> bool:
    """Whether a part has this entry of the game. Only a set can give mass to one that has none."""
    return is_set or game.probabilities[at(source)] > 0


def load(game: Game, rules: Rules, values: Array, part: Part, members: Array) -> None:
    """Copy the members' rows. The states that they lead to keep their `values`."""
    facts, n, has_paid = part.facts[0], len(members), len(part.paid) > 0
    for state in range(n):
        part.slots[at(members[state])], part.states[state] = state, members[state]
    part.states[n], part.level[n] = 0, rules.endless
    n_slots, pair, entry, is_one_class = n + 1, 0, 0, True
    is_open = gains = losses = has_free_steps = max_chooses = min_chooses = False
    for state in range(n):
        first, last = game.first_pair[at(members[state])], game.last_pair[at(members[state])]
        part.first_pair[state] = part.policy[state] = pair
        part.level[state], part.follows[state], part.group[state] = np.nan, state, -1
        max_chooses |= last - first > 1
        for origin in range(first, last):
            is_set, reward = game.has_sets and has_choice(game, origin), game.rewards[at(origin)]
            part.origin[at(pair)], part.owner[at(pair)], part.rewards[at(pair)] = origin, state, reward
            part.nature[at(pair)] = (MAX if game.optimistic[at(origin)] else MIN) if is_set else 0
            part.is_open[at(pair)], part.row_start[at(pair)] = is_set and reaches_unlisted(game, origin), entry
            part.is_firm[at(pair)] = not is_set or is_firm(game, origin)
            is_one_class &= part.is_firm[at(pair)] and origin == first
            least, most, is_free = (np.inf, -np.inf, False) if has_paid else (reward, reward, reward == 0)
            for source in range(game.row_start[at(origin)], game.row_start[at(origin + 1)]):
                is_one_class &= game.probabilities[at(source)] > 0  # the component was found with every entry
                if _is_kept(game, is_set, source):
                    n_slots = _slot(part, values, game.successors[at(source)], n_slots)
                    part.successors[at(entry)] = part.slots[at(game.successors[at(source)])]
                    part.masses[at(entry)] = game.probabilities[at(source)]
                    if has_paid:
                        part.paid[at(entry)] = paid = game.successor_rewards[at(source)]
                        least, most = min(least, reward + paid), max(most, reward + paid)
                        is_free |= reward + paid == 0
                    entry += 1
            if reward > part.rewards[at(part.policy[state])]:
                part.policy[state] = pair
            if is_set:
                max_chooses |= part.nature[at(pair)] == MAX
                min_chooses |= part.nature[at(pair)] == MIN
            if part.is_open[at(pair)]:
                is_open, part.successors[at(entry)], part.masses[at(entry)] = True, part.successors[at(entry - 1)], 0.0
                if has_paid:
                    part.paid[at(entry)] = 0.0
                    least, most, is_free = min(least, reward), max(most, reward), is_free or reward == 0
                entry += 1
            gains, losses, has_free_steps = gains or most > 0, losses or least < 0, has_free_steps or is_free
            pair += 1
    part.first_pair[n], part.row_start[pair] = pair, entry
    if is_open:
        for state in range(rules.n_real):
            n_slots = _slot(part, values, state, n_slots)
        for state in range(n_slots):
            part.marks[state] = -1
    for state in range(n_slots):
        part.slots[at(part.states[state])] = -1
    facts["n"], facts["n_slots"], facts["n_pairs"], facts["n_entries"] = n, n_slots, pair, entry
    facts["is_open"], facts["gains"], facts["losses"], facts["has_free_steps"] = is_open, gains, losses, has_free_steps
    facts["max_chooses"], facts["min_chooses"] = max_chooses, min_chooses
    facts["both_choose"] = max_chooses and min_chooses
    facts["loops"] = facts["free_loops"] = facts["mixed"] = facts["is_wide"] = facts["has_groups"] = False
    facts["is_one_class"] = is_one_class
    forget_bounds(part)


def set_rewards(game: Game, part: Part, rules: Rules, factor: float, toll: float) -> None:
    """Give a loaded part the game's rewards times a factor, less a toll on each step that leaks."""
    for pair in range(part.facts[0]["n_pairs"]):
        origin, entry = part.origin[pair], part.row_start[pair]
        part.rewards[pair] = factor * game.rewards[origin] - toll * (part.states[part.owner[pair]] >= rules.first_timed)
        for source in range(game.row_start[origin], game.row_start[origin + 1] if len(part.paid) else 0):
            if _is_kept(game, part.nature[pair] != 0, source):
                part.paid[entry], entry = factor * game.successor_rewards[source], entry + 1


def forget_bounds(part: Part) -> None:
    part.facts[0]["gap"], part.facts[0]["has_lead"] = np.inf, False
    for state in range(part.facts[0]["n"]):
        part.bounds[state, LOWER, 0], part.bounds[state, UPPER, 0] = -np.inf, np.inf
        part.bounds[state, LOWER, 1] = part.bounds[state, UPPER, 1] = 0.0


@inline
def is_real(part: Part, rules: Rules, state: int) -> bool:
    """Whether a set over all states can reach this local state."""
    return state != part.facts[0]["n"] and part.states[at(state)] < rules.n_real


@inline
def mark_listed(part: Part, pair: int) -> None:
    """For an open pair: afterwards marks[s] == pair if it lists s."""
    for entry in range(part.row_start[at(pair)], part.row_start[at(pair + 1)] - 1):
        part.marks[at(part.successors[at(entry)])] = pair


@inline
def reward_of(part: Part, pair: int, entry: int) -> float:
    return part.rewards[at(pair)] + part.paid[at(entry)] if len(part.paid) else part.rewards[at(pair)]
