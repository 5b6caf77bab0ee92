"""Flats: a boundary, inner walls, doors, and a zone for each room. They have no nodes yet."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Floats
from dfl_daemon.simulation.rooms import INDOORS, Room
from dfl_daemon.site.floor import Floor, segments_of
from dfl_daemon.site.floor_settings import Door, Wall
from dfl_daemon.site.zone_settings import Corners, Zone

LARGEST_ROOM_M2 = 24.0
NARROWEST_M = 2.0
JAMB_M = 0.7  # from the middle of a door to the end of its wall, at least


@dataclass(frozen=True)
class Flat:
    name: str
    floor: Floor
    rooms: Mapping[str, Corners]

    @property
    def zones(self) -> tuple[Zone, ...]:
        return tuple(Zone(id=name, polygon=corners) for name, corners in self.rooms.items())

    def with_nodes(self, nodes_m: Floats, seed: int = 0) -> Room:
        return Room(self.name, np.asarray(nodes_m, float), INDOORS, seed, self.floor)


def three_rooms() -> Flat:
    """An L of 42 square metres, whose front door is in the hall."""
    floor = Floor(
        ((0, 0), (8, 0), (8, 3.5), (4, 3.5), (4, 7), (0, 7)),
        (Wall(points=((4, 0), (4, 3.5), (0, 3.5))),),
        (Door(at=(2, 0)), Door(at=(4, 1.75)), Door(at=(2, 3.5))),
    )
    boxes = {"hall": (0, 0, 4, 3.5), "living": (4, 0, 8, 3.5), "bedroom": (0, 3.5, 4, 7)}
    return Flat("three-rooms", floor, {name: _corners(shapely.box(*box)) for name, box in boxes.items()})


def random_flat(seed: int) -> Flat:
    """A rectangle, an L or a T, within 7 to 11 by 6 to 9 m. Every room can be reached from the front door."""
    rng = np.random.default_rng([seed, 4])
    width_m, depth_m = rng.uniform((7, 6), (11, 9)).round(1)
    waist_m, wing_m = (rng.uniform(0.45, 0.6, 2) * (depth_m, width_m)).round(1)
    left_m = round((width_m - wing_m) / 2, 1) if seed % 4 == 2 else 0.0
    wings = [(0, 0, width_m, waist_m), (left_m, waist_m, round(left_m + wing_m, 1), depth_m)]
    rooms = [room for box in (wings if seed % 4 else [(0, 0, width_m, depth_m)]) for room in _split(box, rng)]
    inside = shapely.union_all(rooms).simplify(0)

    shared = {(i, j): rooms[i] & rooms[j] for j in range(len(rooms)) for i in range(j)}
    shared = {pair: wall for pair, wall in shared.items() if wall.length}
    costs = np.zeros((len(rooms), len(rooms)))
    for pair, wall in shared.items():
        costs[pair] = rng.uniform(1, 2) * (wall.length >= 2 * JAMB_M)
    joined = np.argwhere(minimum_spanning_tree(costs).toarray()).tolist()
    fronts = [
        side
        for side in map(shapely.LineString, segments_of(rooms[0].exterior))
        if inside.boundary.covers(side)
    ]
    doors = [_door(wall, rng) for wall in (fronts[0], *(shared[i, j] for i, j in joined))]
    walls = [Wall(points=tuple(map(tuple, shapely.get_coordinates(wall)))) for wall in shared.values()]
    names = {f"room-{number}": _corners(room) for number, room in enumerate(rooms, 1)}
    return Flat(f"flat-{seed}", Floor(_corners(inside), tuple(walls), tuple(doors)), names)


def _split(box: tuple[float, ...], rng: np.random.Generator) -> list[shapely.Polygon]:
    """Across its longer side, until no room is too large."""
    low_m, high_m = np.reshape(box, (2, 2)).astype(float)
    if (high_m - low_m).prod() <= LARGEST_ROOM_M2:
        return [shapely.box(*low_m, *high_m)]
    axis, first_high_m, second_low_m = (high_m - low_m).argmax(), high_m.copy(), low_m.copy()
    first_high_m[axis] = second_low_m[axis] = round(
        rng.uniform(low_m[axis] + NARROWEST_M, high_m[axis] - NARROWEST_M), 1
    )
    return _split((*low_m, *first_high_m), rng) + _split((*second_low_m, *high_m), rng)


def _door(wall: BaseGeometry, rng: np.random.Generator) -> Door:
    assert isinstance(wall, shapely.LineString)
    middle = wall.interpolate(rng.uniform(JAMB_M, wall.length - JAMB_M))
    return Door(at=(round(middle.x, 2), round(middle.y, 2)))


def _corners(polygon: BaseGeometry) -> Corners:
    return tuple((x, y) for x, y in shapely.get_coordinates(polygon)[:-1].tolist())
