"""What a learner is told, with rewards or costs rescaled to [0, 1] so that 1 is the best."""

from typing import Any

import numpy as np

from fastolrm.backends.game import Game, make_game
from fastolrm.backends.shared.learner.memory import ESTIMATED, KNOWN, LISTED, TALLY
from fastolrm.backends.shared.learner.plans import HOPE, PLACE
from fastolrm.environments.telling import default_range
from fastolrm.learners.set_bounds import set_bounds
from fastolrm.model import MDP, kinds
from fastolrm.model.inputs import checked_range
from fastolrm.model.playable import Playable
from fastolrm.model.policies import NO_ACTION
from fastolrm.model.ragged import Array, reduce_rows
from fastolrm.model.relisting import pays_per_successor
from fastolrm.model.repeats import by_successor, distinct_counts, has_repeats


class Knowledge:
    """Turns the given model into the tables that a learner starts from.

    A transition pays its pair's base reward plus a bonus, which is 0 unless the reward is learnt or varies by
    successor. A learner counts moves by successor, so `_merged` lists each once; `given` keeps every outcome.
    """

    def __init__(self, playable: Playable, reward_range: Any, learn_rewards: bool, backend: str) -> None:
        self._merged = self._given = mdp = playable.mdp
        self._bounds = bounds = set_bounds(mdp, backend)
        self._is_terminal, lengths = playable.actions == NO_ACTION, np.diff(mdp.row_start)
        self._is_open, is_untold = bounds.spare > 0, ~self._is_terminal & learn_rewards

        layout, sign = mdp.layout(), -1 if mdp.costs else 1  # from here on, a cost is a negative reward
        per_pair, per_successor, possible = sign * layout.rewards, pays_per_successor(layout), bounds.upper > 0
        extra = 0 if layout.successor_rewards is None else sign * layout.successor_rewards
        paid = np.repeat(per_pair, lengths) + extra
        top = reduce_rows(np.maximum, np.where(possible, paid, -np.inf), mdp.row_start)
        bottom = reduce_rows(np.minimum, np.where(possible, paid, np.inf), mdp.row_start)
        pays_unlisted = per_successor & self._is_open
        top = np.where(pays_unlisted, np.maximum(top, sign * (layout.unlisted_reward or 0)), top)
        top = np.where(per_successor, top, per_pair)
        bottom = np.where(per_successor, np.minimum(bottom, top), per_pair)
        lows, highs = (0 - top, 0 - bottom) if mdp.costs else (bottom, top)  # in the user's numbers
        self.reward_range = _checked_range(reward_range, lows, highs, ~is_untold)
        least, most = sorted(sign * end for end in self.reward_range)
        self.idle_reward = -least / (most - least)

        def rescaled(rewards: Array) -> Array:
            return ((rewards - least) / (most - least)).clip(0, 1)

        # Where nature can shift mass among outcomes with one successor, the mean reward of that move is unknown.
        is_split = (distinct_counts(mdp.row_start, mdp.successors) < lengths) & ~bounds.is_point
        self._is_learnt = is_untold | is_split
        self._varies = per_successor & ~self._is_learnt
        self._is_observed = self._is_learnt | pays_unlisted  # a reward that is not told may be anything in the range
        self._base = np.where(per_successor | self._is_learnt, 0, rescaled(per_pair))
        self._top = np.where(self._is_learnt, 1, rescaled(top)) - self._base
        self._bottom = np.where(self._is_observed, 0, rescaled(bottom) - self._base)
        self.observes_rewards = bool(self._is_observed.any())

        self._outcome_bonuses = np.where(np.repeat(per_successor | is_split, lengths), rescaled(paid), 0)
        # Only their rewards tell a split pair's outcomes apart, so those are part of its set, and are always read.
        self._outcome_bonuses[np.repeat(is_untold & ~is_split, lengths)] = np.nan
        if has_repeats(layout):
            paid = self._merge_outcomes(paid)
        lengths = np.diff(self._merged.row_start)
        self.listed = np.empty(self._merged.n_transitions, LISTED)
        self.listed["successor"], self.listed["is_possible"] = self._merged.successors, self._bounds.upper > 0
        self.listed["bonus"] = np.where(np.repeat(self._varies, lengths), rescaled(paid), 0)
        self.listed["bonus"][np.repeat(self._is_learnt, lengths)] = np.nan

    def _merge_outcomes(self, paid: Array) -> Array:
        """List each successor once. Returns the mean reward of each move, which is exact where the set is a point."""
        merged, first = by_successor(self._given.layout(), np.arange(self._given.n_pairs))
        lower, upper = (np.add.reduceat(bound, first) for bound in (self._bounds.lower, self._bounds.upper))
        means = np.add.reduceat(self._bounds.upper * paid, first) / np.where(upper > 0, upper, 1)
        self._merged, self._bounds = MDP(merged), self._bounds._replace(lower=lower, upper=np.minimum(upper, 1))
        return means

    def tallies(self, trusts_points: bool, checks: bool) -> Array:
        mdp, is_known = self._merged, self._is_terminal | (self._bounds.is_point & trusts_points)
        tallies = np.zeros(mdp.n_pairs, TALLY)
        tallies["state"], tallies["standing"] = mdp.states, np.where(is_known, KNOWN, ESTIMATED)
        tallies["first_listed"], tallies["n_listed"] = mdp.row_start[:-1], np.diff(mdp.row_start)
        tallies["is_checked"], tallies["is_open"] = ~is_known & checks, self._is_open
        tallies["observes_unlisted"] = self._is_observed
        tallies["reward_span"] = np.where(self._is_observed, 1, self._top) - self._bottom
        return tallies

    def hopes(self, uses_supports: bool, uses_sets: bool) -> Array:
        mdp, bounds = self._merged, self._bounds
        hopes = np.zeros(mdp.n_pairs, HOPE)
        hopes["top"], hopes["bottom"], hopes["is_learnt"] = self._top, self._bottom, self._is_learnt
        hopes["visits"] = 1
        is_narrowed = (uses_supports | self._is_terminal) & ~bounds.spans_all & ~self._is_open
        has_full_table = self._varies & (np.diff(mdp.row_start) == mdp.n_states) & bounds.spans_all
        hopes["goes_anywhere"] = ~(is_narrowed | has_full_table)
        hopes["lists_moves"] = ~(bounds.spans_all & hopes["goes_anywhere"])
        hopes["has_bounds"] = uses_sets & ~bounds.spans_all & (self._given.kinds != kinds.SIMPLEX)
        return hopes

    def places(self, hopes: Array) -> Array:
        mdp = self._merged
        places = np.zeros(mdp.n_states, PLACE)
        places["goes_on"], places["is_reached"] = 1, not hopes["goes_anywhere"].any()  # else it would change no hope
        stays = (mdp.successors == np.repeat(mdp.states, np.diff(mdp.row_start))) | (self._bounds.upper == 0)
        stays = reduce_rows(np.logical_and, stays, mdp.row_start) & ~self._is_open
        places["is_absorbing"] = reduce_rows(np.logical_and, stays, mdp.state_start)
        return places

    def game(self) -> Game:
        mdp = self._given
        return make_game(
            state_start=mdp.state_start,
            row_start=mdp.row_start,
            successors=mdp.successors,
            probabilities=mdp.probabilities,
            rewards=self._base,
            set_kinds=mdp.kinds,
            optimistic=np.zeros(0),  # each backup says which way nature goes
            successor_rewards=self._outcome_bonuses if self._outcome_bonuses.any() else None,
            radii=mdp.radii,
            lower=mdp.lower,
            upper=mdp.upper,
            shape_start=mdp.shape_start,
            shape_data=mdp.shape_data,
        )


def _checked_range(given: Any, bottom: Array, top: Array, is_told: Array) -> tuple[float, float]:
    if given is None:
        return default_range(float(bottom.min()), float(top.max()))
    least, most = checked_range(given)
    if is_told.any() and not least <= bottom[is_told].min() <= top[is_told].max() <= most:
        told = f"{bottom[is_told].min():g} to {top[is_told].max():g}"
        raise ValueError(f"reward_range {given!r} does not hold the known rewards, {told} (a terminal state pays 0)")
    return least, most
