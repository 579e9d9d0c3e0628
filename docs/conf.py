"""The settings of the manual's site, which `make docs` builds with Sphinx. Nothing in it needs the network."""

import re
from importlib import import_module
from pathlib import Path

import fastolrm

project, release = "fastolrm", fastolrm.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = exclude_patterns = ["_templates"]
html_theme, html_title = "furo", f"fastolrm {release}"
html_static_path, html_css_files = ["_static"], ["manual.css"]
html_show_copyright = html_copy_source = False
myst_heading_anchors = 4  # the anchors that GitHub gives, so that the same links work in both places
smartquotes = False  # it would turn --option into a dash

default_role = "py:obj"  # `name` in a docstring links to that name's page, if it has one
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_member_order = "groupwise"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

# Each public name gets a page, under the title of the package that defines it.
SECTIONS = {
    "model": "Models",
    "sets": "Uncertainty sets",
    "formats": "Files",
    "solvers": "Solvers and results",
    "analysis": "What a policy does",
    "learners": "Agents",
    "environments": "Environments and adversaries",
    "experiments": "Runs and sweeps",
}
ABSOLUTE = re.compile(r"\|(?=\S)([^|]+)(?<=\S)\|")
INTRODUCTION = """Reference
=========

One page for each public name, made from its docstring; ``help()`` shows the same text. :doc:`../api` is the overview.
"""


def public_names() -> dict[str, list[str]]:
    """By package, the shortest path to each name in an `__all__`."""
    found = {}
    for module in (fastolrm, *(import_module(f"fastolrm.{package}") for package in SECTIONS)):
        for name in getattr(module, "__all__", ()):
            item = getattr(module, name)
            if getattr(item, "__module__", "").startswith("fastolrm.") and ":meta private:" not in (item.__doc__ or ""):
                found.setdefault(item, f"{module.__name__}.{name}")
    by_package = {package: [] for package in SECTIONS}
    for item, path in found.items():
        by_package[item.__module__.split(".")[1]].append(path)
    return by_package


def write_reference_index() -> None:
    parts = [INTRODUCTION]
    for package, paths in public_names().items():
        title, entries = SECTIONS[package], "".join(f"   ~{path}\n" for path in paths)
        parts.append(f"{title}\n{'-' * len(title)}\n\n.. autosummary::\n   :toctree:\n   :nosignatures:\n\n{entries}")
    index = Path(__file__).parent / "reference" / "index.rst"
    index.parent.mkdir(exist_ok=True)
    index.write_text("\n".join(parts), "utf-8")


def keep_absolute_values(app, what, name, item, options, lines: list[str]) -> None:
    """reStructuredText takes |x| for a substitution, so the site gets the mathematical bar in its place."""
    lines[:] = [line if line.lstrip().startswith((">>>", "...")) else ABSOLUTE.sub(r"∣\1∣", line) for line in lines]


def setup(app) -> None:
    app.connect("autodoc-process-docstring", keep_absolute_values)


write_reference_index()
