"""The file in which `fastolrm bench` keeps its measurements, and what makes two of them comparable."""

import hashlib
import os
import platform
from pathlib import Path
from typing import Annotated, Any

import msgspec

from fastolrm.commands.value_digest import Digest
from fastolrm.formats.files import atomic_file, format_suffix, read_bytes

FORMAT, VERSION = "fastolrm bench", 1


class Record(msgspec.Struct):
    """The measurements of one model."""

    file: str
    sha256: str
    seconds: Annotated[float, msgspec.Meta(gt=0)]  # the least of the warm runs
    noise: Annotated[float, msgspec.Meta(ge=0)]  # how far their median was above that
    peak_bytes: Annotated[int, msgspec.Meta(ge=0)]
    iterations: int
    method: str
    values: Digest


class Header(msgspec.Struct):
    """The part that every version has."""

    format: str
    version: int


class Baseline(Header):
    fastolrm: str
    machine: str
    options: dict[str, Any]
    models: list[Record]


def read_header(path: Path) -> Header:
    try:
        header = msgspec.json.decode(read_bytes(path), type=Header)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not a baseline from fastolrm bench --save: {error}") from None
    if header.format != FORMAT:
        raise ValueError(f"{path} is not a baseline from fastolrm bench --save: its format is {header.format!r}")
    return header


def read_baseline(path: Path) -> Baseline:
    if (version := read_header(path).version) != VERSION:
        raise ValueError(f"{path} is a baseline of version {version}, and this fastolrm reads version {VERSION}")
    try:
        return msgspec.json.decode(read_bytes(path), type=Baseline)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"the baseline {path} is damaged: {error}") from None


def write_baseline(baseline: Baseline, path: Path) -> None:
    with atomic_file(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(baseline)) + b"\n")


def content_hash(path: Path) -> str:
    """Of the files' bytes, not of the model's arrays: those may change from one version of fastolrm to the next."""
    paths = [path]
    if format_suffix(path) == ".tra":
        from fastolrm.formats.prism import companions_of  # it loads Arrow

        for number, files in sorted(companions_of(path).items()):
            if not (number and "tra" in files):  # those are another model's, whose name ends in a digit
                paths += [file for suffix, file in sorted(files.items()) if suffix != "tra"]
    return hashlib.sha256(b"".join(hashlib.sha256(read_bytes(file)).digest() for file in paths)).hexdigest()


def this_machine() -> str:
    threads = os.environ.get("NUMBA_NUM_THREADS")
    cores = f"{os.cpu_count()} cores" + (f", NUMBA_NUM_THREADS={threads}" if threads else "")
    return f"{platform.system()} {platform.machine()}, {cores}"


def check_options(baseline: Baseline, options: dict[str, Any], path: Path) -> None:
    changed = [
        f"{flag} was {_shown(baseline.options.get(flag))} and is now {_shown(options.get(flag))}"
        for flag in baseline.options | options
        if baseline.options.get(flag) != options.get(flag)
    ]
    if changed:
        raise ValueError(f"{path} was made with other options: {'; '.join(changed)}")


def _shown(value: Any) -> str:
    return "not given" if value is None else "given" if value is True else str(value)


def record_of(baseline: Baseline, file: Path, sha256: str, path: Path) -> Record:
    """Models are matched by content, so a file may move or change its name."""
    for record in baseline.models:
        if record.sha256 == sha256:
            return record
    names = [record.file for record in baseline.models]
    if str(file) in names:
        raise ValueError(f"{file} has changed since {path} was made; --save a new baseline")
    raise ValueError(f"{path} was made with other models: it has {', '.join(names) or 'none'}, and not {file}")
