"""dfl plot"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.cues import Cue, cue_option, maybe_time_of_day, nothing_between, up_to
from dfl_daemon.cli.options import ConfigOption, FormatOption, finite, load_site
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
from dfl_daemon.cli.progress import remark, report_skipped, tracked
from dfl_daemon.learning.truth import Truth, read_truth
from dfl_daemon.pictures.digest import Digest, TimeOfDay
from dfl_daemon.pictures.files import STILLS, replacing, require_drawable
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.sources.files import open_recording


def plot(
    files: FilesArgument,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf, or a .gif to animate."),
    ],
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    start: Annotated[str | None, cue_option("--start", "Draw from this time on.")] = None,
    until: Annotated[str | None, cue_option("--until", "Draw up to this time.")] = None,
    at: Annotated[str | None, cue_option("--at", "The image's time. Default: the best located.")] = None,
    speed: Annotated[
        float,
        typer.Option(metavar="N", min=0.1, callback=finite, help="An animation's speed, times real time."),
    ] = 2,
    current: CurrentOption = False,
    truth_file: Annotated[
        Path | None,
        typer.Option("--truth", metavar="CSV", help="Also draw the true routes, as for evaluate."),
    ] = None,
    solver: SolverOption = None,
    method: MethodOption = None,
    cell_m: CellOption = None,
) -> None:
    """Draw a recording's tracks, image and occupancy heat map, or animate it.

    \b
    Examples:
      dfl plot walk.dfl --output walk.png
      dfl plot walk.dfl --truth walk.csv --method paper --output paper.png
      dfl plot night.dfl --start 03:10 --until 03:15 --speed 10 --output ghost.gif
    """
    require_drawable(output, (*STILLS, ".gif"))
    with open_recording(files, load_site(config_file), format_) as recording:
        config = with_options(recording.config, solver, method, cell_m)
        truth = read_truth(truth_file, Mesh.of(config)) if truth_file else Truth({})
        pipeline = Pipeline(config, calibration_for(recording, current))
        assert pipeline.estimator
        rounds = tracked(recording.rounds(), "Drawing", recording.progress)
        rounds = up_to(Cue(recording, "--until", until, math.inf), rounds)
        from_, image_at = Cue(recording, "--start", start, 0), Cue(recording, "--at", at, 0) if at else None
        snapshots = (each for each in play(pipeline, rounds, recording) if from_.past_s(each.t_s) >= 0)
        if not (first := next(snapshots, None)):
            raise nothing_between(recording)
        digest = Digest(pipeline.estimator.grid, pipeline.silent_after_s, truth)
        _draw(
            output,
            config,
            digest,
            chain([first], snapshots),
            image_at,
            speed,
            truth,
            partial(maybe_time_of_day, recording),
        )
    if truth_file and not truth.overlaps(first.t_s, pipeline.last_round_s):
        remark(f"{truth_file} covers no drawn round: its t must be seconds since the recording's start.")
    report_skipped(recording.skipped)
    print(output)


def _draw(
    output: Path,
    config: Config,
    digest: Digest,
    snapshots: Iterator[Snapshot],
    at: Cue | None,
    speed: float,
    truth: Truth,
    time_of_day: TimeOfDay,
) -> None:
    from dfl_daemon.pictures import animation, canvas, stills  # they need the extra

    if output.suffix.lower() == ".gif":
        with replacing(output) as file:
            animation.write_gif(file, config, digest.grid, snapshots, speed, truth, time_of_day)
        return
    shown = None
    for snapshot in snapshots:
        digest.add(snapshot)
        if at and (at.past_s(snapshot.t_s) <= 0 or not shown):
            shown = snapshot
    canvas.save(
        stills.recording_picture(config, digest, shown or digest.clearest(), truth, time_of_day), output
    )
