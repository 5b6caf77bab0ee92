"""dfl calibrate"""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Store
from dfl_daemon.cli.options import ConfigOption, FormatOption, load_site, seconds_option
from dfl_daemon.cli.playback import require_same_nodes
from dfl_daemon.cli.progress import progress_bar, remark, report_skipped, tracked
from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.diagnostics import baseline_summary
from dfl_daemon.outputs.requests import CalibrateRequest, Json, checked
from dfl_daemon.service.client import RELOAD_S, NoDaemonError, ask, reload_store
from dfl_daemon.service.feed import open_feed
from dfl_daemon.service.limits import check_limits
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording

LABELS = {"waiting": "Leave the area: {} s", "capturing": "Stay out: {} s", "saving": "Saving"}


def calibrate(
    config_file: ConfigOption = None,
    delay_s: Annotated[
        float | None, seconds_option("--delay", "Time to leave the area. Default: 10.")
    ] = None,
    duration_s: Annotated[float | None, seconds_option("--duration", "Time to capture. Default: 30.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Go on despite motion, or someone being tracked.")
    ] = False,
    files: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="Use a recording. For CSI, one for each receiver."),
    ] = None,
    until_s: Annotated[
        float | None, seconds_option("--until", "Use only this much of the recording.")
    ] = None,
    format_: FormatOption = None,
) -> None:
    """Take the empty-room baseline: through the running daemon, on the port itself, or from a recording.

    \b
    Examples:
      dfl calibrate --delay 20 --duration 60
      dfl calibrate --from walk.dfl --until 30
    """
    times = {name: s for name, s in (("delay", delay_s), ("duration", duration_s)) if s is not None}
    if files and times:
        raise ConfigError("--delay and --duration are for a live capture; with --from, use --until")
    if not files and (until_s is not None or format_):
        raise ConfigError("--until and --format need --from FILE")
    config = load_site(config_file)
    check_limits(config)
    if files:
        summary = _save(config, _from_files(config, files, format_, until_s).finish(time.time(), force))
    else:
        summary = _live(config, checked(CalibrateRequest, {**times, "force": force}))
    print(
        "Baseline saved: {rounds} rounds, {links_heard} of {links} links heard, "
        "typical noise {noise_db} dB.".format(**summary)
    )
    if summary["problem"]:
        remark(f"Problem: {summary['problem']}.")
    for problem in Store(config.site.state_dir).salvage()[1].values():
        remark(f"{problem}. The daemon runs without it.")


def _from_files(config: Config, files: list[Path], format_: str | None, until_s: float | None) -> Capture:
    with open_recording(files, config, format_) as recording:
        require_same_nodes(recording, config)
        capture = Capture(Mesh.of(config))
        for round_ in tracked(recording.rounds(), "Reading", recording.progress):
            if until_s is not None and round_.t_s > until_s:
                break
            capture.add(round_)
        report_skipped(recording.skipped)
    return capture


def _live(config: Config, request: CalibrateRequest) -> Json:
    remark(f"The area must be empty in {request.delay:g} s, and stay so for {request.duration:g} s.")
    with progress_bar("Starting") as advance:

        def show(step: Json) -> None:
            advance(step["share"], LABELS[step["phase"]].format(math.ceil(step.get("left_s", 0))))

        try:
            return ask(config.site.state_dir, "calibrate", show, RELOAD_S, **request.model_dump())
        except NoDaemonError:
            return _save(config, _from_port(config, request, show))


def _from_port(config: Config, request: CalibrateRequest, show: Callable[[Json], None]) -> Baseline:
    with open_feed(config, remark) as feed:
        capture = Capture(feed.mesh)
        for round_ in feed.rounds():
            t_s = round_.t_s - request.delay
            if t_s > request.duration:
                break
            if t_s < 0:
                show({"phase": "waiting", "share": 1 + t_s / max(request.delay, 1), "left_s": -t_s})
            else:
                show(
                    {"phase": "capturing", "share": t_s / request.duration, "left_s": request.duration - t_s}
                )
                capture.add(round_)
    return capture.finish(time.time(), request.force)


def _save(config: Config, baseline: Baseline) -> Json:
    Store(config.site.state_dir).save_baseline(baseline)
    reload_store(config.site.state_dir)
    return baseline_summary(baseline)
