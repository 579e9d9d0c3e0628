"""What a learner has seen."""

import numpy as np
from scipy import sparse

from fastolrm.backends import get_backend
from fastolrm.backends.shared.learner.counting import pack_rows
from fastolrm.backends.shared.learner.memory import Memory
from fastolrm.model.ragged import Array, owners, starts_from_lengths

FIRST_CAPACITY = 256  # moves
HEADROOM = 1 / 4  # of the moves in use is kept free after packing


class Counts:
    """The visits behind a learner's estimates, by pair and successor. Get it from `agent.counts`.

    Pairs are in the model's order, and a terminal state has one of its own. Visits made while a pair was flagged are
    left out, as are those that have left a sliding window. Each property returns a copy.

    Examples
    --------
    >>> import fastolrm as fo
    >>> agent = fo.OLRM2(fo.MDP.from_dense([[[0.5, 0.5]], [[1, 0]]], [0, 1]).without_transitions())
    >>> agent.observe(0, 0, 0.0, 1)
    >>> agent.counts.visits.tolist(), agent.counts.transitions.toarray().tolist()
    ([1, 0], [[0, 1], [0, 0]])
    """

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    @property
    def visits(self) -> Array:
        """N for each pair."""
        return self._memory.tallies["samples"].copy()

    @property
    def transitions(self) -> sparse.csr_array:
        """The number of moves from each pair to each state."""
        pairs, moves = self._seen()
        shape = len(self._memory.tallies), self._memory.policy.shape[1]
        return sparse.csr_array((self._memory.moves["count"][moves], (pairs, self._memory.moves["key"][moves])), shape)

    @property
    def paid(self) -> Array:
        """The sum of each pair's learnt rewards, with the reward range mapped to [0, 1]; 0 where they are told."""
        return np.maximum(self._memory.tallies["paid"], 0)  # a window subtracts, and may round below 0

    @property
    def is_constant(self) -> Array:
        """For each pair, whether all its visits have had one successor and one reward."""
        tallies, pays = self._memory.tallies, self._memory.pays
        is_single = tallies["length"] == 1
        return is_single & (pays["high"][tallies["first"]] <= pays["low"][tallies["first"]]) if len(pays) else is_single

    def _seen(self) -> tuple[Array, Array]:
        """The pair and the index of each move behind the estimates."""
        (pairs, indices), moves = moves_in_use(self._memory.tallies), self._memory.moves
        counts = (moves["key"][indices] < self._memory.policy.shape[1]) & (moves["count"][indices] > 0)
        return pairs[counts], indices[counts]


def moves_in_use(tallies: Array) -> tuple[Array, Array]:
    """The pair and the index of every move, row after row, without the gaps between rows."""
    starts = starts_from_lengths(tallies["length"])
    pairs = owners(starts)
    return pairs, np.arange(starts[-1]) + (tallies["first"] - starts[:-1])[pairs]


def make_room(memory: Memory, pair: int, backend: str) -> None:
    """Let a pair's row take one more move."""
    settings, tallies = memory.settings[0], memory.tallies
    length = int(tallies["length"][pair])
    if length == settings["longest_row"]:
        settings["longest_row"] = 2 * length
    if settings["n_moves"] + 2 * length + 1 <= len(memory.moves):
        return
    in_use = np.flatnonzero(tallies["capacity"])
    get_backend(backend).bind(pack_rows)(memory, in_use[np.argsort(tallies["first"][in_use])])
    # Packing looks at every pair, so it leaves room in proportion to those too.
    size = int(settings["n_moves"] + HEADROOM * max(settings["n_moves"], len(tallies))) + 2 * length + FIRST_CAPACITY
    for table in (memory.moves, memory.pays):
        if 0 < len(table) < size:
            table.resize(size, refcheck=False)  # in place, so that two copies never exist; nothing keeps a view of it
