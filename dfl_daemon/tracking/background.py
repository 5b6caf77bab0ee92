"""The room without its walkers: the empty level, and the sum of the signatures of all that is at rest."""

import math
from collections.abc import Sequence

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.reconstruction.window import Window

FAR_GONE_DB = 6.0  # on the typical link; the baseline's weights are then of little use


class Background:
    """Arrays are [link, channel]. A change is a reading less the empty level."""

    def __init__(self, baseline: Baseline, window: Window, offset_db: Floats | None) -> None:
        self._baseline, self._window = baseline, window
        self._zeros = np.zeros_like(baseline.level_db)
        self.offset_db = self._zeros if offset_db is None else offset_db  # of the empty level
        self.at_rest_db = self.at_rest = self._zeros  # in dB, and as the window has it
        self._total_db = self._weight = self._zeros
        self.rounds = 0  # since the mean began
        self._expect()

    @property
    def mean_db(self) -> Floats:
        """The mean change of the last quiet moments, or NaN for a link not heard in them."""
        mean_db: Floats = self._total_db / np.where(self._weight > 0.2, self._weight, np.nan)
        return mean_db

    @property
    def unexplained_db(self) -> Floats:
        return self.mean_db - self.at_rest_db

    @property
    def stale(self) -> bool:
        far = np.count_nonzero(np.abs(self.offset_db) > FAR_GONE_DB)
        return bool(far > np.count_nonzero(np.isfinite(self._baseline.level_db)) / 2)

    def average(self, change_db: Floats, round_s: float, rounds: int = 1) -> None:
        """The change may be the mean of several rounds."""
        kept = math.exp(-round_s / p.SETTLE_S)
        heard, weight = np.isfinite(change_db), np.float32(sum(kept**age for age in range(rounds)))
        self._total_db = kept**rounds * self._total_db + np.where(heard, change_db, 0) * weight
        self._weight = kept**rounds * self._weight + heard * weight
        self.rounds += rounds

    def restart_average(self) -> None:
        self._total_db, self._weight, self.rounds = self._zeros, self._zeros, 0

    def follow(self, left_db: Floats, share: float) -> None:
        """Moves the empty level this share of the way to the readings, but never by a leap."""
        capped_db = np.minimum(np.maximum(left_db, -p.FAULT_DB), p.FAULT_DB)
        self._move(np.where(np.isnan(left_db), 0, capped_db) * np.float32(min(share, 1)))

    def absorb(self, change_db: Floats) -> None:
        """Takes a change that belongs to no body into the empty level, at once."""
        self._move(change_db := np.nan_to_num(change_db))
        self._window.shift(change_db)

    def hold(self, signatures_db: Sequence[Floats]) -> None:
        self.at_rest_db = sum((np.where(np.isnan(each), 0, each) for each in signatures_db), self._zeros)
        at_rest = self._window.amplitude(self.at_rest_db)
        self.at_rest = np.where(np.isnan(at_rest), 0, at_rest)
        self._expect()

    def shares(self, signatures_db: Sequence[Floats], change_db: Floats) -> tuple[Floats, Floats]:
        """How much of each signature is in the change, and how much of it the heard links could show.

        Each reading has a bounded say, so that neither a passer-by nor one odd link can decide.
        """
        each_db = np.array(signatures_db)
        each_db[np.isnan(each_db)] = 0
        total_db, span_db = each_db.sum(axis=0), np.abs(each_db).sum(axis=0)
        power = np.fmax(self._window.amplitude(np.copysign(span_db, total_db)) ** 2, 0)
        weight = (power / (1 + power / (4 * p.QUIET_DB2)) / (span_db**2 + 1e-6)).ravel()
        heard = np.isfinite(change_db)
        left_db = np.where(heard, change_db - total_db, 0).clip(-1.5 * span_db, 1.5 * span_db)
        each_db = each_db.reshape(len(each_db), -1).astype(float)
        weighted = each_db * (weight * heard.ravel())
        gram, whole = weighted @ each_db.T, each_db**2 @ weight + 1e-6
        shares = 1 + np.linalg.solve(gram + np.diag(0.01 * whole), weighted @ left_db.ravel())
        return shares, gram.diagonal() / whole

    def _move(self, by_db: Floats) -> None:
        self.offset_db = self.offset_db + by_db
        self._total_db = self._total_db - by_db * self._weight
        self._expect()

    def _expect(self) -> None:
        self.expected_db: Floats = self._baseline.level_db + self.offset_db + self.at_rest_db
