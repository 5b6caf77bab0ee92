"""Keeps the last minute of raw input at hand, and hands out what lies around an arrival or a tamper. Pure.

Times in seconds are those of the input's own clock.
"""

import lzma
import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, takewhile

from dfl_daemon.history.rows import Clip, ClipPart
from dfl_drivers.files.recording import Header, Input, Kind, encode_clock, encode_event, encode_header

BEFORE_S = AFTER_S = 60.0
MAX_CLIP_S = 600.0  # after this, a further reason starts another clip
MAX_HELD_BYTES = 32_000_000
EVENT_BYTES = 150  # what Python takes for each, beside its data

_COUNT = struct.Struct("<I")
_FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 6, "pb": 0, "dict_size": 1 << 18}]  # in little memory

Cut = tuple[Clip, list[Input]]


class Evidence:
    def __init__(self) -> None:
        self._clip: Clip | None = None  # the newest
        self._recent: deque[Input] = deque()
        self._recent_bytes = 0
        self._cuts: list[Cut] = []  # not yet handed out
        self._uncut: int | None = None  # how many events came since the newest clip ended
        self._start_s = self._until_s = self._shared_until_s = 0.0

    def add(self, event: Input) -> None:
        self._recent.append(event)
        self._recent_bytes += len(event.data) + EVENT_BYTES
        while self._recent_bytes > MAX_HELD_BYTES or self._recent[0].t_s < event.t_s - BEFORE_S - 1:
            self._recent_bytes -= len(self._recent.popleft().data) + EVENT_BYTES
        if self._uncut is not None:
            if self._uncut or event.t_s > self._until_s:
                self._uncut += 1
            else:
                self._cut([event])

    def save_around(self, t_s: float, new_clip: Callable[[float], Clip]) -> None:
        """`new_clip` gets the time at which the input starts. Reasons close together share one clip."""
        if self._uncut is not None and self._uncut <= len(self._recent) and t_s < self._shared_until_s:
            self._cut(list(self._recent)[len(self._recent) - self._uncut :])
        else:
            self._start_s = self._recent[0].t_s if self._recent else t_s
            self._clip, self._shared_until_s = new_clip(self._start_s), self._start_s + MAX_CLIP_S
            self._cut(self._recent)
        self._uncut, self._until_s = 0, t_s + AFTER_S

    def take(self) -> list[Cut]:
        cuts, self._cuts = self._cuts, []
        return cuts

    def renew(self) -> None:
        """The newest clip runs to its end, but its header will not do for another reason."""
        self._shared_until_s = 0.0

    def forget(self, until_s: float) -> None:
        """Drops the input before that time, and ends a clip that has some of it."""
        for _ in list(takewhile(lambda event: event.t_s < until_s, self._recent)):
            self._recent_bytes -= len(self._recent.popleft().data) + EVENT_BYTES
        if self._start_s < until_s:
            self._uncut = None

    def _cut(self, events: Iterable[Input]) -> None:
        assert self._clip
        if not self._cuts or self._cuts[-1][0] is not self._clip:
            self._cuts.append((self._clip, []))
        self._cuts[-1][1].extend(events)


def chunks(cuts: Iterable[Cut]) -> list[ClipPart]:
    def t_ms(clip: Clip, event: Input) -> int:
        return round(1000 * (clip.zero_unix_s + event.t_s))

    return [
        ClipPart(clip, t_ms(clip, events[0]), t_ms(clip, events[-1]), pack(events))
        for clip, events in cuts
        if events
    ]


def as_recording(clip: Clip, packed: Iterable[bytes]) -> Iterator[bytes]:
    """The pieces of a file as `dfl record` writes it."""
    yield encode_header(Header(clip.site, clip.files)) + encode_clock(clip.zero_unix_s)
    for chunk in packed:
        yield from (encode_event(Kind(each.kind), each.stream, each.t_s, each.data) for each in unpack(chunk))


def pack(events: Sequence[Input]) -> bytes:
    """Column by column, with times as steps of whole milliseconds, which compress well."""
    kinds, streams, times_s, datas = zip(*events, strict=True)
    steps_ms = [b - a for a, b in pairwise([0, *(round(1000 * t_s) for t_s in times_s)])]
    columns = _columns(len(events)).pack(*kinds, *streams, *steps_ms, *map(len, datas))
    return lzma.compress(_COUNT.pack(len(events)) + columns + b"".join(datas), filters=_FILTERS)


def unpack(packed: bytes) -> Iterator[Input]:
    """Raises `lzma.LZMAError` for damage."""
    data = lzma.decompress(packed)
    (count,) = _COUNT.unpack_from(data)
    columns = _columns(count)
    values = columns.unpack_from(data, _COUNT.size)
    kinds, streams, steps_ms, sizes = (values[at : at + count] for at in range(0, len(values), count))
    spans = pairwise(accumulate(sizes, initial=_COUNT.size + columns.size))
    for kind, stream, t_ms, (start, end) in zip(kinds, streams, accumulate(steps_ms), spans, strict=True):
        yield Input(kind, stream, t_ms / 1000, data[start:end])


def _columns(count: int) -> struct.Struct:
    return struct.Struct(f"<{count}B{count}B{count}q{count}I")
