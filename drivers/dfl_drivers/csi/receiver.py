"""One receiver's log, as timed packets of its links."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.csi.clock import CardClock
from dfl_drivers.csi.intervals import Intervals
from dfl_drivers.csi.radio import Radio, Records
from dfl_drivers.csi.senders import NO_LINK, Senders, SenderSorter


class Packets(NamedTuple):
    records: Records
    times_s: NDArray[np.float64]  # by the card's clock, since the log's first record
    rows: NDArray[np.intp]  # each one's link, or NO_LINK

    @property
    def links(self) -> list[int]:
        return sorted(set(self.rows.tolist()) - {NO_LINK})

    def add_to(self, intervals: Intervals[Any, Any], offset_s: float) -> None:
        for link in self.links:
            own = self.rows == link
            intervals.add(link, self.times_s[own] + offset_s, self.records[own])


class Receiver:
    def __init__(self, radio: Radio, senders: Senders, counts: Counter[str]) -> None:
        self.clock = CardClock(counts)
        self.senders = SenderSorter(senders, counts)
        self._records = radio.decoder(counts)

    def feed(self, data: bytes, *, final: bool = False, eager: bool = False) -> Packets:
        records = self._records.feed(data, final=final, eager=eager)
        times_s = self.clock.times_s(records.stamps_us)
        return Packets(records, times_s, self.senders.rows(records.frames))
