"""Strips a live log of all that is not ours, before anything can store it."""

import struct
from collections import Counter
from collections.abc import Callable
from contextlib import closing

from dfl_drivers.inputs import Reads
from dfl_drivers.intel5300.encoding import encode_frame, encode_record
from dfl_drivers.intel5300.framing import Framer
from dfl_drivers.intel5300.records import senders_and_checks
from dfl_drivers.intel5300.senders import NO_LINK, Addresses, SenderSorter

# What was stripped is told to the decoder in a record of our own, which CSI Tool readers skip.
_CAUSES = ("damaged_records", "other_senders", "several_senders", "no_address")
_NOTE = struct.Struct(f"<{len(_CAUSES)}I")
_NOTE_CODE = 0xDF
_NOTE_PREFIX = encode_record(_NOTE_CODE, bytes(_NOTE.size))[: -_NOTE.size]


class Stripper:
    """Keeps our senders' CSI records. Frames are never copied: blank ones carry the configured addresses."""

    def __init__(self, addresses: Addresses) -> None:
        self._counts: Counter[str] = Counter()
        self._framer = Framer(self._counts, strict=True)
        self._sorter = SenderSorter(addresses, self._counts)
        self._frames = {row: encode_frame(address) if address else b"" for row, address in addresses.items()}

    def feed(self, data: bytes) -> bytes:
        framed = self._framer.feed(data)
        rows = self._sorter.rows(senders_and_checks(framed)[0])
        stripped = [self._counts.pop(cause, 0) for cause in _CAUSES]
        kept = [encode_record(_NOTE_CODE, _NOTE.pack(*stripped))] if any(stripped) else []
        log = framed.buffer
        for start, row in zip(framed.starts.tolist(), rows.tolist(), strict=True):
            if row != NO_LINK:
                kept += self._frames[row], log[start : start + 2 + int.from_bytes(log[start : start + 2])]
        return b"".join(kept)


def take_note(data: bytes, counts: Counter[str]) -> bytes:
    """Counts what a `Stripper` has noted at the start of its output, and gives the rest."""
    size = len(_NOTE_PREFIX) + _NOTE.size
    if len(data) < size or not data.startswith(_NOTE_PREFIX):
        return data
    counts.update(dict(zip(_CAUSES, _NOTE.unpack_from(data, len(_NOTE_PREFIX)), strict=True)))
    return data[size:]


def read_stripped(open_input: Callable[[], Reads], addresses: Addresses) -> Reads:
    stripper = Stripper(addresses)
    with closing(open_input()) as reads:
        for data in reads:
            if data is None:
                stripper = Stripper(addresses)
            yield data and stripper.feed(data)
