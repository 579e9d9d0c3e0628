"""Which of a learner's fields are stored, under which names, and which values they may take.

The names on the left are the file format, and stay; the fields on the right may change with the kernels. A field that
is not stored is derived: the model, the options and the columns give it back. A test holds every field to one or other.
"""

from typing import Any, NamedTuple

import numpy as np

from fastolrm.backends.shared.learner.checks import LOW_31_BITS
from fastolrm.backends.shared.learner.memory import BETS, ESTIMATED, FLAGGED, NEVER, NOT_FORESEEN, REPLAN
from fastolrm.model import ModelError
from fastolrm.model.ragged import Array, first_outside

MAX_FLOAT = float(np.finfo(float).max)
MAX_VALUE = 1e100  # far above any plan's values, and low enough that sweeps cannot overflow


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Range(NamedTuple):
    dtype: type
    low: float
    high: float


FLAG, COUNT, SMALL = Range(np.uint8, 0, 1), Range(np.int64, 0, NEVER), Range(np.int32, 0, LOW_31_BITS)
WHOLE, PAIR = Range(np.int64, -(2**63), 2**63 - 1), Range(np.int32, REPLAN, LOW_31_BITS)
VALUE, SIZE, SHARE = Range(float, -MAX_VALUE, MAX_VALUE), Range(float, 0, MAX_FLOAT), Range(float, 0, 1)

# Column: the table, its field (None for a plain array), and the range.
STORED: dict[str, tuple[str, str | None, Range]] = {
    "pair.visits": ("tallies", "count", COUNT),
    "pair.samples": ("tallies", "samples", COUNT),
    "pair.epoch_limit": ("tallies", "limit", WHOLE),
    "pair.moves": ("tallies", "length", SMALL),
    "pair.standing": ("tallies", "standing", Range(np.uint8, ESTIMATED, FLAGGED)),
    "pair.is_checked": ("tallies", "is_checked", FLAG),
    "pair.reward_sum": ("tallies", "paid", VALUE),
    "pair.check_span": ("tallies", "span", SIZE),
    "pair.check_sum": ("tallies", "shortfall", VALUE),
    **{f"pair.wealth{bet}": ("tallies", f"wealth{bet}", SIZE) for bet in range(len(BETS))},
    "pair.run": ("tallies", "onset", SMALL),
    "pair.run_letdown": ("tallies", "letdown", SIZE),
    "pair.run_reward": ("tallies", "recent_bonus", VALUE),
    "pair.radius": ("hopes", "radius", SIZE),
    "pair.reward_radius": ("hopes", "reward_radius", SIZE),
    "pair.radius_visits": ("hopes", "visits", Range(np.int64, 1, NEVER)),
    "move.outcome": ("moves", "key", SMALL),
    "move.visits": ("moves", "count", COUNT),
    "move.run": ("moves", "onset", SMALL),
    "move.run_visits": ("moves", "recent", SMALL),
    "move.reward_sum": ("pays", "total", VALUE),
    "move.least_reward": ("pays", "low", Range(np.float32, 0, 1)),
    "move.most_reward": ("pays", "high", Range(np.float32, 0, 1)),
    "window.pair": ("window", "pair", SMALL),
    "window.successor": ("window", "successor", SMALL),
    "window.reward": ("window", "bonus", VALUE),
    "state.goes_on": ("places", "goes_on", SHARE),
    "state.terminations": ("places", "terminations", COUNT),
    "state.endings": ("places", "endings", COUNT),
    "state.starts": ("places", "starts", COUNT),
    "state.is_reached": ("places", "is_reached", FLAG),
    "plan.policy": ("policy", None, PAIR),
    "plan.first_policy": ("planned", None, PAIR),
    "plan.values": ("values", None, VALUE),
    "plan.repaired_values": ("live", None, VALUE),
    "plan.scores": ("scores", None, VALUE),
    "plan.gains": ("gains", None, VALUE),
    "plan.best_state": ("extremes", "best", SMALL),
    "plan.best_reached_state": ("extremes", "best_reached", SMALL),
    "plan.worst_state": ("extremes", "worst", SMALL),
    "plan.ranked_states": ("rankings", None, SMALL),
    "plan.expected": ("outlooks", "expected", VALUE),
    "plan.mean": ("outlooks", "mean", Range(float, -np.inf, MAX_VALUE)),
    "plan.floor": ("outlooks", "floor", VALUE),
    "plan.stake": ("outlooks", "stake", Range(float, NOT_FORESEEN, MAX_VALUE)),
    "plan.span": ("settings", "span", SIZE),
    "plan.screen": ("settings", "screen", SIZE),
    "plan.negligible": ("rules", "negligible", VALUE),
    "plan.gain": ("rules", "gain", VALUE),
    "plan.is_sealed": ("rules", "is_sealed", FLAG),
    "plan.salt": ("rules", "salt", SMALL),
    "plan.set_hints": ("set_hints", None, SMALL),
    "plan.ball_hints": ("ball_hints", None, SMALL),
    "episodes.starts": ("rules", "n_starts", COUNT),
    "episodes.can_end": ("rules", "has_ends", FLAG),
    "epoch.is_over": ("rules", "is_over", FLAG),
    "epoch.deadline": ("rules", "deadline", WHOLE),
    "wait.is_on": ("settings", "is_waiting", FLAG),
    "wait.wake_at": ("settings", "wake_at", WHOLE),
    "wait.work": ("rules", "work", COUNT),
    "wait.earliest_plan": ("rules", "earliest_plan", WHOLE),
    "wait.ceiling": ("rules", "ceiling", VALUE),
    "wait.lost": ("rules", "lost", VALUE),
    "wait.loss_rate": ("rules", "loss_rate", SIZE),
}
DERIVED = {
    "settings": "n_states n_moves longest_row bets least_reward per_unit last_bonus log_scale alarm",
    "tallies": "first capacity state first_listed n_listed is_open observes_unlisted reward_span",
    "moves": "listed",
    "listed": "successor is_possible bonus",
    "rules": "ball is_root is_joint successor_level moves_level rewards_level is_episodic idle_reward growth is_lazy",
    "hopes": "top bottom is_learnt goes_anywhere lists_moves has_bounds",
    "places": "is_absorbing",
}
SCRATCH = ("given_work", "row", "chain", "spare")  # of `Plans`; `given` is the model, or else stored as "drawn"

# The attributes that `state.py` stores or derives. Any other is a user's own.
AGENT_ATTRIBUTES = names(
    "_playable _backend _flagged _steps _stage _n_states _n_stages _plain_below _memory _horizon _confidence _epochs "
    "_detector _reward_range _learns_rewards _clock _planner _cases _solution _planned _largest_span _reward_span "
    "_reached _ending _record _attend"
)
PLANNER_ATTRIBUTES = names("random _memory _backend _plans _base_rewards _is_multichain _offsets _room")


def tables_of(learner: Any) -> dict[str, Array]:
    """The learner's own arrays, by the names in STORED."""
    planner = learner._planner
    plans = planner._plans
    others = {"planned": learner._planned}
    hints = {"set_hints": plans.given_work.pivots, "ball_hints": plans.row.work.pivots}  # they decide the last digits
    return learner._memory._asdict() | plans._asdict() | others | hints


class Columns:
    """Hands out columns that have been read, each checked for its shape and range."""

    def __init__(self, columns: dict[str, Array]) -> None:
        self._left = dict(columns)

    def __contains__(self, name: str) -> bool:
        return name in self._left

    def take(self, name: str, allowed: Range, shape: tuple[int, ...] | None = None) -> Array:
        """Without a shape, the column has one axis of any length."""
        if name not in self._left:
            raise ModelError(f"the array {name} is missing")
        values = self._left.pop(name)
        if values.shape != (shape := (values.size,) if shape is None else shape):
            raise ModelError(f"{name} has the shape {values.shape}, not {shape}")
        if values.dtype.kind not in ("iuf" if np.dtype(allowed.dtype).kind == "f" else "iu"):
            raise ModelError(f"{name} cannot hold {values.dtype} values")
        flat = values.ravel().astype(float, copy=False) if values.dtype.kind == "f" else values.ravel()
        if (index := first_outside(flat, allowed.low, allowed.high)) is not None:
            raise ModelError(f"{name} holds {flat[index]}, which is outside {allowed.low:g} to {allowed.high:g}")
        return values.astype(allowed.dtype, copy=False)

    def finish(self) -> None:
        if self._left:
            raise ModelError(f"the array {min(self._left)!r} is no part of this agent's format")


def require(holds: Any, cause: str) -> None:
    if not np.all(holds):
        raise ModelError(cause)
