"""The round: what every driver delivers."""

from dataclasses import dataclass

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


def ring_links(nodes: int) -> NDArray[np.intp]:
    """The [link, (sender, receiver)] slots of a ring: by sender, then by receiver."""
    return np.argwhere(~np.eye(nodes, dtype=bool))
