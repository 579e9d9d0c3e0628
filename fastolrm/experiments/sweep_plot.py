"""A mean over seeds against steps, with confidence bands."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

MOST_COLUMNS, N_COLOURS = 3, 10
DASHES = ("-", "--", ":", "-.", (0, (6, 4)))


def band_figure(bands: Mapping[tuple[str, str], Any], label: str, title: str, log: str) -> Figure:
    """From a band for each (learner, environment). A learner looks the same in every panel."""
    learners, places = (list(dict.fromkeys(names)) for names in zip(*bands, strict=True))
    n_columns = min(len(places), MOST_COLUMNS)
    n_rows = -(-len(places) // n_columns)
    figure = Figure(figsize=(2 + 4.4 * n_columns, 0.8 + 3.4 * n_rows), layout="constrained")
    lines, first = {}, int(bool(log))  # a logarithmic axis has no room for the origin
    for panel, place in enumerate(places):
        axes, is_positive = figure.add_subplot(n_rows, n_columns, panel + 1), True
        for number, learner in enumerate(learners):
            times, mean, margin = (curve[first:] for curve in bands[learner, place])
            colour, shown = f"C{number % N_COLOURS}", ~np.isnan(mean)
            x, y, reach = times[shown], mean[shown], margin[shown]
            # Dashes also tell apart curves that coincide.
            (lines[learner],) = axes.plot(x, y, color=colour, linestyle=DASHES[number % len(DASHES)])
            axes.fill_between(x, y - reach, y + reach, color=colour, alpha=0.2, linewidth=0)
            is_positive = is_positive and len(y) > 0 and y.min() > 0
        axes.set_title(place, parse_math=False, fontsize=11)
        axes.set(xlabel="Step", ylabel="" if panel % n_columns else label, xscale="log" if "x" in log else "linear")
        if "y" in log:
            axes.set_yscale("log" if is_positive else "symlog")
        axes.set_xlim(None if "x" in log else 0, times[-1])
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    legend = figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=n_columns + 1, title=title, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
