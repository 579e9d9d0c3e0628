"""Every public name explains itself to `help()`, in numpydoc's form and with an example that runs."""

import doctest
import importlib
import inspect
import pkgutil
from functools import cached_property

import pytest
from numpydoc.docscrape import NumpyDocString

import fastolrm
from fastolrm.docstrings import PLACEHOLDER

# The packages whose public names are checked. A name belongs to the package that defines it.
DOCUMENTED = ("analysis", "environments", "experiments", "formats", "learners", "model", "sets", "solvers")
# Users get these from the library, and never call their constructors.
NOT_CONSTRUCTED = {
    "MDP",
    "Result",
    "AverageResult",
    "StagedResult",
    "ValueResult",
    "Simulation",
    "RunResult",
    "SweepResult",
    "RewardlessMDP",
    "Counts",
    "Planner",
    "Explanation",
    "Agent",
}
MODULES = [module.name for module in pkgutil.walk_packages(fastolrm.__path__, "fastolrm.")]


def is_public(name, item):
    return not name.startswith("_") and ":meta private:" not in (inspect.getdoc(item) or "")


def public_names():
    """Functions, classes, methods and properties, each once. The site's reference pages show the same."""
    found = {}
    for package in (fastolrm, *(importlib.import_module(f"fastolrm.{name}") for name in DOCUMENTED)):
        for name in getattr(package, "__all__", ()):
            item = getattr(package, name)
            if callable(item) and item.__module__.split(".")[1] in DOCUMENTED and is_public(name, item):
                found[name] = item
    for owner, item in list(found.items()):
        for name, member in inspect.getmembers(item) if inspect.isclass(item) else ():
            is_ours = inspect.isroutine(member) and (getattr(member, "__module__", "") or "").startswith("fastolrm")
            is_wanted = is_ours or isinstance(member, property | cached_property)
            if is_wanted and is_public(name, member) and member not in found.values():
                found[f"{owner}.{name}"] = member
    return found


PUBLIC = public_names()
CALLABLE = [name for name, item in PUBLIC.items() if callable(item)]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_public_name_has_a_docstring():
    assert {"solve_average", "l1_maximum", "MDP.from_dense", "MDP.n_pairs", "ValueResult.value"} <= set(PUBLIC)
    texts = {name: inspect.getdoc(item) for name, item in PUBLIC.items()}
    assert [name for name, text in texts.items() if not text or PLACEHOLDER.search(text)] == []


@pytest.mark.parametrize("name", CALLABLE)
def test_parameters_and_results_are_described(name):
    item = PUBLIC[name]
    sections, signature = NumpyDocString(inspect.getdoc(item)), inspect.signature(item)
    expected = [] if name in NOT_CONSTRUCTED else [each for each in signature.parameters if each != "self"]
    described = [each.strip(" *\\") for entry in sections["Parameters"] for each in entry.name.split(",")]
    assert sorted(described) == sorted(expected)
    assert all(entry.type and entry.desc for part in ("Parameters", "Returns", "Raises") for entry in sections[part])
    assert sections["Returns"] or inspect.isclass(item) or signature.return_annotation in (None, "None")


@pytest.mark.parametrize("name", CALLABLE)
def test_the_example_runs_as_it_stands(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, None)
    assert not any(line.options.get(doctest.SKIP) for line in example.examples)
    result = doctest.DocTestRunner(verbose=False).run(example)
    assert result.failed == 0 < result.attempted


def test_the_examples_of_every_module_run():
    results = [doctest.testmod(importlib.import_module(name)) for name in MODULES]
    assert sum(result.failed for result in results) == 0 < sum(result.attempted for result in results)
