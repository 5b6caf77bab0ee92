"""What a picture needs of a recording, gathered in bounded memory. Pure."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dfl_daemon.learning.truth import Truth
from dfl_daemon.site.grid import Grid
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.tracking.estimate import Target

MAX_MOMENTS = 4000

TimeOfDay = Callable[[float], str | None]  # a round's date and time, if the recording holds them


class Sample(NamedTuple):
    t_s: float
    people: float  # NaN if unknown; 1 for a presence with no count
    targets: tuple[Target, ...]
    unbroken: bool  # no gap or unknown state since the moment before


class Digest:
    """`moments` thins out evenly as it fills. The heat map counts every round."""

    def __init__(self, grid: Grid, gap_s: float, truth: Truth | None = None) -> None:
        """A step of more than `gap_s` is a gap in the data, and nobody is credited with its time."""
        self.grid, self._gap_s, self._truth = grid, gap_s, truth or Truth({})
        self.moments: list[Sample] = []
        self.occupied_s = np.zeros(len(grid.centres_m))
        self._best_with: dict[int, Snapshot] = {}  # by the number of tracks
        self._rounds_with: Counter[int] = Counter()
        self._rounds, self._stride, self._last_s, self._unbroken = 0, 1, math.nan, False

    def add(self, snapshot: Snapshot) -> None:
        estimate, step_s, self._last_s = snapshot.estimate, snapshot.t_s - self._last_s, snapshot.t_s
        known = estimate.presence is not None
        self._unbroken &= known and step_s <= self._gap_s
        if step_s <= self._gap_s:
            for target in estimate.targets:
                self.occupied_s[self.grid.cell_at(np.array([target.x_m, target.y_m]))] += step_s
        tracks = len(estimate.targets)
        self._rounds_with[tracks] += 1
        self._best_with[tracks] = max(self._best_with.get(tracks, snapshot), snapshot, key=self._clarity)
        if self._rounds % self._stride == 0:
            people = float(estimate.count or estimate.presence or 0) if known else math.nan
            self.moments.append(Sample(snapshot.t_s, people, estimate.targets, self._unbroken))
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

    def clearest(self) -> Snapshot:
        """The best located round of those with the most tracks. A number that was fleeting does not count."""
        usual = max((rounds for tracks, rounds in self._rounds_with.items() if tracks), default=0)
        lasting = [tracks for tracks, rounds in self._rounds_with.items() if rounds >= usual / 4]
        return self._best_with[max(lasting)]

    def _clarity(self, snapshot: Snapshot) -> tuple[bool, bool, float]:
        radii_m = sum(target.radius_m for target in snapshot.estimate.targets)
        return snapshot.sensing, bool(self._truth.at(snapshot.t_s)), -radii_m
