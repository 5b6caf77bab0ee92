"""dfl evaluate"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.options import ConfigOption, FormatOption, JsonOption, load_site
from dfl_daemon.cli.playback import (
    CellOption,
    CurrentOption,
    FilesArgument,
    MethodOption,
    SolverOption,
    calibration_for,
    play,
    with_options,
)
from dfl_daemon.cli.progress import report_skipped, tracked
from dfl_daemon.errors import DflError
from dfl_daemon.learning.accuracy import GOSPA_CUTOFF_M, Score
from dfl_daemon.learning.truth import read_truth
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording

LINES = {
    "occupied_s": ("Scored with people", "{:.0f} s"),
    "empty_s": ("Scored empty", "{:.0f} s"),
    "rmse_m": ("RMSE", "{:.2f} m"),
    "mean_m": ("Mean error", "{:.2f} m"),
    "median_m": ("Median error", "{:.2f} m"),
    "p90_m": ("90th percentile", "{:.2f} m"),
    "p95_m": ("95th percentile", "{:.2f} m"),
    "gospa_m": (f"GOSPA, cut off at {GOSPA_CUTOFF_M:g} m", "{:.2f} m"),
    "found": ("People found", "{:.1%}"),
    "count_right": ("Count right", "{:.1%}"),
    "within_radius": ("Within the radius", "{:.1%}"),
    "id_swaps": ("Id swaps", "{}"),
    "ghost": ("Empty rounds with presence", "{:.1%}"),
    "false_alarms": ("False alarms", "{}"),
}


def evaluate(
    files: FilesArgument,
    truth_file: Annotated[
        Path, typer.Option("--truth", metavar="CSV", help="Rows of t,x,y or t,x,y,person.")
    ],
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    current: CurrentOption = False,
    as_json: JsonOption = False,
    solver: SolverOption = None,
    method: MethodOption = None,
    cell_m: CellOption = None,
) -> None:
    """Measure the accuracy on a recording of your own site.

    Times are seconds since the recording's start. Each person walks straight from row to row, and a
    row without x and y starts a gap. Two rows of person 0 mark a span in which the area was empty.

    \b
    Examples:
      dfl evaluate walk.dfl --truth walk.csv
      dfl evaluate walk.dfl --truth walk.csv --current --json
      dfl evaluate walk.dfl --truth walk.csv --solver laplace
    """
    with open_recording(files, load_site(config_file), format_) as recording:
        config = with_options(recording.config, solver, method, cell_m)
        truth = read_truth(truth_file, Mesh.of(config))
        calibration = calibration_for(recording, current)
        pipeline, score = Pipeline(config, calibration), Score(calibration.baseline.round_s)
        for snapshot in play(pipeline, tracked(recording.rounds(), "Evaluating", recording.progress)):
            score.add(snapshot.estimate, truth.at(snapshot.t_s))
        report_skipped(recording.skipped)
    figures = asdict(score.figures())
    if not figures["occupied_s"] + figures["empty_s"]:
        raise DflError(
            f"{truth_file} covers no round of the recording, which lasts {pipeline.last_round_s:.0f} s: "
            "its t must be seconds since the recording's start"
        )
    if as_json:
        print(json.dumps(figures))
        return
    for name, (label, form) in LINES.items():
        print(f"{label:28}{'not measured' if figures[name] is None else form.format(figures[name])}")
