"""dfl replay"""

import math
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.cues import Cue, cue_option, nothing_between, up_to
from dfl_daemon.cli.options import ConfigOption, FormatOption, load_site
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
from dfl_daemon.outputs.export import exporting
from dfl_daemon.outputs.payloads import encode, event, positions
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.site.config import Config
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.sources.files import open_recording


def replay(
    files: FilesArgument,
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    current: CurrentOption = False,
    export_file: Annotated[
        Path | None,
        typer.Option("--export", metavar="FILE.npz", help="Also save y, the dictionaries and the images."),
    ] = None,
    start: Annotated[str | None, cue_option("--start", "Print from this time on.")] = None,
    until: Annotated[str | None, cue_option("--until", "Print up to this time.")] = None,
    events: Annotated[bool, typer.Option("--events", help="Print a line for each event instead.")] = False,
    solver: SolverOption = None,
    method: MethodOption = None,
    cell_m: CellOption = None,
) -> None:
    """Print one JSON line for each round of a recording. Changes no state, and needs no broker.

    \b
    Examples:
      dfl replay walk.dfl > walk.jsonl
      dfl replay --config lab.toml walk.csv | jq .count
      dfl replay night.dfl --start 03:10 --until 03:15 --events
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
        rounds = up_to(Cue(recording, "--until", until, math.inf), rounds)
        from_, started = Cue(recording, "--start", start, -math.inf), False
        for snapshot in play(pipeline, rounds, recording):
            if from_.past_s(snapshot.t_s) < 0:
                continue
            started, unix_s = True, recording.maybe_unix_s(snapshot.t_s)
            if export:
                export.add(snapshot.estimate)
            try:
                lines = _events(config, snapshot, unix_s) if events else [positions(config, snapshot, unix_s)]
                for line in lines:
                    sys.stdout.buffer.write(encode(line) + b"\n")
            except BrokenPipeError:
                if not export:  # which goes on after `| head` has left
                    raise
        if not started:
            raise nothing_between(recording)
        report_skipped(recording.skipped)


def _events(config: Config, snapshot: Snapshot, unix_s: float | None) -> list[object]:
    """As on MQTT, with `t` added, and with no `time` if the recording has none."""
    lines = [{**event(config, each, unix_s or 0), "t": round(snapshot.t_s, 3)} for each in snapshot.events]
    return [{key: value for key, value in line.items() if unix_s or key != "time"} for line in lines]
