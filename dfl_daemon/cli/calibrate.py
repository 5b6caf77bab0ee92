"""dfl calibrate"""

import time
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Store
from dfl_daemon.cli.options import ConfigOption, FormatOption, load_site
from dfl_daemon.cli.progress import report_skipped, tracked
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording


def calibrate(
    files: Annotated[list[Path], typer.Option("--from")],
    config_file: ConfigOption = None,
    until_s: Annotated[float | None, typer.Option("--until")] = None,
    format_: FormatOption = None,
) -> None:
    """Take the empty-room baseline."""
    config = load_site(config_file)
    with open_recording(files, config, format_) as recording:
        capture = Capture(Mesh.of(recording.config))
        for round_ in tracked(recording.rounds(), "Reading", recording.progress):
            if until_s is not None and round_.t_s > until_s:
                break
            capture.add(round_)
        report_skipped(recording.skipped)
    Store(config.site.state_dir).save_baseline(capture.finish(time.time()))
