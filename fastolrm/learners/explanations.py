"""Why a pair was flagged."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastolrm.backends.shared.learner.memory import FLAGGED, NEVER, UNLISTED, Memory
from fastolrm.model.playable import Playable

SHOWN_SUCCESSORS = 12
CELL_WIDTH = 13


class Evidence(NamedTuple):
    """A pair's record at one step, split where its last run of disappointing visits began."""

    step: int
    by_bets: bool
    successors: list[int]
    before: list[int]  # visits per successor
    after: list[int]
    bonus_before: float  # sums, in units of the reward range
    bonus_after: float


def evidence_of(memory: Memory, pair: int, step: int, by_bets: bool) -> Evidence:
    tally = memory.tallies[pair]
    row = np.arange(tally["first"], tally["first"] + tally["length"])
    row = row[(memory.moves["key"][row] < memory.policy.shape[1]) & (memory.moves["count"][row] > 0)]
    moves = memory.moves[row]
    after = np.where(moves["onset"] == tally["onset"], np.minimum(moves["recent"], moves["count"]), 0)
    told = np.where(moves["listed"] == UNLISTED, 0, np.nan_to_num(memory.listed["bonus"][moves["listed"]]))
    bonuses = float(told @ moves["count"] + (memory.pays["total"][row].sum() if len(memory.pays) else 0))
    recent = float(tally["recent_bonus"])
    before = (moves["count"] - after).tolist()
    return Evidence(step, by_bets, moves["key"].tolist(), before, after.tolist(), bonuses - recent, recent)


@dataclass(frozen=True)
class Explanation:
    """What `agent.explain` found about a pair. Print it for a table.

    The pair's visits up to its last flag are split at the change, which is dated by when they began to fall short of
    the estimates for good. For a pair that was never flagged, all its visits so far count as before.

    Attributes
    ----------
    state, action : hashable
        Their names.
    is_flagged : bool
        Whether the pair is flagged now.
    steps : tuple of int
        The step of each flag. There are several only if the learner forgives.
    cause : {"check", "detector"} or None
        What raised the last flag: the paper's check, or the change detector.
    retry_step : int or None
        The step after which the pair will be tried again.
    before, after : dict
        The frequency of each successor, by name.
    visits_before, visits_after : int
        The visits behind those.
    reward_before, reward_after : float or None
        The mean reward, or cost, of those visits.

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.environments.paper_example(switch=5000)
    >>> agent = fo.OLRM2(env.mdp, bounds="tight")
    >>> _ = fo.run(agent, env, 6000)
    >>> found = agent.explain(4, 0)
    >>> found.before, found.after
    ({6: 1.0}, {7: 1.0})
    """

    state: Any
    action: Any
    is_flagged: bool
    steps: tuple[int, ...]
    cause: str | None
    retry_step: int | None
    before: dict[Any, float]
    after: dict[Any, float]
    visits_before: int
    visits_after: int
    reward_before: float | None
    reward_after: float | None

    @property
    def step(self) -> int | None:
        """The step of the last flag, or None."""
        return self.steps[-1] if self.steps else None

    def __str__(self) -> str:
        def change(name: Any) -> float:
            return abs(self.after.get(name, 0) - self.before.get(name, 0))

        names = sorted(self.before | self.after, key=change, reverse=True)
        rewards = ["" if reward is None else f"{reward:.4g}" for reward in (self.reward_before, self.reward_after)]
        rows = [["", "before", "after"], ["visits", f"{self.visits_before:,}", f"{self.visits_after:,}"]]
        rows.append(["mean reward", *rewards])
        for name in names[:SHOWN_SUCCESSORS]:
            rows.append([f"to {name!r}", f"{self.before.get(name, 0):.3f}", f"{self.after.get(name, 0):.3f}"])
        if not self.steps:
            rows = [row[:2] for row in rows[1:]]
        width = max(len(row[0]) for row in rows)
        lines = [label.ljust(width) + "".join(cell.rjust(CELL_WIDTH) for cell in cells) for label, *cells in rows]
        if len(names) > SHOWN_SUCCESSORS:
            lines.append(f"and {len(names) - SHOWN_SUCCESSORS:,} more successors")
        return "\n".join([self._headline(), *lines])

    def _headline(self) -> str:
        pair = f"State {self.state!r}, action {self.action!r}"
        if not self.steps:
            return f"{pair} has never been flagged."
        cause = "the change detector" if self.cause == "detector" else "the paper's check"
        times = f" It has been flagged {len(self.steps)} times." * (len(self.steps) > 1)
        retry = "" if self.retry_step is None else f" It will be tried again after step {self.retry_step:,}."
        since = "" if self.is_flagged else " It has been forgiven since."
        return f"{pair} was flagged at step {self.step:,} by {cause}.{times}{retry}{since}"


def explanation_of(
    playable: Playable, memory: Memory, base_reward: float, pair: int, flags: list[Evidence], retry_step: int
) -> Explanation:
    settings, is_flagged = memory.settings[0], bool(memory.tallies["standing"][pair] == FLAGGED)
    found = flags[-1] if flags else evidence_of(memory, pair, 0, False)
    before, after, paid_before = found.before, found.after, found.bonus_before
    if not flags:
        before, after, paid_before = np.add(before, after).tolist(), [0] * len(after), paid_before + found.bonus_after

    def frequencies(counts: list[int]) -> dict[Any, float]:
        seen, total = zip(found.successors, counts, strict=True), sum(counts)
        return {playable.state_name(state): count / total for state, count in seen if count}

    def mean_reward(counts: list[int], bonuses: float) -> float | None:
        if not any(counts):
            return None
        return float(settings["least_reward"] + (base_reward + bonuses / sum(counts)) / settings["per_unit"])

    return Explanation(
        *playable.name(pair),
        is_flagged=is_flagged,
        steps=tuple(flag.step for flag in flags),
        cause=None if not flags else "detector" if found.by_bets else "check",
        retry_step=retry_step if is_flagged and retry_step != NEVER else None,
        before=frequencies(before),
        after=frequencies(after),
        visits_before=sum(before),
        visits_after=sum(after),
        reward_before=mean_reward(before, paid_before),
        reward_after=mean_reward(after, found.bonus_after),
    )
