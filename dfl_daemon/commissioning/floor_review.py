"""What is doubtful about a site's boundary, walls and doors. It needs no nodes."""

from collections.abc import Iterator

import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.commissioning.findings import Finding, named
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import ON_WALL_M

LEAST_GAP_M = 0.02  # less is a rounded coordinate
LEAST_INSIDE = 0.75


def review_floor(config: Config) -> list[Finding]:
    floor = Floor.of(config)
    return [*_gaps(floor), *(_beyond(config, floor) if floor.boundary else ()), *_shut_rooms(floor)]


def floor_summary(floor: Floor) -> str:
    """Such as "3 rooms in 42 m2, with 1 wall and 3 doors, of which 1 leads outside"."""
    parts = f"{_counted(len(floor.walls), 'wall')} and {_counted(len(floor.doors), 'door')}"
    if not floor.boundary:
        return f"{parts}, with no boundary"
    ways_in = f"{_counted(len(floor.outer_doors), 'way')} in" if floor.outer_doors else "a way in anywhere"
    return f"{_counted(len(floor.rooms), 'room')} in {floor.inside.area:.0f} m2, with {parts}; {ways_in}"


def _gaps(floor: Floor) -> Iterator[Finding]:
    lines, loose = shapely.get_parts(floor.lines), []
    for index, wall in enumerate(floor.walls):
        others = shapely.MultiLineString([*lines[:index], *lines[index + 1 :]])
        for end in map(shapely.Point, {wall.points[0], wall.points[-1]}):
            if LEAST_GAP_M < end.distance(others) < ON_WALL_M and not lines[index].intersects(
                others & end.buffer(ON_WALL_M)
            ):
                loose.append(_place(end))
    if loose:
        cause = (
            f"A wall stops just short of the next, at {named('spot', sorted(loose))}. Tracks slip through."
        )
        yield Finding(
            "wall_gap", cause, "Draw it up to the other wall. For an opening, add a door.", fault=False
        )


def _beyond(config: Config, floor: Floor) -> Iterator[Finding]:
    near = floor.inside.buffer(ON_WALL_M)
    fix = "Check that all corners have the same origin, axes and unit."
    if walls := [
        f"#{n}" for n, wall in enumerate(floor.walls, 1) if not near.covers(shapely.LineString(wall.points))
    ]:
        yield Finding(
            "wall_outside", f"Partly outside the boundary: {named('wall', walls)}.", fix, fault=False
        )
    polygons = {zone.id: shapely.Polygon(zone.polygon) for zone in config.zones}
    if zones := [id_ for id_, zone in polygons.items() if (zone & near).area < LEAST_INSIDE * zone.area]:
        cause = f"Beyond the boundary, in part or whole, where nobody counts: {named('zone', zones)}."
        yield Finding("zone_beyond", cause, fix, fault=False)


def _shut_rooms(floor: Floor) -> Iterator[Finding]:
    """Those that cannot be reached from a front door or, without one, from the largest room."""
    if len(floor.rooms) < 2:
        return
    spaces = shapely.get_parts(floor.inside - floor.inner_walls.buffer(ON_WALL_M / 3, cap_style="square"))
    starts = [shapely.Point(door.at) for door in floor.outer_doors] or [floor.rooms[0].representative_point()]
    reached = shapely.union_all(spaces[shapely.dwithin(spaces, shapely.MultiPoint(starts), ON_WALL_M)])
    middles = [room.representative_point() for room in floor.rooms]
    if shut := [f"at {_place(middle)}" for middle in middles if not reached.intersects(middle)]:
        cause = f"No door leads to the {named('room', shut)}, so whoever goes in is found late."
        yield Finding("room_shut", cause, "Add each of its doors to [[doors]].", fault=False)


def _place(point: BaseGeometry) -> str:
    return f"({point.centroid.x:.1f}, {point.centroid.y:.1f})"


def _counted(count: int, thing: str) -> str:
    return f"{count or 'no'} {thing}{'s' * (count != 1)}"
