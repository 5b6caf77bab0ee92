"""Classic radio tomographic imaging, the peer that dfl is measured against.

The method is Wilson and Patwari's (2010), with the parameters of github.com/npatwari/rti.
"""

import numpy as np
from scipy.spatial.distance import cdist

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import on_channels
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.errors import ConfigError
from dfl_daemon.reconstruction.dictionaries import MAX_DICTIONARY_MB
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.estimate import Estimate, Target
from dfl_drivers.rounds import Round

PIXEL_M = 0.2
EXCESS_PATH_M = 0.1
PRIOR_VARIANCE = 0.5
PRIOR_REACH_M = 1.0
STRONGEST_CHANNELS = 3
PRESENT_ABOVE = 2.1
CHUNK_CELLS = 250  # of the prior's covariance, which would not fit in memory whole


class ClassicRti:
    """Give it the rounds of one recording in order: a lost reading repeats the last one heard."""

    def __init__(self, baseline: Baseline, cell_m: float = PIXEL_M) -> None:
        self._baseline = baseline
        self.grid = Grid.around(baseline.mesh.nodes_m, cell_m)
        self._projection = _projection(baseline.mesh, self.grid.centres_m)
        self._strongest = np.argsort(-baseline.level_db, axis=1)[:, :STRONGEST_CHANNELS]
        self._level_db = np.take_along_axis(baseline.level_db, self._strongest, axis=1)
        self._drop_db = np.zeros_like(self._level_db)
        self._t_s, self._readings_db = 0.0, np.full_like(baseline.level_db, np.nan)

    def take(self, round_: Round) -> None:
        self._t_s, self._readings_db = round_.t_s, on_channels(round_, self._baseline.channels)
        drop_db = self._level_db - np.take_along_axis(self._readings_db, self._strongest, axis=1)
        self._drop_db = np.where(np.isfinite(drop_db), drop_db, self._drop_db)

    def solve(self) -> Estimate:
        image, live = self._image(), self._baseline.mesh.pairs_heard(self._readings_db)
        spot_m = self._brightest(image)
        targets = (Target(1, *spot_m, 0.0, 0.0, self.grid.cell_m, False),) if spot_m else ()
        shown = np.maximum(image, 0) / max(image.max(), PRESENT_ABOVE)
        return Estimate(self._t_s, bool(targets), None, len(targets), targets, live, shown)

    def locate(self, round_: Round) -> tuple[float, float] | None:
        """The method alone, for timing it: the position in metres, or None if the area reads as empty."""
        self.take(round_)
        return self._brightest(self._image())

    def clear(self) -> None:
        """There is nothing to forget."""

    def drift(self) -> DriftState:
        return DriftState(self._baseline.taken_unix_s, np.zeros_like(self._baseline.level_db))

    def _image(self) -> Floats:
        image: Floats = STRONGEST_CHANNELS * self._drop_db.mean(axis=1) @ self._projection
        return image

    def _brightest(self, image: Floats) -> tuple[float, float] | None:
        x_m, y_m = self.grid.centres_m[image.argmax()].tolist()
        return (x_m, y_m) if image.max() > PRESENT_ABOVE else None


def _projection(mesh: Mesh, centres_m: Floats) -> Floats:
    """[link, cell]: the regularised least-squares image of a unit drop on each link."""
    links = len(mesh.links)
    if (needed_mb := links * max(links, len(centres_m)) * 8 / 1e6) > MAX_DICTIONARY_MB:
        coarser = "raise --cell, or " if links**2 * 8 / 1e6 <= MAX_DICTIONARY_MB else ""
        raise ConfigError(
            f"classic RTI would take {needed_mb:,.0f} MB, and the limit is {MAX_DICTIONARY_MB} MB: "
            f"{coarser}choose other methods with --only"
        )
    path_m = cdist(mesh.nodes_m, centres_m)[mesh.links].sum(axis=1)
    inside = path_m - mesh.pair_length_m[mesh.pair_of_link, None] < EXCESS_PATH_M
    weights = inside / np.maximum(inside.sum(axis=1, keepdims=True), 1)
    chunks_m = np.split(centres_m, range(CHUNK_CELLS, len(centres_m), CHUNK_CELLS))
    spread = PRIOR_VARIANCE * np.hstack(
        [weights @ np.exp(-cdist(centres_m, chunk_m) / PRIOR_REACH_M) for chunk_m in chunks_m]
    )
    return np.linalg.solve(spread @ weights.T + np.eye(links), spread)
