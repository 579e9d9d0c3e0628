"""The value-iteration sweep, and the cheaper sweep under a frozen policy."""

from typing import Any

import numpy as np

from fastolrm.backends.game import Chain, Game, Workspace
from fastolrm.backends.marks import splits_states
from fastolrm.backends.reference.ranking import outside_state
from fastolrm.backends.reference.rows import choose
from fastolrm.backends.scratch import CHOSEN, MAJOR, MINOR
from fastolrm.model import kinds
from fastolrm.model.ragged import Array

MOST_PENDING, FORESIGHT = 0.49, 0.8  # see `chain_seidel`; with more of either, it often overshoots


def _reply(game: Game, work: Workspace, pair: int, values: Array, discount: float) -> tuple[Array, Array, float]:
    """The successors, nature's best distribution over them, and the expected reward."""
    row = slice(game.row_start[pair], game.row_start[pair + 1])
    successors, chosen = game.successors[row], game.probabilities[row]
    paid = game.successor_rewards[row] if len(game.successor_rewards) else np.zeros(len(successors))
    if game.kinds[pair] != kinds.POINT:
        if (outside := outside_state(game, pair, work.ranking, game.optimistic[pair])) >= 0:
            successors, paid = np.append(successors, outside), np.append(paid, 0)
        n, worth = len(successors), paid + discount * values[successors]
        work.scratch[MAJOR, :n] = work.scratch[MINOR, :n] = -worth if game.optimistic[pair] else worth
        choose(game, work, pair, n)
        chosen = work.scratch[CHOSEN, :n]
    return successors, chosen, game.rewards[pair] + chosen @ paid


@splits_states
def sweep(
    game: Game,
    work: Workspace,
    values: Array,
    discount: float,
    rise: float,
    out: Array,
    policy: Array,
    first: int,
    last: int,
) -> None:
    """out[s] = max over pairs of (min or max over p of) r + discount · p·values, and policy[s] the first best pair.

    Call `rank_states` first. No pair's value has grown by more than `rise` since the last sweep, which lets a
    kernel skip pairs that cannot be best. With rise = inf, work.pair_values ends up exact.
    """
    for state in range(first, last):
        pairs = range(game.first_pair[state], game.last_pair[state])
        for pair in pairs:
            successors, chosen, reward = _reply(game, work, pair, values, discount)
            work.pair_values[pair] = reward + discount * (chosen @ values[successors])
        policy[state] = max(pairs, key=work.pair_values.__getitem__, default=-1)
        out[state] = work.pair_values[policy[state]] if pairs else discount * values[state]


@splits_states
def challenge(known: bool, *arguments: Any) -> None:
    """`sweep`. If `known`, `out` already holds the values of the pairs in `policy`, which a kernel need not redo."""
    sweep(*arguments)


@splits_states
def freeze(
    game: Game,
    work: Workspace,
    values: Array,
    discount: float,
    policy: Array,
    chain: Chain,
    up_to_date: bool,
    first: int,
    last: int,
) -> None:
    """Copy the policy's rows into `chain`, with nature's best reply to the values. Call `rank_states` first.

    If `up_to_date`, the rows there already reply to these values, and a kernel need copy only new pairs.
    """
    for state in range(first, last):
        stay = np.array([state]), np.ones(1), 0.0
        successors, chosen, reward = _reply(game, work, policy[state], values, discount) if policy[state] >= 0 else stay
        slots = slice(chain.start[state], chain.start[state] + len(chosen))
        chain.successors[slots], chain.probabilities[slots] = successors, chosen
        chain.lengths[state], chain.rewards[state], chain.pairs[state] = len(chosen), reward, policy[state]


@splits_states
def chain_sweep(
    chain: Chain, values: Array, discount: float, step: float, shift: float, out: Array, first: int, last: int
) -> None:
    """out = values + step · (r + discount · P values − shift − values). A step below 1 damps periodic chains."""
    for state in range(first, last):
        slots = slice(chain.start[state], chain.start[state] + chain.lengths[state])
        image = chain.rewards[state] + discount * (chain.probabilities[slots] @ values[chain.successors[slots]])
        out[state] = values[state] + step * (image - shift - values[state])


def chain_seidel(chain: Chain, values: Array, discount: float, shift: float, backward: bool) -> float:
    """The same step in place, state after state, so that one sweep carries news any distance against the flow.

    A self-loop is divided out. Where few moves lead to states whose turn is still to come, those are taken to change
    nearly as this one does, which over-relaxes the step. Returns the mean over every seventh state of
    P(moving higher) − P(moving lower).
    """
    flow = 0.0
    for state in range(len(values))[:: -1 if backward else 1]:
        slots = slice(chain.start[state], chain.start[state] + chain.lengths[state])
        masses, offsets = chain.probabilities[slots], np.sign(chain.successors[slots] - state)
        residual = chain.rewards[state] - shift + discount * (masses @ values[chain.successors[slots]]) - values[state]
        loop, pending = masses @ (offsets == 0), masses @ (offsets == (-1 if backward else 1))
        values[state] += residual / (
            1 - discount * (loop + FORESIGHT * pending * (pending < MOST_PENDING * (1 - loop)))
        )
        flow += masses @ offsets if state % 7 == 0 else 0
    return 7 * flow / len(values)
