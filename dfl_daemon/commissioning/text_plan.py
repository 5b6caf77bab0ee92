"""A site's plan in plain ASCII, for any terminal."""

import itertools
import math
import string
import textwrap
from collections.abc import Iterator

import numpy as np
import shapely

from dfl_daemon.arrays import Floats
from dfl_daemon.commissioning.coverage import links_near
from dfl_daemon.commissioning.findings import named
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh

MARKS = np.array(list(" #~."))  # by grade
KEY = ". links cross   ~ links run one way only   # blind"
ASPECT = 2  # a character is about twice as tall as it is wide
MARGIN = 16  # the columns that the axis and the outer labels take


def text_plan(config: Config, mesh: Mesh, columns: int = 80) -> str:
    outlines = list(_outlines(config))
    corners_m = np.vstack([mesh.nodes_m, *(shapely.get_coordinates(ring) for _, _, ring in outlines)])
    low_m, span_m = corners_m.min(axis=0), np.ptp(corners_m, axis=0)
    across = columns - MARGIN
    step_m = max(span_m[0] / across, span_m[1] / across * 1.25) * np.array([1, ASPECT])
    origin_m = low_m - step_m * (2, 1)
    width, height = (np.rint(span_m / step_m).astype(int) + np.array([6, 3])).tolist()

    def place(points_m: Floats) -> list[list[int]]:
        """(column, row), with row 0 at the bottom."""
        return list(np.rint((points_m - origin_m) / step_m).astype(int).tolist())

    spots_m = origin_m + np.indices((height, width)).reshape(2, -1).T[:, ::-1] * step_m
    grades = links_near(mesh, spots_m)[1]
    canvas = MARKS[np.where(mesh.depth_m(spots_m) > -step_m[0], grades, 0)].reshape(height, width)
    for mark, _, ring in outlines:
        for column, row in place(shapely.get_coordinates(ring.segmentize(step_m[0]))):
            canvas[row, column] = mark
    downwards = np.argsort(-mesh.nodes_m[:, 1], kind="stable")  # so that crowded ids keep their order
    hidden = _write_ids(canvas, [mesh.node_ids[slot] for slot in downwards], place(mesh.nodes_m[downwards]))

    y_labels = {
        place(np.array([[low_m[0], y]]))[0][1]: f"{y:.9g}" for y in _ticks(low_m[1], span_m[1], 3 * step_m[1])
    }
    indent = max(map(len, [*y_labels.values(), "y, m"]))
    lines = [f"{'y, m':>{indent}}"]
    lines += [f"{y_labels.get(row, ''):>{indent}} |{''.join(canvas[row])}" for row in reversed(range(height))]
    axis, labels = ["-"] * width, ""
    for x_m in _ticks(low_m[0], span_m[0], 8 * step_m[0]):
        column, text = place(np.array([[x_m, low_m[1]]]))[0][0], f"{x_m:.9g}"
        axis[column] = "+"
        labels = f"{labels} ".ljust(column - len(text) // 2) + text
    lines += [f"{'':{indent}} +{''.join(axis)}", f"{'':{indent}}  {labels}  x, m", "", KEY]
    lines += textwrap.wrap("   ".join(f"{mark} {name}" for mark, name, _ in outlines), columns)
    if hidden:
        lines += textwrap.wrap(f"No room for the ids of {named('node', hidden)}.", columns)
    return "\n".join(line.rstrip() for line in lines)


def _outlines(config: Config) -> Iterator[tuple[str, str, shapely.LinearRing]]:
    if config.site.boundary:
        yield "=", "boundary", shapely.LinearRing(config.site.boundary)
    for area in config.exclusions:
        yield "x", f"{area.id} (excluded)", shapely.LinearRing(area.polygon)
    for letter, zone in zip(itertools.cycle(string.ascii_uppercase), config.zones, strict=False):
        yield letter, zone.id, shapely.LinearRing(zone.polygon)


def _write_ids(canvas: np.ndarray, ids: list[int], places: list[list[int]]) -> list[int]:
    """Writes each id at its place or a row below, clear of the others. Returns those that do not fit."""
    taken, hidden = np.zeros(canvas.shape, bool), []
    for id_, (column, row) in zip(ids, places, strict=True):
        text = str(id_)
        start = min(max(column - len(text) // 2, 1), canvas.shape[1] - len(text) - 1)
        span = slice(start - 1, start + len(text) + 1)
        free = [near for near in (row, row - 1) if not taken[near, span].any()]
        if free:
            canvas[free[0], span] = list(f" {text} ")
            taken[free[0], start : start + len(text)] = True
        else:
            hidden.append(id_)
    return sorted(hidden)


def _ticks(low_m: float, span_m: float, least_step_m: float) -> list[float]:
    decade = 10.0 ** math.floor(math.log10(least_step_m))
    step_m = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least_step_m)
    return [n * step_m for n in range(math.ceil(low_m / step_m), math.floor((low_m + span_m) / step_m) + 1)]
