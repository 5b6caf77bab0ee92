"""Whether the mesh can be believed: its problems and signs of tampering."""

from collections.abc import Mapping, Sequence

from dfl_daemon.snapshot import Event, Health, ProblemCode, TamperCode
from dfl_daemon.tracking.estimate import Estimate, NodeFault

# Rounds are partial just after a start, and that must raise no alarm.
LOW_COVERAGE_AFTER_S = 2.0
UNDECIDED_AFTER_S = 15.0
NO_BASELINE = "there is no baseline: empty the area and run `dfl calibrate`"


class Monitor:
    """Judges the health of a site."""

    def __init__(self) -> None:
        self._was_live = self._judging = False
        self._covered_s = self._decided_s = 0.0
        self._lost: set[int] = set()

    def interrupt(self) -> None:
        """The rounds that follow are given the same time to settle as the first ones."""
        self._judging = False

    def of_silence(self, calibrated: bool, expected: bool) -> Health:
        """A silence is `expected` at the start, and while the port is away."""
        self.interrupt()
        problems = _of_baseline(calibrated)
        if expected:
            self._was_live = False
            return Health(problems)
        problems["no_data"] = "no rounds come from the gateway: check the nodes, or run `dfl doctor`"
        if not self._was_live:
            return Health(problems)
        # From the gateway, total jamming looks just like this.
        return Health(problems, {"jammed": "the whole mesh fell silent while the gateway's port stayed open"})

    def of_unusable_rounds(self, mismatch: str | None = None) -> Health:
        """There is no baseline, or else this `mismatch` with it."""
        self._was_live, self._judging = True, False
        return Health({"baseline_mismatch": mismatch} if mismatch else _of_baseline(calibrated=False))

    def of_rounds(
        self, estimate: Estimate, coverage: float, covered: bool, cut_off: Sequence[int], lack: str | None
    ) -> Health:
        """`cut_off` are the nodes that fell silent together, and `lack` is what the baseline lacks."""
        problems: dict[ProblemCode, str] = {}
        t_s, afresh = estimate.t_s, not self._judging
        self._was_live, self._judging = True, True
        if lack:
            problems["baseline_incomplete"] = lack
        if afresh or covered:
            self._covered_s = t_s
        if afresh or estimate.presence is not None:
            self._decided_s = t_s
        tamper: dict[TamperCode, str] = {}
        if t_s - self._covered_s > LOW_COVERAGE_AFTER_S:
            problems["low_coverage"] = (
                "too few of the links can be used: check the nodes, or run `dfl doctor`"
            )
            tamper["jammed"] = "most of the mesh's links are lost"
        elif t_s - self._decided_s > UNDECIDED_AFTER_S:
            problems["undecided"] = (
                "the data cannot tell whether anyone is there: run `dfl doctor`, "
                "or `dfl calibrate` if the area is empty"
            )
        if silent := _nodes(estimate.node_faults, "silent"):
            problems["nodes_silent"] = f"not heard: node {silent}. Check the power"
        if cut_off:
            tamper["nodes_silent"] = f"fell silent together: node {', '.join(map(str, cut_off))}"
        if changed := _nodes(estimate.node_faults, "changed"):
            problems["nodes_changed"] = tamper["nodes_changed"] = (
                f"moved, covered or replaced: node {changed}. Put it right, or run `dfl calibrate`"
            )
        if estimate.baseline_stale:
            problems["baseline_stale"] = "the room no longer matches its baseline: run `dfl calibrate`"
        return Health(problems, tamper, coverage)

    def node_events(self, estimate: Estimate) -> list[Event]:
        if not (estimate.node_faults or self._lost):
            return []
        lost: Mapping[int, str] = {fault.node_id: fault.kind for fault in estimate.node_faults}
        before, self._lost = self._lost, set(lost)
        events = [Event("node_back", estimate.t_s, node=node) for node in sorted(before - self._lost)]
        for node in sorted(self._lost - before):
            events.append(Event("node_lost", estimate.t_s, node=node, reason=lost[node]))
        return events


def _of_baseline(calibrated: bool) -> dict[ProblemCode, str]:
    return {} if calibrated else {"no_baseline": NO_BASELINE}


def _nodes(faults: Sequence[NodeFault], kind: str) -> str:
    return ", ".join(str(fault.node_id) for fault in faults if fault.kind == kind) if faults else ""
