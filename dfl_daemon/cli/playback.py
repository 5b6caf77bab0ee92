"""What the commands that play a recording share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from dfl_daemon.calibration.store import Calibration, Store, other_nodes, parse_files
from dfl_daemon.cli.cues import maybe_time_of_day
from dfl_daemon.cli.progress import remark
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.sources.files import Recording
from dfl_daemon.tracking.people import gives_positions
from dfl_drivers.rounds import Round

FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="For CSI, one for each receiver.")
]
CurrentOption = Annotated[
    bool, typer.Option("--current", help="Use the site's calibration, not the one in the recording.")
]
SolverOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="laplace, mbcs or auto. Default: the site's.")
]
MethodOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="dfl, or paper for the solver's own paper. Default: the site's."),
]
CellOption = Annotated[
    float | None,
    typer.Option("--cell", metavar="M", help="The image's cell, in metres. Default: the site's."),
]


def with_options(config: Config, solver: str | None, method: str | None, cell_m: float | None) -> Config:
    """The site, with these options in place of the keys of its [reconstruction]."""
    options = {"solver": solver, "method": method, "cell_m": cell_m}
    given = {key: value for key, value in options.items() if value is not None}
    try:
        settings = ReconstructionSettings.model_validate(config.reconstruction.model_dump() | given)
    except ValidationError as error:
        mistake = error.errors()[0]
        option = str(mistake["loc"][0]).removesuffix("_m")
        raise ConfigError(f"--{option} {mistake['input']}: {mistake['msg'].lower()}") from None
    if method == "paper" and not gives_positions(Mesh.of(config)):
        raise ConfigError("--method paper: this site has too few links for an image")
    return config.model_copy(update={"reconstruction": settings})


def calibration_for(recording: Recording, current: bool = False) -> Calibration:
    """The one that the recording carries, unless `current`, or else the site's."""
    mesh = Mesh.of(recording.config)
    carried = None if current else parse_files(recording.files or {}, mesh)
    return carried or Store(recording.config.site.state_dir).require(mesh)


def play(
    pipeline: Pipeline, rounds: Iterable[Round], recording: Recording | None = None
) -> Iterator[Snapshot]:
    """The snapshots, with a remark on the first of each kind of problem and of tampering."""
    told = set()
    for snapshot in map(pipeline.step, rounds):
        for kind, found in (("Problem", snapshot.health.problems), ("Tamper", snapshot.health.tamper)):
            for code, detail in found.items():
                if (kind, code) not in told:
                    told.add((kind, code))
                    time_of_day = recording and maybe_time_of_day(recording, snapshot.t_s)
                    remark(f"{kind} at {time_of_day or f'{snapshot.t_s:.1f} s'}: {detail}.")
        yield snapshot


def require_same_nodes(recording: Recording, config: Config) -> None:
    """For what is to be stored as the site's."""
    if reason := other_nodes(Mesh.of(recording.config), Mesh.of(config)):
        raise DflError(f"the recording is of other nodes: {reason}")
