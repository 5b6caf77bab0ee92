"""The rows of the history. Times are Unix milliseconds.

Each row covers a span, and its first two fields name it. A span that still grows is written again with a
later end. So a row is true however its daemon ends, and time that no row covers is unknown.
"""

import time
from typing import Any, Literal, NamedTuple

SITE = ""  # in place of a zone's id
LASTING = 1 << 53  # the end that a reader gives to a span that is not over
MAX_SPOT_MS = 300_000  # so that a search for the spots of a moment need not look far back

NoteKind = Literal["event", "problem", "tamper", "calibration", "settings", "daemon", "input"]


class Watch(NamedTuple):
    """The state of the zone was known. Outside its stays, it was empty.

    Each write adds only the newest part, which joins the stored one. So time whose stays have gone, as with a
    file that was replaced, cannot come back as empty.
    """

    start_ms: int
    zone: str
    end_ms: int


class Stay(NamedTuple):
    """The zone's `occupancy` was on. After `seen_ms`, only its off delay kept it so."""

    start_ms: int
    zone: str
    end_ms: int
    seen_ms: int
    people: int | None  # the most at once, or None if they were never counted


class Spot(NamedTuple):
    """A track was at or near this place."""

    start_ms: int
    track: int
    end_ms: int
    x_cm: int
    y_cm: int
    radius_cm: int


class Note(NamedTuple):
    """Something that happened. For an instant, the end is the start."""

    start_ms: int
    serial: int
    end_ms: int
    kind: NoteKind
    code: str
    zone: str | None = None
    track: int | None = None
    node: int | None = None
    detail: str | None = None


Row = Watch | Stay | Spot | Note
TABLES: dict[type[Any], str] = {Watch: "watches", Stay: "stays", Spot: "spots", Note: "notes"}


class Rows(NamedTuple):
    ended: list[Row]
    lasting: list[Row]  # each ends at the last time that it was seen to hold

    def all(self) -> list[Row]:
        return self.ended + self.lasting


class Clip(NamedTuple):
    """A stretch of raw input, with all that a recording's header holds."""

    start_ms: int
    zero_unix_s: float  # the time of day at which the input's own clock read 0
    site: dict[str, Any]
    files: dict[str, bytes]


class ClipPart(NamedTuple):
    clip: Clip
    start_ms: int
    end_ms: int
    data: bytes


def now_ms() -> int:
    return round(1000 * time.time())
