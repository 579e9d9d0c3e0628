"""The values that graph search settles exactly: infinite totals, and probabilities 0 and 1 at any level."""

from typing import Any

import numpy as np

from fastolrm.backends.game import FIRST, Game, Workspace
from fastolrm.backends.marks import inline
from fastolrm.backends.part import MAX, MIN, Part, Rules, Search
from fastolrm.graph.attractors import AVOIDS, BARRED, HITS, IGNORED, SEEKS, attract, minding, opposed

MOST_LEVEL_ROUNDS: Any = np.intp(50)  # a level that takes more is left to the numerical methods
LARGEST = float(np.finfo(np.float64).max)
UNLIMITED: Any = np.intp(2**62)


@inline
def seed(part: Part, search: Search, side: int, least: float, barred_below: float) -> int:
    """Start a search from the known states that are worth at least `least` to a side. Returns their count."""
    n_seeds = 0
    for state in range(part.facts[0]["n_slots"]):
        worth = np.nan if state == part.facts[0]["n"] else side * part.level[state]
        search.member[state], search.zone[state] = worth >= least, -1 if worth < barred_below else 0
        n_seeds += search.member[state]
    return n_seeds


@inline
def _settle(part: Part, search: Search, members: bool, level: float) -> int:
    """Give a level to the states still to be solved that are members, or to those that are not."""
    count = 0
    for state in range(part.facts[0]["n"]):
        if np.isnan(part.level[state]) and search.member[state] == members:
            part.level[state] = level
            count += 1
    return count


def reach_surely(
    game: Game, work: Workspace, part: Part, search: Search, rules: Rules, side: int, rewards: Any, most_rounds: int
) -> bool:
    """Leave as members the states from which a side reaches the seeds, or hits rewards for ever, with probability 1.

    Where rewards count, the seeds are infinite, so that any chance of one is enough. The known states that are no
    seeds must be in zone -1. Returns False if the rounds ran out.
    """
    n, n_slots = part.facts[0]["n"], part.facts[0]["n_slots"]
    for round in range(most_rounds):
        # First the other side takes every state from which it can make play stray. Idling is no way out of that.
        for state in range(n_slots):  # the seeds are kept in zone 0, where they neither hit nor stray
            search.member[state] = False
        aim = opposed(side, AVOIDS, SEEKS, HITS, IGNORED)
        aim = minding(aim, IGNORED, BARRED) if rewards == HITS else minding(aim, HITS, IGNORED)
        attract(game, work, part, search, rules, aim, FIRST)
        n_left = 0
        for state in range(n_slots):
            search.zone[state] = -1 if search.member[state] else search.zone[state]
            search.member[state] = search.zone[state] == 0 and state != n and not np.isnan(part.level[state])
            n_left += search.zone[state] == 0 and state < n and not search.member[state]
        aim = minding(opposed(side, SEEKS, AVOIDS, BARRED, rewards), IGNORED, rewards)
        if n_left == 0 or attract(game, work, part, search, rules, aim, FIRST) == n_left:
            return True
        if part.facts[0]["cancelled"] or round + 1 == most_rounds:
            break
        for state in range(n):
            search.zone[state] = search.zone[state] if search.member[state] else -1
    return False


@inline
def known_range(part: Part, side: int) -> tuple[float, float, bool, bool]:
    """The least and the most that a finite known state is worth to a side, and whether any is −inf or +inf."""
    least, most, ruin, boon = np.inf, -np.inf, False, False
    for state in range(part.facts[0]["n_slots"]):
        worth = side * part.level[state]
        if state != part.facts[0]["n"] and not np.isnan(worth):
            ruin, boon = ruin or worth == -np.inf, boon or worth == np.inf
            if abs(worth) < np.inf:
                least, most = min(least, worth), max(most, worth)
    return least, most, ruin, boon


def settle_if_level(part: Part, rules: Rules) -> bool:
    """Whether the sides get the same however they play. If so, that is every state's level."""
    facts = part.facts[0]
    least, most, ruin, boon = known_range(part, MAX)
    if least < most or facts["gains"] or facts["losses"] or ruin or boon or rules.leak:
        return False
    level = least if least == most else rules.endless  # the exits' one value, if there are any
    if not (level == rules.endless or facts["is_one_class"]):
        return False
    for state in range(facts["n"]):
        part.level[state] = level
    return True


def settle_levels(game: Game, work: Workspace, part: Part, search: Search, rules: Rules) -> bool:
    """Fill in `part.level` wherever that is possible. Returns False if infinities of both signs are in reach."""
    facts = part.facts[0]
    for step in range(4):
        side = MAX if step % 2 else MIN
        _, most, ruin, boon = known_range(part, side)
        if ruin and boon:
            return False
        earns = facts["gains"] if side == MAX else facts["losses"]
        pays = facts["losses"] if side == MAX else facts["gains"]
        endless = side * rules.endless
        is_hopeful = step < 2
        while is_hopeful:
            # In the first two steps, the side wins an infinite total: by an infinite exit, or by endless play.
            rewards, rounds, seeker, is_sure, won = IGNORED, UNLIMITED, side, True, True
            if endless == np.inf:
                if not (facts["loops"] or boon):
                    break
                seed(part, search, -side, -LARGEST, -LARGEST)
                seeker, won, is_hopeful = -side, False, False
            else:
                if seed(part, search, side, np.inf, -np.inf):
                    attract(game, work, part, search, rules, opposed(side, SEEKS, AVOIDS, IGNORED, IGNORED), FIRST)
                    _settle(part, search, True, side * np.inf)
                if not (facts["loops"] and earns and not pays and not ruin):
                    break
                seed(part, search, side, np.inf, np.inf)
                rewards = HITS
            is_sure = reach_surely(game, work, part, search, rules, seeker, rewards, rounds)
            is_hopeful &= is_sure and _settle(part, search, won, side * np.inf) > 0
        if step < 2 or earns or boon or endless == np.inf:
            continue
        if endless >= most:
            # Nothing beats endless play, so the side gets that value wherever it can keep away from anything worse.
            seed(part, search, -side, np.nextafter(-endless, np.inf), -np.inf)
            attract(game, work, part, search, rules, opposed(side, AVOIDS, SEEKS, IGNORED, HITS), FIRST)
            _settle(part, search, False, rules.endless)
        elif not pays and most > -np.inf:
            seed(part, search, side, most, most)
            if reach_surely(game, work, part, search, rules, side, IGNORED, MOST_LEVEL_ROUNDS):
                _settle(part, search, True, side * most)
    return True
