"""The geometry of zones: which are near a point, and which links can see them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Bools
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import ON_WALL_M
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.zone_settings import Area

LINK_REACH_M = 0.3  # a body this near to a link changes it
DOORWAY_M = 0.15
SKIN_M = 0.001  # keeps a zone that is drawn on a wall's line to its own side of it


class Shapes:
    """Polygons, each with a margin around it that ends at the walls, indexed for search."""

    def __init__(self, polygons: Sequence[BaseGeometry], margins_m: Sequence[float], floor: Floor) -> None:
        self._floor = floor
        self._polygons = np.array([_up_to_walls(polygon, floor) for polygon in polygons], dtype=object)
        self._margins_m = np.array(margins_m)
        self._tree = shapely.STRtree(self._polygons)

    @classmethod
    def of(cls, areas: Sequence[Area], floor: Floor) -> Self:
        return cls(
            [shapely.Polygon(area.polygon) for area in areas], [area.margin_m for area in areas], floor
        )

    def near(self, points_m: Sequence[tuple[float, float]]) -> list[tuple[int, int, bool]]:
        """(point, area, inside) for each point that is inside an area or within its margin."""
        if not points_m or not len(self._polygons):
            return []
        points = np.asarray(shapely.points(points_m))
        point, area = self._tree.query(points, "dwithin", self._margins_m.max())
        distance_m = shapely.distance(points[point], self._polygons[area])
        near = distance_m <= self._margins_m[area]
        if self._floor.walls and (beside := near & (distance_m > 0)).any():
            ways = shapely.shortest_line(points[point[beside]], self._polygons[area[beside]])
            # A margin reaches into a doorway, but not into the room behind it.
            walls = [
                self._floor.lines if far else self._floor.solid for far in distance_m[beside] > DOORWAY_M
            ]
            near[beside] = ~shapely.intersects(ways, walls)
        columns = point[near].tolist(), area[near].tolist(), (distance_m[near] == 0).tolist()
        return sorted(zip(*columns, strict=True))

    def seen_by(self, mesh: Mesh) -> Bools:
        """[area, pair of the mesh]: whether the pair's line crosses the area or grazes it."""
        lines = np.asarray(shapely.linestrings(mesh.nodes_m[mesh.pairs]))
        seen = np.zeros((len(self._polygons), len(lines)), dtype=bool)
        seen[tuple(shapely.STRtree(lines).query(self._polygons, "dwithin", LINK_REACH_M))] = True
        return seen


def _up_to_walls(polygon: BaseGeometry, floor: Floor) -> BaseGeometry:
    """Without the strips by which it was drawn too far, into the next room."""
    if not floor.walls:
        return polygon
    parts = shapely.get_parts(polygon - floor.lines.buffer(SKIN_M, cap_style="square"))
    wide = shapely.area(shapely.buffer(parts, -ON_WALL_M / 2)) > 0
    return shapely.union_all(parts[wide]) if wide.any() else polygon
