"""The history's SQLite file: its format, and how it is opened. docs/history.md describes the tables."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dfl_daemon.errors import DflError
from dfl_daemon.history.rows import TABLES

FILE_NAME = "history.sqlite"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"dflh")
BUSY_S = 10.0

SCHEMA = f"""
PRAGMA page_size = 1024; -- a chunk of input leaves half a page unused
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE watches (start_ms INT, zone TEXT, end_ms INT, PRIMARY KEY (start_ms, zone)) WITHOUT ROWID;
CREATE TABLE stays (
    start_ms INT, zone TEXT, end_ms INT, seen_ms INT, people INT, PRIMARY KEY (start_ms, zone)
) WITHOUT ROWID;
CREATE TABLE spots (
    start_ms INT, track INT, end_ms INT, x_cm INT, y_cm INT, radius_cm INT, PRIMARY KEY (start_ms, track)
) WITHOUT ROWID;
CREATE TABLE notes (
    start_ms INT, serial INT, end_ms INT, kind TEXT, code TEXT, zone TEXT, track INT, node INT, detail TEXT,
    PRIMARY KEY (start_ms, serial)
) WITHOUT ROWID;
CREATE INDEX notes_without_track ON notes (start_ms, serial) WHERE track IS NULL; -- these are the few
CREATE TABLE clips (id INTEGER PRIMARY KEY, start_ms INT, end_ms INT, zero_unix_s REAL, site TEXT, size INT);
CREATE TABLE chunks (clip INT REFERENCES clips ON DELETE CASCADE, data BLOB);
CREATE INDEX chunks_by_clip ON chunks (clip);
CREATE TABLE clip_files (
    clip INT REFERENCES clips ON DELETE CASCADE, name TEXT, digest BLOB, PRIMARY KEY (clip, name)
) WITHOUT ROWID;
CREATE TABLE files (digest BLOB PRIMARY KEY, data BLOB);
CREATE TABLE settings (id INTEGER PRIMARY KEY, json TEXT);
COMMIT;
"""


@contextmanager
def opened(path: Path, writing: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. A file that a kill has left empty reads as a history without rows."""
    try:
        uri = f"{path.absolute().as_uri()}?mode=rw"  # a reader may have to undo a write that was killed
        with closing(sqlite3.connect(uri, timeout=BUSY_S, isolation_level=None, uri=True)) as database:
            if _is_new(path, database):
                if not writing:
                    with closing(sqlite3.connect(":memory:")) as empty:
                        yield empty.executescript(SCHEMA).connection
                    return
                database.executescript(SCHEMA)
            if writing:  # with a write-ahead log, erased rows would linger, and readers would have to write
                for setting in ("journal_mode = TRUNCATE", "secure_delete = ON", "foreign_keys = ON"):
                    database.execute(f"PRAGMA {setting}")
            database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield database
            database.commit()
    except sqlite3.Error as error:
        raise _explained(path, error, writing) from error


def damaged(path: Path) -> DflError:
    return DflError(f"{path} is damaged, and was left as it is: move it away, and a new history starts")


def size_bytes(database: sqlite3.Connection) -> int:
    """What the file will take once this transaction is over."""
    pages, free, page_bytes = (
        _pragma(database, name) for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * page_bytes


def first_ms_of(database: sqlite3.Connection) -> int | None:
    firsts = [
        database.execute(f"SELECT min(start_ms) FROM {table}").fetchone()[0] for table in TABLES.values()
    ]
    return min((each for each in firsts if each is not None), default=None)


def _is_new(path: Path, database: sqlite3.Connection) -> bool:
    kind, version = _pragma(database, "application_id"), _pragma(database, "user_version")
    if not (kind or database.execute("SELECT 1 FROM sqlite_master").fetchone()):
        return True
    if kind != APPLICATION_ID:
        raise damaged(path)
    if version != VERSION:
        raise DflError(
            f"{path} has format version {version}, and this dfl reads up to {VERSION}: upgrade dfl"
        )
    return False


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


def _explained(path: Path, error: sqlite3.Error, writing: bool) -> DflError:
    match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF:
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
            return damaged(path)
        case sqlite3.SQLITE_FULL:
            return DflError(f"cannot write {path}: the disk is full")
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY:
            return DflError(
                f"cannot {'write' if writing else 'read'} {path}: check its disk, and its permissions"
            )
    return DflError(f"cannot {'write' if writing else 'read'} {path}: {error}")
