"""What a learner is told about an environment."""

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from fastolrm.model import MDP, Layout, kinds
from fastolrm.model.layout import take_pairs
from fastolrm.model.ragged import Array, reduce_rows, starts_from_lengths
from fastolrm.model.relisting import pays_per_successor
from fastolrm.model.repeats import by_successor, distinct_counts, has_repeats
from fastolrm.model.splicing import spliced
from fastolrm.sets.registry import REACHES_UNLISTED

Told = Literal["nothing", "rewards", "supports", "everything"]
TOLD: tuple[Told, ...] = get_args(Told)


class RewardlessMDP(MDP):
    """What `Environment.known("nothing")` gives: a model whose rewards are placeholders, and have to be learnt.

    Attributes
    ----------
    reward_range : tuple of two floats
        Bounds on the reward, or cost, of a step.

    Examples
    --------
    >>> import fastolrm as fo
    >>> known = fo.Environment(fo.MDP.from_dense([[[1], [1]]], [[-2, 3]])).known("nothing")
    >>> fo.OLRM2(known).reward_range
    (-2.0, 3.0)
    """

    reward_range: tuple[float, float]

    def __init__(self, layout: Layout, reward_range: tuple[float, float]) -> None:
        super().__init__(layout)
        vars(self)["reward_range"] = reward_range

    def __reduce__(self) -> Any:
        return type(self), (self.layout(), self.reward_range)


def checked_told(told: object) -> Told:
    if not isinstance(told, str) or told not in TOLD:
        raise ValueError(f"told must be one of {', '.join(map(repr, TOLD))}, not {told!r}")
    return told


def known_model(mdp: MDP, controlled: Array, told: Told) -> MDP:
    """Less than everything of a true model. The `controlled` pairs keep their sets, which define the minimax value."""
    if told == "nothing":
        blank = known_model(MDP(_without_rewards(mdp.layout(), controlled)), controlled, "rewards")
        return RewardlessMDP(blank.layout(), reward_range(mdp))
    blank = mdp.without_transitions() if told == "rewards" else MDP(_on_supports(mdp.layout()))
    if not len(controlled):
        return blank
    others = np.delete(np.arange(blank.n_pairs), controlled)
    return spliced(take_pairs(blank.layout(), others), take_pairs(mdp.layout(), controlled))


def step_rewards(mdp: MDP) -> Array:
    """What each listed outcome pays."""
    layout = mdp.layout()
    paid = np.repeat(layout.rewards, np.diff(layout.row_start))
    return paid if layout.successor_rewards is None else paid + layout.successor_rewards


def reward_range(mdp: MDP) -> tuple[float, float]:
    """[0, 1] if that holds every step's reward, and else their own range, as a learner that is told them takes it."""
    layout = mdp.layout()
    paid = [step_rewards(mdp)]
    if (np.diff(mdp.state_start) == 0).any():
        paid.append(np.zeros(1))
    if layout.successor_rewards is not None:  # nature may move to a state that a pair does not list
        pairs = REACHES_UNLISTED[layout.kinds] & pays_per_successor(layout)
        paid.append(layout.rewards[pairs] + (layout.unlisted_reward or 0.0))
    rewards = np.concatenate(paid)
    return default_range(float(rewards.min()), float(rewards.max()))


def default_range(least: float, most: float) -> tuple[float, float]:
    """The reward range of a learner that is given none, for rewards between these two."""
    if least >= 0 and most <= 1:
        return 0.0, 1.0
    return (least, most) if least < most else (min(least, 0.0), max(most, 0.0))


def _on_supports(layout: Layout) -> Layout:
    """Each pair may have any distribution on the outcomes that can happen."""
    kept = layout.probabilities > 0
    lengths = reduce_rows(np.add, kept.astype(np.int32), layout.row_start)
    return replace(
        layout,
        row_start=starts_from_lengths(lengths),
        successors=layout.successors[kept],
        probabilities=np.repeat(1 / lengths, lengths),
        successor_rewards=None if layout.successor_rewards is None else layout.successor_rewards[kept],
        kinds=np.full(layout.n_pairs, kinds.SIMPLEX, np.uint8),
        radii=None,
        lower=None,
        upper=None,
        shape_start=None,
        shape_data=None,
        reward_table=None,
    )


def _without_rewards(layout: Layout, controlled: Array) -> Layout:
    """Rewards are 0, but for a set over outcomes that share a successor: it means nothing without theirs."""
    paid = None
    if has_repeats(layout):
        layout = by_successor(layout, np.delete(np.arange(layout.n_pairs), controlled))[0]
    if has_repeats(layout):
        lengths = np.diff(layout.row_start)
        is_split = np.repeat(distinct_counts(layout.row_start, layout.successors) < lengths, lengths)
        paid = np.where(is_split, np.repeat(layout.rewards, lengths) + layout.successor_rewards, 0)
    return replace(
        layout, rewards=np.zeros(layout.n_pairs), successor_rewards=paid, reward_table=None, unlisted_reward=None
    )
