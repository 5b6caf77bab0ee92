"""Still pictures of a site's coverage and of a recording. Needs the `plot` extra."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, LogNorm, PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Polygon
from matplotlib.ticker import LogLocator, MaxNLocator
from scipy.ndimage import gaussian_filter

from dfl_daemon.arrays import Floats
from dfl_daemon.learning.truth import Truth
from dfl_daemon.pictures.canvas import INK, draw_cells, draw_site, new_figure, track_colour
from dfl_daemon.pictures.digest import Digest, Sample, TimeOfDay
from dfl_daemon.planning.coverage import Coverage, Grade
from dfl_daemon.planning.error import ErrorMap
from dfl_daemon.planning.plan import GOOD_M
from dfl_daemon.site.config import Config
from dfl_daemon.site.zones import LINK_REACH_M
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.tracking.estimate import Target

POOR = {Grade.BLIND: ("#d7301f", "blind"), Grade.THIN: ("#fdcc8a", "weakly covered")}
HEAT_BLUR_M = 0.15
MOST_NAMED_TRACKS = 12


def coverage_picture(config: Config, coverage: Coverage) -> Figure:
    figure = new_figure(config, 1, 7, 1.1)
    axes = figure.subplots()
    links = np.where(coverage.grades == Grade.GOOD, coverage.links, np.nan)
    scale = LogNorm(1, max(10, coverage.links.max()))
    cells = draw_cells(axes, coverage.grid, links, cmap="Blues", norm=scale, alpha=0.75)
    bar = figure.colorbar(cells, shrink=0.8, format="%g", ticks=LogLocator(subs=(1, 2, 5)))
    bar.set_label(f"links within {LINK_REACH_M} m")
    bar.minorticks_off()
    for grade, (colour, _) in POOR.items():
        poor = np.where(coverage.grades == grade, 1, np.nan)
        draw_cells(axes, coverage.grid, poor, cmap=ListedColormap([colour]))
    key = [
        Patch(color=colour, label=f"{name}: {coverage.share(grade):.0%}")
        for grade, (colour, name) in POOR.items()
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=2, frameon=False)
    draw_site(axes, config, "Coverage, seen from above", most_ids=64)
    return figure


def error_picture(config: Config, error: ErrorMap) -> Figure:
    figure = new_figure(config, 1, 7, 0.8)
    axes = figure.subplots()
    cells = draw_cells(axes, error.grid, error.error_m, cmap="YlOrRd", vmin=0, vmax=3 * GOOD_M)
    cells.set_clip_path(Polygon(np.array(config.site.boundary), transform=axes.transData))
    figure.colorbar(cells, shrink=0.8, extend="max").set_label("expected error (m)")
    draw_site(axes, config, "Proposed nodes, seen from above", most_ids=64)
    return figure


def recording_picture(
    config: Config,
    digest: Digest,
    shown: Snapshot,
    truth: Truth | None = None,
    time_of_day: TimeOfDay = lambda t_s: None,
) -> Figure:
    """`shown` is the round whose image is drawn."""
    figure = new_figure(config, 3, 4.2, 2.5)
    layout = [["tracks", "image", "heat"], ["people"] * 3]
    axes = figure.subplot_mosaic(layout, height_ratios=[figure.get_figheight() - 2.4, 0.7])  # type: ignore[arg-type]
    _draw_tracks(axes["tracks"], digest.moments)
    draw_site(axes["tracks"], config, "Tracks")

    image, grid = shown.estimate.image, digest.grid
    values = np.full(len(grid.centres_m), np.nan) if image is None else image
    cells = draw_cells(axes["image"], grid, values, cmap="Blues", vmin=0, vmax=1, interpolation="bilinear")
    figure.colorbar(cells, cax=axes["image"].inset_axes((1.02, 0, 0.035, 1)))
    for target in shown.estimate.targets:
        axes["image"].add_patch(target_circle(target))
    when = time_of_day(shown.t_s) or f"{shown.t_s:.1f} s"
    draw_site(axes["image"], config, f"{'No image' if image is None else 'Image'} at {when}")

    heat = gaussian_filter(grid.image(digest.occupied_s), HEAT_BLUR_M / grid.cell_m).ravel() / grid.cell_m**2
    scale = PowerNorm(0.5, 0, max(1, heat.max()))  # so that a route shows beside a seat
    cells = draw_cells(axes["heat"], grid, heat, cmap="Oranges", norm=scale, interpolation="bilinear")
    figure.colorbar(cells, cax=axes["heat"].inset_axes((1.02, 0, 0.035, 1)))
    draw_site(axes["heat"], config, "Occupancy (person-seconds per m²)")
    _draw_people(axes["people"], digest.moments, shown.t_s)
    if first := time_of_day(digest.moments[0].t_s):
        axes["people"].xaxis.set_major_formatter(lambda t_s, _: (time_of_day(t_s) or "").partition(" ")[2])
        axes["people"].set_xlabel(f"time of day, from {first}")
    if truth:
        _draw_truth(axes["tracks"], axes["people"], truth, [moment.t_s for moment in digest.moments])
        axes["image"].add_line(true_spots(truth.at(shown.t_s)))
    return figure


def true_spots(people: Mapping[int, Floats] | None, size: float = 9) -> Line2D:
    x_m, y_m = np.reshape(list((people or {}).values()), (-1, 2)).T
    return Line2D(
        x_m, y_m, linestyle="none", marker="X", color="black", markeredgecolor="white", ms=size, zorder=6
    )


def target_circle(target: Target) -> Circle:
    spot_m = target.x_m, target.y_m
    return Circle(spot_m, target.radius_m, fill=False, color=track_colour(target.id), linewidth=2, zorder=5)


def trails(moments: Sequence[Sample]) -> dict[int, list[tuple[float, float]]]:
    """Each track's spots in order, with NaN where it was not followed."""
    spots: dict[int, list[tuple[float, float]]] = defaultdict(list)
    before: set[int] = set()
    for moment in moments:
        for target in moment.targets:
            if target.id in spots and not (moment.unbroken and target.id in before):
                spots[target.id].append((math.nan, math.nan))
            spots[target.id].append((target.x_m, target.y_m))
        before = {target.id for target in moment.targets}
    return spots


def _draw_tracks(axes: Axes, moments: Sequence[Sample]) -> None:
    routes = trails(moments)
    colours = [track_colour(track) for track in routes]
    axes.add_collection(LineCollection(list(routes.values()), colors=colours, linewidths=1.4, alpha=0.9))
    if routes:
        x_m, y_m = np.transpose([route[0] for route in routes.values()])
        axes.scatter(x_m, y_m, s=30, c=colours, zorder=5)
    if len(routes) <= MOST_NAMED_TRACKS:
        for track, route in routes.items():
            colour = track_colour(track)
            axes.annotate(f"#{track}", route[0], (5, 5), textcoords="offset points", color=colour, size=9)


def _draw_truth(plan: Axes, strip: Axes, truth: Truth, times_s: Sequence[float]) -> None:
    known = [truth.at(t_s) for t_s in times_s]
    if all(people is None for people in known):
        return
    style: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.3, "label": "truth"}
    for person in truth.routes:
        route_m = np.array([(people or {}).get(person, (np.nan, np.nan)) for people in known])
        first = np.flatnonzero(np.isfinite(route_m[:, 0]))[:1].tolist()  # someone who stands has no line
        plan.plot(*route_m.T, marker="x", markevery=first, zorder=6, **style)
    counts = [np.nan if people is None else len(people) for people in known]
    strip.step(times_s, counts, where="post", **style)
    strip.set_ylim(top=max(strip.get_ylim()[1], np.nanmax(counts) + 0.3))
    strip.legend(loc="upper right", fontsize=8)


def _draw_people(axes: Axes, moments: Sequence[Sample], shown_s: float) -> None:
    t_s, people = np.array([(moment.t_s, moment.people) for moment in moments]).T
    people[:-1][[not moment.unbroken for moment in moments[1:]]] = np.nan
    top = np.nanmax([1, *people]) + 0.3
    axes.fill_between(t_s, people, step="post", color="#9ecae1")
    axes.step(t_s, people, where="post", color=INK, linewidth=1)
    if np.isnan(people).any():
        axes.fill_between(t_s, top * np.isnan(people), step="post", color="0.8", linewidth=0, label="unknown")
        axes.legend(loc="upper right", fontsize=8)
    axes.axvline(shown_s, color=INK, linestyle=":")
    axes.set(xlabel="time (s)", ylabel="people", ylim=(-0.1, top))
    axes.margins(x=0)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
