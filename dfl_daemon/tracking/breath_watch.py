"""Keeps the last half minute of each CSI link, and says once a second what it tells of breathing."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.reconstruction.window import GAP_S, mean_heard
from dfl_daemon.tracking.rhythm import SAMPLE_S, SAMPLES, find_rhythm, restlessness

BLOCKS = 5  # of each spectrum; a body changes neighbouring subcarriers alike
JUDGED_EVERY = 4  # samples
# On links that only wander, slow rhythms come by chance more easily than quick ones, which repeat more often.
CHANCE_CLARITY, CHANCE_CLARITY_PER_S = 0.5, 0.017
NATS_PER_CLARITY = 30.0
GLANCE_SAMPLES = 10  # the least that can show a link to be at rest
RESTLESS = 3.0  # times the noise's power


class Breath(NamedTuple):
    nats: float  # of a whole window, for someone's breathing
    weight: float  # the share of that window which is new
    per_min: float
    clarity: Floats  # [link]

    @property
    def new_s(self) -> float:
        return self.weight * SAMPLES * SAMPLE_S


class BreathWatch:
    def __init__(self, baseline: Baseline) -> None:
        blocks = [block for run in baseline.spectra for block in np.array_split(run, BLOCKS)]
        blocks.append(np.flatnonzero(baseline.power_channels))
        self._blocks = np.zeros((len(baseline.channels), len(blocks)), np.float32)
        for feature, columns in enumerate(blocks):
            self._blocks[columns, feature] = 1
        self._samples: deque[Floats] = deque(maxlen=SAMPLES)
        self._gathered: list[Floats] = []
        self._number, self._new = -math.inf, 0
        self.calm = False  # since the window began, the links have been seen at rest, or judged

    @property
    def full(self) -> bool:
        return len(self._samples) == SAMPLES

    def take(self, t_s: float, change_db: Floats) -> None:
        """`change_db` is the round less a level that never moves."""
        number = t_s // SAMPLE_S
        if (steps := number - self._number) > GAP_S / SAMPLE_S:
            self._samples.clear()
            self._gathered, self._new, self.calm = [], 0, False
        elif steps > 0:
            sample = mean_heard(self._gathered)
            self._samples.extend([sample, *[sample * np.nan] * int(steps - 1)])
            self._gathered, self._new = [], self._new + int(steps)
            if not self.calm and len(self._samples) >= GLANCE_SAMPLES:
                self.calm = self.full or restlessness(self._series_db()) < RESTLESS
        heard = np.isfinite(change_db)
        count = heard @ self._blocks
        self._gathered.append(np.where(heard, change_db, 0) @ self._blocks / np.where(count, count, np.nan))
        self._number = number

    def maybe_breath(self) -> Breath | None:
        if not self.full or self._new < JUDGED_EVERY:
            return None
        weight, self._new = min(self._new / SAMPLES, 1), 0
        clarity, period_s = find_rhythm(self._series_db())
        nats = NATS_PER_CLARITY * (clarity - CHANCE_CLARITY - CHANCE_CLARITY_PER_S * period_s)
        # Each further link is one more try at a rhythm by chance.
        best = float(np.clip(nats.max() - math.log(len(nats)), -p.ROUND_NATS, 2 * p.ROUND_NATS))
        return Breath(best, weight, 60 / float(period_s[nats.argmax()]), clarity)

    def _series_db(self) -> Floats:
        return np.stack(self._samples, axis=2)
