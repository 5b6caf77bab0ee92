"""Turns a log's time stamps into seconds since its first row, from earlier rows alone."""

import math

DAY_S = 86_400.0
EPOCH_S = 1e9, 1e10  # from 2001 on
LONGEST_ROUND_S = 10.0
JITTER_S = 1.0
USUAL_PACKET_S = 0.009  # a TinyOS ring's slot, until the log has shown its own
RATE_SECONDS = 30  # how far back the packet rate is averaged


class SteadyClock:
    """Never goes back. A stamp that is well behind is damage, unless the next agrees with it."""

    def __init__(self, period_s: float | None = None, jitter_s: float = 0.0) -> None:
        self._period_s, self._jitter_s = period_s, jitter_s
        self._stamp_s: float | None = None
        self._doubted = False
        self._t_s = 0.0

    def maybe_time(self, stamp_s: float) -> float | None:
        step_s = 0.0 if self._stamp_s is None else stamp_s - self._stamp_s
        if self._period_s:
            step_s = (step_s + self._period_s / 2) % self._period_s - self._period_s / 2
        if step_s < -self._jitter_s and not self._doubted:
            self._doubted = True
            return None
        if step_s >= 0 or step_s < -self._jitter_s:
            self._stamp_s = stamp_s
            self._t_s += max(step_s, 0.0)
        self._doubted = False
        return self._t_s


class RoundClock:
    """For a link table, whose stamps are milliseconds, or seconds since 1970.

    A machine that has been up for two weeks counts its milliseconds in the same range, so the first
    step decides.
    """

    def __init__(self) -> None:
        self._steady, self._within_second = SteadyClock(), WithinSecond()
        self._first: float | None = None
        self._per_second: int | None = None
        self._last, self._whole = math.nan, True

    def is_plain(self, stamp: float) -> bool:
        """Takes each stamp before `maybe_time` does. No ring makes a round in under a millisecond."""
        if not 0 <= stamp < 1e15:
            return False
        step, self._last = stamp - self._last, stamp
        if self._first is not None and not self._per_second:
            in_seconds = EPOCH_S[0] <= self._first < EPOCH_S[1] and abs(step) < LONGEST_ROUND_S
            self._per_second = 1 if in_seconds else 1000
        return not (self._per_second == 1000 and 0 < step < 1)

    def maybe_time(self, stamp: float) -> float | None:
        self._first = stamp if self._first is None else self._first
        t_s = self._steady.maybe_time((stamp - self._first) / (self._per_second or 1))
        self._whole = self._whole and stamp.is_integer() and self._per_second != 1000
        return self._within_second.time(t_s) if t_s is not None and self._whole else t_s


class WithinSecond:
    """Spreads packets that are stamped in whole seconds over their second, at the rate seen so far."""

    def __init__(self) -> None:
        self._packet_s = USUAL_PACKET_S
        self._second = 0.0
        self._packets = 0  # so far in this second
        self._first_packets = 0  # in the first second, which the log joined late
        self._full_seconds = 0
        self._start_s = 0.0  # how late it joined
        self._t_s = 0.0

    def time(self, second: float) -> float:
        if second != self._second:
            self._next_second(second)
        fraction = min(self._packets * self._packet_s, 0.999)
        self._packets += 1
        self._t_s = max(self._t_s, second - self._start_s + fraction)
        return self._t_s

    def _next_second(self, second: float) -> None:
        if not self._first_packets:
            self._first_packets = self._packets
            self._packet_s = min(self._packet_s, 1 / self._packets)
        elif second == self._second + 1:
            self._full_seconds += 1
            rate = 1 / self._packet_s
            self._packet_s = 1 / (rate + (self._packets - rate) / min(self._full_seconds, RATE_SECONDS))
        if self._full_seconds <= 1:
            self._start_s = max(0.0, 1 - self._first_packets * self._packet_s)
        self._second, self._packets = second, 0
