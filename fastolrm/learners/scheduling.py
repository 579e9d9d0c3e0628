"""Once a plan is made: when its epoch will end, and how long the next plan may wait."""

import numpy as np

from fastolrm.backends.shared.learner.checks import check_threshold
from fastolrm.backends.shared.learner.memory import FLAGGED, KNOWN, NEVER, NOT_FORESEEN, Memory
from fastolrm.backends.shared.learner.outlooks import ROUNDING
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.learners.clock import WAITING_SHARE, Clock
from fastolrm.learners.epochs import EpochRule

# Work is counted in entries of a sweep under a frozen policy, and not in seconds, so that runs can be repeated.
PLAN_WORK, PLAN_WORK_PER_PAIR = 50_000, 20  # of the Python around the sweeps
FREE_WORK, WORK_PER_STEP = 2**25, 400  # that a learner that waits may spend on plans
LONGEST_WAIT = 1 / 16  # of the steps so far, or one step per pair, however dear a plan is


def set_limits(memory: Memory, plans: Plans, epochs: EpochRule, trusts_points: bool) -> None:
    """The count at which each pair ends the epoch."""
    tallies = memory.tallies
    is_flagged = tallies["standing"] == FLAGGED
    visits = np.where(is_flagged, tallies["count"], tallies["samples"])
    limits = tallies["count"] + epochs.further_visits(visits)
    if trusts_points:  # then more visits to a settled pair would change nothing
        limits[is_flagged | ((tallies["standing"] == KNOWN) & ~plans.hopes["is_learnt"])] = NEVER
    tallies["limit"] = limits


def open_epoch(memory: Memory, plans: Plans, clock: Clock, span: float, deadline: int) -> None:
    """Hold the visits from now on to the new plan, whose values have this span."""
    settings, rules = memory.settings[0], plans.rules[0]
    memory.outlooks["stake"] = NOT_FORESEEN
    settings["wake_at"] = rules["deadline"] = deadline
    settings["span"] = max(span, ROUNDING)  # rounding alone must not fail a check
    settings["screen"] = check_threshold(1, 1, clock.n_states, clock.log_scale, clock.step) ** 2
    settings["is_waiting"] = rules["is_over"] = False


def allow_waiting(memory: Memory, plans: Plans, clock: Clock, largest_span: float) -> None:
    """Let the next plan wait until the steps have paid for this one. No wait passes a milestone."""
    rules = plans.rules[0]
    rules["work"] += PLAN_WORK + PLAN_WORK_PER_PAIR * memory.outlooks.size
    paid_at = (rules["work"] - FREE_WORK) // WORK_PER_STEP
    longest = max(int(LONGEST_WAIT * clock.step), len(memory.tallies))
    rules["earliest_plan"] = min(paid_at, clock.step + longest, clock.milestone - 1)
    rules["loss_rate"] = WAITING_SHARE * clock.slack * largest_span
    plans.live[:] = memory.values
