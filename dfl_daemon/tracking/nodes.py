"""Finds the nodes that are silent, or that were moved, turned, covered or replaced."""

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.tracking.estimate import NodeFault

SILENT_S, SILENT_ROUNDS = 3.0, 8  # both must have passed
CHANGED_DB = 1.0  # on the node's median link: the radio's own step
CHANGED_RATIO = 5.0  # over the median node's; a person, even beside a node, changes the others' links too
MIN_PAIRS = 5  # with fewer, one person can block most of a node's links


class NodeWatch:
    """A changed node's links are left out at once. It is reported if the change lasts."""

    def __init__(self, baseline: Baseline) -> None:
        self._mesh = mesh = baseline.mesh
        self._ends = mesh.incidence.T * baseline.heard_pairs  # [slot, pair]
        self._touches = np.ascontiguousarray(mesh.incidence[mesh.pair_of_link].T)  # [slot, link]
        self._any_unheard = False
        self._linked = self._ends.any(axis=1)
        self._unheard_s, self._changed_s = np.zeros((2, len(mesh.node_ids)))
        self._silent, self._changed = np.zeros((2, len(mesh.node_ids)), bool)
        self._left_db = np.zeros_like(baseline.level_db)  # of late, while any node is changed
        self.faults: tuple[NodeFault, ...] = ()
        self.sound_pairs: Bools = np.ones(len(mesh.pairs), bool)
        self.changed_links: Bools | None = None

    def hear(self, heard: Bools, round_s: float) -> None:
        """For each round: which links were, on each channel."""
        unheard = self._touches.dot(heard.any(axis=1) if heard.shape[1] > 1 else heard[:, 0]) == 0
        if np.count_nonzero(unheard) or self._any_unheard:
            self._unheard_s = np.where(unheard, self._unheard_s + round_s * self._linked, 0)
            self._any_unheard = bool(unheard.any())
            silent = self._unheard_s > max(SILENT_S, SILENT_ROUNDS * round_s)
            if (silent != self._silent).any():
                self._silent = silent
                self._conclude()

    def follow(self, left_db: Floats, dt_s: float) -> None:
        """What the background leaves over shows when a changed node is as it was."""
        if self.changed_links is not None:
            self._left_db += np.nan_to_num(left_db - self._left_db) * min(dt_s / p.SETTLE_S, 1)
            self._changed &= self._of_nodes_db(self._left_db) > CHANGED_DB / 2
            self._changed_s = (self._changed_s + dt_s) * self._changed
            self._conclude()

    def judge(self, mean_db: Floats, people_m: Floats) -> None:
        """For a lasting change in a quiet room. `people_m` has those who are more than a node's doing."""
        # Half of a changed node's pairs are off, each in at least one direction.
        off, known = (
            self._touches.dot(each.any(axis=1)) for each in (np.abs(mean_db) > CHANGED_DB, mean_db < np.inf)
        )
        if not (4 * off >= np.maximum(known, MIN_PAIRS)).any():
            return
        node_db = self._of_nodes_db(mean_db)
        odd = node_db > max(CHANGED_DB, CHANGED_RATIO * np.sort(node_db)[len(node_db) // 2])
        odd &= ~(np.linalg.norm(self._mesh.nodes_m[:, None] - people_m, axis=2) < 1.5 * p.NEAR_NODE_M).any(
            axis=1
        )
        if (odd & ~self._changed).any():
            self._left_db = np.where(np.isnan(mean_db), self._left_db, mean_db)
            self._changed |= odd
            self._conclude()

    def _of_nodes_db(self, change_db: Floats) -> Floats:
        """The RMS change of each node's median pair. A node that was moved changes both directions."""
        pair_db = np.sqrt(self._mesh.fold(self._mesh.fold_channels(change_db)[self._mesh.pair_of_link] ** 2))
        known = (self._ends > 0) & np.isfinite(pair_db)
        count = known.sum(axis=1)
        ranked_db = np.sort(np.where(known, pair_db, np.inf), axis=1)
        return np.where(
            count >= MIN_PAIRS, ranked_db[np.arange(len(count)), np.maximum(count - 1, 0) // 2], 0
        )

    def _conclude(self) -> None:
        mesh, faulty = self._mesh, self._silent | (self._changed & (self._changed_s >= p.LATELY_S))
        self.changed_links = np.logical_or(*self._changed[mesh.links.T]) if self._changed.any() else None
        self.sound_pairs = ~np.logical_or(*faulty[mesh.pairs.T])
        self.faults = tuple(
            NodeFault(mesh.node_ids[slot], "silent" if self._silent[slot] else "changed")
            for slot in np.flatnonzero(faulty)
        )
