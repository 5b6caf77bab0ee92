"""Where people can walk: the walls that stop them, the rooms between those, and the ways in and out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor_settings import ON_WALL_M, Door, Wall
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.zone_settings import Corners

OPEN_M = 1.0  # where the nodes end this far within the boundary, people walk in from the unwatched part
SEAM_M = 0.1  # walls that come within twice this of each other are meant to meet
PASSING_M, MAX_PASSERS = 0.8, 60
LEAST_ROOM_M2 = 0.5


@dataclass(frozen=True)
class Floor:
    boundary: Corners | None = None
    walls: Sequence[Wall] = ()
    doors: Sequence[Door] = ()

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.site.boundary, config.walls, config.doors)

    def to_way_in_m(self, mesh: Mesh, points_m: Floats) -> Floats:
        """How far each point is from the nearest place where people can come and go."""
        distance_m: Floats
        if not self.outer_doors:
            distance_m = np.maximum(mesh.depth_m(points_m), 0)
            return distance_m
        watched = shapely.MultiPoint(mesh.nodes_m).convex_hull
        ways = [watched.boundary & self.inside.buffer(-OPEN_M)]
        for door in self.outer_doors:  # a door beyond the nodes is met at their edge
            ways.append(shapely.Point(shapely.shortest_line(watched, shapely.Point(door.at)).coords[0]))
        distance_m = np.asarray(shapely.distance(shapely.union_all(ways), shapely.points(points_m)))
        return distance_m

    def passers_m(self, mesh: Mesh) -> Floats:
        """Spots all round the site, at which someone may pass by."""
        watched = shapely.MultiPoint(mesh.nodes_m).convex_hull
        line: shapely.LineString | shapely.MultiLineString = watched.buffer(PASSING_M).boundary
        if self.boundary and isinstance(home := (watched & self.inside).buffer(PASSING_M), shapely.Polygon):
            line = line if home.is_empty else home.exterior
        count = min(round(line.length / PASSING_M), MAX_PASSERS)
        return shapely.get_coordinates(line.interpolate(np.arange(count) / count, normalized=True))

    def blocks(self, from_m: Floats, to_m: Floats) -> Bools:
        """Whether a wall stands in the way of each step."""
        if not len(self._segments) or not len(from_m):
            return np.zeros(len(from_m), bool)
        both = np.vstack([from_m, to_m])
        low_m, high_m = self._segments.min(axis=1), self._segments.max(axis=1)
        near = ((low_m <= both.max(axis=0)) & (high_m >= both.min(axis=0))).all(axis=1)
        return np.asarray(crossings(from_m, to_m, self._segments[near]).any(axis=-1))

    def by_a_door(self, from_m: Floats, to_m: Floats, most_m: float) -> Bools:
        """Whether each step can be made through a door instead, by two legs of at most this length in all."""
        if not self.doors:
            return np.zeros(len(from_m), bool)
        doors_m = np.array([door.at for door in self.doors])
        ways_m = sum(np.linalg.norm(ends_m[:, None] - doors_m, axis=2) for ends_m in (from_m, to_m))
        if not (short := np.min(ways_m, axis=1) <= most_m).any():
            return np.asarray(short)
        via_m = doors_m[np.argmin(ways_m, axis=1)]
        blocked = self.blocks(np.vstack([from_m, to_m]), np.vstack([via_m, via_m]))
        return np.asarray(short & ~blocked.reshape(2, -1).any(axis=0))

    @cached_property
    def inside(self) -> shapely.Polygon:
        """Empty without a boundary."""
        return shapely.Polygon(self.boundary)

    @cached_property
    def outer_doors(self) -> list[Door]:
        return [
            door for door in self.doors if self.inside.exterior.dwithin(shapely.Point(door.at), ON_WALL_M)
        ]

    @cached_property
    def lines(self) -> shapely.MultiLineString:
        """The boundary and the inner walls, with their doors shut."""
        outline = [self.inside.exterior.coords] if self.boundary else []
        return shapely.MultiLineString([*(wall.points for wall in self.walls), *outline])

    @cached_property
    def doorways(self) -> BaseGeometry:
        """A box for each door: as wide as the door along its wall, and deep enough for both of its faces."""
        boxes, segments = [], segments_of(self.lines)
        segments = segments[(segments[:, 0] != segments[:, 1]).any(axis=1)]
        for door in self.doors if len(segments) else ():
            ways = np.asarray(shapely.shortest_line(shapely.linestrings(segments), shapely.Point(door.at)))
            start_m, end_m = segments[nearest := shapely.length(ways).argmin()]
            # A hair less, which spares a wall that meets this one at the jamb.
            half_m = (end_m - start_m) / math.dist(start_m, end_m) * (door.width_m / 2 - 1e-6)
            gap = shapely.LineString(shapely.get_coordinates(ways[nearest])[0] + [-half_m, half_m])
            boxes.append(gap.buffer(ON_WALL_M, cap_style="flat"))
        return shapely.union_all(boxes)

    @cached_property
    def inner_walls(self) -> BaseGeometry:
        """With their doors open."""
        return shapely.MultiLineString([wall.points for wall in self.walls]) - self.doorways

    @cached_property
    def outer_walls(self) -> BaseGeometry:
        return shapely.LineString(self.inside.exterior) - self.doorways

    @cached_property
    def solid(self) -> BaseGeometry:
        """What stops a walker. A boundary with no door is only a fence, and open all round."""
        return self.lines - self.doorways if self.outer_doors else self.inner_walls

    @cached_property
    def rooms(self) -> list[shapely.Polygon]:
        """What the walls make of the boundary with every door shut, the largest first."""
        parts = shapely.get_parts(
            self.inside - self.lines.buffer(SEAM_M, cap_style="square", join_style="mitre")
        )
        rooms = [part.buffer(SEAM_M, join_style="mitre") for part in parts if part.area >= LEAST_ROOM_M2]
        return sorted(rooms, key=lambda room: -room.area)

    @cached_property
    def _segments(self) -> Floats:
        return segments_of(self.solid)


def segments_of(lines: BaseGeometry) -> Floats:
    """[segment, end, (x, y)]"""
    points_m, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    segments: Floats = np.stack([points_m[:-1], points_m[1:]], axis=1)[line[:-1] == line[1:]]
    return segments


def crossings(from_m: Floats, to_m: Floats, segments: Floats) -> Bools:
    """[..., segment]: whether the straight way between each two points crosses it."""
    start, end = (from_m @ [1, 1j])[..., None], (to_m @ [1, 1j])[..., None]
    first, second = (segments @ [1, 1j]).T
    return _parts(first, second, start, end) & _parts(start, end, first, second)


def _parts(first: Floats, second: Floats, one: Floats, other: Floats) -> Bools:
    """Whether the line through the first two points has the other two on different sides."""
    way = (second - first).conj()
    parted: Bools = ((way * (one - first)).imag > 0) != ((way * (other - first)).imag > 0)
    return parted
