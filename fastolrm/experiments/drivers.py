"""The two ways to drive an agent in an `Environment`. For one seed they see the same transitions."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastolrm.backends import get_backend
from fastolrm.backends.shared.playing import CURSOR, Books, play
from fastolrm.backends.shared.simulation import draw_start
from fastolrm.environments import Environment
from fastolrm.environments.simulator import Simulator
from fastolrm.experiments.fit import check_fit
from fastolrm.experiments.ledger import Ledger
from fastolrm.learners.agent import TableAgent
from fastolrm.learners.learner import Learner
from fastolrm.model.errors import MAX_STEPS
from fastolrm.model.ragged import Array

BLOCK = 2**15  # steps per call of the compiled loop: the random numbers stay in cache, and Ctrl-C is prompt
STEPS_PER_REPORT = 256  # where each step is a call to Python
REPLY_SPACING = 1.01  # a user's agent may change its mind at every step, and each reply to it is a solve


def drive(agent: Any, env: Environment, random: np.random.Generator, ledger: Ledger) -> tuple[int, bool]:
    """Play a run into the ledger. Returns its first state, and whether the ledger has its gaps."""
    contest, is_ours = env._contest, isinstance(agent, TableAgent)
    if is_ours:
        check_fit(agent, env)
        TableAgent.end_episode(agent)
    if isinstance(agent, Learner) and (env.restart or env.horizon is not None):
        agent.expect_restarts()
    for_moves, for_adversary = random.integers(2**63, size=2).tolist()
    backend = get_backend(agent.backend if is_ours else None)
    simulator = Simulator(contest, env.adversary, np.random.default_rng(for_adversary), backend)
    moves, starts = np.random.Generator(np.random.SFC64(for_moves)), np.random.default_rng([for_moves, 1])
    first, size = draw_start(simulator.world, starts.random()), min(ledger.steps, BLOCK)
    gaps = contest.gaps(first)
    books = Books(
        gaps=np.zeros((1, contest.playable.mdp.n_pairs)) if gaps is None else gaps,
        reward_curve=ledger.reward_curve,
        gap_curve=ledger.gap_curve,
        start_uniforms=starts.random(size),
        episode_returns=np.empty(size),
        episode_ends=np.empty(size, np.int64),
    )
    cursors = np.zeros(1, CURSOR)
    cursor = cursors[0]
    cursor["state"], cursor["stride"] = first, ledger.stride
    cursor["horizon"], cursor["restarts"] = env.horizon or MAX_STEPS, env.restart
    is_plain = _is_unmodified(agent) and simulator.function is None and agent._playable.has_pairs_of(contest.playable)
    advance = (_compiled if is_plain else _stepwise)(agent, simulator, cursors, books, ledger.report)
    for uniforms in _uniform_blocks(moves, ledger.steps):
        advance(uniforms)
        n_ended, cursor["n_ended"] = cursor["n_ended"], 0
        ledger.add_episodes(books.episode_ends[:n_ended], books.episode_returns[:n_ended])
        if len(simulator.world.starts) > 1:
            starts.random(out=books.start_uniforms[:n_ended])
    ledger.reward_curve[-1], ledger.gap_curve[-1] = cursor["total"], cursor["total_gap"]
    return first, gaps is not None


def episode_ender(agent: Any) -> Callable[[bool], object]:
    """A function that ends the agent's episode, and says whether it terminated if the agent's method takes that."""
    method = optional_method(agent, "end_episode")
    try:
        parameters = inspect.signature(method).parameters.values()
    except ValueError:  # a method written in C may have no signature
        return lambda terminated: method()
    passes_on = isinstance(agent, TableAgent) and any(item.kind == item.VAR_KEYWORD for item in parameters)
    if passes_on or any(item.name == "terminated" for item in parameters):
        return lambda terminated: method(terminated=terminated)
    return lambda terminated: method()


def optional_method(owner: Any, name: str) -> Callable[..., Any]:
    return getattr(owner, name, lambda *arguments: None)


def _is_unmodified(agent: Any) -> bool:
    """The compiled loop would bypass any method that a user has overridden."""
    base = Learner if isinstance(agent, Learner) else TableAgent
    methods = ("act", "observe", "end_episode")
    return all(getattr(getattr(agent, name, None), "__func__", None) is getattr(base, name) for name in methods)


def _uniform_blocks(random: np.random.Generator, steps: int) -> Iterator[Array]:
    buffer = np.empty(min(steps, BLOCK))
    for first in range(0, steps, BLOCK):
        yield random.random(out=buffer[: steps - first])


def _compiled(
    agent: Any, simulator: Simulator, cursors: Array, books: Books, report: Callable[[int], None]
) -> Callable[[Array], None]:
    """A function that takes a step for each uniform number."""
    loop, cursor, earlier = get_backend(agent.backend).bind(play), cursors[0], agent._steps
    cursor["earlier_steps"], planner = earlier, agent._planner if isinstance(agent, Learner) else None

    def advance(uniforms: Array) -> None:
        while len(uniforms) or cursor["is_over"]:
            if not cursor["is_over"]:
                agent._planned_action(int(cursor["state"]))  # plans if it must
                if simulator.watches_policy:
                    simulator.face(agent.policy_table())
            before = agent._steps
            try:
                code = loop(
                    agent._memory,
                    None if planner is None else planner._plans,
                    simulator.world,
                    cursors,
                    uniforms,
                    books,
                )
            finally:  # Ctrl-C surfaces here
                agent._steps, agent._stage = earlier + int(cursor["step"]), int(cursor["stage"])
            uniforms = uniforms[agent._steps - before :]
            if code:
                move = int(cursor["pair"]), float(cursor["reward"]), int(cursor["state"])
                step, agent._steps = agent._steps, agent._steps - 1  # a step that is refused does not count
                agent._settle(code, int(cursor["last_stage"]), step, *move)
                agent._steps = step
            report(agent._steps - earlier)

    return advance


def _stepwise(
    agent: Any, simulator: Simulator, cursors: Array, books: Books, report: Callable[[int], None]
) -> Callable[[Array], None]:
    """Like `_compiled`, through the agent's public methods."""
    contest, cursor, end_episode = simulator.contest, cursors[0], episode_ender(agent)
    act, observe, find_pair, move = agent.act, agent.observe, contest.playable.pair, simulator.move
    tell_adversary = optional_method(simulator.function, "observe")
    optional_method(simulator.function, "start")(agent)
    watch = _PolicyWatch(agent, simulator) if simulator.watches_policy else None
    told, is_terminal = contest.playable.told_states, contest.is_terminal.tolist()
    horizon, stride, restarts = int(cursor["horizon"]), int(cursor["stride"]), contest.restart
    gap, last_gaps = books.gaps.item, len(books.gaps) - 1
    state, step, stage, skipped = int(cursor["state"]), 0, 0, 0
    total = total_gap = episode_return = 0.0

    def advance(uniforms: Array) -> None:
        nonlocal state, step, stage, skipped, total, total_gap, episode_return
        for uniform in uniforms.tolist():
            action = act(said := told[state])
            pair = find_pair(said, -1 if is_terminal[state] else action)
            if watch is not None:
                watch.note(step, stage, state, pair)
            reward, state = move(pair, step + skipped, uniform)
            observe(said, action, reward, told[state])
            tell_adversary(said, action, reward, told[state])
            total_gap += gap(min(stage, last_gaps), pair)
            step, stage, total, episode_return = step + 1, stage + 1, total + reward, episode_return + reward
            if stage == horizon or (restarts and is_terminal[state]):
                end_episode(is_terminal[state])
                episode = cursor["n_ended"]
                books.episode_returns[episode], books.episode_ends[episode] = episode_return, step
                cursor["n_ended"] = episode + 1
                if simulator.world.rule["by_stage"].item():
                    skipped += horizon - stage
                state, stage, episode_return = draw_start(simulator.world, books.start_uniforms[episode]), 0, 0.0
            if step % stride == 0:
                books.reward_curve[step // stride], books.gap_curve[step // stride] = total, total_gap
            if step % STEPS_PER_REPORT == 0:
                report(step)
        cursor["total"], cursor["total_gap"] = total, total_gap

    return advance


class _PolicyWatch:
    """Shows the adversary our agents' plans, and for any other agent the actions that it last played."""

    def __init__(self, agent: Any, simulator: Simulator) -> None:
        self._agent, self._simulator, playable = agent, simulator, simulator.contest.playable
        self._is_ours = isinstance(agent, TableAgent) and agent._playable.has_pairs_of(playable)
        self._played = np.tile(playable.actions[playable.mdp.state_start[:-1]], (simulator.contest.horizon or 1, 1))
        self._epoch, self._next_reply = -1, 0.0

    def note(self, step: int, stage: int, state: int, pair: int) -> None:
        if self._is_ours:
            if (epoch := getattr(self._agent, "epoch", 0)) != self._epoch:
                self._epoch = epoch
                self._simulator.face(self._agent.policy_table())
            return
        self._played[stage % len(self._played), state] = self._simulator.contest.playable.actions[pair]
        if step >= self._next_reply:
            self._next_reply = step * REPLY_SPACING
            self._simulator.face(self._played)
