"""What the driver of a CSI radio provides."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.csi.intervals import Intervals


class Records(Protocol):
    @property
    def stamps_us(self) -> NDArray[np.uint32]: ...

    @property
    def frames(self) -> NDArray[np.void]:
        """The sender's `address`, and a `check` that is the same at all who received that packet."""

    def __len__(self) -> int: ...

    def __getitem__(self, which: NDArray[np.bool_]) -> Self: ...


class RecordDecoder(Protocol):
    def feed(self, data: bytes, *, final: bool = False, eager: bool = False) -> Records:
        """`final` marks a file's end. `eager` asks for each record as soon as it is whole."""


@dataclass(frozen=True)
class Radio:
    decoder: Callable[[Counter[str]], RecordDecoder]
    intervals: Callable[[int, float], Intervals[Any, Any]]
    lag_s: float  # for which a live receiver is awaited, until its own bursts show more
    # The advice for a saved log that has none of these.
    no_records: str
    no_sender: str
    no_shared_frames: str
    take_note: Callable[[bytes, Counter[str]], bytes] = lambda data, _: data  # of what a live input removed
