"""dfl replay"""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.options import ConfigOption, FormatOption, load_site
from dfl_daemon.cli.playback import (
    CellOption,
    MethodOption,
    SolverOption,
    calibration_for,
    play,
    with_options,
)
from dfl_daemon.cli.progress import report_skipped, tracked
from dfl_daemon.outputs.export import exporting
from dfl_daemon.outputs.payloads import encode, positions
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.sources.files import open_recording


def replay(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="For CSI, one for each receiver.")],
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    current: Annotated[
        bool, typer.Option("--current", help="Use the site's calibration, not the one in the recording.")
    ] = False,
    export_file: Annotated[
        Path | None,
        typer.Option("--export", metavar="FILE.npz", help="Also save y, the dictionaries and the images."),
    ] = None,
    solver: SolverOption = None,
    method: MethodOption = None,
    cell_m: CellOption = None,
) -> None:
    """Print one JSON line for each round of a recording. Changes no state, and needs no broker.

    \b
    Examples:
      dfl replay walk.dfl > walk.jsonl
      dfl replay --config lab.toml walk.csv | jq .count
      dfl replay walk.dfl --solver laplace --method paper --cell 0.25
      dfl replay walk.dfl --export walk.npz > walk.jsonl
    """
    with open_recording(files, load_site(config_file), format_) as recording, ExitStack() as stack:
        config = with_options(recording.config, solver, method, cell_m)
        pipeline = Pipeline(config, calibration_for(recording, current))
        export = export_file and stack.enter_context(
            exporting(export_file, pipeline.mesh, pipeline.estimator)
        )
        rounds = tracked(recording.rounds(), "Replaying", recording.progress, shown=not sys.stdout.isatty())
        for snapshot in play(pipeline, rounds):
            if export:
                export.add(snapshot.estimate)
            try:
                sys.stdout.buffer.write(encode(positions(config, snapshot)) + b"\n")
            except BrokenPipeError:
                if not export:  # which goes on after `| head` has left
                    raise
        report_skipped(recording.skipped)
