"""Changes with shapes that no body gives: of all links at once, of one direction, or of one pair alone."""

import math

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.tracking.estimate import Disturbance

MIN_LINKS = 3  # of a node that must be off, to tell its fault from a body
MAX_REPORTED = 16


class Disturbances:
    def __init__(self, baseline: Baseline) -> None:
        self._mesh = mesh = baseline.mesh
        self._power = baseline.power_channels
        nodes = len(mesh.node_ids)
        link_at = np.full((nodes, nodes), -1)
        link_at[tuple(mesh.links.T)] = np.arange(len(mesh.links))
        back = link_at[tuple(mesh.links.T[::-1])]
        self._back = np.where(back < 0, np.arange(len(back)), back)
        self._ends = (mesh.links + np.array([0, nodes])).T  # senders first, and then receivers
        self._lopsided_s = np.full(2 * nodes, -math.inf)  # when each last was
        self._latest_s, self.common_db = -math.inf, 0.0
        self._pair_db2 = np.zeros(len(mesh.pairs))
        self._odd_db2 = 2 * (p.QUIET_DB2 + 2 * mesh.fold((baseline.fade * baseline.noise_db) ** 2))
        self._seen_s: dict[Disturbance, float] = {}

    def remove(self, t_s: float, left_db: Floats) -> Floats:
        """What the background leaves over, less its common part and without a lopsided node's links."""
        power_db = left_db if self._power.all() else left_db[:, self._power]
        heard_db = power_db[np.isfinite(power_db)]
        if not heard_db.size:
            return left_db
        # A clipped mean is finer than the median of whole dB.
        heard_db.partition(middle := heard_db.size // 2)
        near_db = np.minimum(
            np.maximum(heard_db, heard_db[middle] - p.FAULT_DB), heard_db[middle] + p.FAULT_DB
        )
        self.common_db = float(near_db.sum()) / near_db.size
        left_db = left_db - np.float32(self.common_db) * self._power

        # A body changes both directions of a pair alike.
        size_db = np.abs(left_db)
        excess_db = size_db - 2 * size_db[self._back]
        if np.count_nonzero(odd := excess_db > p.FAULT_DB) >= MIN_LINKS:
            hits, tries = self._of_ends(odd), self._of_ends(np.isfinite(excess_db))
            if (lopsided := hits >= np.maximum(MIN_LINKS, tries / 2)).any():
                self._lopsided_s[lopsided] = self._latest_s = t_s
        if t_s - self._latest_s < p.LATELY_S:
            left_db[(t_s - self._lopsided_s < p.LATELY_S)[self._ends].any(axis=0)] = np.nan
        return left_db

    def note(self, t_s: float, dt_s: float, left: Floats, anyone: bool) -> None:
        """For each round without motion, in which no walker can be the cause. `left` is the window's."""
        ids, found = self._mesh.node_ids, []
        if abs(self.common_db) > p.FAULT_DB / 2:
            found.append(Disturbance("all_links"))
        if self._latest_s == t_s:
            for end in np.flatnonzero(self._lopsided_s == t_s).tolist():
                found.append(Disturbance("sender" if end < len(ids) else "receiver", (ids[end % len(ids)],)))
        if not anyone:
            power_db2 = np.fmax(self._mesh.fold(left**2), 0)
            self._pair_db2 += (power_db2 - self._pair_db2) * min(dt_s / (2 * p.SETTLE_S), 0.2)
            lopsided = (t_s - self._lopsided_s < p.REST_S).reshape(2, -1).any(axis=0)
            odd = np.flatnonzero((self._pair_db2 > self._odd_db2) & (self._mesh.incidence @ lopsided == 0))
            if 0 < len(odd) < len(ids) / 2:  # more are a changed room
                found += [Disturbance("pair", (ids[a], ids[b])) for a, b in self._mesh.pairs[odd].tolist()]
        self._seen_s.update(dict.fromkeys(found, t_s))

    def recent(self, t_s: float) -> tuple[Disturbance, ...]:
        self._seen_s = {each: seen_s for each, seen_s in self._seen_s.items() if t_s - seen_s < p.REST_S}
        return tuple(self._seen_s)[:MAX_REPORTED]

    def _of_ends(self, counts: Bools) -> Ints:
        per_link = counts.sum(axis=1)
        return np.bincount(self._ends.ravel(), np.concatenate([per_link, per_link]), len(self._lopsided_s))
