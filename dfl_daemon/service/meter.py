"""Counts and rates of the data that flows through the worker."""

from collections import Counter, deque

from dfl_daemon.outputs.report import Traffic
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.rounds import RoundDecoder

SAMPLE_S = 1.0
SAMPLES = 6


class Meter:
    def __init__(self) -> None:
        self.counts = Counter(rounds=0, skipped_solves=0, errors=0)
        self.solve_s = 0.0
        self._samples: deque[tuple[float, dict[str, int]]] = deque(maxlen=SAMPLES)

    def read(self, t_s: float, decoder: RoundDecoder, mesh: Mesh) -> Traffic:
        totals = {**decoder.counters(), **self.counts}
        if not self._samples or t_s >= self._samples[-1][0] + SAMPLE_S:
            self._samples.append((t_s, totals))
        then_s, then = self._samples[0]
        span_s = max(t_s - then_s, SAMPLE_S)
        return Traffic(
            counters=totals,
            nodes_heard=tuple(mesh.node_ids[slot] for slot in sorted(decoder.heard_slots())),
            rounds_hz=(totals["rounds"] - then["rounds"]) / span_s,
            packets_hz=(totals["packets"] - then["packets"]) / span_s,
            solve_ms=1000 * self.solve_s,
        )
