"""The daemon's end of the control socket. `client` describes the protocol."""

import asyncio
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.requests import MAX_REQUEST_BYTES, Json, read_body
from dfl_daemon.service.client import ANSWER_S, SOCKET_NAME, socket_address
from dfl_daemon.service.feed import to_wire
from dfl_daemon.service.worker import Worker
from dfl_drivers.files.recording import Input

MAX_UNREAD_BYTES = 8 << 20
MAX_UNSENT_READS = 10_000
RELAY_S = 0.02

Progress = Callable[[Json], None]  # raises ConnectionError once the client has gone


class ControlServer:
    def __init__(self, state_dir: Path, handle: Callable[[str, Json, Progress], Awaitable[Json]]) -> None:
        self._state_dir, self._handle = state_dir, handle
        self._path = state_dir / SOCKET_NAME
        self._server: asyncio.Server | None = None

    async def keep_open(self) -> str | None:
        """Opens the socket unless it is open, or returns the problem. The caller holds the state's lock."""
        listener = None
        try:
            if self._server and self._path.exists():
                return None
            self.close()
            listener = socket.socket(socket.AF_UNIX)
            with socket_address(self._state_dir) as address:
                listener.bind(address)
            self._path.chmod(0o660)  # before anyone can connect
        except OSError as error:
            if listener:
                listener.close()
            return f"cannot open {self._path}: {error.strerror}"
        self._server = await asyncio.start_unix_server(self._serve, sock=listener, limit=MAX_REQUEST_BYTES)
        return None

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None
        with suppress(OSError):
            self._path.unlink()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def send(reply: Json) -> None:
            if writer.transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
                writer.transport.abort()
            if not writer.is_closing():
                writer.write(encode(reply) + b"\n")
            if writer.is_closing():
                raise ConnectionError

        with closing(writer), suppress(ConnectionError, TimeoutError, asyncio.CancelledError):
            try:
                body = read_body(await _read_line(reader))
                name = str(body.pop("request", ""))
                send({"result": await self._handle(name, body, lambda step: send({"progress": step}))})
            except DflError as error:
                send({"error": str(error), "exit_code": error.exit_code})


async def _read_line(reader: asyncio.StreamReader) -> bytes:
    try:
        async with asyncio.timeout(ANSWER_S):
            return await reader.readline()
    except ValueError:
        raise ConfigError("the request is over the limit of 64 KiB") from None


async def relay(worker: Worker, send: Progress) -> None:
    """The daemon's end of a feed: the site, and then every input, until the client goes."""
    unsent: deque[Input] = deque(maxlen=MAX_UNSENT_READS)
    tap = unsent.append
    await worker.call(lambda: worker.input_taps.add(tap))
    try:
        send(worker.pipeline.config.wiring())
        while tap in worker.input_taps:
            await asyncio.sleep(RELAY_S)
            while unsent:
                send(to_wire(unsent.popleft()))
        raise DflError("the daemon's nodes or source have changed")
    finally:
        worker.submit(lambda: worker.input_taps.discard(tap))
