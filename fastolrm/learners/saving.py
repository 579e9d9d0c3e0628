"""What goes into an agent's file, and what a pickle holds beside that."""

from pathlib import Path
from typing import Any

from fastolrm.formats import agents
from fastolrm.learners.columns import AGENT_ATTRIBUTES, PLANNER_ATTRIBUTES
from fastolrm.learners.options import AGENTS, PARTS, is_own
from fastolrm.learners.state import is_learner, restore, state_of


def save(agent: Any, path: Path) -> None:
    state = state_of(agent)
    foreign = [] if is_own(agent, AGENTS) else [f"class {type(agent).__qualname__}"]
    foreign += [f"{role} ({type(part).__qualname__})" for role, part in _own_parts(agent, state.header).items()]
    foreign += [f"attribute {name}" for attributes in _own_attributes(agent) for name in attributes]
    if foreign:
        raise ValueError(
            f"cannot save {path}: an agent's file holds no code, so it cannot hold your own {', '.join(foreign)}; "
            "use pickle for this agent"
        )
    try:  # a file that would not load must not replace one that does
        restore(object.__new__(type(agent)), state)
    except ValueError as error:
        raise ValueError(f"cannot save {path}: the agent's tables are damaged: {error}") from None
    agents.write(state, path)


def pickled_state(agent: Any) -> dict[str, Any]:
    state = state_of(agent)
    parts = _own_parts(agent, state.header)
    if is_learner(agent):
        parts["generator"] = agent._planner.random  # itself, as a user's attribute may be the same object
    return {**state._asdict(), "parts": parts, "attributes": _own_attributes(agent)}


def unpickle(agent: Any, pickled: dict[str, Any]) -> None:
    restore(agent, agents.AgentState(pickled["model"], pickled["header"], pickled["columns"]), pickled["parts"])
    in_dict, in_slots, of_planner = pickled["attributes"]
    vars(agent).update(in_dict)
    for name, value in in_slots.items():
        setattr(agent, name, value)
    if of_planner:
        vars(agent._planner).update(of_planner)


def _own_parts(agent: Any, header: dict[str, Any]) -> dict[str, Any]:
    """The user's own: those that the header cannot describe."""
    if not is_learner(agent):
        return {}
    parts = {role: getattr(agent, f"_{role}") for role in PARTS} | {"generator": agent._planner.random}
    return {role: part for role, part in parts.items() if part is not None and header[role] is None}


def _own_attributes(agent: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Those that a user has added: to the agent's dict, to its slots, and to its planner."""
    plain = object.__getstate__(agent)
    of_planner = vars(agent._planner) if is_learner(agent) else {}
    return (
        {name: value for name, value in vars(agent).items() if name not in AGENT_ATTRIBUTES},
        plain[1] if isinstance(plain, tuple) else {},
        {name: value for name, value in of_planner.items() if name not in PLANNER_ATTRIBUTES},
    )
