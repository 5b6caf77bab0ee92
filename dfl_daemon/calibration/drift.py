"""What the estimator has added to a baseline since it was taken, and how it follows the room."""

import math
from dataclasses import dataclass, field

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import on_channels
from dfl_drivers.rounds import Round

STEP_S = 0.5
RECENT_S = 1.5
LASTING_S = 20.0
EMPTY_S, EMPTY_DB_PER_S = 15.0, 0.2  # how fast the level follows an empty room
OCCUPIED_S, OCCUPIED_DB_PER_S = 120.0, 0.005  # and the links that are far from everyone in it
STALE_DB = 1.5  # on the typical link; a person changes it by less
FAR_GONE_DB = 6.0


def _nowhere() -> Floats:
    return np.zeros((0, 2))


@dataclass(frozen=True, eq=False)
class Drift:
    baseline_unix_s: float  # names the baseline that this belongs to
    offset_db: Floats  # [link, channel], added to the baseline's level
    # What a restart could not tell apart, as [spot, (x, y)]. NaN is someone with no position.
    resting_m: Floats = field(default_factory=_nowhere)
    furniture_m: Floats = field(default_factory=_nowhere)


class Follower:
    """Keeps the empty level up to date, on the links that it is told nobody is on."""

    def __init__(self, baseline: Baseline, drift: Drift | None) -> None:
        self._baseline = baseline
        self._offset_db = drift.offset_db if drift else np.zeros_like(baseline.level_db)
        self._total_db, self._count = np.zeros((2, *baseline.level_db.shape), np.float32)
        self._recent_db, self._lasting_db = np.full((2, *baseline.level_db.shape), np.nan, np.float32)
        self._stepped_s, self._age_s = -math.inf, 0.0
        self.stale = False

    def take(self, round_: Round) -> Floats:
        """The readings less the empty level."""
        raw_db = on_channels(round_, self._baseline.channels) - self._baseline.level_db
        heard = np.isfinite(raw_db)
        np.add(self._total_db, raw_db, out=self._total_db, where=heard)
        self._count += heard
        return raw_db - self._offset_db

    def drift(self, *spots_m: Floats) -> Drift:
        return Drift(self._baseline.taken_unix_s, self._offset_db, *spots_m)

    def maybe_average(self, t_s: float) -> float | None:
        """Takes the latest rounds into the averages, if a step's worth has come. Gives the step's length."""
        if t_s - self._stepped_s < STEP_S:
            return None
        dt_s, self._stepped_s = min(t_s - self._stepped_s, STEP_S + self._baseline.round_s), t_s
        self._age_s += dt_s
        heard = self._count > 0
        mean_db = self._total_db / np.maximum(self._count, 1)
        for average_db, span_s in ((self._recent_db, RECENT_S), (self._lasting_db, LASTING_S)):
            blended_db = average_db + min(1.0, dt_s / min(span_s, self._age_s)) * (mean_db - average_db)
            np.copyto(average_db, np.where(np.isnan(average_db), mean_db, blended_db), where=heard)
        self._total_db[:] = self._count[:] = 0
        return dt_s

    def recent_change_db(self) -> Floats:
        """The RMS change of each pair over the last moments."""
        return np.sqrt(self._baseline.mesh.fold((self._recent_db - self._offset_db) ** 2))

    def follow(self, dt_s: float, free_pairs: Bools, empty: bool) -> None:
        span_s, db_per_s = (EMPTY_S, EMPTY_DB_PER_S) if empty else (OCCUPIED_S, OCCUPIED_DB_PER_S)
        free = free_pairs[self._baseline.mesh.pair_of_link, None] & np.isfinite(self._recent_db)
        rate = np.clip((self._recent_db - self._offset_db) / span_s, -db_per_s, db_per_s)
        self._offset_db = self._offset_db + np.where(free, rate * np.float32(dt_s), 0)
        # Shares stand in for medians, which cost ten times as much.
        beyond = np.abs(self._lasting_db - self._offset_db) > STALE_DB * (0.7 if self.stale else 1)
        beyond |= np.abs(self._offset_db) > FAR_GONE_DB
        judged = int(free.sum())
        self.stale = self._age_s > 2 * RECENT_S and int((beyond & free).sum()) > max(judged / 2, 5)
