"""What kernels take for granted about a learner's tables, beyond the range of each column."""

from typing import Any

import numpy as np

from fastolrm.backends.shared.learner.memory import ESTIMATED, KNOWN, REPLAN, UNLISTED
from fastolrm.learners.columns import require
from fastolrm.model.ragged import Array, owners, starts_from_lengths
from fastolrm.model.relisting import locate

DRIFT = 1e-9  # per step, of a sum of rewards from which a window subtracts


def check_policy(agent: Any, policy: Array, name: str, may_have_gaps: bool) -> None:
    owner = agent._playable.mdp.states
    require(policy < len(owner), f"{name} names a pair that the model does not have")
    is_own = owner[policy] == np.arange(agent._n_states)
    require(np.where(policy == REPLAN, may_have_gaps, is_own), f"{name} gives a state none of its own pairs")


def check_plan(blank: Any, found: dict[str, Array], has_planned: bool, has_drawn: bool) -> None:
    """`blank` is a learner with the same model and options that has seen nothing."""
    is_over, epochs, n_states = found["epoch.is_over"].item(), blank._epochs, blank._n_states
    require(has_planned or (is_over and np.all(found["plan.policy"] == REPLAN)), "there is a policy, but no plan")
    check_policy(blank, found["plan.policy"], "plan.policy", bool(is_over or epochs.lazy))
    check_policy(blank, found["plan.first_policy"], "plan.first_policy", not has_planned)
    is_waiting = found["wait.is_on"].item() or found["wait.earliest_plan"].item()
    require(epochs.waits or not is_waiting, "the learner waits, though its epoch rule does not")
    for name in ("plan.best_state", "plan.best_reached_state", "plan.worst_state", "plan.ranked_states"):
        require(found[name] < n_states, f"{name} names a state that the model does not have")
    if (ranked := found["plan.ranked_states"]).shape[1] == n_states:
        require(np.sort(ranked) == np.arange(n_states), "plan.ranked_states repeats a state")
    require(sum(found["state.starts"].tolist()) == found["episodes.starts"].item(), "state.starts has the wrong sum")
    require(found["episodes.can_end"] | (found["state.goes_on"] == 1), "state.goes_on and episodes.can_end disagree")
    standing = found["pair.standing"]
    is_known = blank._memory.tallies["standing"] == KNOWN
    require(has_drawn or np.array_equal(standing == KNOWN, is_known), "pair.standing does not fit the given sets")
    may_be_checked = (standing == ESTIMATED) & (blank._detector is not None)
    require(found["pair.is_checked"] <= may_be_checked, "pair.is_checked does not fit pair.standing")


def checked_entries(blank: Any, found: dict[str, Array]) -> Array:
    """Check the moves. Returns the entry at which the given sets list each, or UNLISTED."""
    memory, n_states, visits = blank._memory, blank._n_states, found["move.visits"]
    tallies, outcomes = memory.tallies, found["move.outcome"]
    pairs = owners(starts_from_lengths(found["pair.moves"])).astype(np.int64)
    require(outcomes < n_states * (1 + (blank._detector is not None)), "move.outcome names an unknown state")
    require(np.diff(pairs * 2 * n_states + outcomes) > 0, "move.outcome does not rise within each pair")
    keys = pairs * n_states + outcomes % n_states
    listed_keys = np.repeat(np.arange(len(tallies)) * n_states, tallies["n_listed"]) + memory.listed["successor"]
    entries, is_listed = locate(listed_keys, keys)
    is_possible = np.where(is_listed, memory.listed["is_possible"][entries], tallies["is_open"][pairs])
    require(is_possible, "a move has been seen that the given sets rule out")

    require(visits.sum(dtype=float) <= 2**62, "move.visits holds more visits than any run makes")
    totals, samples = np.zeros((2, len(tallies)), np.int64)
    np.add.at(totals, pairs, visits)
    np.add.at(samples, pairs, visits * (outcomes < n_states))
    require(samples == found["pair.samples"], "pair.samples is not the sum of move.visits")
    if len(memory.window):
        require(totals <= found["pair.visits"], "pair.visits is less than the sum of move.visits")
        require(found["window.pair"] < len(tallies), "window.pair names a pair that the model does not have")
        require(found["window.successor"] < n_states, "window.successor names a state that the model does not have")
        held = np.unique(found["window.pair"] * np.int64(n_states) + found["window.successor"], return_counts=True)
        is_same = np.array_equal(held[0], keys[visits > 0]) and np.array_equal(held[1], visits[visits > 0])
        require(is_same, "the window does not hold the moves that move.visits counts")
    else:
        require(visits > 0, "move.visits holds a move that was never made")
        require(totals == found["pair.visits"], "pair.visits is not the sum of move.visits")
    if len(paid := found["move.reward_sum"]):
        drift = DRIFT * found["pair.visits"][pairs]
        require((-drift <= paid) & (paid <= visits + drift), "move.reward_sum is outside the reward range")
    return np.where(is_listed, entries, UNLISTED)
