"""What OLRM and OLRM2 share: the choice between the paper's parts and the tight ones."""

from typing import Any, Literal

from fastolrm.learners.confidence import ConfidenceSet, TightSet
from fastolrm.learners.detector import Detector
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.learner import Learner
from fastolrm.model import MDP

Bounds = Literal["paper", "tight"]
TIGHT_GROWTH = 5 / 4  # in place of doubling; the slack in the paper's regret bound pays for the further epochs


class RobustLearner(Learner):
    def __init__(self, known: MDP, published: ConfidenceSet, bounds: Bounds, forgive: bool, **options: Any) -> None:
        if not isinstance(bounds, str) or bounds not in ("paper", "tight"):
            raise ValueError(f'bounds must be "paper" or "tight", not {bounds!r}')
        is_tight = bounds == "tight"
        parts = (TightSet(), EpochRule(TIGHT_GROWTH, waits=True)) if is_tight else (published, EpochRule())
        super().__init__(known, *parts, Detector(bets=is_tight, forgive=forgive), **options)

    @property
    def bounds(self) -> Bounds:
        """Which parts are in use: "paper" or "tight"."""
        return "tight" if isinstance(self._confidence, TightSet) else "paper"

    @property
    def forgive(self) -> bool:
        """Whether a flagged pair is tried again."""
        return self._detector is not None and bool(self._detector.forgive)
