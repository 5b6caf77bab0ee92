"""Which pairs of nodes are live, and since when each silent node has been so."""

import math
from collections import deque

import numpy as np

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.tracking.estimate import Estimate

# Both must have passed. A shorter lapse, as from a round that was cut off, changes nothing.
LAPSE_S, LAPSE_ROUNDS = 2.0, 3
TOGETHER_S = 10.0


class Liveness:
    """`start_s` is how long after the first round the last of the source's links may begin."""

    def __init__(self, baseline: Baseline, start_s: float) -> None:
        self._baseline, self._start_s = baseline, start_s
        self._used_s = np.full(len(baseline.heard_pairs), -math.inf)
        self._times_s = deque([-math.inf] * LAPSE_ROUNDS, maxlen=LAPSE_ROUNDS)
        self._awaited_until_s = self._gap_until_s = -math.inf
        self.silent_since_s: dict[int, float] = {}  # by node id

    def update(self, estimate: Estimate) -> None:
        t_s, live_pairs = estimate.t_s, estimate.live_pairs
        if self._times_s[-1] == -math.inf:
            self._awaited_until_s = t_s + self._start_s
        self._times_s.append(t_s)
        np.copyto(self._used_s, t_s, where=True if live_pairs is None else live_pairs)
        if estimate.node_faults or self.silent_since_s:
            self._follow_nodes(estimate)

    def interrupt(self) -> None:
        """The rounds have stopped, so nothing before now vouches for what follows."""
        self._gap_until_s = self._times_s[-1]

    @property
    def starting(self) -> bool:
        """Some of the loggers may be yet to write."""
        if self._times_s[-1] >= self._awaited_until_s:
            return False
        return bool(np.isinf(self._used_s[self._baseline.heard_pairs]).any())

    def pairs(self) -> Bools:
        return self._used_s > max(self._gap_until_s, min(self._times_s[-1] - LAPSE_S, self._times_s[0]))

    def cut_off(self) -> list[int]:
        """The nodes that fell silent at about the same time as another. Batteries give out one by one."""
        if not (since_s := self.silent_since_s):
            return []
        return [
            node
            for node, own_s in sorted(since_s.items())
            if sum(abs(other_s - own_s) <= TOGETHER_S for other_s in since_s.values()) > 1
            and not self.starting
        ]

    def _follow_nodes(self, estimate: Estimate) -> None:
        """A node is silent until one of its links is used, though a reload may bring a new estimator."""
        mesh, t_s = self._baseline.mesh, estimate.t_s
        used = mesh.ids_of((self._used_s == t_s) @ mesh.incidence > 0)
        kinds = {node: "silent" for node in self.silent_since_s if node not in used}
        kinds |= {fault.node_id: fault.kind for fault in estimate.node_faults}
        self.silent_since_s = {
            node: self.silent_since_s.get(node, t_s) for node, kind in kinds.items() if kind == "silent"
        }
