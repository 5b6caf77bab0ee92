"""Saves a live source's bytes, with all that it takes to replay them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dfl_daemon.disk import create_private
from dfl_daemon.errors import DflError
from dfl_daemon.site.config import Config
from dfl_drivers.files.recording import Header, Kind, encode_clock, encode_event, encode_header

# Only what decoding needs: no secrets, and nothing about this machine.
_KEPT = {"nodes", "source"}
_LEFT_OUT = {"source": {"port": True, "links": {"__all__": {"file", "listen", "port"}}}}


def described(config: Config) -> dict[str, Any]:
    """The site, for a recording's header."""
    return config.model_dump(mode="json", include=_KEPT, exclude=_LEFT_OUT)  # type: ignore[arg-type]


class Recorder:
    """Give it what the decoder is given, in the same order, and a replay gives the same rounds.

    Nothing is buffered, so a kill loses at most the record being written. Once a record would pass
    `max_bytes`, or a write has failed, it is `full` and takes no more.
    """

    def __init__(
        self, path: Path, config: Config, files: Mapping[str, bytes] | None, max_bytes: int | None = None
    ) -> None:
        self.path = path
        self.full = False
        self.size_bytes = 0
        self._max_bytes = max_bytes
        header = encode_header(Header(described(config), files or {}))
        if max_bytes is not None and len(header) >= max_bytes:
            raise DflError(
                f"the site and its baseline alone take {len(header):,} bytes: raise the size limit"
            )
        self._file = create_private(path)
        try:
            self._append(header)
        except DflError:
            path.unlink(missing_ok=True)
            raise

    def write(self, stream: int, t_s: float, data: bytes) -> None:
        self._append(encode_event(Kind.BYTES, stream, t_s, data))

    def reopened(self, stream: int, t_s: float) -> None:
        self._append(encode_event(Kind.REOPENED, stream, t_s))

    def tick(self, t_s: float) -> None:
        """Without ticks, a replay would lack a last round that only a timeout closed."""
        self._append(encode_event(Kind.TICK, t_s=t_s))

    def set_clock(self, zero_unix_s: float) -> None:
        """The time of day at which `t_s` was 0, for the records that follow."""
        self._append(encode_clock(zero_unix_s))

    def close(self) -> None:
        if not self._file.closed:
            with suppress(OSError), self._file:
                os.fsync(self._file.fileno())

    def _append(self, records: bytes) -> None:
        if self._max_bytes is not None and self.size_bytes + len(records) > self._max_bytes:
            self.full = True
        if self.full or self._file.closed:
            return
        try:
            self._file.write(records)
            self._file.flush()
        except OSError as error:
            self.full = True
            self.close()
            raise DflError(f"cannot write {self.path}: {error.strerror}") from error
        self.size_bytes += len(records)
