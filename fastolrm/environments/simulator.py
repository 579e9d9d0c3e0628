"""An environment during one run."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastolrm.backends import Backend
from fastolrm.backends.game import frozen
from fastolrm.backends.shared.paths import Steps, accumulate
from fastolrm.backends.shared.simulation import RULE, SEAT, World, draw
from fastolrm.environments.adversaries import Adversary
from fastolrm.environments.contest import Contest
from fastolrm.environments.membership import member
from fastolrm.environments.scripts import Script
from fastolrm.model.errors import MAX_STEPS
from fastolrm.model.layout import entry_keys
from fastolrm.model.ragged import Array
from fastolrm.model.relisting import locate, pays_per_successor

REMEMBERED_CHOICES = 1024
NOTHING = frozen(np.zeros(0), np.float64)


class Outcomes(NamedTuple):
    """As in `World`."""

    cumulative: Array
    successors: Array
    bonuses: Array


class Simulator:
    """Draws transitions. `world` is all that the compiled loop needs, unless the adversary is a user's function.

    Without an adversary it shares the model's arrays, and adds only a number per outcome and a seat per pair.
    """

    def __init__(self, contest: Contest, adversary: Any, random: np.random.Generator, backend: Backend) -> None:
        self.contest, self._adversary, self._random = contest, adversary, random
        self._draw, self._accumulate = backend.bind(draw), backend.bind(accumulate)
        self._mdp = contest.playable.mdp
        self._layout = layout = self._mdp.layout()
        self._policy: Array | None = None
        self._remembered: dict[Any, Outcomes] = {}
        is_built_in = isinstance(adversary, Adversary)
        self.watches_policy = is_built_in and adversary.watches_policy
        self.function = None if is_built_in else adversary
        self._asks_function = frozenset(() if is_built_in else contest.controlled.tolist())
        starts = np.flatnonzero(contest.start)
        self.world = World(
            seats=self._nominal_seats(),
            rewards=frozen(layout.rewards, np.float64),
            cumulative=self._cumulative(layout.row_start, layout.probabilities),
            successors=frozen(layout.successors, np.int32),
            bonuses=NOTHING if layout.successor_rewards is None else frozen(layout.successor_rewards, np.float64),
            row_start=np.zeros(0, np.int64),
            phase_ends=np.array([MAX_STEPS], np.int64),
            rule=np.zeros(1, RULE),
            is_terminal=frozen(contest.is_terminal, np.bool_),
            starts=starts,
            start_cumulative=self._cumulative(np.array([0, len(starts)]), contest.start[starts]),
        )
        if is_built_in:
            self._follow(adversary.script(contest, random, None))

    def face(self, policy: Array) -> None:
        """Let an adversary that watches the policy reply to policy[stage, state], which holds action numbers."""
        if self._policy is None or not np.array_equal(policy, self._policy):
            self._policy = policy.copy()
            self._follow(self._adversary.script(self.contest, self._random, policy))

    def move(self, pair: int, step: int, uniform: float) -> tuple[float, int]:
        """The reward and the next state of playing `pair` after `step` earlier steps."""
        if pair not in self._asks_function:
            return self._draw(self.world, pair, step, uniform)
        cumulative, successors, bonuses = self._ask_function(pair, step)
        drawn = cumulative.searchsorted(uniform, "right")
        return self._layout.rewards.item(pair) + (bonuses.item(drawn) if len(bonuses) else 0), successors.item(drawn)

    def _ask_function(self, pair: int, step: int) -> Outcomes:
        assert self.function is not None
        choice = self.function(step, *self.contest.playable.told_pair(pair), self._random)
        key = (pair, _fingerprint(choice))
        if key[1] is None or key not in self._remembered:  # checking a choice costs far more than a step
            if len(self._remembered) >= REMEMBERED_CHOICES + 2 * len(self._asks_function):
                self._remembered.clear()
            columns, masses = member(self._mdp, pair, choice)
            row_start = np.array([0, len(masses)])
            bonuses = self._bonuses(np.array([pair]), row_start, columns)
            self._remembered[key] = Outcomes(self._cumulative(row_start, masses), columns % self._mdp.n_states, bonuses)
        return self._remembered[key]

    def _cumulative(self, row_start: Array, masses: Array, out: Array | None = None) -> Array:
        cumulative = np.empty(len(masses)) if out is None else out
        rows = Steps(frozen(row_start, np.int64), frozen(masses, np.float64), NOTHING, NOTHING, NOTHING)
        self._accumulate(rows, cumulative)
        return cumulative

    def _bonuses(self, pairs: Array, row_start: Array, columns: Array) -> Array:
        """Of rows of outcome columns, one row for each of the pairs."""
        layout = self._layout
        if layout.successor_rewards is None:
            return NOTHING
        (keys, unlisted), owners = self._bonus_index, np.repeat(pairs, np.diff(row_start))
        earlier, successors = np.divmod(columns, layout.n_states)
        entries, is_listed = locate(keys, owners.astype(np.int64) * layout.n_states + successors)
        return np.where(is_listed, layout.successor_rewards[entries + earlier], unlisted[owners])

    @cached_property
    def _bonus_index(self) -> tuple[Array, Array]:
        """A rising key per listed outcome, and what each pair pays for a move that it does not list."""
        layout = self._layout
        return entry_keys(layout), np.where(pays_per_successor(layout), layout.unlisted_reward or 0.0, 0.0)

    def _nominal_seats(self) -> Array:
        seats, row_start = np.zeros(self._mdp.n_pairs, SEAT), self._layout.row_start
        seats["first"], seats["last"], seats["until"] = row_start[:-1], row_start[1:] - 1, MAX_STEPS
        return seats

    def _follow(self, script: Script) -> None:
        """Put the adversary's rows after the model's own, in place of any that were there."""
        controlled, n_choices, n_own = self.contest.controlled, len(script.choices), self._mdp.n_transitions
        rows = script.choices[0]
        if n_choices > 1:
            by_pair = np.arange(n_choices * len(controlled)).reshape(n_choices, -1).T.ravel()
            rows = sparse.vstack(script.choices, format="csr")[by_pair]
        # The largest array is replaced first, so that the old one is gone before the others are built.
        cumulative = np.pad(self.world.cumulative[:n_own], (0, len(rows.data)))
        self._cumulative(rows.indptr, rows.data, out=cumulative[n_own:])
        world = self.world = self.world._replace(cumulative=cumulative)
        world.seats["until"][controlled] = 0
        world.seats["first_row"][controlled] = n_choices * np.arange(len(controlled))
        successors = np.concatenate([world.successors[:n_own], rows.indices], dtype=np.int32)
        successors[n_own:] %= self._mdp.n_states
        bonuses = self._bonuses(np.repeat(controlled, n_choices), rows.indptr, rows.indices)
        self.world = world._replace(
            successors=frozen(successors, np.int32),
            bonuses=frozen(np.concatenate([world.bonuses[:n_own], bonuses]), np.float64),
            row_start=rows.indptr.astype(np.int64) + n_own,
            phase_ends=np.array(script.phase_ends, np.int64),
            rule=np.array([(script.by_visits, script.by_stage, n_choices, script.salt)], RULE),
        )


def _fingerprint(choice: Any) -> Any:
    """A hashable value that is equal only for equal choices, or None."""
    if type(choice) is np.ndarray:
        return None if choice.dtype.hasobject else (choice.dtype, choice.shape, choice.tobytes())
    if isinstance(choice, dict):
        key: Any = (dict, *choice.items())
    elif isinstance(choice, list | tuple):  # a tuple may be a state's name
        key = (type(choice), *choice)
    else:  # another object may hash by identity, and change in place
        key = (type(choice), choice) if isinstance(choice, int | str | np.integer) else None
    try:
        hash(key)
    except TypeError:
        return None
    return key
