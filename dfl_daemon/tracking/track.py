"""One track: a body that may be there, with the probability of each of its states."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.particles import Particles
from dfl_daemon.tracking.states import GONE, LYING, MOVING, STANDING, THING

# Evidence can bring back any state but a thing's, which no person turns into.
LEAST = np.array([1e-9, 1e-9, 1e-9, 0, 1e-9])
NOWHERE = np.full(2, np.nan)


class Reading(NamedTuple):
    """What one round shows at a track, with the others taken out. A whole person gives 1."""

    body: float = 0.0
    body_variance: float = math.inf
    motion: float = 0.0
    motion_variance: float = math.inf
    power: float = 1.0  # what a person at its spot adds to the mesh's power, over a typical spot's
    overlap: float = 0.0  # the share of its column that a surer track has too
    edge: float = 0.0  # 1 beside the nodes, and 0 well inside
    size: float = 1.0  # of this site's whole person, over a typical adult's


@dataclass(eq=False)
class Signature:
    """What a body did to the links when it last came to rest."""

    change_db: Floats  # [link, channel], and NaN where it was not heard
    spot_m: Floats
    states: Floats
    share: float | None = None  # of it in the readings of late; None before the first look

    @property
    def is_a_thing_unmeasured(self) -> bool:
        """Only its spot was stored, so nothing can show that it has gone."""
        return bool(self.states[THING] > 0.5 and np.isnan(self.change_db).all())


class Track:
    def __init__(self, particles: Particles | None, states: Floats | None = None) -> None:
        self.particles = particles  # None where the links give no position
        self.states = np.eye(GONE + 1)[GONE] if states is None else states
        self.id = 0  # until it is confirmed
        self.counted = False  # as a person, in what is published
        self.walked = False
        self.stood_m: Floats | None = None  # where it was last seen to stand, until it walks away
        self.rival: Track | None = None  # the track whose person this may be
        self.signature: Signature | None = None
        self.anchored = False  # the signature holds, so the body is where it was

        self.reading = Reading()
        self.amplitude = 0.0  # of its column, as the solver has it
        self.variance: float | None = None  # the solver's hyperparameter for that column
        self.shown = self.strength = 0.0  # the body that it shows of late, and the most that it has
        self.support = 0.0  # nats of late for its being where the motion is
        self.rounds = 0
        self.moved_s = -math.inf  # when it was last reported to move
        self.age_s = self.still_s = 0.0
        self.apart_s = 0.0  # for which it has been a person who moves, with a column of their own

    @property
    def position_m(self) -> Floats:
        return self.particles.position_m if self.particles else NOWHERE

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
    def has_stayed(self) -> bool:
        """A person who was seen to stop here, or much of whose signature still shows."""
        shows = self.signature and (self.signature.share or 0) > 0.45
        return self.counted and bool(self.stood_m is not None or shows)

    def apart_m(self, spot_m: Floats) -> float:
        """Without positions, everything is in one place."""
        return math.dist(self.particles.position_m, spot_m) if self.particles else 0.0

    def weigh(self, nats: Floats | Sequence[float]) -> None:
        """Bayes' rule, for the log likelihood of each state."""
        odds = self.states * np.exp(np.maximum(np.subtract(nats, max(nats)), -50))
        odds = np.maximum(odds / odds.sum(), LEAST)
        self.states = odds / odds.sum()
