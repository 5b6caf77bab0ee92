"""Which tracks are people: by their evidence over the rounds, and by where they came from.

To the radio a sleeper and a moved chair look alike. Their stories differ: the sleeper walked there
and has not walked away, and the chair appeared beside someone who then did.
"""

import itertools
import math
from collections import deque

import numpy as np

from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking import existence
from dfl_daemon.tracking.existence import Scene
from dfl_daemon.tracking.track import Track

CONFIRM_ODDS, FADING_ODDS, MAX_ODDS = 3.4, 7.0, 8.0  # logarithms, like every odds here
RISE_PER_S = 6.0
FALL_PER_S, INNER_FALL_PER_S = 3.0, 2.0  # people leave by the edge
MAX_STEP_S = 0.4  # no single round decides

START_S = 5.0  # people may be there already
ARRIVAL_S = 4.0  # later ones come with motion
WAKE_S = 10.0
STILL_S = 1.0
BODY_M = 0.5
EDGE_M = 0.6
BY_THE_WALL_M = 0.5  # a track that stops here may be a door, and its person gone
HANDOVER_M = 4.0
SAME_PLACE_M = 1.5
GOT_UP_M = 0.7
MIN_TRACE = 0.08  # a sleeper below the nodes leaves 0.12 or more, and an empty spot about 0.02
# How long a track may stay motionless before it is taken for furniture.
WALKED_PATIENCE_S, UNEXPLAINED_PATIENCE_S, IN_WAKE_PATIENCE_S = 12 * 3600.0, 1800.0, 60.0


class Census:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._ids = itertools.count(1)
        self.tracks: list[Track] = []  # the confirmed ones first
        self._missing: deque[Track] = deque(maxlen=4)  # stopped and faded while others moved
        self.watched_s = 0.0
        self.quiet_s = 0.0  # since the last motion anywhere
        self._alone_s = math.inf  # since there last was a sure person
        self._lost_s = math.inf  # since a walker's track ended short of the edge

    @property
    def people(self) -> list[Track]:
        return [track for track in self.tracks if track.id]

    @property
    def strongest(self) -> Track | None:
        """A tentative track leads only when no confirmed one is holding its own."""
        sure = [track for track in self.people if not track.faint]
        return max(sure or self.tracks, key=lambda track: track.evidence, default=None)

    def clear(self) -> None:
        """The tracks stay as furniture, or the next solve would find them all again."""
        self._missing.clear()
        for track in self.tracks:
            _demote(track)
        self._lost_s, self.watched_s = math.inf, max(self.watched_s, START_S)

    def recall(self, track: Track) -> None:
        """Takes in someone who was at rest. They count again once their trace is seen."""
        track.walked = track.resting = track.pinned = True
        track.log_odds = CONFIRM_ODDS / 2
        self.tracks.append(track)

    def take_missing(self) -> list[Track]:
        """Those to look for again, now that all is quiet."""
        return [self._missing.pop() for _ in range(len(self._missing) * (self.quiet_s > STILL_S))]

    def update(self, scene: Scene, dt_s: float) -> None:
        self.watched_s += dt_s
        self._alone_s, self._lost_s = self._alone_s + dt_s, self._lost_s + dt_s
        self.quiet_s = 0.0 if scene.motion else self.quiet_s + dt_s
        if not (strongest := self.strongest):
            return
        depths_m = self._mesh.depth_m(np.array([track.position_m for track in self.tracks])).tolist()
        walkers_about = scene.motion and any(not track.resting for track in self.people)
        for track, depth_m in zip(self.tracks, depths_m, strict=True):
            margin = existence.margin(track, scene, strongest, depth_m)
            track.faint = margin < 0
            if not track.faint:
                track.seen_m = track.position_m
            if track.resting:  # amid another's motion, a faint trace cannot be judged
                margin = 1.0 if walkers_about else max(margin, min(track.reading.trace / MIN_TRACE - 1, 1))
            track.log_odds += margin * self._rate_per_s(track, margin, depth_m) * min(dt_s, MAX_STEP_S)
            track.log_odds = min(track.log_odds, MAX_ODDS)
        for track, depth_m in zip(self.tracks, depths_m, strict=True):
            if track.id:
                self._follow_story(track, depth_m)
            elif track.log_odds > -math.inf:
                self._consider(
                    track, existence.proposal_bar(scene, None if track is strongest else strongest)
                )
            # Someone at rest stays put while there is too little to go by, or a walker could draw them off.
            track.pinned = track.resting and (walkers_about or (track.faint and not scene.motion))
        self.tracks = sorted((track for track in self.tracks if track.log_odds > 0), key=lambda t: not t.id)
        if any(track.walked or not track.in_wake for track in self.people):
            self._alone_s = 0.0

    def _rate_per_s(self, track: Track, margin: float, depth_m: float) -> float:
        plainly_gone = self.quiet_s > STILL_S and track.reading.trace < MIN_TRACE
        if margin > 0 or not track.id or plainly_gone:
            return RISE_PER_S
        return INNER_FALL_PER_S if depth_m > EDGE_M else FALL_PER_S

    def _consider(self, track: Track, bar: float) -> None:
        """Confirms a tentative track, or keeps it in the model for as long as it explains something."""
        if track.log_odds >= CONFIRM_ODDS and self._could_have_come(track):
            self._confirm(track)
        elif not track.resting:
            track.log_odds = min(max(track.log_odds, 0.01 * (track.evidence > bar)), CONFIRM_ODDS)

    def _could_have_come(self, track: Track) -> bool:
        if any(
            math.dist(track.position_m, other.position_m) < BODY_M for other in self.people if not other.faint
        ):
            return False
        if track.furniture:
            return track.has_left_origin or (track.moving == 1 and not self.people and not self.quiet_s)
        if track.resting or self.watched_s < START_S or self._lost_s < WAKE_S:
            return True
        just_left = STILL_S < self._alone_s < WAKE_S
        return self.quiet_s < ARRIVAL_S and (track.moving == 1 or not just_left)

    def _confirm(self, track: Track) -> None:
        fading = [other for other in self.people if other.faint and not other.resting]
        old = _nearest([other for other in fading if 0 < other.log_odds < FADING_ODDS], track, HANDOVER_M)
        if old and not track.resting:  # the same person, whom the old track has lost
            track.id, track.walked, track.in_wake, track.log_odds = old.id, old.walked, old.in_wake, MAX_ODDS
            old.id, old.log_odds = 0, -math.inf
        else:
            track.id = next(self._ids)
            track.in_wake = track.furniture or (
                self.watched_s > START_S and self._alone_s < WAKE_S < self._lost_s
            )
        track.furniture = False
        if found := _nearest(list(self._missing), track, SAME_PLACE_M):
            self._missing.remove(found)

    def _follow_story(self, track: Track, depth_m: float) -> None:
        if track.log_odds <= 0:
            if track.walked and not track.resting and depth_m > EDGE_M:
                self._lost_s = 0.0
                if track.still_s > STILL_S:
                    self._missing.append(track)
            return
        if not track.walked and track.has_left_origin:
            track.walked = True
            # If it set out from where another stopped, the person is in this track and no longer in that.
            sitters = [other for other in self.people if other.resting and other.age_s > track.age_s]
            if left := _nearest(sitters, track, SAME_PLACE_M):
                _doubt(left)
        if track.resting:
            track.resting = math.dist(track.position_m, track.origin_m) < GOT_UP_M
        elif track.walked and min(track.still_s, self.quiet_s) > STILL_S and depth_m > BY_THE_WALL_M:
            track.resting, track.origin_m = track.log_odds > CONFIRM_ODDS, track.position_m

        doubtful = track.in_wake and not track.walked
        if doubtful and self._alone_s > STILL_S and self._lost_s < WAKE_S:
            track.in_wake = doubtful = False  # nobody was seen to leave, so this is whom we lost
        patience_s = WALKED_PATIENCE_S if track.walked else UNEXPLAINED_PATIENCE_S
        if doubtful:
            patience_s = STILL_S if self._alone_s > STILL_S else IN_WAKE_PATIENCE_S
        if track.still_s > patience_s:
            _demote(track)


def _nearest(others: list[Track], track: Track, within_m: float) -> Track | None:
    """Of those that were last seen near where the track began."""
    apart_m = {other: math.dist(other.seen_m, track.origin_m) for other in others}
    return min(
        (other for other in others if apart_m[other] < within_m), key=apart_m.__getitem__, default=None
    )


def _doubt(track: Track) -> None:
    track.walked = track.resting = track.pinned = False
    track.in_wake, track.origin_m = True, track.position_m


def _demote(track: Track) -> None:
    _doubt(track)
    track.id, track.furniture = 0, True
