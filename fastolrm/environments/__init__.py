"""Simulators, adversaries and example models."""

from fastolrm.environments.adversaries import Adversary, BaitAndSwitch, RandomMembers, Schedule, WorstReply
from fastolrm.environments.environment import Environment
from fastolrm.environments.examples import (
    controlled_queue,
    garnet,
    grid_world,
    machine_replacement,
    riverswim,
    torus,
)
from fastolrm.environments.paper import paper_example
from fastolrm.environments.telling import RewardlessMDP

__all__ = [
    "Adversary",
    "BaitAndSwitch",
    "Environment",
    "RandomMembers",
    "RewardlessMDP",
    "Schedule",
    "WorstReply",
    "controlled_queue",
    "garnet",
    "grid_world",
    "machine_replacement",
    "paper_example",
    "riverswim",
    "torus",
]
