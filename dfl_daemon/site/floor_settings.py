"""The tables of site.toml that say where people can walk: [[walls]] and [[doors]]."""

from collections.abc import Sequence
from typing import Annotated

import shapely
from pydantic import AfterValidator, Field

from dfl_daemon.site.section import Id, Section
from dfl_daemon.site.zone_settings import MAX_CORNERS, Corners, Name

MAX_WALLS = MAX_DOORS = 256
MAX_WALL_POINTS = 2048  # of all walls together
MAX_M = 1e7
ON_WALL_M = 0.3  # a door's middle may be measured to either face of a wall


Metres = Annotated[float, Field(ge=-MAX_M, le=MAX_M)]


def _makes_a_line(points: Corners) -> Corners:
    if len(set(points)) < 2 or len(points) > MAX_CORNERS:
        raise ValueError(f"give 2 to {MAX_CORNERS} different points, such as [[4, 0], [4, 3.5]]")
    return points


class Wall(Section):
    points: Annotated[tuple[tuple[Metres, Metres], ...], AfterValidator(_makes_a_line)]


class Door(Section):
    at: tuple[Metres, Metres]  # its middle
    id: Id | None = None
    name: Name | None = None
    width_m: float = Field(default=0.9, ge=0.3, le=20)


def refuse_strays(boundary: Corners | None, walls: Sequence[Wall], doors: Sequence[Door]) -> None:
    """Raises `ValueError` for a wall outside the boundary, or a door in no wall."""
    if (points := sum(len(wall.points) for wall in walls)) > MAX_WALL_POINTS:
        raise ValueError(f"[[walls]]: they have {points:,} points, and the limit is {MAX_WALL_POINTS:,}")
    inside, lines = shapely.Polygon(boundary), [shapely.LineString(wall.points) for wall in walls]
    for number, line in enumerate(lines, 1):
        if boundary and not inside.dwithin(line, ON_WALL_M):
            raise ValueError(
                f"[[walls]] #{number}: the wall from {list(line.coords[0])} is outside [site] boundary: "
                "give both the same origin and unit"
            )
    lines += [inside.exterior] if boundary else []
    for number, door in enumerate(doors, 1):
        stray = f"[[doors]] #{number}: the door at {list(door.at)} is in no wall"
        if not lines:
            raise ValueError(f"{stray}: give [site] boundary or [[walls]] first")
        way = shapely.shortest_line(shapely.GeometryCollection(lines), shapely.Point(door.at))
        if not way.length <= ON_WALL_M:
            x_m, y_m = way.coords[0]
            raise ValueError(
                f"{stray}: put it within {ON_WALL_M} m of [site] boundary or of one of [[walls]]; "
                f"the nearest spot on one is [{x_m:.2f}, {y_m:.2f}]"
            )
