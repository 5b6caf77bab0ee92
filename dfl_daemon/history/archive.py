"""The daemon's side of the history's file. Each call is one transaction, and blocks."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from dfl_daemon.disk import write_atomically, writing
from dfl_daemon.history.changes import Settings, changes
from dfl_daemon.history.database import FILE_NAME, damaged, opened
from dfl_daemon.history.rows import ClipPart, Note, Row
from dfl_daemon.history.writing import erase, erase_for_user, put_chunks, put_rows, trim
from dfl_daemon.site.history_settings import HistorySettings

DAY_MS = 86_400_000
EXPIRE_EVERY_MS = 600_000


@dataclass(frozen=True)
class Batch:
    t_ms: int
    rows: Sequence[Row]
    chunks: Sequence[ClipPart] = ()
    settings: Sequence[tuple[int, Settings]] = ()  # each with the time from which it held
    erased: tuple[int, int, str] | None = None  # from, to, and how the user would say it


class Archive:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / FILE_NAME
        self._left_as: object = None  # the file after our last write
        self._unsound: object = None
        self._expired_ms = 0

    def write(self, batch: Batch, limits: HistorySettings) -> int:
        """Gives the time before which the limits took everything, or 0. A `DflError` changes nothing."""
        self._require_sound()
        keep_ms = round(limits.keep_days * DAY_MS)
        expires = abs(batch.t_ms - keep_ms - self._expired_ms) >= min(EXPIRE_EVERY_MS, keep_ms / 100)
        with opened(self.path, writing=True) as database:
            put_rows(database, batch.rows)
            put_chunks(database, batch.chunks)
            for t_ms, settings in batch.settings:
                before = database.execute("SELECT json FROM settings").fetchone()
                found = enumerate(changes(json.loads(before[0]), settings) if before else (), 1)
                notes = [Note(t_ms, -n, t_ms, kind, code, detail=text) for n, (kind, code, text) in found]
                put_rows(database, notes)
                database.execute("REPLACE INTO settings VALUES (1, ?)", (json.dumps(settings),))
            if batch.erased:
                erase_for_user(database, *batch.erased)
            if expiry_ms := _expiry_ms(database, batch.t_ms, keep_ms) if expires else 0:
                erase(database, 0, expiry_ms)
            trimmed_ms = trim(database, round(limits.max_mb * 1e6))
        self._expired_ms = batch.t_ms - keep_ms if expires else self._expired_ms
        self._left_as = self._version()
        return max(expiry_ms, trimmed_ms)

    def _require_sound(self) -> None:
        """A write touches few pages, so a file that is not as we left it is checked whole."""
        with writing(self.path):
            if not os.path.lexists(self.path):
                write_atomically(self.path, b"")
                self.path.chmod(0o660)  # whoever reads first after a kill has to undo the last write
        if (version := self._version()) not in (self._left_as, self._unsound):
            with opened(self.path) as database:
                sound = database.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            self._left_as, self._unsound = (version, None) if sound else (None, version)
        if version == self._unsound:
            raise damaged(self.path)

    def _version(self) -> object:
        with writing(self.path):
            found = self.path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns


def _expiry_ms(database: Connection, now_ms: int, keep_ms: int) -> int:
    """The time before which everything is too old.

    A clock that jumps ahead looks just like a long time in which the daemon was down. So a gap between its
    runs ages the history by a day at most, however long the clock says that it was.
    """
    expiry_ms, later_ms, most_ms = now_ms - keep_ms, now_ms, min(DAY_MS, keep_ms // 2)
    runs = database.execute(
        "SELECT start_ms, end_ms FROM notes WHERE code = 'running' AND start_ms <= ? ORDER BY 1 DESC",
        (now_ms,),
    )
    for start_ms, end_ms in runs.fetchall():
        if later_ms - most_ms <= expiry_ms:
            break
        expiry_ms, later_ms = expiry_ms - max(0, later_ms - end_ms - most_ms), start_ms
    return expiry_ms
