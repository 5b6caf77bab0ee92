"""What dfl works out from a drawing: its rooms, its nodes, its coverage, and a route through it. Pure."""

import itertools
from dataclasses import asdict

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.commissioning.floor_review import review_floor
from dfl_daemon.errors import ConfigError
from dfl_daemon.learning.route import Point
from dfl_daemon.outputs.requests import Json
from dfl_daemon.planning.coverage import Coverage, Grade
from dfl_daemon.planning.error import expected_error
from dfl_daemon.planning.plan import plan_site
from dfl_daemon.simulation.rooms import INDOORS, Room
from dfl_daemon.simulation.ways import Ways
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.outline import watched_area

OFF_WALLS_M = 0.8  # of a route, to keep clear of furniture


def rooms(config: Config) -> Json:
    """In reading order: from the top, and then from the left."""
    if not config.site.boundary:
        raise ConfigError("rooms need the outer walls: draw those first")
    found = sorted(Floor.of(config).rooms, key=lambda room: (-round(room.bounds[3]), room.bounds[0]))
    return {"rooms": [_corners(room.simplify(0.02)) for room in found]}


def nodes(config: Config, count: int | None) -> Json:
    plan = plan_site(config, count)
    return {"nodes": [node.model_dump() for node in plan.applied_to(config).nodes], "covered": plan.covered}


def review(config: Config) -> Json:
    """What is doubtful in the drawing and, once there are nodes, what they would cover if all worked."""
    found: Json = {"findings": [asdict(finding) for finding in review_floor(config)], "coverage": None}
    if len(config.nodes) > 2 and (area := watched_area(config)).area:
        mesh = Mesh.of(config)
        errors_m = expected_error(Floor.of(config), mesh.nodes_m, area, mesh.pairs).within(area)
        found["coverage"] = coverage_json(Coverage.of(config))
        found["error_m"] = round(float(errors_m.mean()), 2) if len(errors_m) else None
    return found


def coverage_json(coverage: Coverage) -> Json:
    """`rows` has a `Grade` as a digit for each cell, from the lower left."""
    grid = coverage.grid
    return {
        "origin_m": grid.origin_m,
        "cell_m": grid.cell_m,
        "rows": ["".join(map(str, row)) for row in np.reshape(coverage.grades, grid.shape).tolist()],
        "good": coverage.share(Grade.GOOD),
        "weak": coverage.share(Grade.THIN),
        "blind": coverage.share(Grade.BLIND),
    }


def route(config: Config) -> Json:
    """Round each room and across its middle, and on to the nearest other by the doors."""
    floor = Floor.of(config)
    ways = Ways(Room("route", Mesh.of(config).nodes_m, INDOORS, floor=floor))
    areas: list[BaseGeometry] = [*floor.rooms] or [watched_area(config)]
    left = [area.buffer(-OFF_WALLS_M, join_style="mitre") for area in areas]
    left = [part.simplify(0.3) for part in shapely.get_parts(left) if part.area]
    waypoints: list[Point] = []
    here = shapely.Point(ways.outside)
    while left:
        left.remove(room := min(left, key=here.distance))
        corners = _corners(room)
        first = int(np.argmin(shapely.distance(here, shapely.points(corners))))
        middle = room.representative_point()
        for stop in (*corners[first:], *corners[:first], (middle.x, middle.y)):
            waypoints += ways.between(waypoints[-1], stop) if waypoints else [stop]
        here = middle
    rounded = ((round(x, 1), round(y, 1)) for x, y in waypoints)
    return {"route": [point for point, _ in itertools.groupby(rounded)]}


def _corners(polygon: BaseGeometry) -> list[Point]:
    outline = shapely.get_coordinates(shapely.get_exterior_ring(polygon))[:-1]
    return [(x, y) for x, y in (outline.round(2) + 0.0).tolist()]
