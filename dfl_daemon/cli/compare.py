"""dfl compare"""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer

from dfl_daemon.calibration.store import Calibration, other_nodes
from dfl_daemon.cli.options import ConfigOption, FormatOption, JsonOption, load_site, seconds_option
from dfl_daemon.cli.playback import CurrentOption, FilesArgument, calibration_for, with_options
from dfl_daemon.cli.progress import remark, report_skipped, tracked
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.learning.truth import Truth, read_truth
from dfl_daemon.pictures.files import replacing, require_drawable
from dfl_daemon.reconstruction.person import solver_grid
from dfl_daemon.research import tables
from dfl_daemon.research.comparison import Comparison, Trial
from dfl_daemon.research.methods import METHODS, Method
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import Recording, open_recording
from dfl_daemon.tracking.people import gives_positions


class RecordedWalk(NamedTuple):
    recording: Recording
    calibration: Calibration
    truth: Truth
    truth_file: Path


def compare(
    files: FilesArgument,
    truth_files: Annotated[
        list[Path],
        typer.Option("--truth", metavar="CSV", help="As for evaluate. Repeat it for several recordings."),
    ],
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Draw the images and error distributions: .png, .svg or .pdf.",
        ),
    ] = None,
    csv_file: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Save each round's errors.")
    ] = None,
    cell_m: Annotated[
        float | None,
        typer.Option(
            "--cell", metavar="M", help=f"The grid's cell, in metres. Default: the site's, or {CELL_M}."
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help=f"Some of {', '.join(METHODS)}, with commas.")
    ] = None,
    at_s: Annotated[
        float | None, seconds_option("--at", "The images' time in the first recording. Default: mid-route.")
    ] = None,
    current: CurrentOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compare both solvers, both papers' own methods and classic RTI, on one grid.

    \b
    Examples:
      dfl compare walk.dfl --truth walk.csv --output methods.png --csv errors.csv
      dfl compare one.dfl two.dfl --truth one.csv --truth two.csv --only mbcs,laplace
    """
    methods = _chosen(only)
    if output:
        require_drawable(output)
    if csv_file:
        _require_replaceable(csv_file)
    site = with_options(load_site(config_file), None, None, cell_m)
    with ExitStack() as stack:
        walks = []
        for group, truth_file in _grouped(files, truth_files):
            recording = stack.enter_context(open_recording(group, site, format_))
            truth = read_truth(truth_file, Mesh.of(recording.config))
            walks.append(RecordedWalk(recording, calibration_for(recording, current), truth, truth_file))
        config, mesh = walks[0].recording.config, _common_mesh(walks)
        grid = Grid.around(mesh.nodes_m, site.reconstruction.cell_m or CELL_M)
        comparison = Comparison(
            methods, grid.cell_m, walks[0].calibration.baseline.round_s, time.process_time
        )
        if csv := csv_file and stack.enter_context(replacing(csv_file)):
            csv.write(f"{tables.CSV_HEADER}\n".encode())
        shown, at_s = None, _mid_route_s(walks[0].truth) if at_s is None else at_s
        for number, trial in _trials(comparison, walks):
            comparison.add(trial)
            if csv:
                csv.writelines(map(str.encode, tables.csv_lines(number, trial)))
            if not shown or (number == 1 and abs(trial.t_s - at_s) < abs(shown.t_s - at_s)):
                shown = trial
    _print(comparison, grid, solver_grid(mesh, grid), any(walk.calibration.model for walk in walks), as_json)
    if output and shown:
        from dfl_daemon.pictures.canvas import save  # these need the extra
        from dfl_daemon.research.picture import comparison_picture

        save(comparison_picture(config, grid, comparison.scores, shown), output)
    elif not (csv_file or as_json):
        remark("--output draws the images and the error distributions, and --csv saves each round's errors.")


def _chosen(only: list[str] | None) -> list[Method]:
    names = {name.strip() for each in only or METHODS for name in each.split(",")}
    if strangers := names - METHODS.keys():
        raise ConfigError(f"--only: there is no method {min(strangers)!r}: choose from {', '.join(METHODS)}")
    return [method for name, method in METHODS.items() if name in names]


def _require_replaceable(path: Path) -> None:
    """Recordings and truth files are CSV too, so a slip of the hand must not cost one."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(tables.CSV_HEADER)) == tables.CSV_HEADER.encode():
                return
    if path.exists():
        raise ConfigError(f"--csv {path} exists, and is not from an earlier comparison: give another name")


def _grouped(files: list[Path], truth_files: list[Path]) -> list[tuple[list[Path], Path]]:
    each, spare = divmod(len(files), len(truth_files))
    if spare:
        raise ConfigError(
            f"{len(files)} files do not divide among {len(truth_files)} truth files: "
            "give one --truth for each recording, in the same order"
        )
    return [(files[n * each : (n + 1) * each], truth_file) for n, truth_file in enumerate(truth_files)]


def _common_mesh(walks: list[RecordedWalk]) -> Mesh:
    mesh, *others = (Mesh.of(walk.recording.config) for walk in walks)
    for number, other in enumerate(others, 2):
        if reason := other_nodes(other, mesh):
            raise DflError(f"recording {number} is of other nodes than the first: {reason}")
    if not gives_positions(mesh):
        raise DflError("this site has too few links for an image, so there is nothing to compare")
    return mesh


def _mid_route_s(truth: Truth) -> float:
    """The middle of the longest list of positions, since the best round would flatter."""
    rows = [route[np.isfinite(route[:, 1]), 0] for route in truth.routes.values()]
    return float(np.median(longest)) if len(longest := max(rows, key=len, default=np.zeros(0))) else 0.0


def _trials(comparison: Comparison, walks: list[RecordedWalk]) -> Iterator[tuple[int, Trial]]:
    """Each with the number of its recording."""
    for number, (recording, calibration, truth, truth_file) in enumerate(walks, 1):
        rounds = tracked(recording.rounds(), f"Comparing {number} of {len(walks)}", recording.progress)
        trial = None
        for trial in comparison.trials(recording.config, calibration, rounds, truth):
            yield number, trial
        report_skipped(recording.skipped)
        if not trial:
            raise DflError(
                f"{truth_file} covers no round of its recording: "
                "its t must be seconds since the recording's start"
            )


def _print(comparison: Comparison, grid: Grid, tracked_on: Grid, taught: bool, as_json: bool) -> None:
    rows, columns = grid.shape
    if as_json:
        cells = {"cell_m": grid.cell_m, "columns": columns, "rows": rows, "tracker_cell_m": tracked_on.cell_m}
        figures = {method.name: comparison.figures(method) for method in comparison.scores}
        print(json.dumps({"grid": cells, "rounds": comparison.rounds, "taught": taught, "methods": figures}))
        return
    print(
        f"{comparison.rounds} rounds with truth, on {columns} x {rows} cells of {grid.cell_m:g} m. "
        "Errors are in metres."
    )
    if any(method.tracks for method in comparison.scores):
        if tracked_on is not grid:
            print(f"dfl draws its image on that grid, but places people on cells of {tracked_on.cell_m:g} m.")
        if taught:
            print("dfl uses the model from `dfl train`, which the other methods cannot.")
    print(f"\n{tables.table(comparison)}")
