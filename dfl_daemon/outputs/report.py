"""What the daemon hands to its outputs, and what an output is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, Self

import numpy as np

from dfl_daemon.arrays import Bools
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.snapshot import ProblemCode, Snapshot

Phase = Literal["waiting", "capturing"]


@dataclass(frozen=True)
class Traffic:
    """How the data flows. Rates are over the last few seconds."""

    counters: Mapping[str, int] = field(default_factory=dict)  # totals: bytes, packets, rounds, drops
    nodes_heard: tuple[int, ...] = ()
    rounds_hz: float = 0.0
    packets_hz: float = 0.0
    solve_ms: float = 0.0


@dataclass(frozen=True, eq=False)
class Report:
    """A snapshot with all that it takes to show it. After a reload, `config` is a new object."""

    snapshot: Snapshot
    unix_s: float
    of_round: bool  # false for the reports that keep coming while there are no rounds
    config: Config
    mesh: Mesh
    grid: Grid | None  # that of the estimate's image
    calibration: Calibration | None
    traffic: Traffic
    calibrating: Phase | None
    reload_problem: str | None = None  # why the site's file is not the one in force
    held_until_s: Mapping[str, float] = field(default_factory=dict)  # the off delays, by area

    @property
    def baseline(self) -> Baseline | None:
        return self.calibration.baseline if self.calibration else None

    @property
    def live_pairs(self) -> Bools:
        """[pair of the mesh]: those that work now. Without a baseline, all between the heard nodes."""
        live = np.asarray(np.isin(self.mesh.node_ids, self.traffic.nodes_heard)[self.mesh.pairs].all(axis=1))
        if self.baseline:
            live &= self.baseline.heard_pairs
        return live if (usable := self.snapshot.estimate.live_pairs) is None else live & usable

    def with_problems(self, details: Mapping[ProblemCode, str | None]) -> Self:
        """For what is met outside the pipeline. These come first, and None takes a problem away."""
        health = self.snapshot.health
        if all(health.problems.get(code) == detail for code, detail in details.items()):
            return self
        problems = {code: text for code, text in {**details, **health.problems, **details}.items() if text}
        return replace(self, snapshot=replace(self.snapshot, health=replace(health, problems=problems)))


class Output(Protocol):
    """Both methods run on the event loop. `service.daemon.Daemon.outputs` lists the outputs."""

    def update(self, report: Report) -> None:
        """Gets every report, the first one before `run` starts. Must return at once."""

    async def run(self) -> None:
        """Serves until cancelled."""
