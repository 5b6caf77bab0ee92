"""Joins the live logs of several receivers, whose clocks are unrelated, into rounds."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from dfl_drivers.bursts import Bursts
from dfl_drivers.csi.radio import Radio
from dfl_drivers.csi.receiver import Receiver
from dfl_drivers.csi.senders import NO_LINK, Senders
from dfl_drivers.rounds import Round

MAX_CLOCK_DRIFT = 1e-3


@dataclass
class _Stream:
    receiver: Receiver
    least_lag_s: float
    offset_s: float = math.inf  # from the card's clock to ours
    arrived_s: float = -math.inf
    reached_s: float = -math.inf  # the time of its latest record
    card_s: float = 0.0  # the same by the card's clock
    bursts: Bursts = field(default_factory=Bursts)

    @property
    def lag_s(self) -> float:
        return max(self.least_lag_s, self.bursts.patience_s)

    def align(self, t_s: float, card_s: float) -> None:
        """Delivery only ever adds delay, so the least delay seen is the best guess of the offset."""
        self.bursts.note(t_s, card_s - self.card_s)
        self.card_s, seen_s = card_s, t_s - card_s
        if seen_s > self.offset_s + self.lag_s or self.receiver.clock.still:
            self.offset_s = seen_s
        self.offset_s = min(seen_s, self.offset_s + MAX_CLOCK_DRIFT * max(0.0, t_s - self.arrived_s))
        self.arrived_s, self.reached_s = t_s, card_s + self.offset_s


class CsiDecoder:
    """The `RoundDecoder` of CSI: a stream for each receiver.

    A round closes once every receiver that is still sending has passed its end. `link_slots` gives
    the two nodes of each link.
    """

    def __init__(
        self,
        radio: Radio,
        receivers: Sequence[Senders],
        link_slots: Sequence[tuple[int, int]],
        rate_hz: float,
    ) -> None:
        self._counts: Counter[str] = Counter()
        self._radio, self._senders, self._link_slots = radio, receivers, link_slots
        self._streams = [self._stream(senders) for senders in receivers]
        self._intervals = radio.intervals(len(link_slots), rate_hz)
        self._live_until_s: dict[int, float] = {}  # by link
        self._now_s = -math.inf

    def feed(self, t_s: float, data: bytes, stream: int = 0) -> list[Round]:
        rounds = self.tick(t_s)
        source = self._streams[stream]
        packets = source.receiver.feed(self._radio.take_note(data, self._counts), eager=True)
        self._counts["bytes"] += len(data)
        self._counts["packets"] += int((packets.rows != NO_LINK).sum())
        if len(packets.records):
            source.align(t_s, float(packets.times_s[-1]))
            packets.add_to(self._intervals, source.offset_s)
            self._live_until_s.update(dict.fromkeys(packets.links, t_s + source.lag_s))
        return rounds + self.tick(t_s)

    def tick(self, t_s: float) -> list[Round]:
        self._now_s = max(self._now_s, t_s)
        sending = [stream.reached_s for stream in self._streams if t_s - stream.arrived_s <= stream.lag_s]
        return self._intervals.close_until(min(sending, default=t_s))

    def reset(self, stream: int = 0) -> None:
        self._streams[stream] = self._stream(self._senders[stream])

    def counters(self) -> dict[str, int]:
        return {"bytes": 0, "packets": 0, **+self._counts}

    def due_s(self) -> float:
        return max(self._live_until_s.values(), default=-math.inf)

    def heard_slots(self) -> set[int]:
        live = [link for link, until_s in self._live_until_s.items() if self._now_s <= until_s]
        return {slot for link in live for slot in self._link_slots[link]}

    def _stream(self, senders: Senders) -> _Stream:
        return _Stream(Receiver(self._radio, senders, self._counts), self._radio.lag_s)
