"""Proposes the spots of a home's nodes: the fewest that cover its zones, or the best for a given number."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Floats
from dfl_daemon.errors import ConfigError
from dfl_daemon.planning.error import ErrorMap, Information, error_m, expected_error, grid_over
from dfl_daemon.site.config import MAX_NODES, Config, Node
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import ON_WALL_M
from dfl_daemon.site.zone_settings import Corners
from dfl_drivers.packets import esp32_ring

GOOD_M = 0.45  # a zone is covered if the expected error is at most this
GOOD_SHARE = 0.95  # in this much of it
LEAST_NODES = 4
USUAL_MOST = esp32_ring.MAX_NODES  # a larger ring is slow, so it takes a count to get one
OFF_WALL_M = 0.1  # so that the plan shows on which side of its wall a node hangs
OFF_DOOR_M = 0.15
APART_M = 0.8
SPOT_STEP_M, MAX_SPOTS = 0.5, 200
SAMPLE_M, MAX_SAMPLES = 0.35, 800
STEP_M = 0.2  # within a door, where its room has to turn on
INNER_DOOR, OUTER_DOOR = 3, 5  # the weight of that spot; a whole room has about 10
SWEEPS = 3
MAX_SPAN_M = 100.0


@dataclass(frozen=True, eq=False)
class Plan:
    nodes_m: Floats  # [node, (x, y)], anticlockwise round the home
    error: ErrorMap  # over all that is within the boundary
    short: tuple[int, ...]  # the indices of the zones that are not covered; without zones, of the rooms

    @property
    def covered(self) -> bool:
        return not self.short

    def applied_to(self, config: Config) -> Config:
        """The site with these nodes. The ids that it has are used again, since they are in its radios."""
        own = sorted(node.id for node in config.nodes)
        ids = itertools.chain(own, (id_ for id_ in itertools.count(1) if id_ not in own))
        spots = zip(sorted(itertools.islice(ids, len(self.nodes_m))), self.nodes_m.tolist(), strict=True)
        return config.model_copy(update={"nodes": tuple(Node(id=id_, x=x, y=y) for id_, (x, y) in spots)})


def plan_site(config: Config, count: int | None = None) -> Plan:
    """For the site's own zones and kind of ring, whatever nodes it has now."""
    if config.source.links:
        raise ConfigError(
            f"[source] format: a plan is for a ring, in which all nodes hear each other, and not for "
            f'{config.source.format}: use a format such as "esp32-ring"'
        )
    most = esp32_ring.MAX_NODES if config.source.format == ESP32_RING else MAX_NODES
    return plan_nodes(Floor.of(config), [zone.polygon for zone in config.zones], count, most)


def plan_nodes(
    floor: Floor, zones: Sequence[Corners] = (), count: int | None = None, most: int = USUAL_MOST
) -> Plan:
    """Without zones, every room is one. Without a count, it is the least that covers them."""
    areas, spots_m = _areas(floor, zones), _spots_m(floor)
    most = min(most, len(spots_m))
    if most < LEAST_NODES:
        raise ConfigError(
            "[site] boundary: its walls are too short to hold nodes: give its corners in metres"
        )
    if count is not None and not LEAST_NODES <= count <= most:
        raise ConfigError(f"a plan for this site has {LEAST_NODES} to {most} nodes, and not {count}")
    search = _Search(floor, spots_m, areas)
    while len(search.chosen) < (count or min(most, USUAL_MOST)) and (
        count or search.short or len(search.chosen) < LEAST_NODES
    ):
        search.add_best()
        if LEAST_NODES <= len(search.chosen) <= USUAL_MOST or len(search.chosen) == count:
            search.improve()
    nodes_m = spots_m[search.chosen]
    nodes_m = nodes_m[np.argsort(_way_round_m(floor, nodes_m), kind="stable")]
    return Plan(nodes_m, expected_error(floor, nodes_m, floor.inside), search.short)


class _Search:
    """Adds one node at a time, and then moves each to its best spot given the others."""

    def __init__(self, floor: Floor, spots_m: Floats, areas: list[BaseGeometry]) -> None:
        points_m, members = _samples_m(areas)
        steps_m, step_weights = _steps_in_m(floor, areas)
        # A small room matters as much as a large one, and the error in a large one is seen more often.
        weights = (members / np.sqrt(members.sum(axis=1, keepdims=True) + 1)).sum(axis=0)
        self._weights = np.r_[weights, step_weights].astype(np.float32)
        self._members, points_m = np.pad(members, ((0, 0), (0, len(steps_m)))), np.vstack([points_m, steps_m])
        self._spots_m, self._information = spots_m, Information(floor, spots_m, points_m)
        self._links: dict[int, Floats] = {}  # of each chosen spot, to every spot
        self._gain = np.zeros((3, len(spots_m), len(points_m)), np.float32)  # their sum
        self._total = np.zeros((3, 1, len(points_m)), np.float32)  # of the links between the chosen

    @property
    def chosen(self) -> list[int]:
        return list(self._links)

    @property
    def short(self) -> tuple[int, ...]:
        good = self._members @ (error_m(self._total[:, 0]) <= GOOD_M).astype(float)
        return tuple(np.flatnonzero(good < GOOD_SHARE * self._members.sum(axis=1)).tolist())

    def add_best(self) -> None:
        self._put(self._best() if self._links else 0)

    def improve(self) -> None:
        for _ in range(SWEEPS):
            before = set(self._links)
            for spot in self.chosen:
                links = self._links.pop(spot)
                self._gain -= links
                self._total -= self._gain[:, [spot]]
                best = self._best()
                self._put(best, links if best == spot else None)
            if set(self._links) == before:
                return

    def _best(self) -> int:
        # The fourth power puts the worst spots first.
        cost = np.square(np.square(error_m(self._total + self._gain))) @ self._weights
        apart_m = np.linalg.norm(self._spots_m[:, None] - self._spots_m[self.chosen], axis=2).min(axis=1)
        cost[apart_m < APART_M] *= 2  # links side by side err together, which the bound does not know
        cost[self.chosen] = np.inf
        return int(cost.argmin())

    def _put(self, spot: int, links: Floats | None = None) -> None:
        everywhere = np.arange(len(self._spots_m))
        self._links[spot] = (
            self._information.of(np.full_like(everywhere, spot), everywhere) if links is None else links
        )
        self._total += self._gain[:, [spot]]
        self._gain += self._links[spot]


def _areas(floor: Floor, zones: Sequence[Corners]) -> list[BaseGeometry]:
    """What is to be covered: the zones, as far as they are within the boundary."""
    if not floor.boundary:
        raise ConfigError(
            "[site] boundary: a plan needs the outer walls: add their corners, "
            "such as boundary = [[0, 0], [6, 0], [6, 4], [0, 4]]"
        )
    if (span_m := np.ptp(floor.boundary, axis=0).max()) > MAX_SPAN_M:
        raise ConfigError(
            f"[site] boundary: it spans {span_m:g} m, and the limit for a plan is {MAX_SPAN_M:g} m: "
            "give its corners in metres, or split the site"
        )
    if not zones:
        return [*floor.rooms] or [floor.inside]
    areas = [shapely.Polygon(zone) & floor.inside for zone in zones]
    if not any(area.area for area in areas):
        raise ConfigError("[[zones]]: none is within [site] boundary: give both the same origin and unit")
    return areas


def _spots_m(floor: Floor) -> Floats:
    """Where a node can hang: in every corner, and along both faces of each wall, clear of the doors."""
    free = floor.inside - floor.lines.buffer(OFF_WALL_M, cap_style="square", join_style="mitre")
    faces = shapely.simplify(free, 0.02).boundary
    step_m = max(SPOT_STEP_M, faces.length / MAX_SPOTS) if faces else SPOT_STEP_M
    spots_m = np.unique(shapely.get_coordinates(shapely.segmentize(faces, step_m)).round(2), axis=0)
    spots_m = spots_m[~shapely.dwithin(floor.doorways, shapely.points(spots_m), OFF_DOOR_M)]
    return spots_m[:: math.ceil(len(spots_m) / (1.5 * MAX_SPOTS)) or 1]


def _samples_m(areas: list[BaseGeometry]) -> tuple[Floats, Floats]:
    """Points all over the areas, one at least in each, and 1 where one is in an area, as [area, point]."""
    grid = grid_over(shapely.union_all(areas), SAMPLE_M, MAX_SAMPLES)
    points_m = np.vstack([grid.centres_m, shapely.get_coordinates(shapely.point_on_surface(areas))])
    members = np.array([shapely.intersects_xy(area, *points_m.T) for area in areas])
    return points_m[members.any(axis=0)], members[:, members.any(axis=0)].astype(float)


def _steps_in_m(floor: Floor, areas: list[BaseGeometry]) -> tuple[Floats, list[int]]:
    """The first step from each door into each area beside it, and its weight."""
    clear = shapely.union_all(areas) - floor.lines.buffer(STEP_M, cap_style="square")
    sides, steps_m, weights = shapely.get_parts(clear), [], []
    for door in floor.doors:
        ways = shapely.shortest_line(sides, shapely.Point(door.at))
        for way in ways[shapely.length(ways) <= STEP_M + ON_WALL_M]:
            steps_m.append(way.coords[0])
            weights.append(OUTER_DOOR if door in floor.outer_doors else INNER_DOOR)
    return np.reshape(steps_m, (-1, 2)), weights


def _way_round_m(floor: Floor, nodes_m: Floats) -> Floats:
    outline = floor.inside.exterior
    return np.asarray(
        shapely.line_locate_point(outline if outline.is_ccw else outline.reverse(), shapely.points(nodes_m))
    )
