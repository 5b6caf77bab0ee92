"""The estimator for too few links to give a position: presence and motion only."""

import math
from collections import deque

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.drift import Drift, Follower
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction.window import GAP_S, WINDOW_S
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.census import UNEXPLAINED_PATIENCE_S
from dfl_daemon.tracking.estimate import Estimate
from dfl_daemon.tracking.people import DECIDE_S
from dfl_drivers.rounds import Round

SMOOTH_S = 0.5
MIN_READINGS = 30  # behind each decision, so that one channel's noise cannot make it
MIN_NOISE_DB, MIN_CSI_NOISE_DB = 0.5, 0.1
START_RATIO, KEEP_RATIO = 3.0, 2.2  # the RMS change in a moment, over the empty room's
HOLD_RATIO = 5.0  # the RMS distance from the empty level, over the empty room's
CAPS = 3 * np.array([[START_RATIO], [HOLD_RATIO]]) ** 2  # so that one wild round is not enough
LINGER_S = 3.0


class LoneLinks:
    """Motion starts a presence. The distance from the baseline drifts by itself, so it only holds one."""

    def __init__(self, settings: ReconstructionSettings, calibration: Calibration) -> None:
        self._baseline = baseline = calibration.baseline
        self.grid = Grid.around(baseline.mesh.nodes_m, settings.cell_m or CELL_M)
        self._follower = Follower(baseline, calibration.drift)
        floor_db = np.where(baseline.power_channels, MIN_NOISE_DB, MIN_CSI_NOISE_DB)
        self._empty_db = np.fmax([baseline.step_db, baseline.noise_db], floor_db)
        round_s = max(baseline.round_s, WINDOW_S / 32)
        self._changes: deque[Floats] = deque(maxlen=1 + max(1, round(WINDOW_S / round_s)))
        self._smooth_rounds = max(SMOOTH_S / round_s, MIN_READINGS / len(baseline.channels), 4)
        self._powers = np.ones((2, len(baseline.level_db)))  # of the step and the distance, for each link
        self._t_s = self._since_s = self._moved_s = -math.inf
        self._motion = False
        # Someone held before a restart is held after it, if the links still show them.
        self._present = self._recalled = bool(calibration.drift and len(calibration.drift.resting_m))

    def take(self, round_: Round) -> None:
        if round_.t_s - self._t_s > GAP_S + self._baseline.round_s:
            self._changes.clear()
            self._since_s = round_.t_s
        self._t_s = round_.t_s
        change_db = self._follower.take(round_)
        self._changes.append(change_db)
        ratios = np.array([change_db - self._changes[0], change_db]) / self._empty_db
        heard = np.isfinite(ratios)
        power = np.where(heard, ratios**2, 0).sum(axis=2) / np.maximum(heard.sum(axis=2), 1)
        self._powers += heard.any(axis=2) * (np.minimum(power, CAPS) - self._powers) / self._smooth_rounds
        step, distance = np.sqrt((self._powers * np.isfinite(self._changes).any(axis=(0, 2))).max(axis=1))
        self._motion = bool(step > (KEEP_RATIO if self._motion else START_RATIO))
        if self._recalled:  # with no lingering: the first answer rests on the links alone
            self._moved_s, self._recalled = round_.t_s - LINGER_S, False
            self._powers[1] = np.minimum(power, CAPS)[1]
            distance = np.sqrt(self._powers[1].max())
        if self._motion:
            self._moved_s = round_.t_s
        still_s = round_.t_s - self._moved_s
        held = self._present and bool(distance > HOLD_RATIO) and still_s < UNEXPLAINED_PATIENCE_S
        self._present = still_s < LINGER_S or held

    def solve(self) -> Estimate:
        live = np.isfinite(self._baseline.mesh.fold(np.hstack(self._changes)))
        if not live.any() or (not self._motion and self._t_s - self._since_s < DECIDE_S):
            return Estimate(self._t_s, live_pairs=live)
        if step_s := self._follower.maybe_average(self._t_s):
            self._follower.follow(step_s, live & (not self._present), empty=True)
        count, stale = None if self._present else 0, self._follower.stale
        return Estimate(self._t_s, self._present, self._motion, count, live_pairs=live, baseline_stale=stale)

    def clear(self) -> None:
        self._moved_s, self._present, self._recalled = -math.inf, False, False

    def drift(self) -> Drift:
        return self._follower.drift(np.full((int(self._present), 2), np.nan))
