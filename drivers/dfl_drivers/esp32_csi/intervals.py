"""Takes the median of each link's packets over each interval, for each type of packet apart.

A subcarrier's value is its amplitude over the packet's mean, in dB, which removes the gain control. That
also removes shadowing, so the RSSI is one more channel. Chips differ in which subcarriers they leave
empty, and one that reads zero is "not heard".
"""

import math
from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.channels import BoardSubcarrier, Power
from dfl_drivers.csi.intervals import MAX_CHANNELS, Intervals, runs
from dfl_drivers.esp32_csi.lines import UNSTATED, Records
from dfl_drivers.rounds import Round

JUNK_SUBCARRIERS = 2  # some chips overwrite the first word
ROUGH = 5.0  # times the roughness of a link's smoothest packets of late; more is interference
ROUGHER_PER_S = 2.5  # nepers; so soon is a link's lasting roughness taken for its own
LEAST_ROUGHNESS = 0.01
MEMORY_S = 1.0
MAX_BATCHES = 256  # of one link and type in an interval


class PacketType(NamedTuple):
    """Each has a shape and a power of its own, so a change between them must not look like a person."""

    channel: int
    sig_mode: int
    wide: int
    secondary: int
    stbc: int
    format: int
    values: int

    @property
    def name(self) -> str:
        if self.sig_mode == UNSTATED:
            return f"ch{self.channel} format{self.format}"
        mode = {0: "legacy", 1: "ht", 3: "vht"}.get(self.sig_mode, f"mode{self.sig_mode}-")
        side = {0: "", 1: "+"}.get(self.secondary, "-")
        return f"ch{self.channel}{side} {mode}{40 if self.wide else 20}{' stbc' * bool(self.stbc)}"


_TYPE_FIELDS = [*PacketType._fields[:-1], "count"]


class _Batch(NamedTuple):
    shape: NDArray[np.float32]  # [packet, subcarrier]
    roughness: NDArray[np.float32]
    rssi_dbm: NDArray[np.int16]
    rate: NDArray[np.int16]


_Interval = defaultdict[tuple[int, PacketType], list[_Batch]]
_Columns = tuple[tuple[PacketType, tuple[int, ...]], ...]  # each type, with its rates


class BoardIntervals(Intervals[Records, _Interval]):
    def __init__(self, links: int, rate_hz: float) -> None:
        super().__init__(links, rate_hz)
        self._open = defaultdict(lambda: defaultdict(list))
        self._smoothest: dict[tuple[int, PacketType], tuple[float, float]] = {}  # when, and how rough

    def _add(self, link: int, numbers: NDArray[np.float64], records: Records) -> None:
        types = list(zip(*(records.frames[field].tolist() for field in _TYPE_FIELDS), strict=True))
        for kind in dict.fromkeys(types):
            own = np.array([each == kind for each in types])
            batch = _batch(records[own])
            for number, run in runs(numbers[own]):
                if len(batches := self._open[number][link, PacketType(*kind)]) < MAX_BATCHES:
                    batches.append(_Batch._make(values[run] for values in batch))

    def _round(self, t_s: float, interval: _Interval) -> Round | None:
        packets: Counter[PacketType] = Counter()
        rates, found = defaultdict(set), {}
        for (link, kind), batches in interval.items():
            batch = _Batch(*map(np.concatenate, zip(*batches, strict=True))) if batches[1:] else batches[0]
            if not (clean := self._clean(t_s, (link, kind), batch.roughness)).any():
                continue
            _, rate, _ = found[link, kind] = _typical(batch, clean)
            packets[kind] += len(batch.rate)
            rates[kind].add(rate)
        self._smoothest = {key: then for key, then in self._smoothest.items() if t_s - then[0] < MEMORY_S}
        if not found:
            return None
        kept: list[tuple[PacketType, tuple[int, ...]]] = []
        room = MAX_CHANNELS
        for kind, _ in packets.most_common():
            if (room := room - kind.values // 2 - len(rates[kind])) >= 0 or not kept:
                kept.append((kind, tuple(sorted(rates[kind]))))
        channels, shapes, powers = _columns(tuple(sorted(kept)))
        level_db = np.full((self._links, len(channels)), np.nan, np.float32)
        for (link, kind), (shape_db, rate, rssi_dbm) in found.items():
            if kind in shapes:
                level_db[link, shapes[kind]], level_db[link, powers[kind, rate]] = shape_db, rssi_dbm
        return Round(t_s, channels, level_db)

    def _clean(
        self, t_s: float, key: tuple[int, PacketType], roughness: NDArray[np.float32]
    ) -> NDArray[np.bool_]:
        """Which packets no burst has hit."""
        then_s, then = self._smoothest.get(key, (t_s, math.inf))
        risen = then * math.exp(ROUGHER_PER_S * min(t_s - then_s, MEMORY_S))
        smoothest = max(min(float(roughness.min()), risen), LEAST_ROUGHNESS)
        self._smoothest[key] = t_s, smoothest
        return roughness <= ROUGH * smoothest


def _batch(records: Records) -> _Batch:
    frames, amplitude = records.frames, np.abs(records.csi())
    amplitude[:, :JUNK_SUBCARRIERS] = 0
    live = amplitude > 0
    shape = amplitude * (live.sum(axis=1, dtype=np.float32) / (amplitude.sum(axis=1) + 1e-9))[:, None]
    # A room bends the spectrum gently, and a burst of interference makes it jagged.
    bend = (shape[:, 2:] + shape[:, :-2] - 2 * shape[:, 1:-1]) * (live[:, 2:] & live[:, :-2] & live[:, 1:-1])
    rate = np.where(frames["sig_mode"] > 0, frames["mcs"], frames["rate"])
    return _Batch(shape, (bend * bend).sum(axis=1), frames["rssi"], rate)


def _typical(batch: _Batch, clean: NDArray[np.bool_]) -> tuple[NDArray[np.float32], int, float]:
    """The shape in dB, and the commonest rate with its RSSI: senders change their power with their rate."""
    ranked = np.sort(batch.shape[clean], axis=0)
    low, high = ranked[(len(ranked) - 1) // 2], ranked[len(ranked) // 2]
    shape_db = 20 * np.log10(np.where(low > 0, (low + high) / 2, np.nan))
    rates, rssis_dbm = batch.rate[clean].tolist(), batch.rssi_dbm[clean].tolist()
    rate = max(sorted(set(rates)), key=rates.count)
    own_dbm = sorted(dbm for dbm, each in zip(rssis_dbm, rates, strict=True) if each == rate)
    # The mean of the middle half is as robust as the median, and finer than the radio's 1 dB.
    middle_dbm = own_dbm[len(own_dbm) // 4 : len(own_dbm) - len(own_dbm) // 4]
    return shape_db, rate, sum(middle_dbm) / len(middle_dbm)


@lru_cache(maxsize=64)
def _columns(
    types: _Columns,
) -> tuple[tuple[str, ...], dict[PacketType, slice], dict[tuple[PacketType, int], int]]:
    keys: list[str] = []
    shapes, powers = {}, {}
    for kind, rates in types:
        count = kind.values // 2
        shapes[kind] = slice(len(keys), len(keys) + count)
        keys += [BoardSubcarrier(kind.name, count, index).key for index in range(count)]
        for rate in rates:
            powers[kind, rate] = len(keys)
            keys.append(Power(f"rss {kind.name} {count} rate{rate}").key)
    return tuple(keys), shapes, powers
