"""Planning for episodes of fixed length."""

from typing import Any, NamedTuple

import numpy as np

from fastolrm.backends.shared.learner.memory import ESTIMATED
from fastolrm.backends.shared.learner.sweeps import induct
from fastolrm.learners.clock import Clock
from fastolrm.learners.planner import Planner
from fastolrm.model import kinds
from fastolrm.model.ragged import Array

STAGES_WORK = 2**20  # stages × pairs per call of the kernel, so that Ctrl-C is prompt


class EpisodicPlan(NamedTuple):
    """An epoch's optimistic solution, in units of the reward range, where 1 is the best."""

    values: Array  # V[stage, state]
    pair_values: Array  # Q[stage, pair]
    bonuses: Array  # per pair; 0 where the learner plans in balls


class StagePlanner(Planner):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._plans.rules["is_episodic"], self._plans.rules["ceiling"] = True, 1
        self._memory.tallies["reward_span"] = 0  # T bounds a reward and the values after it together

    def _solve(self, clock: Clock, tolerance: float, may_stop_early: bool) -> tuple[EpisodicPlan, float]:
        memory, plans = self._memory, self._plans
        horizon, block = len(memory.policy), max(STAGES_WORK // len(plans.hopes), 1)
        for last in range(horizon, 0, -block):
            self._bind(induct)(memory, plans, max(last - block, 0), last)
        values = np.roll(memory.values[:, :-1], 1, axis=0)[:horizon]
        is_bonus = plans.rules[0]["ball"] == kinds.POINT
        bonuses = plans.hopes["radius"] * (is_bonus & (memory.tallies["standing"] == ESTIMATED))
        idle = plans.rules[0]["idle_reward"]  # outside [0, 1] if the reward range does not hold 0
        span = horizon * (max(idle, 1) - min(idle, 0)) if plans.rules[0]["has_ends"] else horizon
        return EpisodicPlan(values, plans.scores.copy(), bonuses), float(span)
