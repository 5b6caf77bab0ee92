"""People and furniture: where each one is at any time, and what shape it has there."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.simulation.propagation import Body
from dfl_daemon.simulation.rooms import Point

# Length, width, bottom, top and echo, as in Body. An upright body reaches below the floor, to its image.
UPRIGHT = np.array([0.30, 0.55, -1.0, 1.75, 0.35])
LYING = np.array([1.70, 0.45, 0.50, 0.80, 0.2])  # on a bed, below the nodes
CHAIR = np.array([0.45, 0.45, 0.40, 1.05, 0.15])

SWAY_M = 0.01  # of someone standing, RMS on each axis
BREATH_M = 0.004  # the swing of the chest's depth, either way
GAIT_M = 0.03  # the swing from side to side, at each stride of a walk
STRIDE_M = 1.3
TURN_S = 0.4  # to face a new way
SETTLE_S = 3.0  # to lie down, turn over or get up


class Pose(NamedTuple):
    t_s: float
    x_m: float
    y_m: float
    heading_rad: float = 0.0
    lying: float = 0.0  # 0 upright, 1 flat


@dataclass(frozen=True, eq=False)
class Person:
    """Someone who exists from their first pose to their last, and moves evenly between them.

    Each step returns a longer story:
    `Person.at(1, room.door(), t_s=30).walk((2, 2)).stand(10).lie(3600).walk(room.door())`
    """

    id: int
    poses: tuple[Pose, ...]

    @classmethod
    def at(cls, id: int, spot: Point, t_s: float = 0.0) -> Self:
        return cls(id, (Pose(t_s, *spot),))

    @property
    def start_s(self) -> float:
        return self.poses[0].t_s

    @property
    def end_s(self) -> float:
        return self.poses[-1].t_s

    def exists(self, t_s: float) -> bool:
        return self.start_s <= t_s <= self.end_s

    def walk(self, *waypoints: Point, speed_m_s: float = 0.8) -> Self:
        poses = list(self.poses)
        for x_m, y_m in waypoints:
            here = poses[-1]
            east_m, north_m = x_m - here.x_m, y_m - here.y_m
            if not (seconds := math.hypot(east_m, north_m) / speed_m_s):
                continue
            heading = here.heading_rad + math.remainder(
                math.atan2(north_m, east_m) - here.heading_rad, math.tau
            )
            for part in (min(TURN_S / seconds, 0.5), 1):
                t_s = here.t_s + part * seconds
                poses.append(Pose(t_s, here.x_m + part * east_m, here.y_m + part * north_m, heading))
        return replace(self, poses=tuple(poses))

    def stand(self, seconds: float) -> Self:
        return replace(self, poses=(*self.poses, self.poses[-1]._replace(t_s=self.end_s + seconds)))

    def lie(self, seconds: float, turn_every_s: float = 1200.0) -> Self:
        """Lie down, sleep with a turn now and then, and be up again after `seconds` in all."""
        if seconds <= 2 * SETTLE_S:
            raise ValueError(f"lying down and getting up take {2 * SETTLE_S} s")
        rng = np.random.default_rng([self.id, len(self.poses)])
        bed, wake_s = self.poses[-1], self.end_s + seconds - SETTLE_S
        poses = [bed._replace(t_s=bed.t_s + SETTLE_S, lying=1.0)]
        while (t_s := poses[-1].t_s + rng.exponential(turn_every_s)) + SETTLE_S < wake_s:
            x_m, y_m, heading_rad = rng.normal(bed[1:4], (0.07, 0.07, 0.1))
            poses += [poses[-1]._replace(t_s=t_s), Pose(t_s + SETTLE_S, x_m, y_m, heading_rad, 1.0)]
        poses += [poses[-1]._replace(t_s=wake_s), bed._replace(t_s=wake_s + SETTLE_S)]
        return replace(self, poses=(*self.poses, *poses))

    def position(self, t_s: float) -> Point:
        times, x_m, y_m = self._table[:3]
        return float(np.interp(t_s, times, x_m)), float(np.interp(t_s, times, y_m))

    def body(self, t_s: Floats) -> Body:
        """The body at several moments, with its gait, sway and breath."""
        x_m, y_m, heading, lying, walked_m = (np.interp(t_s, self._table[0], row) for row in self._table[1:])
        rate_rad_s, phase_rad, build = self._habits
        waves = np.sin(rate_rad_s * t_s + phase_rad)
        sway_m = SWAY_M * (1 - lying) * (waves[0:2] + waves[2:4])
        gait_m = GAIT_M * np.sin(walked_m * (math.tau / STRIDE_M))
        shape = UPRIGHT[:, None] + (LYING - UPRIGHT)[:, None] * lying
        shape[:2] = shape[:2] * build + BREATH_M * waves[4]
        shape[3] += BREATH_M * waves[4] * lying
        x_m += sway_m[0] - gait_m * np.sin(heading)
        y_m += sway_m[1] + gait_m * np.cos(heading)
        return Body(*np.array([x_m, y_m, heading, *shape], np.float32))

    @cached_property
    def _table(self) -> Floats:
        """The fields of the poses as rows, and a last row with the distance walked."""
        table = np.array(self.poses, float).T
        return np.vstack([table, np.r_[0, np.cumsum(np.hypot(*np.diff(table[1:3])))]]).copy()

    @cached_property
    def _habits(self) -> tuple[Floats, Floats, float]:
        """Rates and phases of two slow sways, two quick ones and the breath; and the person's build."""
        rng = np.random.default_rng(self.id)
        rate_hz = np.array([0.05, 0.05, 0.3, 0.3, 0.25]) * rng.uniform(0.75, 1.25, 5)
        return math.tau * rate_hz[:, None], rng.uniform(0, math.tau, (5, 1)), rng.uniform(0.9, 1.1)


@dataclass(frozen=True)
class Chair:
    """A piece of furniture that stands at `spot`, and is carried to `moved_to` if that is given."""

    spot: Point
    moved_to: Point | None = None
    moved_s: float = 0.0
    carry_s: float = 2.0

    def position(self, t_s: float) -> Point:
        part = min(max((t_s - self.moved_s) / self.carry_s, 0), 1)
        (x_m, y_m), (to_x_m, to_y_m) = self.spot, self.moved_to or self.spot
        return x_m + part * (to_x_m - x_m), y_m + part * (to_y_m - y_m)


def chair_body(spot: Point, moments: int) -> Body:
    return Body(*np.repeat(np.array([*spot, 0, *CHAIR], np.float32)[:, None], moments, axis=1))
