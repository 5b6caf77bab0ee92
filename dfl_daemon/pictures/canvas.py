"""What all pictures share: the plan's axes, nodes and zones, and the file. Needs the `plot` extra."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Polygon

from dfl_daemon.arrays import Floats
from dfl_daemon.pictures.files import replacing
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor, segments_of
from dfl_daemon.site.grid import Grid

DPI = 90
INK = "#22303c"
ZONE = "#6a3d9a"
DOOR = "#009e73"
TRACKS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # safe for the colour-blind


def new_figure(config: Config, panels: int, panel_in: float, more_in: float) -> Figure:
    """Sized for plans side by side, with `more_in` of height for all else."""
    width_m, depth_m = np.ptp(_limits_m(config), axis=0)
    height_in = float(np.clip(depth_m / width_m, 0.3, 1.3)) * (panel_in - 0.7) + more_in
    figure = Figure((panels * panel_in, height_in), DPI, layout="constrained")
    figure.suptitle(config.site.id + (" (simulated)" if config.site.simulated else ""), weight="bold")
    return figure


def draw_site(axes: Axes, config: Config, title: str, most_ids: int = 32) -> None:
    nodes_m = np.array([(node.x, node.y) for node in config.nodes])
    outwards = nodes_m - (nodes_m.min(axis=0) + nodes_m.max(axis=0)) / 2
    outwards /= np.maximum(np.ptp(nodes_m, axis=0), 1e-9)
    axes.scatter(nodes_m[:, 0], nodes_m[:, 1], s=16 if len(nodes_m) <= most_ids else 6, color=INK, zorder=4)
    for node, way in list(zip(config.nodes, outwards, strict=True))[:: math.ceil(len(nodes_m) / most_ids)]:
        dx, dy = 9 * np.sign(way) * (np.abs(way) > 0.9 * np.abs(way).max()) if way.any() else (0, 9)
        style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "in_layout": False}
        axes.annotate(str(node.id), (node.x, node.y), (dx, dy), textcoords="offset points", **style)
    areas = [(zone, zone.id, None) for zone in config.zones]
    for area, label, hatch in [
        *areas,
        *((area, f"{area.id} (excluded)", "//") for area in config.exclusions),
    ]:
        axes.add_patch(Polygon(area.polygon, fill=False, edgecolor=ZONE, hatch=hatch, zorder=3))
        x_m, y_m = max(area.polygon, key=lambda corner: corner[1] - corner[0])
        style = {
            "va": "top",
            "size": 8,
            "color": ZONE,
            "bbox": {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 1},
        }
        axes.annotate(label, (x_m, y_m), (5, -5), textcoords="offset points", **style)
    floor = Floor.of(config)
    if config.site.boundary:
        axes.add_patch(Polygon(config.site.boundary, fill=False, edgecolor=INK, linestyle="--"))
    axes.add_collection(
        LineCollection(list(segments_of(floor.solid)), colors=INK, linewidths=2.5, zorder=3.5)
    )
    doors = segments_of(floor.lines & floor.doorways)
    axes.add_collection(LineCollection(list(doors), colors=DOOR, linewidths=2.5, zorder=3.5))
    x_limits, y_limits = _limits_m(config).T
    axes.set(xlim=x_limits, ylim=y_limits, xlabel="x (m)", ylabel="y (m)", aspect="equal")
    axes.set_title(title, size=10)


def draw_cells(axes: Axes, grid: Grid, values: Floats, **style: Any) -> AxesImage:
    (left, bottom), (rows, columns) = grid.origin_m, grid.shape
    extent = left, left + columns * grid.cell_m, bottom, bottom + rows * grid.cell_m
    return axes.imshow(grid.image(values), origin="lower", extent=extent, **style)


def track_colour(track_id: int) -> str:
    return TRACKS[(track_id - 1) % len(TRACKS)]


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower())


def _limits_m(config: Config) -> Floats:
    """[(lowest, highest), (x, y)], with room for the labels."""
    corners_m = [(node.x, node.y) for node in config.nodes] + list(config.site.boundary or ())
    corners_m += [corner for area in (*config.zones, *config.exclusions) for corner in area.polygon]
    corners_m += [point for wall in config.walls for point in wall.points]
    margin_m = 0.08 * np.ptp(corners_m, axis=0).max()
    return np.array([np.min(corners_m, axis=0) - margin_m, np.max(corners_m, axis=0) + margin_m])
