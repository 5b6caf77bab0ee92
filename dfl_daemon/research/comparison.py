"""Plays recordings through several methods at once, and scores each. Pure: the caller gives the clock."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.learning.truth import Truth
from dfl_daemon.research.methods import Method
from dfl_daemon.site.config import Config
from dfl_daemon.tracking.estimate import Estimate
from dfl_drivers.rounds import Round

TRACKERS_ONLY = "within_radius", "id_swaps"  # the other methods give neither a radius nor an identity


class Trial(NamedTuple):
    """A round whose truth is known, with each method's answer."""

    t_s: float
    people: Mapping[int, Floats]
    estimates: Mapping[Method, Estimate]


class Comparison:
    def __init__(
        self, methods: Sequence[Method], cell_m: float, round_s: float, clock_s: Callable[[], float]
    ) -> None:
        self.scores = {method: Score(round_s) for method in methods}
        self.rounds = 0
        self._cell_m, self._clock_s = cell_m, clock_s
        self._unknown: Counter[Method] = Counter()
        self._spent_s: dict[Method, float] = defaultdict(float)

    def trials(
        self, config: Config, calibration: Calibration, rounds: Iterable[Round], truth: Truth
    ) -> Iterator[Trial]:
        """One recording, for which each method starts afresh. Give each trial to `add`."""
        # Classic RTI has the lowest limit on a site's size, so it is built first.
        order = sorted(self.scores, key=lambda method: bool(method.solver))
        built = {method: method.pipeline(config, calibration, self._cell_m) for method in order}
        for round_ in rounds:
            people, estimates = truth.at(round_.t_s), {}
            for method in self.scores:
                pipeline, start_s = built[method], self._clock_s()
                pipeline.take(round_)
                if people is not None or method.tracks:
                    estimates[method] = pipeline.solve().estimate
                if people is not None:
                    self._spent_s[method] += self._clock_s() - start_s
            if people is not None:
                yield Trial(round_.t_s, people, estimates)

    def add(self, trial: Trial) -> None:
        self.rounds += 1
        for method, estimate in trial.estimates.items():
            self.scores[method].add(estimate, trial.people)
            self._unknown[method] += estimate.presence is None

    def figures(self, method: Method) -> dict[str, float | None]:
        """Those of `dfl evaluate`, the share of the rounds that got no answer, and the time for a round."""
        figures = asdict(self.scores[method].figures())
        return {name: figure for name, figure in figures.items() if name not in TRACKERS_ONLY} | {
            "unknown": self._unknown[method] / self.rounds,
            "round_ms": 1000 * self._spent_s[method] / self.rounds,
        }
