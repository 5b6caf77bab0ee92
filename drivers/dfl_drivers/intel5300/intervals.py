"""Averages each link's packets over fixed intervals, each of which is a round.

A channel is "antenna/stream/subcarrier". Its value is the amplitude in dB, less the mean over that
antenna's and stream's subcarriers in the same packet, which removes the receiver's gain steps.
Another rate must not look like a person, so what a sender maps differently gets other keys: a lone
stream is 0, two streams are 1 and 2, three are 3 to 5; subcarriers are 0 to 29 at 20 MHz, and 30 to 59
at 40 MHz.

Taking away the mean also takes away shadowing, so the received power is one more channel, "rss".
"""

from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.channels import FIRST_STREAM, CardSubcarrier
from dfl_drivers.csi.intervals import MAX_CHANNELS, Intervals, runs
from dfl_drivers.intel5300.records import ANTENNAS, SUBCARRIERS, Records
from dfl_drivers.rounds import Round

RSS_CHANNEL = "rss"
RATE_TRIAL_PACKETS = 50
MIN_USUAL_RATE_SHARE = 0.8

_WIDE = 0x800
_POWER_RATE_BITS = _WIDE | 0x1F  # the width and the MCS; the guard interval leaves the power alone
_MAX_BANDS = (MAX_CHANNELS - 1) // SUBCARRIERS

_IQ = np.arange(1 << 16, dtype="<u2").view(np.int8).reshape(-1, 2).astype(np.float32)
_DB_OF_ENTRY = 20 * np.log10(np.maximum(np.hypot(*_IQ.T), 0.5))  # a zero is below half a step


class CardBand(NamedTuple):
    """The 30 subcarriers of one antenna and stream."""

    antenna: int
    stream: int
    wide: bool


class _Interval:
    def __init__(self, links: int) -> None:
        self.sums_db: dict[tuple[int, CardBand], NDArray[np.float64]] = {}
        self.packets: Counter[tuple[int, CardBand]] = Counter()
        self.rss_sums_dbm, self.rss_packets = np.zeros(links), np.zeros(links)


class UsualRate:
    """Senders change their power with their rate, so only a link that keeps to one has a usable power."""

    def __init__(self) -> None:
        self._trial: Counter[int] = Counter()
        self._rate = self._packets = self._usual = 0

    def which(self, rates: NDArray[np.uint16]) -> NDArray[np.bool_]:
        """Which packets have the rate that led at the start, for as long as most do."""
        rates = rates & np.uint16(_POWER_RATE_BITS)
        usual = []
        for rate in rates[: max(0, RATE_TRIAL_PACKETS - self._packets)].tolist():
            self._trial[rate] += 1
            self._rate = self._trial.most_common(1)[0][0]
            usual.append(rate == self._rate)
        matches: NDArray[np.bool_] = np.append(np.array(usual, bool), rates[len(usual) :] == self._rate)
        shares = (self._usual + matches.cumsum()) / (self._packets + np.arange(1, len(rates) + 1))
        self._packets += len(rates)
        self._usual += int(matches.sum())
        matches &= shares >= MIN_USUAL_RATE_SHARE
        return matches


class CardIntervals(Intervals[Records, _Interval]):
    def __init__(self, links: int, rate_hz: float) -> None:
        super().__init__(links, rate_hz)
        self._open = defaultdict(lambda: _Interval(links))
        self._usual_rates: defaultdict[int, UsualRate] = defaultdict(UsualRate)

    def _add(self, link: int, numbers: NDArray[np.float64], records: Records) -> None:
        rss_dbm = records.rss_dbm()
        powered = self._usual_rates[link].which(records.headers["rate"]) & np.isfinite(rss_dbm)
        for number, run in runs(numbers[powered]):
            interval = self._open[number]
            interval.rss_sums_dbm[link] += rss_dbm[powered][run].sum()
            interval.rss_packets[link] += run.stop - run.start
        modes = records.headers["streams"] | records.headers["rate"] & _WIDE
        for mode in set(modes.tolist()):
            self._add_mode(link, numbers[modes == mode], records[modes == mode], mode & 3, mode >= _WIDE)

    def _add_mode(
        self, link: int, numbers: NDArray[np.float64], records: Records, streams: int, wide: bool
    ) -> None:
        level_db = _DB_OF_ENTRY.take(records.iq.view("<u2")[:, :, :streams, :, 0])
        level_db -= level_db.mean(axis=-1, keepdims=True)  # an absent antenna is flat, so it adds nothing
        bands = [
            (antenna, stream, (link, CardBand(antenna, FIRST_STREAM[streams] + stream, wide)))
            for antenna in range(ANTENNAS)
            for stream in range(streams)
        ]
        for number, run in runs(numbers):
            interval = self._open[number]
            sums_db, packets = (
                level_db[run].sum(axis=0, dtype=float),
                records.antennas[run].sum(axis=0).tolist(),
            )
            for antenna, stream, key in bands:
                if packets[antenna]:
                    sum_db = sums_db[antenna, stream]
                    interval.sums_db[key] = (
                        interval.sums_db[key] + sum_db if key in interval.sums_db else sum_db
                    )
                    interval.packets[key] += packets[antenna]

    def _round(self, t_s: float, interval: _Interval) -> Round:
        packets: Counter[CardBand] = Counter()
        for (_, band), count in interval.packets.items():
            packets[band] += count
        bands = tuple(sorted(band for band, _ in packets.most_common(_MAX_BANDS)))
        channels, first_column = _columns(bands)
        level_db = np.full((self._links, len(channels)), np.nan, np.float32)
        for (link, band), sum_db in interval.sums_db.items():
            if (column := first_column.get(band)) is not None:
                level_db[link, column : column + SUBCARRIERS] = sum_db / interval.packets[link, band]
        np.divide(
            interval.rss_sums_dbm, interval.rss_packets, out=level_db[:, -1], where=interval.rss_packets > 0
        )
        return Round(t_s, channels, level_db)


@lru_cache(maxsize=64)
def _columns(bands: tuple[CardBand, ...]) -> tuple[tuple[str, ...], dict[CardBand, int]]:
    keys = [
        CardSubcarrier("ABC"[band.antenna], band.stream, band.wide, subcarrier).key
        for band in bands
        for subcarrier in range(SUBCARRIERS)
    ]
    return (*keys, RSS_CHANNEL), {band: index * SUBCARRIERS for index, band in enumerate(bands)}
