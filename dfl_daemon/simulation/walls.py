"""What a home's walls do to the rays: each one weakens those that cross it, and mirrors the others."""

from functools import lru_cache

import numpy as np
import shapely

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.site.floor import Floor, crossings, segments_of
from dfl_daemon.site.floor_settings import ON_WALL_M

# The light and the heavy wall of the COST 231 multi-wall model. A front door is shut, and counts as light.
INNER_DB, OUTER_DB = 3.4, 6.9
STAND_OFF_M = 0.05  # an antenna is at least this far from the wall that it hangs on
BLUR_M = 0.2  # the width of the edge of a wall's shadow
CACHED_SPOTS = 4096


class Walls:
    """Inner doors stand open."""

    def __init__(self, floor: Floor) -> None:
        self._floor = floor
        front_doors = shapely.LineString(floor.inside.exterior) & floor.doorways
        kinds = [segments_of(lines) for lines in (floor.inner_walls, front_doors, floor.outer_walls)]
        self._segments = np.concatenate(kinds)
        self._loss_db = np.repeat([INNER_DB, INNER_DB, OUTER_DB], [len(kind) for kind in kinds])

    def hung(self, nodes_m: Floats) -> Floats:
        """Where the antennas are. A node that the plan has on or just beyond the boundary is indoors."""
        floor, points = self._floor, np.asarray(shapely.points(nodes_m))
        indoors = floor.inside if floor.boundary else shapely.MultiPoint(nodes_m).envelope.buffer(1)
        ways = shapely.shortest_line(indoors - floor.lines.buffer(STAND_OFF_M), points)
        near = shapely.length(ways) <= ON_WALL_M + STAND_OFF_M
        hung_m = nodes_m.astype(float)
        hung_m[near] = shapely.get_coordinates(ways[near])[::2]
        return hung_m

    def passed(self, from_m: Floats, to_m: Floats) -> Floats:
        """The share of the amplitude that gets through. A way that ends on a wall does not cross it."""
        from_m, to_m = from_m[..., :2], to_m[..., :2]
        short_m = to_m + 1e-6 * (from_m - to_m)
        loss_db = np.zeros(short_m.shape[:-1])
        for first in range(0, len(self._segments), 16):  # bounds the memory
            some = slice(first, first + 16)
            loss_db += crossings(from_m, short_m, self._segments[some]) @ self._loss_db[some]
        return np.asarray(10 ** (-loss_db / 20))

    def bounces(self, sender: Floats, receiver: Floats) -> tuple[Floats, Bools]:
        """Where each link's ray would meet each wall, as [link, wall, (x, y, z)], and whether it does."""
        first, second = (self._segments @ [1, 1j]).T
        # In these coordinates a wall runs from 0 to 1 on the real axis.
        start, end = (
            ((node[:, :2] @ [1, 1j])[:, None] - first) / (second - first) for node in (sender, receiver)
        )
        share = np.abs(start.imag) / np.maximum(np.abs(start.imag) + np.abs(end.imag), 1e-12)
        along = start.real + share * (end.real - start.real)
        turn = first + along * (second - first)
        height_m = np.broadcast_to(sender[:, 2:], turn.shape)
        meets = (start.imag * end.imag > 0) & (along >= 0) & (along < 1)
        return np.stack([turn.real, turn.imag, height_m], axis=-1), meets


class Shade:
    """What the walls let through between a body and fixed spots. It changes smoothly as the body moves."""

    def __init__(self, walls: Walls, spots_m: Floats) -> None:
        @lru_cache(CACHED_SPOTS)
        def at_corner(column: int, row: int) -> Floats:
            # The offset keeps the lattice off walls at round coordinates.
            return walls.passed(spots_m, BLUR_M * np.array([column + 0.01, row + 0.01])).astype(np.float32)

        self._at_corner = at_corner

    def at(self, x_m: float, y_m: float) -> Floats:
        """[spot]"""
        (column, right), (row, up) = divmod(x_m / BLUR_M, 1), divmod(y_m / BLUR_M, 1)
        corners = [self._at_corner(int(column) + i, int(row) + j) for j in (0, 1) for i in (0, 1)]
        weights = np.outer([1 - up, up], [1 - right, right]).astype(np.float32).ravel()
        return np.asarray(weights @ corners)
