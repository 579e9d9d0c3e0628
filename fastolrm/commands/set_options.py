"""The options that put a set around each distribution of a model, such as --l1 and --support."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from fastolrm.model import MDP, kinds, sets


class SetOption(NamedTuple):
    ball: Callable[..., Any]
    help: str
    needs: tuple[str, ...] = ()  # further options, which become the ball's next arguments
    allows: tuple[str, ...] = ()
    largest: float | None = None


class _Size(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if np.isnan(size := super().convert(value, param, ctx)):  # which passes every test of a range
            self.fail(f"{value} is not a number.", param, ctx)
        return size


BALLS = {
    "l1": SetOption(
        sets.L1Ball, "Let nature move each distribution by R in L1 norm.", ("support",), ("weights", "per_state")
    ),
    "linf": SetOption(sets.LinfBall, "Let it move each probability by R."),
    "contamination": SetOption(
        sets.Contamination, "Let it replace the share R of each distribution.", ("support",), largest=1
    ),
    "kl": SetOption(sets.KLBall, "Let it choose any p with KL(p, nominal) up to R.", (), ("per_state",)),
    "likelihood": SetOption(sets.LikelihoodBall, "Let it choose any p with KL(nominal, p) up to R.", ("support",)),
    "chi_square": SetOption(sets.ChiSquareBall, "Let it choose any p with a chi-square divergence up to R."),
    "wasserstein": SetOption(sets.WassersteinBall, "Let it carry mass over a mean distance of R.", ("positions",)),
}
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
ARGUMENTS: dict[str, dict[str, Any]] = {
    "support": {"type": click.Choice(["listed", "all"]), "help": "The successors to which nature may move mass."},
    "weights": {"type": FILE, "help": "For --l1: a text file with each state's weight on a line."},
    "positions": {"type": FILE, "help": "For --wasserstein: a text file with each state's coordinates on a line."},
    "per_state": {"is_flag": True, "default": None, "help": "For --l1 or --kl: a state's actions share the radius."},
}
EXAMPLES = {"support": "listed", "positions": "places.csv"}
SET_OPTIONS = (*BALLS, *ARGUMENTS)
REPLACEABLE = kinds.POINT, kinds.L1_LISTED, kinds.L1_ALL


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def set_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, settings in reversed(ARGUMENTS.items()):
        command = click.option(_flag(name), **settings)(command)
    for name, option in reversed(BALLS.items()):
        command = click.option(_flag(name), type=_Size(0, option.largest), metavar="R", help=option.help)(command)
    return command


def set_flag(given: dict[str, Any]) -> str | None:
    """The option that names a set, if one does."""
    return next((_flag(name) for name in BALLS if given[name] is not None), None)


def with_sets(mdp: MDP, source: object, given: dict[str, Any]) -> MDP:
    """`given` holds the value of each of SET_OPTIONS."""
    names = [name for name in BALLS if given[name] is not None]
    if len(names) > 1:
        raise click.UsageError(f"{' and '.join(map(_flag, names))} name different sets: choose one")
    for argument in ARGUMENTS:
        users = [name for name, option in BALLS.items() if argument in option.needs + option.allows]
        is_missing = given[argument] is None and names and argument in BALLS[names[0]].needs
        if is_missing or (given[argument] is not None and not names and argument in EXAMPLES):
            flags = _flag((names or users)[0]), _flag(argument)
            example = f"{flags[0]} 0.2 {flags[1]} {EXAMPLES[argument]}"
            raise click.UsageError(f"{flags[0]} and {flags[1]} go together, as in {example}")
        if given[argument] is not None and not set(names) & set(users):
            raise click.UsageError(f"{_flag(argument)} is only for {', '.join(map(_flag, users))}")
    if not names:
        return mdp
    option = BALLS[names[0]]
    if mdp.per_state or not np.isin(mdp.kinds, REPLACEABLE if names == ["l1"] else kinds.POINT).all():
        raise click.UsageError(f"{_flag(names[0])} would discard the uncertainty sets that {source} already has")
    arguments = [given[name] for name in option.needs + option.allows if name != "per_state"]
    arguments = [_numbers(value) if isinstance(value, Path) else value for value in arguments]
    ball = option.ball(given[names[0]], *arguments)
    return mdp.with_uncertainty(sets.PerState(ball) if given["per_state"] else ball)


def _numbers(path: Path) -> Any:
    """One row per line, split at commas or spaces. A single column is a vector."""
    try:
        lines = path.read_text("utf-8-sig").replace(",", " ").splitlines()
        table = np.array([[float(cell) for cell in line.split()] for line in lines if line.strip()])
    except ValueError:
        raise click.UsageError(f"{path} must hold only numbers, equally many on each line") from None
    return table[:, 0] if table.shape[1:] == (1,) else table
