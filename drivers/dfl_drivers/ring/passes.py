"""Cuts a ring's packets into passes of the token, despite missed, repeated and dead nodes."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.packets import Packet

# Two rings that share their ids show as packets that continue the last but one. This many such
# packets, within so many, are not chance.
CROSSINGS, CROSSINGS_WITHIN = 6, 16

Decode = Callable[[bytes], NDArray[np.float32]]


class Pass(NamedTuple):
    t_s: float  # of its last packet
    channel: int
    heard_dbm: NDArray[np.float32]  # [receiver, sender]


class PassAssembler:
    """A pass ends with its last live node's packet, or when the next begins.

    A node is live until it has missed two passes: one miss is usually the gateway's. After that,
    what the others say of it is masked, because motes repeat their last stored reading.
    """

    def __init__(self, nodes: int, decode: Decode, counts: Counter[str]) -> None:
        self._nodes, self._decode, self._counts = nodes, decode, counts
        self._packets = 0
        self._crossings: deque[int] = deque(maxlen=CROSSINGS)
        self._crossed_until = 0
        self.advanced_s = -math.inf  # when the token last moved on
        self.forget()

    def forget(self) -> None:
        """Starts afresh: the ring has been silent, or the input was reopened."""
        self.live: set[int] = set()
        self._rows: dict[int, bytes] = {}
        self._heard_before: set[int] = set()
        self._last_live = self._nodes - 1
        self._channel = self._slot = self._slot_before = -1
        self._readings = b""
        self._front = -1  # the furthest slot of this pass, or of the one that has just ended

    def add(self, t_s: float, packets: Iterable[Packet]) -> list[Pass]:
        passes: list[Pass] = []
        for slot, readings, channel in packets:
            self._packets += 1
            if slot != self._slot + 1:
                self._watch_for_second_ring(slot, readings)
            self._slot_before, self._slot, self._readings = self._slot, slot, readings
            # A short step back is a repeated or overtaken packet; a long one is the next pass.
            if channel != self._channel or self._front - slot > len(self.live) // 8:
                passes += self.close()
                self._channel = channel
            elif slot <= self._front:
                self._counts["repeated" if slot in self._rows or not self._rows else "out_of_order"] += 1
                if self._rows:
                    self._rows[slot] = readings
                continue
            elif not self._rows and self._front >= 0:
                self._rejoin(slot)
                continue
            self._rows[slot] = readings
            self._front, self.advanced_s = slot, t_s
            if slot >= self._last_live:
                passes += self.close()
                self._front = slot
        return passes

    def close(self) -> list[Pass]:
        """Ends the pass now."""
        rows, self._rows, self._front = self._rows, {}, -1
        if not rows:
            return []
        heard = set(rows)
        self.live = heard | self._heard_before
        if self._heard_before:  # the first pass may have been joined half way
            self._last_live = max(self.live)
        self._heard_before = heard
        if self._packets < self._crossed_until:
            self._counts["two_rings"] += len(rows)
            return []
        nodes = self._nodes
        if len(rows) == nodes:
            heard_dbm = self._decode(b"".join([rows[slot] for slot in range(nodes)])).reshape(nodes, nodes)
        else:
            self._counts["missed_packets"] += len(self.live) - len(rows)
            heard_dbm = np.full((nodes, nodes), np.nan, np.float32)
            heard_dbm[list(rows)] = self._decode(b"".join(rows.values())).reshape(-1, nodes)
            heard_dbm[:, [slot for slot in range(nodes) if slot not in self.live]] = np.nan
        return [Pass(self.advanced_s, self._channel, heard_dbm)]

    def _rejoin(self, slot: int) -> None:
        """A node came back after the pass had ended without it. The next pass waits for it."""
        self._counts["late"] += 1
        self._heard_before.add(slot)
        self.live.add(slot)
        self._front = self._last_live = slot

    def _watch_for_second_ring(self, slot: int, readings: bytes) -> None:
        if slot == self._slot:
            crossed = readings != self._readings
        else:
            crossed = slot == self._slot_before + 1 and slot != (self._slot + 1) % self._nodes
        if crossed:
            self._crossings.append(self._packets)
            if len(self._crossings) == CROSSINGS and self._packets - self._crossings[0] < CROSSINGS_WITHIN:
                self._crossed_until = self._packets + 4 * self._nodes
