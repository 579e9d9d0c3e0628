"""One radius for all the actions of a state.

It is no kind of its own. Each pair holds its ball with the state's whole radius, and `Layout.per_state` is set.
"""

from dataclasses import dataclass

import numpy as np

from fastolrm.model import kinds
from fastolrm.model.errors import ModelError
from fastolrm.model.layout import Layout
from fastolrm.model.ragged import Array
from fastolrm.sets.kl import KL, KLBall
from fastolrm.sets.l1 import L1Ball
from fastolrm.sets.registry import KINDS
from fastolrm.sets.weighted_l1 import WEIGHTED_L1

SHARING_KINDS = kinds.L1_LISTED, kinds.L1_ALL, WEIGHTED_L1.number, KL.number


@dataclass(frozen=True, eq=False)
class PerState:
    """An s-rectangular set: the distances of a state's actions from their nominals sum to at most the ball's radius.

    With the ball's distance d, nature picks a p[a] for each action a, with Σ d(p[a], nominal[a]) ≤ radius.

    Nature knows the policy's probabilities, but not the action drawn. So the best policy may be randomised, and
    `result.policy` is a table [s, a]. It serves for discounted, finite-horizon and average reward.

    Parameters
    ----------
    ball : L1Ball or KLBall
        Its radius is one number, or one per state.

    Raises
    ------
    ModelError
        If the ball is of another kind. `MDP.with_uncertainty` raises it too, if a radius is negative or NaN, or
        differs among the actions of a state.

    Examples
    --------
    >>> import fastolrm as fo
    >>> bets = fo.MDP.from_pairs([[0.5, 0.5]] * 2, [[0, 1], [1, 0]], states=[0, 0], actions=[0, 1])
    >>> result = fo.solve_finite_horizon(bets.with_uncertainty(fo.PerState(fo.L1Ball(0.4, "listed"))), 1)
    >>> result.value[0].round(3), result.policy[0, 0]
    (array([0.4, 0. ]), array([0.5, 0.5]))
    """

    ball: L1Ball | KLBall

    def __post_init__(self) -> None:
        if not isinstance(self.ball, L1Ball | KLBall):
            raise ModelError(f"PerState takes an L1Ball or a KLBall, not {type(self.ball).__name__}")


def for_one_pair(layout: Layout, radii: Array) -> Array:
    """Radii that are no larger than the model's kind of ball holds on its own."""
    return np.minimum(radii, KINDS[layout.kinds.max(initial=0)].largest_radius or 0)


def check_shared_radii(layout: Layout) -> None:
    """For a layout in order, whose radii are numbers."""
    if (is_wrong := (layout.kinds != layout.kinds[:1]) | (layout.kinds[0] not in SHARING_KINDS)).any():
        raise layout.error(is_wrong.argmax(), "PerState needs one kind of L1 or KL ball at every pair")
    assert layout.radii is not None
    if (differs := (layout.radii[1:] != layout.radii[:-1]) & (layout.states[1:] == layout.states[:-1])).any():
        pair = differs.argmax() + 1
        both = f"{layout.radii[pair - 1]} and {layout.radii[pair]}"
        raise layout.error(pair, f"under PerState a state has one radius, but its actions have {both}")
