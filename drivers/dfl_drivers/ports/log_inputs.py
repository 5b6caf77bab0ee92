"""Live inputs for a log that another program writes: a growing file, or a TCP stream."""

import os
import select
import socket
import stat
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from dfl_drivers.errors import DriverError
from dfl_drivers.ports.inputs import POLL_S, READ_BYTES, Reads

GATHER_S = 0.05  # records are much cheaper to decode many at a time
_REMEMBERED_BYTES = 64


class FileFollower:
    """Call it for the `Reads` of a growing file, which may be truncated or replaced.

    What the file holds when the follower is made is the past, and is passed over.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._past: tuple[int, int] | None = None  # the file's inode, and how much of it has been seen
        with suppress(OSError):
            status = path.stat()
            self._past = status.st_ino, status.st_size

    def __call__(self) -> Reads:
        try:
            while True:
                yield from self._follow()
        except FileNotFoundError as error:
            self._past = None
            raise DriverError(f"{self._path} is missing: start the logger") from error
        except OSError as error:
            raise DriverError(f"cannot read {self._path}: {error.strerror}") from error

    def _follow(self) -> Reads:
        """Ends when the file has been truncated or replaced."""
        if not stat.S_ISREG(self._path.stat().st_mode):
            raise DriverError(f"{self._path} is not a plain file")
        with self._path.open("rb", buffering=0) as file:
            inode = os.fstat(file.fileno()).st_ino
            at = self._past[1] if self._past and self._past[0] == inode else 0
            seen = os.pread(file.fileno(), min(at, _REMEMBERED_BYTES), max(0, at - _REMEMBERED_BYTES))
            yield None
            while self._path.stat().st_ino == inode:
                # Reading the last bytes again shows a file that was truncated and has grown back.
                data = os.pread(file.fileno(), len(seen) + READ_BYTES, at - len(seen))
                if not data.startswith(seen) or len(seen) < min(at, _REMEMBERED_BYTES):
                    break
                new, seen = data[len(seen) :], data[-_REMEMBERED_BYTES:]
                at += len(new)
                self._past = inode, at
                yield new
                if len(new) < READ_BYTES:
                    time.sleep(GATHER_S)
        self._past = None


def listen(address: str) -> Reads:
    """Serves one logger at `host:port`. A new one replaces the last, which may have died unnoticed."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with (
            socket.create_server((host.strip("[]"), int(port)), family=family) as server,
            ExitStack() as client,
        ):
            server.setblocking(False)
            loggers: list[socket.socket] = []
            yield None
            while True:
                ready = select.select([server, *loggers], [], [], POLL_S)[0]
                data = b""
                if loggers and loggers[0] in ready and not (data := _receive(loggers[0])):
                    client.close()
                    loggers = []
                yield data
                if server in ready and len(data) < READ_BYTES:
                    client.close()
                    loggers = [client.enter_context(server.accept()[0])]
                    yield None
                if 0 < len(data) < READ_BYTES:
                    time.sleep(GATHER_S)
    except OSError as error:
        raise DriverError(f"cannot listen on {address}: {error.strerror}") from error


def _receive(logger: socket.socket) -> bytes:
    try:
        return logger.recv(READ_BYTES)
    except OSError:
        return b""
