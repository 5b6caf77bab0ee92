"""Where people can walk: the walls that stop them, and the ways in and out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor_settings import ON_WALL_M, Door, Wall
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.zone_settings import Corners

OPEN_M = 1.0  # where the nodes end this far within the boundary, people walk in from the unwatched part


@dataclass(frozen=True)
class Floor:
    boundary: Corners | None = None
    walls: Sequence[Wall] = ()
    doors: Sequence[Door] = ()

    @classmethod
    def of(cls, config: Config) -> Self:
        """Without doors, the boundary is only a fence for what is reported."""
        return cls(config.site.boundary if config.doors else None, config.walls, config.doors)

    def to_way_in_m(self, mesh: Mesh, points_m: Floats) -> Floats:
        """How far each point is from the nearest place where people can come and go."""
        distance_m: Floats
        if not self._outer_doors:
            distance_m = np.maximum(mesh.depth_m(points_m), 0)
            return distance_m
        watched = shapely.MultiPoint(mesh.nodes_m).convex_hull
        ways = [watched.boundary & shapely.Polygon(self.boundary).buffer(-OPEN_M)]
        for door in self._outer_doors:  # a door beyond the nodes is met at their edge
            ways.append(shapely.Point(shapely.shortest_line(watched, shapely.Point(door.at)).coords[0]))
        distance_m = np.asarray(shapely.distance(shapely.union_all(ways), shapely.points(points_m)))
        return distance_m

    def blocks(self, from_m: Floats, to_m: Floats) -> Bools:
        """Whether a wall stands in the way of each step."""
        blocked = np.zeros(len(from_m), bool)
        if len(self._segments):
            start, end = (from_m @ [1, 1j])[:, None], (to_m @ [1, 1j])[:, None]
            both = np.vstack([from_m, to_m])
            low_m, high_m = self._segments.min(axis=1), self._segments.max(axis=1)
            near = ((low_m <= both.max(axis=0)) & (high_m >= both.min(axis=0))).all(axis=1)
            first, second = (self._segments[near] @ [1, 1j]).T
            blocked |= (_parts(first, second, start, end) & _parts(start, end, first, second)).any(axis=1)
        return blocked

    @cached_property
    def _outline(self) -> shapely.LinearRing:
        return shapely.LinearRing(self.boundary)

    @cached_property
    def _outer_doors(self) -> list[Door]:
        return [door for door in self.doors if self._outline.dwithin(shapely.Point(door.at), ON_WALL_M)]

    @cached_property
    def _segments(self) -> Floats:
        """[segment, end, (x, y)]. A boundary with no door is open all round."""
        lines = [shapely.LineString(wall.points) for wall in self.walls]
        solid: shapely.Geometry = shapely.MultiLineString(
            [*lines, self._outline] if self._outer_doors else lines
        )
        for door in self.doors:
            middle = shapely.shortest_line(solid, shapely.Point(door.at))
            if middle and middle.length <= ON_WALL_M:
                solid = shapely.difference(solid, shapely.Point(middle.coords[0]).buffer(door.width_m / 2))
        points_m, line = shapely.get_coordinates(shapely.get_parts(solid), return_index=True)
        segments: Floats = np.stack([points_m[:-1], points_m[1:]], axis=1)[line[:-1] == line[1:]]
        return segments


def _parts(first: Floats, second: Floats, one: Floats, other: Floats) -> Bools:
    """Whether the line through the first two points has the other two on different sides."""
    way = (second - first).conj()
    parted: Bools = ((way * (one - first)).imag > 0) != ((way * (other - first)).imag > 0)
    return parted
