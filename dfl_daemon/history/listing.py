"""The history as a table, as JSON lines and as CSV. Each comes in pieces of whole lines.

A month has many rows, and few different values in most columns. So the work goes column by column, and the
line of each kind of move is made once, with holes for its time and its track.
"""

import csv
import io
import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter, sub
from typing import NamedTuple

from dfl_daemon.history.reading import Moves, Span
from dfl_daemon.history.rows import LASTING, SITE, Note
from dfl_daemon.history.times import is_near_a_clock_change, iso_all, readable_all

SPAN_FIELDS = "zone", "state", "start", "end", "people", "last_seen", "name"
NOTE_FIELDS = "kind", "code", "start", "end", "zone", "track", "node", "detail"
HOLE = "\0"
PIECE_LINES = 1000  # few enough to stay in the processor's cache

Names = Mapping[str, str]  # by zone id


class Form(NamedTuple):
    head: Callable[[Sequence[str]], str]  # from the fields' names
    line: Callable[[Sequence[str]], str]  # likewise, with %s for each cell
    cell: Callable[[str | int | None], str]
    quote: str  # around a time


@cache
def _csv_cell(value: str | int | None) -> str:
    """A spreadsheet would take "=A1" or "-x" as a formula, and "007" or "1-2" as a number or a date."""
    if isinstance(value, str) and value and not value[0].isalpha():
        value = f"'{value}"
    csv.writer(line := io.StringIO()).writerow([value, None])
    return line.getvalue().removesuffix(",\r\n")


def _csv_line(cells: Sequence[str]) -> str:
    return ",".join(cells) + "\r\n"


def _json_line(fields: Sequence[str]) -> str:
    return "{" + ", ".join(f'"{name}": %s' for name in fields) + "}\n"


JSON = Form(lambda _: "", _json_line, cache(json.dumps), '"')
CSV = Form(_csv_line, lambda fields: _csv_line(["%s"] * len(fields)), _csv_cell, "")


def of_spans(form: Form, spans: Sequence[Span], names: Names) -> Iterator[str]:
    yield form.head(SPAN_FIELDS)
    line, cell = form.line(SPAN_FIELDS), form.cell
    for at in range(0, len(spans), PIECE_LINES):
        start, zones, end, seen, people, state = zip(*spans[at : at + PIECE_LINES], strict=True)
        cells = zip(
            [cell(zone or None) for zone in zones],
            map(cell, state),
            _times(form, start),
            _times(form, end),
            map(cell, people),
            _times(form, seen),
            map(cell, map(names.get, zones, zones)),
            strict=True,
        )
        yield "".join(map(line.__mod__, cells))


def of_events(form: Form, notes: Sequence[Note], moves: Sequence[Moves]) -> Iterator[str]:
    line, cell, time = form.line(NOTE_FIELDS), form.cell, f"{form.quote}{HOLE}{form.quote}"

    def line_of(note: Note, start: str, end: str, track: str) -> str:
        kind, code, zone, node, detail = map(cell, (note.kind, note.code, note.zone, note.node, note.detail))
        return line % (kind, code, start, end, zone, track, node, detail)

    @cache
    def holed(code: str, zone: str) -> list[str]:
        return line_of(_move(code, zone), time, time, HOLE).split(HOLE)

    def moved(piece: Moves, times_ms: list[int]) -> list[str]:
        each = zip(_kinds(piece, holed), iso_all(times_ms), piece.tracks.split(","), strict=True)
        return [f"{a}{start}{b}{start}{c}{track}{d}" for (a, b, c, d), start, track in each]

    starts_ms, ends_ms = [note.start_ms for note in notes], [note.end_ms for note in notes]
    tracks = (cell(note.track) for note in notes)
    lines = map(line_of, notes, _times(form, starts_ms), _times(form, ends_ms), tracks)
    yield form.head(NOTE_FIELDS)
    yield from _merged(starts_ms, list(lines), moves, moved)


def table(
    spans: Sequence[Span], notes: Iterable[Note], moves: Sequence[Moves], names: Names
) -> Iterator[str]:
    """A zone's unknown time is left out where it is just the site's."""
    blind = {(start, end) for start, zone, end, _, _, state in spans if zone == SITE and state == "unknown"}
    rows = [
        (start, end, zone, _span_words(state, people))
        for start, zone, end, _, people, state in spans
        if zone == SITE or state != "unknown" or (start, end) not in blind
    ]
    rows += [(note.start_ms, note.end_ms, note.zone or SITE, _printable(note_words(note))) for note in notes]
    rows.sort(key=itemgetter(0))
    starts_ms, ends_ms, zones, whats = ([*map(itemgetter(index), rows)] for index in range(4))
    starts, lengths_ms = readable_all(starts_ms), list(map(sub, ends_ms, starts_ms))
    ends = [
        "now" if end_ms == LASTING else end.removeprefix(start[:11]) if length_ms else ""
        for start, end, end_ms, length_ms in zip(
            starts, readable_all(each % LASTING for each in ends_ms), ends_ms, lengths_ms, strict=True
        )
    ]
    lengths = [_duration(round(each / 100)) if 0 < each < LASTING // 2 else "" for each in lengths_ms]
    places = set(zones).union(*(set(piece.zones.split(",")) for piece in moves))
    where = {zone: _printable(names.get(zone, zone)) for zone in places}

    head = "From", "To", "For", "Where", "What"
    # Only the hour that is repeated has longer times.
    changing = [
        piece for piece in moves if is_near_a_clock_change(int(piece.starts.partition(",")[0]) // 1000)
    ]
    all_starts = starts + readable_all(
        t_ms for piece in [*moves[:1], *changing] for t_ms in piece.starts_ms()
    )
    columns = zip(head, (all_starts, ends, lengths, where.values()), strict=False)
    widths = [max(map(len, [name, *column])) for name, column in columns]
    line = "%-{}s  %-{}s  %{}s  %-{}s  %s\n".format(*widths)

    @cache
    def holed(code: str, zone: str) -> list[str]:
        cells = "", "", "", where[zone], note_words(_move(code, zone), HOLE)
        return (line % cells)[widths[0] :].split(HOLE)

    def moved(piece: Moves, times_ms: list[int]) -> list[str]:
        each = zip(_kinds(piece, holed), readable_all(times_ms), piece.tracks.split(","), strict=True)
        return [f"{start.ljust(widths[0])}{a}{track}{b}" for (a, b), start, track in each]

    cells = zip(starts, ends, lengths, map(where.__getitem__, zones), whats, strict=True)
    yield line % head
    yield from _merged(starts_ms, list(map(line.__mod__, cells)), moves, moved)


def note_words(note: Note, track: str | None = None) -> str:
    """Without its zone."""
    who = f"track {track or note.track} " if track or note.track is not None else ""
    node = f" {note.node}" if note.node is not None else ""
    kind = {"event": "", "calibration": "", "daemon": "dfl ", "input": "raw input "}.get(
        note.kind, f"{note.kind} "
    )
    return f"{who}{kind}{note.code}{node}{f': {note.detail}' if note.detail else ''}"


def _move(code: str, zone: str) -> Note:
    """Without a time or a track."""
    return Note(0, 0, 0, "event", code, zone or None)


def _kinds(moves: Moves, holed: Callable[[str, str], list[str]]) -> Iterator[list[str]]:
    return map(holed, moves.codes.split(","), moves.zones.split(","))


def _merged(
    starts_ms: list[int],
    lines: list[str],
    moves: Sequence[Moves],
    moved: Callable[[Moves, list[int]], list[str]],
) -> Iterator[str]:
    """The lines, which start at those times, among the lines that `moved` makes of the moves."""
    done = 0
    for piece in moves:
        times_ms = piece.starts_ms()
        among, due = moved(piece, times_ms), bisect_right(starts_ms, times_ms[-1])
        for index in reversed(range(done, due)):
            among.insert(bisect_left(times_ms, starts_ms[index]), lines[index])
        yield "".join(among)
        done = due
    yield "".join(lines[done:])


def _times(form: Form, times_ms: Sequence[int | None]) -> list[str]:
    texts = iter(iso_all([t_ms for t_ms in times_ms if t_ms and t_ms != LASTING], form.quote))
    return [next(texts) if t_ms and t_ms != LASTING else form.cell(None) for t_ms in times_ms]


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)


@cache
def _span_words(state: str, people: int | None) -> str:
    return f"occupied by {people} {'person' if people == 1 else 'people'}" if people else state


@cache
def _duration(tenths: int) -> str:
    if tenths < 600:
        return f"{tenths / 10} s"
    minutes, seconds = divmod(round(tenths / 10), 60)
    return f"{minutes} min {seconds:02} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"
