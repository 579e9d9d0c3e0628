"""Learners, the parts that they are made of, and the fixed policies that they are compared with."""

from fastolrm.learners.agent import Agent
from fastolrm.learners.average import OLRM2, UCRL2
from fastolrm.learners.baselines import FixedPolicy, Minimax, StandardRobust
from fastolrm.learners.clock import Clock
from fastolrm.learners.confidence import ConfidenceSet, TightSet
from fastolrm.learners.counts import Counts
from fastolrm.learners.detector import Detector
from fastolrm.learners.episodic import OLRM
from fastolrm.learners.epochs import EpochRule
from fastolrm.learners.explanations import Explanation
from fastolrm.learners.kl_ucrl import KLUCRL
from fastolrm.learners.learner import Learner
from fastolrm.learners.planner import Planner
from fastolrm.learners.psrl import PSRL
from fastolrm.learners.sliding_window import SlidingWindowUCRL2

__all__ = [
    "KLUCRL",
    "OLRM",
    "OLRM2",
    "PSRL",
    "UCRL2",
    "Agent",
    "Clock",
    "ConfidenceSet",
    "Counts",
    "Detector",
    "EpochRule",
    "Explanation",
    "FixedPolicy",
    "Learner",
    "Minimax",
    "Planner",
    "SlidingWindowUCRL2",
    "StandardRobust",
    "TightSet",
]
