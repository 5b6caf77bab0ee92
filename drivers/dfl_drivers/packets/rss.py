"""What an RSS byte means. The paper does not say, so it is a setting."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The radios report -100 to 0 dBm. What lies 10 dB beyond that is a marker or damage.
WEAKEST_DBM, STRONGEST_DBM = -110, 10

_BYTE = np.arange(256, dtype=np.uint8)
_DBM_OF_BYTE = {
    "cc2420": _BYTE.view(np.int8) - 45.0,
    "readrssi": _BYTE - 127.0 - 45.0,
    "dbm": np.where(_BYTE, _BYTE.view(np.int8), np.nan),
    "magnitude": np.where(_BYTE, -1.0 * _BYTE, np.nan),
}


@dataclass(frozen=True)
class RssEncoding:
    name: Literal["cc2420", "readrssi", "dbm", "magnitude"] = "cc2420"
    not_heard: int | None = None  # needed only where the marker would be a possible reading

    @cached_property
    def _table_dbm(self) -> NDArray[np.float32]:
        table = _DBM_OF_BYTE[self.name].astype(np.float32)
        table[(table < WEAKEST_DBM) | (table > STRONGEST_DBM)] = np.nan
        if self.not_heard is not None:
            table[self.not_heard] = np.nan
        return table

    @property
    def marker(self) -> int:
        """The byte that is sent for "not heard"."""
        if self.not_heard is not None:
            return self.not_heard & 0xFF
        return 0 if self.name == "readrssi" else 0x7F

    def decode(self, readings: bytes) -> NDArray[np.float32]:
        """dBm, with NaN for "not heard"."""
        return self._table_dbm.take(np.frombuffer(readings, np.uint8))

    def encode(self, heard_dbm: ArrayLike) -> bytes:
        """The nearest byte to each reading, and the marker for NaN."""
        heard = np.asarray(heard_dbm, dtype=float)
        error_db = np.nan_to_num(np.abs(heard[:, None] - self._table_dbm), nan=np.inf)
        return np.where(np.isnan(heard), self.marker, error_db.argmin(axis=1)).astype(np.uint8).tobytes()


CC2420 = RssEncoding("cc2420")
DBM = RssEncoding("dbm")
