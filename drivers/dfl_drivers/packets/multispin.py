"""Utah's multi-Spin packet: counter, node id, RSS in dBm, correlations, channel, and 0xBEEF.

Its shorter form has no correlations, and a spare byte after the channel.
"""

import struct
from collections.abc import Sequence

from numpy.typing import ArrayLike

from dfl_drivers.packets import Packet, ShapeFramer, one_of, slots_by_id
from dfl_drivers.packets.rss import DBM

CHANNELS = range(11, 27)  # IEEE 802.15.4 at 2.4 GHz
NOT_MEASURED = 0x7F
SUFFIX = b"\xef\xbe"
_GOOD_CORRELATION = 108


def encode(node_id: int, slot: int, heard_dbm: ArrayLike, channel: int, counter: int = 0) -> bytes:
    """The packet that the node in `slot` sends on `channel`.

    `heard_dbm` is what it heard since it last sent: earlier slots on this channel, later slots on
    the channel before.
    """
    readings = bytearray(DBM.encode(heard_dbm))
    readings[slot] = NOT_MEASURED
    correlations = bytes(NOT_MEASURED if byte == NOT_MEASURED else _GOOD_CORRELATION for byte in readings)
    return struct.pack("<HB", counter & 0xFFFF, node_id) + readings + correlations + bytes([channel]) + SUFFIX


class MultiSpinDecoder(ShapeFramer):
    """A packet has a known id, nothing measured in that node's own slot, a channel and the suffix."""

    def __init__(self, node_ids: Sequence[int]) -> None:
        self._slots = slots_by_id(node_ids)
        nodes, channel = len(node_ids), one_of(*CHANNELS)
        head = b"..(?:%s)" % b"|".join(
            b"%s.{%d}%s.{%d}" % (one_of(node_id), slot, one_of(NOT_MEASURED), nodes - slot - 1)
            for node_id, slot in self._slots.items()
        )
        long, short = 2 * nodes + 6, nodes + 7
        self._channel_at = {long: long - 3, short: short - 4}
        tails = {long: b".{%d}%s" % (nodes, channel), short: channel + b"."}
        super().__init__({length: head + tail + SUFFIX for length, tail in tails.items()}, id_offset=2)

    def feed(self, data: bytes) -> list[Packet]:
        buffer, runs = self._frame(data)
        slots, end, channel_at = self._slots, 3 + len(self._slots), self._channel_at
        return [
            (slots[buffer[at + 2]], buffer[at + 3 : at + end], buffer[at + channel_at[run.step]])
            for run in runs
            for at in run
        ]


def node_counts(packet_bytes: int) -> tuple[int, int]:
    """The size of the ring if this is a long packet, and if it is a short one."""
    return packet_bytes // 2 - 3, packet_bytes - 7
