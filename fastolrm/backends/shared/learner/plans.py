"""What a learner's planner keeps between its calls."""

from typing import NamedTuple

import numpy as np

from fastolrm.backends.game import Chain, Game, Workspace
from fastolrm.model.ragged import Array

RULES = np.dtype(
    [
        # The confidence set
        ("ball", np.int64),  # a kind of set; a POINT takes its radius as a bonus
        ("is_root", np.int64),  # a radius shrinks like 1/√N, and not like 1/N
        ("is_joint", np.int64),  # the ball holds learnt rewards too, which otherwise get a radius of their own
        ("negligible", np.float64),  # a ball of this radius is not hoped to lead to a state never reached
        ("successor_level", np.float64),  # behind the bound on what one successor of a flagged pair pays
        # The detector's wider set
        ("moves_level", np.float64),
        ("rewards_level", np.float64),
        # The criterion
        ("is_episodic", np.int64),
        ("idle_reward", np.float64),  # of each step that remains once an episode has terminated
        ("gain", np.float64),  # paid by the steps that only the plan has, such as a restart, so that they are neutral
        ("n_starts", np.int64),
        ("has_ends", np.int64),
        ("is_sealed", np.int64),  # no pair is hoped to lead to a state never reached
        ("salt", np.int64),  # breaks ties
        # Epochs
        ("growth", np.float64),
        ("is_lazy", np.int64),  # an epoch ends only when a used-up pair is to be played again
        ("is_over", np.int64),
        ("deadline", np.int64),  # the step at which the epoch ends, whatever the counts
        ("work", np.int64),  # that all plans have cost, in entries of a sweep under a frozen policy
        ("earliest_plan", np.int64),
        ("ceiling", np.float64),  # no step's regret exceeds this less its reward
        ("lost", np.float64),  # the sum of those bounds over the steps spent waiting
        ("loss_rate", np.float64),  # `lost` may reach this times √τ
    ]
)
HOPE = np.dtype(
    [
        ("radius", np.float64),
        ("reward_radius", np.float64),  # of a learnt reward that the ball does not hold
        ("visits", np.int64),  # the N behind those, or 1
        ("top", np.float64),  # the bonus that a successor not yet seen is hoped to pay
        ("bottom", np.float64),  # and the least that it may
        ("is_learnt", np.bool_),
        ("goes_anywhere", np.bool_),  # the listed successors do not narrow what to hope for
        ("lists_moves", np.bool_),  # the given set names successors, and does not merely span all states
        ("has_bounds", np.bool_),  # the given set says more than which successors are possible
    ]
)
PLACE = np.dtype(
    [
        ("goes_on", np.float64),  # the chance that play goes on after arriving here
        ("terminations", np.int64),
        ("endings", np.int64),  # of episodes that may have terminated, or run out of time
        ("starts", np.int64),
        ("is_absorbing", np.bool_),  # by the given sets
        ("is_reached", np.bool_),  # or the given sets list a way here from a state that is
    ]
)
EXTREMES = np.dtype([("best", np.int64), ("best_reached", np.int64), ("worst", np.int64)])


class Row(NamedTuple):
    """One distribution over outcomes, on which a ball is solved. `game` has it as the row of its only pair."""

    successors: Array
    masses: Array
    worths: Array  # the bonus plus the successor's value
    bounds: Array  # this and the next two are the game's row_start, kinds and radii
    kind: Array
    radius: Array
    game: Game
    work: Workspace


class Plans(NamedTuple):
    """Values have one more state than the model: the restart, which leads to where episodes begin.

    A state's value at a stage is in the row before it, so that row t holds what lies ahead of stage t. That row
    wraps around: for average reward there is only one, and with a horizon a last one holds the values at stage 0.
    """

    rules: Array  # one RULES
    hopes: Array  # a HOPE per pair
    places: Array  # a PLACE per state
    scores: Array  # [stage, pair]
    live: Array  # the plan's values, as repaired since
    gains: Array  # per state: the best score less the value; 0 with a horizon
    extremes: Array  # per stage, among the values ahead
    rankings: Array  # per stage, as `rank_states` fills them
    given: Game  # its rewards are the pairs' base rewards, and its successor rewards their bonuses
    given_work: Workspace
    row: Row
    chain: Chain
    spare: Array  # one value per state
