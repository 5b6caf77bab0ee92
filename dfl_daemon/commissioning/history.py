"""What a picture needs of a recording, gathered in bounded memory. Pure."""

import math
from typing import NamedTuple

import numpy as np

from dfl_daemon.site.grid import Grid
from dfl_daemon.tracking.estimate import Target
from dfl_daemon.tracking.snapshot import Snapshot

MAX_MOMENTS = 4000
LONGEST_STEP_S = 3.0  # beyond this the data has a gap, and nobody is credited with the time


class Moment(NamedTuple):
    t_s: float
    people: float  # NaN if unknown; 1 for a presence with no count
    targets: tuple[Target, ...]
    unbroken: bool  # no gap or unknown state since the moment before


class History:
    """`moments` thins out evenly as it fills. The heat map counts every round."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.moments: list[Moment] = []
        self.occupied_s = np.zeros(len(grid.centres_m))
        self.clearest: Snapshot | None = None  # the most people, and then the best located
        self._rounds, self._stride, self._last_s, self._unbroken = 0, 1, math.nan, False

    def add(self, snapshot: Snapshot) -> None:
        estimate, step_s, self._last_s = snapshot.estimate, snapshot.t_s - self._last_s, snapshot.t_s
        known = estimate.presence is not None
        self._unbroken &= known and step_s <= LONGEST_STEP_S
        if step_s <= LONGEST_STEP_S:
            for target in estimate.targets:
                self.occupied_s[self.grid.cell_at(np.array([target.x_m, target.y_m]))] += step_s
        if not self.clearest or _clarity(snapshot) > _clarity(self.clearest):
            self.clearest = snapshot
        if self._rounds % self._stride == 0:
            people = float(estimate.count or estimate.presence or 0) if known else math.nan
            self.moments.append(Moment(snapshot.t_s, people, estimate.targets, self._unbroken))
            self._unbroken = True
        self._rounds += 1
        if len(self.moments) > MAX_MOMENTS:
            first, *rest = self.moments
            pairs = zip(rest[::2], rest[1::2], strict=True)
            self.moments = [
                first,
                *(kept._replace(unbroken=gone.unbroken and kept.unbroken) for gone, kept in pairs),
            ]
            self._stride *= 2


def _clarity(snapshot: Snapshot) -> tuple[bool, int, float]:
    targets = snapshot.estimate.targets
    return snapshot.sensing, len(targets), -sum(target.radius_m for target in targets)
