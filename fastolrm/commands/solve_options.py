"""The options of `solve` and `bench` that say what to solve, and the problem that they describe."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fastolrm import formats
from fastolrm.commands.model_options import action_labels_option, reward_model_option, table_options
from fastolrm.commands.set_options import SET_OPTIONS, set_options, with_sets
from fastolrm.commands.state_options import typed_states
from fastolrm.solvers.criteria.choice import CRITERIA, criterion_of
from fastolrm.solvers.criteria.criterion import Criterion

STATE_OPTIONS = "reach", "avoid", "unsafe", "until"
CRITERION_OPTIONS = *CRITERIA, "avoid", "missed"
READING_OPTIONS = "reward_model", "names", "columns", "sheet"
SOLVER_OPTIONS = "optimistic", "minimize", "tol", "backend"
OPTIONS = (
    click.option("--average", is_flag=True, help="The long-run reward per step."),
    click.option("--discount", type=click.FloatRange(0, 1), metavar="D", help="The discounted total reward."),
    click.option(
        "--horizon", type=click.IntRange(0), metavar="T", help="The total over T steps; or limits another criterion."
    ),
    click.option(
        "--reach", metavar="STATES", help="The probability of reaching a label, or states such as 3,7 or worn."
    ),
    click.option("--avoid", metavar="STATES", help="States that end --reach in failure."),
    click.option("--unsafe", "--safety", metavar="STATES", help="The probability of never entering these states."),
    click.option("--total", is_flag=True, help="The undiscounted total reward."),
    click.option("--until", metavar="STATES", help="Where --total stops."),
    click.option(
        "--missed", type=click.Choice(["infinite", "free"]), help="What play totals if it may never get to --until."
    ),
    set_options,
    click.option("--optimistic", is_flag=True, help="Nature helps the agent. By default it works against it."),
    click.option("--minimize/--maximize", default=None, help="The agent's aim. By default it minimises only costs."),
    reward_model_option,
    action_labels_option,
    table_options,
    click.option("--tol", type=click.FloatRange(0, min_open=True), metavar="E", help="The largest error in any value."),
    click.option("--backend", type=click.Choice(["numba", "reference"]), help="Compiled kernels, or plain Python."),
)


def solve_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


class Problem:
    """A model file with its sets, and what to solve it for. `options` holds a value for each of `solve_options`."""

    def __init__(self, file: Path, options: dict[str, Any]) -> None:
        def some(names: tuple[str, ...]) -> dict[str, Any]:
            return {name: options[name] for name in names}

        typed = some(CRITERION_OPTIONS)
        self.as_typed = _criterion(typed)  # it describes itself in the user's words
        self.loaded = formats.read_model(file, rewards=self.as_typed.uses_rewards, **some(READING_OPTIONS))
        self.mdp = with_sets(self.loaded.mdp, file, some(SET_OPTIONS))
        states = {name: typed_states(self.mdp, typed[name]) for name in STATE_OPTIONS if typed[name] is not None}
        self._criterion, self._settings = _criterion(typed | states), some(SOLVER_OPTIONS)

    def solve(self) -> Any:
        return self._criterion.solve(self.mdp, **self._settings)


def _criterion(options: dict[str, Any]) -> Criterion:
    if options["until"] is not None and not options["total"]:
        raise click.UsageError("--until needs --total")
    if options["discount"] == 1 and options["horizon"] is None:
        raise click.UsageError("--discount must be below 1; for undiscounted rewards use --total or --average")
    try:
        criterion = criterion_of(options, "--{}")
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    if criterion is None:
        raise click.UsageError("choose one of --average, --discount, --horizon, --reach, --unsafe and --total")
    return criterion
