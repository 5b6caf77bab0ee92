"""Rounds too close to the background to change any answer. They are gathered, and weighed as their mean."""

import math

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline

LULL_S = 2.0  # the longest that rounds are gathered for


class Lull:
    """A mean of logarithms is at most the logarithm of the mean, so sums of squares bound a round's tests."""

    def __init__(self, baseline: Baseline) -> None:
        known = np.isfinite(baseline.level_db)
        noise_db2, step_db2 = (
            (baseline.fade * each)[known] ** 2 for each in (baseline.noise_db, baseline.step_db)
        )
        self._stir_db2 = _power_db2(p.STIR, step_db2)
        # A round has the power of a lasting change, and noise besides. Half of the usual noise is counted on.
        self._change_db2 = _power_db2(p.CHANGE, noise_db2 / 2) + float(noise_db2.mean()) / 2
        self._left_db: list[Floats] = []

    def __len__(self) -> int:
        return len(self._left_db)

    def admits(self, left: Floats, step: Floats) -> bool:
        """The round's amplitudes less the background, and less the round that motion is taken against."""
        return _is_below(step, self._stir_db2) and _is_below(left, self._change_db2)

    def gather(self, left_db: Floats) -> None:
        self._left_db.append(left_db)

    def end(self) -> list[Floats]:
        gathered, self._left_db = self._left_db, []
        return gathered


def _is_below(amplitudes: Floats, power_db2: float) -> bool:
    heard = amplitudes[np.isfinite(amplitudes)]
    return float(heard.dot(heard)) < power_db2 * heard.size


def _power_db2(nepers: float, noise_db2: Floats) -> float:
    """The least mean power that can lie so far above this noise."""
    return math.exp(2 * nepers + float(np.log(p.QUIET_DB2 + noise_db2).mean())) - p.QUIET_DB2
