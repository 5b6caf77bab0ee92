"""Fixed intervals of time, each of whose packets become one round."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.rounds import Round

MAX_CHANNELS = 512

RecordsT = TypeVar("RecordsT")
IntervalT = TypeVar("IntervalT")


class Intervals(ABC, Generic[RecordsT, IntervalT]):
    """A round has the time of its interval's end. An interval with no usable packet gives no round."""

    _open: dict[int, IntervalT]  # by number

    def __init__(self, links: int, rate_hz: float) -> None:
        self._links, self._rate_hz = links, rate_hz
        self._first_open = -math.inf

    def add(self, link: int, times_s: NDArray[np.float64], records: RecordsT) -> None:
        """Times must ascend. A packet that comes too late for its interval joins the first open one."""
        self._add(link, np.maximum(np.floor(times_s * self._rate_hz), self._first_open), records)

    def close_until(self, t_s: float) -> list[Round]:
        self._first_open = max(self._first_open, float(np.floor(t_s * self._rate_hz)))
        ended = sorted(number for number in self._open if number < self._first_open)
        rounds = (self._round((number + 1) / self._rate_hz, self._open.pop(number)) for number in ended)
        return [round_ for round_ in rounds if round_]

    @abstractmethod
    def _add(self, link: int, numbers: NDArray[np.float64], records: RecordsT) -> None:
        """`numbers` has each record's interval."""

    @abstractmethod
    def _round(self, t_s: float, interval: IntervalT) -> Round | None: ...


def runs(numbers: NDArray[np.float64]) -> list[tuple[int, slice]]:
    """Each interval's number, and its packets."""
    edges = [0, *((numbers[1:] != numbers[:-1]).nonzero()[0] + 1).tolist(), len(numbers)]
    return [(int(numbers[start]), slice(start, stop)) for start, stop in pairwise(edges) if stop]
