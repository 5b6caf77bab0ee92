"""The sliding window: the latest rounds as four views of each pair of nodes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import NEPER_DB, Baseline

GAP_S, GAP_ROUNDS = 2.0, 3  # readings further apart say nothing about motion
MAX_CHANGE_DB = 20.0
MAX_RISE_DB = 2.0  # a body casts no negative shadow, so larger rises count as deviation alone
MAX_ROUNDS = 32  # in a window


class Views(NamedTuple):
    """The first four end in [pair]. Each is zero in an empty room, and NaN where nothing was heard."""

    drop: Floats  # the mean loss against the empty level
    motion: Floats  # the log RMS change against the last second or so
    new_drop: Floats  # the mean loss against the last second or so
    deviation: Floats  # [band, pair]: the log RMS change against the empty level
    change: Floats  # [link, channel]: the mean change itself


class Window:
    """Changes are of the field's amplitude, relative to what a link of that length usually receives.

    They read as dB while they are small. Unlike dB, they do not blow up on a link in a deep fade,
    which any stray echo moves.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._mesh, self._baseline = baseline.mesh, baseline
        self.length = max(1, round(p.WINDOW_S / max(baseline.round_s, p.WINDOW_S / MAX_ROUNDS)))
        self.round_s = baseline.round_s  # the ring's pace of late
        self._gain = NEPER_DB * baseline.fade
        # The bounds are arrays, which NumPy compares twice as fast as it does numbers.
        self._most_nepers = np.log1p(MAX_CHANGE_DB / self._gain)
        self._least = np.full_like(self._gain, -MAX_CHANGE_DB)
        self._empty_deviation = p.QUIET_DB2 + np.nan_to_num(
            self._band_power(baseline.fade * baseline.noise_db)
        )
        self.step_noise_db2 = np.nan_to_num(self._mesh.fold((baseline.fade * baseline.step_db) ** 2))
        # Against an average, a reading has less noise than against another reading.
        self._empty_motion = p.QUIET_DB2 + 2 / 3 * self.step_noise_db2
        self._lately = np.full_like(baseline.level_db, np.nan)
        self._changes: deque[Floats] = deque(maxlen=3 * self.length)
        self._earlier = self._lately.copy()  # the last reading from before the window
        self.now = self._lately.copy()  # the mean change over the window
        self.usual = self._lately.copy()  # the mean change of the last few seconds, before the window
        self._t_s, self._late_s, self._usual_rounds = -math.inf, 0.0, 0

    def take(self, t_s: float, change_db: Floats) -> bool:
        """Adds a round's readings less the empty level. False if it does not follow on from the last."""
        return self.slide(t_s, self.amplitude(change_db))

    def follows(self, t_s: float) -> bool:
        """Whether a round at this time would come without a gap."""
        return t_s - self._t_s <= max(GAP_S, GAP_ROUNDS * self.round_s)

    def slide(self, t_s: float, change: Floats) -> bool:
        """The same as `take`, for the change's amplitude."""
        late, step_s, self._t_s = not self.follows(t_s), t_s - self._t_s, t_s
        # One late round ends a gap. Two alike in a row are a ring that has slowed.
        follows = not late or self._late_s / 1.5 < step_s < 1.5 * self._late_s
        self._late_s = step_s if late else 0.0
        if follows:  # time stamps jitter far more than the ring's pace does
            self.round_s += (step_s - self.round_s) * (1 if late else 0.1)
        else:
            self._changes.clear()
            self._lately[:] = self._earlier[:] = self.usual[:] = np.nan
            self._usual_rounds = 0
        if len(self._changes) >= self.length:
            leaving = self._changes[-self.length]
            np.copyto(self._earlier, leaving, where=np.isfinite(leaving))
            self._lately = _blend(self._lately, leaving, math.exp(-self.round_s / p.LATELY_S))
            self._usual_rounds += 1
            kept = min(math.exp(-self.round_s / p.USUAL_S), 1 - 1 / self._usual_rounds)
            self.usual = _blend(self.usual, leaving, kept)
        self._changes.append(change)
        self.now = mean_heard(list(self._changes)[-self.length :]) if self.length > 1 else change
        return follows

    def amplitude(self, change_db: Floats) -> Floats:
        change: Floats = self._gain * np.exp(np.minimum(change_db / NEPER_DB, self._most_nepers)) - self._gain
        return np.maximum(change, self._least, out=change)

    def shift(self, by_db: Floats) -> None:
        """The empty level has jumped by this much, which must not read as motion."""
        factor = np.exp(-by_db / NEPER_DB)
        for change in (self._lately, self.usual, self._earlier, *self._changes):
            change[:] = (change + self._gain) * factor - self._gain

    def rest_at(self, change_db: Floats) -> None:
        """The room has come to rest, so what went before is of no more use."""
        self.usual = _blend(self.usual, self.amplitude(change_db), 0)

    def step(self) -> Floats | None:
        """The change over two windows, or over one round of a slow ring."""
        lag = self._lag()
        if not (before := list(self._changes)[: -min(lag, max(len(self._changes) - self.length, 1))]):
            return None
        then = mean_heard(before[-self.length :])
        # A sender that is slower than the rounds is compared with its own last reading.
        return self.now - np.where(np.isnan(then), self._earlier, then)

    def next_step(self, change: Floats) -> Floats:
        """What a round with this amplitude would bring to the step."""
        return change - self._changes[-min(self._lag(), len(self._changes))]

    def _lag(self) -> int:
        return self.length * (2 if self.round_s * self.length < 1.5 * p.WINDOW_S else 1)

    def views(self, at_rest: Floats | float = 0.0, mean: Floats | None = None) -> Views:
        """`at_rest` is the amplitude of all that is known to be there, which the views leave out.

        A longer `mean` takes the window's place in the views that show a body.
        """
        fold, power = self._mesh.fold, self._baseline.power_channels
        now, new = (self.now if mean is None else mean) - at_rest, self.now - self._lately
        return Views(
            drop=np.maximum(-fold(now[:, power]), -MAX_RISE_DB),
            motion=np.log((p.QUIET_DB2 + fold(new**2)) / self._empty_motion) / 2,
            new_drop=np.maximum(-fold(new[:, power]), -MAX_RISE_DB),
            deviation=np.log((p.QUIET_DB2 + self._band_power(now)) / self._empty_deviation) / 2,
            change=now,
        )

    def _band_power(self, change: Floats) -> Floats:
        return np.array([self._mesh.fold(change[:, band] ** 2) for band in self._baseline.bands])


def _blend(mean: Floats, new: Floats, kept: float) -> Floats:
    blended = mean - new
    blended *= kept
    blended += new
    return np.fmax(new, mean, out=blended, where=np.isnan(blended))


def mean_heard(changes: list[Floats]) -> Floats:
    """The mean over rounds of what was heard, and NaN for what never was."""
    if len(changes) == 1:
        return changes[0]
    heard = np.isfinite(changes)
    count = heard.sum(axis=0, dtype=np.float32)
    mean: Floats = np.where(heard, changes, 0).sum(axis=0) / np.where(count > 0, count, np.nan)
    return mean
