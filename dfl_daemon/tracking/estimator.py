"""Rounds in, estimates out."""

from collections import deque

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.capture import on_channels
from dfl_daemon.calibration.drift import Drift
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimate import Estimate, Target
from dfl_drivers.rounds import Round


class Estimator:
    """Finds the one cell that best matches the drop on the links."""

    def __init__(self, mesh: Mesh, settings: ReconstructionSettings, calibration: Calibration) -> None:
        self.grid = Grid.around(mesh.nodes_m, 0.15)
        self._mesh, self._baseline = mesh, calibration.baseline
        ends_m = mesh.nodes_m[mesh.links]
        path_m = np.linalg.norm(ends_m[:, :, None] - self.grid.centres_m, axis=3).sum(axis=1)
        columns = np.exp((np.linalg.norm(ends_m[:, 0] - ends_m[:, 1], axis=1)[:, None] - path_m) / 0.04)
        self._columns = columns / (np.linalg.norm(columns, axis=0) + 1e-6)
        self._window: deque[Floats] = deque(maxlen=3)
        self._t_s = 0.0

    def take(self, round_: Round) -> None:
        self._t_s = round_.t_s
        self._window.append(self._baseline.level_db - on_channels(round_, self._baseline.channels))

    def solve(self) -> Estimate:
        heard = np.isfinite(self._window).sum(axis=(0, 2))
        if not heard.any():
            return Estimate(self._t_s)
        match = (np.nansum(self._window, axis=(0, 2)) / np.maximum(heard, 1)) @ self._columns
        x_m, y_m = self.grid.centres_m[match.argmax()].tolist()
        targets = (Target(1, x_m, y_m, 0.0, 0.0, 0.5, True),) if match.max() > 10 else ()
        live = np.bincount(self._mesh.pair_of_link, heard) > 0
        image = np.clip(match / 30, 0, 1)
        return Estimate(self._t_s, bool(targets), bool(targets), len(targets), targets, live, image)

    def clear(self) -> None:
        self._window.clear()

    def drift(self) -> Drift:
        return Drift(self._baseline.taken_unix_s, np.zeros_like(self._baseline.level_db))
