"""The paper's token-ring packet: node id, one RSS byte for each node, and an end byte."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from dfl_drivers.packets import ONLY_CHANNEL, Packet, ShapeFramer, one_of, slots_by_id
from dfl_drivers.packets.rss import CC2420, RssEncoding

END_BYTE = 0x7F


def encode(
    node_id: int, slot: int, heard_dbm: ArrayLike, *, rss: RssEncoding = CC2420, end_byte: int = END_BYTE
) -> bytes:
    """The packet of the node in `slot`. `heard_dbm` has one reading for each slot, NaN if not heard."""
    readings = bytearray(rss.encode(heard_dbm))
    readings[slot] = 0
    return bytes([node_id, *readings, end_byte])


class BareDecoder(ShapeFramer):
    """A packet has a known id, 0 or "not heard" in that node's own slot, and the end byte in its place."""

    def __init__(self, node_ids: Sequence[int], rss: RssEncoding = CC2420, end_byte: int = END_BYTE) -> None:
        self._slots = slots_by_id(node_ids)
        nodes = len(node_ids)
        bodies = b"|".join(
            b"%s.{%d}%s.{%d}" % (one_of(node_id), slot, one_of(0, rss.marker), nodes - slot - 1)
            for node_id, slot in self._slots.items()
        )
        super().__init__({nodes + 2: b"(?:%s)%s" % (bodies, one_of(end_byte))}, id_offset=0)

    def feed(self, data: bytes) -> list[Packet]:
        buffer, runs = self._frame(data)
        slots, end = self._slots, self._length - 1
        return [(slots[buffer[at]], buffer[at + 1 : at + end], ONLY_CHANNEL) for run in runs for at in run]
