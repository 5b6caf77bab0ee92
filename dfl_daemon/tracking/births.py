"""People who move and have no track yet, as a Poisson intensity on a lattice of spots."""

import math

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.reconstruction.scatter import Scatter
from dfl_daemon.site.floor import Floor
from dfl_daemon.tracking import states
from dfl_daemon.tracking.movers import Movers
from dfl_daemon.tracking.placing import Placer
from dfl_daemon.tracking.track import Track

SPACING_M, MAX_SPOTS = 0.45, 400
LIKELY = 0.2  # the odds at which a track takes over


class Births:
    def __init__(self, placer: Placer, scatter: Scatter, movers: Movers, to_way_in_m: Floats) -> None:
        """`to_way_in_m` is [cell]."""
        self._placer, self._scatter, self._movers = placer, scatter, movers
        self._stride = placer.grid.stride_for(SPACING_M, MAX_SPOTS)
        self._cells = cells = placer.grid.lattice(self._stride).ravel()
        self._effects = scatter.typical(cells)
        self._spots_m = spots_m = placer.grid.centres_m[cells]
        self._apart_m = np.linalg.norm(spots_m[:, None] - spots_m, axis=2)
        steps = np.exp(-((self._apart_m / (p.WALK_MPS * p.EVIDENCE_S)) ** 2) / 2)
        self._steps = steps / steps.sum(axis=1, keepdims=True)
        doorway = np.exp(-((to_way_in_m[cells] / p.BODY_M) ** 2)) + 1e-12
        self._entering_per_s = p.PASS_PER_S * doorway / doorway.sum()
        self._ending_per_s = p.STOP_PER_S + states.LEAVE_PER_S * doorway
        self._intensity = np.zeros((2, len(cells)))  # of those who came by a way in, and of the others

    def clear(self) -> None:
        self._intensity[:] = 0

    def recall(self, track: Track, floor: Floor) -> None:
        """A lone walker's track can cling to what they put down. The motion then fits better elsewhere."""
        if self._intensity[0].sum() > LIKELY / 4:  # that motion may be of someone who comes in
            return
        nats = self._movers.evidence(track, self._scatter.here(self._effects)).inside
        nats[floor.blocks(np.broadcast_to(track.position_m, self._spots_m.shape), self._spots_m)] = -np.inf
        if nats.max() > track.reading.moving + p.ROUND_NATS:
            track.walk.blend(
                self._placer.cloud_over(self._cells, np.exp(nats - nats.max()), self._stride), 0.25
            )

    def maybe_newcomer(self, dt_s: float, unseen: float) -> Track | None:
        weight, stirred_before = min(dt_s / p.EVIDENCE_S, 1), self._intensity.any()
        intensity = self._intensity + weight * (self._intensity @ self._steps - self._intensity)
        intensity *= np.exp(-dt_s * self._ending_per_s)
        intensity[0] += dt_s * self._entering_per_s
        lost_per_s = p.STRAY_PER_S * max(self._movers.count(), 1) ** 2  # tracks are lost where they cross
        intensity[1] += dt_s * (lost_per_s + unseen * p.FOUND_ODDS) / len(self._cells)

        # Where they are is told by nearly all of the evidence, and whether they are by a bounded part.
        nats = self._movers.evidence(None, self._scatter.here(self._effects), outside=True).inside
        nats = nats - self._movers.clash(None, self._spots_m)
        best = float(nats.max())
        most = p.ROUND_NATS * (1 if self._movers.anyone() else 2)  # nobody's error can explain a first mover
        weighed = intensity * np.exp(np.maximum(nats - max(best - most - p.ROUND_NATS, 0), -p.ROUND_NATS))
        ratio = weighed.sum() / intensity.sum()
        self._intensity = intensity = weighed * (min(ratio, math.exp(most)) ** weight / ratio)

        own = intensity * (self._apart_m[intensity.sum(axis=0).argmax()] < states.REACH_M)
        if (odds := float(own.sum())) < LIKELY:
            return None
        self._intensity = (intensity - own) / (1 + odds)
        cloud = self._placer.cloud_over(self._cells, own.sum(axis=0), self._stride)
        track = Track(cloud, states.of(moving=odds, gone=1))
        track.walked, track.stray = True, own[1].sum() > odds / 2
        track.rounds = int(stirred_before)
        track.proof = 0.0 if track.stray else best
        return track
