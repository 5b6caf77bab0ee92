"""Rounds in, estimates out. Pure and single-threaded."""

from typing import Protocol, runtime_checkable

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction.atoms import Atoms
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimate import Estimate
from dfl_daemon.tracking.paper_method import PaperMethod
from dfl_daemon.tracking.people import People, gives_positions
from dfl_drivers.rounds import Round


class Estimator(Protocol):
    grid: Grid

    def take(self, round_: Round) -> None:
        """Cheap, and never to be skipped."""

    def solve(self) -> Estimate:
        """From the newest window. A caller that is behind may take several rounds first."""

    def clear(self) -> None:
        """Forgets everyone who is not moving."""

    def drift(self) -> DriftState:
        """What has to be saved for a restart."""


@runtime_checkable
class Exportable(Protocol):
    """An estimator whose inputs `dfl replay --export` can save."""

    grid: Grid

    def tasks(self) -> dict[str, tuple[Atoms, Floats]]:
        """By name: each dictionary, with the rows of the newest y that it explains."""


@runtime_checkable
class TellsThings(Protocol):
    """An estimator that tells things from people."""

    def take_for_thing(self, target_id: int) -> bool:
        """False if there is no such target."""


def make_estimator(
    settings: ReconstructionSettings, calibration: Calibration, floor: Floor | None = None
) -> Estimator:
    if settings.method == "paper" and gives_positions(calibration.baseline.mesh):
        return PaperMethod(settings, calibration)
    return People(settings, calibration, floor)
