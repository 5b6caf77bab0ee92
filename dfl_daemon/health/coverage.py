"""How much of the mesh is live, for the site and for each zone."""

from collections.abc import Sequence

import numpy as np
import shapely

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.site.zone_settings import Zone

OWN_NODES, OWN_REACH_M = 3, 0.5  # a zone's own nodes are so many nearest to it, and any almost as near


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
        return round(float(self._site_shares.dot(live_pairs)) * 1e6) / 1e6

    def blind_zones(self, live_pairs: Bools, at_least: float) -> set[str]:
        """Links that only pass through a room do not make up for its own nodes."""
        if not len(self._zone_ids):
            return set()
        dead = (live_pairs & self._heard) @ self._incidence == 0
        blind = 2 * (self._own_nodes & dead).sum(axis=1) > self._own_nodes.sum(axis=1)
        blind |= self._zone_shares @ live_pairs < at_least * (1 - 1e-4)
        return set(self._zone_ids[blind].tolist())
