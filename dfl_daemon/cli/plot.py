"""dfl plot"""

import math
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.cli.options import ConfigOption, FormatOption, finite, load_site, seconds_option
from dfl_daemon.cli.playback import (
    CellOption,
    MethodOption,
    SolverOption,
    calibration_for,
    play,
    with_options,
)
from dfl_daemon.cli.progress import remark, report_skipped, tracked
from dfl_daemon.commissioning.history import History
from dfl_daemon.commissioning.picture_files import STILLS, replacing, require_drawable
from dfl_daemon.errors import ConfigError
from dfl_daemon.learning.truth import Truth, read_truth
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_daemon.tracking.snapshot import Snapshot


def plot(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="For CSI, one for each receiver.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf, or a .gif to animate."),
    ],
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    start_s: Annotated[float, seconds_option("--start", "Draw from this time on.")] = 0,
    until_s: Annotated[float | None, seconds_option("--until", "Draw up to this time.")] = None,
    at_s: Annotated[float | None, seconds_option("--at", "The image's time. Default: the clearest.")] = None,
    speed: Annotated[
        float,
        typer.Option(metavar="N", min=0.1, callback=finite, help="An animation's speed, times real time."),
    ] = 2,
    current: Annotated[
        bool, typer.Option("--current", help="Use the site's calibration, as for replay.")
    ] = False,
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
      dfl plot night.dfl --start 3600 --until 3900 --speed 10 --output ghost.gif
    """
    require_drawable(output, (*STILLS, ".gif"))
    with open_recording(files, load_site(config_file), format_) as recording:
        config = with_options(recording.config, solver, method, cell_m)
        truth = read_truth(truth_file, Mesh.of(config)) if truth_file else Truth({})
        pipeline = Pipeline(config, calibration_for(recording, current))
        assert pipeline.estimator
        rounds = tracked(recording.rounds(), "Drawing", recording.progress)
        rounds = takewhile(lambda round_: round_.t_s <= (math.inf if until_s is None else until_s), rounds)
        snapshots = (snapshot for snapshot in play(pipeline, rounds) if snapshot.t_s >= start_s)
        if not (first := next(snapshots, None)):
            raise ConfigError("the recording has no round between --start and --until")
        history = History(pipeline.estimator.grid, pipeline.silent_after_s, truth)
        _draw(output, config, history, chain([first], snapshots), at_s, speed, truth)
    if truth_file and not truth.overlaps(first.t_s, pipeline.last_round_s):
        remark(f"{truth_file} covers no drawn round: its t must be seconds since the recording's start.")
    report_skipped(recording.skipped)
    print(output)


def _draw(
    output: Path,
    config: Config,
    history: History,
    snapshots: Iterator[Snapshot],
    at_s: float | None,
    speed: float,
    truth: Truth,
) -> None:
    from dfl_daemon.commissioning import animation, canvas, pictures  # they need the extra

    if output.suffix.lower() == ".gif":
        with replacing(output) as file:
            animation.write_gif(file, config, history.grid, snapshots, speed, truth)
        return
    shown = None
    for snapshot in snapshots:
        history.add(snapshot)
        if at_s is not None and (not shown or snapshot.t_s <= at_s):
            shown = snapshot
    canvas.save(pictures.recording_picture(config, history, shown or history.clearest(), truth), output)
