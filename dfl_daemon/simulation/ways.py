"""How people get about a home: by the shortest way that keeps clear of the walls, and so by the doors."""

from dataclasses import replace

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Floats
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import Point, Room
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import Door
from dfl_daemon.site.outline import notches

CLEAR_M = 0.3  # from the middle of a walker to a wall
STOP_M = 0.5  # the same, for the spots that they walk to
OUTSIDE_M = 1.5  # before the front door, where people appear and vanish
APART_M = 0.6
TRIES = 8  # at a walk that meets nobody, before the walker waits


class Ways:
    def __init__(self, room: Room) -> None:
        floor = _with_a_way_in(room.floor or Floor())
        clear_m = min([CLEAR_M, *(0.4 * door.width_m for door in floor.doors)])
        walls = floor.solid
        self._walls = walls.buffer(0.98 * clear_m, cap_style="square", join_style="mitre")
        shapely.prepare(self._walls)
        around = walls.buffer(clear_m, cap_style="square", join_style="mitre")
        self._corners_m = np.unique(shapely.get_coordinates(around), axis=0)
        self._apart_m = self._in_sight_m(self._corners_m, self._corners_m)
        area = room.area if floor.boundary else room.area - notches(room.nodes_m)
        # Two nodes, or a row of them, enclose nothing, so there people keep near.
        self._stops = area.buffer(-STOP_M) - floor.lines.buffer(STOP_M) or room.area.envelope.buffer(STOP_M)
        self.outside = room.door()
        if floor.boundary:
            door = shapely.Point(floor.outer_doors[0].at)
            x_m, y_m = shapely.shortest_line(area.buffer(OUTSIDE_M).boundary, door).coords[0]
            self.outside = x_m, y_m

    def between(self, start: Point, goal: Point) -> list[Point]:
        """The waypoints for `Person.walk`, the goal included. There are none if no door leads there."""
        points_m = np.vstack([start, goal, self._corners_m])
        apart_m = np.pad(self._apart_m, (2, 0))
        apart_m[:2] = self._in_sight_m(points_m[:2], points_m)
        (before,) = dijkstra(apart_m, directed=False, indices=[1], return_predecessors=True)[1]
        waypoints, at = [], 0
        while (at := before[at]) >= 0:
            waypoints.append((float(points_m[at, 0]), float(points_m[at, 1])))
        return waypoints

    def spot(self, rng: np.random.Generator, within: BaseGeometry | None = None) -> Point:
        """Anywhere that someone might stop, with equal chances."""
        stops = self._stops if within is None else self._stops & within
        if not stops.area:
            raise ValueError("there is no room to stand in that area")
        low_m, high_m = np.reshape(stops.bounds, (2, 2))
        while not shapely.contains_xy(stops, spot_m := rng.uniform(low_m, high_m, (1, 2))).all():
            pass
        return float(spot_m[0, 0]), float(spot_m[0, 1])

    def _in_sight_m(self, from_m: Floats, to_m: Floats) -> Floats:
        """[from, to]: the distance, or 0 where a wall is in the way."""
        ends_m = np.stack(np.broadcast_arrays(from_m[:, None], to_m), axis=2)
        lines = shapely.linestrings(ends_m.reshape(-1, 2, 2))
        apart_m = shapely.length(lines) * ~shapely.intersects(self._walls, lines)
        return np.reshape(apart_m, ends_m.shape[:2])


def _with_a_way_in(floor: Floor) -> Floor:
    """A boundary that the plan gives no door gets one, beside the largest room."""
    if floor.outer_doors or not floor.boundary:
        return floor
    middle = [*floor.rooms, floor.inside][0].representative_point()
    x_m, y_m = shapely.shortest_line(floor.inside.exterior, middle).coords[0]
    return replace(floor, doors=(*floor.doors, Door(at=(x_m, y_m))))


def residents(
    room: Room, count: int, seconds: float, *, start_s: float = 0.0, seed: int = 0, speed_m_s: float = 0.8
) -> tuple[Person, ...]:
    """People with ids from 1, who come in one after the other, go from room to room, and leave.

    Each keeps clear of those before them where a few tries find a way to.
    """
    rng, ways = np.random.default_rng([seed, count]), Ways(room)
    people: list[Person] = []
    for index in range(count):
        person = Person.at(index + 1, ways.outside, start_s + 3 * index)
        while person.end_s < start_s + seconds:
            here = person.position(person.end_s)
            walks = (
                person.walk(*ways.between(here, ways.spot(rng)), speed_m_s=speed_m_s).stand(
                    rng.exponential(2)
                )
                for _ in range(TRIES)
            )
            person = next((walk for walk in walks if not _meets(walk, people, person.end_s)), person.stand(1))
        people.append(
            person.walk(*ways.between(person.position(person.end_s), ways.outside), speed_m_s=speed_m_s)
        )
    return tuple(people)


def _meets(person: Person, others: list[Person], from_s: float) -> bool:
    return any(
        other.exists(t_s) and np.hypot(*np.subtract(person.position(t_s), other.position(t_s))) < APART_M
        for other in others
        for t_s in np.arange(from_s, person.end_s, 0.2).tolist()
    )
