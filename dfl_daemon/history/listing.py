"""The history as a table, as JSON lines and as CSV."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TextIO

from dfl_daemon.history.reading import Span
from dfl_daemon.history.rows import LASTING, SITE, Note
from dfl_daemon.history.times import iso, readable

SPAN_FIELDS = ("zone", "state", "start", "end", "people", "last_seen", "name")
NOTE_FIELDS = ("kind", "code", "start", "end", "zone", "track", "node", "detail")
TYPED_BY_USERS = ("zone", "name", "detail")

Names = Mapping[str, str]  # by zone id
Record = tuple[Any, ...]


def span_records(spans: Iterable[Span], names: Names) -> Iterator[Record]:
    for start_ms, zone, end_ms, seen_ms, people, state in spans:
        yield zone or None, state, _iso(start_ms), _iso(end_ms), people, _iso(seen_ms), names.get(zone, zone)


def note_records(notes: Iterable[Note]) -> Iterator[Record]:
    for start_ms, _, end_ms, kind, code, *about in notes:
        yield kind, code, _iso(start_ms), _iso(end_ms), *about


def write_json(file: TextIO, fields: Sequence[str], records: Iterable[Record]) -> None:
    file.writelines(json.dumps(dict(zip(fields, record, strict=True))) + "\n" for record in records)


def write_csv(file: TextIO, fields: Sequence[str], records: Iterable[Record]) -> None:
    typed = [index for index, name in enumerate(fields) if name in TYPED_BY_USERS]
    writer = csv.writer(file)
    writer.writerow(fields)
    for record in map(list, records):
        for index in typed:
            record[index] = _as_text(record[index])
        writer.writerow(record)


def write_table(file: TextIO, spans: Sequence[Span], notes: Iterable[Note], names: Names) -> None:
    """A zone's unknown time is left out where it is just the site's."""
    blind = {(span.start_ms, span.end_ms) for span in spans if (span.zone, span.state) == (SITE, "unknown")}
    name = cache(lambda zone: _printable(names.get(zone, zone)))
    lines = [
        (span.start_ms, span.end_ms, name(span.zone), _span_words(span))
        for span in spans
        if span.zone == SITE or span.state != "unknown" or (span.start_ms, span.end_ms) not in blind
    ]
    lines += [(note.start_ms, note.end_ms, name(note.zone or SITE), _note_words(note)) for note in notes]
    rows = [("From", "To", "For", "Where", "What")]
    for start_ms, end_ms, where, what in sorted(lines, key=lambda line: line[0]):
        start = readable(start_ms / 1000)
        if end_ms in (start_ms, LASTING):
            rows.append((start, "now" * (end_ms == LASTING), "", where, what))
        else:
            end = readable(end_ms / 1000).removeprefix(start[:11])
            rows.append((start, end, _duration(end_ms - start_ms), where, what))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    form = "{:%d}  {:%d}  {:>%d}  {:%d}  {}\n" % tuple(widths[:4])  # noqa: UP031
    file.writelines(form.format(*row) for row in rows)


def _iso(t_ms: int | None) -> str | None:
    return None if t_ms is None or t_ms == LASTING else iso(t_ms / 1000)


@cache
def _as_text(text: str | None) -> str | None:
    """A spreadsheet would take "=A1" or "-x" as a formula, and "007" or "1-2" as a number or a date."""
    return f"'{text}" if text and not text[0].isalpha() else text


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


def _span_words(span: Span) -> str:
    if not span.people:
        return span.state
    return f"occupied by {span.people} {'person' if span.people == 1 else 'people'}"


def note_words(note: Note) -> str:
    """Without its zone."""
    who = f"track {note.track} " if note.track is not None else ""
    node = f" {note.node}" if note.node is not None else ""
    kind = {"event": "", "calibration": "", "daemon": "dfl ", "input": "raw input "}.get(
        note.kind, f"{note.kind} "
    )
    return f"{who}{kind}{note.code}{node}{f': {note.detail}' if note.detail else ''}"


def _note_words(note: Note) -> str:
    return _printable(note_words(note))


def _duration(span_ms: int) -> str:
    if span_ms < 59_950:
        return f"{span_ms / 1000:.1f} s"
    minutes, seconds = divmod(round(span_ms / 1000), 60)
    return f"{minutes} min {seconds:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
