"""The serial formats of a token ring, with a module for each. Here is what they have in common."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Protocol

from dfl_drivers.errors import DriverError

# The sending node's slot, what it heard from each slot (still encoded), and the radio channel.
# A plain tuple, because building a class would cost as much as all the rest of decoding.
Packet = tuple[int, bytes, int]

ONLY_CHANNEL = 0  # of every ring that does not hop, so that one baseline serves all its formats


class PacketDecoder(Protocol):
    """Bytes in, packets out: the same packets however the bytes are chunked."""

    counts: Counter[str]

    def feed(self, data: bytes) -> list[Packet]: ...

    def reset(self) -> None:
        """What comes next does not continue what came before."""


def slots_by_id(node_ids: Sequence[int]) -> dict[int, int]:
    for node_id in node_ids:
        if not 0 <= node_id <= 0xFF:
            raise DriverError(f"node id {node_id} does not fit a packet's id byte: use 0 to 255")
    return {node_id: slot for slot, node_id in enumerate(node_ids)}


def one_of(*values: int) -> bytes:
    """A pattern for any of these bytes."""
    return b"[%s]" % b"".join(b"\\x%02x" % value for value in values)


class ShapeFramer:
    """Finds packets that have no checksum, by their shape alone. `shapes` has a pattern for each length.

    Readings can mimic one packet, so sync takes two in a row from successive nodes, or any three.
    """

    def __init__(self, shapes: Mapping[int, bytes], id_offset: int) -> None:
        self.counts: Counter[str] = Counter()
        # No possessive quantifier: in Debian 12's Python it ends a match inside a packet that is cut short.
        self._runs = {length: re.compile(b"(?:%s)*" % shape, re.DOTALL) for length, shape in shapes.items()}
        self._two = re.compile(b"|".join(b"(?:%s){2}" % shape for shape in shapes.values()), re.DOTALL)
        self._length = self._longest = max(shapes)
        self._id_offset = id_offset
        self._buffer = b""
        self._synced = False

    def reset(self) -> None:
        self.counts["noise_bytes"] += len(self._buffer)
        self._buffer, self._synced = b"", False

    def _frame(self, data: bytes) -> tuple[bytes, list[range]]:
        """A buffer, and where the packets of each run in it start. A run's step is their length."""
        buffer, runs, at = self._buffer + data, [], 0
        while True:
            if not self._synced:
                at = self._seek(buffer, at)
            if not self._synced:
                break
            end = self._run_end(buffer, at, len(buffer))
            runs.append(range(at, end, self._length))
            at = end
            if len(buffer) - at < self._length:
                break
            self._synced = False
            self.counts["sync_lost"] += 1
        self._buffer = buffer[at:]
        return buffer, runs

    def _run_end(self, buffer: bytes, at: int, limit: int) -> int:
        run = self._runs[self._length].match(buffer, at, limit)
        return run.end() if run else at

    def _seek(self, buffer: bytes, start: int) -> int:
        """Where sync is regained, or else the first place where more bytes may yet regain it."""
        at = start
        while two := self._two.search(buffer, at):
            at, self._length = two.start(), len(two[0]) // 2
            third_end = two.end() + self._length
            successive = buffer[at + self._length + self._id_offset] == buffer[at + self._id_offset] + 1
            self._synced = successive or self._run_end(buffer, two.end(), third_end) == third_end
            if self._synced or len(buffer) < third_end:
                break
            at += 1
        else:
            at = max(at, len(buffer) - 2 * self._longest + 1)
        self.counts["noise_bytes"] += at - start
        return at
