"""Giving sets to single pairs of a checked layout."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastolrm.model import kinds
from fastolrm.model.ball_rows import PairRow, listing_all_states, without_added_states
from fastolrm.model.errors import MAX_ACTION, ModelError
from fastolrm.model.inputs import as_floats, as_integers
from fastolrm.model.labelled import check_unlabelled
from fastolrm.model.layout import Layout, pair_error
from fastolrm.model.names import number_of
from fastolrm.model.policies import find_pairs
from fastolrm.model.ragged import Array, starts_from_lengths, take_rows
from fastolrm.model.relisting import relisted
from fastolrm.model.repeats import by_successor
from fastolrm.model.sets import Interval, Polytope, Simplex, UncertaintySet, Vertices
from fastolrm.model.state_lists import check_is_no_mask, named_items, state_numbers
from fastolrm.model.validation import validated
from fastolrm.sets.ball import Ball
from fastolrm.sets.polytope import polytope_block

NOMINAL_SLACK = 1e-9  # a set that leaves out more of the nominal distribution gets a new one
VECTOR_ARGUMENTS = "lower", "upper", "points", "a_ub", "a_eq"  # these have a value per successor


class Described(NamedTuple):
    """One pair's set in the terms of a layout. The successors are in rising order."""

    kind: int
    successors: Array
    radius: float = 0.0
    bounds: Array | None = None  # two rows: lower and upper
    block: Array | None = None
    merges_outcomes: bool = False  # whether it has one value for a successor that the pair lists several times


def named_pairs(layout: Layout, keys: list[Any]) -> Array:
    """The pair of each (state, action), given by names or numbers."""
    if not all(isinstance(key, tuple) and len(key) == 2 for key in keys):
        raise ModelError("each key must be a (state, action)")
    if (
        layout.state_names is None
        and layout.action_names is None
        and not any(isinstance(part, str) for key in keys for part in key)
    ):
        named = as_floats(keys, "the keys, each a (state, action),")
        states, actions = as_integers(named[:, 0], "states"), as_integers(named[:, 1], "actions")
    else:
        states = np.array([number_of(state, layout.state_names, layout.n_states, "state") for state, _ in keys])
        actions = np.array([number_of(action, layout.action_names, MAX_ACTION + 1, "action") for _, action in keys])
    pairs, exists = find_pairs(layout, states, actions)
    if not exists.all():
        state, action = states[~exists][0], actions[~exists][0]
        raise pair_error("the model has no such pair", state, action, layout.state_names, layout.action_names)
    return pairs


def _follows_listing(given: UncertaintySet) -> bool:
    """Whether the set may depend on which successors of probability 0 its pair lists, without naming them."""
    return isinstance(given, Ball) or (isinstance(given, Simplex) and given.successors is None)


def with_pair_sets(layout: Layout, pairs: Array, sets: list[UncertaintySet]) -> Layout:
    layout = without_added_states(layout, pairs[[_follows_listing(given) for given in sets]])
    widened = pairs[[getattr(given, "lists_all_states", False) for given in sets]]
    layout, is_added = listing_all_states(layout, np.unique(widened))
    described: dict[int, Described] = {}
    for index in np.argsort(pairs).tolist():
        if (pair := int(pairs[index])) in described:
            raise layout.error(pair, "the pair is given two sets, by name and by number")
        try:
            if isinstance(given := sets[index], Ball):
                described[pair] = _describe_ball(given, PairRow(layout, is_added, pair))
            else:
                described[pair] = _describe(given, layout.successors[layout.row(pair)], layout)
        except ModelError as error:
            raise layout.error(pair, str(error)) from None
    if merged := [pair for pair, found in described.items() if found.merges_outcomes]:
        layout = validated(by_successor(layout, np.array(merged))[0])
    untouched = np.ones(layout.n_pairs, bool)
    untouched[pairs] = False
    rows = [found.successors for found in described.values()]
    if not all(
        np.array_equal(found.successors, layout.successors[layout.row(pair)]) for pair, found in described.items()
    ):
        layout = relisted(layout, np.sort(pairs), np.array([len(row) for row in rows]), np.concatenate(rows))
    return _filled(layout, described, untouched)


def _filled(layout: Layout, described: dict[int, Described], untouched: Array) -> Layout:
    """Write the described sets into a layout that already lists their successors."""
    set_kinds = layout.kinds.copy()
    radii = np.zeros(layout.n_pairs) if layout.radii is None else layout.radii.copy()
    lower = upper = None
    if layout.lower is not None or any(found.bounds is not None for found in described.values()):
        lower, upper = (
            np.zeros(layout.n_transitions) if old is None else old.copy() for old in (layout.lower, layout.upper)
        )
    old_start = np.zeros(layout.n_pairs + 1, np.int64) if layout.shape_start is None else layout.shape_start
    sizes = np.where(untouched, np.diff(old_start), 0)
    has_nominal = np.ones(layout.n_pairs, bool)
    for pair, found in described.items():
        has_nominal[pair] = layout.probabilities[layout.row(pair)].sum() > 1 - NOMINAL_SLACK
        set_kinds[pair], radii[pair] = found.kind, found.radius
        if lower is not None and upper is not None:
            lower[layout.row(pair)], upper[layout.row(pair)] = (0, 0) if found.bounds is None else found.bounds
        sizes[pair] = 0 if found.block is None else found.block.size
    shape_start = starts_from_lengths(sizes)
    shape_data = np.empty(shape_start[-1])
    if layout.shape_data is not None:
        kept = np.flatnonzero(untouched)
        shape_data[take_rows(shape_start, kept)[1]] = layout.shape_data[take_rows(old_start, kept)[1]]
    for pair, found in described.items():
        if found.block is not None:
            shape_data[shape_start[pair] : shape_start[pair + 1]] = found.block.ravel()
    return replace(
        layout,
        kinds=set_kinds,
        radii=radii,
        lower=lower,
        upper=upper,
        shape_start=shape_start,
        shape_data=shape_data,
        has_nominal=has_nominal,
    )


def _describe_ball(ball: Ball, row: PairRow) -> Described:
    size = as_floats(getattr(ball, ball.size_name), f"the {ball.size_name}")
    if size.ndim:
        raise ModelError(f"the {ball.size_name} of one pair must be a number")
    kind, radii, bounds, block = ball.stored(row, size[None])
    radius = 0.0 if radii is None else float(radii[0])
    return Described(kind, row.successors, radius, None if bounds is None else np.array(bounds), block)


def _describe(given: Interval | Simplex | Vertices | Polytope, listed: Array, layout: Layout) -> Described:
    if not isinstance(given, UncertaintySet):
        raise ModelError(f"{given!r} is not an uncertainty set")
    if isinstance(given, Simplex):
        return _simplex(listed if given.successors is None else _successors(given.successors, layout), listed, layout)
    for name in VECTOR_ARGUMENTS:
        check_unlabelled(getattr(given, name, None), name, "pass plain values, and their states as successors=")
    table = polytope_block(given) if isinstance(given, Polytope) else _table(given)
    if not table.size:
        return _describe(Simplex(given.successors), listed, layout)
    width = table.shape[1] - isinstance(given, Polytope)
    if given.successors is None:
        successors = vector_successors(width, listed, layout.n_states)
    else:
        successors = _successors(given.successors, layout)
    if len(successors) != width:
        raise ModelError(f"the set has {width} values per row, for {len(successors)} successors")
    merges = _merges_outcomes(successors, listed, layout)
    columns = np.argsort(successors, kind="stable")
    if isinstance(given, Polytope):
        block = table[:, np.append(columns, width)]
        return Described(kinds.POLYTOPE, successors[columns], block=block, merges_outcomes=merges)
    reached = table.any(axis=0) | np.isin(successors, listed)
    columns = columns[reached[columns]]
    if isinstance(given, Vertices):
        return Described(kinds.VERTICES, successors[columns], block=table[:, columns], merges_outcomes=merges)
    return Described(kinds.INTERVAL, successors[columns], bounds=table[:, columns], merges_outcomes=merges)


def _simplex(successors: Array, listed: Array, layout: Layout) -> Described:
    """Every outcome of the given successors."""
    distinct = np.unique(successors)
    if len(distinct) < len(successors) and not np.array_equal(successors, listed):
        check_is_no_mask(successors, layout.n_states, "successors")
    return Described(kinds.SIMPLEX, np.repeat(distinct, np.maximum(_counts_in(listed, distinct), 1)))


def vector_successors(width: int, listed: Array, n_states: int) -> Array:
    """The successor behind each value of a vector: all states, or the pair's outcomes, or its distinct successors."""
    if width != n_states:
        return listed if width == len(listed) else np.unique(listed)
    if len(listed) == n_states and (listed[1:] == listed[:-1]).any():
        raise ModelError(f"{width} values could be one per state, or one per outcome of the pair; name the successors")
    return np.arange(n_states)


def _successors(given: Any, layout: Layout) -> Array:
    names = layout.state_names
    if names is not None and (items := named_items(given, names)) is not None:
        successors = state_numbers(items, layout.n_states, "successors", names)
    else:
        successors = as_integers(sorted(given) if isinstance(given, set | frozenset) else given, "successors")
    if not len(successors):
        raise ModelError("the set is empty: it has no successors")
    if (outside := (successors < 0) | (successors >= layout.n_states)).any():
        raise ModelError(f"successor {successors[outside][0]} is out of range 0 to {layout.n_states - 1}")
    return successors


def _counts_in(listed: Array, successors: Array) -> Array:
    return np.searchsorted(listed, successors, side="right") - np.searchsorted(listed, successors)


def _merges_outcomes(successors: Array, listed: Array, layout: Layout) -> bool:
    """Whether a set has one value per successor where the pair has several outcomes. Else it needs one for each."""
    given, needed = _counts_in(np.sort(successors), successors), np.maximum(_counts_in(listed, successors), 1)
    if (given == 1).all():
        return bool((needed > 1).any())
    if (is_wrong := given != needed).any():
        index = is_wrong.argmax()
        name = layout.shown_state(successors[index])
        if needed[index] == 1:
            raise ModelError(f"successor {name} is listed twice")
        raise ModelError(
            f"a move to successor {name} can pay {needed[index]} different rewards. Give one value per outcome, by "
            "successor and then by rising reward; or one value per successor"
        )
    return False


def _table(given: Interval | Vertices) -> Array:
    name = "points" if isinstance(given, Vertices) else "lower and upper"
    table = as_floats(given.points if isinstance(given, Vertices) else [given.lower, given.upper], name)
    if table.ndim != 2 or not table.size:
        raise ModelError(f"{name} must be vectors with one value per successor")
    return table
