"""dfl's own recordings: a site's description, then timed raw bytes. docs/sources.md gives the layout."""

import json
import struct
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from dfl_drivers.errors import DriverError

if TYPE_CHECKING:  # writing a recording needs no NumPy
    from dfl_drivers.rounds import Round, RoundDecoder

MAGIC = b"\x89DFL\r\n\x1a\n"
VERSION = 2  # version 1 is the same, without CLOCK
MAX_PAYLOAD_BYTES = 1 << 20
MAX_TIME_S = 2.0**32  # beyond this, a double cannot tell microseconds apart

_VERSION = struct.Struct("<H")
_CLOCK = struct.Struct("<d")
_SYNC = b"\xd7\x1f"
_HEAD = struct.Struct("<2sBBdI")  # sync, kind, stream, time, payload length
_CRC_BYTES = 4
_CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any bytes that end in their own
_READ_BYTES = 1 << 16


class Kind(IntEnum):
    DESCRIPTION = 1
    FILES = 2
    START = 3
    BYTES = 4
    REOPENED = 5
    TICK = 6
    CLOCK = 7


_BYTES = Kind.BYTES.value  # nearly every record is one, and a plain number is quicker to look up


class Input(NamedTuple):
    kind: int
    stream: int
    t_s: float
    data: bytes

    def give_to(self, decoder: "RoundDecoder") -> list["Round"]:
        kind, stream, t_s, data = self
        if kind == _BYTES:
            return decoder.feed(t_s, data, stream)
        if kind == Kind.REOPENED:
            decoder.reset(stream)
        return decoder.tick(t_s) if kind == Kind.TICK else []


@dataclass(frozen=True)
class Header:
    site: Mapping[str, Any]
    files: Mapping[str, bytes]


def encode_header(header: Header) -> bytes:
    sizes = {name: len(data) for name, data in header.files.items()}
    return (
        MAGIC
        + _VERSION.pack(VERSION)
        + encode_event(Kind.DESCRIPTION, data=json.dumps({"site": header.site, "files": sizes}).encode())
        + encode_event(Kind.FILES, data=b"".join(header.files.values()))
        + encode_event(Kind.START)
    )


def encode_event(kind: Kind, stream: int = 0, t_s: float = 0.0, data: bytes = b"") -> bytes:
    """One record, or several if the data is long."""
    records = []
    for at in range(0, len(data) or 1, MAX_PAYLOAD_BYTES):
        payload = data[at : at + MAX_PAYLOAD_BYTES]
        record = _HEAD.pack(_SYNC, kind, stream, t_s, len(payload)) + payload
        records += [record, zlib.crc32(record).to_bytes(_CRC_BYTES, "little")]
    return b"".join(records)


def encode_clock(zero_unix_s: float) -> bytes:
    """From here on, a record's time of day is this plus its own time."""
    return encode_event(Kind.CLOCK, data=_CLOCK.pack(zero_unix_s))


def maybe_zero_unix_s(event: Input) -> float | None:
    if event.kind != Kind.CLOCK or len(event.data) != _CLOCK.size:
        return None
    zero_unix_s: float = _CLOCK.unpack(event.data)[0]
    return zero_unix_s if abs(zero_unix_s) < MAX_TIME_S else None


def read_recording(file: BinaryIO, skipped: Counter[str]) -> tuple[Header, Iterator[Input]]:
    """The header at once, and the events as they are asked for. Damaged or cut records are counted."""
    lead = file.read(len(MAGIC) + _VERSION.size)
    if not lead.startswith(MAGIC) or len(lead) < len(MAGIC) + _VERSION.size:
        raise DriverError("it is not a dfl recording")
    (version,) = _VERSION.unpack_from(lead, len(MAGIC))
    if not 1 <= version <= VERSION:
        raise DriverError(f"it has format version {version}, and this dfl reads up to {VERSION}: upgrade dfl")
    events = _events(file, skipped)
    parts: dict[int, list[bytes]] = {Kind.DESCRIPTION: [], Kind.FILES: []}
    for event in events:
        if event.kind == Kind.START:
            return _header(b"".join(parts[Kind.DESCRIPTION]), b"".join(parts[Kind.FILES])), events
        if event.kind not in parts:
            break
        parts[event.kind].append(event.data)
    raise DriverError("its header is cut short or damaged")


def _header(description: bytes, contents: bytes) -> Header:
    try:
        fields = json.loads(description)
        files, at = {}, 0
        for name, size in fields["files"].items():
            files[name], at = contents[at : at + size], at + size
        if at == len(contents):
            return Header(dict(fields["site"]), files)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise DriverError("its header is damaged") from error
    raise DriverError("its header is damaged")


def _events(file: BinaryIO, skipped: Counter[str]) -> Iterator[Input]:
    buffer, at = b"", 0
    damaged = False

    def holds(size: int) -> bool:
        nonlocal buffer, at
        if len(buffer) - at < size:
            buffer, at = buffer[at:] + file.read(max(size, _READ_BYTES)), 0
        return len(buffer) - at >= size

    # A day has millions of records, so the loop asks for more bytes only at the buffer's end.
    head_bytes, unpack, new = _HEAD.size, _HEAD.unpack_from, tuple.__new__
    while len(buffer) - at >= head_bytes + _CRC_BYTES or holds(head_bytes + _CRC_BYTES):
        sync, kind, stream, t_s, length = unpack(buffer, at)
        size = head_bytes + length + _CRC_BYTES
        if sync == _SYNC and length <= MAX_PAYLOAD_BYTES and (len(buffer) - at >= size or holds(size)):
            record = buffer[at : at + size]
            if zlib.crc32(record) == _CRC_RESIDUE and -MAX_TIME_S < t_s < MAX_TIME_S:
                if damaged:
                    skipped["damaged_records"] += 1
                yield new(Input, (kind, stream, t_s, record[head_bytes:-_CRC_BYTES]))
                at, damaged = at + size, False
                continue
        damaged = True
        found = buffer.find(_SYNC, at + 1)
        at = found if found >= 0 else len(buffer) - 1
    if damaged or at < len(buffer):
        skipped["cut_short"] += 1
