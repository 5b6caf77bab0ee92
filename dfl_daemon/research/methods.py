"""The methods that can be compared. Each runs in the daemon's own pipeline."""

from dataclasses import dataclass
from typing import Literal

from dfl_daemon.calibration.store import Calibration
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.research.classic_rti import ClassicRti
from dfl_daemon.site.config import Config
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings


@dataclass(frozen=True)
class Method:
    name: str  # in options, JSON and CSV
    label: str
    solver: Literal["laplace", "mbcs"] | None = None  # None is classic RTI
    tracks: bool = False  # so that it has to solve every round

    def pipeline(self, config: Config, calibration: Calibration, cell_m: float) -> Pipeline:
        if not self.solver:
            return Pipeline(config, calibration, ClassicRti(calibration.baseline, cell_m))
        settings = ReconstructionSettings(
            solver=self.solver, method="dfl" if self.tracks else "paper", cell_m=cell_m
        )
        return Pipeline(config.model_copy(update={"reconstruction": settings}), calibration)


METHODS = {
    method.name: method
    for method in (
        Method("mbcs", "dfl with MBCS", "mbcs", tracks=True),
        Method("laplace", "dfl with Laplace-SBL", "laplace", tracks=True),
        Method("mbcs-paper", "MBCS paper", "mbcs"),
        Method("laplace-paper", "Laplace-SBL paper", "laplace"),
        Method("rti", "Classic RTI"),
    )
}
