"""The paper's packet as the payload of a TinyOS 2 serial frame."""

import struct
from binascii import crc_hqx
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from dfl_drivers.packets import ONLY_CHANNEL, Packet, bare, slots_by_id
from dfl_drivers.packets.rss import CC2420, RssEncoding

DEFAULT_GROUP = 0x22
MESSAGE_TYPE = 0x50  # the application chooses it, so only the encoder has a default
MAX_NETWORKS = 64

_FLAG = b"\x7e"
_ACTIVE_MESSAGE = b"\x45\x00"  # data that wants no acknowledgement, and the dispatch byte
_TINYOS_1_PROTOCOLS = b"\x40\x41\x42"
_HEADER_BYTES, _CRC_BYTES = 9, 2
_MAX_FRAME_BYTES = 2 * (_HEADER_BYTES + 0xFF + _CRC_BYTES)  # with every byte escaped


class Network(NamedTuple):
    """What tells one application's frames from another's, in the header's order."""

    payload_bytes: int
    group: int
    message_type: int


def frame(body: bytes) -> bytes:
    """Adds the CRC, the escapes and the flags."""
    checked = body + crc_hqx(body, 0).to_bytes(_CRC_BYTES, "little")
    return _FLAG + checked.replace(b"\x7d", b"\x7d\x5d").replace(_FLAG, b"\x7d\x5e") + _FLAG


def encode_message(
    payload: bytes, source: int, group: int = DEFAULT_GROUP, message_type: int = MESSAGE_TYPE
) -> bytes:
    """The frame in which a gateway forwards a broadcast."""
    header = struct.pack(">HHBBB", 0xFFFF, source, len(payload), group, message_type)
    return frame(_ACTIVE_MESSAGE + header + payload)


def encode(
    node_id: int,
    slot: int,
    heard_dbm: ArrayLike,
    *,
    group: int = DEFAULT_GROUP,
    message_type: int = MESSAGE_TYPE,
    rss: RssEncoding = CC2420,
    end_byte: int = bare.END_BYTE,
) -> bytes:
    """The frame of the node in `slot`. `heard_dbm` has one reading for each slot, NaN if not heard."""
    payload = bare.encode(node_id, slot, heard_dbm, rss=rss, end_byte=end_byte)
    return encode_message(payload, node_id, group, message_type)


class TinyOsDecoder:
    """Gives the packets of one ring, of all that the gateway forwards.

    Where `group` and `message_type` leave a choice, the first packets settle it for good: the only
    ring, or the only one in TinyOS's default group. If that leaves two, neither is followed.
    """

    def __init__(
        self,
        node_ids: Sequence[int],
        group: int | None = None,
        message_type: int | None = None,
        end_byte: int = bare.END_BYTE,
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.other_networks: Counter[Network] = Counter()  # frames that were sound, but not ours
        self.ring: Network | None = None
        self._slots = slots_by_id(node_ids)
        self._payload_bytes = len(node_ids) + 2
        self._group, self._message_type, self._end_byte = group, message_type, end_byte
        self._ring_header: bytes | None = None
        self._candidates: dict[Network, list[Packet]] = {}
        self._ambiguous = False
        self._tail = b""
        if group is not None and message_type is not None:
            self._follow(Network(self._payload_bytes, group, message_type))

    def reset(self) -> None:
        self._tail, self._candidates, self._ambiguous = b"", {}, False

    def feed(self, data: bytes) -> list[Packet]:
        *frames, tail = (self._tail + data).split(_FLAG)
        self._tail = tail[: _MAX_FRAME_BYTES + 1]  # enough to fail, whatever follows
        packets: list[Packet] = []
        for escaped in filter(None, frames):
            body = (
                escaped.replace(b"\x7d\x5e", _FLAG).replace(b"\x7d\x5d", b"\x7d")
                if 0x7D in escaped
                else escaped
            )
            if not 3 < len(escaped) <= _MAX_FRAME_BYTES or crc_hqx(body[:-2], 0) != body[-2] | body[-1] << 8:
                self.counts["bad_crc"] += 1
            elif len(body) < 11 or len(body) != body[6] + 11 or body[:2] != _ACTIVE_MESSAGE:
                self.counts["tinyos1_frames" if body[0] in _TINYOS_1_PROTOCOLS else "other_frames"] += 1
            elif body[6:9] != self._ring_header:
                packets += self._from_another_network(body)
            elif packet := self._maybe_packet(body):
                packets.append(packet)
        return packets

    def _maybe_packet(self, body: bytes) -> Packet | None:
        # The sender is taken from the payload, because old gateways leave the header's source unset.
        slot = self._slots.get(body[9])
        if slot is not None and body[-3] == self._end_byte:
            return slot, body[10:-3], ONLY_CHANNEL
        self.counts["unknown_node" if slot is None else "bad_end_byte"] += 1
        return None

    def _from_another_network(self, body: bytes) -> list[Packet]:
        network = Network(*body[6:9])
        if network.payload_bytes != self._payload_bytes:
            cause = "other_length"
        elif self._group not in (None, network.group):
            cause = "other_group"
        elif self._message_type not in (None, network.message_type):
            cause = "other_type"
        elif self.ring:
            cause = "other_ring"
        elif self._ambiguous:
            cause = "two_rings"
        else:
            packet = self._maybe_packet(body)
            return self._choose_ring(network, packet) if packet else []
        self.counts[cause] += 1
        if network in self.other_networks or len(self.other_networks) < MAX_NETWORKS:
            self.other_networks[network] += 1
        return []

    def _choose_ring(self, network: Network, packet: Packet) -> list[Packet]:
        """Holds packets back until one ring has had time to show a rival, then gives the winner's."""
        held = self._candidates.setdefault(network, [])
        held.append(packet)
        passes = 1 if network.group in (DEFAULT_GROUP, self._group) else 3
        if len(held) < passes * len(self._slots) and len(self._candidates) < MAX_NETWORKS:
            return []
        candidates, self._candidates = self._candidates, {}
        rings = [ring for ring, packets in candidates.items() if len(packets) > 1]
        rings = [ring for ring in rings if ring.group == DEFAULT_GROUP] or rings
        self._ambiguous = len(rings) > 1
        chosen = []
        if len(rings) == 1:
            self._follow(rings[0])
            chosen = candidates.pop(rings[0])
        self.counts["two_rings" if self._ambiguous else "other_ring"] += sum(map(len, candidates.values()))
        return chosen

    def _follow(self, ring: Network) -> None:
        self.ring, self._ring_header = ring, bytes(ring)
