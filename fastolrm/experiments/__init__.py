"""Runs, sweeps over seeds, and plots."""

from fastolrm.experiments.run_results import RunResult
from fastolrm.experiments.runs import run
from fastolrm.experiments.sweep_results import SweepResult
from fastolrm.experiments.sweeps import sweep

__all__ = ["RunResult", "SweepResult", "run", "sweep"]
