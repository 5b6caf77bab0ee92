"""Joins the passes of a channel-hopping ring into cycles over its channels."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.ring.passes import Pass

Cycle = tuple[float, tuple[int, ...], NDArray[np.float32]]  # time, channels, [receiver, sender, channel]


class HopCycle:
    """Learns the order of the channels from the passes, by vote, so that a lost pass changes nothing."""

    def __init__(self, nodes: int) -> None:
        self._sent_earlier = np.tri(nodes, dtype=bool)[..., None]  # [receiver, sender, 1]
        self._unheard = np.full((nodes, nodes), np.nan, np.float32)
        self._followers: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self._next: dict[int, int] = {}
        self._passes: dict[int, Pass] = {}
        self._channel: int | None = None

    def add(self, pass_: Pass) -> list[Cycle]:
        channel = pass_.channel
        if self._channel is not None:
            votes, leader = self._followers[self._channel], self._next.setdefault(self._channel, channel)
            votes[channel] += 1
            if votes[channel] > votes[leader]:
                self._next[self._channel] = channel
        self._channel = channel
        cycles = self.close() if channel in self._passes else []
        self._passes[channel] = pass_
        return cycles + self.close() if self._next.get(channel) in self._passes else cycles

    def close(self) -> list[Cycle]:
        """Ends the cycle now."""
        passes, self._passes = self._passes, {}
        if not passes:
            return []
        channels = sorted(passes)
        # A node reports what it heard since it last sent. So what later slots sent on one channel
        # is in its packet on the next.
        reports = [passes.get(self._next.get(channel, -1)) for channel in channels]
        earlier_dbm = np.array([passes[channel].heard_dbm for channel in channels])
        later_dbm = np.array([report.heard_dbm if report else self._unheard for report in reports])
        heard_dbm = np.where(self._sent_earlier, earlier_dbm.transpose(1, 2, 0), later_dbm.transpose(1, 2, 0))
        return [(max(pass_.t_s for pass_ in passes.values()), tuple(channels), heard_dbm)]
