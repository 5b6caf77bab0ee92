"""Strips a live log of all that is not ours, before anything can store it."""

import struct
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from dfl_drivers.csi.senders import NO_LINK, Sender, Senders, SenderSorter
from dfl_drivers.intel5300.encoding import encode_frame, encode_record
from dfl_drivers.intel5300.framing import Framer
from dfl_drivers.intel5300.records import read_frames
from dfl_drivers.ports.inputs import Reads

# What was stripped is told to the decoder in a record of our own, which CSI Tool readers skip.
_CAUSES = ("damaged_records", "other_senders", "several_senders", "no_address")
_NOTE = struct.Struct(f"<{len(_CAUSES)}I")
_NOTE_CODE = 0xDF
_NOTE_PREFIX = encode_record(_NOTE_CODE, bytes(_NOTE.size))[: -_NOTE.size]


class Stripper:
    """Keeps our senders' CSI records. Frames are never copied: blank ones carry the configured marks."""

    def __init__(self, senders: Senders) -> None:
        self._counts: Counter[str] = Counter()
        self._framer = Framer(self._counts, strict=True, joined=True)
        self._sorter = SenderSorter(senders, self._counts)
        self._frames = {row: _blank_frame(sender) if sender else b"" for row, sender in senders.items()}

    def feed(self, data: bytes) -> bytes:
        framed = self._framer.feed(data)
        rows = self._sorter.rows(read_frames(framed))
        stripped = [self._counts.pop(cause, 0) for cause in _CAUSES]
        kept = [encode_record(_NOTE_CODE, _NOTE.pack(*stripped))] if any(stripped) else []
        log = framed.buffer
        for start, row in zip(framed.starts.tolist(), rows.tolist(), strict=True):
            if row != NO_LINK:
                kept += self._frames[row], log[start : start + 2 + int.from_bytes(log[start : start + 2])]
        return b"".join(kept)


def _blank_frame(sender: Sender) -> bytes:
    payload = bytes([sender.first_byte or 0]).ljust(sender.payload_bytes or 1, b"\0")
    return encode_frame(sender.address, payload=payload)


def take_note(data: bytes, counts: Counter[str]) -> bytes:
    """Counts what a `Stripper` has noted at the start of its output, and gives the rest."""
    size = len(_NOTE_PREFIX) + _NOTE.size
    if len(data) < size or not data.startswith(_NOTE_PREFIX):
        return data
    counts.update(dict(zip(_CAUSES, _NOTE.unpack_from(data, len(_NOTE_PREFIX)), strict=True)))
    return data[size:]


def read_stripped(open_input: Callable[[], Reads], senders: Senders) -> Reads:
    stripper = Stripper(senders)
    with closing(open_input()) as reads:
        for data in reads:
            if data is None:
                stripper = Stripper(senders)
            yield data and stripper.feed(data)
