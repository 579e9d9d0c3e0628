"""`python -m bench.compare [BASE]`: fail if the work tree is slower than a base commit.

Both versions run the work tree's workloads, in turns, and each keeps its least time: a busy spell slows both or
neither. A suspect is measured again in fresh processes, and is a regression only if it is slower every time.
"""

import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from fnmatch import fnmatch
from pathlib import Path

import click

from bench import workers
from bench.timing import SMALL, clocks, show_seconds
from bench.workers import OUTPUT, ROOT

TURNS, SECONDS_PER_TURN = (1, 0.0) if SMALL else (4, 0.05)
NOTICEABLE = 0.05 if SMALL else 0.0  # seconds; a single run of a tiny model is mostly noise


def git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        raise click.ClickException(f"git {' '.join(arguments)}: {done.stderr.strip()}")
    return done.stdout.strip()


def exported(base: str) -> Path:
    """A folder with that commit's package. It is kept, and with it the compiled kernels."""
    commit = git("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    folder = OUTPUT / "bases" / commit
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            git("archive", "--output", f"{scratch}/base.tar", commit, "fastolrm")
            with tarfile.open(f"{scratch}/base.tar") as archive:
                archive.extractall(f"{scratch}/base", filter="data")
            Path(scratch, "base").rename(folder)
    return folder


def measured(names: list[str], base: Path, turns: int) -> Iterator[tuple[str, float, float]]:
    """Each workload that the base can run, with its least times there and in the work tree."""
    with workers.worker(library=base) as before, workers.worker() as after:
        for name in names:
            after.submit(workers.checked, name).result()
            try:
                before.submit(workers.seconds, name, 0).result()
            except BrokenExecutor:
                raise click.ClickException("the base crashed, or cannot be imported") from None
            except Exception as error:  # the base may predate the feature
                click.echo(f"{name:44} skipped: on the base, {error!r}")
                continue
            sides = [before, after] * turns
            times = [side.submit(workers.seconds, name, SECONDS_PER_TURN).result() for side in sides]
            yield name, min(times[::2]), min(times[1::2])


def tracked() -> list[str]:
    from bench.workloads import TRACKED  # workers import this module too, before they choose their fastolrm

    return TRACKED


@click.command(help=__doc__)
@click.argument("base", required=False)
@click.option("--only", default="*", help="A pattern for the workloads, such as 'discounted/*'.")
@click.option("--factor", default=clocks.SLOWDOWN, show_default=True, help="How much slower counts as a regression.")
def main(base: str | None, only: str, factor: float) -> None:
    base = base or ("HEAD" if git("status", "--porcelain", "fastolrm") else "HEAD~1")
    folder, suspects = exported(base), [name for name in tracked() if fnmatch(name, only)]
    for attempt in range(1, clocks.ROUNDS + 1):
        click.echo(f"{'workload' if attempt == 1 else 'measured again':44} {base[:10]:>10} {'work tree':>10}  ratio")
        slower, n_compared = [], 0
        for name, before, after in measured(suspects, folder, TURNS * attempt):
            click.echo(f"{name:44} {show_seconds(before):>10} {show_seconds(after):>10}  {after / before:5.2f}")
            n_compared += 1
            if clocks.is_slower(before, after, factor, NOTICEABLE):
                slower.append(name)
        if not n_compared:
            raise click.ClickException(f"no workload matches {only!r} and runs on {base}")
        if not (suspects := slower):
            click.echo(f"No regression against {base}.")
            return
    sys.exit(f"More than {factor} times slower than {base}: {', '.join(suspects)}")


if __name__ == "__main__":
    main()
