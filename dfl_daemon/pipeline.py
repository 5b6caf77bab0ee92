"""The whole flow from rounds to snapshots. Pure: its inputs carry the time, and it does no I/O."""

from __future__ import annotations

from dataclasses import replace

from dfl_daemon.calibration.store import Calibration
from dfl_daemon.errors import DflError
from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site_state import SiteState
from dfl_daemon.snapshot import Snapshot
from dfl_daemon.tracking.estimate import Estimate
from dfl_daemon.tracking.estimator import Estimator, TellsThings, make_estimator
from dfl_drivers.bursts import RoundBursts
from dfl_drivers.rounds import Round

SILENT_AFTER_S = 3.0
SILENT_AFTER_ROUNDS = 3  # on a ring so slow that these take longer


class Pipeline:
    """Without a calibration it still follows the health, and every state is unknown."""

    def __init__(self, config: Config, calibration: Calibration | None, estimator: Estimator | None = None):
        """Give an `estimator` to keep its tracks under new zones."""
        self.config, self.calibration, self.mesh = config, calibration, Mesh.of(config)
        if calibration and not estimator:
            estimator = make_estimator(config.reconstruction, calibration, Floor.of(config))
        self.estimator = estimator
        self.state = SiteState(config, calibration.baseline if calibration else None)
        round_s = calibration.baseline.round_s if calibration else 0.0
        self.silent_after_s = max(SILENT_AFTER_S, SILENT_AFTER_ROUNDS * round_s)
        self.last_round_s = float("-inf")
        self._bursts = RoundBursts(round_s)

    def take(self, round_: Round) -> None:
        """Cheap, and never to be skipped."""
        self.state.take(round_, after_gap=self._is_silence(round_.t_s))
        self.last_round_s = round_.t_s
        if self.estimator:
            t_s = self._bursts.place(round_.t_s)
            self.estimator.take(round_ if t_s == round_.t_s else replace(round_, t_s=t_s))

    def solve(self) -> Snapshot:
        """The state after the newest round. A caller that is behind may take several rounds first."""
        return self.state.update(self.estimator.solve() if self.estimator else Estimate(self.last_round_s))

    def step(self, round_: Round) -> Snapshot:
        self.take(round_)
        return self.solve()

    def tick(self, t_s: float, connected_s: float = 0.0) -> Snapshot | None:
        """The state once the rounds have stopped, or None while they still come.

        `connected_s` is when the source was last connected. It is given some time for its first round.
        """
        if not self._is_silence(t_s):
            return None
        return self.state.silent(t_s, expected=t_s < connected_s + self.silent_after_s)

    def clear(self) -> None:
        """Drops every track and every hold."""
        self.state.occupancy.clear()
        if self.estimator:
            self.estimator.clear()

    def take_for_thing(self, target_id: int) -> None:
        """The user knows that this target is no person."""
        if not isinstance(self.estimator, TellsThings):
            raise DflError("only the default [reconstruction] method tells moved objects from people")
        if not self.estimator.take_for_thing(target_id):
            raise DflError(f"target {target_id} is gone already")

    def resume(self, t_s: float, before: Pipeline) -> None:
        """Carries on the holds, visits and health of the pipeline that this one replaces."""
        self.last_round_s = before.last_round_s
        if self.calibration is before.calibration:
            self._bursts = before._bursts
        self.state.resume(t_s, before.state)

    def _is_silence(self, t_s: float) -> bool:
        return t_s - self.last_round_s > max(self.silent_after_s, self._bursts.patience_s)
