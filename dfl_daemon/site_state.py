"""From estimates to snapshots: the fence, the zones, the holds and the health."""

from dataclasses import replace

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.comparison import BaselineCheck
from dfl_daemon.health.coverage import LiveShare
from dfl_daemon.health.liveness import LAPSE_S, Liveness
from dfl_daemon.health.monitor import Monitor
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.tracking.estimate import Estimate, NodeFault
from dfl_daemon.zones.occupancy import Occupancy
from dfl_daemon.zones.visits import Fence, Visits
from dfl_drivers.rounds import Round


class SiteState:
    def __init__(self, config: Config, baseline: Baseline | None) -> None:
        self._config = config
        self._min_coverage, self._start_s = config.site.min_coverage, config.source.START_S
        self._zone_ids = [zone.id for zone in config.zones]
        self._fence, self._visits = Fence(config), Visits(config.zones, Floor.of(config))
        self.occupancy, self._monitor = Occupancy(config), Monitor()
        self._baseline = baseline
        self._hiding: tuple[Floats | None, set[str]] = None, set()
        self._known: Snapshot | None = None  # the last in which the data could tell
        self._undecided_s: list[float] = []  # the times of the rounds since
        if baseline:
            self._coverage = LiveShare(baseline, config.zones, self._visits.shapes.seen_by(baseline.mesh))
            self._liveness, self._comparison = Liveness(baseline, self._start_s), BaselineCheck(baseline)

    def resume(self, t_s: float, before: "SiteState") -> None:
        """Carries on from the state under other settings, or with another model."""
        self._monitor = before._monitor
        self.occupancy.resume(t_s, before.occupancy.held_until_s)
        self._fence.resume(before._fence)
        self._visits.resume(before._visits)
        new, old = self._baseline, before._baseline
        if new and old and new.taken_unix_s == old.taken_unix_s:
            self._liveness, self._comparison = before._liveness, before._comparison
            if self._config == before._config:  # a new estimator takes a second to tell that nobody is there
                self._known, self._undecided_s = before._known, before._undecided_s

    def take(self, round_: Round, after_gap: bool) -> None:
        if self._baseline:
            self._comparison.take(round_)
            if after_gap:
                self._known = None
                self._liveness.interrupt()
                self._monitor.interrupt()

    def update(self, estimate: Estimate) -> Snapshot:
        if not self._baseline:
            return Snapshot.unknown(estimate, self._zone_ids, self._monitor.of_unusable_rounds())
        t_s, liveness = estimate.t_s, self._liveness
        if mismatch := self._comparison.mismatch:
            # The links are heard, so any sign of tampering would mislead.
            self._liveness, self._known = Liveness(self._baseline, self._start_s), None
            return Snapshot.unknown(Estimate(t_s), self._zone_ids, self._monitor.of_unusable_rounds(mismatch))
        liveness.update(estimate)
        live_pairs = liveness.pairs()
        coverage = self._coverage.of_site(live_pairs)
        covered = coverage >= self._min_coverage
        estimate = self._with_silent_nodes(estimate)
        health = self._monitor.of_rounds(
            estimate, coverage, covered or liveness.starting, liveness.cut_off(), self._comparison.incomplete
        )
        events = self._monitor.node_events(estimate)
        if covered and estimate.presence is not None:
            estimate = self._fence.apply(estimate)
            zones_of_track, moves = self._visits.update(t_s, estimate.targets)
            blind = self._coverage.blind_zones(live_pairs, self._min_coverage)
            blind |= self._hiding_zones(estimate.hidden_m)
            site, zones = self.occupancy.update(estimate, zones_of_track, blind)
            self._known = Snapshot(
                t_s, True, estimate, site, zones, zones_of_track, health, (*events, *moves)
            )
            self._undecided_s = []
            return self._known
        if known := self._maybe_still_known(t_s, covered):
            held = replace(known.estimate, t_s=t_s)
            return replace(known, t_s=t_s, estimate=held, health=health, events=tuple(events))
        return Snapshot.unknown(estimate, self._zone_ids, health, *events)

    def silent(self, t_s: float, expected: bool = False) -> Snapshot:
        self._known = None
        health = self._monitor.of_silence(self._baseline is not None, expected)
        return Snapshot.unknown(Estimate(t_s), self._zone_ids, health)

    def _hiding_zones(self, hidden_m: Floats | None) -> set[str]:
        if hidden_m is not self._hiding[0]:  # it changes only when nodes fail or come back
            near = self._visits.shapes.near([] if hidden_m is None else hidden_m.tolist())
            self._hiding = hidden_m, {self._zone_ids[zone] for _, zone, inside in near if inside}
        return self._hiding[1]

    def _maybe_still_known(self, t_s: float, covered: bool) -> Snapshot | None:
        """A round that was cut off changes no state, nor does the stall that cut it."""
        if self._known:
            self._undecided_s.append(t_s)
            steps_s = np.diff([self._known.t_s, *self._undecided_s])
            if not covered or steps_s.sum() - steps_s.max() > LAPSE_S:
                self._known = None
        return self._known

    def _with_silent_nodes(self, estimate: Estimate) -> Estimate:
        """A new estimator takes seconds to find the nodes that the one before it knew to be silent."""
        if not self._liveness.silent_since_s:
            return estimate
        found = {fault.node_id for fault in estimate.node_faults}
        more = [NodeFault(node, "silent") for node in self._liveness.silent_since_s if node not in found]
        return replace(estimate, node_faults=(*estimate.node_faults, *more)) if more else estimate
