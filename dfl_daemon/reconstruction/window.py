"""The sliding window: the latest rounds as three views of each pair of nodes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import NEPER_DB, Baseline

WINDOW_S = 0.2  # a walker moves about a cell in this time
GAP_S = 2.0  # readings further apart say nothing about motion
MAX_CHANGE_DB = 20.0
MAX_RISE_DB = 2.5  # a body casts no negative shadow; larger rises count as deviation alone
QUIET_DB2 = 3.0  # the logarithms of the views start to climb at about this power


class Views(NamedTuple):
    """The first three end in [pair]. Each is zero in an empty room, and NaN where nothing was heard."""

    drop: Floats  # the mean loss against the baseline
    motion: Floats  # the log RMS change against the window before
    deviation: Floats  # [band, pair]: the log RMS change against the baseline
    change: Floats  # [link, channel]: the mean change itself

    def only(self, pairs: Bools, links: Bools) -> "Views":
        drop, motion, deviation = (np.where(pairs, view, np.nan) for view in self[:3])
        return Views(drop, motion, deviation, np.where(links[:, None], self.change, np.nan))


class Window:
    """Changes are of the field's amplitude, relative to what a link of that length usually receives.

    They read as dB while they are small. Unlike dB, they do not blow up on a link in a deep fade,
    which any stray echo moves.
    """

    def __init__(self, baseline: Baseline) -> None:
        self._mesh, self._baseline = baseline.mesh, baseline
        self.length = max(1, round(WINDOW_S / max(baseline.round_s, WINDOW_S / 32)))
        self._gap_s = max(GAP_S, 3 * baseline.round_s)
        self._gain = NEPER_DB * baseline.fade
        self._empty_deviation = QUIET_DB2 + np.nan_to_num(self._band_power(baseline.fade * baseline.noise_db))
        self._empty_motion = QUIET_DB2 + np.nan_to_num(
            self._mesh.fold((baseline.fade * baseline.step_db) ** 2)
        )
        self._changes: deque[Floats] = deque(maxlen=2 * self.length)
        self._t_s = -math.inf

    def take(self, t_s: float, change_db: Floats) -> bool:
        """Adds a round's readings less the empty level. False if it does not follow on from the last."""
        follows, self._t_s = t_s - self._t_s <= self._gap_s, t_s
        if not follows:
            self._changes.clear()
        change = self._gain * np.expm1(np.minimum(change_db, 60) / NEPER_DB)
        self._changes.append(np.clip(change, -MAX_CHANGE_DB, MAX_CHANGE_DB))
        return follows

    def views(self) -> Views:
        changes, fold = list(self._changes), self._mesh.fold
        now = mean_heard(changes[-self.length :])
        before = mean_heard(changes[: self.length]) if len(changes) == 2 * self.length else now * np.nan
        return Views(
            drop=np.maximum(-fold(now[:, self._baseline.power_channels]), -MAX_RISE_DB),
            motion=np.log((QUIET_DB2 + fold((now - before) ** 2)) / self._empty_motion) / 2,
            deviation=np.log((QUIET_DB2 + self._band_power(now)) / self._empty_deviation) / 2,
            change=now,
        )

    def _band_power(self, change: Floats) -> Floats:
        return np.array([self._mesh.fold(change[:, band] ** 2) for band in self._baseline.bands])


def mean_heard(changes: list[Floats]) -> Floats:
    """The mean over rounds of what was heard, and NaN for what never was."""
    if len(changes) == 1:
        return changes[0]
    heard = np.isfinite(changes)
    count = heard.sum(axis=0, dtype=np.float32)
    mean: Floats = np.where(heard, changes, 0).sum(axis=0) / np.where(count > 0, count, np.nan)
    return mean
