"""When a ring's port is worth reading. No I/O and no clock."""

import math
from collections import deque

ROUNDS = 8  # the quickest of so many is what the next may be
EARLY = 0.12  # the share of that round for which each packet is read as it comes
MAX_PAUSE_S = 0.2  # the system's buffer holds far more


class Pace:
    """Nothing is known before a round's last packet, and waking for each costs more than all the rest."""

    def __init__(self, timeout_s: float) -> None:
        """`timeout_s` is the silence that ends a round. Zero is for a source that is no ring."""
        self._most_s = min(MAX_PAUSE_S, timeout_s / 2)
        self._lengths_s = deque([0.0] * ROUNDS, maxlen=ROUNDS)
        self._ended_s = self._due_s = -math.inf

    def note_round(self, t_s: float) -> None:
        self._lengths_s.append(t_s - self._ended_s)
        self._ended_s, self._due_s = t_s, t_s + (1 - EARLY) * min(self._lengths_s)

    def pause_s(self, t_s: float) -> float:
        """How long the reader may sleep after a read at this time."""
        return min(max(self._due_s - t_s, 0.0), self._most_s)
