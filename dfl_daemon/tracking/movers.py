"""The evidence for people who move. It is taken against the last few seconds, so nothing at rest is in it."""

import math
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.reconstruction.scatter import Effect, Scatter
from dfl_daemon.site.grid import Grid
from dfl_daemon.tracking.track import Track

WINDS = np.array([[0], [0.5], [1.5], [3.5], [7]], np.float32)  # times the noise at the calibration
FAINT = np.array([[0], [0.1], [0.3]], np.float32)  # of a person's power, all over: a curtain, or a pet


class Evidence(NamedTuple):
    """For one more mover, in nats against nobody more."""

    shape: Floats  # for each spot: from where the power is, whatever its total
    level: float  # from that total
    passing: float  # the first again, for someone who moves outside instead
    margin: float  # by which that must fit better, to count against them

    @property
    def inside(self) -> Floats:
        """Against a passer-by too, if one fits better by more than the margin."""
        return self.shape + (self.level - max(self.passing - self.margin, 0))


class Movers:
    def __init__(self, scatter: Scatter, grid: Grid, outside_db2: Floats, walled: bool) -> None:
        """`outside_db2` is [spot, pair]: the power of someone who passes by, were no wall in between."""
        outside_db2 = outside_db2 * (p.LYING if walled else 1)
        # Motion at a known door is more often someone's entry than motion anywhere on an open edge is.
        self._margin = p.ROUND_NATS * (1 if walled else 1 / 4)
        self._scatter, self._grid = scatter, grid
        self._passers_db2 = np.vstack([outside_db2, p.LYING * outside_db2])
        self._faint_db2 = FAINT * scatter.usual_db2
        self._winds_db2 = WINDS * scatter.wind_db2
        self._whole_db2 = float(scatter.usual_db2.sum())
        self._windy = self._winds_db2[-1].sum() > self._whole_db2
        self.wake = scatter.nothing  # what walkers have left in the last seconds' mean
        self._trails: dict[Track, Effect] = {}  # and what each track has, that will be missed when it moves
        self._now: dict[Track, Effect] = {}  # of each that may move, with its trail

    def begin(self, change: Floats, tracks: list[Track], unclaimed_nats: float) -> None:
        """Starts a round. A lone mover earns `unclaimed_nats` for making motion that someone must make."""
        self._look = look = self._scatter.look(change)
        self._unclaimed_nats = unclaimed_nats
        self._trails = {track: self._trails.get(track) or self._at_rest(track) for track in tracks}
        self._now = {}
        for track in tracks:
            self.moved(track)
        people = self._people(total := self._sum())
        if self._windy:
            look.noise_db2 = (
                look.noise_db2 + self._winds_db2[look.nats(total.noisier(self._winds_db2)).argmax()]
            )
        # How many of the site's people the power is worth.
        self._worth = people * look.gain(total, max(1 / people, 1)) if people else 1.0

    def moved(self, track: Track) -> None:
        if track.moving > 0.01:
            effect = self._scatter.at(self._grid.cell_at(track.walk.position_m))
            self._now[track] = self._with_trail(effect, track)

    def count(self, but: Track | None = None, proven: bool = False) -> float:
        return sum(each.moving for each in self._now if each is not but and not (proven and each.parent))

    def anyone(self, but: Track | None = None) -> bool:
        return self.count(but) > 0.5

    def evidence(self, track: Track | None, effects: Effect | None = None, outside: bool = False) -> Evidence:
        """For the track, or a newcomer, to move with each of these effects, or else from where it is."""
        look, others = self._look, self._sum(track)
        if effects is None:
            assert track
            effects = self._now.get(track) or self._with_trail(self._of(track), track)
        elif track:
            effects = self._with_trail(effects, track)
        crowd, own = self._people(others), self._people(effects)
        gain = self._worth / (crowd + own)
        if self.anyone(track):
            level = self._of_level(crowd + own, crowd) - self._of_level(crowd, crowd)
            without = float(look.nats(others.louder(self._worth / crowd)))
        else:
            gain, level = min(max(gain, 0.5), 2), self._unclaimed_nats
            without = float(look.nats(others.noisier(self._faint_db2)).max())
        passing = (
            float(look.nats(others.louder(gain).noisier(self._passers_db2)).max()) if outside else -math.inf
        )
        nats = look.given(others.louder(gain)).nats(effects.louder(gain))
        return Evidence(nats - without, level, passing - without, self._margin)

    def clash(self, track: Track | None, spots_m: Floats) -> Floats:
        """Nats against each spot, for two bodies do not share one."""
        nats = np.zeros(spots_m.shape[:-1])
        for other in self._now:
            if other is not track and not (other.parent and track and track.id):
                x_m, y_m = (spots_m - other.walk.position_m).T
                nats += other.moving * np.exp((x_m * x_m + y_m * y_m) / -(p.BODY_M**2))
        return nats * (p.ROUND_NATS / 8)

    def learn(self, dt_s: float) -> None:
        """Learns the site from those who surely walk, and lets the time pass into the trails."""
        total, movers = self._sum(), self.count()
        walkers = sum(track.moving for track in self._now if track.walked and track.id)
        sure = walkers > max(
            0.9 * movers, 2 / 3
        )  # a long round leaves even a sure walker some chance to stop
        if sure and 1 / 3 < (excess := self._worth / self._people(total)) < 3:
            self._scatter.learn(self._look, total, excess, movers, dt_s)
        share, wake = -math.expm1(-dt_s / p.USUAL_S), self._scatter.nothing
        for track, trail in self._trails.items():
            there = self._at_rest(track)
            if now := self._now.get(track):
                walker = Effect(now.drop_db + trail.drop_db, now.power_db2 - trail.power_db2)
                # A walker's echoes average out, and their shadow does not.
                there = Effect(there.drop_db + track.moving * walker.drop_db, there.power_db2)
                wake = wake.plus(walker, track.moving)
            self._trails[track] = trail.plus(there.plus(trail, -1), share)
        self.wake = self.wake.plus(wake.plus(self.wake, -1), share)

    def rest(self) -> None:
        self._trails.clear()
        self.wake = self._scatter.nothing

    def _of_level(self, people: float, crowd: float) -> float:
        variance = self._scatter.doubt + p.COUNT_SPREAD**2 / max(crowd + 0.5, 1)
        return -min(math.log(self._worth / people) ** 2 / (2 * variance), p.ROUND_NATS)

    def _people(self, effect: Effect) -> float:
        """The effect's power in people, or the mean of several."""
        power_db2 = effect.power_db2
        return float(power_db2.sum() * power_db2.shape[-1] / power_db2.size) / self._whole_db2

    def _of(self, track: Track) -> Effect:
        return self._scatter.at(self._grid.cell_at(track.rest.position_m))

    def _at_rest(self, track: Track) -> Effect:
        nothing = self._scatter.nothing
        return nothing.plus(self._of(track), size) if (size := track.size) > 0.05 else nothing

    def _with_trail(self, effect: Effect, track: Track) -> Effect:
        """Whoever moves is also missing from where they were."""
        trail = self._trails[track]
        return Effect(effect.drop_db - trail.drop_db, effect.power_db2 + trail.power_db2)

    def _sum(self, without: Track | None = None) -> Effect:
        total = self._scatter.nothing
        for track, effect in self._now.items():
            if track is not without:
                total = total.plus(effect, track.moving)
        return total
