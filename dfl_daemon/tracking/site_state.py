"""From estimates to snapshots: the fence, the zones, the holds and the health."""

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.site.config import Config
from dfl_daemon.tracking.estimate import Estimate
from dfl_daemon.tracking.health import Coverage, Monitor
from dfl_daemon.tracking.occupancy import Occupancy
from dfl_daemon.tracking.snapshot import Snapshot
from dfl_daemon.tracking.visits import Fence, Visits


class SiteState:
    def __init__(self, config: Config, baseline: Baseline | None) -> None:
        self._min_coverage = config.site.min_coverage
        self._zone_ids = [zone.id for zone in config.zones]
        self._fence, self._visits = Fence(config), Visits(config.zones)
        self.occupancy, self.monitor = Occupancy(config), Monitor()
        self._coverage = None
        if baseline:
            self._coverage = Coverage(baseline, self._zone_ids, self._visits.shapes.seen_by(baseline.mesh))

    def resume(self, t_s: float, before: "SiteState") -> None:
        """Carries on from the state under other settings."""
        self.monitor = before.monitor
        self.occupancy.resume(t_s, before.occupancy.held_until_s)
        self._fence.resume(before._fence)
        self._visits.resume(before._visits)

    def update(self, estimate: Estimate) -> Snapshot:
        coverage = self._coverage.of_site(estimate.live_pairs) if self._coverage else None
        health = self.monitor.of_rounds(estimate, coverage, self._min_coverage)
        events = self.monitor.node_events(estimate)
        if not self._coverage or estimate.presence is None or health.coverage < self._min_coverage:
            return Snapshot.unknown(estimate, self._zone_ids, health, *events)
        estimate = self._fence.apply(estimate)
        zones_of_track, moves = self._visits.update(estimate.t_s, estimate.targets)
        blind = self._coverage.blind_zones(estimate.live_pairs, self._min_coverage)
        site, zones = self.occupancy.update(estimate, zones_of_track, blind)
        return Snapshot(estimate.t_s, True, estimate, site, zones, zones_of_track, health, (*events, *moves))

    def silent(self, t_s: float, starting: bool = False) -> Snapshot:
        health = self.monitor.of_silence(self._coverage is not None, starting)
        return Snapshot.unknown(Estimate(t_s), self._zone_ids, health)
