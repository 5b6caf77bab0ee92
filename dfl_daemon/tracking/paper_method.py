"""The estimator of `method = "paper"`: a mean filter and one solve, with no tracking and no upkeep."""

from collections import deque

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.capture import on_channels
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction import dictionaries, papers
from dfl_daemon.reconstruction.atoms import Atoms
from dfl_daemon.reconstruction.problem import Basis
from dfl_daemon.reconstruction.window import mean_heard
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimate import Estimate, Target
from dfl_daemon.tracking.nodes import NodeWatch
from dfl_drivers.rounds import Round

MEAN_ROUNDS = 3  # the Laplace paper names a mean filter, but not its length


def which_paper(settings: ReconstructionSettings, one_channel: bool) -> tuple[bool, float]:
    """Whether it is the Laplace paper, and the size of a cell."""
    laplace = settings.solver == "laplace" or (settings.solver == "auto" and one_channel)
    return laplace, settings.cell_m or (papers.LAPLACE_CELL_M if laplace else papers.MBCS_CELL_M)


class PaperMethod:
    """Neither paper has a test for an empty area, nor motion, velocity or an error for its positions."""

    def __init__(self, settings: ReconstructionSettings, calibration: Calibration) -> None:
        self._baseline = baseline = calibration.baseline
        self._drift = calibration.drift or DriftState(baseline.taken_unix_s, np.zeros_like(baseline.level_db))
        self._laplace, cell_m = which_paper(settings, one_channel=len(baseline.channels) == 1)
        self.grid = Grid.around(baseline.mesh.nodes_m, cell_m)
        kernel = dictionaries.ellipse if self._laplace else dictionaries.saddle
        self._atoms = dictionaries.build(kernel, baseline.mesh, self.grid.centres_m).astype(float)
        self.basis = Basis(self._atoms)
        self._drops_db: deque[Floats] = deque(maxlen=MEAN_ROUNDS)
        self._nodes = NodeWatch(baseline)
        self._t_s = 0.0

    def take(self, round_: Round) -> None:
        self._t_s = round_.t_s
        self._drops_db.append(self._baseline.level_db - on_channels(round_, self._baseline.channels))
        self._nodes.hear(np.isfinite(self._drops_db[-1]), self._baseline.round_s)

    def _y(self) -> Floats:
        """The mean drop in dB, as [task, pair]. MBCS has a task for each channel."""
        mesh, drop_db = self._baseline.mesh, mean_heard(list(self._drops_db))
        return mesh.fold(drop_db)[None] if self._laplace else mesh.fold_channels(drop_db).T

    def solve(self) -> Estimate:
        y = self._y()
        if not (live := np.isfinite(np.fmax.reduce(y))).any():
            return Estimate(self._t_s, live_pairs=live, node_faults=self._nodes.faults)
        if self._laplace:
            found = papers.laplace_image(self.basis, y[0])
        else:
            found = papers.mbcs_image([self._atoms] * len(y), y)
        spots_m = self.grid.centres_m[found.cells].tolist()
        targets = tuple(
            Target(n, x, y, 0.0, 0.0, self.grid.cell_m, False) for n, (x, y) in enumerate(spots_m, 1)
        )
        image = np.maximum(found.image, 0) / max(found.image.max(), 1e-9)
        return Estimate(
            self._t_s, bool(targets), None, len(targets), targets, live, image, self._nodes.faults
        )

    def tasks(self) -> dict[str, tuple[Atoms, Floats]]:
        return {"drop": (self._atoms, self._y())}

    def clear(self) -> None:
        """There is nothing to forget."""

    def drift(self) -> DriftState:
        return self._drift
