"""The JSON about the system itself: health, calibration and status."""

from dataclasses import asdict
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.comparison import maybe_lacking
from dfl_daemon.outputs.payloads import PositionsPayload, iso_time, positions
from dfl_daemon.outputs.report import Phase, Report
from dfl_daemon.snapshot import ProblemCode, TamperCode
from dfl_daemon.tracking.estimate import DisturbanceKind


class DisturbancePayload(TypedDict):
    """A change of the last minute that no body makes, which is followed and raises no alarm."""

    kind: DisturbanceKind
    nodes: list[int]


class HealthPayload(TypedDict):
    """`problems` and `tamper` map a code to a sentence. `coverage` is the share of links that are live."""

    schema: Literal[1]
    time: str
    sensing: bool
    problems: dict[ProblemCode, str]
    tamper: dict[TamperCode, str]
    disturbances: list[DisturbancePayload]
    coverage: float
    nodes_heard: list[int]
    nodes_missing: list[int]
    rounds_hz: float
    packets_hz: float
    solve_ms: float
    counters: dict[str, int]


class CalibrationPayload(TypedDict):
    """The baseline in force. `waiting` and `capturing` are the two phases of taking a new one."""

    schema: Literal[1]
    time: str
    state: Literal["none", "valid", "stale", Phase]
    taken: str | None
    age_s: int | None
    recalibration_advised: bool


class AreaPayload(TypedDict):
    occupancy: bool | None
    motion: bool | None
    count: int | None
    held: bool | None


class StatusPayload(PositionsPayload):
    """All that the daemon knows."""

    sensing: bool
    occupancy: bool | None
    held: bool | None
    zones: dict[str, AreaPayload]
    health: HealthPayload
    calibration: CalibrationPayload
    broker_problem: str | None
    reload_problem: str | None


def health(report: Report) -> HealthPayload:
    found, traffic = report.snapshot.health, report.traffic
    return {
        "schema": 1,
        "time": iso_time(report.unix_s),
        "sensing": report.snapshot.sensing,
        "problems": dict(found.problems),
        "tamper": dict(found.tamper),
        "disturbances": [
            {"kind": each.kind, "nodes": list(each.node_ids)}
            for each in report.snapshot.estimate.disturbances
        ],
        "coverage": round(found.coverage, 3),
        "nodes_heard": list(traffic.nodes_heard),
        "nodes_missing": [node for node in report.mesh.node_ids if node not in traffic.nodes_heard],
        "rounds_hz": round(traffic.rounds_hz, 2),
        "packets_hz": round(traffic.packets_hz, 1),
        "solve_ms": round(traffic.solve_ms, 1),
        "counters": dict(traffic.counters),
    }


def calibration(report: Report) -> CalibrationPayload:
    baseline, problems = report.baseline, report.snapshot.health.problems
    stale = bool(problems.keys() & {"baseline_stale", "baseline_mismatch"})
    outdated = stale or bool(problems.keys() & {"nodes_changed", "baseline_incomplete"})
    return {
        "schema": 1,
        "time": iso_time(report.unix_s),
        "state": report.calibrating or ("none" if not baseline else "stale" if stale else "valid"),
        "taken": iso_time(baseline.taken_unix_s) if baseline else None,
        "age_s": max(0, round(report.unix_s - baseline.taken_unix_s)) if baseline else None,
        "recalibration_advised": not baseline or outdated,
    }


def baseline_summary(baseline: Baseline) -> dict[str, object]:
    heard = np.isfinite(baseline.level_db)
    return {
        "rounds": baseline.rounds,
        "links": len(heard),
        "links_heard": int(heard.any(axis=1).sum()),
        "channels": len(baseline.channels),
        "problem": maybe_lacking(baseline),
        "noise_db": round(float(np.median(baseline.noise_db[heard])), 2) if heard.any() else None,
    }


def status(report: Report, broker_problem: str | None, reload_problem: str | None) -> dict[str, object]:
    """A `StatusPayload`."""
    snapshot = report.snapshot
    return {
        **positions(report.config, snapshot, report.unix_s),
        "sensing": snapshot.sensing,
        "occupancy": snapshot.site.occupancy,
        "held": snapshot.site.held,
        "zones": {zone: asdict(state) for zone, state in snapshot.zones.items()},
        "health": health(report),
        "calibration": calibration(report),
        "broker_problem": broker_problem,
        "reload_problem": reload_problem,
    }
