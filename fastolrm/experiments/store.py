"""Finished runs on disk: one file each, named by the run's settings and listing the code that it imported."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fastolrm.experiments.imported_code import CurrentCode, Imports
from fastolrm.experiments.run_results import ARRAYS, RunResult
from fastolrm.formats.files import atomic_file


def save_run(result: RunResult, used: Imports, path: Path, code: CurrentCode) -> None:
    flags = [[*pair, step] for pair, step in result.flagged.items()]
    arrays = {name: array for name in ARRAYS if (array := getattr(result, name)) is not None}
    facts = {
        "numbers": {name: getattr(result, name) for name in ("minimax_rate", "minimax_return", "costs")},
        "shapes": {name: array.shape for name, array in arrays.items()},
        "code": code.record(used),
        "flags": flags,
    }
    with atomic_file(path) as file:
        np.savez(file, facts=json.dumps(facts, default=int).encode(), **arrays)


def _name(value: Any) -> Any:
    """JSON holds tuples as lists."""
    return tuple(map(_name, value)) if isinstance(value, list) else value


def load_run(path: Path, code: CurrentCode) -> RunResult | None:
    """None if the file is missing or damaged, or other code made it, so that the run is made again."""
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
            facts = json.loads(stored["facts"].item())
            flagged = {(_name(state), _name(action)): step for state, action, step in facts["flags"]}
            # A zeroed entry loads as b"", which has no shape.
            arrays = {name: stored[name].reshape(shape) for name, shape in facts["shapes"].items()}
            result = RunResult(flagged=flagged, **facts["numbers"], **arrays)
    except Exception:  # damage to an archive's headers raises errors of many kinds
        return None
    return result if code.matches(facts["code"]) else None
