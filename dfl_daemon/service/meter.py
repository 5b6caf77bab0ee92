"""Counts and rates of the data that flows through the worker."""

from collections import Counter, deque
from dataclasses import replace

from dfl_daemon.outputs.report import Traffic
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.snapshot import Snapshot
from dfl_drivers.rounds import RoundDecoder

SAMPLE_S = 1.0
SAMPLES = 6
OBSTACLES = {  # the counters that tell why a decoder gives no rounds
    "two_rings": "two rings are heard, and cannot be told apart: set [source] group and type, "
    "or move one to another radio channel",
    "several_senders": "a receiver hears several senders: name yours in [[source.links]], as by its address",
    "other_nodes": "the boards were flashed for other ids or another order than [[nodes]]: run `dfl doctor`",
}


class Meter:
    def __init__(self) -> None:
        self.counts = Counter(rounds=0, skipped_solves=0, errors=0)
        self.solve_s = 0.0
        self._obstacle: str | None = None
        self._samples: deque[tuple[float, dict[str, int]]] = deque(maxlen=SAMPLES)

    def read(self, t_s: float, decoder: RoundDecoder, mesh: Mesh) -> Traffic:
        totals = {**decoder.counters(), **self.counts}
        if not self._samples or t_s >= self._samples[-1][0] + SAMPLE_S:
            self._samples.append((t_s, totals))
        then_s, then = self._samples[0]
        risen = (text for cause, text in OBSTACLES.items() if totals.get(cause, 0) > then.get(cause, 0))
        self._obstacle = next(risen, None)
        span_s = max(t_s - then_s, SAMPLE_S)
        return Traffic(
            counters=totals,
            nodes_heard=tuple(mesh.node_ids[slot] for slot in sorted(decoder.heard_slots())),
            rounds_hz=(totals["rounds"] - then["rounds"]) / span_s,
            packets_hz=(totals["packets"] - then["packets"]) / span_s,
            solve_ms=1000 * self.solve_s,
        )

    def explained(self, snapshot: Snapshot) -> Snapshot:
        """With the decoder's own reason for a lack of data, if it had one at the last reading."""
        health = snapshot.health
        if not self._obstacle or snapshot.sensing:
            return snapshot
        problems = {
            code: self._obstacle if code in ("no_data", "low_coverage") else detail
            for code, detail in health.problems.items()
        }
        return replace(snapshot, health=replace(health, problems=problems))
