"""`fastolrm bench`."""

import math
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import click

from fastolrm import __version__, timing
from fastolrm.backends import get_backend
from fastolrm.commands import baseline as stored
from fastolrm.commands.baseline import Baseline, Record
from fastolrm.commands.model_options import MODEL_FILE
from fastolrm.commands.solve_options import Problem, solve_options
from fastolrm.commands.value_digest import digest_of, movement

FEWEST_RUNS = 3
JITTER = 1e-4  # seconds; two processes differ by this much, however steady each one is
REGRESSION_STATUS = 3


class Regression(click.ClickException):
    exit_code = REGRESSION_STATUS


def _finite(context: click.Context, option: click.Parameter, value: float) -> float:
    if not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number")
    return value


@click.command()
@click.argument("files", metavar="FILE...", type=MODEL_FILE, nargs=-1, required=True)
@solve_options
@click.option("--save", type=click.Path(dir_okay=False, path_type=Path), metavar="JSON", help="Write a baseline.")
@click.option("--against", type=MODEL_FILE, metavar="JSON", help="Fail if slower than this baseline, or values moved.")
@click.option(
    "--factor",
    type=click.FloatRange(1),
    callback=_finite,
    default=timing.SLOWDOWN,
    show_default=True,
    metavar="F",
    help="How many times slower counts as a regression.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0),
    callback=_finite,
    default=1.0,
    show_default=True,
    metavar="S",
    help=f"How long to repeat each solve. It runs at least {FEWEST_RUNS} times.",
)
def bench(
    files: tuple[Path, ...], save: Path | None, against: Path | None, factor: float, seconds: float, **options: Any
) -> None:
    """Time the solves of your own models, and compare them with an earlier run.

    Each FILE is solved as by `fastolrm solve`, with the same options. The status is 3 after a regression.
    """
    if save is not None:
        _check_destination(save)
    given, hashes = _given(options), {file: stored.content_hash(file) for file in files}
    earlier = {} if against is None else _earlier_records(against, given, hashes)
    records, faults = [], []
    for file, sha256 in hashes.items():
        before = earlier.get(file)
        record = _measured(Problem(file, options).solve, file, sha256, seconds, before, factor)
        records.append(record)
        click.echo(f"{file}: {_summary(record)}")
        if before is not None:
            found = _faults(before, record, factor)
            faults += [f"{file}: {fault}" for fault in found]
            click.echo(f"  baseline: {_summary(before)}")
            click.echo(f"  {'; '.join(found) or f'{_ratio(before, record)}, and the values agree'}")
    if faults:
        raise Regression(f"regression against {against}: {'; '.join(faults)}" + f"; {save} is not written" * bool(save))
    if against is not None:
        click.echo(f"No regression against {against}.")
    if save is not None:
        baseline = Baseline(stored.FORMAT, stored.VERSION, __version__, stored.this_machine(), given, records)
        stored.write_baseline(baseline, save)
        click.echo(f"Wrote {save}")


def _check_destination(save: Path) -> None:
    """Models are JSON files too, and a slip of the hand must not replace one."""
    if not save.parent.is_dir():
        raise click.UsageError(f"--save: there is no folder {str(save.parent)!r}")
    if save.exists():
        try:
            stored.read_header(save)
        except ValueError:
            raise click.UsageError(f"--save would replace {save}, which is not a baseline") from None


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Only the options that were given, by their flags, so that baselines stay valid as options are added."""
    flags = {option.name: option.opts[0] for option in bench.params}
    given = {
        flags[name]: f"a file with the hash {stored.content_hash(value)}" if isinstance(value, Path) else value
        for name, value in options.items()
        if value is not None and value is not False
    }
    given = {flag: str(value) if value == math.inf else value for flag, value in given.items()}  # JSON has no inf
    given["--backend"] = get_backend(options["backend"]).name
    return given | ({"--maximize": True} if options["minimize"] is False else {})


def _earlier_records(path: Path, given: dict[str, Any], hashes: dict[Path, str]) -> dict[Path, Record]:
    baseline = stored.read_baseline(path)
    stored.check_options(baseline, given, path)
    records = {file: stored.record_of(baseline, file, sha256, path) for file, sha256 in hashes.items()}
    if baseline.machine != stored.this_machine():
        click.echo(f"Times may not compare: {path} is from {baseline.machine}, and this is {stored.this_machine()}.")
    if left_out := [record.file for record in baseline.models if record.sha256 not in hashes.values()]:
        click.echo(f"Not compared, though {path} has them: {', '.join(left_out)}")
    return records


def _measured(
    solve: Callable[[], Any], file: Path, sha256: str, budget: float, before: Record | None, factor: float
) -> Record:
    result = solve()  # not timed, as it may compile
    outcome = result.iterations, result.method, digest_of(result.lower, result.upper)
    del result
    peak = _peak_bytes(solve)
    for attempt in range(1, timing.ROUNDS + 1):
        times = timing.repeated(lambda: timing.once(solve)[0], budget * attempt, FEWEST_RUNS)
        record = Record(str(file), sha256, min(times), median(times) - min(times), peak, *outcome)
        if before is None or not _is_slower(before, record, factor):
            break
    return record


def _peak_bytes(solve: Callable[[], Any]) -> int:
    """Kernels allocate nothing, so tracemalloc sees their work arrays. It slows the solve, which is not timed."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        held = tracemalloc.get_traced_memory()[0]
        solve()
        return tracemalloc.get_traced_memory()[1] - held
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _is_slower(before: Record, after: Record, factor: float) -> bool:
    return timing.is_slower(before.seconds, after.seconds, factor, before.noise + JITTER)


def _faults(before: Record, after: Record, factor: float) -> list[str]:
    slowdown = f"slower, at {_ratio(before, after)}" if _is_slower(before, after, factor) else None
    return [fault for fault in (slowdown, movement(before.values, after.values)) if fault]


def _ratio(before: Record, after: Record) -> str:
    return f"{after.seconds / before.seconds:.2f} times the baseline's time"


def _summary(record: Record) -> str:
    memory = timing.show_number(record.peak_bytes / 1e6)
    return (
        f"{timing.show_seconds(record.seconds)}, {memory} MB at the peak, "
        f"{record.iterations:,} iterations, by {record.method}"
    )
