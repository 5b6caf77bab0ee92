"""A comparison's images side by side, above its error distributions. Needs the `plot` extra."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dfl_daemon.learning.accuracy import Score
from dfl_daemon.pictures.canvas import TRACKS, draw_cells, draw_site, new_figure
from dfl_daemon.pictures.stills import true_spots
from dfl_daemon.research.comparison import Trial
from dfl_daemon.research.methods import METHODS, Method
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import Grid

CURVES_IN = 3.2
LEAST_PANELS = 3  # for the width that the curves and their legend need
SHARES = np.linspace(0, 1, 501)
COLOURS = dict(zip(METHODS.values(), TRACKS, strict=False))


def comparison_picture(config: Config, grid: Grid, scores: Mapping[Method, Score], shown: Trial) -> Figure:
    """`shown` is the round whose images are drawn."""
    figure = new_figure(config, max(len(scores), LEAST_PANELS), 3.2, 1.3 + CURVES_IN)
    rows = figure.add_gridspec(2, height_ratios=[figure.get_figheight() - CURVES_IN, CURVES_IN])
    top = rows[0].subgridspec(1, len(scores))
    for place, (method, estimate) in enumerate(shown.estimates.items()):
        axes, image = figure.add_subplot(top[place]), estimate.image
        values = np.full(len(grid.centres_m), np.nan) if image is None else image
        draw_cells(axes, grid, values, cmap="Blues", vmin=0, vmax=1)
        x_m, y_m = np.reshape([(target.x_m, target.y_m) for target in estimate.targets], (-1, 2)).T
        axes.scatter(x_m, y_m, s=260, facecolors="none", edgecolors=COLOURS[method], linewidths=1.5)
        axes.add_line(true_spots(shown.people, size=6))
        unknown = ": unknown" if estimate.presence is None else ""
        draw_site(axes, config, f"{method.label} at {shown.t_s:.1f} s{unknown}", most_ids=8)
    axes = figure.add_subplot(rows[1])
    draw_distributions(axes, scores)
    if axes.lines:
        axes.legend(loc="lower right")
    return figure


def draw_distributions(axes: Axes, scores: Mapping[Method, Score]) -> None:
    """Each curve rises to the share of the people whom its method found, so that a miss shows."""
    right_m = 0.5
    for method, score in scores.items():
        if (found := score.figures().found) is not None:
            errors_m = np.quantile(score.errors_m or [0], SHARES)
            right_m = max(right_m, 1.2 * np.quantile(errors_m, 0.95))
            x_m, shares = np.r_[0, errors_m, 1e3], found * np.r_[0, SHARES, 1]
            axes.plot(x_m, shares, color=COLOURS[method], label=method.label)
    axes.set(xlabel="error (m)", ylabel="share of people found within it", xlim=(0, right_m), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
