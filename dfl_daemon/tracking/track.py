"""One track: where it is, how sure we are of it, and what it has been seen to do."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.particles import Particles

AVERAGE_S = 1.0
STILL_STIR, MOVING_STIR = 0.08, 0.18  # a lone walker's is about 0.4
STILL_MPS, MOVING_MPS = 0.2, 0.45
WALK_M = 1.0


class Reading(NamedTuple):
    """What one solve says about a track, with the other tracks in the model."""

    stir: float  # its amplitude in the motion view
    trace: float  # its amplitude in the deviation view
    change: float  # the same, were it the only cause: near 0 where the links read as in the empty room


class Track:
    def __init__(self, particles: Particles) -> None:
        self.particles = particles
        self.id = 0  # until it is confirmed
        self.log_odds = 0.0  # that it is a person
        self.evidence = 0.0  # nats, in the last solve
        self.reading = Reading(0.0, 0.0, 0.0)  # averaged
        self.peak_trace = 0.0
        self.moving = 0.0  # from 0 to 1
        self.age_s = self.still_s = 0.0
        self.origin_m = self._anchor_m = particles.position_m
        self.seen_m = particles.position_m  # where it last showed plainly

        self.walked = False  # as only people do
        self.resting = False  # walked here and stopped, and so cannot be gone without moving again
        self.recalled = False  # put where someone should be, and not found by its own evidence
        self.in_wake = False  # appeared while someone was about, who may have left it there
        self.furniture = False  # taken for a thing, and kept only to explain its links
        self.faint = False  # the last solve's evidence alone would not keep it
        self.pinned = False  # its particles stay as they are

    @property
    def position_m(self) -> Floats:
        return self.particles.position_m

    @property
    def has_left_origin(self) -> bool:
        away_m = math.dist(self.position_m, self.origin_m)
        return self.moving == 1 and away_m > WALK_M and away_m > self.particles.radius_m()

    def observe(self, reading: Reading, dt_s: float, shifted: bool) -> None:
        """`shifted` says that the mesh as a whole shows some movement, without which no track moves."""
        self.age_s += dt_s
        share = min(1.0, dt_s / min(self.age_s, AVERAGE_S))
        averages = (old + share * (new - old) for old, new in zip(self.reading, reading, strict=True))
        self.reading = Reading(*averages)
        self.peak_trace = max(self.peak_trace if self.age_s > AVERAGE_S else 0.0, self.reading.trace)
        # A trailing anchor gives the speed of real travel, to which jitter adds little.
        self._anchor_m = self.position_m + math.exp(-dt_s / AVERAGE_S) * (self._anchor_m - self.position_m)
        speed_mps = math.dist(self.position_m, self._anchor_m) / AVERAGE_S
        if self.age_s < AVERAGE_S / 2 or self.particles.radius_m() > WALK_M:  # new and wide clouds wander
            self._anchor_m = self.position_m
            self.origin_m = self.origin_m if self.age_s > AVERAGE_S / 2 or self.resting else self.position_m
            speed_mps = 0.0
        # A slow walker shows only in the motion view, and one in a crowd only by their speed.
        self.moving = max(
            ramp(self.reading.stir, STILL_STIR, MOVING_STIR), ramp(speed_mps, STILL_MPS, MOVING_MPS)
        )
        self.moving *= shifted
        self.still_s = 0.0 if self.moving == 1 else self.still_s + dt_s

    def demote(self) -> None:
        """Takes it for furniture."""
        self.walked = self.resting = self.pinned = False
        self.id, self.furniture, self.origin_m = 0, True, self.position_m


def nearest(tracks: Iterable[Track], point_m: Floats, within_m: float) -> Track | None:
    apart_m = {track: math.dist(track.position_m, point_m) for track in tracks}
    return min(
        (track for track in apart_m if apart_m[track] < within_m), key=apart_m.__getitem__, default=None
    )


def ramp(value: float, low: float, high: float) -> float:
    """0 up to `low`, and 1 from `high`."""
    return min(max((value - low) / (high - low), 0.0), 1.0)
