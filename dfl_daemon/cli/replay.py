"""dfl replay"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.calibration.store import Store, parse_files
from dfl_daemon.cli.options import ConfigOption, FormatOption, load_site
from dfl_daemon.cli.progress import report_skipped, tracked
from dfl_daemon.errors import DflError
from dfl_daemon.outputs.payloads import encode, positions
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording


def replay(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="For CSI, one for each receiver.")],
    config_file: ConfigOption = None,
    format_: FormatOption = None,
    current: Annotated[
        bool, typer.Option("--current", help="Use the site's calibration, not the one in the recording.")
    ] = False,
) -> None:
    """Print one JSON line for each round of a recording. Changes no state, and needs no broker.

    \b
    Examples:
      dfl replay walk.dfl > walk.jsonl
      dfl replay --config lab.toml walk.csv | jq .count
    """
    with open_recording(files, load_site(config_file), format_) as recording:
        config, mesh = recording.config, Mesh.of(recording.config)
        calibration = None if current else parse_files(recording.files or {}, mesh, files[0])
        calibration = calibration or Store(config.site.state_dir).load(mesh)
        if not calibration:
            raise DflError(f"no baseline in {config.site.state_dir}: run `dfl calibrate --from FILE` first")
        pipeline = Pipeline(config, calibration)
        rounds = tracked(recording.rounds(), "Replaying", recording.progress, shown=not sys.stdout.isatty())
        for round_ in rounds:
            sys.stdout.buffer.write(encode(positions(config, pipeline.step(round_))) + b"\n")
        report_skipped(recording.skipped)
