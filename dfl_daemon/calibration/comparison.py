"""Whether the baseline covers the data that comes, and if not, what differs."""

import math
from functools import lru_cache

import numpy as np

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import on_channels
from dfl_drivers.channels import describe
from dfl_drivers.rounds import Round

# Shares of the readings that have a level in the baseline, each with the time over which it is taken.
MISMATCH_BELOW, MISMATCH_S = 0.4, 1.0
INCOMPLETE_BELOW, INCOMPLETE_S = 0.8, 8.0
RECOVERY = 1.1  # so that a share at the edge does not flicker


def maybe_lacking(baseline: Baseline) -> str | None:
    if not (nodes := baseline.mesh.ids_of(baseline.lacking_nodes)):
        return None
    return (
        f"the baseline lacks node {', '.join(map(str, nodes))}, so people there can be missed: "
        "switch them on, and run `dfl calibrate`"
    )


class _Shortfall:
    """Holds a description for as long as a running share stays low."""

    def __init__(self, below: float, span_s: float) -> None:
        self._below, self._span_s = below, span_s
        self._known = self._heard = self._watched_s = 0.0
        self.text: str | None = None

    def begins(self, dt_s: float, known: int, heard: int) -> bool:
        kept = math.exp(-dt_s / self._span_s)
        self._known, self._heard = kept * self._known + known, kept * self._heard + heard
        self._watched_s += dt_s
        if self._known >= RECOVERY * self._below * self._heard:
            self.text = None
        low = self._known < self._below * self._heard and known < self._below * heard
        return low and not self.text and self._watched_s >= self._span_s / 2


class BaselineCheck:
    """With a `mismatch`, the baseline is of no use. One that is `incomplete` still serves in part."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._lacking = baseline, maybe_lacking(baseline)
        self._known = lru_cache(maxsize=16)(self._known_on)
        self._mismatch = _Shortfall(MISMATCH_BELOW, MISMATCH_S)
        self._incomplete = _Shortfall(INCOMPLETE_BELOW, INCOMPLETE_S)
        self._t_s = math.inf

    @property
    def mismatch(self) -> str | None:
        return self._mismatch.text

    @property
    def incomplete(self) -> str | None:
        return self._lacking or self._incomplete.text

    def take(self, round_: Round) -> None:
        dt_s, self._t_s = max(0.0, round_.t_s - self._t_s), round_.t_s
        heard = np.isfinite(round_.level_db)
        known = heard & self._known(round_.channels)
        counts = int(np.count_nonzero(known)), int(np.count_nonzero(heard))
        for shortfall in (self._mismatch, self._incomplete):
            if shortfall.begins(dt_s, *counts):
                shortfall.text = self._difference(round_.channels, heard & ~known)
        if self.mismatch:  # which, once it is over, says nothing of what follows
            self._incomplete = _Shortfall(INCOMPLETE_BELOW, INCOMPLETE_S)

    def _known_on(self, channels: tuple[str, ...]) -> Bools:
        levels = Round(0.0, self._baseline.channels, self._baseline.level_db.astype(np.float32))
        return np.isfinite(on_channels(levels, channels))

    def _difference(self, channels: tuple[str, ...], unknown: Bools) -> str:
        mesh, links = self._baseline.mesh, unknown.any(axis=1)
        had = np.isfinite(self._baseline.level_db[links])
        if had.any(axis=1).mean() < 0.5:
            nodes = [mesh.node_ids[slot] for slot in np.unique(mesh.links[links][~had.any(axis=1)])]
            return (
                f"the baseline lacks links that are heard now, of node {', '.join(map(str, nodes))}: "
                "run `dfl calibrate`"
            )
        now, then = _words(channels, unknown), _words(self._baseline.channels, had)
        return f"the data has {now}, and the baseline has {then}: set the radios back, or run `dfl calibrate`"


def _words(channels: tuple[str, ...], readings: Bools) -> str:
    return describe(channels[column] for column in np.flatnonzero(readings.any(axis=0)))
