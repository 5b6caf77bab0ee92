"""The doctor's hands: the machine's ports, and the site's bytes."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from serial.tools.list_ports import comports

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.store import Store, parse_files
from dfl_daemon.commissioning.findings import Finding, from_message
from dfl_daemon.commissioning.template import PLACEHOLDER_PORT
from dfl_daemon.doctor.boards import maybe_readable_key
from dfl_daemon.doctor.diagnosis import Diagnosis, diagnose
from dfl_daemon.doctor.framing import BAUDS, UNREADABLE, is_framed
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.service.client import ask
from dfl_daemon.service.feed import open_feed
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.errors import DriverError
from dfl_drivers.files.recording import Input, Kind
from dfl_drivers.ports.serial_port import read_port

BY_ID = Path("/dev/serial/by-id")
TWO_PORT_FTDI = 0x0403, 0x6010  # a MIB520 has one, and so have many other boards
MAX_BYTES = 32 << 20
BAUD_TRIAL_S = 1.5

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Port:
    name: str  # one that outlasts replugging, if there is one
    description: str
    board: str | None = None  # where on the USB a two-port board is
    interface: str | None = None

    def __str__(self) -> str:
        role = {"0": "programming", "1": "data"}.get(self.interface or "")
        return f"{self.name}  {self.description}" + (f" (on a MIB520, the {role} port)" if role else "")


def list_ports() -> list[Port]:
    """Opens none of them."""
    stable = {str(link.resolve()): str(link) for link in BY_ID.glob("*")}
    ports = []
    for info in sorted(comports()):
        port = Port(stable.get(info.device, info.device), info.description.removeprefix("n/a"))
        if (info.vid, info.pid) == TWO_PORT_FTDI and info.location:
            board, _, interface = info.location.rpartition(".")
            port = replace(port, board=board, interface=interface)
        ports.append(port)
    return ports


def data_port_beside(name: str, ports: Sequence[Port]) -> str | None:
    """The board's second port, if `name` is its first."""
    if "-if00" in name and Path(second := name.replace("-if00", "-if01")).exists():
        return second
    device = os.path.realpath(name)
    boards = {port.board for port in ports if port.interface == "0" and os.path.realpath(port.name) == device}
    return next((port.name for port in ports if port.board in boards and port.interface == "1"), None)


def examine(
    config: Config, port: str | None, ports: Sequence[Port], seconds: float, progress: Progress
) -> Diagnosis:
    """Listens to the port that is named, or else to the site's source: through the daemon, if one runs."""
    if not config.source.links and (port or config.ring.port) in (None, PLACEHOLDER_PORT):
        fix = "Try one of those listed with --port, and then set it as [source] port."
        return Diagnosis("nothing", [Finding("no_port", "The gateway's port is not set.", fix)])
    through_daemon = False
    try:
        if port and port != config.ring.port:
            events = _listen(port, config.ring.baud, seconds, progress)
        else:
            with open_feed(config) as feed:
                config, through_daemon = feed.config, feed.through_daemon
                port = None if config.source.links else config.ring.port
                events = _gather(feed.events, seconds, lambda share: progress(share, "Listening"))
            if through_daemon and (
                problem := ask(config.site.state_dir, "status")["health"]["problems"].get("port")
            ):
                raise DflError(problem)
    except ConfigError:
        raise
    except (DflError, DriverError) as error:
        return Diagnosis("nothing", [from_message("port", str(error), "Check the cable, and [source] port.")])
    data_port = data_port_beside(port, ports) if port else None
    found = diagnose(config, events, data_port, maybe_baseline(config), maybe_readable_key(config))
    if through_daemon:
        return replace(found, summary=f"{found.summary}, through the daemon and with its settings")
    garbled = any(finding.code in UNREADABLE for finding in found.findings)
    if garbled and port and (baud := _find_baud(config, port, progress)):
        cause = f"The gateway sends at {baud} baud, not {config.ring.baud}."
        return replace(found, findings=[Finding("baud", cause, f"Set [source] baud = {baud}.")])
    return found


def maybe_baseline(config: Config) -> Baseline | None:
    """A site that is being set up has none yet, and the daemon tells of one that it cannot use."""
    with suppress(DflError):
        files = Store(config.site.state_dir).salvage()[0]
        return calibration.baseline if (calibration := parse_files(files, Mesh.of(config))) else None
    return None


def _find_baud(config: Config, port: str, progress: Progress) -> int | None:
    if port.startswith("socket://"):  # the rate is set at the other end
        return None
    for baud in (baud for baud in BAUDS if baud != config.ring.baud):
        with suppress(DriverError):
            data = b"".join(event.data for event in _listen(port, baud, BAUD_TRIAL_S, progress))
            if data and is_framed(config, data):
                return baud
    return None


def _listen(port: str, baud: int, seconds: float, progress: Progress) -> list[Input]:
    with closing(read_port(port, baud)) as reads:
        events = (
            Input(Kind.BYTES if data else Kind.TICK, 0, time.monotonic(), data or b"") for data in reads
        )
        return _gather(events, seconds, lambda share: progress(share, f"Listening at {baud} baud"))


def _gather(events: Iterator[Input], seconds: float, advance: Callable[[float], None]) -> list[Input]:
    kept: list[Input] = []
    size = 0
    for event in events:
        kept.append(event)
        size += len(event.data)
        if (elapsed_s := event.t_s - kept[0].t_s) >= seconds or size > MAX_BYTES:
            break
        advance(elapsed_s / seconds)
    return kept
