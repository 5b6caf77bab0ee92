"""The error to expect at each spot, from what the links there tell about a position."""

from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.site.floor import Floor, crossings, segments_of
from dfl_daemon.site.grid import Grid

ACROSS_M = 0.4  # a link tells about a walker who is this near to its line, and so about to cross it
LINK_PER_M2 = 3.0  # the information that it gives there, across its line
NEAR_NODE_M = 1.2  # a body stirs all links of a node that is this near, which tells its distance
NODE_PER_M2 = 0.3
THROUGH_WALL = 0.7  # the share of a link's information that is left by each wall in its way
LONG_M = 10.0  # a longer link has a wider Fresnel zone, and so a fainter and wider shadow
LOST_M = 2.5  # the bound where no link tells anything
HOLDS_M, LOSING = 0.6, 1.5  # past this bound tracks get lost, which adds so many times the excess
LEAST_M = 0.15  # a body is no point
CELL_M, MAX_CELLS = 0.2, 3000
CHUNK_ENTRIES = 200_000


@dataclass(frozen=True, eq=False)
class ErrorMap:
    grid: Grid
    error_m: Floats  # [cell]: the mean distance from a walker to their target; NaN outside the area

    def within(self, area: BaseGeometry) -> Floats:
        """The errors of the cells in an area, or of the nearest cell if it is too small to hold one."""
        errors_m = self.error_m[shapely.intersects_xy(area, *self.grid.centres_m.T)]
        if not len(errors_m) and shapely.box(*np.ravel(self.grid.centres_m[[0, -1]])).intersects(area):
            errors_m = self.error_m[[self.grid.cell_at(shapely.get_coordinates(area.centroid)[0])]]
        return errors_m[np.isfinite(errors_m)]


def expected_error(floor: Floor, nodes_m: Floats, area: BaseGeometry, pairs: Ints | None = None) -> ErrorMap:
    """For the links between `pairs` of the nodes; by default, between all."""
    grid = grid_over(area, CELL_M, MAX_CELLS)
    inside = np.asarray(shapely.intersects_xy(area, *grid.centres_m.T))
    pairs = np.transpose(np.triu_indices(len(nodes_m), 1)) if pairs is None else pairs
    information = Information(floor, nodes_m, grid.centres_m[inside])
    total = np.zeros((3, inside.sum()), np.float32)
    for some in np.array_split(pairs, 1 + len(pairs) * int(inside.sum()) // CHUNK_ENTRIES):
        total += information.of(*some.T).sum(axis=1)
    errors_m = np.full(len(inside), np.nan)
    bound_m = error_m(total)
    errors_m[inside] = bound_m + LOSING * np.maximum(bound_m - HOLDS_M, 0)
    return ErrorMap(grid, errors_m)


def grid_over(area: BaseGeometry, cell_m: float, most_cells: int) -> Grid:
    corners_m = np.reshape(area.bounds, (2, 2))
    span_m = np.ptp(corners_m, axis=0)
    return Grid.around(corners_m, max(cell_m, (span_m.prod() / most_cells) ** 0.5, span_m.max() / most_cells))


class Information:
    """The Fisher information that the link between two nodes gives about a person at each point."""

    def __init__(self, floor: Floor, nodes_m: Floats, points_m: Floats) -> None:
        self._nodes_m, self._walls = nodes_m, segments_of(floor.lines - floor.doorways)
        offset = (points_m - nodes_m[:, None]) @ [1, 1j]  # [node, point]
        self._offset = offset.astype(np.complex64)
        near = NODE_PER_M2 * np.exp(-2 * np.abs(offset) / NEAR_NODE_M)
        self._near = _outer(np.exp(1j * np.angle(offset))) * near.astype(np.float32)

    def of(self, first: Ints, second: Ints) -> Floats:
        """[(xx, xy, yy), link, point]"""
        from_m, to_m = self._nodes_m[first], self._nodes_m[second]
        way = (to_m - from_m) @ [1, 1j]
        heading, half_m = np.exp(1j * np.angle(way)), np.abs(way).astype(np.float32)[:, None] / 2
        # A node that the plan has on a wall is on the side that faces the other.
        trim_m = 0.01 * (to_m - from_m)
        left = THROUGH_WALL ** crossings(from_m + trim_m, to_m - trim_m, self._walls).sum(axis=1) * (way != 0)
        left *= (LONG_M / np.maximum(np.abs(way), LONG_M)) ** 2
        local = self._offset[first] * heading.conj().astype(np.complex64)[:, None]
        beyond_m = np.maximum(np.abs(local.real - half_m) - half_m, 0)
        on_line = np.exp(-np.minimum((local.imag**2 + beyond_m**2) / (2 * ACROSS_M**2), 16))
        across = LINK_PER_M2 * _outer(1j * heading)[..., None] * on_line
        return np.asarray(
            (across + self._near[:, first] + self._near[:, second]) * left.astype(np.float32)[:, None]
        )


def error_m(information: Floats) -> Floats:
    """From the sum over the links, as [(xx, xy, yy), ...]: the Cramér-Rao bound, kept within limits."""
    xx, xy, yy = information
    xx, yy = xx + 2 / LOST_M**2, yy + 2 / LOST_M**2
    return np.asarray(np.sqrt((xx + yy) / np.maximum(xx * yy - xy**2, 1e-6) + LEAST_M**2))


def _outer(direction: Floats) -> Floats:
    x, y = direction.real, direction.imag
    return np.array([x * x, x * y, y * y], np.float32)
