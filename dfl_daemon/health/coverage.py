"""How much of the mesh is live: its pairs and nodes, for the site and for each zone."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
import shapely

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.site.zone_settings import Zone
from dfl_daemon.tracking.nodes import SILENT_ROUNDS, SILENT_S

# Each is a time and a number of rounds, of which both must have passed.
LAPSE_S, LAPSE_ROUNDS = 2.0, 3  # a shorter lapse, as from a round that was cut off, changes nothing
CSI_START_S = 15.0  # each logger fills its buffer before it writes anything
TOGETHER_S = 10.0
OWN_NODES, OWN_REACH_M = 3, 0.5  # a zone's own nodes are so many nearest to it, and any almost as near


class Liveness:
    """When each pair of nodes could last be used."""

    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._ends: Bools = (baseline.mesh.incidence.T > 0) & baseline.heard_pairs  # [slot, pair]
        self._used_s = np.full(len(baseline.heard_pairs), -math.inf)
        self._times_s = deque([-math.inf] * SILENT_ROUNDS, maxlen=SILENT_ROUNDS)
        self._awaited_until_s = self._gap_until_s = -math.inf

    def update(self, t_s: float, live_pairs: Bools | None) -> None:
        if self._times_s[-1] == -math.inf:
            self._awaited_until_s = t_s + (0.0 if self._baseline.power_channels.all() else CSI_START_S)
        self._times_s.append(t_s)
        self._used_s[slice(None) if live_pairs is None else live_pairs] = t_s

    def interrupt(self) -> None:
        """The rounds have stopped, so nothing before now vouches for what follows."""
        self._gap_until_s = self._times_s[-1]

    @property
    def starting(self) -> bool:
        """Some of the loggers may be yet to write."""
        unseen = np.isinf(self._used_s[self._baseline.heard_pairs]).any()
        return bool(self._times_s[-1] < self._awaited_until_s and unseen)

    def pairs(self) -> Bools:
        return self._used_s > max(self._gap_until_s, self._before_s(LAPSE_S, LAPSE_ROUNDS))

    def silent_since_s(self) -> dict[int, float]:
        """By node id."""
        before_s = self._before_s(SILENT_S, SILENT_ROUNDS)
        if (self._used_s >= before_s)[self._baseline.heard_pairs].all():
            return {}
        heard_s = np.where(self._ends, self._used_s, -math.inf).max(axis=1)
        heard_s[np.isinf(heard_s)] = self._awaited_until_s
        silent = (heard_s < before_s) & self._ends.any(axis=1)
        return dict(zip(self._baseline.mesh.ids_of(silent), heard_s[silent].tolist(), strict=True))

    def _before_s(self, seconds: float, rounds: int) -> float:
        return min(self._times_s[-1] - seconds, self._times_s[-rounds])


def together(since_s: dict[int, float]) -> list[int]:
    """The nodes that fell silent at about the same time as another. Batteries give out one by one."""
    return [
        node
        for node, own_s in since_s.items()
        if sum(abs(other_s - own_s) <= TOGETHER_S for other_s in since_s.values()) > 1
    ]


class LiveShare:
    """The live share of the pairs that the baseline heard, and of those that it lacks for want of a node."""

    def __init__(self, baseline: Baseline, zones: Sequence[Zone], seen_by: Bools) -> None:
        mesh, self._heard = baseline.mesh, baseline.heard_pairs
        lacking = baseline.lacking_nodes[mesh.pairs].any(axis=1)
        # In a large building, a node that was off would not have been in range of all the others.
        expected = np.where(lacking, self._heard.sum() / max(1, np.count_nonzero(~lacking)), self._heard)
        weights = np.vstack([expected, seen_by * expected])
        shares = weights / np.maximum(1e-9, weights.sum(axis=1, keepdims=True))
        self._site_shares, self._zone_shares = shares[0] * self._heard, shares[1:] * self._heard
        self._zone_ids, self._incidence = np.array([zone.id for zone in zones]), mesh.incidence
        linked = np.flatnonzero(mesh.incidence.any(axis=0))
        self._own_nodes = np.zeros((len(zones), len(mesh.node_ids)), bool)
        for own, zone in zip(self._own_nodes, zones, strict=True):
            distance_m = shapely.distance(shapely.Polygon(zone.polygon), shapely.points(mesh.nodes_m[linked]))
            own[linked] = distance_m <= np.sort(distance_m)[:OWN_NODES][-1] + OWN_REACH_M

    def of_site(self, live_pairs: Bools) -> float:
        return round(float(self._site_shares @ live_pairs), 6)

    def blind_zones(self, live_pairs: Bools, at_least: float) -> set[str]:
        """Links that only pass through a room do not make up for its own nodes."""
        if not len(self._zone_ids):
            return set()
        dead = (live_pairs & self._heard) @ self._incidence == 0
        blind = 2 * (self._own_nodes & dead).sum(axis=1) > self._own_nodes.sum(axis=1)
        blind |= self._zone_shares @ live_pairs < at_least * (1 - 1e-4)
        return set(self._zone_ids[blind].tolist())
