"""A site's plan in plain ASCII, for any terminal."""

import itertools
import math
import string
import textwrap
from collections.abc import Callable, Iterator

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Floats
from dfl_daemon.commissioning.findings import named
from dfl_daemon.planning.coverage import Coverage, links_near
from dfl_daemon.planning.error import ErrorMap
from dfl_daemon.planning.plan import GOOD_M
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor

Marks = Callable[[Floats, float], np.ndarray]

ERROR_STEPS_M = 0.3, GOOD_M, 1.0
ASPECT = 2  # a character is about twice as tall as it is wide
MARGIN = 16  # the columns that the axis and the outer labels take


def coverage_plan(config: Config, coverage: Coverage, columns: int = 80) -> str:
    def marks(spots_m: Floats, step_m: float) -> np.ndarray:
        inside = shapely.dwithin(coverage.area, shapely.points(spots_m), step_m / 2)
        return np.asarray(np.array(list(" #~."))[links_near(coverage.working, spots_m)[1] * inside])

    return text_plan(
        config, columns, marks, ". well covered   ~ weakly covered (links pass, but do not cross)   # blind"
    )


def error_plan(config: Config, error: ErrorMap, columns: int = 80) -> str:
    def marks(spots_m: Floats, step_m: float) -> np.ndarray:
        errors_m = error.error_m[error.grid.cells_at(spots_m)]
        inside = shapely.intersects_xy(Floor.of(config).inside, *spots_m.T) & np.isfinite(errors_m)
        return np.where(inside, np.array(list(".:~#"))[np.searchsorted(ERROR_STEPS_M, errors_m)], " ")

    steps = (f"{mark} up to {step_m:g} m" for mark, step_m in zip(".:~", ERROR_STEPS_M, strict=True))
    return text_plan(config, columns, marks, f"Expected error:   {'   '.join(steps)}   # more")


def text_plan(config: Config, columns: int = 80, marks: Marks | None = None, key: str = "") -> str:
    """`marks` gives the character for each spot, from those and the width of a character in metres."""
    outlines = list(_outlines(config))
    nodes_m = np.array([(node.x, node.y) for node in config.nodes]).reshape(-1, 2)
    corners_m = np.vstack([nodes_m, *(shapely.get_coordinates(lines) for _, _, lines in outlines)])
    low_m, span_m = corners_m.min(axis=0), np.ptp(corners_m, axis=0)
    across = columns - MARGIN
    step_m = max(span_m[0] / across, span_m[1] / across * 1.25) * np.array([1, ASPECT])
    origin_m = low_m - step_m * (2, 1)
    width, height = (np.rint(span_m / step_m).astype(int) + np.array([6, 3])).tolist()

    def place(points_m: Floats) -> list[list[int]]:
        """(column, row), with row 0 at the bottom."""
        return list(np.rint((points_m - origin_m) / step_m).astype(int).tolist())

    spots_m = origin_m + np.indices((height, width)).reshape(2, -1).T[:, ::-1] * step_m
    canvas = (marks(spots_m, step_m[0]) if marks else np.full(len(spots_m), " ")).reshape(height, width)
    for mark, _, outline in outlines:
        for column, row in place(shapely.get_coordinates(outline.segmentize(step_m[0] / 2))):
            canvas[row, column] = mark
    downwards = np.argsort(-nodes_m[:, 1], kind="stable")  # so that crowded ids keep their order
    hidden = _write_ids(canvas, [config.nodes[slot].id for slot in downwards], place(nodes_m[downwards]))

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
    lines += [f"{'':{indent}} +{''.join(axis)}", f"{'':{indent}}  {labels}  x, m", ""]
    lines += textwrap.wrap(key, columns)
    lines += textwrap.wrap("   ".join(f"{mark} {name}" for mark, name, _ in outlines), columns)
    if hidden:
        lines += textwrap.wrap(f"No room for the ids of {named('node', hidden)}.", columns)
    return "\n".join(line.rstrip() for line in lines)


def _outlines(config: Config) -> Iterator[tuple[str, str, BaseGeometry]]:
    """Each one's mark, name and lines. The later ones are drawn over the earlier."""
    for area in config.exclusions:
        yield "x", f"{area.id} (excluded)", shapely.LinearRing(area.polygon)
    for letter, zone in zip(itertools.cycle(string.ascii_uppercase), config.zones, strict=False):
        # The letter in its middle names a zone whose edges are all under walls.
        polygon = shapely.Polygon(zone.polygon)
        yield letter, zone.id, shapely.GeometryCollection([polygon.exterior, polygon.representative_point()])
    floor = Floor.of(config)
    if config.walls:
        yield "+", "wall", floor.inner_walls
    if config.site.boundary:
        yield "=", "boundary", floor.inside.exterior
    if config.doors:
        yield "/", "door", floor.lines & floor.doorways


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
