"""Reads a gateway's serial port: a device, socket:// or rfc2217://."""

import errno
import select
import termios
import time
from contextlib import suppress

import serial

from dfl_drivers.errors import DriverError
from dfl_drivers.ports.inputs import POLL_S, READ_BYTES, Reads

# pyserial sets no TCP keepalive, so a serial server that has lost power just looks silent.
RECONNECT_AFTER_SILENCE_S = 4.0

_PORT_ERRORS = (OSError, termios.error, ValueError)


def read_port(name: str, baud: int) -> Reads:
    opened = False
    while True:
        port = _open(name, baud)
        try:
            if not opened:
                opened = True
                yield None
            heard_s = time.monotonic()
            while "://" not in name or time.monotonic() - heard_s < RECONNECT_AFTER_SILENCE_S:
                if data := _read(port):
                    heard_s = time.monotonic()
                yield data
        except _PORT_ERRORS as error:
            raise DriverError(f"{name} was disconnected, or another program is reading it") from error
        finally:
            with suppress(*_PORT_ERRORS):
                port.close()


def _open(name: str, baud: int) -> serial.Serial:
    try:
        # Flow control stays off: XON and XOFF are the ids of nodes 17 and 19.
        return serial.serial_for_url(
            name, baud, timeout=POLL_S if name.startswith("rfc2217://") else 0, exclusive=True
        )
    except _PORT_ERRORS as error:
        raise DriverError(_why_not_open(name, error)) from error


def _why_not_open(name: str, error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            return f"{name} is missing: plug the gateway in, or look for its name in /dev/serial/by-id"
        case errno.EACCES | errno.EPERM:
            return f"no permission to open {name}: add this user to the port's group, usually dialout"
        case errno.EBUSY | errno.EAGAIN:
            return f"{name} is busy: another program, perhaps another dfl, has it open"
    if "://" in name:
        return f"cannot connect to {name}: {error.__context__ or error}"
    return f"cannot use {name} as a serial port: {error}"


def _read(port: serial.Serial) -> bytes:
    """Waits briefly for a byte, then takes all that has come. A read of a fixed size would add latency."""
    if port.timeout:  # rfc2217:// has no descriptor to wait on
        return port.read(1) + port.read(port.in_waiting)
    return port.read(READ_BYTES) if select.select([port], [], [], POLL_S)[0] else b""
