"""Which spots the links can see. This is geometry alone: of the radio, it knows only which links work."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.outline import watched_area
from dfl_daemon.site.zone_settings import Corners
from dfl_daemon.site.zones import LINK_REACH_M

CROSSING = 1 - math.cos(math.radians(30))  # what two links that cross at 30 degrees give
FINEST_CELL_M = 0.05
CELLS_ACROSS = 100
CHUNK_ENTRIES = 200_000


class Grade(IntEnum):
    OUTSIDE = 0  # of the watched area
    BLIND = 1
    THIN = 2  # the links are nearly parallel, so they cannot tell where along them someone is
    GOOD = 3


def links_near(mesh: Mesh, points_m: Floats) -> tuple[Floats, Ints]:
    """For each point, how many links pass within a body's reach, and the `Grade` that they give."""
    origin_m = mesh.nodes_m.mean(axis=0)  # keeps single precision enough for surveyors' coordinates
    first, second = ((mesh.nodes_m - origin_m) @ np.array([1, 1j]))[mesh.pairs.T]
    heading = np.exp(1j * np.angle(second - first))
    middle = (first + second) / 2 / heading
    to_along = np.array([heading.real, heading.imag, -middle.real], np.float32)
    to_across = np.array([-heading.imag, heading.real, -middle.imag], np.float32)
    half_m = (mesh.pair_length_m / 2).astype(np.float32)
    doubled = np.array([np.ones(len(heading)), (heading**2).real, (heading**2).imag], np.float32).T

    def total(spots_m: Floats) -> Floats:
        beyond_m = np.maximum(np.abs(spots_m @ to_along) - half_m, 0)
        near = beyond_m**2 + (spots_m @ to_across) ** 2 <= LINK_REACH_M**2
        return np.asarray(near.astype(np.float32) @ doubled)

    spots_m = np.column_stack([points_m - origin_m, np.ones(len(points_m))]).astype(np.float32)
    chunks = np.array_split(spots_m, 1 + len(spots_m) * len(heading) // CHUNK_ENTRIES)
    count, cosines, sines = np.concatenate([total(chunk) for chunk in chunks]).T
    # The least eigenvalue of the sum of the links' outer products: what they tell in the worst direction.
    crossing = (count - np.hypot(cosines, sines)) / 2
    return count, np.select([crossing >= CROSSING, count > 0], [Grade.GOOD, Grade.THIN], Grade.BLIND)


@dataclass(frozen=True, eq=False)
class Coverage:
    """By cell of the watched area."""

    grid: Grid
    links: Floats
    grades: Ints
    area: BaseGeometry
    working: Mesh  # with only the links that count

    @classmethod
    def of(cls, config: Config, live_pairs: Bools | None = None) -> Self:
        """From the pairs of the site's mesh that are live; by default, as if all were."""
        mesh, area = Mesh.of(config), watched_area(config)
        if live_pairs is not None:
            mesh = replace(mesh, links=mesh.pairs[live_pairs])
        corners_m = np.reshape(area.bounds, (2, 2))
        grid = Grid.around(
            corners_m, max(FINEST_CELL_M, float(np.ptp(corners_m, axis=0).max()) / CELLS_ACROSS)
        )
        links, grades = links_near(mesh, grid.centres_m)
        inside = shapely.intersects_xy(area, *grid.centres_m.T)
        return cls(grid, links, np.where(inside, grades, Grade.OUTSIDE), area, mesh)

    def share(self, grade: Grade, within: Corners | None = None) -> float:
        """Of the watched area, or of a zone. What a zone has outside that area is blind."""
        grades = self.grades[self.grades != Grade.OUTSIDE]
        if within:
            zone = shapely.Polygon(within)
            points_m = np.vstack([self.grid.centres_m, shapely.get_coordinates(zone.representative_point())])
            seen = zone & self.area
            grades = links_near(self.working, points_m[shapely.intersects_xy(seen, *points_m.T)])[1]
            watched = seen.area / zone.area * bool(len(grades))
            return watched * _share(grades, grade) + (1 - watched) * (grade == Grade.BLIND)
        return _share(grades, grade)

    def blindest_m(self) -> Floats:
        """The blind spot that is furthest from any spot that is seen."""
        blind = self.grades == Grade.BLIND
        seen = shapely.STRtree(np.asarray(shapely.points(self.grid.centres_m[self.links > 0])))
        spots_m = self.grid.centres_m[blind]
        (spot, _), distance_m = seen.query_nearest(shapely.points(spots_m), return_distance=True)
        return np.asarray(spots_m[spot[distance_m.argmax()] if len(spot) else 0])


def _share(grades: Ints, grade: Grade) -> float:
    return int(np.count_nonzero(grades == grade)) / max(1, len(grades))
