"""From a board's text to records. Whatever stands before CSI_DATA or after the data is passed over."""

import binascii
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dfl_drivers.esp32_csi.numbers import LEAD, Numbers, Places

MARK = b"CSI_DATA,"
MAX_LINE_BYTES = 8192
MIN_VALUES, MAX_VALUES = 24, 1000
TOOL_VALUES = 128  # ESP32-CSI-Tool prints these by default, whatever its `len` says
RSSI_DBM = -127, 10

_SHORT = ("rssi", "rate", "sig_mode", "mcs", "wide", "stbc", "channel", "secondary", "format", "len")
FRAME = np.dtype(
    [("address", "i8"), ("check", "u4"), ("stamp_us", "u4"), ("start", "i8"), ("count", "i8")]
    + [(name, "i2") for name in _SHORT]
)
UNSTATED = -1


class Layout(NamedTuple):
    """Which field holds what. None stands for one that the format lacks."""

    mac: int
    stamp: int
    short: dict[str, int]
    sent: int | None = None  # the sender's counter


def _classic(mac: int, length: int, sent: int | None = None) -> Layout:
    after_mac = {"rssi": 1, "rate": 2, "sig_mode": 3, "mcs": 4, "wide": 5, "stbc": 9, "channel": 14}
    short = {name: mac + offset for name, offset in (after_mac | {"secondary": 15}).items()}
    return Layout(mac, mac + 16, short | {"len": length}, sent)


TOOL_FIELDS = 26
LAYOUTS = {  # by the number of fields
    15: Layout(2, 9, {"rssi": 3, "rate": 4, "channel": 8, "format": 11, "len": 12}, sent=1),
    25: _classic(2, 22, sent=1),
    TOOL_FIELDS: _classic(2, 24),
    28: _classic(5, 25),  # console_test, before it printed the gains
    30: _classic(5, 27),
}

_SPREADSHEET = bytes.maketrans(b";\t", b",,")
_DROPPED = b'"\0'  # quotes, and the other half of UTF-16
_HEX = np.array([int(chr(byte), 16) if chr(byte) in "0123456789abcdefABCDEF" else -1 for byte in range(256)])
_MAC_BYTES = 17
_MAC_DIGITS = np.flatnonzero(np.arange(_MAC_BYTES) % 3 < 2)
_BASE64 = re.compile(rb"CSI_DATA,(?:[^,]*,){26,28}? ?([A-Za-z0-9+/]{32,}=*)")


@dataclass(frozen=True, eq=False)
class Records:
    frames: NDArray[np.void]  # with the fields of `FRAME`
    values: NDArray[np.int16]  # a record's are the `count` from its `start`, imaginary before real

    @property
    def stamps_us(self) -> NDArray[np.uint32]:
        return self.frames["stamp_us"]

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, which: NDArray[np.bool_]) -> Self:
        return self if which.all() else replace(self, frames=self.frames[which])

    def csi(self) -> NDArray[np.complex64]:
        """[record, subcarrier], for records of one length."""
        rows = sliding_window_view(self.values, self.frames["count"][0])[self.frames["start"]]
        pairs = rows.view(np.uint32)
        swapped = (pairs << np.uint32(16) | pairs >> np.uint32(16)).view(np.int16)
        return np.asarray(swapped, np.float32).view(np.complex64)


class LineDecoder:
    def __init__(self, counts: Counter[str] | None = None) -> None:
        self._counts = Counter() if counts is None else counts
        self._rest = b""

    def feed(self, data: bytes, *, final: bool = False, eager: bool = False) -> Records:
        if any(byte in data for byte in b";\t" + _DROPPED):
            data = data.translate(_SPREADSHEET, _DROPPED)
        text = b"".join([LEAD, self._rest, data, b"\n"])
        end = len(text) - 1
        cut = end if final else max(text.rfind(MARK), text.rfind(b"\n", 0, end) + 1)
        cut = max(cut, text.rfind(b"\r", cut) + 1)
        if end - cut > MAX_LINE_BYTES:
            cut = end - len(MARK) + 1
        self._rest = text[cut:end]
        return _parse(text[:cut] + b"\n" if cut < end else text, self._counts)


def _parse(data: bytes, counts: Counter[str]) -> Records:
    text = np.frombuffer(data, np.uint8)
    numbers = Numbers(text)
    others, commas = np.flatnonzero(numbers.others), np.flatnonzero(numbers.commas)
    which = text.take(others)
    starts = _marks(text, others[which == ord("_")])
    stops = _next(others[(which == ord("\n")) | (which == ord("\r"))], starts, len(text))
    stops[:-1] = np.minimum(stops[:-1], starts[1:])
    opens = _next(others[which == ord("[")], starts, len(text) - 1)
    closes = _next(others, opens + 1, len(text) - 1)
    listed = (closes < stops) & (text.take(closes) == ord("]"))
    listed &= _next(numbers.long_at, opens, len(text)) > closes

    frames, values = np.zeros(len(starts), FRAME), [numbers.short(numbers.ends)]
    frames["start"] = numbers.ends.searchsorted(opens)
    frames["count"] = (numbers.ends.searchsorted(closes) - frames["start"]) * listed
    size = len(values[0])
    for line in np.flatnonzero(opens >= stops).tolist():
        if found := _maybe_base64(data, starts[line], stops[line]):
            opens[line], frames["start"][line], frames["count"][line] = found[0], size, len(found[1])
            values.append(found[1])
            size += len(found[1])

    first = commas.searchsorted(starts)
    count = frames["count"]
    whole = (count >= MIN_VALUES) & (count <= MAX_VALUES) & (count % 2 == 0)
    fields = (commas.searchsorted(opens) - first + 1) * whole
    sound = np.zeros(len(starts), bool)
    for number in LAYOUTS.keys() & set(fields.tolist()):
        lines = np.flatnonzero(fields == number)
        last_bytes = commas.take(first[lines, None] + np.arange(number - 1)) - 1
        sound[lines] = _read_fields(text, numbers, last_bytes, frames, lines)
    if damaged := len(sound) - int(sound.sum()):
        counts["damaged_lines"] += damaged
    return Records(frames, np.concatenate(values) if values[1:] else values[0])[sound]


def _marks(text: NDArray[np.uint8], underscores: Places) -> Places:
    starts = underscores - MARK.index(b"_")
    starts = starts[starts + len(MARK) <= len(text)]
    return np.asarray(
        starts[sliding_window_view(text, len(MARK))[starts].view(f"S{len(MARK)}")[:, 0] == MARK]
    )


def _next(places: Places, starts: Places, otherwise: int) -> Places:
    """The first of the places from each start on."""
    return np.concatenate([places, [otherwise]]).take(places.searchsorted(starts))


def _maybe_base64(data: bytes, start: int, stop: int) -> tuple[int, NDArray[np.int16]] | None:
    """Where the data begins, and its values."""
    if not (match := _BASE64.match(data, start, stop)):
        return None
    try:
        return match.start(1), np.frombuffer(binascii.a2b_base64(match[1]), np.int8).astype(np.int16)
    except binascii.Error:
        return None


def _read_fields(
    text: NDArray[np.uint8], numbers: Numbers, last_bytes: Places, frames: NDArray[np.void], lines: Places
) -> NDArray[np.bool_]:
    """Fills in these lines, which have one format. `last_bytes` is [line, field]. Gives which are sound."""
    fields = last_bytes.shape[1] + 1
    layout = LAYOUTS[fields]
    numeric = last_bytes[:, [layout.stamp, layout.sent or layout.stamp, *layout.short.values()]]
    short = dict(zip(layout.short, numbers.short(numeric[:, 2:]).T, strict=True))
    for name in _SHORT:
        frames[name][lines] = short.get(name, UNSTATED)
    frames["stamp_us"][lines], before = numbers.long(numeric[:, 0])  # esp-csi prints it signed
    if layout.sent:
        frames["check"][lines] = numbers.long(numeric[:, 1])[0]
    mac = _HEX.take(text.take(last_bytes[:, layout.mac, None] + (_MAC_DIGITS + 1 - _MAC_BYTES)))
    frames["address"][lines] = mac @ 16 ** np.arange(len(_MAC_DIGITS))[::-1]

    count, rssi = frames["count"][lines], short["rssi"]
    complete = count == short["len"]
    if fields == TOOL_FIELDS:
        complete |= (count == TOOL_VALUES) & (short["len"] > TOOL_VALUES)
    plausible = (rssi >= RSSI_DBM[0]) & (rssi <= RSSI_DBM[1]) & (mac.min(axis=1) >= 0)
    plausible &= before - last_bytes[:, layout.stamp - 1] <= len(", ")  # the time is all of its field
    return np.asarray(complete & plausible & numbers.digit.take(numeric).all(axis=1))
