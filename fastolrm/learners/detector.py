"""What flags a pair, what is kept about it, and when it is tried again."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from fastolrm.backends.shared.learner.checks import LOW_31_BITS, check_threshold
from fastolrm.backends.shared.learner.memory import BETS, ESTIMATED, NEVER, Memory
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.learners.clock import Clock
from fastolrm.learners.explanations import Evidence
from fastolrm.model.inputs import checked_flag

# Shares of δ; see docs/tight-bounds.md.
MOVES_SHARE, REWARDS_SHARE, BETS_SHARE, SUCCESSOR_REWARD_SHARE = 1 / 8, 1 / 8, 1 / 4, 1 / 8
FIRST_WAIT = 128  # steps; it doubles with each relapse
LONGEST_WAIT = 1 / 8  # of the steps so far, so that a pair that has often relapsed is not written off
WEALTH = [f"wealth{index}" for index in range(len(BETS))]


@dataclass(frozen=True)
class Detector:
    """The part of a `Learner` that flags pairs. It always runs the paper's stochastic check.

    Parameters
    ----------
    bets : bool, default False
        Also bet, at each visit, that the outcome will be worse than the pair's record allows. That notices a change
        in tens or hundreds of steps.
    forgive : bool, default False
        Try a flagged pair again after 128 steps, and after twice as long with each relapse, up to an eighth of the
        steps so far.

    Raises
    ------
    ValueError
        If an argument is not True or False.

    Examples
    --------
    >>> import fastolrm as fo
    >>> from fastolrm.learners import Detector, TightSet
    >>> env = fo.environments.paper_example(switch=5000)
    >>> sorted(fo.run(fo.Learner(env.mdp, TightSet(), detector=Detector(bets=True)), env, 6000).flagged)
    [(1, 0), (4, 0)]
    """

    bets: bool = False
    forgive: bool = False

    def __post_init__(self) -> None:
        checked_flag(self.bets, "bets")
        checked_flag(self.forgive, "forgive")


def arm(detector: Detector, memory: Memory, plans: Plans, clock: Clock) -> None:
    """Share δ among the pairs that are checked."""
    settings, rules = memory.settings[0], plans.rules[0]
    odds = max(int(np.count_nonzero(memory.tallies["is_checked"])), 1) / clock.delta
    settings["bets"], settings["alarm"] = detector.bets, odds / BETS_SHARE
    rules["moves_level"], rules["rewards_level"] = math.log(odds / MOVES_SHARE), math.log(2 * odds / REWARDS_SHARE)
    rules["successor_level"] = math.log(2 * odds * clock.n_states / SUCCESSOR_REWARD_SHARE)


class Cases:
    """Every flag that was raised, by pair, and the retries to come."""

    def __init__(self, forgives: bool) -> None:
        self.evidence: dict[int, list[Evidence]] = {}
        self._forgives = forgives
        self._retries: list[tuple[int, int]] = []  # a heap of (step, pair)

    @property
    def next_retry(self) -> int:
        return self._retries[0][0] if self._retries else NEVER

    def add(self, pair: int, evidence: Evidence) -> None:
        self.evidence.setdefault(pair, []).append(evidence)
        if self._forgives:
            heapq.heappush(self._retries, (self.retry_step(pair), pair))

    def retry_step(self, pair: int) -> int:
        """The step after which a flagged pair is tried again."""
        if not self._forgives or pair not in self.evidence:
            return NEVER
        flags, step = self.evidence[pair], self.evidence[pair][-1].step
        return step + min(FIRST_WAIT << (len(flags) - 1), max(int(LONGEST_WAIT * step), FIRST_WAIT))

    def forgive(self, memory: Memory, clock: Clock) -> list[int]:
        """Unflag the pairs whose wait is over, and return them. Their estimates are as they were when flagged."""
        pairs = []
        while self.next_retry < clock.step:
            pairs.append(pair := heapq.heappop(self._retries)[1])
            tally, n_flags = memory.tallies[pair], len(self.evidence[pair])
            threshold = check_threshold(tally["span"], tally["samples"], clock.n_states, clock.log_scale, clock.step)
            # The shares that are let off sum to 1/8, so that is all that retries add to what a pair can cost.
            tally["shortfall"] = min(tally["shortfall"], threshold * (1 - 1 / ((n_flags + 7) * (n_flags + 8))))
            tally["standing"], tally["is_checked"] = ESTIMATED, True
            tally["onset"] = (int(tally["onset"]) + 1) & LOW_31_BITS
            for name in (*WEALTH, "letdown", "recent_bonus"):
                tally[name] = 0
        return pairs
