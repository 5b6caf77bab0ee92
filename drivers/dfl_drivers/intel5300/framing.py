"""Finds the sound CSI records in a log, which has no sync word and no checksum.

A record is a big-endian length, a code and a body. A CSI record shows itself by lengths that agree
with its antenna and stream counts. It is sound if whole records lead from its end to the next one.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

CSI_CODE, FRAME_CODE = 0xBB, 0xC1
PREFIX_BYTES = 3
HEADER = np.dtype(
    [
        ("length", ">u2"),
        ("code", "u1"),
        ("timestamp_us", "<u4"),
        ("count", "<u2"),
        ("reserved", "<u2"),
        ("chains", "u1"),
        ("streams", "u1"),
        ("rssi_db", "u1", 3),
        ("noise_dbm", "i1"),
        ("agc_db", "u1"),
        ("antenna_sel", "u1"),
        ("matrix_bytes", "<u2"),
        ("rate", "<u2"),
    ]
)
MAX_WAITING_BYTES = 1 << 18  # four of the largest records
MAX_FRAME_BYTES = 8192  # 802.11n allows 7935
NO_FRAME = -1

_CSI_LENGTHS = {60 * entries + 33 for entries in (1, 2, 3, 4, 6, 9)}

Places = NDArray[np.intp]


class Framed(NamedTuple):
    buffer: bytes
    starts: Places  # of each sound CSI record
    frames: Places  # of the 802.11 frame directly before it, or NO_FRAME


def gather(buffer: bytes, starts: Places, size: int) -> NDArray[np.uint8]:
    """[start, byte]: `size` bytes from each start."""
    spans = np.ndarray((max(0, len(buffer) - size + 1),), f"V{size}", buffer, strides=(1,))
    return spans[starts].view(np.uint8).reshape(-1, size)


def headers_at(buffer: bytes, starts: Places) -> NDArray[np.void]:
    return gather(buffer, starts, HEADER.itemsize).view(HEADER).ravel()


class Framer:
    """Holds a record back until what follows has shown it to be sound.

    With `strict`, a record next to damage is dropped even if it looks whole, so that no byte of
    another record can pass inside it. A log that is `joined` may start inside a record, which is no damage.
    """

    def __init__(self, counts: Counter[str], strict: bool = False, joined: bool = False) -> None:
        self._counts, self._strict = counts, strict
        self._waiting = b""
        self._in_damage = joined  # the waiting bytes start in damage that has been counted

    def feed(self, data: bytes, *, final: bool = False, eager: bool = False) -> Framed:
        """`final`: the log ends here. `eager`: trust a record that ends just where the data does."""
        log = _Log(self._waiting + data)
        size, found = len(log.buffer), len(log.starts)
        sound = np.zeros(found, bool)
        self._waiting = b""
        index = -1  # the buffer's start counts as the end of a record
        while index < found:
            keep_from = end = 0
            if index >= 0:
                first, index = index, log.end_of_run(index)
                sound[first:index] = True
                keep_from, end = log.start_with_frame(index), int(log.ends[index])
                self._in_damage = False
            following, reached = (None, 0) if self._in_damage else log.walk(end)
            settled = following is not None or final or (eager and end == size)
            # With more bytes the walk may yet succeed, or a record or frame inside this one may yet show.
            horizon = max(reached, end + MAX_FRAME_BYTES * (index + 1 == found)) + HEADER.itemsize
            if not settled and size < min(horizon, end + MAX_WAITING_BYTES):
                self._waiting = log.buffer[keep_from:]
                break
            if following is None and index + 1 < found:
                log.look_back_for_frame(index + 1)
            whole = following is not None or self._survives(log, index, end, reached)
            if index >= 0:
                sound[index] = whole
            index = index + 1 if following is None else following
        else:
            self._in_damage = not final and end != size
            if self._in_damage:
                self._waiting = log.buffer[max(log.starts.max(initial=-1) + 1, size - MAX_FRAME_BYTES) :]
        if self._strict:  # where frames are logged, a missing one may lie inside the record before
            sound[:-1] &= (log.frames[:-1] == NO_FRAME) | (log.frames[1:] != NO_FRAME)
        return Framed(log.buffer, log.starts[sound], log.frames[sound])

    def _survives(self, log: "_Log", index: int, end: int, reached: int) -> bool:
        """Counts the damage after a record, and tells whether the record itself escaped it."""
        size, is_last = len(log.buffer), index + 1 == len(log.starts)
        if is_last and reached >= size and not self._in_damage:
            self._counts["cut_short"] += size < reached and size - end < MAX_WAITING_BYTES
            return end == size or (end < size and not self._strict)
        self._counts["damaged_records"] += not self._in_damage
        overlapped = not is_last and log.start_with_frame(index + 1) < end
        after = log.buffer[end : end + PREFIX_BYTES]
        like_a_prefix = CSI_CODE in after or FRAME_CODE in after or int.from_bytes(after[:2]) in _CSI_LENGTHS
        return not overlapped and not self._strict and (like_a_prefix or not any(after))


class _Log:
    """A buffer, with every place in it that has a consistent CSI header."""

    def __init__(self, buffer: bytes) -> None:
        self.buffer = buffer
        octets = np.frombuffer(buffer, np.uint8)
        starts = np.flatnonzero(octets[2 : max(2, len(buffer) - HEADER.itemsize + 3)] == CSI_CODE)
        starts = starts[octets[starts] <= max(_CSI_LENGTHS) >> 8]
        headers = headers_at(buffer, starts)
        chains, streams, matrix_bytes = headers["chains"], headers["streams"], headers["matrix_bytes"]
        consistent = (
            (chains - 1 < 3)
            & (streams - 1 < 3)
            & (matrix_bytes == 60 * chains.astype(np.intp) * streams + 12)
            & (headers["length"] == matrix_bytes + 21)
        )
        self.starts = starts[consistent]
        self.ends = self.starts + HEADER.itemsize + matrix_bytes[consistent]
        # Nearly always the next one follows at once, or after one frame. Only the rest is walked.
        ends, nexts = np.minimum(self.ends[:-1], len(buffer) - PREFIX_BYTES), self.starts[1:]
        lengths = octets[ends].astype(np.intp) << 8 | octets[ends + 1]
        framed = (octets[ends + 2] == FRAME_CODE) & (ends + 2 + lengths == nexts) & (lengths > 0)
        self.frames = np.full(len(self.starts), NO_FRAME)
        self.frames[1:][framed] = ends[framed]
        self._breaks = np.append(np.flatnonzero(~framed & (ends != nexts)), len(self.starts) - 1)

    def end_of_run(self, index: int) -> int:
        """The first record from `index` on that does not plainly lead to the next."""
        return int(self._breaks[self._breaks.searchsorted(index)])

    def start_with_frame(self, index: int) -> int:
        return int(self.starts[index] if self.frames[index] == NO_FRAME else self.frames[index])

    def look_back_for_frame(self, index: int) -> None:
        """After damage, a record's frame shows by a length that ends just where the record starts."""
        start = at = int(self.starts[index])
        earliest = max(0, start - MAX_FRAME_BYTES) + 2
        while (at := self.buffer.rfind(FRAME_CODE, earliest, at)) >= 0:
            if at + int.from_bytes(self.buffer[at - 2 : at]) == start:
                self.frames[index] = at - 2
                return

    def walk(self, at: int) -> tuple[int | None, int]:
        """Steps over other records. Gives the CSI record that this leads to, if any, and where it stopped."""
        buffer, frame = self.buffer, NO_FRAME
        while at < len(buffer):
            index = int(self.starts.searchsorted(at))
            next_start = int(self.starts[index]) if index < len(self.starts) else None
            if next_start == at:
                self.frames[index] = frame
                return index, at
            prefix = buffer[at : at + PREFIX_BYTES]
            if len(prefix) < PREFIX_BYTES or (prefix[2] == CSI_CODE and at + HEADER.itemsize > len(buffer)):
                return None, len(buffer) + 1
            end = at + 2 + int.from_bytes(prefix[:2])
            # Only a frame can hold what looks like a record: a log that is being sent over the air.
            swallows = prefix[2] != FRAME_CODE and next_start is not None and next_start < end
            if end == at + 2 or prefix[2] == CSI_CODE or swallows:
                break
            frame, at = at if prefix[2] == FRAME_CODE else NO_FRAME, end
        return None, at
