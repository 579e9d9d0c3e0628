"""Values and strategies to start from in a component. Under these play leaves it, so that the chain can be solved."""

import numpy as np

from fastolrm.backends.game import FIRST, Game, Workspace
from fastolrm.backends.marks import inline
from fastolrm.backends.part import MAX, MIN, Graph, Part, Rules, Search
from fastolrm.graph.attractors import AVOIDS, BARRED, HELD, HITS, IGNORED, SEEKS, attract, opposed
from fastolrm.graph.end_components import find_end_components
from fastolrm.graph.levels import LARGEST, known_range, seed
from fastolrm.model.ragged import Array


@inline
def set_values(part: Part, values: Array, start: float) -> None:
    """Known states get their level, and the others `start`."""
    for state in range(part.facts[0]["n_slots"]):
        for column in range(values.shape[1]):
            values[state, column] = 0.0 if column else start if np.isnan(part.level[state]) else part.level[state]


def pick_leader(part: Part, rules: Rules) -> int:
    """The side that plays first: a lone player, or of two the one to whom endless play is worst.

    Improving by strict steps keeps its strategy from ever looping, and the other side's best replies to its values
    are then optimal too.
    """
    facts = part.facts[0]
    least, most, _, _ = known_range(part, MAX)
    if not facts["both_choose"]:
        facts["leader"] = MIN if facts["min_chooses"] else MAX
    elif abs(rules.endless) == np.inf:
        facts["leader"] = MAX if rules.endless < 0 else MIN
    elif not facts["loops"] or (not facts["losses"] and (least >= rules.endless or not facts["free_loops"])):
        facts["leader"] = MAX
    elif not facts["gains"] and (most <= rules.endless or not facts["free_loops"]):
        facts["leader"] = MIN
    else:
        facts["leader"], facts["mixed"] = MAX if facts["losses"] else MIN, True
    return facts["leader"]


def head_for_the_best(game: Game, work: Workspace, part: Part, search: Search, rules: Rules) -> None:
    """Steer the side that leads towards its best exit or reward, and failing that towards any end."""
    facts, n = part.facts[0], part.facts[0]["n"]
    side = facts["leader"]
    most = known_range(part, side)[1]
    pays = facts["losses"] if side == MAX else facts["gains"]
    seed(part, search, side, -LARGEST if pays and not rules.leak else most, -LARGEST)
    if rules.leak:
        richest = 0
        for state in range(n):
            if side * part.rewards[part.policy[state]] > side * part.rewards[part.policy[richest]]:
                richest = state
        search.member[richest] = side * part.rewards[part.policy[richest]] > rules.leak * most
    collects = abs(rules.endless) < np.inf and not facts["mixed"]
    for widened in range(2 if facts["loops"] and facts["both_choose"] else 1):
        for state in range(facts["n_slots"] if widened else 0):
            search.member[state] |= state != n and side * part.level[state] > -np.inf
        aim = opposed(side, SEEKS, AVOIDS, BARRED, HITS if widened and collects else IGNORED)
        attract(game, work, part, search, rules, aim, FIRST)


@inline
def ungroup(part: Part) -> None:
    part.facts[0]["has_groups"] = False
    for state in range(part.facts[0]["n"]):
        part.group[state], part.follows[state] = -1, state


def make_proper(
    game: Game, work: Workspace, part: Part, shadow: Part, search: Search, graph: Graph, rules: Rules, side: int
) -> bool:
    """Against the prover's strategy, group the opponent's free end components and give it a strategy that ends play.

    The opponent keeps its choices where they do. False if it cannot, or can loop for a total of −inf.
    """
    facts, n = part.facts[0], part.facts[0]["n"]
    ungroup(part)
    if facts["free_loops"]:
        for state in range(n):
            shadow.policy[state] = part.policy[state]
        for entry in range(facts["n_entries"]):
            shadow.successors[entry], shadow.masses[entry] = part.successors[entry], part.masses[entry]
        roles = (HELD, AVOIDS) if side == MAX else (AVOIDS, HELD)
        find_end_components(game, work, shadow, search, graph, rules, roles[0], roles[1], HITS)
    if facts["has_groups"] and side * rules.endless == -np.inf:
        return False
    seed(part, search, -side, -LARGEST, -LARGEST)
    n_left = 0
    for state in range(n):
        n_left += np.isnan(part.level[state])
        part.follows[state] = -1 if part.group[state] == state else state
    for phase in range(3 if abs(rules.endless) < np.inf and facts["has_groups"] else 2):
        for state in range(n if phase == 2 else 0):  # the groups that cannot be left are stayed in
            if part.group[state] >= 0 and not search.member[state]:
                search.member[state], n_left = True, n_left - 1
        aim = opposed(-side, SEEKS if phase else HELD, HELD, BARRED, IGNORED)
        n_joined = attract(game, work, part, search, rules, aim, FIRST) if n_left else 0
        n_left -= n_joined
        for state in search.joined[:n_joined]:  # a group is left by its first state to join
            if part.group[state] >= 0 and part.follows[part.group[state]] < 0:
                part.follows[part.group[state]] = state
    for state in range(n):
        if part.group[state] == state and part.follows[state] < 0:
            part.follows[state] = n
    for state in range(n):
        part.follows[state] = part.follows[part.group[state]] if part.group[state] >= 0 else state
    return n_left == 0


def route_groups(game: Game, work: Workspace, part: Part, search: Search, rules: Rules, side: int) -> None:
    """Turn the opponent's choice for each end component into a strategy: to stay, or to go to the state that leaves."""
    facts, n = part.facts[0], part.facts[0]["n"]
    for leaves in range(2 if facts["has_groups"] else 0):
        for state in range(facts["n_slots"]):
            is_in = state < n and part.group[state] >= 0 and (part.follows[state] < n) == (leaves == 1)
            search.zone[state] = part.group[state] if is_in else -1
            search.member[state] = is_in and part.follows[state] == state
        role, breach = (SEEKS, BARRED) if leaves else (AVOIDS, HITS)
        attract(game, work, part, search, rules, opposed(-side, role, HELD, breach, breach), facts["open_zone"])
    ungroup(part)
