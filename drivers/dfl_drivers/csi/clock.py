"""Time from a card's 32-bit microsecond counter, which wraps, stands still and steps back."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

WRAP_US = 1 << 32
MAX_TRUSTED_STEP_US = 10_000_000
DOUBTED_RECORDS = 4  # a jump is believed once more records than this have stayed with it
STILL_STEP_US = 10_000  # what a record is taken to last where the counter does not move


def _step_us(before: int, after: int) -> int:
    return (after - before + WRAP_US // 2) % WRAP_US - WRAP_US // 2


class CardClock:
    """Seconds since the first record. They never go back, and depend on no later record."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._stamp_us: int | None = None
        self._t_us = 0
        self._doubted = self._repeats = 0

    @property
    def still(self) -> bool:
        return self._repeats > 1

    def times_s(self, stamps_us: NDArray[np.uint32]) -> NDArray[np.float64]:
        if not len(stamps_us):
            return np.empty(0)
        if self._stamp_us is not None:
            steps_us = np.diff(stamps_us, prepend=np.uint32(self._stamp_us))  # unsigned, so modulo the wrap
            if steps_us.min() > 0 and steps_us.max() <= MAX_TRUSTED_STEP_US:
                times_us = self._t_us + steps_us.cumsum(dtype=np.int64)
                self._stamp_us, self._t_us = int(stamps_us[-1]), int(times_us[-1])
                self._doubted = self._repeats = 0
                return np.asarray(times_us / 1e6)
        return np.array([self._time_us(stamp_us) / 1e6 for stamp_us in stamps_us.tolist()])

    def _time_us(self, stamp_us: int) -> int:
        if self._stamp_us is None:
            self._stamp_us = stamp_us
            return self._t_us
        step_us = _step_us(self._stamp_us, stamp_us)
        if not 0 <= step_us <= MAX_TRUSTED_STEP_US:
            self._doubted += 1
            self._counts["clock_jumps"] += self._doubted == 1
            if self._doubted <= DOUBTED_RECORDS:
                return self._t_us
        self._repeats = self._repeats + 1 if step_us == 0 else 0
        self._counts["clock_still"] += self.still
        self._t_us += STILL_STEP_US if self.still else max(step_us, 0)
        self._stamp_us, self._doubted = stamp_us, 0
        return self._t_us
