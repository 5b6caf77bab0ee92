"""A walk test: which zones switched on and how soon, what was seen outside, and how the mesh did. Pure."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import shapely

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.requests import Json
from dfl_daemon.outputs.web import frames
from dfl_daemon.planning.coverage import Coverage, Grade
from dfl_daemon.setup.proposals import coverage_json
from dfl_daemon.site.zone_settings import Zone
from dfl_daemon.snapshot import Snapshot

MISSED_AFTER_S = 10.0  # beyond the zone's on delay
FADING_S = 5.0  # for the tester's own track, once they are outside
LEAST_OUTSIDE_S = 2.0
LEAST_KNOWN = 0.9  # of the time outside: while dfl cannot tell, its silence proves nothing
SOUND = 0.9  # the share of the test in which a sound node is heard, and of its links that are live
MAX_TEST_S = 2 * 3600.0


@dataclass
class _ZoneTrial:
    zone: Zone
    stepped_s: float | None = None  # when the tester said that they stepped in
    placed_s: float | None = None  # when dfl first had a position within it
    delay_s: float | None = None
    timed: bool = False  # the delay runs from the tester's word, and not from dfl's own position
    missed: bool = False

    def take(self, t_s: float, snapshot: Snapshot) -> None:
        if self.delay_s is not None or self.missed:
            return
        spots_m = np.reshape([(target.x_m, target.y_m) for target in snapshot.estimate.targets], (-1, 2))
        if not shapely.intersects_xy(shapely.Polygon(self.zone.polygon), *spots_m.T).any():
            self.placed_s = None
        elif self.placed_s is None:
            self.placed_s = t_s
        if snapshot.zones[self.zone.id].count:
            self.timed = self.stepped_s is not None
            self.delay_s = t_s - next(s for s in (self.stepped_s, self.placed_s, t_s) if s is not None)
        elif self.stepped_s is not None:
            self.missed = t_s - self.stepped_s > self.zone.on_delay_s + MISSED_AFTER_S

    def result(self) -> Json:
        waiting = "waiting" if self.stepped_s is not None else "untested"
        return {
            "id": self.zone.id,
            "name": self.zone.name or self.zone.id,
            "result": "passed" if self.delay_s is not None else "failed" if self.missed else waiting,
            "delay_s": self.delay_s,
            "timed": self.timed,
        }


@dataclass
class _OutsideTrial:
    running: bool = True
    fading_s: float = FADING_S
    walked_s: float = 0.0
    motion_s: float = 0.0
    known_s: float = 0.0

    def take(self, dt_s: float, snapshot: Snapshot) -> None:
        motion = snapshot.site.motion
        self.fading_s = self.fading_s - dt_s if motion else 0.0
        if self.running and self.fading_s <= 0:
            self.walked_s += dt_s
            self.motion_s += dt_s * bool(motion)
            self.known_s += dt_s * (motion is not None)

    def result(self) -> Json:
        proven = self.known_s >= max(LEAST_OUTSIDE_S, LEAST_KNOWN * self.walked_s)
        result = "failed" if self.motion_s else "passed" if proven else "untested"
        return {
            "result": "waiting" if self.running else result,
            "walked_s": self.walked_s,
            "motion_s": self.motion_s,
        }


class WalkTest:
    """Its time is that of the snapshots. It ends by itself when the site changes."""

    def __init__(self, report: Report) -> None:
        if not report.baseline:
            raise DflError("a walk test needs a calibrated site: calibrate first")
        self.running = True
        self._first = self._last = report
        self._known_pairs = report.baseline.heard_pairs
        self._zones = {zone.id: _ZoneTrial(zone) for zone in report.config.zones}
        self._outside: _OutsideTrial | None = None
        self._live_s = np.zeros(len(report.mesh.pairs))
        self._heard_s: Counter[int] = Counter()
        self._problems: dict[str, str] = {}

    def take(self, report: Report) -> None:
        if not self.running:
            return
        if (report.config is not self._last.config and report.config != self._last.config) or (
            self._seconds > MAX_TEST_S
        ):
            self.finish()
            return
        snapshot = report.snapshot
        dt_s, self._last = max(0.0, snapshot.t_s - self._last.snapshot.t_s), report
        if not (self._outside and self._outside.running):  # a zone that is lit from outside has not passed
            for trial in self._zones.values():
                trial.take(snapshot.t_s, snapshot)
        if self._outside:
            self._outside.take(dt_s, snapshot)
        live = snapshot.estimate.live_pairs
        self._live_s += dt_s * (snapshot.sensing if live is None else live)
        self._heard_s.update(dict.fromkeys(report.traffic.nodes_heard, dt_s))
        self._problems.update([*snapshot.health.tamper.items(), *snapshot.health.problems.items()])

    def step_into(self, zone_id: str) -> None:
        """Tries the zone anew, and times it from now."""
        if not (trial := self._zones.get(zone_id)):
            raise DflError("there is no such zone")
        self._zones[zone_id] = _ZoneTrial(trial.zone, stepped_s=self._last.snapshot.t_s)

    def go_outside(self) -> None:
        self._outside = _OutsideTrial()

    def end_outside(self) -> None:
        if self._outside:
            self._outside.running = False

    def finish(self) -> None:
        self.running = False
        self.end_outside()
        for trial in self._zones.values():
            trial.missed = trial.stepped_s is not None

    def progress(self) -> Json:
        return {
            "running": self.running,
            "zones": [trial.result() for trial in self._zones.values()],
            "outside": self._outside.result() if self._outside else {"result": "untested"},
        }

    def report(self) -> Json:
        """A link counts if it was live for most of the test, and its nodes were sound at the end."""
        last, seconds, found = self._last, max(self._seconds, 1e-9), self.progress()
        faults: dict[int, str] = {fault.node_id: fault.kind for fault in last.snapshot.estimate.node_faults}
        faults |= dict.fromkeys(set(last.mesh.node_ids) - set(last.traffic.nodes_heard), "silent")
        faulty = np.isin(last.mesh.node_ids, list(faults))
        live = self._known_pairs & (self._live_s > seconds / 2) & ~faulty[last.mesh.pairs].any(axis=1)
        coverage, nodes = Coverage.of(last.config, live), []
        for node_id, pairs in zip(last.mesh.node_ids, last.mesh.incidence.T > 0, strict=True):
            heard, links = self._heard_s[node_id] / seconds, int((pairs & self._known_pairs).sum())
            usable = (pairs & self._known_pairs & ~faulty[last.mesh.pairs].any(axis=1)).sum()
            sound = heard >= SOUND and (pairs & live).sum() >= max(1, SOUND * usable)
            state = faults.get(node_id, "sound" if sound else "weak")
            nodes.append(
                {
                    "id": node_id,
                    "state": state,
                    "heard": heard,
                    "links": links,
                    "live": int((pairs & live).sum()),
                }
            )
        for zone, row in zip(last.config.zones, found["zones"], strict=True):
            row["covered"] = coverage.share(Grade.GOOD, zone.polygon)
        return found | {
            "site": frames.layout(last),
            "started_unix_s": self._first.unix_s,
            "seconds": seconds,
            "coverage": coverage_json(coverage),
            "nodes": nodes,
            "problems": list(dict.fromkeys(self._problems.values())),
        }

    @property
    def _seconds(self) -> float:
        return self._last.snapshot.t_s - self._first.snapshot.t_s
