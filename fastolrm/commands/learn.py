"""`fastolrm learn`."""

import json
import os
import sys
import textwrap
from pathlib import Path
from typing import Any

import click

from fastolrm.commands.model_options import reward_model_option
from fastolrm.commands.set_options import SET_OPTIONS, set_flag, set_options, with_sets
from fastolrm.commands.state_options import typed_states
from fastolrm.environments import Environment
from fastolrm.environments.telling import TOLD
from fastolrm.experiments import catalogue
from fastolrm.experiments.sweep_results import LogAxes, Measure
from fastolrm.experiments.sweeps import sweep

COUNT = click.IntRange(1)
ENVIRONMENT_OPTIONS = ("start", "horizon", "restart", "adversary", "reward_model", "minimize", *SET_OPTIONS)


def _listed(title: str, *names: str) -> str:
    return textwrap.fill(f"{title}: {', '.join(names)}.", 76, subsequent_indent="  ", break_on_hyphens=False)


NAMES = f"""\b
{_listed("Learners", *catalogue.LEARNERS, "or MODULE.FACTORY for your own")}
{_listed("Environments", *catalogue.ENVIRONMENTS, "gym:NAME", "or a model file")}
{_listed("Adversaries", *catalogue.ADVERSARIES)}
Options follow a name: garnet:n_states=100,seed=1  switch:at=5000"""


@click.command(epilog=NAMES)
@click.option("--learner", "-l", "learners", multiple=True, required=True, metavar="NAME", help="Repeat for more.")
@click.option("--env", "-e", "environments", multiple=True, required=True, metavar="NAME", help="Repeat for more.")
@click.option(
    "--steps", type=float, default=100_000, show_default=True, metavar="N", help="Steps in a run, such as 1e6."
)
@click.option("--seeds", type=COUNT, default=10, show_default=True, metavar="N", help="Run the seeds 0 to N - 1.")
@click.option("--horizon", type=COUNT, metavar="T", help="Play episodes of T steps.")
@click.option("--restart", is_flag=True, help="Start the next episode as soon as one reaches a terminal state.")
@click.option("--start", metavar="STATES", help="A state, or a label or list to draw from; by default init, or 0.")
@click.option("--adversary", metavar="NAME", help="Who controls the pairs that have sets; by default nobody.")
@set_options
@reward_model_option
@click.option("--minimize", is_flag=True, help="Take the models' numbers for costs, even if they do not say so.")
@click.option("--told", type=click.Choice(TOLD), help="What every learner is told; by default the rewards.")
@click.option("--tell-transitions", is_flag=True, help="Short for --told everything.")
@click.option(
    "--plot",
    "plots",
    type=click.Choice(["expected_regret", "episode_return"]),
    multiple=True,
    help="Draw this too, to a file of that name.",
)
@click.option("--log", type=click.Choice(["x", "y", "xy"]), help="The logarithmic axes of the plots.")
@click.option("--points", type=COUNT, default=200, show_default=True, metavar="N", help="Points on each curve.")
@click.option("--workers", type=COUNT, metavar="N", help="Local processes; by default one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="sweep",
    show_default=True,
    help="The folder for results.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary as JSON.")
def learn(
    learners: tuple[str, ...],
    environments: tuple[str, ...],
    plots: tuple[Measure, ...],
    log: LogAxes | None,
    out: Path,
    as_json: bool,
    **options: Any,
) -> None:
    """Run learners in environments over many seeds, and report their regret, returns and flags.

    The folder gets curves.csv, flags.csv and regret.png. It also keeps each finished run, so the same command
    resumes a sweep that was stopped.
    """
    if any("." in learner.partition(":")[0] for learner in learners):
        sys.path.append(os.getcwd())  # where a user's own module is likeliest to be
    changes = {name: options.pop(name) for name in ENVIRONMENT_OPTIONS}
    built = {name: _environment(name, **changes) for name in environments}
    if "episode_return" in plots and not any(env.horizon or env.restart for env in built.values()):
        raise click.UsageError("--plot episode_return needs episodes: add --horizon or --restart")
    result = sweep(learners, built, folder=out / "runs", **options)
    result.to_csv(out / "curves.csv")
    result.flags_to_csv(out / "flags.csv")
    pictures: dict[Measure, str] = {measure: f"{measure}.png" for measure in ("regret", *plots)}
    for measure, name in pictures.items():
        result.plot(out / name, measure, log or "")
    if as_json:
        click.echo(json.dumps([row._asdict() for row in result.summary()]))
        return
    reused = f" ({result.n_reused:,} found there)" if result.n_reused else ""
    *files, last = "curves.csv", "flags.csv", *pictures.values()
    click.echo(f"{result}\n\nWrote {', '.join(files)} and {last} to {out}, from {len(result.runs):,} runs{reused}.")


def _environment(
    name: str,
    start: str | None,
    horizon: int | None,
    restart: bool,
    adversary: str | None,
    reward_model: str | None,
    minimize: bool,
    **sets: Any,
) -> Environment:
    if set_flag(sets) and adversary is None:
        raise click.UsageError(f"{set_flag(sets)} gives sets to an adversary, so it needs --adversary")
    plain = catalogue.environment(name, reward_model, None if start is None else lambda mdp: typed_states(mdp, start))
    mdp = with_sets(plain.mdp.as_costs() if minimize else plain.mdp, name, sets)
    if adversary is not None and not mdp.kinds.any():
        raise click.UsageError(f"{name} has no sets for an adversary to choose from: add --l1 R --support listed")
    opponent = plain.adversary if adversary is None else catalogue.adversary(adversary)
    return Environment(mdp, plain.start, horizon or plain.horizon, opponent, restart or plain.restart)
