"""Finds the nodes that are silent, or that were moved, turned, covered or replaced."""

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.tracking.estimate import NodeFault

SILENT_S, SILENT_ROUNDS = 3.0, 8
CHANGED_DB = 1.2  # on the node's median link
CHANGED_RATIO = 5.0  # over the median node's; a person, even beside a node, changes the others' links too
CHANGED_S = 1.5
MIN_PAIRS = 5  # with fewer, one person can block most of a node's links
BESIDE_M = 1.0
MAX_MOTION = 0.1  # links that still stir were changed by someone, and not for good


class NodeWatch:
    def __init__(self, baseline: Baseline) -> None:
        self._mesh = mesh = baseline.mesh
        self._ends = mesh.incidence.T * np.isfinite(mesh.fold(baseline.level_db)) > 0  # [slot, pair]
        self._silent_after_s = max(SILENT_S, SILENT_ROUNDS * baseline.round_s)
        self._unheard_s, self._odd_s = np.zeros((2, len(mesh.node_ids)))
        self._heard = np.zeros(len(mesh.pairs), bool)
        self._changed = np.zeros(len(mesh.node_ids), bool)
        self.faults: tuple[NodeFault, ...] = ()
        self.sound_pairs: Bools = np.ones(len(mesh.pairs), bool)

    def hear(self, pairs: Bools) -> None:
        self._heard |= pairs

    def update(self, dt_s: float, change_db: Floats, motion: Floats, people_m: Floats) -> None:
        """`change_db` is each pair's recent change, and `people_m` has those known to be people."""
        heard = (self._ends & self._heard).any(axis=1) | ~self._ends.any(axis=1)
        self._unheard_s = np.where(heard, 0, self._unheard_s + dt_s)
        self._heard[:] = False
        silent = self._unheard_s > self._silent_after_s

        known = self._ends & np.isfinite(change_db)
        count = known.sum(axis=1)
        ranked_db = np.sort(np.where(known, change_db, np.inf), axis=1)
        node_db = np.where(
            count >= MIN_PAIRS, ranked_db[np.arange(len(count)), np.maximum(count - 1, 0) // 2], 0
        )
        usual_db = np.sort(node_db)[len(node_db) // 2]
        beside = (np.linalg.norm(self._mesh.nodes_m[:, None] - people_m, axis=2) < BESIDE_M).any(axis=1)
        odd = (node_db > max(CHANGED_DB, CHANGED_RATIO * usual_db)) & ~beside
        odd &= self._ends @ np.nan_to_num(motion) < MAX_MOTION * count
        self._odd_s = np.where(odd, self._odd_s + dt_s, 0)
        self._changed = (self._odd_s >= CHANGED_S) | (self._changed & (node_db > CHANGED_DB / 2))

        faulty = silent | self._changed
        self.sound_pairs = ~(faulty[self._mesh.pairs[:, 0]] | faulty[self._mesh.pairs[:, 1]])
        self.faults = tuple(
            NodeFault(self._mesh.node_ids[slot], "silent" if silent[slot] else "changed")
            for slot in np.flatnonzero(faulty)
        )
