"""What the checks will hold a pair to. It is worked out at the first visit, before the outcome is counted."""

import math

from fastolrm.backends.marks import compact
from fastolrm.backends.reference.indices import at, wide
from fastolrm.backends.shared.learner.backups import unseen_outcome
from fastolrm.backends.shared.learner.balls import BEST, LIKELIHOOD, WORST, bounded_reward, put, solve_ball
from fastolrm.backends.shared.learner.counting import told_bonus
from fastolrm.backends.shared.learner.memory import Memory
from fastolrm.backends.shared.learner.plans import Plans

ROUNDING = 1e-9  # differences below this, relative to the values, are ties
WIDEST_RADIUS = 1.0  # a wider set allows nearly any outcome, so that a bet could win next to nothing
LOG_GAMMA_HALF = math.lgamma(0.5)


@compact
def _code_excess(memory: Memory, pair: int, n_possible: float) -> float:
    """The log-likelihood of a pair's successors under their own frequencies, less that under a running forecast.

    After n visits with m distinct successors, the forecast gives (count − 1/2) / n to each, and m / 2n to the rest.
    """
    tally, n_states = memory.tallies[at(pair)], memory.settings[0]["n_states"]
    n = float(tally["samples"])
    excess, distinct = math.lgamma(n) + math.log(n_possible), 0.0
    for index in range(tally["first"], tally["first"] + tally["length"]):
        count = float(memory.moves[at(index)]["count"])
        if memory.moves[at(index)]["key"] < n_states and count:
            excess += count * math.log(count / n) - (math.lgamma(count - 0.5) - LOG_GAMMA_HALF if count > 1 else 0.0)
            distinct += 1
    return excess + (distinct - 1) * math.log(2 * n_possible) - math.lgamma(distinct)


@compact
def foresee(memory: Memory, plans: Plans, stage: int, pair: int) -> None:
    rules, hope, tally = plans.rules[0], plans.hopes[at(pair)], memory.tallies[at(pair)]
    outlook, values, samples = memory.outlooks[at(stage), at(pair)], memory.values[at(stage)], tally["samples"]
    outlook["mean"], outlook["floor"], outlook["stake"] = -math.inf, 0.0, 0.0
    if not samples:
        return
    n, mean = wide(0), 0.0
    best = unseen_outcome(memory, plans, stage, pair, values, BEST, samples > 0)[1]
    for index in range(tally["first"], tally["first"] + tally["length"]):
        move = memory.moves[at(index)]
        if move["key"] < memory.settings[0]["n_states"] and move["count"]:
            bonus, worth, mass = told_bonus(memory, tally, move["listed"]), values[move["key"]], move["count"] / samples
            if math.isnan(bonus):  # the set is for the successors alone, so an observed reward counts as 0 in it
                mean += memory.pays[at(index)]["total"] / samples
            else:
                worth += bonus
            n, mean, best = put(plans, n, wide(move["key"]), mass, worth), mean + mass * worth, max(best, worth)
    margin = ROUNDING * (1 + abs(best) + abs(mean))
    outlook["mean"] = mean - margin
    n_possible = float(memory.settings[0]["n_states"] if tally["is_open"] else tally["n_listed"])
    if not memory.settings[0]["bets"] or n * math.log(n_possible) > WIDEST_RADIUS * samples:
        return
    successor, worst = unseen_outcome(memory, plans, stage, pair, values, WORST, samples < 0)
    radius = (rules["moves_level"] + _code_excess(memory, pair, n_possible)) / samples
    floor = solve_ball(plans, put(plans, n, successor, 0.0, worst), wide(LIKELIHOOD), radius, WORST) - margin
    if hope["is_learnt"]:
        radius = (rules["rewards_level"] + math.log(samples + 1) / 2) / samples
        floor, best = floor + bounded_reward(memory, plans, pair, radius, WORST), best + 1
    outlook["floor"], outlook["stake"] = floor, 1 / (best - floor) if best - floor > 2 * margin else 0.0
