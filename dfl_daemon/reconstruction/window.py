"""The sliding window: the latest rounds as four views of each pair of nodes."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import NEPER_DB, Baseline

LATELY_S = 1.2
WINDOW_S = 0.2  # a walker moves about a cell in this time
GAP_S = 2.0  # readings further apart say nothing about motion
MAX_CHANGE_DB = 20.0
MAX_RISE_DB = 2.5  # a body casts no negative shadow; larger rises count as deviation alone
STIRRED, STIRRED_PER_DB2 = 0.035, 0.03  # the mean motion, and more for the empty room's own noise
QUIET_DB2 = 3.0  # the logarithms of the views start to climb at about this power


class Views(NamedTuple):
    """The first four end in [pair]. Each is zero in an empty room, and NaN where nothing was heard."""

    drop: Floats  # the mean loss against the baseline
    motion: Floats  # the log RMS change against the last second or so
    new_drop: Floats  # the mean loss against the last second or so
    deviation: Floats  # [band, pair]: the log RMS change against the baseline
    change: Floats  # [link, channel]: the mean change itself
    stirred: bool  # something moves, somewhere
    shifted: bool  # or has moved a little in the last second, as a sleeper does who turns

    def only(self, pairs: Bools, links: Bools) -> "Views":
        drop, motion, new_drop, deviation = (np.where(pairs, view, np.nan) for view in self[:4])
        return Views(
            drop,
            motion,
            new_drop,
            deviation,
            np.where(links[:, None], self.change, np.nan),
            self.stirred,
            self.shifted,
        )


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
        self._empty_step = QUIET_DB2 + np.nan_to_num(self._mesh.fold((baseline.fade * baseline.step_db) ** 2))
        self._stirred_above = STIRRED + STIRRED_PER_DB2 * (self._empty_step.mean() - QUIET_DB2)
        # Against an average, a reading has less noise than against another reading.
        self._empty_motion = QUIET_DB2 + 0.65 * (self._empty_step - QUIET_DB2)
        self._lately = np.full_like(baseline.level_db, np.nan)
        self._lately_share = -math.expm1(-baseline.round_s / LATELY_S)
        self._changes: deque[Floats] = deque(maxlen=2 * self.length)
        self._t_s = -math.inf

    def take(self, t_s: float, change_db: Floats) -> bool:
        """Adds a round's readings less the empty level. False if it does not follow on from the last."""
        follows, self._t_s = t_s - self._t_s <= self._gap_s, t_s
        if not follows:
            self._changes.clear()
            self._lately[:] = np.nan
        if len(self._changes) >= self.length:
            leaving = self._changes[-self.length]
            blended = self._lately + self._lately_share * (leaving - self._lately)
            self._lately = np.where(np.isnan(blended), np.fmax(leaving, self._lately), blended)
        change = self._gain * np.expm1(np.minimum(change_db, 60) / NEPER_DB)
        self._changes.append(np.clip(change, -MAX_CHANGE_DB, MAX_CHANGE_DB))
        return follows

    def views(self) -> Views:
        changes, fold = list(self._changes), self._mesh.fold
        now = mean_heard(changes[-self.length :])
        before = mean_heard(changes[: self.length]) if len(changes) == 2 * self.length else now * np.nan
        step = np.log((QUIET_DB2 + fold((now - before) ** 2)) / self._empty_step) / 2
        new = now - self._lately
        motion = np.log((QUIET_DB2 + fold(new**2)) / self._empty_motion) / 2
        return Views(
            drop=np.maximum(-fold(now[:, self._baseline.power_channels]), -MAX_RISE_DB),
            motion=motion,
            new_drop=np.maximum(-fold(new[:, self._baseline.power_channels]), -MAX_RISE_DB),
            deviation=np.log((QUIET_DB2 + self._band_power(now)) / self._empty_deviation) / 2,
            change=now,
            stirred=mean_of(step) > self._stirred_above,
            shifted=max(mean_of(motion), mean_of(step)) > self._stirred_above,
        )

    def _band_power(self, change: Floats) -> Floats:
        return np.array([self._mesh.fold(change[:, band] ** 2) for band in self._baseline.bands])


def mean_of(view: Floats) -> float:
    heard = view[np.isfinite(view)]
    return float(heard.sum()) / max(heard.size, 1)


def mean_heard(changes: list[Floats]) -> Floats:
    """The mean over rounds of what was heard, and NaN for what never was."""
    if len(changes) == 1:
        return changes[0]
    heard = np.isfinite(changes)
    count = heard.sum(axis=0, dtype=np.float32)
    mean: Floats = np.where(heard, changes, 0).sum(axis=0) / np.where(count > 0, count, np.nan)
    return mean
