"""The steps that flash one board, with Espressif's esptool and MicroPython's mpremote."""

import hashlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from dfl_daemon.errors import DflError
from dfl_daemon.flashing.image import Image
from dfl_drivers.errors import DriverError
from dfl_drivers.packets.esp32_ring import Status, maybe_error, maybe_status
from dfl_drivers.ports.inputs import POLL_S
from dfl_drivers.ports.serial_port import read_port
from dfl_firmware.wire import BAUD

TOOLS = ("esptool", "mpremote")
TOOL_TIMEOUT_S = 300
FIRST_START_S = 4.0  # MicroPython formats its file system, which mpremote's Ctrl-C would cut short
START_TIMEOUT_S = 20.0
SHOWN_LINES = 4


def read_address(port: str, image: Image) -> str:
    """The board's MAC address. This changes nothing, and fails if the image is for another chip."""
    said = _run("esptool", "--chip", image.chip, "--port", port, "read-mac")
    if not (found := re.search(r"MAC:\s+([0-9a-f:]{17,23})", said)):
        raise DflError(f"esptool gave no address for the board on {port}")
    return found[1]


def install(port: str, image: Image) -> None:
    """esptool checks the hash of what it has written."""
    where = "--chip", image.chip, "--port", port, "--baud", "460800"
    _run("esptool", *where, "write-flash", "--erase-all", hex(image.offset), str(image.path))
    time.sleep(FIRST_START_S)


def copy(port: str, files: Mapping[str, bytes]) -> None:
    """Copies, verifies and restarts in one connection, since the firmware lets no second one in."""
    with tempfile.TemporaryDirectory() as folder:  # for this user alone, as the key must be
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        copies = [word for name in files for word in ("cp", str(Path(folder, name)), f":{name}", "+")]
        said = _run("mpremote", "connect", port, *copies, "sha256sum", *files, "+", "reset")
    if wrong := [name for name, data in files.items() if hashlib.sha256(data).hexdigest() not in said]:
        raise DflError(f"the board's {wrong[0]} differs from what was sent: try another cable")


def await_start(port: str, expected: Status) -> None:
    heard, deadline_s = b"", time.monotonic() + START_TIMEOUT_S
    while time.monotonic() < deadline_s:
        # A port that is part of the chip goes away during a restart.
        with suppress(DriverError), closing(read_port(port, BAUD)) as reads:
            for data in reads:
                heard += data or b""
                if maybe_status(heard) == expected:
                    return
                if error := maybe_error(heard):
                    raise DflError(f"the firmware stops with this error, so try a newer image: {error}")
                if time.monotonic() > deadline_s:
                    break
        time.sleep(POLL_S)
    raise DflError(f"the firmware did not answer within {START_TIMEOUT_S:.0f} s: try another cable or socket")


def _run(tool: str, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", tool, *arguments],  # -P: no module from the working folder
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=TOOL_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise DflError(f"{tool} did not finish within {TOOL_TIMEOUT_S} s") from None
    if done.returncode:
        lines = [line for line in done.stdout.splitlines() if line.strip()]
        raise DflError("\n  ".join([f"{tool} failed:", *lines[-SHOWN_LINES:]]))
    return done.stdout
