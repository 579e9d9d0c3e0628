"""The tests that a pair must pass at each visit. docs/tight-bounds.md has the arguments."""

import math
from typing import Any

from fastolrm.backends.marks import inline
from fastolrm.backends.shared.learner.memory import BETS

LETDOWN_LEAK = 1 / 8  # of each surprise is let off, so that a run of bad luck soon ends
LOW_31_BITS = 2**31 - 1


def check_threshold(span: float, visits: int, n_states: int, log_scale: float, step: int) -> float:
    """5 H̃ √(nS log(4SAτ²/δ)). OLRM has T for H̃, and a further T in the logarithm."""
    return 5 * span * math.sqrt(float(visits) * n_states * math.log(log_scale * step * step))


@inline
def fails_check(settings: Any, tally: Any, shortfall: float, step: int) -> bool:
    """The paper's stochastic check."""
    total, span = tally["shortfall"] + shortfall, max(tally["span"], settings["span"] + tally["reward_span"])
    tally["shortfall"], tally["span"] = total, span
    # The threshold only grows with τ, so most steps need neither a logarithm nor a root.
    if total * abs(total) <= settings["screen"] * span * span * tally["samples"]:
        return False
    return total > check_threshold(span, tally["samples"], settings["n_states"], settings["log_scale"], step)


@inline
def wealth(tally: Any, outlook: Any, worth: float) -> float:
    """Bet that the outcome is worse than the confidence set allows, and return what the bets have won."""
    excess = max((outlook["floor"] - worth) * outlook["stake"], -1.0)
    allowance = 1 / (len(BETS) * float(tally["samples"]) * (tally["samples"] + 1))
    tally["wealth0"] = (tally["wealth0"] + allowance) * (1 + BETS[0] * excess)
    tally["wealth1"] = (tally["wealth1"] + allowance) * (1 + BETS[1] * excess)
    tally["wealth2"] = (tally["wealth2"] + allowance) * (1 + BETS[2] * excess)
    tally["wealth3"] = (tally["wealth3"] + allowance) * (1 + BETS[3] * excess)
    return tally["wealth0"] + tally["wealth1"] + tally["wealth2"] + tally["wealth3"]


@inline
def note_letdown(tally: Any, move: Any, surprise: float, bonus: float) -> None:
    """Page's CUSUM (1954), which only dates a change: it counts the visits since their sum was last at 0."""
    letdown = tally["letdown"] + surprise - LETDOWN_LEAK * abs(surprise)
    goes_on = letdown > 0  # multiplying by it spares a branch that the processor could not predict
    move["recent"] = ((move["recent"] * (move["onset"] == tally["onset"])) + 1) & LOW_31_BITS
    move["onset"] = tally["onset"]
    tally["onset"] = (int(tally["onset"]) + 1 - goes_on) & LOW_31_BITS
    tally["letdown"], tally["recent_bonus"] = max(letdown, 0.0), (tally["recent_bonus"] + bonus) * goes_on
