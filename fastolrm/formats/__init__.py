"""Model files. The suffix of a path picks the format."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fastolrm.docstrings import with_shared_text
from fastolrm.formats import simplify
from fastolrm.formats.compression import compression_of, in_tar_archive
from fastolrm.formats.files import atomic_file, format_suffix, located, locating
from fastolrm.formats.loading import Loaded, TableChoice
from fastolrm.model import MDP
from fastolrm.model.inputs import checked_flag
from fastolrm.model.storm.rewards import RewardChoice

__all__ = ["load", "save"]

# Modules are imported on use, so that their parser libraries load only when needed.
OWN_READERS = {".json": "json_reader", ".npz": "npz"}
TABLE_READERS = {".csv": "csv_reader", ".tsv": "csv_reader", ".xlsx": "xlsx", ".parquet": "parquet"}
CHECKER_READERS = {".tra": "prism", ".drn": "drn", ".umb": "umb"}
READERS = OWN_READERS | TABLE_READERS | CHECKER_READERS
WRITERS = {".json": "json_writer", ".npz": "npz", ".csv": "csv_writer", ".drn": "drn_writer", ".umb": "umb"}
ARCHIVED_DRN = "model.drn"


@with_shared_text
def load(
    path: str | os.PathLike[str],
    reward_model: str | None = None,
    *,
    rewards: bool = True,
    names: bool | None = None,
    columns: Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> MDP:
    """Read a model file. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path
        Its suffix picks the format: fastolrm's own (.json, .npz), a table (.csv, .tsv, .xlsx, .parquet), or PRISM's or
        Storm's (.tra, .drn, .umb). Each may be followed by .gz or .xz.
    reward_model : str, optional
        The one to read, where a PRISM or Storm model has several.
    rewards : bool, default True
        False makes every reward 0, for when only probabilities matter.
    names : bool, optional
        False leaves out the names of states and actions. True numbers the actions of a .tra or .drn file by their
        labels. By default those keep the numbers of their choices, and are named only if each label always has the same
        number.
    {columns}
    sheet : str, optional
        The sheet to read, where several in a workbook hold a model.

    Returns
    -------
    MDP
        The model, checked in full.

    Raises
    ------
    ModelError
        If the file holds no valid model. The message names the file and the line.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> import fastolrm as fo
    >>> from pathlib import Path
    >>> _ = Path("wear.csv").write_text("Condition,to,probability\\nnew,new,0.9\\nnew,worn,0.1")
    >>> fo.load("wear.csv", columns={"state": "Condition"}).state_names
    ('new', 'worn')
    """
    loaded = read_model(path, reward_model, rewards=rewards, names=names, columns=columns, sheet=sheet)
    if rewards and loaded.possible_rewards:
        from fastolrm.model.tables.columns import warn_of_zero_rewards  # it loads Arrow

        warn_of_zero_rewards(loaded.possible_rewards, stacklevel=2)
    return loaded.mdp


def read_model(
    path: str | os.PathLike[str],
    reward_model: str | None = None,
    *,
    rewards: bool = True,
    names: bool | None = None,
    columns: Mapping[str, Any] | None = None,
    sheet: str | None = None,
) -> Loaded:
    """As `load`, and also the columns that were ignored."""
    path, rewards = Path(path), checked_flag(rewards, "rewards")
    names = None if names is None else checked_flag(names, "names")
    reader, suffix = import_module(f"{__name__}.{_module_name(path, READERS, 'read')}"), format_suffix(path)
    for value, fits, cause in (
        (reward_model, CHECKER_READERS, f"there is no reward model {reward_model!r}: only {{}} files name theirs"),
        (columns, TABLE_READERS, "only {} files have columns to choose"),
        (sheet, [".xlsx"], "only {} files have sheets"),
    ):
        if value is not None and suffix not in fits:
            raise located(path, None, cause.replace("{}", ", ".join(fits)))
    if suffix in CHECKER_READERS:
        return Loaded(reader.read(path, RewardChoice(reward_model, rewards), names))
    is_table = suffix in TABLE_READERS
    loaded = reader.read(path, TableChoice(columns, sheet)) if is_table else Loaded(reader.read(path))
    with locating(path):
        mdp = loaded.mdp if rewards else simplify.with_pair_rewards(loaded.mdp, np.zeros(loaded.mdp.n_pairs))
    return loaded._replace(mdp=simplify.without_names(mdp) if names is False else mdp)


def save(
    mdp: MDP,
    path: str | os.PathLike[str],
    *,
    drop_labels: bool = False,
    drop_names: bool = False,
    expected_rewards: bool = False,
    drop_direction: bool = False,
) -> None:
    """Write a model to a file.

    JSON and .npz hold every model exactly. The other formats refuse a model that they cannot hold, unless an option
    gives up what is in the way. The file appears whole or not at all: after any failure, an older file of that name is
    untouched.

    Parameters
    ----------
    mdp : MDP
        The model to write.
    path : str or path
        Its suffix picks the format: .json, .npz, .csv, .drn (Storm) or .umb (PRISM and Storm). Each may be followed by
        .gz or .xz.
    drop_labels : bool, default False
        Leave out the labels, which CSV cannot hold.
    drop_names : bool, default False
        Write numbers in place of names, as CRAAM needs.
    expected_rewards : bool, default False
        Replace rewards that depend on the successor, which DRN cannot hold, by each pair's mean reward.
    drop_direction : bool, default False
        Write costs as bare numbers, for DRN and UMB. They will load as rewards.

    Raises
    ------
    ModelError
        If the suffix is unknown, or the format cannot hold the model.
    OSError
        If the file cannot be written.

    Examples
    --------
    >>> import fastolrm as fo
    >>> mdp = fo.MDP.from_dense([[[0.5, 0.5]], [[0, 1]]], [1, 0])
    >>> fo.save(mdp, "model.json")
    >>> fo.load("model.json")
    <MDP: 2 states, 2 pairs, 3 transitions>
    """
    if not isinstance(mdp, MDP):
        raise TypeError(f"save takes the model first and then the path, not a {type(mdp).__name__} first")
    path = Path(path)
    writer = import_module(f"{__name__}.{_module_name(path, WRITERS, 'write')}")
    if mdp.per_state and format_suffix(path) not in OWN_READERS:
        raise located(path, None, f"{format_suffix(path)} files cannot hold PerState sets; use .json or .npz")
    with locating(path):
        mdp = simplify.without_labels(mdp) if checked_flag(drop_labels, "drop_labels") else mdp
        mdp = simplify.without_direction(mdp) if checked_flag(drop_direction, "drop_direction") else mdp
        mdp = simplify.with_expected_rewards(mdp) if checked_flag(expected_rewards, "expected_rewards") else mdp
        mdp = simplify.without_names(mdp) if checked_flag(drop_names, "drop_names") else mdp
        is_archive = format_suffix(path) == ".drn" and compression_of(path)  # Storm reads no plain compressed stream
        with (
            atomic_file(path) as file,
            in_tar_archive(file, ARCHIVED_DRN) if is_archive else nullcontext(file) as stream,
        ):
            writer.write(mdp, stream)


def _module_name(path: Path, modules: dict[str, str], verb: str) -> str:
    suffix = format_suffix(path)
    if suffix not in modules:
        found = f"{suffix} files" if suffix else "a file without a suffix"
        raise located(path, None, f"cannot {verb} {found}; the formats are {', '.join(modules)}")
    return modules[suffix]
