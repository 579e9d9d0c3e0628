"""What a learner hopes for: a ball around each pair's empirical distribution."""

import math
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from fastolrm.learners.clock import UNREACHED_SHARE, Clock
from fastolrm.learners.counts import Counts
from fastolrm.model.inputs import checked_flag
from fastolrm.model.ragged import Array

if TYPE_CHECKING:
    from fastolrm.learners.planner import Planner


class ConfidenceSet:
    """The part of a `Learner` that says how far from its estimates the truth may lie.

    A subclass gives `radii`, and may set the attributes. All rewards are mapped to [0, 1].

    Attributes
    ----------
    ball : {"l1", "likelihood", "bonus"}
        The set holds each p with ‖p − p̂‖₁, or with KL(p̂ ‖ p), within the radius. A "bonus" is added to the empirical
        value instead, and needs a horizon.
    is_joint : bool
        A likelihood ball is around the outcomes, learnt reward and successor together, so `reward_radii` is not used.
    trusts_points : bool
        A pair whose given set is a point is known, and not estimated.
    uses_supports : bool
        Hope only for the successors that the given sets allow.
    uses_sets : bool
        Hope for no more than the best member of the given set.

    Examples
    --------
    >>> import numpy as np, fastolrm as fo
    >>> class Bold(fo.learners.ConfidenceSet):
    ...     def radii(self, visits, clock):
    ...         return np.sqrt(np.log(clock.step + 1) / visits)
    >>> env = fo.Environment(fo.environments.riverswim())
    >>> fo.run(fo.Learner(env.known(), Bold()), env, 20_000).regret < 1000
    True
    """

    ball: ClassVar[Literal["l1", "likelihood", "bonus"]] = "l1"
    is_joint: ClassVar[bool] = False
    trusts_points: bool = False
    uses_supports: bool = False
    uses_sets: bool = False

    def radii(self, visits: Array, clock: Clock) -> Array:
        """The radius of each pair's ball.

        Parameters
        ----------
        visits : ndarray
            Each pair's count, or 1 if that is 0. A pair never played may lead anywhere, whatever its radius.
        clock : Clock
            The epoch's start.

        Returns
        -------
        ndarray
            One finite number from 0 per pair.

        Examples
        --------
        >>> import fastolrm as fo
        >>> class Shrinking(fo.learners.ConfidenceSet):
        ...     def radii(self, visits, clock):
        ...         return (clock.n_states / visits) ** 0.5
        >>> fo.Learner(fo.environments.riverswim(), Shrinking()).act(5)
        1
        """
        raise NotImplementedError(f"{type(self).__name__} must give `radii`")

    def reward_radii(self, visits: Array, clock: Clock) -> Array:
        """How far above its empirical mean a learnt reward may be. By default √(log(4SAk²/δ) / N).

        Parameters
        ----------
        visits : ndarray
            Each pair's count, or 1 if that is 0.
        clock : Clock
            The epoch's start.

        Returns
        -------
        ndarray
            One finite number from 0 per pair.

        Examples
        --------
        >>> import fastolrm as fo
        >>> clock = fo.learners.Clock(100, 7, 20, n_states=5, n_actions=2, horizon=None, delta=0.05)
        >>> round(float(fo.learners.ConfidenceSet().reward_radii(1000, clock)), 3)
        0.103
        """
        return np.sqrt(math.log(clock.log_scale * clock.epoch**2) / visits)

    def tolerance(self, clock: Clock) -> float:
        """The error that the gain of a plan may have.

        Parameters
        ----------
        clock : Clock
            The epoch's start.

        Returns
        -------
        float
            By default 0, which stands for as little as floats allow.

        Examples
        --------
        >>> import fastolrm as fo
        >>> clock = fo.learners.Clock(100, 7, 20, n_states=5, n_actions=2, horizon=None, delta=0.05)
        >>> fo.learners.ConfidenceSet().tolerance(clock)
        0.0
        """
        return 0.0

    def update(self, planner: "Planner", counts: Counts, clock: Clock) -> None:
        """Tell the planner what has changed. Override it to plan for a model of your own, as `PSRL` does.

        Parameters
        ----------
        planner : Planner
            The learner's.
        counts : Counts
            What it has seen.
        clock : Clock
            The epoch's start.

        Examples
        --------
        >>> import fastolrm as fo
        >>> class Own(fo.learners.ConfidenceSet):
        ...     def update(self, planner, counts, clock):
        ...         planner.set_balls(1 / (1 + counts.visits))
        >>> fo.Learner(fo.environments.riverswim(2), Own()).act(1)
        1
        """
        visits = np.maximum(counts.visits, 1)
        planner.set_balls(self.radii(visits, clock), self.reward_radii(visits, clock))


class BaselineSet(ConfidenceSet):
    """The published baselines are told no supports, so using them is an option."""

    def __init__(self, use_supports: bool) -> None:
        self.uses_supports = checked_flag(use_supports, "use_supports")


class TightSet(ConfidenceSet):
    """The confidence set of bounds="tight": a likelihood ball of radius (log(ST/δ) + ½·log(N + 1)) / N.

    T is 1 for average reward, and the second term is dropped while all of a pair's outcomes have been the same. The
    ball need not hold the truth. It only has to value the minimax policy's pairs highly enough, along one vector,
    which is why it hardly grows with S. docs/tight-bounds.md has the proof.

    Examples
    --------
    >>> import fastolrm as fo
    >>> env = fo.Environment(fo.environments.riverswim())
    >>> fo.run(fo.Learner(env.known(), fo.learners.TightSet()), env, 20_000).regret < 1000
    True
    """

    ball = "likelihood"
    is_joint = True
    trusts_points = uses_supports = uses_sets = True

    def update(self, planner: "Planner", counts: Counts, clock: Clock) -> None:
        visits = np.maximum(counts.visits, 1)
        level = (
            math.log(clock.n_states * (clock.horizon or 1) / clock.delta) + np.log1p(visits) / 2 * ~counts.is_constant
        )
        planner.set_balls(level / visits, negligible=clock.allowance(UNREACHED_SHARE))
