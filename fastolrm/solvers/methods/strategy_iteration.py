"""Hoffman and Karp's strategy iteration in one component, run until the checker accepts a bound from each side."""

import numpy as np

from fastolrm.backends.game import Game, Workspace
from fastolrm.backends.part import NO, YES, Bench, Effort, Precision, Rules
from fastolrm.backends.shared.digits import coarsest_resolution
from fastolrm.model.ragged import Array
from fastolrm.solvers.methods.answers import has_drifted
from fastolrm.solvers.methods.improvement import improve, level_groups, newton_step
from fastolrm.solvers.methods.starts import head_for_the_best, make_proper, set_values, ungroup
from fastolrm.solvers.proofs.checker import holds

MOST_FRUITLESS = 4  # rounds in a row that change no strategy and still fail the check
LEVEL_MARGIN = 16  # last bits
MOST_UNSETTLED = 30  # rounds in all whose Krylov solves leave some equations off
# In a component of more states than this, both sides first move in every round. That needs far fewer rounds, but may
# cycle, so it lasts only while the count of changes keeps falling to a new low: by this factor, within so many rounds.
TOGETHER_ABOVE, TOGETHER_PROGRESS, TOGETHER_PATIENCE = 200, 0.9, 12
ROUNDS_PER_STATE = 4  # more for two sides under a leak, where the prover may have to mend one trap at a time
ROUGH, FINE = 1e-4, 1e-9  # the accuracy of a Krylov solve while strategies change, and afterwards


def _evaluate(
    game: Game, bench: Bench, rules: Rules, effort: Effort, precision: Precision, side: int, is_early: bool
) -> int:
    """Solve the chain's equations by Newton steps, until each holds to within its margin.

    Returns how many may not, or -1 if it failed.
    """
    facts, n_unsettled = bench.part.facts[0], 0
    for _ in range(effort.refinements):
        n_unsettled = newton_step(game, bench, rules, effort, precision, side, ROUGH if is_early else FINE)
        if n_unsettled <= 0 or facts["cancelled"]:
            break
    return n_unsettled


def _restart(game: Game, work: Workspace, bench: Bench, rules: Rules, values: Array) -> None:
    """For a prover that an earlier method, or moving together, has left in a loop."""
    ungroup(bench.part)
    head_for_the_best(game, work, bench.part, bench.search, rules)
    set_values(bench.part, values, 0.0)
    bench.part.facts[0]["factored"] = False


def tighten(
    game: Game,
    work: Workspace,
    bench: Bench,
    rules: Rules,
    effort: Effort,
    precision: Precision,
    side: int,
    prover_moves: bool,
    loops: bool,
) -> bool:
    """Find values that the side's strategy provably earns, and if it moves, the best such. False if that fails."""
    part, search, facts, values = bench.part, bench.search, bench.part.facts[0], effort.values
    leads = prover_moves and side == facts["leader"]
    has_moved, may_restart = True, loops and leads
    n_changes, n_fruitless, n_inexact, fewest_changes = 0, 0, 0, np.inf
    together_until = TOGETHER_PATIENCE if leads and facts["both_choose"] and facts["n"] > TOGETHER_ABOVE else 0
    most_rounds = effort.rounds + (ROUNDS_PER_STATE * facts["n"] if together_until and rules.leak else 0)
    for round in range(most_rounds):
        facts["rounds"] += 1
        is_proper, is_early, is_together = True, effort.is_rough and n_changes > 0, round < together_until
        if has_moved and loops:
            is_proper = make_proper(game, work, part, bench.shadow, search, bench.graph, rules, side)
            facts["factored"] = False
            level_groups(part, values)
        n_unsettled = _evaluate(game, bench, rules, effort, precision, side, is_early) if is_proper else -1
        if n_unsettled > 0 and precision.floor == 0 and values.shape[1] > 1:
            # Free steps between equal values have no margin, and on long paths rounding keeps unsettling some.
            floor = LEVEL_MARGIN * coarsest_resolution(values, part.level, facts["n"])
            precision = Precision(precision.rounding, precision.unit, precision.tiny, precision.blur, floor)
            n_unsettled = _evaluate(game, bench, rules, effort, precision, side, NO)
        if facts["cancelled"]:
            return False
        if n_unsettled < 0 or (n_unsettled and not (effort.is_rough or facts["is_wide"])):
            if not (may_restart or is_together):
                return False
            _restart(game, work, bench, rules, values)
            has_moved, may_restart, together_until = True, may_restart and is_together, 0
            continue
        is_proved = holds(game, work, part, rules, precision, values, side, NO)
        if is_proved and not (prover_moves and 2 * round < most_rounds):
            return True
        n_changes = 0 if is_proved else improve(game, work, part, search, rules, precision, values, side, NO)
        has_moved = is_proved or is_together
        n_changes += improve(game, work, part, search, rules, precision, values, side, YES) if has_moved else 0
        if is_proved and n_changes == 0:
            return True
        if is_together and n_changes < TOGETHER_PROGRESS * fewest_changes:
            fewest_changes, together_until = n_changes, round + TOGETHER_PATIENCE
        n_fruitless = n_fruitless + 1 if n_changes == 0 else 0
        n_inexact += n_unsettled > 0 and not effort.is_rough
        if n_fruitless > MOST_FRUITLESS or n_inexact > MOST_UNSETTLED:
            return False
        if effort.is_rough and has_drifted(part, values, side, round):
            return False
        facts["factored"] &= n_changes == 0
    return False
