"""Changes to the history: new rows, and the erasing that a user, its age or its size asks for."""

import hashlib
import json
from collections.abc import Iterable
from sqlite3 import Connection

from dfl_daemon.history.database import first_ms_of, size_bytes
from dfl_daemon.history.rows import MAX_SPOT_MS, TABLES, ClipPart, Note, Row, Spot, Stay, Watch, now_ms

TRIM_STEP_MS = 3_600_000
TRIM_TO = 0.97  # of the limit, so that not every write has to trim


def put_rows(database: Connection, rows: Iterable[Row]) -> None:
    """A row that is there already is replaced, unless it reaches further."""
    rows = [row for row in rows if not (isinstance(row, Watch) and _joins(database, row))]
    for kind, table in TABLES.items():
        names = ", ".join(kind._fields[2:])
        database.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(kind._fields))}) "
            f"ON CONFLICT ({', '.join(kind._fields[:2])}) DO UPDATE "
            f"SET ({names}) = ({', '.join(f'excluded.{name}' for name in kind._fields[2:])}) "
            "WHERE excluded.end_ms >= end_ms",
            [row for row in rows if type(row) is kind],
        )


def put_chunks(database: Connection, chunks: Iterable[ClipPart]) -> None:
    for clip, start_ms, end_ms, data in chunks:
        grown = "UPDATE clips SET end_ms = ?, size = size + ? WHERE id = ?"
        if not database.execute(grown, (end_ms, len(data), clip.start_ms)).rowcount:
            row = clip.start_ms, start_ms, end_ms, clip.zero_unix_s, json.dumps(clip.site), len(data)
            database.execute("INSERT INTO clips VALUES (?, ?, ?, ?, ?, ?)", row)
            for name, contents in clip.files.items():  # most clips share their baseline and model
                digest = hashlib.sha256(contents).digest()
                database.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", (digest, contents))
                database.execute("INSERT INTO clip_files VALUES (?, ?, ?)", (clip.start_ms, name, digest))
        database.execute("INSERT INTO chunks VALUES (?, ?)", (clip.start_ms, data))


def erase(database: Connection, since_ms: int, until_ms: int) -> None:
    """A span that reaches out of that time keeps its outer parts. A clip that reaches into it goes whole."""
    for kind, table in TABLES.items():
        within = "start_ms < :until AND start_ms >= :first AND (end_ms > :since OR start_ms >= :since)"
        bounds = {
            "since": since_ms,
            "until": until_ms,
            "first": since_ms - MAX_SPOT_MS if kind is Spot else 0,
        }
        reaching = f"SELECT * FROM {table} WHERE {within} AND (start_ms < :since OR end_ms > :until)"
        cut = [kind(*row) for row in database.execute(reaching, bounds)]
        database.execute(f"DELETE FROM {table} WHERE {within}", bounds)
        parts = [row._replace(end_ms=since_ms) for row in cut if row.start_ms < since_ms]
        parts += [row._replace(start_ms=until_ms) for row in cut if row.end_ms > until_ms]
        put_rows(database, map(_seen_within, parts))
    _drop_clips(database, "start_ms < ? AND end_ms > ?", until_ms, since_ms)


def erase_for_user(database: Connection, since_ms: int, until_ms: int, described: str) -> None:
    """Leaves a note, so that the gap is not taken for a fault."""
    erase(database, since_ms, until_ms)
    put_rows(database, [Note(t_ms := now_ms(), 0, t_ms, "daemon", "erased", detail=described)])


def trim(database: Connection, max_bytes: int) -> int:
    """The oldest raw input goes first, until it has only half the room. Then the oldest of everything.

    Gives the time before which everything went, or 0.
    """
    kept_from_ms = 0
    if size_bytes(database) <= max_bytes:
        return 0
    while (size := size_bytes(database)) > TRIM_TO * max_bytes:
        clip, input_bytes = database.execute("SELECT min(start_ms), total(size) FROM clips").fetchone()
        input_bytes += database.execute("SELECT total(length(data)) FROM files").fetchone()[0]
        if input_bytes > size / 2:
            _drop_clips(database, "start_ms = ?", clip)
        elif (first_ms := first_ms_of(database)) is not None:
            erase(database, 0, kept_from_ms := min(first_ms + TRIM_STEP_MS, now_ms()))
            if kept_from_ms < first_ms + TRIM_STEP_MS:
                break
        else:
            break
    return kept_from_ms


def _joins(database: Connection, watch: Watch) -> bool:
    """Whether the zone's last stored watch before this one reaches it, and has now taken it in."""
    joined = database.execute(
        "UPDATE watches SET end_ms = max(end_ms, :end_ms) WHERE zone = :zone AND end_ms >= :start_ms AND "
        "start_ms = (SELECT max(start_ms) FROM watches WHERE zone = :zone AND start_ms <= :start_ms)",
        watch._asdict(),
    )
    return bool(joined.rowcount)


def _seen_within(row: Row) -> Row:
    return (
        row._replace(seen_ms=min(max(row.seen_ms, row.start_ms), row.end_ms))
        if isinstance(row, Stay)
        else row
    )


def _drop_clips(database: Connection, condition: str, *values: int) -> None:
    if database.execute(f"DELETE FROM clips WHERE {condition}", values).rowcount:
        database.execute("DELETE FROM files WHERE digest NOT IN (SELECT digest FROM clip_files)")
