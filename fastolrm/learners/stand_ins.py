"""Empty classes under the names that 0.1.0 pickled and that are gone, so that `pickle.load` reaches the migration."""

import sys
from types import ModuleType
from typing import Any


class Attributes:
    """Stands for an object."""


class Fields(tuple[Any, ...]):
    """Stands for a named tuple."""

    def __new__(cls, *fields: Any) -> "Fields":
        return super().__new__(cls, fields)


GONE = {
    ("fastolrm.backends.shared.learning", "Memory"): Fields,
    ("fastolrm.learners.average", "AveragePlan"): Fields,
    ("fastolrm.learners.episodic", "EpisodicPlan"): Fields,
    ("fastolrm.learners.estimates", "Estimates"): Attributes,
    ("fastolrm.learners.rows", "Rows"): Attributes,
    ("fastolrm.learners.tight", "TightSets"): Attributes,
}


def install() -> None:
    """Call it once the modules that still exist have been imported."""
    for (module, name), stand_in in GONE.items():
        setattr(sys.modules.setdefault(module, ModuleType(module)), name, stand_in)
