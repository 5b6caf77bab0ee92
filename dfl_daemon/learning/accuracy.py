"""Scores estimates against the truth."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.estimate import Estimate, Target

GOSPA_CUTOFF_M = 1.0
SAME_PERSON_M = 1.0


@dataclass(frozen=True)
class Figures:
    """None is a figure that the truth cannot support."""

    occupied_s: float
    empty_s: float
    rmse_m: float | None
    mean_m: float | None
    median_m: float | None
    p90_m: float | None
    p95_m: float | None
    gospa_m: float | None
    found: float | None  # the share of true people that have a target
    count_right: float | None  # of the occupied rounds
    within_radius: float | None
    id_swaps: int | None
    ghost: float | None  # the share of the empty rounds that report someone
    false_alarms: int | None  # times that it began to


def distances_m(people: Mapping[int, Floats], targets: Sequence[Target]) -> Floats:
    """[person, target]"""
    found_m = np.array([(target.x_m, target.y_m) for target in targets]).reshape(-1, 2)
    return cdist(np.array(list(people.values())).reshape(-1, 2), found_m)


def gospa(distance_m: Floats, cutoff_m: float = GOSPA_CUTOFF_M) -> float:
    """Order 2, for [person, target] distances. A missed or false target costs half the squared cutoff."""
    cost = np.minimum(distance_m, cutoff_m) ** 2
    unpaired = abs(distance_m.shape[0] - distance_m.shape[1])
    return float(np.sqrt(cost[linear_sum_assignment(cost)].sum() + unpaired * cutoff_m**2 / 2))


class Score:
    def __init__(self, round_s: float) -> None:
        self._round_s = round_s
        self.errors_m = array("f")
        self._occupied = self._empty = self._people = self._right = self._within = 0
        self._ghosts = self._alarms = self._swaps = 0
        self._gospa_m, self._was_ghost = 0.0, False
        self._ids: dict[int, int] = {}

    def add(self, estimate: Estimate, people: Mapping[int, Floats] | None) -> None:
        """Rounds with no truth, or with no answer yet, are not scored."""
        if people is None or estimate.presence is None:
            return
        if not people:
            self._empty += 1
            self._ghosts += estimate.presence
            self._alarms += estimate.presence and not self._was_ghost
            self._was_ghost = estimate.presence
            return
        self._was_ghost, targets = False, estimate.targets
        distance_m = distances_m(people, targets)
        self._occupied += 1
        self._people += len(people)
        self._right += len(targets) == len(people)
        self._gospa_m += gospa(distance_m)
        for row, column in zip(*linear_sum_assignment(distance_m), strict=True):
            person, target, error_m = list(people)[row], targets[column], distance_m[row, column]
            self.errors_m.append(error_m)
            self._within += bool(error_m <= target.radius_m)
            # A pairing counts only when it is plain, so that two who pass close by are no swap.
            if error_m < SAME_PERSON_M and np.count_nonzero(distance_m[:, column] < SAME_PERSON_M) == 1:
                self._swaps += self._ids.get(person, target.id) != target.id
                self._ids[person] = target.id

    def figures(self) -> Figures:
        errors_m, occupied, empty = np.array(self.errors_m, dtype=float), self._occupied, self._empty
        paired = len(errors_m)
        median_m, p90_m, p95_m = np.percentile(errors_m, [50, 90, 95]).tolist() if paired else [None] * 3
        return Figures(
            occupied_s=occupied * self._round_s,
            empty_s=empty * self._round_s,
            rmse_m=float(np.sqrt(np.mean(errors_m**2))) if paired else None,
            mean_m=float(errors_m.mean()) if paired else None,
            median_m=median_m,
            p90_m=p90_m,
            p95_m=p95_m,
            gospa_m=self._gospa_m / occupied if occupied else None,
            found=paired / self._people if occupied else None,
            count_right=self._right / occupied if occupied else None,
            within_radius=self._within / paired if paired else None,
            id_swaps=self._swaps if paired else None,
            ghost=self._ghosts / empty if empty else None,
            false_alarms=self._alarms if empty else None,
        )
