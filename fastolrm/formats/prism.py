"""Reading PRISM's explicit files: a .tra file, and the labels and rewards that share its stem."""

import re
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from fastolrm.formats import checker_models as shared
from fastolrm.formats.cells import Cells, Columns, joined, line_blocks, pair_lines
from fastolrm.formats.compression import compression_of, uncompressed_name
from fastolrm.formats.files import line_at, located, locating, read_utf8
from fastolrm.formats.prism_repeats import Repeats, merged_rewards, repeats_in
from fastolrm.model import MDP, Layout, ModelError
from fastolrm.model.errors import check_size
from fastolrm.model.layout import entry_keys, pair_keys
from fastolrm.model.names import Names
from fastolrm.model.ragged import Array
from fastolrm.model.relisting import locate
from fastolrm.model.sealing import handed_over
from fastolrm.model.storm.choices import (
    UNSUPPORTED,
    bounded_layout,
    distinct_or_none,
    named_actions,
    refusal,
    with_state_rewards,
)
from fastolrm.model.storm.rewards import RewardChoice
from fastolrm.model.tables.name_text import name_in

OLDER_SUFFIXES = {"rews": "srew", "rewt": "trew"}
OPENING_ROWS = 100  # enough to recognise the row form


class Table(NamedTuple):
    """A PRISM file: comments, a line that heads it, and rows."""

    path: Path
    comments: str
    head: str
    head_line: int
    blocks: Iterator[Cells]

    def error(self, cause: str) -> ModelError:
        return located(self.path, self.head_line, cause)

    def counts(self, form: str, *lengths: int) -> list[int]:
        words = self.head.split()
        if len(words) not in lengths or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
            raise self.error(f"expected the counts {form}, not {self.head[:60]!r}")
        return [int(word) for word in words]

    def check_count(self, name: str, declared: int, found: int) -> None:
        if declared != found:
            raise self.error(f"the number of {name} is given as {declared:,}, but there are {found:,}")


def read(path: Path, choice: RewardChoice, keep_names: bool | None) -> MDP:
    table = _table(path)
    _check_model_type(table)
    counts = table.counts("'states choices transitions' or, for a chain, 'states transitions'", 2, 3)
    n_states, is_chain = counts[0], len(counts) == 2
    with locating(path):
        check_size(n_states, counts[-1])
    companions = companions_of(path)
    reward_files = _chosen_reward_files(path, companions, choice)
    blocks, initial = [], []
    words: dict[str, int] = {}
    for block in table.blocks:
        is_initial = block.starts_with("- ")
        initial.append(_initial_states(block[is_initial], n_states, is_chain))
        columns, (values, actions) = _transition_columns(block[~is_initial], n_states, is_chain, "probability")
        if (
            keep_names is not False and not is_chain
        ):  # a chain's labels are those of transitions, with no choice among them
            columns["word"] = shared.label_codes(actions.text, words)
        blocks.append(columns | shared.probability_columns(values))
    rows = joined(blocks)
    table.check_count("transitions", counts[-1], len(rows["s"]))
    layout = bounded_layout(n_states, rows["s"], rows["a"], rows["t"], rows["lower"], rows["upper"])
    repeats = repeats_in(rows) if is_chain and "trew" in reward_files and layout.n_transitions < counts[-1] else None
    del rows["t"], rows["lower"], rows["upper"]
    if not is_chain:
        table.check_count("choices", counts[1], layout.n_pairs)
    if "trew" in reward_files:
        layout = replace(layout, successor_rewards=_transition_rewards(reward_files["trew"], layout, is_chain, repeats))
    if any(words):
        layout, rows = _with_action_names(layout, rows, list(words), may_renumber=bool(keep_names))
    if keep_names is not False and "sta" in companions.get("", {}):
        with nullcontext() if keep_names else suppress(ModelError):  # no value depends on this file
            layout = replace(layout, state_names=_state_names(_table(companions[""]["sta"]), n_states))
    if "srew" in reward_files:
        layout = with_state_rewards(layout, _state_rewards(reward_files["srew"], n_states))
    labels = _labels(_table(companions[""]["lab"]), n_states) if "lab" in companions.get("", {}) else {}
    if len(starts := np.concatenate(initial)):
        if len(labels.get("init", ())) and len(np.setxor1d(labels["init"], starts)):
            raise located(path, None, "its initial states differ from those that the .lab file labels init")
        labels["init"] = starts
    layout = replace(layout, labels=labels)
    try:
        with locating(path, pair_lines(rows["s"], rows["a"], rows["lines"])):
            return MDP(handed_over(layout))
    except ModelError as error:
        if is_chain and "sum to" in str(error):  # without a header comment, only this tells rates from probabilities
            error.args = (f"{error}; if these are rates, {refusal('CTMC')}",)
        raise


def _table(path: Path) -> Table:
    data = read_utf8(path)
    head = re.search(rb"(?m)^[ \t]*[^#\s].*", data)
    if head is None:
        raise located(path, None, "the file holds only comments")
    blocks = line_blocks(path, data, "#", head.end())
    return Table(path, data[: head.start()].decode(), head[0].decode().strip(), line_at(data, head.start()), blocks)


def _check_model_type(table: Table) -> None:
    declared = re.search(r"(?i)#[ \t]*Transitions \((\w+)\)", table.comments)
    if declared and declared[1].upper() not in shared.SUPPORTED:
        raise table.error(refusal(declared[1]))
    if table.head.upper() in UNSUPPORTED:
        raise table.error(refusal(table.head))
    if table.head.upper() in shared.SUPPORTED:
        raise table.error("this is Storm's explicit format, which is not supported; export the model as .drn")
    if re.fullmatch(r"\d+(\s+\d+){3}", table.head):
        raise table.error(f"a fourth count gives observations, and {refusal('POMDP')}")


def _initial_states(rows: Cells, n_states: int, is_chain: bool) -> Array:
    pattern, form = (r"-", "'- state -'") if is_chain else (r"-\s+-", "'- - state -'")
    (states,) = rows.extract(rf"{pattern}\s+(?P<state>\S+)\s+-", f"an initial state as {form}")
    return states.indices("the initial state", n_states)


def _transition_columns(block: Cells, n_states: int, is_chain: bool, value: str) -> tuple[Columns, list[Cells]]:
    """Rows 'source [choice] target value [action name]', as index columns and the text of the rest."""
    opening = block[:OPENING_ROWS]
    cause = "this is PRISM's row form, which is not supported; export the model without 'rows' or -exportrows"
    opening.require(~opening.matches(r"\d+\s+\S+:\d.*"), cause)
    if any(block.contains(spaced).any() for spaced in (", ", " ,", "[ ", " ]")):
        block = block.holding(pc.replace_substring_regex(block.text, r"([\[,]) +| +([\],])", r"\1\2"))
        block = block.holding(pc.replace_substring_regex(block.text, r", +", ","))
    form = f"'source target {value}'" if is_chain else f"'source choice target {value}'"
    n_indices = 2 if is_chain else 3
    fields = block.split(None, n_indices + 1, form, spare=value == "probability")
    source, *choice, target = fields[:n_indices]
    return {
        "s": source.indices("the source state", n_states),
        "a": choice[0].indices("the choice") if choice else np.zeros(len(block), np.int32),
        "t": target.indices("the target state", n_states),
        "lines": block.lines,
    }, fields[n_indices:]


def _with_action_names(layout: Layout, rows: Columns, words: list[str], may_renumber: bool) -> tuple[Layout, Columns]:
    """The layout with an action for each label in place of each choice index, and the first row of each pair."""
    keys = pair_keys(rows["s"], rows["a"])
    runs = np.flatnonzero(np.diff(keys, prepend=-1))
    first = runs[np.unique(keys[runs], return_index=True)[1]]
    labels = [name_in(word) if word else None for word in words]
    actions, names = named_actions(layout.states, layout.actions, rows["word"][first], labels, may_renumber)
    layout = replace(layout, actions=actions, action_names=names)
    return layout, {"s": layout.states, "a": layout.actions, "lines": rows["lines"][first]}


def _state_names(table: Table, n_states: int) -> Names | None:
    """Each state's values, from rows such as 0:(3,true) below a row of the variables' names."""
    names, states = [], []
    for block in table.blocks:
        numbers, values = block.extract(r"(?P<state>[^:]*):\s*\((?P<values>.*)\)", "'state:(values)'")
        if (tuples := shared.value_tuples(values.text)) is None:
            raise located(table.path, None, "the values must be numbers, true or false")
        names += tuples
        states.append(numbers.indices("the state", n_states))
    order = np.argsort(listed := np.concatenate(states), kind="stable")
    if len(listed) != n_states or not np.diff(listed[order]).all():
        raise located(table.path, None, f"it must list each of the {n_states:,} states once")
    return distinct_or_none([names[row] for row in order.tolist()], n_states)


def companions_of(path: Path) -> dict[str, dict[str, Path]]:
    """The files beside a .tra, by the number after the stem (PRISM numbers several reward structures) and suffix."""
    stem = uncompressed_name(path).stem
    pattern = re.compile(re.escape(stem) + r"([0-9]*)\.(?i:(tra|sta|lab|srew|trew|rews|rewt)(?:\.gz|\.xz)?)")
    found: dict[str, dict[str, Path]] = {}
    for other in sorted(
        path.parent.iterdir(), reverse=bool(compression_of(path))
    ):  # prefer files packed as the .tra is
        if match := pattern.fullmatch(other.name):
            suffix = match[2].lower()
            found.setdefault(match[1], {}).setdefault(OLDER_SUFFIXES.get(suffix, suffix), other)
    return found


def _chosen_reward_files(path: Path, companions: dict[str, dict[str, Path]], choice: RewardChoice) -> dict[str, Table]:
    def reward_files(number: str) -> dict[str, Path]:
        files = companions.get(number, {})
        if number and "tra" in files:  # those of another model, whose name ends in a digit
            return {}
        return {suffix: files[suffix] for suffix in ("srew", "trew") if suffix in files}

    structures = [reward_files("")] if reward_files("") else []
    if not structures:
        while files := reward_files(str(len(structures) + 1)):
            structures.append(files)
    if not choice.needed and choice.wanted is None:
        return {}
    names = [_structure_name(files) for files in structures]
    with locating(path):
        position = choice.position(names)
    return {} if position is None else {suffix: _table(file) for suffix, file in structures[position].items()}


def _structure_name(files: dict[str, Path]) -> str:
    names = (re.search(r'#[ \t]*Reward structure:? *"(.*)"', _table(file).comments) for file in files.values())
    return next((name[1] for name in names if name), "")


def _state_rewards(table: Table, n_states: int) -> Array:
    counts = table.counts("'states rewards'", 2)
    table.check_count("states", counts[0], n_states)
    blocks = []
    for block in table.blocks:
        states, values = block.extract(r"(?P<state>\S+)\s+(?P<reward>.*)", "'state reward'")
        blocks.append({"s": states.indices("the state", n_states), "r": values.rewards(), "lines": block.lines})
    rows = joined(blocks)
    return _spread(table, counts[-1], rows, rows["s"], n_states)


def _transition_rewards(table: Table, layout: Layout, is_chain: bool, repeats: Repeats | None) -> Array:
    counts = table.counts("'states rewards'" if is_chain else "'states choices rewards'", 2 if is_chain else 3)
    table.check_count("states", counts[0], layout.n_states)
    blocks = []
    for block in table.blocks:
        columns, (values,) = _transition_columns(block, layout.n_states, is_chain, "reward")
        blocks.append(columns | {"r": values.rewards()})
    rows = joined(blocks)
    pairs, has_pair = locate(pair_keys(layout.states, layout.actions), pair_keys(rows["s"], rows["a"]))
    entries, has_entry = locate(entry_keys(layout), pairs * layout.n_states + rows["t"])
    if not (exists := has_pair & has_entry).all():
        raise located(table.path, rows["lines"][exists.argmin()], "the .tra file has no such transition")
    if repeats is not None:
        rows["r"] = merged_rewards(repeats, rows, table.path)
    return _spread(table, counts[-1], rows, entries, layout.n_transitions)


def _spread(table: Table, declared: int, rows: Columns, places: Array, size: int) -> Array:
    """The rows' rewards at their places, and 0 elsewhere."""
    table.check_count("rewards", declared, len(places))
    rewards = np.zeros(size)
    rewards[places] = rows["r"]
    if (clash := rewards[places] != rows["r"]).any():
        raise located(table.path, rows["lines"][clash.argmax()], "another line gives this reward a different value")
    return rewards


def _labels(table: Table, n_states: int) -> dict[str, Array]:
    declaration = r'(?<![0-9])([0-9]+) *= *"([^"]*)"'
    names = dict(declared := re.findall(declaration, table.head))
    if re.sub(declaration, "", table.head).strip() or len(names) < len(declared):
        raise table.error(f'expected labels such as 0="init" 1="goal", each index once, not {table.head[:60]!r}')

    def names_in(text: str) -> list[str]:
        if not set(text.split()) <= names.keys():
            raise ModelError("a label in {} is not declared on the first line")
        return [names[index] for index in text.split()]

    rows = (block.split(":", 2, "'state: labels'") for block in table.blocks)
    found = (indices.labels(states.indices("the state", n_states), names_in) for states, indices in rows)
    return shared.merged_labels(list(chain([{name: [] for name in names.values()}], found)))
