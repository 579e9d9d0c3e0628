"""A mean over seeds against steps, with confidence bands."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

MOST_COLUMNS, N_COLOURS = 3, 10
LOG_MARGIN = 0.9  # a logarithmic axis starts just before the first point
DASHES = ("-", "--", ":", "-.", (0, (6, 4)))


def band_figure(bands: Mapping[tuple[str, str], Any], label: str, title: str, log: str) -> Figure:
    """From a band for each (learner, environment). A learner looks the same in every panel."""
    learners, places = (list(dict.fromkeys(names)) for names in zip(*bands, strict=True))
    n_columns = min(len(places), MOST_COLUMNS)
    n_rows = -(-len(places) // n_columns)
    figure = Figure(figsize=(2 + 4.4 * n_columns, 0.8 + 3.4 * n_rows), layout="constrained")
    lines, first = {}, int(bool(log))  # a logarithmic axis has no room for the origin
    for panel, place in enumerate(places):
        axes = figure.add_subplot(n_rows, n_columns, panel + 1, xscale="log" if "x" in log else "linear")
        if "y" in log:
            means = np.array([bands[learner, place].mean[first:] for learner in learners])
            axes.set_yscale("log" if (means > 0).any() and not (means <= 0).any() else "symlog")
        for number, learner in enumerate(learners):
            times, mean, margin = (curve[first:] for curve in bands[learner, place])
            colour, shown = f"C{number % N_COLOURS}", ~np.isnan(mean)
            x, y, reach = times[shown], mean[shown], margin[shown]
            # Dashes also tell apart curves that coincide.
            (lines[learner],) = axes.plot(x, y, color=colour, linestyle=DASHES[number % len(DASHES)])
            axes.fill_between(x, y - reach, y + reach, color=colour, alpha=0.2, linewidth=0)
        axes.set_title(place, parse_math=False, fontsize=11)
        left = LOG_MARGIN * times[0] if "x" in log else 0
        axes.set(xlabel="Step", xlim=(left, times[-1]), ylabel="" if panel % n_columns else label)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    legend = figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=n_columns + 1, title=title, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
