"""`fastolrm solve`."""

from pathlib import Path
from typing import Any

import click

from fastolrm.commands.model_options import MODEL_FILE, reading_notes
from fastolrm.commands.solve_options import Problem, solve_options
from fastolrm.commands.solve_report import json_report, text_report
from fastolrm.timing import once


@click.command()
@click.argument("file", type=MODEL_FILE)
@solve_options
@click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="CSV", help="Write the whole table to a file."
)
def solve(file: Path, as_json: bool, out: Path | None, **options: Any) -> None:
    """Find the optimal values and policy of a model file.

    FILE is .json, .npz, a table (.csv, .xlsx, .parquet), or PRISM's or Storm's (.tra, .drn, .umb). It may end in .gz
    or .xz.
    """
    _check_output(out, file)
    problem = Problem(file, options)
    mdp, described = problem.mdp, problem.as_typed
    seconds, result = once(problem.solve)
    if out is not None:
        from fastolrm.formats.csv_output import save_frame  # it loads Arrow

        save_frame(result.to_frame() if described.horizon is None else result.to_frame(None), out)
    if as_json:
        click.echo(json_report(mdp, result, seconds))
        return
    aim = "Least" if result.direction(described.uses_rewards) else "Greatest"
    meaning = described.describe("cost" if mdp.costs else "reward")
    case = "" if not mdp.kinds.any() else ", in the best case" if options["optimistic"] else ", in the worst case"
    click.echo(text_report(file, mdp, reading_notes(problem.loaded), f"{aim} {meaning}{case}", result, out))


def _check_output(out: Path | None, file: Path) -> None:
    """Before the solve, which may be long."""
    if out is None:
        return
    if out.exists() and out.samefile(file):
        raise click.UsageError("--out is the model's own file; choose another name")
    if out.suffix.lower() != ".csv":
        raise click.UsageError(f"--out writes CSV, so its name must end in .csv, not {out.name!r}")
    if not out.parent.is_dir():
        raise click.UsageError(f"--out: there is no folder {str(out.parent)!r}")
