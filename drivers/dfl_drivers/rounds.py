"""The round: what every driver delivers."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Round:
    """One reading of every link on every channel.

    `level_db` is [link, channel], with NaN for "not heard". A ring's links are in the order of
    `ring_links`. `channels` holds one key for each column.
    """

    t_s: float
    channels: tuple[str, ...]
    level_db: NDArray[np.float32]


class RoundDecoder(Protocol):
    """Timed bytes in, rounds out, with no I/O and no clock. Bad bytes are counted, never raised."""

    def feed(self, t_s: float, data: bytes, stream: int = 0) -> list[Round]: ...

    def tick(self, t_s: float) -> list[Round]:
        """Closes a round whose time is up."""

    def reset(self, stream: int = 0) -> None:
        """The input was reopened."""

    def counters(self) -> dict[str, int]:
        """`bytes`, `packets`, and each cause of loss that has occurred."""

    def due_s(self) -> float:
        """Until this time, a lack of rounds is explained by a logger that saves its data up."""

    def heard_slots(self) -> set[int]:
        """The nodes that are live now."""


def ring_links(nodes: int) -> NDArray[np.intp]:
    """The [link, (sender, receiver)] slots of a ring: by sender, then by receiver."""
    return np.argwhere(~np.eye(nodes, dtype=bool))
