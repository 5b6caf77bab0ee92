"""Sources that save their data up: how long their silences are, and when their rounds were measured."""

import math

BURST_S = 0.25  # the reads within this time are one burst
MAX_HELD_S = 60.0
MIN_HELD_S, MIN_HELD_ROUNDS = 1.5, 3  # less is only jitter
SILENT_AFTER_BURSTS = 3


class Bursts:
    """A burst that holds five seconds of data tells that the next is about five seconds away."""

    def __init__(self) -> None:
        self._began_s = -math.inf
        self._held_s = self._held_before_s = 0.0

    def note(self, t_s: float, held_s: float) -> None:
        """Data that took `held_s` to measure has arrived at `t_s`."""
        if t_s - self._began_s > BURST_S:
            self._began_s, self._held_before_s, self._held_s = t_s, self._held_s, 0.0
        self._held_s += held_s

    @property
    def patience_s(self) -> float:
        return SILENT_AFTER_BURSTS * min(max(self._held_s, self._held_before_s), MAX_HELD_S)


class RoundBursts(Bursts):
    """A ring's rounds have the time of their arrival, which is the same for all of a burst."""

    def __init__(self, round_s: float) -> None:
        super().__init__()
        self._round_s = round_s
        self._late = False
        self._placed_s = -math.inf

    def place(self, t_s: float) -> float:
        """Notes a round, and gives its likely time. A burst is taken to hold as much as the one before."""
        if (wait_s := t_s - self._began_s) > BURST_S:
            saves_up = self._held_s > max(MIN_HELD_S, MIN_HELD_ROUNDS * self._round_s)
            self._late = saves_up and MIN_HELD_S < wait_s <= self.patience_s
            if self._late:
                self._placed_s = max(self._placed_s, t_s - self._held_s)
        self.note(t_s, self._round_s)
        self._placed_s = min(t_s, self._placed_s + self._round_s) if self._late else t_s
        return self._placed_s
