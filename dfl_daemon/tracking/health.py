"""Whether the mesh can be believed: its coverage, problems and signs of tampering."""

from collections.abc import Iterable, Mapping

import numpy as np

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.tracking.estimate import Estimate, NodeFault
from dfl_daemon.tracking.snapshot import Event, Health, ProblemCode, TamperCode

# Rounds are partial just after a start, and that must raise no alarm.
LOW_COVERAGE_AFTER_S = 2.0
UNDECIDED_AFTER_S = 15.0
NO_BASELINE = "there is no baseline: empty the area and run `dfl calibrate`"


class Coverage:
    """The live share of the pairs that the baseline heard: of them all, and of those near each zone."""

    def __init__(self, baseline: Baseline, zone_ids: list[str], seen_by: Bools) -> None:
        self._expected = np.isfinite(baseline.mesh.fold(baseline.level_db))
        self._total = max(1, int(self._expected.sum()))
        self._zone_ids = np.array(zone_ids)
        weights = (seen_by & self._expected).astype(np.float32)
        self._weights = weights / np.maximum(1, weights.sum(axis=1, keepdims=True))

    def of_site(self, live_pairs: Bools | None) -> float:
        return 1.0 if live_pairs is None else np.count_nonzero(live_pairs & self._expected) / self._total

    def blind_zones(self, live_pairs: Bools | None, at_least: float) -> set[str]:
        if not len(self._zone_ids):
            return set()
        shares = self._weights @ (self._expected if live_pairs is None else live_pairs)
        return set(self._zone_ids[shares < at_least * (1 - 1e-4)].tolist())


class Monitor:
    """Judges the health of a site. `faults` are those that the daemon has met outside the pipeline."""

    def __init__(self) -> None:
        self.faults: dict[ProblemCode, str] = {}
        self._was_live = False
        self._covered_s = self._decided_s = 0.0
        self._lost: set[int] = set()

    def of_silence(self, calibrated: bool, starting: bool) -> Health:
        problems = self._known_problems(calibrated)
        if starting or "port" in problems:
            self._was_live = False
            return Health(problems)
        problems["no_data"] = "no rounds come from the gateway: check the nodes, or run `dfl doctor`"
        if not self._was_live:
            return Health(problems)
        # From the gateway, total jamming looks just like this.
        return Health(problems, {"jammed": "the whole mesh fell silent while the gateway's port stayed open"})

    def of_rounds(self, estimate: Estimate, coverage: float | None, at_least: float) -> Health:
        """`coverage` is None without a baseline."""
        t_s = estimate.t_s
        if not self._was_live or coverage is None or coverage >= at_least:
            self._covered_s = t_s
        if not self._was_live or coverage is None or estimate.presence is not None:
            self._decided_s = t_s
        self._was_live = True
        problems = self._known_problems(calibrated=coverage is not None)
        tamper: dict[TamperCode, str] = {}
        if t_s - self._covered_s > LOW_COVERAGE_AFTER_S:
            problems["low_coverage"] = f"fewer than {at_least:.0%} of the links can be used"
            tamper["jammed"] = "most of the mesh's links are lost"
        elif t_s - self._decided_s > UNDECIDED_AFTER_S:
            problems["undecided"] = "the data cannot tell whether anyone is there: run `dfl doctor`"
        if silent := _nodes(estimate.node_faults, "silent"):
            problems["nodes_silent"] = f"not heard: node {silent}. Check the power"
        if changed := _nodes(estimate.node_faults, "changed"):
            problems["nodes_changed"] = tamper["nodes_changed"] = (
                f"moved, covered or replaced: node {changed}. Put it right, or run `dfl calibrate`"
            )
        if estimate.baseline_stale:
            problems["baseline_stale"] = "the room no longer matches its baseline: run `dfl calibrate`"
        return Health(problems, tamper, coverage or 0.0)

    def node_events(self, estimate: Estimate) -> list[Event]:
        lost: Mapping[int, str] = {fault.node_id: fault.kind for fault in estimate.node_faults}
        before, self._lost = self._lost, set(lost)
        events = [Event("node_back", estimate.t_s, node=node) for node in sorted(before - self._lost)]
        for node in sorted(self._lost - before):
            events.append(Event("node_lost", estimate.t_s, node=node, reason=lost[node]))
        return events

    def _known_problems(self, calibrated: bool) -> dict[ProblemCode, str]:
        return dict(self.faults) if calibrated else {"no_baseline": NO_BASELINE, **self.faults}


def _nodes(faults: Iterable[NodeFault], kind: str) -> str:
    return ", ".join(str(fault.node_id) for fault in faults if fault.kind == kind)
