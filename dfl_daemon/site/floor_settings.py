"""The tables of site.toml that say where people can walk: [[walls]] and [[doors]]."""

from collections.abc import Sequence
from typing import Annotated

import shapely
from pydantic import AfterValidator, Field

from dfl_daemon.site.section import Id, Section
from dfl_daemon.site.zone_settings import MAX_CORNERS, Corners, Name

MAX_WALLS = MAX_DOORS = 256
ON_WALL_M = 0.3  # a door's middle may be measured to either face of a wall


def _makes_a_line(points: Corners) -> Corners:
    if len(set(points)) < 2 or len(points) > MAX_CORNERS:
        raise ValueError(f"give 2 to {MAX_CORNERS} different points, such as [[4, 0], [4, 3.5]]")
    return points


class Wall(Section):
    points: Annotated[Corners, AfterValidator(_makes_a_line)]


class Door(Section):
    at: tuple[float, float]  # its middle
    id: Id | None = None
    name: Name | None = None
    width_m: float = Field(default=0.9, ge=0.3, le=20)


def refuse_stray_doors(boundary: Corners | None, walls: Sequence[Wall], doors: Sequence[Door]) -> None:
    lines = [shapely.LinearRing(boundary), *(shapely.LineString(wall.points) for wall in walls)]
    for door in doors:
        if not shapely.dwithin(lines, shapely.Point(door.at), ON_WALL_M).any():
            raise ValueError(
                f"[[doors]]: the door at {list(door.at)} is in no wall: "
                f"put it within {ON_WALL_M} m of [site] boundary or of one of [[walls]]"
            )
