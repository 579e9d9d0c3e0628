"""An agent as a model, a header and columns, and back. Files, pickles and copies all go through this."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from fastolrm.backends.game import frozen
from fastolrm.backends.shared.learner.between import ENDED
from fastolrm.backends.shared.learner.memory import MOVE, PAY
from fastolrm.formats.agents import VERSION, AgentState, check_version
from fastolrm.learners.columns import (
    COUNT,
    MAX_VALUE,
    PAIR,
    SIZE,
    SMALL,
    STORED,
    VALUE,
    Columns,
    require,
    tables_of,
)
from fastolrm.learners.counts import FIRST_CAPACITY, moves_in_use
from fastolrm.learners.gain_planner import AveragePlan
from fastolrm.learners.options import (
    AGENTS,
    PARTS,
    described_generator,
    described_part,
    entry,
    generator_from,
    own_class,
    part_from,
    whole_entry,
)
from fastolrm.learners.stage_planner import EpisodicPlan
from fastolrm.learners.state_checks import check_plan, check_policy, checked_entries
from fastolrm.learners.stored_flags import flag_columns, restore_flags
from fastolrm.model import MDP
from fastolrm.model.layout import take_pairs
from fastolrm.model.playable import Playable
from fastolrm.model.policies import NO_ACTION
from fastolrm.model.ragged import Array, starts_from_lengths

NONE = type(None)
SUM_ERROR = 1e-6  # of a drawn distribution, far above what rounding leaves


def is_learner(agent: Any) -> bool:
    return isinstance(agent, own_class("Learner", AGENTS))


def known_model(playable: Any) -> MDP:
    """The model without the pairs that its terminal states were given."""
    pairs = np.flatnonzero(playable.actions != NO_ACTION)
    if len(pairs) == playable.mdp.n_pairs:
        return playable.mdp
    return MDP(replace(take_pairs(playable.mdp.layout(), pairs), source_rows=None))


def state_of(agent: Any) -> AgentState:
    """A copy of all that the agent is. A part or a generator of a user's own is None in the header."""
    header = {"version": VERSION, "class": type(agent).__name__, "backend": agent._backend}
    header |= {"steps": int(agent._steps), "stage": int(agent._stage), "stages": agent._n_stages}
    if is_learner(agent):
        return AgentState(known_model(agent._playable), header | _learner_header(agent), _learner_columns(agent))
    return AgentState(known_model(agent._playable), header, {"plan.policy": agent._memory.policy.astype(PAIR.dtype)})


def _learner_header(learner: Any) -> dict[str, Any]:
    clock, planner = learner._clock, learner._planner
    ended_in, ending = learner._ending or (None, None)
    return {
        **{role: described_part(role, getattr(learner, f"_{role}")) for role in PARTS},
        "generator": described_generator(planner.random),
        "is_episodic": learner._horizon is not None,
        "window": len(learner._memory.window),
        "delta": clock.delta,
        "least_reward": float(learner._reward_range[0]),
        "most_reward": float(learner._reward_range[1]),
        "learn_rewards": bool(learner._learns_rewards),
        "epoch": clock.epoch,
        "epoch_start": int(clock.step),
        "last_epoch_length": int(clock.last_length),
        "largest_span": float(learner._largest_span),
        "is_multichain": getattr(planner, "_is_multichain", False),
        "reached": None if learner._reached is None else int(learner._reached),
        "ended_in": None if ended_in is None else int(ended_in),
        "ending": ending,
    }


def _learner_columns(learner: Any) -> dict[str, Array]:
    tables, (tallies, given) = tables_of(learner), (learner._memory.tallies, learner._planner._plans.given)
    in_use = moves_in_use(tallies)[1]
    tables["moves"], tables["window"] = tables["moves"][in_use], tables["window"][_window_slots(learner)]
    tables["pays"] = tables["pays"][in_use] if len(tables["pays"]) else tables["pays"]
    columns: dict[str, Array] = {
        name: (tables[table] if field is None else tables[table][field]).astype(allowed.dtype, order="C")
        for name, (table, field, allowed) in STORED.items()
    }
    if learner._solution is not None:
        columns |= {f"solution.{name}": np.array(values) for name, values in learner._solution._asdict().items()}
    if given.rewards is not learner._planner._base_rewards:
        names = "row_start", "successors", "probabilities", "rewards"
        columns |= {f"drawn.{name}": getattr(given, name).copy() for name in names}
    return columns | flag_columns(learner)


def _window_slots(learner: Any) -> Array:
    """Those in use, from the oldest."""
    size, steps = len(learner._memory.window), learner._steps
    return np.arange(steps - min(steps, size) + 1, steps + 1) % max(size, 1)


def restore(agent: Any, state: AgentState, own_parts: dict[str, Any] | None = None, backend: str | None = None) -> None:
    """Make a new, empty object the agent that `state` describes, or raise a ValueError that says what is wrong."""
    header, columns = state.header, Columns(state.columns)
    check_version(header)
    backend = backend or entry(header, "backend", str)
    n_stages = whole_entry(header, "stages", least=1)
    # The table is there in full, so a damaged header cannot make us allocate much more than was read.
    policy = Columns(state.columns).take("plan.policy", PAIR, (n_stages, state.model.n_states))
    if is_learner(agent):
        _start_learner(agent, state, own_parts or {}, backend)
    else:
        own_class("TableAgent", {"TableAgent": "agent"}).__init__(agent, Playable(state.model), n_stages, backend)
    agent._steps, agent._stage = whole_entry(header, "steps"), whole_entry(header, "stage", most=agent._n_stages - 1)
    if is_learner(agent):
        _restore_progress(agent, header)
        _restore_solution(agent, columns)
        _restore_tables(agent, columns)
        restore_flags(agent, columns)
    else:
        can_replan = not isinstance(agent, own_class("FixedPolicy", AGENTS))
        check_policy(agent, columns.take("plan.policy", PAIR, policy.shape), "plan.policy", can_replan)
        agent._memory.policy[:] = policy
    columns.finish()


def _start_learner(learner: Any, state: AgentState, own_parts: dict[str, Any], backend: str) -> None:
    header = state.header
    parts = {
        role: own_parts[role] if role in own_parts else part_from(role, entry(header, role, dict, NONE))
        for role in PARTS
    }
    own_class("Learner", AGENTS).__init__(
        learner,
        state.model,
        **parts,
        horizon=header["stages"] if entry(header, "is_episodic", bool) else None,
        window=whole_entry(header, "window") or None,
        delta=entry(header, "delta", float),
        seed=own_parts["generator"] if "generator" in own_parts else generator_from(entry(header, "generator", dict)),
        reward_range=(entry(header, "least_reward", float), entry(header, "most_reward", float)),
        learn_rewards=entry(header, "learn_rewards", bool),
        backend=backend,
    )


def _restore_progress(learner: Any, header: dict[str, Any]) -> None:
    def state_entry(name: str) -> int | None:
        return None if entry(header, name, int, NONE) is None else whole_entry(header, name, most=learner._n_states - 1)

    learner._clock = learner._clock._replace(
        step=whole_entry(header, "epoch_start", least=1, most=learner._steps + 1),
        epoch=whole_entry(header, "epoch"),
        last_length=whole_entry(header, "last_epoch_length", most=learner._steps),
    )
    learner._largest_span, learner._reached = entry(header, "largest_span", float), state_entry("reached")
    require(0 <= learner._largest_span <= MAX_VALUE, "the header's largest_span is out of range")
    if (ended_in := state_entry("ended_in")) is not None:
        learner._ending = ended_in, whole_entry(header, "ending", most=ENDED)
    if learner._horizon is None:
        learner._planner._is_multichain = entry(header, "is_multichain", bool)


def _restore_solution(learner: Any, columns: Columns) -> None:
    """The last plan as users see it."""
    (n_stages, n_states), n_pairs = learner._memory.policy.shape, len(learner._memory.tallies)
    if learner._horizon is None and "solution.gain" in columns:
        per_state = (columns.take(f"solution.{name}", VALUE, (n_states,)) for name in ("gain", "bias"))
        ranges = {"counts": COUNT, "radii": SIZE, "rewards": VALUE}
        per_pair = (columns.take(f"solution.{name}", allowed, (n_pairs,)) for name, allowed in ranges.items())
        learner._solution = AveragePlan(*per_state, *per_pair)
    elif learner._horizon is not None and "solution.values" in columns:
        learner._solution = EpisodicPlan(
            columns.take("solution.values", VALUE, (n_stages, n_states)),
            columns.take("solution.pair_values", VALUE, (n_stages, n_pairs)),
            columns.take("solution.bonuses", SIZE, (n_pairs,)),
        )


def _restore_drawn_model(learner: Any, columns: Columns) -> None:
    """The model that a confidence set gave to `Planner.set_model`."""
    planner, n_pairs = learner._planner, len(learner._memory.tallies)
    starts, successors = columns.take("drawn.row_start", SMALL, (n_pairs + 1,)), columns.take("drawn.successors", SMALL)
    require(starts[0] == 0 and starts[-1] == len(successors), "drawn.row_start does not span drawn.successors")
    require(np.diff(starts) > 0, "drawn.row_start does not rise")
    require(successors < learner._n_states, "drawn.successors names a state that the model does not have")
    masses = columns.take("drawn.probabilities", SIZE, successors.shape)
    require(np.abs(np.add.reduceat(masses, starts[:-1]) - 1) <= SUM_ERROR, "drawn.probabilities are no distributions")
    # `set_model` lays out the rows. Their numbers go in afterwards, so that not even rounding changes them.
    pattern = np.zeros(len(masses))
    pattern[starts[:-1]] = 1
    planner.set_model(sparse.csr_array((pattern, successors, starts), (n_pairs, learner._n_states)), 0)
    given, rewards = planner._plans.given, columns.take("drawn.rewards", VALUE, (n_pairs,))
    require(np.array_equal(given.successors, successors), "drawn.successors do not rise within each pair")
    planner._plans = planner._plans._replace(
        given=given._replace(probabilities=frozen(masses), rewards=frozen(rewards))
    )


def _restore_tables(learner: Any, columns: Columns) -> None:
    memory, planner = learner._memory, learner._planner
    if has_drawn := "drawn.row_start" in columns:
        _restore_drawn_model(learner, columns)
    lengths = columns.take("pair.moves", SMALL, memory.tallies.shape)
    n_moves, n_held = int(lengths.sum(dtype=np.int64)), min(learner._steps, len(memory.window))
    sizes = {"moves": (n_moves,), "pays": (n_moves * bool(len(memory.pays)),), "window": (n_held,)}
    tables = tables_of(learner)
    found = {"pair.moves": lengths} | {
        name: columns.take(name, allowed, sizes[table] if table in sizes else tables[table].shape)
        for name, (table, _, allowed) in STORED.items()
        if name != "pair.moves"
    }
    check_plan(learner, found, learner.epoch > 0, has_drawn)
    entries = checked_entries(learner, found)

    room, settings = n_moves + FIRST_CAPACITY, memory.settings[0]
    memory = memory._replace(moves=np.zeros(room, MOVE), pays=np.zeros(room * bool(len(memory.pays)), PAY))
    learner._memory = planner._memory = memory
    memory.moves["listed"][:n_moves], settings["n_moves"] = entries, n_moves
    memory.tallies["first"], memory.tallies["capacity"] = starts_from_lengths(lengths)[:-1] * (lengths > 0), lengths
    while settings["longest_row"] < lengths.max():
        settings["longest_row"] *= 2
    planner._fit_rows()
    tables = tables_of(learner)
    for name, (table, field, _) in STORED.items():
        target = tables[table] if field is None else tables[table][field]
        target[_window_slots(learner) if table == "window" else slice(len(found[name]))] = found[name]
