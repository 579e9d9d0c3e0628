"""Epochs, counts and flags: what OLRM, OLRM2 and UCRL2 share."""

import math
from collections import Counter
from numbers import Real
from typing import Any

import numpy as np

from fastolrm.backends import get_backend
from fastolrm.backends.game import Game
from fastolrm.backends.shared import learning
from fastolrm.backends.shared.learning import CONTINUE, FLAGGED, MOVE, NO_ROOM, OUTLOOK, REPLAN, RULED_OUT
from fastolrm.learners.agent import TableAgent
from fastolrm.learners.estimates import Estimates
from fastolrm.learners.knowledge import Knowledge
from fastolrm.learners.tight import EPOCH_GROWTH, REFRESH_GROWTH, TightSets
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.model.names import Number
from fastolrm.model.playable import Playable
from fastolrm.model.policies import NO_ACTION
from fastolrm.model.ragged import Array, take_rows
from fastolrm.model.sealing import sealed
from fastolrm.solvers.games import pair_values

FIRST_CAPACITY = 256  # distinct transitions; it doubles as needed
ROUNDING = 1e-9  # differences below this, relative to the values, are ties
ENDINGS_TO_SETTLE = 3  # fewer may be a time limit that struck in an ordinary state
MAX_TABLE = 2**28  # stages × pairs, at 24 bytes each


class Learner(TableAgent):
    """Plans, follows the plan until a pair's count has grown enough or it fails a check, and plans again.

    A subclass supplies `_plan`. All its rewards and values are in units of `reward_range`, mapped to [0, 1]
    so that 1 is the best: the largest reward, or the least cost.
    """

    CHECKS = True  # False for UCRL2, which also learns the pairs that it is given as points
    _solution: Any = None  # a named tuple of arrays

    def __init__(
        self,
        known: MDP,
        n_stages: int,
        delta: float,
        bounds: str,
        seed: Any,
        reward_range: tuple[float, float] | None,
        learn_rewards: bool,
        backend: str | None,
    ) -> None:
        if not (isinstance(delta, float | Real) and 0 < delta < 1):
            raise ValueError(f"delta must lie strictly between 0 and 1, not {delta!r}")
        if not isinstance(bounds, str) or bounds not in ("paper", "tight"):
            raise ValueError(f'bounds must be "paper" or "tight", not {bounds!r}')
        learn_rewards = checked_flag(learn_rewards, "learn_rewards")
        playable = Playable(known)
        n_states, n_pairs = playable.mdp.n_states, playable.mdp.n_pairs
        if n_stages * n_pairs > MAX_TABLE:
            raise ValueError(f"{n_stages:,} stages of {n_pairs:,} pairs are more than the limit of {MAX_TABLE:,}")
        super().__init__(playable, n_stages, backend)
        self._delta, self._bounds = float(delta), bounds
        self._epoch = 0
        self._random = generator(seed)
        self._knowledge = knowledge = Knowledge(playable, reward_range, learn_rewards, self.CHECKS, self._backend)
        self._reward_range = knowledge.reward_range
        is_tight = bounds == "tight"
        self._estimates = Estimates(knowledge, uses_sets=is_tight, refresh=REFRESH_GROWTH if is_tight else 1)
        self._tight = TightSets(self._estimates, self._delta) if is_tight else None
        self._epoch_growth = EPOCH_GROWTH if is_tight else 2
        self._newly_flagged: list[int] = []
        self._reached: int | None = None  # the last next state
        self._ended_in: int | None = None  # an end state whose move to the next start is still to be recorded
        self._endings: Counter[int] = Counter()  # per state never played, the episodes that ended there
        self._idle_steps: Counter[int] = Counter()
        self._planned = self._memory.policy.copy()
        self._log_scale = 4 * n_states * knowledge.n_actions * n_stages / self._delta

        settings = self._memory.settings[0]
        settings["n_states"], settings["n_moves"], settings["log_scale"] = n_states, 1, self._log_scale
        worst, best = reversed(self._reward_range) if known.costs else self._reward_range
        settings["least_reward"], settings["per_unit"] = worst, 1 / (best - worst)
        settings["lazy_epochs"] = not self.CHECKS
        if self._tight is not None:
            settings["detects_changes"], settings["alarm"] = True, self._tight.alarm
        self._memory = self._memory._replace(
            tallies=knowledge.blank_tallies(self.CHECKS),
            listed=knowledge.listed,
            values=np.zeros((n_stages, n_states)),
            outlooks=np.zeros((n_stages, n_pairs), OUTLOOK),
        )
        self._record = get_backend(self._backend).bind(learning.record)
        self._make_room(FIRST_CAPACITY)

    @property
    def delta(self) -> float:
        """The δ of the guarantees."""
        return self._delta

    @property
    def bounds(self) -> str:
        """Which confidence sets are in use: "paper" or "tight"."""
        return self._bounds

    @property
    def reward_range(self) -> tuple[float, float]:
        """The least and the largest reward, or cost, of a step."""
        return self._reward_range

    @property
    def epoch(self) -> int:
        """The number of plans made."""
        return self._epoch

    @property
    def plan(self) -> Any:
        """The optimistic solution in force, as read-only arrays; None before the first."""
        return None if self._solution is None else self._solution._make(map(sealed, self._solution))

    def observe(self, state: Any, action: Any, reward: float, next_state: Any) -> None:
        """Take in a transition. One that cannot be right raises ValueError, and leaves the agent as it was."""
        plain_below, stage = self._plain_below, self._stage
        if type(state) is not int or not 0 <= state < plain_below:
            state = self._state(state, "the state")
        if type(next_state) is not int or not 0 <= next_state < plain_below:
            next_state = self._state(next_state, "the next state")
        if type(action) is not int or not plain_below:
            action = self._playable.action(state, action)
        if type(reward) is not float or reward - reward:  # the difference is NaN unless the reward is finite
            reward = _finite(reward)
        if self._ended_in is not None:
            end, self._ended_in = self._ended_in, None
            self._pass_through(end, state)
        planned = pair = self._memory.policy.item(stage, state)
        if planned == REPLAN or self._playable.actions.item(pair) != action:
            pair = self._playable.numbered_pair(state, action)
            if planned == REPLAN:
                self.replan()
        if code := self._record(self._memory, stage, self._steps + 1, pair, reward, next_state):
            self._attend(code, stage, self._steps + 1, pair, reward, next_state)
        self._steps += 1
        self._stage = stage + 1 if stage + 1 < self._n_stages else 0
        self._reached = next_state

    def end_episode(self, terminated: bool | None = None) -> None:
        """Go back to stage 0.

        A state in which episodes keep ending is never played, so an optimist would keep heading for it. The learner
        therefore takes it to lead to the next episode's start, or with stages to idle until the last one.
        """
        end, starts = self._reached, self._playable.mdp.state_start
        if end is not None and (self._stage or self._n_stages == 1):
            if self._memory.tallies["count"][starts[end] : starts[end + 1]].sum() == self._idle_steps[end]:
                self._endings[end] += 1
            else:
                del self._endings[end]
            if self._endings[end] >= ENDINGS_TO_SETTLE:
                self._ended_in = end if self._n_stages == 1 else None
                while self._stage and self._pass_through(end, end):
                    pass
        self._stage, self._reached = 0, None

    def _pass_through(self, end: int, successor: int) -> bool:
        """Record a move that pays nothing and takes no step, if the given sets allow it."""
        end, successor = Number(end), Number(successor)
        action = self.act(end)
        if action == NO_ACTION or not self.allows(end, action, successor):
            return False
        Learner.observe(self, end, action, min(max(0.0, self._reward_range[0]), self._reward_range[1]), successor)
        self._steps -= 1
        self._idle_steps[end] += 1
        return True

    def _attend(self, code: int, stage: int, step: int, pair: int, reward: float, successor: int) -> None:
        """Act on what `record` returned for this transition."""
        if code == NO_ROOM:
            self._make_room(2 * len(self._memory.moves))
            code = self._record(self._memory, stage, step, pair, reward, successor)
        if code == RULED_OUT:
            mdp = self._playable.mdp
            raise mdp.error(pair, f"the given set rules out the observed move to state {mdp.shown_state(successor)}")
        if code < CONTINUE:
            cause = f"the reward {reward} is outside the learner's range {self._reward_range}; pass reward_range="
            raise self._playable.mdp.error(pair, cause)
        if code == FLAGGED:
            self._flagged._add(self._playable.name(pair), step)
            self._memory.tallies["checked"][pair] = False
            self._newly_flagged.append(pair)
        if code != CONTINUE:
            self._memory.policy.fill(REPLAN)

    def replan(self) -> None:
        """Start the next epoch."""
        memory, estimates = self._memory, self._estimates
        changed = estimates.update(memory)
        while self._newly_flagged:
            estimates.flag(self._newly_flagged.pop())
        if self._tight is not None:
            self._tight.update(memory.moves, changed)
        memory.tallies["limit"] = np.maximum(np.ceil(self._epoch_growth * memory.tallies["count"]), 1)
        memory.settings["screen"] = (
            learning.check_threshold(1, 1, self._n_states, self._log_scale, self._steps + 1) ** 2
        )
        self._planned = self._plan(self._epoch + 1)
        memory.policy[:] = self._planned
        self._epoch += 1

    def policy_table(self) -> Array:
        if not self._epoch:
            self.replan()
        return self._playable.actions[self._planned]

    def allows(self, state: Any, action: Any, next_state: Any) -> bool:
        """Whether the given sets leave room for this transition."""
        pair, knowledge = self._playable.pair(state, action), self._knowledge
        listed = knowledge.listed[knowledge.mdp.row(pair)]
        match = listed["possible"][listed["key"] == pair * self._n_states + self._state(next_state, "the next state")]
        return bool(match[0] if len(match) else knowledge.is_open[pair])

    def check(self, state: Any, action: Any) -> tuple[float, float]:
        """The sum in the paper's check of a pair, and the threshold that it was last held to."""
        tally = self._memory.tallies[self._playable.pair(state, action)]
        arguments = tally["span"], tally["count"], self._n_states, self._log_scale, max(self._steps, 1)
        return float(tally["shortfall"]), learning.check_threshold(*arguments)

    def alarm_level(self, state: Any, action: Any) -> float:
        """The change detector's evidence against a pair, which is flagged above 1. It is 0 with the paper's bounds."""
        tally = self._memory.tallies[self._playable.pair(state, action)]
        wealth = sum(tally[f"wealth{index}"] for index in range(len(learning.BETS)))
        return 0.0 if self._tight is None else float(wealth / self._tight.alarm)

    def _plan(self, epoch: int) -> Array:
        """Fill the memory's values, outlooks and span, and return the pair to play at each stage and state."""
        raise NotImplementedError

    def _reward_radii(self, visits: Array, epoch: int) -> Array:
        return np.sqrt(math.log(self._log_scale * epoch**2) / visits)

    def _rewards(self, epoch: int) -> Array:
        """Optimistic rewards per pair. A flagged pair's are learnt per successor, and kept in its row."""
        knowledge, estimates, tight = self._knowledge, self._estimates, self._tight
        if not knowledge.any_learnt:
            return knowledge.top
        if estimates.n_flagged:
            rows = estimates.rows
            entries = take_rows(rows.start, np.flatnonzero(estimates.is_flagged & ~estimates.has_told_outcomes))[1]
            entries = entries[knowledge.is_learnt[rows["key"][entries] // self._n_states]]
            firsts = np.searchsorted(rows["key"], rows["key"][entries])  # outcomes with one successor share its move
            moves = self._memory.moves[rows["move"][firsts]]
            most = self._most_reward(moves["paid"], moves["count"], epoch)
            if tight is not None:
                pairs = rows["key"][entries] // self._n_states
                most = np.minimum(most, tight.most_successor_reward(moves["paid"], moves["count"], pairs))
            rows["excess"][entries] = most - 1
        most = self._most_reward(estimates.paid, estimates.counts, epoch)
        most = most if tight is None else np.minimum(most, tight.most_reward)
        return np.where(knowledge.is_learnt & ~estimates.is_flagged, most, knowledge.top)

    def _most_reward(self, paid: Array, counts: Array, epoch: int) -> Array:
        visits = np.maximum(counts, 1)
        return np.minimum(paid / visits + self._reward_radii(visits, epoch), 1)

    def _pair_values(self, purpose: str, game: Game, values: Array) -> Array:
        work = self._estimates.workspace(purpose, game)
        return pair_values(game, values, get_backend(self._backend), work)

    def _arm_detector(self, stage: int, pessimistic: Game, values: Array) -> None:
        margin = ROUNDING * (1 + np.abs(values).max())
        floors = self._pair_values("floor", pessimistic, values) - self._knowledge.base - margin
        room, outlooks = self._knowledge.ceilings(values) - floors, self._memory.outlooks[stage]
        outlooks["floor"], outlooks["stake"] = floors, (room > 2 * margin) / np.maximum(room, margin)

    def _break_ties(self, scores: Array, best: Array) -> Array:
        """For each stage and state, a random pair among those whose score is that state's `best`."""
        mdp = self._playable.mdp
        is_tied = np.abs(scores - best[:, mdp.states]) <= ROUNDING * (1 + np.abs(best).max())
        lots = (self._random.random(scores.shape) * 2**30).astype(np.int64) << 32 | np.arange(mdp.n_pairs)
        return np.maximum.reduceat(np.where(is_tied, lots, -1), mdp.state_start[:-1], axis=1) & (2**32 - 1)

    def _make_room(self, capacity: int) -> None:
        moves = np.zeros(capacity, MOVE)
        moves["key"][0], moves[: len(self._memory.moves)] = -1, self._memory.moves
        self._memory = self._memory._replace(moves=moves, slots=np.zeros(4 * capacity, np.int32))
        self._memory.settings["hash_shift"] = 65 - len(self._memory.slots).bit_length()
        if self._memory.settings["n_moves"][0] > 1:
            get_backend(self._backend).bind(learning.refill_slots)(self._memory)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_record"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._estimates.forget_workspaces()  # pickling does not keep their arrays read-only
        self._record = get_backend(self._backend).bind(learning.record)


def generator(seed: Any) -> np.random.Generator:
    """A fresh generator for a whole number, a SeedSequence, or None for fresh entropy. A generator is used as it is."""
    is_ready = seed is None or isinstance(seed, np.random.SeedSequence | np.random.Generator)
    return np.random.default_rng(seed if is_ready else whole_number(seed, "seed", most=2**128))


def _finite(reward: Any) -> float:
    if not (isinstance(reward, float | int | np.floating | np.bool_ | Real) and math.isfinite(reward)):
        raise ValueError(f"the reward must be a finite number, not {reward!r}")
    return float(reward)
