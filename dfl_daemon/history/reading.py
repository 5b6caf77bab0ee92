"""Questions to the history, with or without a running daemon. Imports little, so the command starts fast."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Literal, NamedTuple, TypeVar

from dfl_daemon.errors import DflError
from dfl_daemon.history.database import FILE_NAME, first_ms_of, opened
from dfl_daemon.history.rows import LASTING, MAX_SPOT_MS, TABLES, Clip, Note, Row, Spot, Stay, Watch, now_ms
from dfl_daemon.history.tail import read_tail

MOVES_MS = 4 * 3_600_000  # so that their lines stay in the processor's cache

Kind = TypeVar("Kind", Watch, Stay, Spot, Note)


class Span(NamedTuple):
    """A zone was occupied, or its state unknown. Between its spans it was empty."""

    start_ms: int
    zone: str
    end_ms: int
    seen_ms: int | None
    people: int | None
    state: Literal["occupied", "unknown"]


class Moves(NamedTuple):
    """Some hours of the instants at which tracks entered, dwelt and left. A month has a great many.

    Each column is one text, with commas between its values, which no code or id has. That costs a quarter of
    what a tuple for each row does.
    """

    starts: str
    tracks: str
    codes: str
    zones: str  # each may be SITE

    def starts_ms(self) -> list[int]:
        starts_ms: list[int] = json.loads(f"[{self.starts}]")
        return starts_ms


class NoHistoryError(DflError):
    """The site has never kept one."""


@contextmanager
def reading(state_dir: Path) -> Iterator["Reader"]:
    """The daemon cannot write meanwhile, so take what you need, and leave."""
    path = state_dir / FILE_NAME
    try:
        path.stat()  # to open and close it would give up this process's locks on it
        if not os.access(path, os.R_OK):
            raise PermissionError
    except FileNotFoundError:
        raise NoHistoryError(
            f"there is no history in {state_dir}: the daemon keeps one if the site's file has [history]"
        ) from None
    except PermissionError:
        raise DflError(
            f"you may not read {path}: join the daemon's group (`sudo usermod -aG dfl $USER`), "
            "and log in again"
        ) from None
    tail = read_tail(path)  # first, so that no row can slip from it into the file unseen
    with opened(path) as database:
        yield Reader(database, tail)


class Reader:
    """Each answer has what reaches into the time from `since_ms` up to `until_ms`, whole, and in order."""

    def __init__(self, database: Connection, tail: list[Row]) -> None:
        self._database, self._tail = database, tail
        self.now_ms = now_ms()
        stored_ms = first_ms_of(database)
        self.first_ms = min([self.now_ms, *(row[0] for row in tail)]) if stored_ms is None else stored_ms

    def spans(self, since_ms: int, until_ms: int, zones: Iterable[str], only: bool = False) -> list[Span]:
        """Those of `zones`, and unless `only`, of any other that was watched in that time."""
        watches = defaultdict(list)
        for start_ms, zone, end_ms in self._rows(Watch, 0, LASTING):
            watches[zone].append((start_ms, end_ms))
        zones = set(zones)
        if not only:
            zones |= {z for z, each in watches.items() if any(a < until_ms and b > since_ms for a, b in each)}
        stays = self._rows(Stay, since_ms, until_ms)
        spans = [Span._make((*stay, "occupied")) for stay in stays if stay[1] in zones]
        for zone in zones:
            for start_ms, end_ms in _gaps(min(since_ms, self.first_ms), watches[zone]):
                if start_ms < until_ms and end_ms > since_ms:
                    spans.append(Span(start_ms, zone, end_ms, None, None, "unknown"))
        return sorted(spans, key=itemgetter(0, 1))

    def zones(self) -> set[str]:
        stored = {zone for (zone,) in self._database.execute("SELECT DISTINCT zone FROM watches")}
        return stored | {row.zone for row in self._tail if isinstance(row, Watch)}

    def notes(self, since_ms: int, until_ms: int, zone: str | None = None) -> list[Note]:
        """Without the moves of single tracks. Clips of raw input are notes too."""
        return self._notes(since_ms, until_ms, zone, moves_from_ms=LASTING)

    def events(self, since_ms: int, until_ms: int, zone: str | None = None) -> tuple[list[Note], list[Moves]]:
        """All notes, in two parts. Moves from the tail's first one on are in the first part."""
        waiting_ms = min([until_ms, *(row[0] for row in self._tail if _is_move(row))])
        moves, end_ms = [], since_ms
        following = "SELECT min(start_ms) FROM notes WHERE start_ms >= ? AND start_ms < ?"
        while (start_ms := self._database.execute(following, (end_ms, waiting_ms)).fetchone()[0]) is not None:
            end_ms = min(start_ms + MOVES_MS, waiting_ms)
            columns = self._database.execute(
                "SELECT group_concat(start_ms), group_concat(track), group_concat(code), "
                "group_concat(ifnull(zone, '')) FROM notes "
                "WHERE start_ms >= ? AND start_ms < ? AND track IS NOT NULL AND (? OR zone = ?)",
                (start_ms, end_ms, zone is None, zone),
            ).fetchone()
            if columns[0]:
                moves.append(Moves(*(column or "" for column in columns)))  # of one empty text, it is null
        return self._notes(since_ms, until_ms, zone, waiting_ms), moves

    def spots(self, since_ms: int, until_ms: int) -> list[Spot]:
        return list(map(Spot._make, self._rows(Spot, since_ms, until_ms, "start_ms >= :since - :longest")))

    def heat(self, since_ms: int, until_ms: int, cell_cm: int) -> Counter[tuple[int, int]]:
        """The milliseconds that people spent in each (column, row). It lacks what is not yet written."""
        shift = 1 << 32  # SQLite divides towards zero
        cells = self._database.execute(
            "SELECT (x_cm + :shift) / :cell, (y_cm + :shift) / :cell, "
            "sum(min(end_ms, :until) - max(start_ms, :since)) FROM spots "
            "WHERE start_ms >= :since - :longest AND start_ms < :until AND end_ms > :since GROUP BY 1, 2",
            _bounds(since_ms, until_ms) | {"cell": cell_cm, "shift": shift * cell_cm},
        )
        return Counter({(column - shift, row - shift): spent_ms for column, row, spent_ms in cells})

    def clips(self, since_ms: int, until_ms: int) -> list[tuple[int, int]]:
        """The start and the end of each."""
        query = "SELECT start_ms, end_ms FROM clips WHERE start_ms < ? AND end_ms > ? ORDER BY 1"
        return self._database.execute(query, (until_ms, since_ms)).fetchall()

    def clip(self, start_ms: int) -> tuple[Clip, list[bytes]]:
        """With its packed chunks."""

        id_ = self._database.execute("SELECT id FROM clips WHERE start_ms = ?", (start_ms,)).fetchone()

        def ask(query: str) -> list[Any]:
            return self._database.execute(query, id_).fetchall()

        zero_unix_s, site = ask("SELECT zero_unix_s, site FROM clips WHERE id = ?")[0]
        files = dict(ask("SELECT name, data FROM clip_files JOIN files USING (digest) WHERE clip = ?"))
        chunks = [data for (data,) in ask("SELECT data FROM chunks WHERE clip = ? ORDER BY rowid")]
        return Clip(start_ms, zero_unix_s, json.loads(site), files), chunks

    def _notes(self, since_ms: int, until_ms: int, zone: str | None, moves_from_ms: int) -> list[Note]:
        plain = self._rows(Note, since_ms, until_ms, "track IS NULL")
        moves = self._rows(Note, max(since_ms, moves_from_ms), until_ms, "start_ms >= :since")
        notes = [note for note in map(Note._make, plain) if not _is_move(note)]  # the tail has both
        notes += filter(_is_move, map(Note._make, moves))
        notes += [Note(start, 0, end, "input", "saved") for start, end in self.clips(since_ms, until_ms)]
        return sorted((note for note in notes if zone in (None, note.zone)), key=itemgetter(0))

    def _rows(self, kind: type[Kind], since_ms: int, until_ms: int, condition: str = "1") -> list[Any]:
        """Plain tuples, with the tail laid over them."""
        rows: list[Any] = self._database.execute(
            f"SELECT * FROM {TABLES[kind]} WHERE start_ms < :until AND end_ms >= :since AND {condition} "
            "ORDER BY 1, 2",
            _bounds(since_ms, until_ms),
        ).fetchall()
        newer: dict[object, Row] = {
            row[:2]: row
            for row in self._tail
            if type(row) is kind and row[0] < until_ms and row[2] >= since_ms
        }
        if not newer:
            return rows
        starts_ms = {row[0] for row in newer.values()}
        rows = [row for row in rows if row[0] not in starts_ms or row[:2] not in newer]
        return sorted([*rows, *newer.values()], key=itemgetter(0))


def _is_move(row: Row) -> bool:
    return isinstance(row, Note) and row.track is not None


def _bounds(since_ms: int, until_ms: int) -> dict[str, int]:
    return {"since": since_ms, "until": until_ms, "longest": MAX_SPOT_MS}


def _gaps(first_ms: int, watches: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Watches come in order, and overlap where the clock was set back."""
    known_ms = first_ms
    for start_ms, end_ms in watches:
        if start_ms > known_ms:
            yield known_ms, start_ms
        known_ms = max(known_ms, end_ms)
    if known_ms < LASTING:
        yield known_ms, LASTING
