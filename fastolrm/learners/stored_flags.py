"""A learner's flags, with their evidence and retries, as columns."""

from typing import Any

import numpy as np

from fastolrm.learners.columns import COUNT, FLAG, SMALL, VALUE, Columns, require
from fastolrm.learners.explanations import Evidence
from fastolrm.model.ragged import Array, starts_from_lengths

# Column: the field of `Evidence`, and the range.
PER_FLAG = {
    "flag.step": ("step", COUNT),
    "flag.by_bets": ("by_bets", FLAG),
    "flag.reward_before": ("bonus_before", VALUE),
    "flag.reward_after": ("bonus_after", VALUE),
}
PER_SUCCESSOR = {
    "evidence.successor": ("successors", SMALL),
    "evidence.before": ("before", COUNT),
    "evidence.after": ("after", COUNT),
}


def flag_columns(learner: Any) -> dict[str, Array]:
    """Every flag that was raised, in order of time."""
    cases = [
        (pair, flag, flag is flags[-1] and learner._playable.name(pair) in learner._flagged)
        for pair, flags in learner._cases.evidence.items()
        for flag in flags
    ]
    cases.sort(key=lambda case: case[1].step)
    flags = [flag for _, flag, _ in cases]
    columns: dict[str, Array] = {
        "flag.pair": np.array([pair for pair, _, _ in cases], SMALL.dtype),
        "flag.stands": np.array([stands for _, _, stands in cases], FLAG.dtype),
        "flag.successors": np.array([len(flag.successors) for flag in flags], SMALL.dtype),
    }
    for name, (field, allowed) in PER_FLAG.items():
        columns[name] = np.array([getattr(flag, field) for flag in flags], allowed.dtype)
    for name, (field, allowed) in PER_SUCCESSOR.items():
        columns[name] = np.array([value for flag in flags for value in getattr(flag, field)], allowed.dtype)
    return columns


def restore_flags(learner: Any, columns: Columns) -> None:
    n_pairs, pairs = len(learner._memory.tallies), columns.take("flag.pair", SMALL)
    stands = columns.take("flag.stands", FLAG, pairs.shape)
    starts = starts_from_lengths(columns.take("flag.successors", SMALL, pairs.shape)).tolist()
    whole = {field: columns.take(name, allowed, pairs.shape) for name, (field, allowed) in PER_FLAG.items()}
    rows = {field: columns.take(name, allowed, (starts[-1],)) for name, (field, allowed) in PER_SUCCESSOR.items()}
    require(learner._detector is not None or not len(pairs), "a learner without a detector has flags")
    require(pairs < n_pairs, "flag.pair names a pair that the model does not have")
    require(rows["successors"] < learner._n_states, "evidence.successor names a state that the model does not have")
    require(np.diff(whole["step"], prepend=1) >= 0, "flag.step does not rise from 1")
    whole["by_bets"] = whole["by_bets"] > 0
    for index, pair in enumerate(pairs.tolist()):
        name, row = learner._playable.name(pair), slice(starts[index], starts[index + 1])
        require(name not in learner._flagged, "a pair is flagged again while its flag stands")
        facts = {field: values[index].item() for field, values in whole.items()}
        flag = Evidence(**facts, **{field: values[row].tolist() for field, values in rows.items()})
        if stands[index]:
            learner._flagged._add(name, flag.step)
            learner._cases.add(pair, flag)  # which sets the retry
        else:
            learner._cases.evidence.setdefault(pair, []).append(flag)
