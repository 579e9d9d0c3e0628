"""The versions of our own formats, JSON and .npz."""

from collections.abc import Collection
from pathlib import Path

from fastolrm.formats.files import located
from fastolrm.model import Layout
from fastolrm.model.repeats import has_repeats
from fastolrm.sets.registry import (
    present,
)

FIRST_VERSION = 1
LATEST_VERSION = 2  # adds the flags, names, outcomes that share a successor, and more kinds of set
FLAGS = ("costs", "pessimistic_rewards", "per_state")  # a reader of version 1 would miss what they change


def flags_of(model: object) -> dict[str, bool]:
    """The flags that are set in a layout or a JSON document."""
    return {flag: True for flag in FLAGS if getattr(model, flag)}


def version_for(layout: Layout) -> int:
    """The oldest version that holds the model, so that as many releases as possible can read it."""
    is_newer = flags_of(layout) or layout.state_names or layout.action_names or has_repeats(layout)
    is_newer = is_newer or layout.own_zeros is not None
    return max([LATEST_VERSION if is_newer else FIRST_VERSION, *(kind.first_version for kind in present(layout.kinds))])


def check_version(path: Path, version: object, flags: Collection[str] = ()) -> None:
    if version not in range(FIRST_VERSION, LATEST_VERSION + 1):
        cause = f"format version {version} is unknown: this fastolrm reads versions {FIRST_VERSION} to {LATEST_VERSION}"
        raise located(path, None, cause)
    if flags and version == FIRST_VERSION:
        raise located(path, None, f"{min(flags)} needs format version {LATEST_VERSION}, not {version}")
