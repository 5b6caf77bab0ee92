"""The geometry of zones: which are near a point, and which links can see them."""

from collections.abc import Sequence

import numpy as np
import shapely

from dfl_daemon.arrays import Bools
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.zone_settings import Area

LINK_REACH_M = 0.3  # a body this near to a link changes it


class Shapes:
    """Polygons, each with a margin around it, indexed for search."""

    def __init__(self, areas: Sequence[Area]) -> None:
        self._polygons = np.array([shapely.Polygon(area.polygon) for area in areas], dtype=object)
        self._margins_m = np.array([area.margin_m for area in areas])
        self._tree = shapely.STRtree(self._polygons)

    def near(self, points_m: Sequence[tuple[float, float]]) -> list[tuple[int, int, bool]]:
        """(point, area, inside) for each point that is inside an area or within its margin."""
        if not points_m or not len(self._polygons):
            return []
        points = np.asarray(shapely.points(points_m))
        point, area = self._tree.query(points, "dwithin", self._margins_m.max())
        distance_m = shapely.distance(points[point], self._polygons[area])
        near = distance_m <= self._margins_m[area]
        columns = point[near].tolist(), area[near].tolist(), (distance_m[near] == 0).tolist()
        return sorted(zip(*columns, strict=True))

    def seen_by(self, mesh: Mesh) -> Bools:
        """[area, pair of the mesh]: whether the pair's line crosses the area or grazes it."""
        lines = np.asarray(shapely.linestrings(mesh.nodes_m[mesh.pairs]))
        seen = np.zeros((len(self._polygons), len(lines)), dtype=bool)
        seen[tuple(shapely.STRtree(lines).query(self._polygons, "dwithin", LINK_REACH_M))] = True
        return seen
