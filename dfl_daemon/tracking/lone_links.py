"""The sensor for too few links to give a position. Everyone is one track, which is nowhere."""

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.baseline import Baseline, resolution_db
from dfl_daemon.reconstruction.window import Window
from dfl_daemon.tracking import states
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.sensor import Unplaced
from dfl_daemon.tracking.track import NOWHERE, Reading, Track

MIN_READINGS = 30  # behind each figure, so that one channel's noise cannot make it
APART = 2  # subcarriers; a body changes these alike, and noise and interference do not
SMOOTH_RATIO = 2.0  # the same as LONE_RATIO for the smooth part, which has less of the noise


class LoneLinks:
    """A body may be on one link alone, so each link is measured against its own noise."""

    def __init__(self, baseline: Baseline, window: Window) -> None:
        self._mesh, self._window = baseline.mesh, window
        floor_db = resolution_db(baseline.channels) / 2
        self._step_db, self._noise_db = np.fmax([baseline.step_db, baseline.noise_db], floor_db)
        self._fade, self._heard = baseline.fade, baseline.heard_pairs
        neighbours = [pair for run in baseline.spectra for pair in zip(run, run[APART:], strict=False)]
        self._neighbours = np.array(neighbours, int).reshape(-1, 2).T
        self._rounds = max(
            p.EVIDENCE_S / max(baseline.round_s, 1e-3), MIN_READINGS / len(baseline.channels) / 4, 2
        )
        self._power, self._unheard_s = np.zeros((2, len(self._mesh.pairs)))

    def stir(self) -> float | None:
        if (step := self._window.step()) is None:
            self._power[:] = 0
            return None
        power = self._step_power(step / self._fade / self._step_db)
        # The cap is for one wild round, which must not be enough.
        self._power += np.nan_to_num(np.minimum(power, self._rounds * 0.9) - self._power) / self._rounds
        self._unheard_s = np.where(np.isnan(power), self._unheard_s + self._window.round_s, 0)
        self._power[self._unheard_s > p.SETTLE_S] = 0
        return float(np.sqrt(self._power.max()))

    def _step_power(self, step: Floats) -> Floats:
        """[pair], where 1 is the least that counts. `step` is in units of its noise."""
        if not self._neighbours.size:
            return self._mesh.fold(step**2) / p.LONE_RATIO**2
        first, second = step[:, self._neighbours[0]], step[:, self._neighbours[1]]
        # Jagged changes make a little of the smooth part by chance, and that much does not count.
        chance = self._mesh.fold((first - second) ** 2) / np.sqrt(self._neighbours.shape[1])
        smooth: Floats = np.maximum(self._mesh.fold(first * second) - chance, 0)
        return smooth / SMOOTH_RATIO**2

    def change(self, background: Background) -> float:
        power = self._mesh.fold((background.unexplained_db / self._noise_db) ** 2)
        # A body on a link can change it without limit, which says nothing more about the body.
        return min(float(np.sqrt(np.fmax.reduce(power, initial=0) / p.LONE_RATIO**3)), p.LONE_RATIO)

    def measure(
        self, tracks: list[Track], background: Background, dt_s: float, stir: float, unseen: float
    ) -> list[Track]:
        """Such links drift by themselves, so only motion gives birth."""
        newcomers = [Track(None, states.of(moving=p.FOUND_ODDS, gone=1))] if stir > 1 and not tracks else []
        body = 0.0 if stir > 1 else p.ROUND_NATS * min(self.change(background) - 1, 0)
        for track in tracks + newcomers:
            track.walked = True
            track.reading = Reading(p.ROUND_NATS * (1 if stir > 1 else stir - 1.5), body, body)
            track.amplitude = 1.0
        return newcomers

    def search(
        self, known: list[Track], earlier: list[Track], background: Background, stirred: bool, expected: bool
    ) -> list[Track]:
        return []

    def reach(self, track: Track) -> Floats:
        return np.ones(len(self._mesh.pairs))

    def to_way_in_m(self, spot_m: Floats) -> float:
        return 0.0

    def cloud_at(self, spot_m: Floats) -> None:
        return None

    def unplaced(self, background: Background) -> Unplaced:
        """A lone CSI link drifts by as much as a body changes it, so only breathing tells of a sleeper."""
        return Unplaced(NOWHERE, 0.0 if self._neighbours.size else self.change(background), 0.0)

    def hidden_m(self, live_pairs: Bools) -> tuple[Floats, float]:
        """Each link may be the only one in its room."""
        return np.zeros((0, 2)), 1 - float(live_pairs[self._heard].mean())

    def image(self, tracks: list[Track]) -> None:
        return None
