"""The rows that wait for the next write, in a folder in memory.

The disk is written only every few seconds. From here, a reader gets the present all the same, and the
next daemon gets what a killed one had not written.
"""

import fcntl
import json
import os
import zlib
from contextlib import suppress
from pathlib import Path

from dfl_daemon.history.rows import LASTING, TABLES, Row, Rows, now_ms

MEMORY = Path("/dev/shm")
NAME, PARTIAL = "tail.json", "partial"
FROZEN_MS = 5000  # a daemon that has not written here for so long vouches for nothing

_KINDS = {table: kind for kind, table in TABLES.items()}


def folder_of(database: Path) -> Path:
    return MEMORY / f"dfl-{zlib.crc32(bytes(database.resolve())):08x}"


class TailWriter:
    """Holds a lock on the folder, by which readers know that the daemon lives. Raises `OSError`."""

    def __init__(self, database: Path) -> None:
        self._database, self._folder = database, folder_of(database)
        self._folder.mkdir(0o700, exist_ok=True)
        self._lock = _open_folder(self._folder, os.geteuid())
        self._group = database.parent.stat().st_gid
        self._share(self._lock, 0o770)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def write(self, t_ms: int, rows: Rows) -> None:
        ended, lasting = ([(TABLES[type(row)], *row) for row in part] for part in (rows.ended, rows.lasting))
        with os.fdopen(
            os.open(PARTIAL, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o640, dir_fd=self._lock), "w"
        ) as file:
            self._share(file.fileno(), 0o640)
            file.write(json.dumps({"version": 1, "t_ms": t_ms, "ended": ended, "lasting": lasting}))
        os.replace(PARTIAL, NAME, src_dir_fd=self._lock, dst_dir_fd=self._lock)

    def close(self, written: bool) -> None:
        if written:
            with suppress(OSError):
                drop_tail(self._database)
                self._folder.rmdir()
        os.close(self._lock)

    def _share(self, descriptor: int, mode: int) -> None:
        with suppress(OSError):  # the service may not, and has the right group already
            os.fchown(descriptor, -1, self._group)
        os.fchmod(descriptor, mode)


def read_tail(database: Path, as_of_now: bool = True) -> list[Row]:
    """With `as_of_now`, the spans that a living daemon still sees end at `LASTING`."""
    try:
        folder = _open_folder(folder_of(database), database.stat().st_uid)
    except OSError:
        return []
    try:
        with os.fdopen(os.open(NAME, os.O_RDONLY, dir_fd=folder), "rb") as file:
            tail = json.load(file)
        if tail["version"] != 1:
            return []
        ended, lasting = (
            [_KINDS[table](*row) for table, *row in tail[part]] for part in ("ended", "lasting")
        )
        if as_of_now and abs(now_ms() - tail["t_ms"]) < FROZEN_MS and _is_held(folder):
            lasting = [row._replace(end_ms=LASTING) for row in lasting]
        return ended + lasting
    except (OSError, ValueError, KeyError, TypeError):  # then that time is unknown, as after a power cut
        return []
    finally:
        os.close(folder)


def drop_tail(database: Path) -> None:
    for name in (NAME, PARTIAL):
        (folder_of(database) / name).unlink(missing_ok=True)


def _open_folder(path: Path, owner: int) -> int:
    """Anyone may make a folder there, so one of another owner is not ours."""
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    if os.fstat(folder).st_uid not in (owner, 0):
        os.close(folder)
        raise PermissionError(1, "it belongs to another user", str(path))
    return folder


def _is_held(folder: int) -> bool:
    try:
        fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
