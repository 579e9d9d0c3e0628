"""An agent in an environment, step after step."""

from typing import NamedTuple

import numpy as np

from fastolrm.backends.reference.indices import by_address, wide
from fastolrm.backends.shared.learner.between import CUT_SHORT, TERMINATED, attend, restart
from fastolrm.backends.shared.learner.memory import CONTINUE, REPLAN, Memory
from fastolrm.backends.shared.learner.plans import Plans
from fastolrm.backends.shared.learner.step import record
from fastolrm.backends.shared.simulation import World, draw, draw_start
from fastolrm.model.ragged import Array

CURSOR = np.dtype(
    [
        ("earlier_steps", np.int64),  # steps that the agent took before this run
        ("horizon", np.int64),
        ("restarts", np.int64),  # a terminal state ends the episode at once
        ("stride", np.int64),  # the totals go into the curves after every so many steps
        ("step", np.int64),  # steps taken in this run
        ("state", np.int64),
        ("stage", np.int64),  # the agent's
        ("episode_start", np.int64),  # the steps taken before this episode
        ("skipped", np.int64),  # how far the adversary's clock is ahead of the steps
        ("is_over", np.int64),  # the last step ended an episode, and the next has not begun
        ("n_ended", np.int64),  # the episodes in the books
        ("total", np.float64),
        ("total_gap", np.float64),
        ("episode_return", np.float64),
        ("pair", np.int64),  # these three and `state` describe a step that needs attention
        ("last_stage", np.int64),
        ("reward", np.float64),
    ]
)


class Books(NamedTuple):
    """What the loop notes down. The last three have an item per episode, and room for one per step of a call."""

    gaps: Array  # [stage, pair]; a single row serves every stage
    reward_curve: Array
    gap_curve: Array
    start_uniforms: Array  # each draws the start of the episode after
    episode_returns: Array
    episode_ends: Array


def play(memory: Memory, plans: Plans | None, world: World, cursors: Array, uniforms: Array, books: Books) -> int:
    """Take a step per uniform number, or fewer if the agent needs attention. Returns the last code of `attend`.

    An agent that does not learn has no `plans`.
    A step that `record` refuses has happened in the environment, and is left for the caller to record. If a step that
    needs attention ends an episode, the next call closes that, so an agent always takes in the step before the ending.
    """
    cursor, learnt = cursors[0], by_address(memory)
    step, state, stage, began = cursor["step"], cursor["state"], cursor["stage"], cursor["episode_start"]
    total, total_gap, episode_return = cursor["total"], cursor["total_gap"], cursor["episode_return"]
    horizon, stride, earlier = cursor["horizon"], cursor["stride"], cursor["earlier_steps"]
    restarts, skipped, is_over = cursor["restarts"] != 0, cursor["skipped"], cursor["is_over"] != 0
    next_point, last_gaps = step - step % stride + stride, len(books.gaps) - 1
    code, index = CONTINUE, 0
    while code == CONTINUE:
        if is_over:
            episode = cursor["n_ended"]
            start = draw_start(world, books.start_uniforms[episode])
            books.episode_returns[episode], books.episode_ends[episode] = episode_return, step
            cursor["n_ended"] = episode + 1
            if world.rule[0]["by_stage"]:
                skipped += began + horizon - step
            if plans is not None:
                how = wide(TERMINATED if world.is_terminal[state] else CUT_SHORT)
                restart(learnt, by_address(plans), earlier + step, wide(state), how, wide(start))
            state, stage, began, episode_return, is_over = start, 0, step, 0.0, False
        pair = memory.policy[stage, state]
        if pair == REPLAN or index == len(uniforms):
            break
        reward, state = draw(world, pair, step + skipped, uniforms[index])
        total_gap += books.gaps[min(step - began, last_gaps), pair]
        total += reward
        episode_return += reward
        step += 1
        index += 1
        if plans is not None:
            code = record(learnt, stage, earlier + step, pair, reward, state)
            if code != CONTINUE:
                code = attend(learnt, by_address(plans), code, stage, earlier + step, pair, reward, state)
                cursor["pair"], cursor["reward"], cursor["last_stage"] = pair, reward, stage
        stage = stage + 1 if stage + 1 < len(memory.policy) else 0
        is_over = step - began == horizon or (restarts and world.is_terminal[state])
        if step == next_point:
            books.reward_curve[step // stride], books.gap_curve[step // stride] = total, total_gap
            next_point += stride
    cursor["step"], cursor["state"], cursor["stage"], cursor["episode_start"] = step, state, stage, began
    cursor["total"], cursor["total_gap"], cursor["episode_return"] = total, total_gap, episode_return
    cursor["skipped"], cursor["is_over"] = skipped, is_over
    return code
