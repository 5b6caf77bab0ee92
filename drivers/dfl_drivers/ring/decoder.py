"""A token ring's packets, or its gateway's bytes, in; rounds out."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from dfl_drivers.packets import Packet, PacketDecoder
from dfl_drivers.ring.hopping import Cycle, HopCycle
from dfl_drivers.ring.passes import Decode, Pass, PassAssembler
from dfl_drivers.rounds import Round, ring_links

TIMEOUT_S = 0.5
FORGET_TIMEOUTS = 6  # after this long a silence, no node is live
MIN_STEP_S = 1e-6  # keeps the rounds of one read apart in time


class RoundAssembler:
    """A round is one pass of the ring, or with `hopping` one pass on each channel.

    It has the time of its last packet, so a tick changes when it is given, but not what it holds.
    """

    def __init__(self, nodes: int, decode: Decode, timeout_s: float, hopping: bool = False) -> None:
        self.counts: Counter[str] = Counter()
        self._nodes, self._timeout_s = nodes, timeout_s
        self._passes = PassAssembler(nodes, decode, self.counts)
        self._hops = HopCycle(nodes) if hopping else None
        senders, receivers = ring_links(nodes).T
        self._link_index = receivers * nodes + senders
        self._last_s = -math.inf

    def heard_slots(self) -> set[int]:
        return set(self._passes.live)

    def add(self, t_s: float, packets: Iterable[Packet]) -> list[Round]:
        rounds = self.tick(t_s)
        if passes := self._passes.add(t_s, packets):
            rounds += self._rounds(self._cycles(passes))
        return rounds

    def tick(self, t_s: float) -> list[Round]:
        silence_s = t_s - self._passes.advanced_s
        if silence_s <= self._timeout_s:
            return []
        cycles = self._cycles(self._passes.close()) + (self._hops.close() if self._hops else [])
        if silence_s > FORGET_TIMEOUTS * self._timeout_s:
            self.reset()
        return self._rounds(cycles)

    def reset(self) -> None:
        self._passes.forget()
        if self._hops:
            self._hops = HopCycle(self._nodes)

    def _cycles(self, passes: list[Pass]) -> list[Cycle]:
        if self._hops:
            return [cycle for pass_ in passes for cycle in self._hops.add(pass_)]
        return [(t_s, (channel,), heard_dbm) for t_s, channel, heard_dbm in passes]

    def _rounds(self, cycles: list[Cycle]) -> list[Round]:
        rounds = []
        for t_s, channels, heard_dbm in cycles:
            level_db = heard_dbm.reshape(-1, len(channels)).take(self._link_index, axis=0)
            if math.isnan(level_db[0, 0]) and np.isnan(level_db).all():
                self.counts["empty_rounds"] += 1
                continue
            self._last_s = max(t_s, self._last_s + MIN_STEP_S)
            rounds.append(Round(self._last_s, tuple(map(str, channels)), level_db))
        return rounds


class RingDecoder:
    """The `RoundDecoder` of a serial gateway, which has one stream."""

    def __init__(self, packets: PacketDecoder, assembler: RoundAssembler) -> None:
        self.packets = packets
        self._assembler = assembler
        self._bytes = self._packet_count = 0

    def feed(self, t_s: float, data: bytes, stream: int = 0) -> list[Round]:
        packets = self.packets.feed(data)
        self._bytes += len(data)
        self._packet_count += len(packets)
        return self._assembler.add(t_s, packets) if packets else self.tick(t_s)

    def tick(self, t_s: float) -> list[Round]:
        return self._assembler.tick(t_s)

    def reset(self, stream: int = 0) -> None:
        self.packets.reset()
        self._assembler.reset()

    def counters(self) -> dict[str, int]:
        totals = {"bytes": self._bytes, "packets": self._packet_count}
        for cause, count in (*self.packets.counts.items(), *self._assembler.counts.items()):
            if count:
                totals[cause] = totals.get(cause, 0) + count
        return totals

    def due_s(self) -> float:
        return -math.inf  # packets carry no time

    def heard_slots(self) -> set[int]:
        return self._assembler.heard_slots()
