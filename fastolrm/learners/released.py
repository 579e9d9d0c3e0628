"""Turns the attributes of an agent that version 0.1.0 pickled into today's state."""

from typing import Any, NamedTuple

import numpy as np

from fastolrm.backends.shared.learner.memory import BETS, FLAGGED
from fastolrm.learners.columns import names, require
from fastolrm.learners.explanations import evidence_of
from fastolrm.learners.options import AGENTS, own_class
from fastolrm.learners.state import is_learner, known_model, restore, state_of
from fastolrm.model.inputs import whole_number
from fastolrm.model.ragged import Array

ATTRIBUTES = names(
    "playable backend flagged steps stage _n_states _n_stages memory delta bounds epoch _random _knowledge "
    "reward_range _estimates _tight _epoch_growth _newly_flagged _reached _ended_in _endings _idle_steps _planned "
    "_log_scale plan horizon"
)
CHECKS = {"pair.check_span": "span", "pair.check_sum": "shortfall"}
CHECKS |= {f"pair.wealth{bet}": f"wealth{bet}" for bet in range(len(BETS))}
AVERAGE_PLAN, EPISODIC_PLAN = ("gain", "bias", "counts", "radii", "rewards"), ("values", "pair_values", "bonuses")


class OldMemory(NamedTuple):
    settings: Array
    tallies: Array
    moves: Array  # after a blank one; a key is pair × S + successor
    slots: Array
    listed: Array
    policy: Array
    values: Array
    outlooks: Array


def is_released(pickled: dict[str, Any]) -> bool:
    return "memory" in pickled


def migrate(agent: Any, old: dict[str, Any], backend: str | None = None) -> None:
    """Make a new, empty object the agent that had these attributes. A learner plans anew at its next step."""
    known, memory = known_model(old["playable"]), OldMemory(*old["memory"])
    backend = backend or old["backend"]
    if is_learner(agent):
        state = state_of(_new_learner(known, old, memory, backend))
        state.header.update(epoch=old["epoch"], epoch_start=max(old["steps"], 1), reached=old["_reached"])
        state.columns.update(_learnt_columns(old, memory, state.columns))
        parts = {"generator": old["_random"]}
    else:
        actions = old["playable"].actions[memory.policy]
        state, parts = state_of(own_class("FixedPolicy", AGENTS)(known, actions, backend)), {}
    state.header.update(steps=old["steps"], stage=old["stage"])
    restore(agent, state, parts, backend)
    for (state_number, action), step in old["flagged"].items():
        _flag(agent, agent._playable.pair(state_number, action), step)
    vars(agent).update({name: value for name, value in old.items() if name not in ATTRIBUTES})


def _new_learner(known: Any, old: dict[str, Any], memory: OldMemory, backend: str) -> Any:
    options = {"delta": old["delta"], "reward_range": old["reward_range"], "backend": backend}
    options["learn_rewards"] = bool(old["_knowledge"].any_learnt)
    if memory.settings["lazy_epochs"].item():
        return own_class("UCRL2", AGENTS)(known, **options)
    if "horizon" not in old:
        return own_class("OLRM2", AGENTS)(known, bounds=old["bounds"], **options)
    require(old["horizon"] == len(memory.policy), "the horizon does not fit the policy")
    return own_class("OLRM", AGENTS)(known, old["horizon"], bounds=old["bounds"], **options)


def _learnt_columns(old: dict[str, Any], memory: OldMemory, blank: dict[str, Array]) -> dict[str, Array]:
    mdp, tallies = old["playable"].mdp, memory.tallies
    moves = np.sort(memory.moves[1 : memory.settings["n_moves"].item()], order="key")
    require((moves["key"] >= 0) & (moves["key"] < mdp.n_pairs * mdp.n_states), "a move is not of this model")
    # Where episodes kept ending in a state that was never played, 0.1.0 made up moves from it. They become endings.
    made_up, endings = (_per_state(old[name], mdp.n_states) for name in ("_idle_steps", "_endings"))
    is_unplayed = np.add.reduceat(tallies["count"], mdp.state_start[:-1]) == made_up
    is_real, endings = ~is_unplayed[mdp.states], endings * is_unplayed
    moves = moves[is_real[moves["key"] // mdp.n_states]]
    pairs, successors = np.divmod(moves["key"], mdp.n_states)
    is_reached = blank["state.is_reached"].copy()
    is_reached[mdp.states[pairs]] = is_reached[successors] = 1
    columns = {
        **{name: tallies[field] * is_real for name, field in CHECKS.items()},
        **dict.fromkeys(("pair.visits", "pair.samples"), tallies["count"] * is_real),
        **dict.fromkeys(("move.run", "move.run_visits"), np.zeros(len(moves), int)),
        "pair.moves": np.bincount(pairs, minlength=mdp.n_pairs),
        "move.outcome": successors,
        "move.visits": moves["count"],
        "state.is_reached": is_reached,
        "state.endings": endings,
        "state.goes_on": 0.5**endings,
        "episodes.can_end": np.array([endings.any()], int),
        "plan.first_policy": old["_planned"],
    }
    if old["_knowledge"].is_observed.any():
        columns |= _reward_columns(moves)
        owners = np.repeat(np.arange(len(columns["pair.moves"])), columns["pair.moves"])
        columns["pair.reward_sum"] = np.bincount(owners, columns["move.reward_sum"], len(columns["pair.moves"]))
    if old.get("plan") is not None:
        fields = EPISODIC_PLAN if "horizon" in old else AVERAGE_PLAN
        columns |= {f"solution.{name}": values for name, values in zip(fields, old["plan"], strict=True)}
    return columns


def _reward_columns(moves: Array) -> dict[str, Array]:
    """Only sums were kept, so a move's rewards are taken to span the whole range unless their sum rules that out."""
    is_observed, paid, visits = np.isnan(moves["bonus"]), moves["paid"], moves["count"]
    is_constant, mean = (visits == 1) | (paid == 0) | (paid == visits), paid / np.maximum(visits, 1)
    return {
        "move.reward_sum": np.where(is_observed, paid, 0),
        "move.least_reward": np.where(is_observed, np.where(is_constant, mean, 0), 1),
        "move.most_reward": np.where(is_observed, np.where(is_constant, mean, 1), 0),
    }


def _per_state(counter: dict[int, int], n_states: int) -> Array:
    counts = np.zeros(n_states, np.int64)
    for state, count in counter.items():
        counts[whole_number(state, "a state in which episodes ended", most=n_states - 1)] = whole_number(count, "count")
    return counts


def _flag(learner: Any, pair: int, step: Any) -> None:
    """The visits made after a flag were counted with the others, so all count as made before it."""
    require(is_learner(learner) and learner._memory.tallies["is_checked"][pair], "a flagged pair is never checked")
    step, tally = whole_number(step, "the step of a flag", least=1), learner._memory.tallies[pair]
    tally["standing"], tally["is_checked"] = FLAGGED, False
    learner._flagged._add(learner._playable.name(pair), step)
    learner._cases.add(pair, evidence_of(learner._memory, pair, step, learner._alarm_level(pair) > 1))
