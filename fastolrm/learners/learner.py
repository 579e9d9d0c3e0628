"""A learner, put together from its parts."""

import math
from numbers import Real
from typing import Any

import numpy as np

from fastolrm.backends import get_backend
from fastolrm.backends.shared.learner import between
from fastolrm.backends.shared.learner.checks import check_threshold
from fastolrm.backends.shared.learner.counting import find_listed
from fastolrm.backends.shared.learner.memory import (
    CONTINUE,
    FAILED,
    MOVE,
    NO_ROOM,
    OUTLOOK,
    PAY,
    REPLAN,
    RULED_OUT,
    TRANSITION,
    UNLISTED,
)
from fastolrm.backends.shared.learner.step import record
from fastolrm.docstrings import with_shared_text
from fastolrm.environments.telling import RewardlessMDP
from fastolrm.hints import BackendName, Seed
from fastolrm.learners.agent import TableAgent
from fastolrm.learners.clock import Clock
from fastolrm.learners.confidence import ConfidenceSet
from fastolrm.learners.counts import FIRST_CAPACITY, Counts, make_room
from fastolrm.learners.detector import WEALTH, Cases, Detector, arm
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.explanations import Explanation, evidence_of, explanation_of
from fastolrm.learners.gain_planner import GainPlanner
from fastolrm.learners.knowledge import Knowledge
from fastolrm.learners.scheduling import allow_waiting, open_epoch, set_limits
from fastolrm.learners.stage_planner import StagePlanner
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag, whole_number
from fastolrm.model.playable import Playable
from fastolrm.model.ragged import Array
from fastolrm.model.sealing import sealed

MAX_TABLE = 2**27  # stages × pairs, at 48 bytes each
MAX_WINDOW = 2**28  # steps, at 16 bytes each
FIRST_ROW = 16  # successors per pair that the planner first has room for


@with_shared_text
class Learner(TableAgent):
    """Plans optimistically, follows the plan until its epoch ends, and plans again.

    `OLRM`, `OLRM2` and the baselines are this class with their own parts. Any choice of parts runs in the compiled
    loop of `run`. The parts see rewards mapped to [0, 1], so that 1 is the best: the largest reward, or the least cost.

    Parameters
    ----------
    {known}
    confidence : ConfidenceSet
        What to hope for.
    epochs : EpochRule, optional
        When to plan. By default, whenever a count has doubled.
    detector : Detector, optional
        What flags a pair, after which it is planned for as the worst member of its set. By default nothing does.
    horizon : int, optional
        The length of an episode. By default the learner maximises the average reward.
    window : int, optional
        Estimate from only so many of the latest steps. It cannot be combined with a detector.
    {delta}
    {learner_options}
    learn_rewards : bool, default False
        Ignore the given rewards, and learn them.

    Raises
    ------
    ValueError
        If an argument is out of range, the parts do not fit together, or `known` has `PerState` sets.

    Examples
    --------
    >>> import fastolrm as fo
    >>> from fastolrm.learners import Detector, EpochRule, TightSet
    >>> env = fo.Environment(fo.environments.riverswim())
    >>> agent = fo.Learner(env.known(), TightSet(), EpochRule(growth=1.5), Detector(bets=True))
    >>> fo.run(agent, env, 20_000).regret < 1000
    True
    """

    def __init__(
        self,
        known: MDP,
        confidence: ConfidenceSet,
        epochs: EpochRule | None = None,
        detector: Detector | None = None,
        *,
        horizon: int | None = None,
        window: int | None = None,
        delta: float = 0.05,
        seed: Seed = 0,
        reward_range: tuple[float, float] | None = None,
        learn_rewards: bool = False,
        backend: BackendName | None = None,
    ) -> None:
        if not (isinstance(delta, float | Real) and 0 < delta < 1):
            raise ValueError(f"delta must lie strictly between 0 and 1, not {delta!r}")
        self._horizon = None if horizon is None else whole_number(horizon, "horizon", least=1)
        window = 0 if window is None else whole_number(window, "window", least=1, most=MAX_WINDOW)
        self._confidence, self._epochs, self._detector = confidence, EpochRule() if epochs is None else epochs, detector
        self._check_parts(window)
        learn_rewards, random = checked_flag(learn_rewards, "learn_rewards"), generator(seed)
        if isinstance(known, RewardlessMDP):
            learn_rewards, reward_range = True, known.reward_range if reward_range is None else reward_range
        playable, n_stages = Playable(known), self._horizon or 1
        n_states, n_pairs = playable.mdp.n_states, playable.mdp.n_pairs
        if n_stages * n_pairs > MAX_TABLE:
            raise ValueError(f"{n_stages:,} stages of {n_pairs:,} pairs are more than the limit of {MAX_TABLE:,}")
        super().__init__(playable, n_stages, backend)
        knowledge = Knowledge(playable, reward_range, learn_rewards, self._backend)
        self._reward_range, self._learns_rewards = knowledge.reward_range, learn_rewards
        n_actions = int(np.diff(playable.mdp.state_start).max())
        self._clock = Clock(1, 0, 0, n_states, n_actions, self._horizon, float(delta))  # of the plan in force
        self._memory = self._memory._replace(
            tallies=knowledge.tallies(confidence.trusts_points, detector is not None),
            moves=np.zeros(FIRST_CAPACITY, MOVE),
            pays=np.zeros(FIRST_CAPACITY * knowledge.observes_rewards, PAY),
            listed=knowledge.listed,
            window=np.zeros(window, TRANSITION),
            values=np.zeros((n_stages + (horizon is not None), n_states + 1)),
            outlooks=np.zeros((n_stages, n_pairs), OUTLOOK),
        )
        settings = self._memory.settings[0]
        settings["n_states"], settings["longest_row"] = n_states, FIRST_ROW
        settings["log_scale"] = self._clock.log_scale
        worst, best = reversed(self._reward_range) if known.costs else self._reward_range
        settings["least_reward"], settings["per_unit"] = worst, 1 / (best - worst)
        planner = GainPlanner if horizon is None else StagePlanner
        self._planner = planner(knowledge, self._memory, confidence, random, self._backend)
        rules = self._planner._plans.rules[0]
        rules["growth"], rules["is_lazy"] = self._epochs.growth, self._epochs.lazy
        arm(detector or Detector(), self._memory, self._planner._plans, self._clock)
        self._cases = Cases(detector is not None and detector.forgive)
        self._solution: Any = None  # a named tuple of arrays
        self._planned = self._memory.policy.copy()
        self._largest_span = 0.0  # the H of the regret bound
        self._reward_span = float(self._memory.tallies["reward_span"].max())
        self._reached: int | None = None  # the last next state of this episode
        self._ending: tuple[int, int] | None = None  # where and how an episode ended, until the next begins
        self._bind_kernels()

    def _check_parts(self, window: int) -> None:
        parts = ("confidence", self._confidence, ConfidenceSet), ("epochs", self._epochs, EpochRule)
        for name, part, kind in (*parts, ("detector", self._detector or Detector(), Detector)):
            if not isinstance(part, kind):
                raise ValueError(f"{name} must be an instance of {kind.__name__}, not {part!r}")
        if self._confidence.ball == "bonus" and self._horizon is None:
            raise ValueError('a confidence set whose ball is "bonus" needs a horizon')
        if window and self._detector is not None:
            raise ValueError("a learner cannot have both a window and a detector, which needs a pair's whole record")

    def _bind_kernels(self) -> None:
        bind = get_backend(self._backend).bind
        self._record, self._attend = bind(record), bind(between.attend)

    @property
    def delta(self) -> float:
        """The δ of the guarantees."""
        return self._clock.delta

    @property
    def horizon(self) -> int | None:
        """The length of an episode, or None for average reward."""
        return self._horizon

    @property
    def reward_range(self) -> tuple[float, float]:
        """The least and the largest reward, or cost, of a step."""
        return self._reward_range

    @property
    def epoch(self) -> int:
        """The number of plans made."""
        return self._clock.epoch

    @property
    def counts(self) -> Counts:
        """The visits and transitions behind the estimates."""
        return Counts(self._memory)

    @property
    def plan(self) -> Any:
        """The optimistic solution of the last plan, as read-only arrays; None before the first."""
        return None if self._solution is None else self._solution._make(map(sealed, self._solution))

    def act(self, state: Any) -> Any:
        """The action that the plan in force takes.

        Parameters
        ----------
        state : hashable
            A state's name or number.

        Returns
        -------
        hashable
            The action's name for a name, and its number for a number.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.OLRM2(fo.environments.paper_example().mdp, bounds="tight")
        >>> agent.act(1)
        0
        """
        if self._ending is not None:
            self._begin_episode(self._state(state, "the state"))
        is_plain = type(state) is int and 0 <= state < self._plain_below
        if is_plain and (pair := self._memory.policy.item(self._stage, state)) != REPLAN:
            return self._playable.actions.item(pair)
        return super().act(state)

    def observe(self, state: Any, action: Any, reward: float, next_state: Any) -> None:
        """Take in a transition.

        Parameters
        ----------
        state, action, next_state : hashable
            Names or numbers. The action need not be the one that `act` chose.
        reward : float
            What the step paid, or cost.

        Raises
        ------
        ValueError
            If the given sets rule the move out, or a learnt reward is outside the range. Nothing is then counted.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.OLRM2(fo.environments.paper_example().mdp, bounds="tight")
        >>> agent.observe(1, 0, 0.0, 2)
        >>> agent.steps
        1
        """
        plain_below, stage = self._plain_below, self._stage
        if type(state) is not int or not 0 <= state < plain_below:
            state = self._state(state, "the state")
        if type(next_state) is not int or not 0 <= next_state < plain_below:
            next_state = self._state(next_state, "the next state")
        if type(action) is not int or not plain_below:
            action = self._playable.action(state, action)
        if type(reward) is not float or reward - reward:  # the difference is NaN unless the reward is finite
            reward = _finite(reward)
        if self._ending is not None:
            self._begin_episode(state)
        planned = pair = self._memory.policy.item(stage, state)
        if planned == REPLAN or self._playable.actions.item(pair) != action:
            pair = self._playable.numbered_pair(state, action)
            if planned == REPLAN:
                self.replan()
        if code := self._record(self._memory, stage, self._steps + 1, pair, reward, next_state):
            move = stage, self._steps + 1, pair, reward, next_state
            if code := self._attend(self._memory, self._planner._plans, code, *move):
                self._settle(code, *move)
        self._steps += 1
        self._stage = stage + 1 if stage + 1 < self._n_stages else 0
        self._reached = next_state

    def end_episode(self, terminated: bool | None = None) -> None:
        """The next state will be the first of a new episode, at stage 0.

        Where an episode terminates, nothing more is paid until its horizon; for average reward, play goes on at once
        from where episodes begin.

        Parameters
        ----------
        terminated : bool, optional
            True if the episode ended because of the state that it reached, and False if it ran out of time. If it is
            not given, each ending in a state that was never played halves the hope that play can go on from there.

        Raises
        ------
        ValueError
            If `terminated` is not True, False or None.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.OLRM(fo.environments.riverswim(), horizon=10)
        >>> agent.observe(0, 1, 0.0, 1)
        >>> agent.end_episode(terminated=False)
        >>> agent.stage
        0
        """
        if terminated is not None:
            how = between.TERMINATED if checked_flag(terminated, "terminated") else between.CUT_SHORT
        else:
            how = between.ENDED if self._stage or self._horizon is None else between.CUT_SHORT
        if self._reached is not None:
            self._ending = self._reached, how
        self._stage, self._reached = 0, None

    def expect_restarts(self) -> None:
        """Say that episodes will end and begin anew, so that a terminal state is no trap.

        `run` does this where it applies, and so does the first `end_episode`. In your own loop with no time limit,
        call it before the first step, or a learner for average reward may never try to end an episode.

        Examples
        --------
        >>> import fastolrm as fo
        >>> mdp = fo.MDP.from_transitions(2, [0, 0], [0, 1], [0, 1], [1, 1], [0.1, 1])  # stay for 0.1, or end for 1
        >>> agent = fo.OLRM2(mdp, bounds="tight")
        >>> agent.act(0)
        0
        >>> agent.expect_restarts()
        >>> agent.act(0)
        1
        """
        if isinstance(self._planner, GainPlanner) and self._planner._expect_restarts():
            self._drop_plan()

    def _drop_plan(self) -> None:
        self._planner._plans.rules["is_over"] = True
        self._memory.policy.fill(REPLAN)

    def _begin_episode(self, start: int) -> None:
        assert self._ending is not None
        if not self._planner._plans.rules[0]["n_starts"]:
            self.expect_restarts()
        ending, self._ending = self._ending, None
        restart = get_backend(self._backend).bind(between.restart)
        restart(self._memory, self._planner._plans, self._steps, *ending, start)

    def _settle(self, code: int, stage: int, step: int, pair: int, reward: float, successor: int) -> None:
        """Do what `attend` left for this transition."""
        move, mdp = (stage, step, pair, reward, successor), self._playable.mdp
        if code == NO_ROOM:
            make_room(self._memory, pair, self._backend)
            self._planner._fit_rows()
            code = self._attend(self._memory, self._planner._plans, self._record(self._memory, *move), *move)
        if code == RULED_OUT:
            raise mdp.error(pair, f"the given set rules out the observed move to state {mdp.shown_state(successor)}")
        if code < CONTINUE:
            cause = f"the reward {reward} is outside the learner's range {self._reward_range}; pass reward_range="
            raise mdp.error(pair, cause)
        if code & FAILED:
            self._flagged._add(self._playable.name(pair), step)
            self._cases.add(pair, evidence_of(self._memory, pair, step, self._alarm_level(pair) > 1))

    def replan(self) -> None:
        """Start the next epoch. A learner does this by itself, whenever its epoch rule says so.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.OLRM2(fo.environments.paper_example().mdp, bounds="tight")
        >>> agent.replan()
        >>> agent.epoch
        1
        """
        memory, planner, step = self._memory, self._planner, self._steps + 1
        clock = self._clock._replace(step=step, epoch=self.epoch + 1, last_length=step - self._clock.step)
        try:
            for pair in self._cases.forgive(memory, clock):
                self._flagged._remove(self._playable.name(pair))
            self._confidence.update(planner, Counts(memory), clock)
            planner._plans.rules["salt"] = planner.random.integers(2**31)
            self._solution, span = planner._solve(clock, self._confidence.tolerance(clock), self._epochs.waits)
            self._start_epoch(clock, span)
        except BaseException:
            self._drop_plan()  # half a plan must not be played
            raise

    def _start_epoch(self, clock: Clock, span: float) -> None:
        memory, plans = self._memory, self._planner._plans
        set_limits(memory, plans, self._epochs, self._confidence.trusts_points)
        open_epoch(memory, plans, clock, span, min(self._epochs.deadline(clock), self._cases.next_retry))
        self._largest_span = max(self._largest_span, span + self._reward_span)
        if self._epochs.waits:
            allow_waiting(memory, plans, clock, self._largest_span)
        self._planned[:], self._clock = memory.policy, clock

    def policy_table(self) -> Array:
        """The actions of the last plan.

        Returns
        -------
        ndarray
            A copy, indexed [stage, state].

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.OLRM2(fo.environments.paper_example().mdp, bounds="tight")
        >>> agent.policy_table().shape
        (1, 8)
        """
        if not self.epoch:
            self.replan()
        return self._playable.actions[self._planned]

    def allows(self, state: Any, action: Any, next_state: Any) -> bool:
        """Whether the given sets leave room for a transition.

        Parameters
        ----------
        state, action, next_state : hashable
            Names or numbers.

        Returns
        -------
        bool
            False if `observe` would refuse it.

        Examples
        --------
        >>> import fastolrm as fo
        >>> agent = fo.OLRM2(fo.environments.paper_example().mdp, bounds="tight")
        >>> agent.allows(1, 0, 2), agent.allows(1, 0, 7)
        (True, False)
        """
        tally = self._memory.tallies[self._playable.pair(state, action)]
        entry = find_listed(self._memory, tally, self._state(next_state, "the next state"))
        return bool(tally["is_open"] if entry == UNLISTED else self._memory.listed["is_possible"][entry])

    def check(self, state: Any, action: Any) -> tuple[float, float]:
        """Where a pair stands in the paper's check.

        Parameters
        ----------
        state, action : hashable
            Names or numbers.

        Returns
        -------
        total, threshold : float
            The check's sum, and the threshold that it is held to.

        Examples
        --------
        >>> import fastolrm as fo
        >>> env = fo.environments.paper_example(switch=5000)
        >>> agent = fo.OLRM2(env.mdp, bounds="tight")
        >>> _ = fo.run(agent, env, 6000)
        >>> total, threshold = agent.check(4, 0)
        >>> bool(total < threshold)  # the change detector was quicker
        True
        """
        tally = self._memory.tallies[self._playable.pair(state, action)]
        arguments = tally["span"], tally["samples"], self._n_states, self._clock.log_scale, max(self._steps, 1)
        return float(tally["shortfall"]), check_threshold(*arguments)

    def alarm_level(self, state: Any, action: Any) -> float:
        """The change detector's evidence against a pair.

        Parameters
        ----------
        state, action : hashable
            Names or numbers.

        Returns
        -------
        float
            The pair is flagged above 1. It is 0 with the paper's bounds.

        Examples
        --------
        >>> import fastolrm as fo
        >>> env = fo.environments.paper_example(switch=5000)
        >>> agent = fo.OLRM2(env.mdp, bounds="tight")
        >>> _ = fo.run(agent, env, 6000)
        >>> agent.alarm_level(4, 0) > 1
        True
        """
        return self._alarm_level(self._playable.pair(state, action))

    def _alarm_level(self, pair: int) -> float:
        return float(sum(self._memory.tallies[pair][name] for name in WEALTH) / self._memory.settings[0]["alarm"])

    def explain(self, state: Any, action: Any) -> Explanation:
        """Why a pair was flagged: when, by what, and how its successors' frequencies changed.

        Parameters
        ----------
        state, action : hashable
            Names or numbers. The pair need not be flagged.

        Returns
        -------
        Explanation
            Print it for a table.

        Examples
        --------
        >>> import fastolrm as fo
        >>> env = fo.environments.paper_example(switch=5000)
        >>> agent = fo.OLRM2(env.mdp, bounds="tight")
        >>> _ = fo.run(agent, env, 6000)
        >>> agent.explain(4, 0).cause
        'detector'
        """
        pair = self._playable.pair(state, action)
        return explanation_of(
            self._playable,
            self._memory,
            self._planner._base_rewards[pair],
            pair,
            self._cases.evidence.get(pair, []),
            self._cases.retry_step(pair),
        )


def generator(seed: Any) -> np.random.Generator:
    """A fresh generator for a whole number, a SeedSequence, or None for fresh entropy. A generator is used as it is."""
    is_ready = seed is None or isinstance(seed, np.random.SeedSequence | np.random.Generator)
    return np.random.default_rng(seed if is_ready else whole_number(seed, "seed", most=2**128))


def _finite(reward: Any) -> float:
    if not (isinstance(reward, float | int | np.floating | np.bool_ | Real) and math.isfinite(reward)):
        raise ValueError(f"the reward must be a finite number, not {reward!r}")
    return float(reward)
