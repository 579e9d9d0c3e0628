"""Strongly connected components, downstream first."""

from typing import NamedTuple

import numpy as np

from fastolrm.backends import Backend
from fastolrm.backends.game import Game, frozen
from fastolrm.backends.reference.indices import at
from fastolrm.model.ragged import Array
from fastolrm.sets.registry import REACHES_UNLISTED

FINISHED = 2**31 - 1
STATE, ENTRY, NUMBER, WAITING = range(4)  # the columns of the stack


def strong_components(
    first_row: Array,
    last_row: Array,
    row_start: Array,
    successors: Array,
    low: Array,
    stack: Array,
    order: Array,
    cycles: Array,
) -> int:
    """Tarjan's algorithm, in the form of Pearce (2016). State s has the rows first_row[s]:last_row[s].

    `order` gets the states, each component after all that it leads to, and within one in the order in which the
    search left them. Each row of `cycles` gets the range in `order` of a component with several states; their count
    is returned. `low` must start at 0.
    """
    count = n_done = n_waiting = n_cycles = 0
    # Models are mostly numbered from their start, so the last states lead to few others.
    for root in range(len(first_row) - 1, -1, -1):
        if low[at(root)]:
            continue
        count += 1
        depth, state, number, least = 0, root, count, count
        entry, stop = int(row_start[at(first_row[at(root)])]), row_start[at(last_row[at(root)])]
        low[at(state)] = count
        while True:
            if entry < stop:
                successor = int(successors[at(entry)])
                entry += 1
                if low[at(successor)]:
                    least = min(least, low[at(successor)])
                    continue
                stack[at(depth), STATE], stack[at(depth), ENTRY], stack[at(depth), NUMBER] = state, entry, number
                low[at(state)] = least
                count += 1
                depth, state, number, least = depth + 1, successor, count, count
                entry, stop = int(row_start[at(first_row[at(state)])]), row_start[at(last_row[at(state)])]
                low[at(state)] = count
                continue
            if least < number:
                low[at(state)], stack[at(n_waiting), WAITING] = least, state
                n_waiting += 1
            else:
                first = n_waiting
                while first > 0 and low[at(stack[at(first - 1), WAITING])] >= number:
                    first -= 1
                if first < n_waiting:
                    cycles[n_cycles, 0], cycles[n_cycles, 1] = n_done, n_done + n_waiting - first + 1
                    n_cycles += 1
                    for slot in range(first, n_waiting):
                        order[at(n_done)] = stack[at(slot), WAITING]
                        low[at(order[at(n_done)])] = FINISHED
                        n_done += 1
                order[at(n_done)], low[at(state)], least = state, FINISHED, FINISHED
                n_done, n_waiting = n_done + 1, first
            if depth == 0:
                break
            depth -= 1
            state, entry = int(stack[at(depth), STATE]), int(stack[at(depth), ENTRY])
            number, stop = int(stack[at(depth), NUMBER]), row_start[at(last_row[at(state)])]
            least = min(least, low[at(state)])
    return n_cycles


class Components(NamedTuple):
    order: Array
    cycles: Array


def decompose(game: Game, n_real: int, backend: Backend) -> Components:
    """The components of a game. Sets that reach unlisted states link to all real states through one hub."""
    graph, n = (game.first_pair, game.last_pair, game.row_start, game.successors), len(game.first_pair)
    if game.n_ranked:
        graph = _with_hub(game, n_real)
    size = len(graph[0])
    order, cycles = np.empty(size, np.int32), np.empty((size // 2 + 1, 2), np.int32)
    scratch = np.zeros(size, np.int32), np.empty((size, 4), np.int32)
    cycles = cycles[: backend.bind(strong_components)(*graph, *scratch, order, cycles)]
    if size > n:
        hub = int(np.argmax(order == n))
        order, cycles = np.delete(order, hub), cycles - (cycles > hub)
    return Components(order, cycles)


def _with_hub(game: Game, n_real: int) -> tuple[Array, Array, Array, Array]:
    n, n_pairs = len(game.first_pair), len(game.rewards)
    is_open = REACHES_UNLISTED[game.kinds] & (game.radii > 0)
    successors = np.append(
        np.insert(game.successors, game.row_start[1:][is_open], n), np.arange(n_real, dtype=np.int32)
    )
    row_start = np.concatenate([[0], game.row_start[1:] + np.cumsum(is_open), [len(successors)]])
    arrays = np.append(game.first_pair, n_pairs), np.append(game.last_pair, n_pairs + 1), row_start, successors
    first_row, last_row, row_start, successors = (frozen(array, np.int32) for array in arrays)
    return first_row, last_row, row_start, successors
