"""Gathers the rounds of a walk by the spot at which the person was."""

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.reconstruction.window import Views

SPOT_M = 0.1
MAX_SPOTS = 2000
MAX_VALUES = 20_000_000


class Survey:
    """Memory is bounded: once it is full, rounds count only towards the spots that it has."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._sums: dict[tuple[int, int], Floats] = {}  # [(total, count), value]

    def add(self, spot_m: Floats, views: Views) -> None:
        change = self._baseline.mesh.fold_channels(views.change)
        values = np.r_[spot_m, views.drop, views.motion, views.deviation.mean(axis=0), change.ravel()]
        key = int(spot_m[0] // SPOT_M), int(spot_m[1] // SPOT_M)
        if key not in self._sums:
            if len(self._sums) >= min(MAX_SPOTS, MAX_VALUES // len(values)):
                return
            self._sums[key] = np.zeros((2, len(values)), np.float32)
        self._sums[key] += np.nan_to_num(values), np.isfinite(values)

    def model(self, surveyed: bool, taken_unix_s: float) -> LinkModel:
        baseline = self._baseline
        means = np.array([total / np.where(count > 0, count, np.nan) for total, count in self._sums.values()])
        pairs = len(baseline.mesh.pairs)
        spots_m, views, change = np.split(means, [2, 2 + 3 * pairs], axis=1)
        return LinkModel(
            mesh=baseline.mesh,
            channels=baseline.channels,
            spots_m=spots_m,
            seconds=np.array([sums[1, 0] for sums in self._sums.values()]) * baseline.round_s,
            views=views.reshape(-1, 3, pairs),
            change=change.reshape(len(change), pairs, -1),
            surveyed=surveyed,
            taken_unix_s=taken_unix_s,
        )
