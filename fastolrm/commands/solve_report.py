"""A solver's result as a short table or as JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fastolrm.model import MDP
from fastolrm.model.ragged import Array
from fastolrm.solvers.number_text import shown_number

MAX_ROWS = 20


def json_report(mdp: MDP, result: Any, seconds: float) -> str:
    names = ("gain", "bias") if hasattr(result, "gain") else ("value",)
    fields = {name: getattr(result, name) for name in (*names, "lower", "upper", "policy", "error_bound", "iterations")}
    fields["initial_states"] = _initial_states(mdp)
    report = {name: _plain(np.asarray(values)) for name, values in fields.items()}
    report |= {"method": result.method, "seconds": seconds}
    report |= {name: found for name in ("state_names", "action_names") if (found := getattr(mdp.layout(), name))}
    return json.dumps(report, allow_nan=False)


def _plain(values: Array) -> Any:
    """JSON has no infinite numbers. Python's float() and JavaScript's Number() both read these strings."""
    if np.isfinite(values).all():
        return values.tolist()
    names = np.select([values > 0, values < 0], ["Infinity", "-Infinity"], "NaN")
    return np.where(np.isfinite(values), values.astype(object), names.astype(object)).tolist()


def _initial_states(mdp: MDP) -> Array:
    return mdp.labels["init"] if len(mdp.labels.get("init", ())) else np.zeros(1, int)


def text_report(file: Path, mdp: MDP, notes: list[str], meaning: str, result: Any, out: Path | None) -> str:
    values = result.gain if hasattr(result, "gain") else result.value
    values, initial = values[0] if values.ndim == 2 else values, _initial_states(mdp)

    def spread(some: Array) -> str:
        least, most = (shown_number(end, result.error_bound) for end in (some.min(), some.max()))
        return least if least == most else f"{least} to {most}"

    start = f"initial state {mdp.state_names[initial[0]]}" if len(initial) == 1 else f"{len(initial):,} initial states"
    shown = np.unique(np.append(initial[: MAX_ROWS // 2], np.arange(min(mdp.n_states, MAX_ROWS // 2))))
    shown = np.arange(mdp.n_states) if mdp.n_states <= MAX_ROWS else shown
    lines = [
        f"{file}: {mdp.n_states:,} states, {mdp.n_pairs:,} pairs, {mdp.n_transitions:,} transitions",
        *notes,
        meaning,
        f"  from the {start}: {spread(values[initial])}",
        f"  over all states: {spread(values)}",
        f"  error at most {result.error_bound:.2g}, by {result.method}",
        "",
        *result.text_rows(shown),
    ]
    if len(shown) < mdp.n_states:
        lines.append(
            f"... and {mdp.n_states - len(shown):,} more states" + "; --out or --json gives all" * (out is None)
        )
    return "\n".join(lines + [f"Wrote {out}"] * (out is not None))
