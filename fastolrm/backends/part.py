"""One component of a game, copied out to be solved on its own, and the room that its kernels work in."""

from typing import Any, NamedTuple

import numpy as np

from fastolrm.model.ragged import Array

# The two sides. The agent and nature at optimistic pairs maximise; nature at the other pairs minimises.
MAX: Any = np.intp(1)  # literals would compile each kernel once per value
MIN: Any = np.intp(-1)
YES: Any = np.bool_(True)
NO: Any = np.bool_(False)
LOWER, UPPER = range(2)
TINY = 1e-300  # covers products that underflow


class Rules(NamedTuple):
    """How play is scored. The values solve r + discount · Σ p·(v' − v) − leak · v = 0, and end states keep theirs."""

    endless: float  # what play is worth if it goes on for ever without rewards
    discount: float
    leak: float
    n_real: int  # later states are only stages of a step or added ends; no set reaches them unlisted
    first_timed: int  # earlier states only draw an action, so they are neither discounted nor leak


class Precision(NamedTuple):
    """What rounding a check allows for."""

    rounding: Any  # the relative error of each term of a sum
    unit: Any  # the relative error of the last row of a value
    tiny: Any
    blur: float  # 1 to allow for the last bit of the bounds and radii that nature's probabilities come from, else 0
    floor: float  # the least margin that a method aims for, per step


class Answer(NamedTuple):
    """Per state of the whole game. The true value lies within `errors` of `values`."""

    values: Array
    errors: Array
    trails: Array  # what rounding to one float took from each value in a cycle; empty unless wanted
    policy: Array
    listed: Array  # nature's choice, as in `Replies`; empty if no pair has a set
    outside_state: Array
    outside_mass: Array


FACTS = np.dtype(
    [
        ("n", np.int64),  # the component's own states. State n stands for endless play, and the later ones are exits.
        ("n_slots", np.int64),  # all of them together
        ("n_pairs", np.int64),
        ("n_entries", np.int64),
        ("n_lowest", np.int64),  # how far the ranking is sorted
        ("n_highest", np.int64),
        ("position", np.int64),  # in the order of states, how far the whole solve has come
        ("cycle", np.int64),  # and in the list of components with several states
        ("rounds", np.int64),
        ("used", np.int64),  # a bit for each method that has solved a component
        ("gap", np.float64),  # half the width of the component's bounds
        ("goal", np.float64),  # the largest gap that the present method may leave
        ("size", np.float64),  # of its largest value
        ("drop", np.float64),  # of the approximate factors
        ("solve_steps", np.int64),  # of the last Krylov solve
        ("leader", np.int64),  # the side that plays first
        ("n_resigned", np.int64),
        ("open_zone", np.int64),  # the end component in which sets reach unlisted states
        ("has_groups", np.bool_),
        ("is_open", np.bool_),  # some set reaches unlisted states
        ("gains", np.bool_),  # some reward is positive
        ("losses", np.bool_),
        ("has_free_steps", np.bool_),
        ("max_chooses", np.bool_),
        ("min_chooses", np.bool_),
        ("both_choose", np.bool_),
        ("loops", np.bool_),  # the sides together can keep play inside for ever
        ("free_loops", np.bool_),  # and without rewards
        ("mixed", np.bool_),  # two players, and no side that only collects
        ("is_wide", np.bool_),  # exact elimination fills in too much
        ("is_one_class", np.bool_),  # no choice changes which states follow, so that each leads to every other
        ("searches_first", np.bool_),  # doing without graph search has failed before
        ("has_lead", np.bool_),  # the leader's bound has been proved
        ("factored", np.bool_),
        ("is_fresh", np.bool_),  # no method has been tried yet
        ("cancelled", np.bool_),  # set from another thread
    ],
    align=True,
)


class Part(NamedTuple):
    """A component with its states, pairs and entries numbered from 0. Its masses are nature's present choice."""

    facts: Array
    states: Array  # per local state, the game's
    slots: Array  # per state of the game, the local one, or -1
    level: Array  # per local state, its value if that is known, or else NaN
    first_pair: Array
    policy: Array
    follows: Array  # in an end component, the state whose value all share; otherwise the state itself
    group: Array  # the end component, by one of its states, or -1
    resigned: Array  # states whose level holds for one side's bound only
    origin: Array  # per pair, the game's
    owner: Array
    nature: Array  # the side that picks from the pair's set, or 0 if there is no choice
    is_firm: Array  # whatever nature picks, the same successors are possible
    is_open: Array  # the pair's last entry is then the unlisted state that nature picks
    rewards: Array
    row_start: Array
    successors: Array
    masses: Array
    paid: Array  # per entry; empty if no reward depends on the successor
    spare: Array  # one row's masses, and its last successor
    ranking: Array  # the lowest states and the highest, as far as they are sorted
    marks: Array  # per local state, the last pair that was seen to list it
    bounds: Array  # [state, side, row]: the proved lower and upper bounds, each as a sum of two floats


class Search(NamedTuple):
    """The state of the graph searches."""

    incoming_start: Array
    incoming: Array
    zone: Array  # play strays when it changes zone; states in zone -1 take no part
    member: Array
    edges: Array  # of four runs in `order`
    order: Array  # the real states: members, the rest of the zone that open sets lie in, the others, infinite ones
    position: Array
    joined: Array  # the states that a search added, in order
    needed: Array  # per state, how many more of its pairs must hit before it joins
    best: Array  # per state, the best chance of a hit so far
    status: Array  # per pair
    pending: Array
    deferred: Array


class Graph(NamedTuple):
    """A weighted graph on a component's states, and its own strongly connected components."""

    counting: Array  # 0, 1, 2, …
    row_start: Array
    columns: Array
    rates: Array
    exits: Array
    low: Array
    stack: Array
    order: Array
    cycles: Array


class Factors(NamedTuple):
    """A chain's elimination. Each row holds its entries to solved blocks, then to earlier and to later states."""

    order: Array
    position: Array
    block_end: Array  # at the first position of each block
    is_exact: Array  # per position: its block is small, so that nothing is dropped from it
    splits: Array  # per position, where those three runs of entries start, and where they end
    columns: Array
    rates: Array
    pivots: Array  # inverted
    exits: Array
    row: Array  # the row being eliminated, dense
    heap: Array
    vectors: Array  # the right-hand side, and the Krylov method's


class Bench(NamedTuple):
    """The room for one component."""

    part: Part
    shadow: Part
    search: Search
    graph: Graph
    factors: Factors


class Effort(NamedTuple):
    """How one of the table's methods runs."""

    bit: int  # marks it in `facts["used"]`
    values: Array  # [state, column]
    steps: Array
    precision: Precision
    is_rough: bool  # values are one float, and get one Newton step between improvements
    is_ordered: bool  # the order of elimination is given
    refinements: int
    rounds: int
    faintest_leak: float  # stands in for no discount, where neither side can start from a graph search


class Room(NamedTuple):
    n: int = 0
    n_slots: int = 0
    n_pairs: int = 0
    n_entries: int = 0


FILL_ROOM = 6  # entries of the factors per entry of the component
DENSE_ROOM = 200**2
KRYLOV_VECTORS = 8


def _ints(*shape: int) -> Any:
    return np.empty(shape, np.int32)


def make_part(room: Room, facts: Array, slots: Array, has_paid: bool) -> Part:
    n, n_slots, n_pairs, n_entries = room
    return Part(
        facts,
        _ints(n_slots),
        slots,
        np.empty(n_slots),
        _ints(n + 1),
        _ints(n + 1),
        _ints(n + 1),
        _ints(n + 1),
        _ints(n + 1),
        _ints(n_pairs),
        _ints(n_pairs),
        np.empty(n_pairs, np.int8),
        np.empty(n_pairs, bool),
        np.empty(n_pairs, bool),
        np.empty(n_pairs),
        _ints(n_pairs + 1),
        _ints(n_entries),
        np.empty(n_entries),
        np.empty(n_entries * has_paid),
        np.empty(n_entries + 1),
        _ints(2, n_slots + 1),
        _ints(n_slots),
        np.empty((n, 2, 2)),
    )


def shadow_of(part: Part) -> Part:
    """The same component with strategies of its own, for searches that must leave the part's as they are."""
    return part._replace(**{name: np.empty_like(getattr(part, name)) for name in ("policy", "successors", "masses")})


def make_search(room: Room) -> Search:
    n, n_slots, n_pairs, n_entries = room
    return Search(
        _ints(n + 2),
        _ints(n_entries),
        _ints(n_slots),
        np.empty(n_slots, bool),
        _ints(5),
        _ints(n_slots),
        _ints(n_slots),
        _ints(n),
        _ints(n),
        np.empty(n),
        np.empty(n_pairs, np.int8),
        _ints(n_pairs),
        _ints(n_pairs),
    )


def make_graph(room: Room, dtype: Any = float) -> Graph:
    n, n_links = room.n + 1, room.n_entries + 2 * room.n  # with a hub that links to every state
    return Graph(
        np.arange(n + 1, dtype=np.int32),
        _ints(n + 1),
        _ints(n_links),
        np.empty(n_links, dtype),
        np.empty(n, dtype),
        _ints(n),
        _ints(n, 4),
        _ints(n),
        _ints(n // 2 + 1, 2),
    )


def make_factors(room: Room, n_entries: int | None = None, dtype: Any = float) -> Factors:
    n = room.n
    n_entries = FILL_ROOM * room.n_entries + min(n * n, DENSE_ROOM) + n if n_entries is None else n_entries
    return Factors(
        _ints(n + 1),
        _ints(n + 1),
        _ints(n + 1),
        np.zeros(n, bool),
        np.empty((n, 4), np.int64),
        _ints(n_entries),
        np.empty(n_entries, dtype),
        np.empty(n, dtype),
        np.empty(n, dtype),
        np.zeros(n, dtype),
        _ints(2, n),
        np.empty((KRYLOV_VECTORS, n), dtype),
    )
