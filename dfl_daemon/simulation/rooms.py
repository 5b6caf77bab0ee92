"""Rooms: where the nodes stand, and what surrounds them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from dfl_daemon.arrays import Floats
from dfl_daemon.site.floor import Floor

Point = tuple[float, float]

MAX_NODES = 128


@dataclass(frozen=True)
class Surroundings:
    """What the waves meet. The values below come from benchmarks/link_statistics.py."""

    floor: float  # reflection coefficients, in amplitude
    ceiling: float
    wall: float
    scatterer_m: float  # a scatterer's typical strength: sqrt(cross-section / 4 pi)
    detour_m: float  # the mean extra path of a scattered ray, which stands for its further bounces
    obstruction_db_per_m: float  # the mean loss of a direct ray to furniture and partitions
    flutter: float  # the part of a link's field that changes by itself
    noise_db: float  # the receivers' own noise, before the 1 dB steps


OUTDOORS = Surroundings(
    floor=0.35,
    ceiling=0,
    wall=0,
    scatterer_m=0.28,
    detour_m=0,
    obstruction_db_per_m=0,
    flutter=0.04,
    noise_db=0.12,
)
INDOORS = Surroundings(
    floor=0.4,
    ceiling=0.4,
    wall=0.55,
    scatterer_m=0.52,
    detour_m=12,
    obstruction_db_per_m=0.65,
    flutter=0.03,
    noise_db=0.25,
)
THROUGH_WALLS = replace(INDOORS, obstruction_db_per_m=1.3)  # assumed: there is no such recording


@dataclass(frozen=True, eq=False)
class Room:
    """The seed places the scatterers and gives each node its gains and antenna pattern."""

    name: str
    nodes_m: Floats  # [slot, (x, y)]; node ids are slot + 1
    surroundings: Surroundings
    seed: int = 0
    floor: Floor | None = None  # a home's boundary, walls and doors

    def __post_init__(self) -> None:
        if not 2 <= len(self.nodes_m) <= MAX_NODES:
            raise ValueError(f"a room has 2 to {MAX_NODES} nodes, not {len(self.nodes_m)}")

    @cached_property
    def bounds_m(self) -> Floats:
        """The box round the watched area, as [(lowest, highest), (x, y)]."""
        corners_m = np.array(self.floor.boundary) if self.floor and self.floor.boundary else self.nodes_m
        return np.array([corners_m.min(axis=0), corners_m.max(axis=0)])

    @cached_property
    def area(self) -> shapely.Polygon:
        """Within the boundary, or else the nodes' box."""
        return (
            self.floor.inside if self.floor and self.floor.boundary else shapely.box(*self.bounds_m.ravel())
        )

    def door(self, slot: int = 0, outside_m: float = 0.7) -> Point:
        """A spot outside the watched area, beyond the gap between a node and the next."""
        low, high = self.bounds_m
        spot = (self.nodes_m[slot] + self.nodes_m[(slot + 1) % len(self.nodes_m)]) / 2
        side, axis = divmod(int(np.argmin([spot - low, high - spot])), 2)
        spot[axis] = high[axis] + outside_m if side else low[axis] - outside_m
        return float(spot[0]), float(spot[1])


def perimeter(width_m: float, depth_m: float, shares: Floats) -> Floats:
    """Points at shares of the way round a rectangle, anticlockwise from the origin."""
    corners = np.array([(0, 0), (width_m, 0), (width_m, depth_m), (0, depth_m), (0, 0)])
    way_m = np.cumsum([0, width_m, depth_m, width_m, depth_m])
    return np.column_stack([np.interp(shares % 1 * way_m[-1], way_m, axis) for axis in corners.T]).round(3)


# The Laplace paper gives each area and node count; its nodes' exact spots are assumed to be even.


def outdoor(seed: int = 0) -> Room:
    """The paper's scenario 1: 24 nodes round 6 x 6 m of open ground."""
    return Room("outdoor", perimeter(6, 6, np.arange(24) / 24), OUTDOORS, seed)


def laboratory(seed: int = 0) -> Room:
    """The paper's scenario 2: 20 nodes round 6 x 4 m of a furnished laboratory."""
    return Room("laboratory", perimeter(6, 4, np.arange(20) / 20), INDOORS, seed)


def through_wall(seed: int = 0) -> Room:
    """The paper's scenario 3: 24 nodes round 7.2 x 7.5 m, with walls and furniture in the way."""
    return Room("through-wall", perimeter(1, 1, np.arange(24) / 24) * (7.2, 7.5), THROUGH_WALLS, seed)


PAPER_ROOMS = (outdoor, laboratory, through_wall)


def random_room(
    seed: int, nodes: int = 24, surroundings: Surroundings = INDOORS, size_m: Point | None = None
) -> Room:
    """Nodes at uneven steps round a rectangle, by default 4.5 to 8 m a side (more beyond 32 nodes)."""
    rng = np.random.default_rng([seed, nodes])
    width_m, depth_m = size_m or rng.uniform(4.5, 8, 2) * max(1, nodes / 32) ** 0.5
    shares = (np.arange(nodes) + rng.uniform(-0.3, 0.3, nodes) + rng.random()) / nodes
    return Room(f"random-{seed}", perimeter(width_m, depth_m, shares), surroundings, seed)
