"""The value of one pair: the best that its confidence set allows, or once it is flagged the worst of its given set.

Each function leaves the distribution that earns the value in `plans.row`, and returns that row's length too.
"""

import math

import numpy as np

from fastolrm.backends.marks import compact, inline
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.reference.ranking import outside_state
from fastolrm.backends.reference.rows import choose
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.backends.shared.learner.balls import BEST, WORST, add_outcomes, bounded_reward, put, solve_ball
from fastolrm.backends.shared.learner.counting import NOT_SEEN, find_move, told_bonus
from fastolrm.backends.shared.learner.memory import ESTIMATED, FLAGGED, UNLISTED, Memory
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.model import kinds
from fastolrm.model.ragged import Array

PAIR_WORK, OUTCOME_WORK = 60, 12  # what a backup costs, in entries of a sweep under a frozen policy


@compact
def unseen_outcome(
    memory: Memory, plans: Plans, stage: int, pair: int, values: Array, sign: float, is_reached: bool
) -> tuple[int, float]:
    """The best or the worst successor that a pair may have, and its worth. A learnt reward is left out."""
    tally, hope, extremes = memory.tallies[at(pair)], plans.hopes[at(pair)], plans.extremes[at(stage)]
    if hope["goes_anywhere"]:
        state = extremes["worst"] if sign == WORST else extremes["best_reached"] if is_reached else extremes["best"]
        bonus = 0.0 if hope["is_learnt"] else hope["bottom"] if sign == WORST else hope["top"]
        return wide(state), bonus + memory.values[at(stage), at(state)]  # a repair lowers only the states it has met
    found, lowest = 0, np.inf
    for entry in range(tally["first_listed"], tally["first_listed"] + tally["n_listed"]):
        listed = memory.listed[at(entry)]
        key = sign * (values[at(listed["successor"])] + (0.0 if hope["is_learnt"] else listed["bonus"]))
        if listed["is_possible"] and key < lowest:
            found, lowest = wide(listed["successor"]), key
    return found, sign * lowest


@compact
def _hoped_reward(memory: Memory, plans: Plans, pair: int) -> float:
    """An upper bound on the mean of a learnt reward."""
    tally = memory.tallies[at(pair)]
    if not tally["samples"]:
        return 1.0
    if plans.rules[0]["is_joint"]:
        return bounded_reward(memory, plans, pair, plans.hopes[at(pair)]["radius"], BEST)
    return min(tally["paid"] / tally["samples"] + plans.hopes[at(pair)]["reward_radius"], 1.0)


@compact
def _successor_reward(memory: Memory, plans: Plans, pair: int, successor: int) -> float:
    """An upper bound on the mean that a flagged pair pays on moving to one successor."""
    rules, tally = plans.rules[0], memory.tallies[at(pair)]
    count, paid, low, high = 0, 0.0, 1.0, 0.0
    for key in (successor, successor + wide(memory.settings[0]["n_states"])):
        index = find_move(memory, tally, key)
        if index != NOT_SEEN:
            pay = memory.pays[index]
            count, paid = count + memory.moves[index]["count"], paid + pay["total"]
            low, high = min(low, float(pay["low"])), max(high, float(pay["high"]))
    if not count:
        return plans.hopes[at(pair)]["top"]
    if not rules["is_joint"]:
        hope = plans.hopes[at(pair)]
        return min(paid / count + hope["reward_radius"] * math.sqrt(hope["visits"] / count), 1.0)
    n = put(plans, add_outcomes(plans, wide(0), successor, 1.0, 0.0, paid / count, low, high), successor, 0.0, 1.0)
    return solve_ball(plans, n, wide(rules["ball"]), (rules["successor_level"] + math.log(count + 1) / 2) / count, BEST)


@compact
def _unlisted_outcome(
    memory: Memory, plans: Plans, stage: int, pair: int, values: Array, sign: float
) -> tuple[int, float]:
    """Where a given set would move mass beyond its list, and the worth of that; or -1."""
    tally, n_states = memory.tallies[at(pair)], memory.settings[0]["n_states"]
    found = wide(outside_state(plans.given, pair, plans.rankings[at(stage)], sign == BEST))
    if found < 0:
        return found, 0.0
    is_left_out = sign == BEST and _has_untold_rewards(plans, pair)
    worth = values[at(found)] + (0.0 if is_left_out else plans.hopes[at(pair)]["top"])
    if sign == WORST and tally["observes_unlisted"]:  # one that has been seen may be known to pay less
        for index in range(tally["first"], tally["first"] + tally["length"]):
            if memory.moves[index]["listed"] == UNLISTED:
                successor = wide(memory.moves[index]["key"] % n_states)
                seen = values[at(successor)] + _successor_reward(memory, plans, pair, successor)
                if seen < worth:
                    found, worth = successor, seen
    return found, worth


@compact
def _given_value(memory: Memory, plans: Plans, stage: int, pair: int, values: Array, sign: float) -> tuple[float, int]:
    """The best or the worst of a pair's given set. Rewards that must be learnt count only in the worst."""
    game, keys, row = plans.given, plans.given_work.scratch, plans.row
    first = wide(game.row_start[at(pair)])
    n = wide(game.row_start[at(pair + 1)]) - first
    for index in range(n):
        successor = wide(game.successors[at(first + index)])
        bonus = game.successor_rewards[at(first + index)] if len(game.successor_rewards) else 0.0
        if math.isnan(bonus):
            bonus = 0.0 if sign == BEST else _successor_reward(memory, plans, pair, successor)
        keys[MAJOR, index] = keys[MINOR, index] = sign * (bonus + values[at(successor)])
    outside, worth = _unlisted_outcome(memory, plans, stage, pair, values, sign)
    keys[MAJOR, n] = keys[MINOR, n] = sign * worth
    length = n + (outside >= 0)
    for index in range(length):  # only now, as a bound on a reward uses the row too
        successor = wide(game.successors[at(first + index)]) if index < n else outside
        put(plans, index, successor, game.probabilities[at(first + index)] if index < n else 0.0, keys[MAJOR, index])
    is_point, total = game.kinds[at(pair)] == kinds.POINT, 0.0
    if not is_point:
        choose(game, plans.given_work, pair, length)
    for index in range(length):
        row.masses[index] = row.masses[index] if is_point else keys[CHOSEN, index]
        total += row.masses[index] * row.worths[index]
    return sign * total, length


@compact
def seen_outcomes(memory: Memory, plans: Plans, pair: int, values: Array, with_rewards: bool) -> int:
    """Fill the row with the empirical distribution. Unless `with_rewards`, those that are learnt are left out."""
    tally, n = memory.tallies[at(pair)], wide(0)
    for index in range(tally["first"], tally["first"] + tally["length"]):
        move = memory.moves[at(index)]
        if move["key"] < memory.settings[0]["n_states"] and move["count"]:
            successor, mass = wide(move["key"]), move["count"] / tally["samples"]
            bonus, value = told_bonus(memory, tally, move["listed"]), values[at(successor)]
            if not math.isnan(bonus):
                n = put(plans, n, successor, mass, value + bonus)
            elif plans.hopes[at(pair)]["is_learnt"] and not with_rewards:
                n = put(plans, n, successor, mass, value)
            else:
                pay = memory.pays[at(index)]
                mean, low, high = pay["total"] / move["count"], float(pay["low"]), float(pay["high"])
                n = add_outcomes(plans, n, successor, mass, value, mean, low if with_rewards else high, high)
    return n


@compact
def _estimated_value(memory: Memory, plans: Plans, stage: int, pair: int, values: Array) -> tuple[float, int]:
    rules, hope, radius = plans.rules[0], plans.hopes[at(pair)], plans.hopes[at(pair)]["radius"]
    is_settled, is_joint = radius <= rules["negligible"] and memory.tallies[at(pair)]["samples"] > 0, rules["is_joint"]
    apart = _hoped_reward(memory, plans, pair) if hope["is_learnt"] and not is_joint else 0.0
    successor, worth = unseen_outcome(memory, plans, stage, pair, values, BEST, is_settled)
    worth += 1.0 if hope["is_learnt"] and is_joint else 0.0
    n = seen_outcomes(memory, plans, pair, values, is_joint != 0)
    if not n:
        return apart + worth, put(plans, n, successor, 1.0, worth)
    n = put(plans, n, successor, 0.0, worth)
    return apart + solve_ball(plans, n, wide(rules["ball"]), radius, BEST), n


@inline
def _may_cap(memory: Memory, plans: Plans, pair: int) -> bool:
    """Once the states never reached are sealed off, their values say nothing of what a set may gain from them."""
    rules = plans.rules[0]
    return plans.hopes[at(pair)]["has_bounds"] and not (rules["is_sealed"] and memory.tallies[at(pair)]["is_open"])


@inline
def _has_untold_rewards(plans: Plans, pair: int) -> bool:
    paid = plans.given.successor_rewards
    return len(paid) > 0 and math.isnan(paid[at(plans.given.row_start[at(pair)])])


@inline
def _played_value(memory: Memory, plans: Plans, stage: int, pair: int, values: Array) -> tuple[float, int]:
    """The mean of the bonus plus the successor's value."""
    standing, is_untold = memory.tallies[at(pair)]["standing"], _has_untold_rewards(plans, pair)
    if standing == ESTIMATED and not _may_cap(memory, plans, pair):
        return _estimated_value(memory, plans, stage, pair, values)
    reward = 0.0 if standing == FLAGGED or not is_untold else 1.0
    cap = np.inf
    if standing == ESTIMATED:
        cap = reward + _given_value(memory, plans, stage, pair, values, BEST)[0]
        value, n = _estimated_value(memory, plans, stage, pair, values)
        if value <= cap:
            return value, n
    elif reward:
        reward = _hoped_reward(memory, plans, pair)
    value, n = _given_value(memory, plans, stage, pair, values, WORST if standing == FLAGGED else BEST)
    return reward + value, n


@inline
def _with_bonus(memory: Memory, plans: Plans, stage: int, pair: int, score: float) -> float:
    """The paper's OLRM adds to the empirical value, up to what the remaining steps can pay."""
    hope, n_stages = plans.hopes[at(pair)], len(memory.policy)
    # At the last stage the successor matters only where it decides the reward.
    matters = stage < n_stages - 1 or (hope["top"] > 0 and not hope["is_learnt"])
    if matters and memory.tallies[at(pair)]["standing"] == ESTIMATED:
        score += plans.hopes[at(pair)]["radius"]
    return min(score, (n_stages - stage) * max(plans.rules[0]["idle_reward"], 1.0))


@compact
def back_up(memory: Memory, plans: Plans, stage: int, pair: int, values: Array) -> tuple[float, int]:
    """A pair's reward plus the value ahead, given the chance that its state ends the episode."""
    rules, row, state = plans.rules[0], plans.row, wide(memory.tallies[at(pair)]["state"])
    place = plans.places[at(state)]
    if rules["is_sealed"] and not place["is_reached"]:  # as good as the best state, so that the gain stays one number
        best = wide(plans.extremes[at(stage)]["best_reached"])
        return rules["gain"] + values[at(best)], put(plans, wide(0), best, 1.0, 0.0)
    value, n = _played_value(memory, plans, stage, pair, values)
    memory.outlooks[at(stage), at(pair)]["expected"] = value
    score = plans.given.rewards[at(pair)] + value
    if rules["ball"] == kinds.POINT and rules["is_episodic"]:
        score = _with_bonus(memory, plans, stage, pair, score)
    if place["goes_on"] < 1:
        after = state if rules["is_episodic"] else len(plans.places)
        ended = (rules["idle_reward"] if rules["is_episodic"] else rules["gain"]) + values[at(after)]
        for index in range(n):
            row.masses[index] *= place["goes_on"]
        score, n = ended + place["goes_on"] * (score - ended), put(plans, n, after, 1 - place["goes_on"], 0.0)
    rules["work"] += PAIR_WORK + OUTCOME_WORK * n
    return score, n
