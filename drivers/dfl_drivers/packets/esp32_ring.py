"""The serial frames of dfl's own ESP32 gateway. `dfl_firmware.wire` has their layout."""

import re
import struct
from binascii import crc_hqx
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from dfl_drivers.packets import Packet, slots_by_id
from dfl_firmware import wire

MAX_NODES = 32
MAX_STRANGERS = 256
DUPLICATE_PASSES = 150  # for which an id is left out once a second board has used it: about 10 s

_REPORT = struct.Struct("<HHBB")
_STATUS = struct.Struct("<?BHHB")
_STRANGER = struct.Struct("<BBHHH")
_MAX_BODY_BYTES = _STATUS.size + MAX_NODES


class Status(NamedTuple):
    """What a board says of itself."""

    is_gateway: bool
    node_id: int  # 0 for a gateway that is no node
    key_id: int
    plan_id: int
    turn_ms: int
    node_ids: bytes

    def encode(self) -> bytes:
        return _STATUS.pack(*self[:-1]) + self.node_ids

    @classmethod
    def decode(cls, body: bytes) -> Self:
        return cls._make((*_STATUS.unpack_from(body), body[_STATUS.size :]))


class Stranger(NamedTuple):
    """The head of a packet that the gateway did not accept. Nothing vouches for it."""

    kind: int
    node_id: int
    key_id: int
    plan_id: int
    board: int


def roster_id(node_ids: Sequence[int]) -> int:
    """Each report has it, since readings mean nothing under another list of nodes."""
    return crc_hqx(bytes(node_ids), 0xFFFF)


def maybe_status(data: bytes) -> Status | None:
    """The last that any board has sent in these bytes."""
    decoder = Esp32RingDecoder(())
    decoder.feed(data)
    return decoder.status


def maybe_error(data: bytes) -> str | None:
    """The last line of a traceback that the firmware has printed."""
    found = re.search(
        rb"Traceback \(most recent call last\):\r?\n(?: [ -~]*\r?\n)*([!-~][ -~]{0,200})[\r\n]", data
    )
    return found[1].decode() if found else None


class Esp32RingDecoder:
    """Gives the reports of this list of nodes, but none of an id that two boards share."""

    def __init__(self, node_ids: Sequence[int]) -> None:
        self.counts: Counter[str] = Counter()
        self.status: Status | None = None
        self.strangers: Counter[Stranger] = Counter()
        self.board_changes: Counter[int] = Counter()  # by slot
        self._nodes = len(slots_by_id(node_ids))
        self._roster_id = roster_id(node_ids)
        self._boards: dict[int, int] = {}
        self._doubted_until: dict[int, int] = {}
        self._reports = 0
        self._tail = b""

    def reset(self) -> None:
        self._tail = b""

    def feed(self, data: bytes) -> list[Packet]:
        packets = []
        for kind, body in self._frames(data):
            if kind == wire.REPORT and len(body) > _REPORT.size:
                if packet := self._maybe_packet(body):
                    packets.append(packet)
            elif kind == wire.STATUS and len(body) > _STATUS.size:
                self.status = Status.decode(body)
            elif kind == wire.STRANGER and len(body) == _STRANGER.size:
                stranger = Stranger._make(_STRANGER.unpack(body))
                if stranger in self.strangers or len(self.strangers) < MAX_STRANGERS:
                    self.strangers[stranger] += 1
            else:
                self.counts["other_frames"] += 1
        return packets

    def _frames(self, data: bytes) -> list[tuple[int, bytes]]:
        buffer, frames, at, framed = self._tail + data, [], 0, 0
        while (start := buffer.find(wire.SYNC, at)) >= 0:
            size = buffer[start + wire.BODY - 1] if start + wire.BODY <= len(buffer) else 0
            end = start + wire.BODY + size + wire.CRC_BYTES
            if size <= _MAX_BODY_BYTES and end > len(buffer):
                break
            checked, crc = buffer[start + len(wire.SYNC) : end - wire.CRC_BYTES], buffer[end - 2 : end]
            if size <= _MAX_BODY_BYTES and crc_hqx(checked, 0xFFFF) == int.from_bytes(crc, "little"):
                frames.append((checked[0], checked[2:]))
                at, framed = end, framed + end - start
            else:
                self.counts["bad_crc"] += 1
                at = start + 1
        else:
            start = len(buffer) - buffer.endswith(wire.SYNC[:1], at)
        if start > framed:
            self.counts["noise_bytes"] += start - framed
        self._tail = buffer[start:]
        return frames

    def _maybe_packet(self, body: bytes) -> Packet | None:
        (roster, board, slot, channel), readings = _REPORT.unpack_from(body), body[_REPORT.size :]
        if roster != self._roster_id or len(readings) != self._nodes or slot >= self._nodes:
            self.counts["other_nodes"] += 1
            return None
        self._reports += 1
        if self._boards.setdefault(slot, board) != board:
            self._boards[slot] = board
            self._doubted_until[slot] = self._reports + DUPLICATE_PASSES * self._nodes
            self.board_changes[slot] += 1
        if self._reports < self._doubted_until.get(slot, 0):
            self.counts["duplicate_id"] += 1
            return None
        return slot, readings, channel
