"""One track: a body that may be there, with the probability of each of its states."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.particles import Particles
from dfl_daemon.tracking.sighting import Sighting
from dfl_daemon.tracking.states import GONE, LYING, MOVING, REACH_M, STANDING, THING, of

# Evidence can bring back any state but a thing's, which no person turns into.
LEAST = np.array([1e-9, 1e-9, 1e-9, 0, 1e-9])
NOWHERE = np.full(2, np.nan)


class Reading(NamedTuple):
    """What one look says for each state of a track, in nats against its not being there."""

    moving: float = 0.0
    standing: float = 0.0
    lying: float = 0.0
    gone: float = 0.0  # for someone who has just left, and moves outside


@dataclass(eq=False)
class Signature:
    """What a body did to the links when it last came to rest."""

    change_db: Floats  # [link, channel], and NaN where it was not heard
    spot_m: Floats
    states: Floats
    share: float | None = None  # of it in the readings of late; None before the first look
    least: float = 1.0  # of those, since it last held its track
    inherited: float = 0.0  # the share that still shows of the signatures of those who have walked off

    @property
    def is_a_thing_unmeasured(self) -> bool:
        """Only its spot was stored, so nothing can show that it has gone."""
        return bool(self.states[THING] > 0.5 and np.isnan(self.change_db).all())


class Track:
    def __init__(self, particles: Particles | None, states: Floats | None = None) -> None:
        self._clouds = particles and (particles, copy.copy(particles))  # None where there are no positions
        self.states = np.eye(GONE + 1)[GONE] if states is None else states
        self.id = 0  # until it is confirmed
        self.counted = False  # as a person, in what is published
        self.found_m = self.position_m
        self.travelled = False  # from there
        self.walked = False  # it has, or it was born of motion
        self.near_way_in = 0.0  # of late
        self.stray = False  # it was born well inside
        self.entered_m = math.inf  # how far from a way in it was born, if that was well apart from its parent
        self.sighting: Sighting | None = None
        self.parent: Track | None = None  # the track whose person this may be
        self.proof = 0.0  # nats for its being another
        self.left = False  # it has walked away from its signature, in this spell of motion
        self.signature: Signature | None = None
        self.anchored = False  # the signature holds, so the body is where it was

        self.reading = Reading()
        self.amplitude = 0.0  # of its column, as the solver has it
        self.variance: float | None = None  # the solver's hyperparameter for that column
        self.shown = self.strength = 0.0  # the body that it shows of late, and the most that it has
        self.rounds = 0
        self.moved_s = -math.inf  # when it was last reported to move
        self.age_s = self.still_s = 0.0

    @property
    def walk(self) -> Particles:
        """Where it is, if it moves."""
        assert self._clouds
        return self._clouds[0]

    @property
    def rest(self) -> Particles:
        """Where it is, if it has stopped."""
        assert self._clouds
        return self._clouds[1]

    @property
    def particles(self) -> Particles | None:
        return self._clouds and (self.walk if self.moving > 0.2 * self.existence else self.rest)

    @property
    def position_m(self) -> Floats:
        return particles.position_m if (particles := self.particles) else NOWHERE

    @property
    def person(self) -> float:
        """The probability that it exists, and is no thing."""
        return min(float(self.states[MOVING] + self.states[STANDING] + self.states[LYING]), 1.0)

    @property
    def existence(self) -> float:
        return 1 - float(self.states[GONE])

    @property
    def moving(self) -> float:
        return float(self.states[MOVING])

    @property
    def size(self) -> float:
        """The share of a whole person that it is expected to show, at rest."""
        return float(self.states[STANDING] + p.LYING * (self.states[LYING] + self.states[THING]))

    def predict(self, transitions: Floats) -> None:
        """Whoever stops does so where they walked, and whoever sets off does so from where they rested."""
        flow = self.states[:, None] * transitions
        self.states = flow.sum(axis=0)
        if self._clouds:
            stops = flow[MOVING, STANDING:GONE].sum() / self.states[STANDING:GONE].sum()
            walked = copy.copy(self.walk)
            self.walk.blend(self.rest, flow[STANDING:GONE, MOVING].sum() / self.states[MOVING])
            self.rest.blend(walked, stops)

    @property
    def has_stayed(self) -> bool:
        """Much of its signature still shows, as after a turn in bed, and it is where that was measured."""
        signature = self.signature
        shows = signature and (signature.share or 0) + signature.inherited > 1 - p.BEFORE
        return bool(signature and shows and self.apart_m(signature.spot_m) < p.APART_M)

    @property
    def stopped_s(self) -> float:
        """The time since its person was last seen to move."""
        return max(self.still_s, self.age_s - self.sighting.age_s if self.sighting else 0)

    def note_sighting(self, weight: float, stirred: bool, company: bool) -> None:
        """Once all is quiet, a track that went on without its person returns to them."""
        if self.anchored or not self._clouds:
            self.sighting = None
        elif stirred and self.moving > 0.5:
            self.sighting = self.sighting or Sighting(self.position_m, self.age_s)
            self.sighting.note(self.position_m, self.age_s, self.reading.moving, weight, company)
        elif (seen := self.sighting) and seen.owed_nats and not stirred and self.still_s > 2 * p.EVIDENCE_S:
            if not (seen.is_doubted and self.id):
                seen.spot_m = self.position_m
            elif self.apart_m(seen.spot_m) > p.BODY_M:
                self.rest.gather_at(seen.spot_m)
            seen.owed_nats = 0.0

    def age(self, dt_s: float) -> None:
        self.travelled |= self.moving > 0.9 and self.apart_m(self.found_m) > p.BODY_M
        self.walked |= self.travelled
        self.left |= bool(self.signature and self.apart_m(self.signature.spot_m) > REACH_M)
        self.anchored &= self.moving <= 0.5
        self.still_s = 0.0 if self.moving > 0.5 else self.still_s + dt_s
        self.age_s, self.rounds = self.age_s + dt_s, self.rounds + 1
        self.shown += (self.amplitude - self.shown) * min(dt_s / min(self.age_s, p.LATELY_S), 1)
        self.strength = max(self.strength * (self.age_s > p.LATELY_S), self.shown)

    def succeed(self, old: "Track") -> None:
        """Takes over the person of a track that was left behind."""
        self.id, self.counted, self.strength = old.id, old.counted, old.strength
        self.parent, self.proof, self.signature, self.left = old.parent, old.proof, old.signature, True
        moving, standing, lying = self.states[:THING].tolist()
        self.states = of(moving, standing, lying, gone=min(old.states[GONE], self.states[GONE]))
        old.end()

    def end(self) -> None:
        self.id, self.counted, self.signature, self.parent = 0, False, None, None
        self.states = of(gone=1)

    def apart_m(self, spot_m: Floats) -> float:
        """Without positions, everything is in one place."""
        return math.dist(self.position_m, spot_m) if self._clouds else 0.0

    def weigh(self, nats: Floats | Sequence[float]) -> None:
        """Bayes' rule, for the log likelihood of each state."""
        odds = self.states * np.exp(np.maximum(np.subtract(nats, max(nats)), -50))
        odds = np.maximum(odds / odds.sum(), LEAST)
        self.states = odds / odds.sum()
