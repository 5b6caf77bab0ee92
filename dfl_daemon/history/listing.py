"""The history as a table, as JSON lines and as CSV."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from operator import itemgetter, sub
from typing import Any, TextIO

from dfl_daemon.history.reading import Span
from dfl_daemon.history.rows import LASTING, SITE, Note
from dfl_daemon.history.times import iso_all, readable_all

TIMES = ("start", "end", "last_seen")

Names = Mapping[str, str]  # by zone id
Columns = Mapping[str, Sequence[Any]]  # a month has many rows, and few different values in most columns


def span_columns(spans: Sequence[Span], names: Names) -> Columns:
    start, zones, end, seen, people, state = _transposed(spans, len(Span._fields))
    return {
        "zone": [zone or None for zone in zones],
        "state": state,
        "start": start,
        "end": end,
        "people": people,
        "last_seen": seen,
        "name": list(map(names.get, zones, zones)),
    }


def note_columns(notes: Sequence[Note]) -> Columns:
    start, _, end, kind, code, *about = _transposed(notes, len(Note._fields))
    return {"kind": kind, "code": code, "start": start, "end": end} | dict(
        zip(Note._fields[5:], about, strict=True)
    )


def write_json(file: TextIO, columns: Columns) -> None:
    cells = [
        _times(values, '"', "null") if name in TIMES else map(cache(json.dumps), values)
        for name, values in columns.items()
    ]
    _write(file, "{" + ", ".join(f'"{name}": %s' for name in columns) + "}\n", zip(*cells, strict=True))


def write_csv(file: TextIO, columns: Columns) -> None:
    cells = [
        _times(values, "", "") if name in TIMES else map(_csv_cell, values)
        for name, values in columns.items()
    ]
    _write(file, ",".join(["%s"] * len(columns)) + "\r\n", chain([tuple(columns)], zip(*cells, strict=True)))


def write_table(file: TextIO, spans: Sequence[Span], notes: Iterable[Note], names: Names) -> None:
    """A zone's unknown time is left out where it is just the site's."""
    blind = {(start, end) for start, zone, end, _, _, state in spans if zone == SITE and state == "unknown"}
    lines = [
        (start, end, zone, _span_words(state, people))
        for start, zone, end, _, people, state in spans
        if zone == SITE or state != "unknown" or (start, end) not in blind
    ]
    lines += [(note.start_ms, note.end_ms, note.zone or SITE, _printable(note_words(note))) for note in notes]
    starts_ms, ends_ms, zones, whats = _transposed(sorted(lines, key=itemgetter(0)), 4)
    starts, lengths_ms = readable_all(starts_ms), list(map(sub, ends_ms, starts_ms))
    ends = [
        "now" if end_ms == LASTING else end.removeprefix(start[:11]) if length_ms else ""
        for start, end, end_ms, length_ms in zip(
            starts, readable_all(each % LASTING for each in ends_ms), ends_ms, lengths_ms, strict=True
        )
    ]
    columns = [
        ["From", *starts],
        ["To", *ends],
        ["For", *(_duration(round(each / 100)) if 0 < each < LASTING // 2 else "" for each in lengths_ms)],
        ["Where", *map(cache(lambda zone: _printable(names.get(zone, zone))), zones)],
        ["What", *whats],
    ]
    widths = [max(map(len, column)) for column in columns[:4]]
    _write(file, "%-{}s  %-{}s  %{}s  %-{}s  %s\n".format(*widths), zip(*columns, strict=True))


def _transposed(rows: Sequence[tuple[Any, ...]], width: int) -> list[list[Any]]:
    return [list(map(itemgetter(index), rows)) for index in range(width)]


def _write(file: TextIO, form: str, rows: Iterable[tuple[str, ...]]) -> None:
    file.write("".join(map(form.__mod__, rows)))


def _times(times_ms: Sequence[int | None], quote: str, absent: str) -> list[str]:
    texts = iter(iso_all(t_ms for t_ms in times_ms if t_ms and t_ms != LASTING))
    return [f"{quote}{next(texts)}{quote}" if t_ms and t_ms != LASTING else absent for t_ms in times_ms]


@cache
def _csv_cell(value: str | int | None) -> str:
    """A spreadsheet would take "=A1" or "-x" as a formula, and "007" or "1-2" as a number or a date."""
    if isinstance(value, str) and value and not value[0].isalpha():
        value = f"'{value}"
    csv.writer(line := io.StringIO()).writerow([value, None])
    return line.getvalue().removesuffix(",\r\n")


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


@cache
def _span_words(state: str, people: int | None) -> str:
    return f"occupied by {people} {'person' if people == 1 else 'people'}" if people else state


def note_words(note: Note) -> str:
    """Without its zone."""
    who = f"track {note.track} " if note.track is not None else ""
    node = f" {note.node}" if note.node is not None else ""
    kind = {"event": "", "calibration": "", "daemon": "dfl ", "input": "raw input "}.get(
        note.kind, f"{note.kind} "
    )
    return f"{who}{kind}{note.code}{node}{f': {note.detail}' if note.detail else ''}"


@cache
def _duration(tenths: int) -> str:
    if tenths < 600:
        return f"{tenths / 10} s"
    minutes, seconds = divmod(round(tenths / 10), 60)
    return f"{minutes} min {seconds:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
