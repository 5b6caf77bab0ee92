"""Breathing as evidence about the tracks: what breathes is a person, even one whom nobody saw come."""

import math

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.tracking import states
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.breath_watch import Breath, BreathWatch
from dfl_daemon.tracking.manager import MAX_TRACKS, SURE, TrackManager
from dfl_daemon.tracking.sensor import Sensor
from dfl_daemon.tracking.states import THING
from dfl_daemon.tracking.track import Signature, Track

# The log odds that someone breathes.
UNHEARD_NATS = -3.0  # after a start or after motion, when anyone may have lain down
LEAST_NATS = -12.0  # in a room that has been still for long; it takes a minute's breathing to overturn
MOST_NATS = 6.0
SURE_NATS = math.log(SURE / (1 - SURE))

FADE_S = 60.0  # without a breath, for each nat against someone who is known by nothing else
STEADY = 0.1  # share by which a rate may differ from the last second's, and still be published
SPOTS = 7  # along a link, at which a sleeper is looked for


class Breathing:
    """It does nothing on a site without CSI."""

    def __init__(self, baseline: Baseline, background: Background, sensor: Sensor, manager: TrackManager):
        self._baseline, self._background, self._sensor, self._manager = baseline, background, sensor, manager
        self._watch = BreathWatch(baseline) if baseline.spectra else None
        self._nats = UNHEARD_NATS
        self._breath: Breath | None = None  # the latest
        self.found: Track | None = None  # by breath alone
        self._misfit: bool | None = False  # None once someone has been tracked, who explains it
        self.per_min: float | None = None  # while it is sure

    @property
    def in_doubt(self) -> bool:
        """Whether links that differ from the baseline, and have not been at rest yet, may hold a sleeper."""
        return bool(self._misfit and self._watch and not self._watch.calm)

    def take(self, t_s: float, level_db: Floats) -> None:
        if self._watch:
            self._watch.take(t_s, level_db - self._baseline.level_db)

    def weigh(self, stir: float, settled: bool) -> None:
        """For each step. Only a settled room has a place for a new track at rest."""
        if not self._watch:
            return
        manager = self._manager
        if self._watch.calm or manager.people:
            self._misfit = None if manager.people and not self._watch.calm else False
        elif self._misfit is False:
            self._misfit = self._sensor.change(self._background) > 1
        if not self._watch.full:
            self._nats, self._breath, self.per_min = UNHEARD_NATS, None, None
        elif stir > 1 and not (self._nats > UNHEARD_NATS and manager.people):
            self._nats = UNHEARD_NATS
        if not manager.people:
            self.found = None
        if breath := self._watch.maybe_breath():
            self._judge(breath)
        if self._breath and self._breathes(self._breath) and (breath or not manager.people):
            self._vouch(self._breath, settled)
            manager.count(patient=not settled)

    def _breathes(self, breath: Breath) -> bool:
        return self._nats > SURE_NATS and breath.nats > 0

    def _judge(self, breath: Breath) -> None:
        self._nats = min(max(self._nats + breath.weight * breath.nats, LEAST_NATS), MOST_NATS)
        if self.found and breath.nats < 0:
            self._fade(breath)
        steady = self._breath and abs(breath.per_min / self._breath.per_min - 1) < STEADY
        sure = self._breathes(breath) and steady and breath.nats > p.ROUND_NATS
        self.per_min = breath.per_min if sure and len(self._manager.people) == 1 else None
        self._breath = breath

    def _vouch(self, breath: Breath, settled: bool) -> None:
        """One rhythm is one person: a known one if there is any, or else the body that fits it best."""
        manager, shown = self._manager, self._baseline.mesh.fold(breath.clarity[:, None] ** 4)

        def fit(track: Track) -> float:
            reach = self._sensor.reach(track)
            return float(reach @ shown / np.linalg.norm(reach)) * (2 if track.anchored else 1)

        if manager.people:
            track = max(manager.people, key=fit)
        elif settled:
            fresh = [Track(self._sensor.cloud_at(spot_m)) for spot_m in self._spots_m(breath)]
            track = self.found = max(manager.tracks + fresh * (len(manager.tracks) < MAX_TRACKS), key=fit)
            if track in fresh:
                self._lay_down(track)
        elif known := [track for track in manager.loose if track.id]:  # a deep breath can unsettle a room
            track = max(known, key=fit)
            track.states = states.of(standing=1, gone=p.SLIP_ODDS)
        else:
            return
        if track.anchored and track.signature and track.states[THING] > p.SLIP_ODDS:
            person = states.of(*track.states[:THING].tolist()) if track.counted else states.of(lying=1)
            track.states = (1 - p.SLIP_ODDS) * person + p.SLIP_ODDS * states.of(thing=1)
            track.signature.states = track.states

    def _spots_m(self, breath: Breath) -> Floats:
        mesh = self._baseline.mesh
        sender_m, receiver_m = mesh.nodes_m[mesh.links[breath.clarity.argmax()]]
        return np.linspace(sender_m, receiver_m, SPOTS + 2)[1:-1]

    def _lay_down(self, track: Track) -> None:
        """What the empty level has taken in since the baseline may be this body, and is its signature."""
        background, tracks = self._background, self._manager.tracks
        track.states = states.of(thing=1)
        track.signature = Signature(background.offset_db, track.position_m, track.states, 1.0)
        track.anchored, track.age_s, track.still_s = True, p.REST_S, p.REST_S
        track.shown = track.strength = track.amplitude = p.LYING
        tracks.append(track)
        background.absorb(-background.offset_db)
        background.hold([each.signature.change_db for each in tracks if each.anchored and each.signature])

    def _fade(self, breath: Breath) -> None:
        """The empty level of such a room is unknown, so a signature cannot say that its sleeper has gone."""
        nats = -breath.new_s / FADE_S
        for track in self._manager.people:
            if track.anchored and track.signature and (track is self.found or not track.particles):
                track.weigh([nats, nats, nats, 0, 0])
                track.signature.states = track.states
