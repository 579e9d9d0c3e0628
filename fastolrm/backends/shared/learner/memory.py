"""What a learner reads and writes at every step."""

from typing import NamedTuple

import numpy as np

from fastolrm.model.ragged import Array

NEVER = 2**62  # a step or a count that no run reaches
REPLAN = -1  # in a policy
UNLISTED = -1  # in place of an entry of `listed`
BETS = (1 / 2, 1 / 8, 1 / 32, 1 / 128)

# A pair's standing: estimated from its visits, taken from its given set, or planned for as the worst of that set.
ESTIMATED, KNOWN, FLAGGED = 0, 1, 2

# What `record` reports. The positive codes are bits; with a negative one, it has left the memory as it was.
CONTINUE, GREW, FAILED, DISCOVERED, WOKEN = 0, 1, 2, 4, 8
RULED_OUT, REWARD_OUT_OF_RANGE, NO_ROOM, UNFORESEEN = -1, -2, -3, -4

SETTINGS = np.dtype(
    [
        ("n_states", np.int64),
        ("n_moves", np.int64),  # slots of `moves` that have been handed out
        ("longest_row", np.int64),  # that the planner's scratch space can take
        ("wake_at", np.int64),  # from this step on, the planner wants to hear of each
        ("is_waiting", np.int64),  # the epoch is over, and the next plan is not yet due
        ("bets", np.int64),  # whether the betting detector runs beside the paper's check
        ("least_reward", np.float64),  # the worse end of the reward range; for costs, the upper one
        ("per_unit", np.float64),  # 1 / (the better end − the worse)
        ("last_bonus", np.float64),
        ("span", np.float64),  # of the plan's values
        ("log_scale", np.float64),  # 4SA/δ, or 4SAT/δ
        ("screen", np.float64),  # the check's squared threshold per visit and unit span, at the epoch's start
        ("alarm", np.float64),  # the betting detector's threshold
    ]
)
TALLY = np.dtype(
    [
        ("count", np.int64),  # all visits
        ("samples", np.int64),  # those behind the estimates: made while not flagged, and within any window
        ("limit", np.int64),  # the count at which the epoch ends
        ("first", np.int32),  # the pair's row is so many moves from here, with room for `capacity`
        ("length", np.int32),
        ("capacity", np.int32),
        ("state", np.int32),
        ("first_listed", np.int32),
        ("n_listed", np.int32),
        ("standing", np.int8),
        ("is_checked", np.bool_),
        ("is_open", np.bool_),  # the pair's set reaches successors that it does not list
        ("observes_unlisted", np.bool_),  # a move to one of those pays what is observed
        ("onset", np.int32),  # names the present run of disappointing visits
        ("paid", np.float64),  # the sum of the rewards observed in the samples
        ("reward_span", np.float64),  # how far the reward can vary between visits
        ("span", np.float64),  # the check's H̃
        ("shortfall", np.float64),  # the check's sum
        *[(f"wealth{index}", np.float64) for index in range(len(BETS))],  # the detector's M for each bet
        ("letdown", np.float64),  # how far that run has fallen short of the estimates
        ("recent_bonus", np.float64),  # the sum of its bonuses
    ]
)
# A row's moves rise by key. That is the successor, plus S for visits made while the pair was flagged.
MOVE = np.dtype(
    [
        ("key", np.int32),
        ("listed", np.int32),
        ("count", np.int64),
        ("recent", np.int32),  # visits in the run that `onset` names
        ("onset", np.int32),
    ]
)
# A bonus is what a transition pays beyond its pair's base reward. NaN stands for "as observed", on a base of 0.
PAY = np.dtype([("total", np.float64), ("low", np.float32), ("high", np.float32)])
LISTED = np.dtype([("successor", np.int32), ("is_possible", np.int32), ("bonus", np.float64)])
OUTLOOK = np.dtype(
    [
        ("expected", np.float64),  # by the plan, of the bonus plus the successor's value
        ("mean", np.float64),  # of the same, by the estimates; this and the rest are filled in at the first visit
        ("floor", np.float64),  # the least mean that the detector's confidence set allows
        ("stake", np.float64),  # 1 / (the best outcome − the floor), or NOT_FORESEEN
    ]
)
NOT_FORESEEN = -1.0
TRANSITION = np.dtype([("pair", np.int32), ("successor", np.int32), ("bonus", np.float64)])


class Memory(NamedTuple):
    """It has few arrays, as a call from Python pays for each."""

    settings: Array  # one SETTINGS
    tallies: Array  # a TALLY per pair
    moves: Array  # rows of MOVE, with gaps
    pays: Array  # a PAY per move; empty if every reward is told
    listed: Array  # a LISTED per successor that the given sets list, pair after pair
    window: Array  # the last so many TRANSITION, in a ring; empty unless older ones are forgotten
    policy: Array  # [stage, state]: the pair to play
    values: Array  # [stage, state]: the plan's value of arriving there from that stage
    outlooks: Array  # [stage, pair]


def playing_memory(policy: Array) -> Memory:
    """For an agent that learns nothing."""
    empty = (np.zeros(0, dtype) for dtype in (TALLY, MOVE, PAY, LISTED, TRANSITION))
    tallies, moves, pays, listed, window = empty
    tables = np.zeros((0, 0)), np.zeros((0, 0), OUTLOOK)
    return Memory(np.zeros(1, SETTINGS), tallies, moves, pays, listed, window, policy, *tables)
