"""dfl doctor"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from dfl_daemon.calibration.store import parse_files
from dfl_daemon.cli.options import ConfigOption, FormatOption, JsonOption, finite, load_site
from dfl_daemon.cli.progress import progress_bar, report_skipped, tracked
from dfl_daemon.commissioning.findings import report
from dfl_daemon.doctor.diagnosis import Diagnosis
from dfl_daemon.doctor.levels import Levels, level_findings
from dfl_daemon.doctor.probes import examine, list_ports, maybe_baseline
from dfl_daemon.doctor.services import broker_findings, maybe_daemon_findings
from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.mqtt.broker import as_the_service
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.site_file import find_site_file
from dfl_daemon.sources.files import open_recording


def doctor(
    config_file: ConfigOption = None,
    seconds: Annotated[
        float, typer.Option(metavar="S", min=1, max=600, callback=finite, help="How long to listen.")
    ] = 10,
    port: Annotated[
        str | None, typer.Option(metavar="NAME", help="Listen here, not to the site's port.")
    ] = None,
    files: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="Judge the nodes from a recording."),
    ] = None,
    format_: FormatOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the ports, listen to the gateway, try the broker, and name each fault's cause and fix.

    It opens only the site's port, or the one that you name, and listens through the daemon if one runs.
    Each problem of that daemon is a finding too. Exits with 1 if it finds a fault.

    \b
    Examples:
      dfl doctor
      dfl doctor --port /dev/ttyUSB1 --seconds 30
      dfl doctor --from empty.csv
    """
    ports = [] if files else list_ports()
    if not (files or as_json):  # before the site is loaded, since a new user may have none yet
        print("Ports    " + ("\n         ".join(map(str, ports)) or "none found"), flush=True)
    config = load_site(config_file)
    if port and (files or config.source.links):
        raise ConfigError("--port is for a live ring: it goes with neither --from nor a CSI site")
    if port and "://" in port and not port.startswith(("socket://", "rfc2217://")):
        raise ConfigError("--port: give a device's path, socket://HOST:PORT or rfc2217://HOST:PORT")
    if not files and config.source.format in ("packet-csv", "link-table"):
        raise ConfigError(f"[source] format {config.source.format} is for logs: give one with --from FILE")
    if files:
        heard = _from_recording(files, config, format_)
        others = [replace(finding, fault=False) for finding in maybe_daemon_findings(config) or []]
    else:
        with progress_bar("Listening") as advance:
            heard = examine(config, port, ports, seconds, advance)
            advance(None, "Trying the broker")
            # A daemon knows better how the broker treats it, and its password may be for root alone.
            asked = maybe_daemon_findings(config)
            others = (
                broker_findings(as_the_service(config, find_site_file(config_file)))
                if asked is None
                else asked
            )
    own = {finding.code for finding in heard.findings}
    findings = [*heard.findings, *(finding for finding in others if finding.code not in own)]
    if as_json:
        names = [port.name for port in ports]
        print(json.dumps({"ports": names, "heard": heard.summary, "findings": list(map(asdict, findings))}))
    else:
        print(f"Heard    {heard.summary}")
        if not (files or {"broker", "same_id", "daemon"} & {finding.code for finding in others}):
            print("Broker   accepts the login, and passes our messages on")
        print(report(findings))
    if any(finding.fault for finding in findings):
        raise typer.Exit(1)


def _from_recording(files: list[Path], config: Config, format_: str | None) -> Diagnosis:
    with open_recording(files, config, format_) as recording:
        mesh = Mesh.of(recording.config)
        carried = parse_files(recording.files or {}, mesh)
        levels = Levels(mesh, carried.baseline if carried else maybe_baseline(recording.config))
        for round_ in tracked(recording.rounds(), "Reading", recording.progress):
            levels.add(round_)
        report_skipped(recording.skipped)
    return Diagnosis(f"{levels.rounds:,} rounds", level_findings(levels, recording.config.source))
