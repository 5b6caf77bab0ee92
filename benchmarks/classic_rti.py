"""Classic radio tomographic imaging, the peer that dfl is measured against.

The method is Wilson and Patwari's (2010), with the parameters of github.com/npatwari/rti.
"""

import numpy as np
from scipy.spatial.distance import cdist

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import on_channels
from dfl_daemon.site.grid import Grid
from dfl_drivers.rounds import Round

PIXEL_M = 0.2
EXCESS_PATH_M = 0.1
PRIOR_VARIANCE = 0.5
PRIOR_REACH_M = 1.0
STRONGEST_CHANNELS = 3
PRESENT_ABOVE = 2.1


class ClassicRti:
    """Give it the rounds of one recording in order: a lost reading repeats the last one heard."""

    def __init__(self, baseline: Baseline) -> None:
        mesh = baseline.mesh
        self.grid = Grid.around(mesh.nodes_m, PIXEL_M)
        centres_m = self.grid.centres_m
        path_m = cdist(mesh.nodes_m, centres_m)[mesh.links].sum(axis=1)
        inside = path_m - mesh.pair_length_m[mesh.pair_of_link, None] < EXCESS_PATH_M
        weights = inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)
        spread = weights @ (PRIOR_VARIANCE * np.exp(-cdist(centres_m, centres_m) / PRIOR_REACH_M))
        self._projection = np.linalg.solve(spread @ weights.T + np.eye(len(weights)), spread)

        self._channels = baseline.channels
        self._strongest = np.argsort(-baseline.level_db, axis=1)[:, :STRONGEST_CHANNELS]
        self._level_db = np.take_along_axis(baseline.level_db, self._strongest, axis=1)
        self._drop_db = np.zeros_like(self._level_db)

    def image(self, round_: Round) -> Floats:
        """One value for each cell of `grid`."""
        readings_db = np.take_along_axis(on_channels(round_, self._channels), self._strongest, axis=1)
        drop_db = self._level_db - readings_db
        self._drop_db = np.where(np.isfinite(drop_db), drop_db, self._drop_db)
        return STRONGEST_CHANNELS * self._drop_db.mean(axis=1) @ self._projection

    def locate(self, round_: Round, threshold: float = PRESENT_ABOVE) -> tuple[float, float] | None:
        """The brightest pixel's (x, y) in metres, or None if the area reads as empty."""
        image = self.image(round_)
        x_m, y_m = self.grid.centres_m[image.argmax()].tolist()
        return (x_m, y_m) if image.max() > threshold else None
