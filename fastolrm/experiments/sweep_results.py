"""What a sweep gives: its runs, their means with confidence intervals, tidy tables and a plot."""

import csv
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from fastolrm.environments.telling import Told
from fastolrm.experiments.run_results import RunResult
from fastolrm.formats.files import atomic_file
from fastolrm.model.ragged import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Measure = Literal["regret", "expected_regret", "episode_return"]
LogAxes = Literal["", "x", "y", "xy"]
MEASURES = {
    "regret": "Regret against the minimax value",
    "expected_regret": "Expected regret (sum of gaps)",
    "episode_return": "Return of an episode",
}
TOLD_IN_WORDS = {
    "nothing": "nothing: no rewards, no transitions",
    "rewards": "the rewards",
    "supports": "the rewards and the supports",
    "everything": "everything: the whole model",
}
CONFIDENCE = 0.95
FINAL_SHARE = 0.1  # of a run's steps, for its final return
ROUNDING = 1e-9  # what adding up a long run's rewards can leave, relative to their total
FORMULA_STARTS = ("=", "+", "-", "@")


class RunKey(NamedTuple):
    """The labels and the seed of a run in a sweep."""

    learner: str
    environment: str
    seed: int

    def __str__(self) -> str:
        return f"{self.learner} in {self.environment}, seed {self.seed}"


class Band(NamedTuple):
    """A mean over seeds, with Student's 95% interval for it.

    Attributes
    ----------
    times, mean, margin : ndarray
        After times[i] steps the mean is mean[i] ± margin[i]. The mean is NaN where no seed has a value, and the margin
        where fewer than two have.
    """

    times: Array
    mean: Array
    margin: Array


class Summary(NamedTuple):
    """Means over the seeds of one learner in one environment. A mean that no run has a value for is None.

    Attributes
    ----------
    learner, environment : str
    runs : int
    total_reward : float
        In a model of costs this is a cost, and so are the returns.
    regret, expected_regret : float
    regret_margin, expected_regret_margin : float or None
        Half the width of the 95% interval; None with one seed.
    runs_with_flags : int
    first_flag : float or None
        The median step of the first flag, over the runs that have one.
    episodes : float or None
        The number that a run completed.
    episode_return, final_return : float or None
        A run's mean return over all its episodes, and over those that ended in its last tenth.
    told : str or None
    """

    learner: str
    environment: str
    runs: int
    total_reward: float
    regret: float
    regret_margin: float | None
    runs_with_flags: int
    first_flag: float | None
    expected_regret: float | None = None
    expected_regret_margin: float | None = None
    episodes: float | None = None
    episode_return: float | None = None
    final_return: float | None = None
    told: Told | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SweepResult:
    """What `sweep` returns. It prints as a table.

    Attributes
    ----------
    runs : dict
        `runs[learner, environment, seed]` is a `RunResult`.
    n_reused : int
        How many of them came from the sweep's folder.
    told : str or None
        What every learner was told; None if that is not known.

    Examples
    --------
    >>> import fastolrm as fo
    >>> runs = {("a", "b", seed): fo.RunResult([0, 10], [0.0, seed], 1.0, {}) for seed in (2, 4)}
    >>> fo.SweepResult(runs).band("a", "b").mean
    array([0., 7.])
    """

    runs: dict[RunKey, RunResult]
    n_reused: int = 0
    told: Told | None = None

    def __post_init__(self) -> None:
        vars(self)["runs"] = {RunKey(*key): result for key, result in self.runs.items()}

    def _grouped(self) -> dict[tuple[str, str], list[RunResult]]:
        groups: dict[tuple[str, str], list[RunResult]] = {}
        for key, result in self.runs.items():
            groups.setdefault((key.learner, key.environment), []).append(result)
        return groups

    def band(self, learner: str, environment: str, measure: Measure = "regret") -> Band:
        """The mean over seeds at each point of the curves, with its interval.

        Parameters
        ----------
        learner, environment : str
            Labels, as in `runs`.
        measure : {"regret", "expected_regret", "episode_return"}, default "regret"
            The last is a run's mean return over the episodes that ended since the point before.

        Returns
        -------
        Band
            The times, the means and their margins.

        Examples
        --------
        >>> import fastolrm as fo
        >>> run = fo.RunResult([0, 10], [0.0, 4.0], 1.0, {(2, 0): 7})
        >>> result = fo.SweepResult({("a", "b", 0): run})
        >>> result.band("a", "b").mean
        array([0., 6.])
        """
        return _band(self._grouped()[learner, environment], measure)

    def summary(self) -> list[Summary]:
        """The rows of the table.

        Returns
        -------
        list of Summary
            One for each learner in each environment.

        Examples
        --------
        >>> import fastolrm as fo
        >>> run = fo.RunResult([0, 10], [0.0, 4.0], 1.0, {(2, 0): 7})
        >>> result = fo.SweepResult({("a", "b", 0): run})
        >>> result.summary()[0].regret
        6.0
        """
        return [self._summary(names, results) for names, results in self._grouped().items()]

    def _summary(self, names: tuple[str, str], results: list[RunResult]) -> Summary:
        regret, expected = _band(results, "regret"), _band(results, "expected_regret")
        firsts = [min(result.flagged.values()) for result in results if result.flagged]
        times = results[0].times
        late = times.searchsorted((1 - FINAL_SHARE) * times[-1], "right") - 1
        episodes = _mean([_or_nan(result, result.episode_curve)[-1] for result in results])
        whole, final = (_mean([_mean_returns(result, [point, -1])[0] for result in results]) for point in (0, late))
        return Summary(
            *names,
            runs=len(results),
            total_reward=float(np.mean([result.total_reward for result in results])),
            regret=float(regret.mean[-1]),
            regret_margin=_or_none(regret.margin[-1]),
            runs_with_flags=len(firsts),
            first_flag=float(np.median(firsts)) if firsts else None,
            expected_regret=_or_none(expected.mean[-1]),
            expected_regret_margin=_or_none(expected.margin[-1]),
            episodes=episodes,
            episode_return=whole,
            final_return=final,
            told=self.told,
        )

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write one row for each point of each run. A cell with no value is empty.

        Parameters
        ----------
        path : path
            Its columns `flags` and `episodes` count those so far, and `episode_return` is as in `band`.

        Examples
        --------
        >>> import fastolrm as fo
        >>> run = fo.RunResult([0, 10], [0.0, 4.0], 1.0, {(2, 0): 7})
        >>> result = fo.SweepResult({("a", "b", 0): run})
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.to_csv(path := pathlib.Path(folder, "curves.csv"))
        ...     print(path.read_text().splitlines()[-1])
        a,b,0,10,4.0,6.0,1,,,,
        """
        curves = ["step", "total_reward", "regret", "flags", "expected_regret", "episodes", "episode_return"]
        _write_csv(path, [*RunKey._fields, *curves, "told"], self._points())

    def _points(self) -> Iterator[tuple[Any, ...]]:
        for key, result in self.runs.items():
            flags = np.searchsorted(sorted(result.flagged.values()), result.times, side="right")
            regret, expected, returns = (_curve(result, measure) for measure in MEASURES)
            episodes, labels = _or_nan(result, result.episode_curve), _cells(key)
            columns = result.times, result.reward_curve, regret, flags, expected, episodes, returns
            cells = (np.where(np.isnan(column), None, column).tolist() for column in columns)  # type: ignore[call-overload]
            yield from ((*labels, *row, self.told) for row in zip(*cells, strict=True))

    def flags_to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write one row for each flag.

        Parameters
        ----------
        path : path
            The file to write.

        Examples
        --------
        >>> import fastolrm as fo
        >>> run = fo.RunResult([0, 10], [0.0, 4.0], 1.0, {(2, 0): 7})
        >>> result = fo.SweepResult({("a", "b", 0): run})
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     result.flags_to_csv(path := pathlib.Path(folder, "flags.csv"))
        ...     print(path.read_text().splitlines()[-1])
        a,b,0,2,0,7
        """
        rows = (
            (*_cells(key), *map(_cell, pair), step)
            for key, run in self.runs.items()
            for pair, step in run.flagged.items()
        )
        _write_csv(path, [*RunKey._fields, "state", "action", "step"], rows)

    def plot(
        self, path: str | os.PathLike[str] | None = None, measure: Measure = "regret", log: LogAxes = ""
    ) -> "Figure":
        """Draw each learner's mean with its band, in one panel for each environment.

        Parameters
        ----------
        path : path, optional
            Where to save the figure.
        measure : {"regret", "expected_regret", "episode_return"}, default "regret"
            As in `band`.
        log : {"", "x", "y", "xy"}, default ""
            The logarithmic axes. If a panel has a mean that is not positive, its y axis is linear around 0.

        Returns
        -------
        matplotlib.figure.Figure
            Its legend says what the learners were told.

        Raises
        ------
        ValueError
            If no run has this measure.

        Examples
        --------
        >>> import fastolrm as fo
        >>> run = fo.RunResult([0, 10], [0.0, 4.0], 1.0, {(2, 0): 7})
        >>> result = fo.SweepResult({("a", "b", 0): run})
        >>> result.plot(log="xy").axes[0].get_yscale()
        'log'
        """
        from fastolrm.experiments.sweep_plot import band_figure

        if not isinstance(log, str) or log not in get_args(LogAxes):
            raise ValueError(f'log must be "", "x", "y" or "xy", not {log!r}')
        bands = {names: _band(results, measure) for names, results in self._grouped().items()}
        if all(np.isnan(band.mean).all() for band in bands.values()):
            raise ValueError(f"no run has an {measure} to plot")
        title = "\n".join(["Mean over seeds, with its 95% interval", *self._told_lines()])
        figure = band_figure(bands, MEASURES[measure], title, log)
        if path is not None:
            with atomic_file(Path(path)) as file:
                figure.savefig(file, format=Path(path).suffix[1:] or "png", dpi=130)
        return figure

    def _told_lines(self) -> list[str]:
        return [] if self.told is None else [f"Learners were told {TOLD_IN_WORDS[self.told]}"]

    def __repr__(self) -> str:
        units = {"cost" if result.costs else "reward" for result in self.runs.values()}
        total, rows = f"total {' or '.join(sorted(units, reverse=True))}", self.summary()
        columns = {
            "environment": [row.environment for row in rows],
            "learner": [row.learner for row in rows],
            total: [_number(row.total_reward) for row in rows],
            "regret (95%)": [_interval(row.regret, row.regret_margin, row.total_reward) for row in rows],
            "expected regret": [
                _interval(row.expected_regret, row.expected_regret_margin, row.total_reward) for row in rows
            ],
            "episodes": [_number(row.episodes) if row.episodes else "" for row in rows],
            "final return": ["" if row.final_return is None else _number(row.final_return) for row in rows],
            "runs with flags": [f"{row.runs_with_flags} of {row.runs}" for row in rows],
            "first flag": ["" if row.first_flag is None else f"{row.first_flag:,.0f}" for row in rows],
        }
        shown = [[title, *cells] for title, cells in columns.items() if any(cells)]
        formats = [f"{'<' if i < 2 else '>'}{max(map(len, column))}" for i, column in enumerate(shown)]
        lines = ["  ".join(map(format, line, formats)).rstrip() for line in zip(*shown, strict=True)]
        return "\n".join([*lines, *self._told_lines()])


def _or_nan(result: RunResult, curve: Array | None) -> Array:
    return np.full(len(result.times), np.nan) if curve is None else curve


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _mean_returns(result: RunResult, points: list[int] | slice) -> Array:
    """Of the episodes that ended between each two of these points, or NaN if none did."""
    sums, counts = (np.diff(_or_nan(result, curve)[points]) for curve in (result.return_curve, result.episode_curve))
    return sums / np.where(counts > 0, counts, np.nan)


def _curve(result: RunResult, measure: str) -> Array:
    if not isinstance(measure, str) or measure not in MEASURES:
        raise ValueError(f"measure must be one of {', '.join(map(repr, MEASURES))}, not {measure!r}")
    if measure == "episode_return":
        return np.append(np.nan, _mean_returns(result, slice(None)))
    return _or_nan(result, result.regret_curve if measure == "regret" else result.expected_regret_curve)


def _mean(values: list[float]) -> float | None:
    present = [value for value in values if not np.isnan(value)]
    return float(np.mean(present)) if present else None


def _band(results: list[RunResult], measure: str) -> Band:
    from scipy.special import stdtrit

    curves = np.array([_curve(result, measure) for result in results])
    n = np.count_nonzero(~np.isnan(curves), axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.nansum(curves, axis=0) / n
        variance = np.nansum((curves - mean) ** 2, axis=0) / (n - 1)
        return Band(results[0].times, mean, stdtrit(n - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance / n))


def _interval(mean: float | None, margin: float | None, beside: float) -> str:
    return " ± ".join(_number(amount, beside) for amount in (mean, margin) if amount is not None)


def _number(value: float, beside: float = 0.0) -> str:
    if abs(value) < ROUNDING * abs(beside):
        return "0"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cells(key: RunKey) -> tuple[Any, ...]:
    return *map(_cell, key[:2]), key.seed


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from reading text as a formula."""
    return "'" + value if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS) else value


def _write_csv(path: str | os.PathLike[str], header: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    with atomic_file(Path(path)) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(header)
        writer.writerows(rows)
        text.detach()  # flushes, and leaves the file open for its owner
