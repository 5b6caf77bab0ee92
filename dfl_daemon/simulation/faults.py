"""What goes wrong with a mesh over time. Nodes are named by id, which is their slot + 1."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.simulation.rooms import Point, Room


@dataclass(frozen=True, kw_only=True)
class Fault:
    start_s: float = 0.0
    end_s: float = math.inf


@dataclass(frozen=True)
class Dead(Fault):
    node: int


@dataclass(frozen=True)
class Moved(Fault):
    node: int
    by_m: Point = (0.3, 0.2)


@dataclass(frozen=True)
class Turned(Fault):
    node: int
    by_rad: float = math.pi / 2


@dataclass(frozen=True)
class Covered(Fault):
    node: int
    loss_db: float = 15.0


@dataclass(frozen=True)
class Jammed(Fault):
    """Noise at every receiver. The default drowns every link; -65 dBm takes the weaker ones."""

    power_dbm: float = -20.0


@dataclass(frozen=True, eq=False)
class Condition:
    """The state in which some faults leave the mesh. Arrays are by slot."""

    nodes_m: Floats
    facing_rad: Floats
    loss_db: Floats
    dead: Bools
    jamming_mw: float

    @classmethod
    def of(cls, room: Room, faults: Iterable[Fault]) -> Self:
        count = len(room.nodes_m)
        nodes_m, dead = room.nodes_m.astype(float), np.zeros(count, bool)
        facing_rad, loss_db, jamming_mw = np.zeros(count), np.zeros(count), 0.0
        slot = {index + 1: index for index in range(count)}
        for fault in faults:
            match fault:
                case Jammed(power_dbm):
                    jamming_mw += 10 ** (power_dbm / 10)
                case Dead(node):
                    dead[slot[node]] = True
                case Moved(node, by_m):
                    nodes_m[slot[node]] += by_m
                case Turned(node, by_rad):
                    facing_rad[slot[node]] += by_rad
                case Covered(node, cover_db):
                    loss_db[slot[node]] += cover_db
        return cls(nodes_m, facing_rad, loss_db, dead, jamming_mw)


@dataclass(frozen=True)
class Drift:
    """The slow wander of levels with temperature and batteries, RMS, in cycles of 2 to 24 hours."""

    node_db: float = 1.0  # shared by all of a node's links
    link_db: float = 0.5  # of each pair of nodes and channel


def pair_of_link(links: Ints) -> Ints:
    """Numbers the links so that the two ways between two nodes get the same number."""
    return np.unique(np.sort(links, axis=1), axis=0, return_inverse=True)[1].ravel()


class Wander:
    """One draw of a drift, which is zero at time zero."""

    def __init__(self, drift: Drift, links: Ints, channels: int, rng: np.random.Generator) -> None:
        self._drift, self._links = drift, links
        self._pair = pair_of_link(links)
        self._cycles = [
            (
                math.tau / 3600 / np.exp(rng.uniform(np.log(2), np.log(24), shape)),
                rng.uniform(0, math.tau, shape),
            )
            for shape in ((2, links.max() + 1, 1), (2, self._pair.max() + 1, channels))
        ]

    def offset_db(self, t_s: float) -> Floats:
        """[link, channel]"""
        node, pair = (
            (np.sin(rate * t_s + phase) - np.sin(phase)).sum(axis=0) for rate, phase in self._cycles
        )
        offset_db = (
            self._drift.node_db * node[self._links].sum(axis=1) + self._drift.link_db * pair[self._pair]
        )
        return np.asarray(offset_db, np.float32)
