"""Which tracks are people: by their evidence over the rounds, and by where they came from."""

import itertools
import math

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking import existence
from dfl_daemon.tracking.episode import Episode
from dfl_daemon.tracking.existence import Scene
from dfl_daemon.tracking.track import Track, nearest, ramp

CONFIRM_ODDS, FADING_ODDS, MAX_ODDS = 3.4, 7.0, 8.0  # logarithms, like all odds here
RISE_PER_S = 6.0
FALL_PER_S, INNER_FALL_PER_S = 3.0, 2.0  # people leave by the edge
MAX_STEP_S = 0.4  # no single round decides

START_S = 5.0  # people may be there already; later ones come with motion
QUIET_S = 1.5  # ends an episode
CHECK_S = 15.0
BODY_M = 0.5
EDGE_M = 0.6
HANDOVER_M = 4.0
GOT_UP_M = 0.7
MIN_TRACE = 0.06  # a sleeper below the nodes leaves twice this, and an empty spot a third
# How long a track may stay motionless before it is taken for furniture.
WALKED_PATIENCE_S, UNEXPLAINED_PATIENCE_S, IN_WAKE_PATIENCE_S = 12 * 3600.0, 1800.0, 60.0
LIFELESS_S = 3 * 3600.0  # and the whole area; a sleeper turns sooner
BY_THE_WALL_M = 0.5  # a track that stops here may be a door, so it needs its evidence to stay


class Census:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._ids = itertools.count(1)
        self._episode: Episode | None = None
        self.tracks: list[Track] = []  # the confirmed ones first
        self.sought_m: list[Floats] = []  # where someone may be at rest, for the tracker to look
        self.watched_s = self._lifeless_s = 0.0
        self.quiet_s = 0.0  # since the last motion anywhere

    @property
    def people(self) -> list[Track]:
        return [track for track in self.tracks if track.id]

    @property
    def starting(self) -> bool:
        return self.watched_s < START_S

    @property
    def strongest(self) -> Track | None:
        """A tentative track leads only when no confirmed one is holding its own."""
        sure = [track for track in self.people if not track.faint]
        return max(sure or self.tracks, key=lambda track: track.evidence, default=None)

    def clear(self) -> None:
        """The tracks stay as furniture, or the next solve would find them all again."""
        for track in self.tracks:
            track.demote()
        self._episode, self.sought_m, self.watched_s = None, [], max(self.watched_s, START_S)

    def settled(self) -> tuple[list[Track], list[Track]]:
        """The people at rest, and the things."""
        things = [
            track for track in self.tracks if not track.id and not track.resting and track.still_s > START_S
        ]
        return [track for track in self.tracks if track.resting], things

    def restore(self, resting: list[Track], things: list[Track]) -> None:
        for track in resting:
            self.recall(track)
            track.still_s = 2 * CHECK_S
        for track in things:
            track.demote()
            track.log_odds = CONFIRM_ODDS
        self.tracks += things

    def recall(self, track: Track) -> None:
        """Takes in someone who should be at rest. They count once their trace is seen."""
        track.recalled = track.walked = track.resting = track.pinned = True
        track.log_odds = CONFIRM_ODDS / 2
        self.tracks.append(track)

    def update(self, scene: Scene, dt_s: float) -> None:
        self.watched_s += dt_s
        self._lifeless_s = 0.0 if scene.shift else self._lifeless_s + dt_s
        self.quiet_s = 0.0 if scene.motion else self.quiet_s + dt_s
        if scene.motion:
            self._episode = self._episode or Episode(self._mesh, self.people)
            self._episode.watch(self.people, dt_s)
        if strongest := self.strongest:
            depths_m = self._mesh.depth_m(np.array([track.position_m for track in self.tracks])).tolist()
            for track, depth_m in zip(self.tracks, depths_m, strict=True):
                if scene.plainly_shows(track):
                    track.seen_m = track.position_m
                self._weigh(track, existence.margin(track, scene, strongest, depth_m), depth_m, dt_s)
            for track in self.tracks:
                if track.id:
                    self._follow_story(track)
                elif track.log_odds > -math.inf:
                    self._consider(track, scene, None if track is strongest else strongest)
            self.tracks = [track for track in self.tracks if track.log_odds > 0]
        if self._episode and self.quiet_s > QUIET_S:
            self._end_episode(self._episode, scene)
        walkers_about = scene.motion and any(not track.resting for track in self.people)
        for track in self.tracks:
            # Only someone who is plainly getting up is followed, lest their track stray to another.
            stirring = scene.motion and track.moving == 1 and not track.faint
            rising = (stirring or (scene.shift and scene.plainly_shows(track))) and not walkers_about
            track.pinned = track.resting and not rising
        self.tracks.sort(key=lambda track: not track.id)

    def _weigh(self, track: Track, margin: float, depth_m: float, dt_s: float) -> None:
        track.faint = margin < 0
        if track.resting:
            margin = max(margin, self._resting_margin(track))
        plainly_gone = self.quiet_s > QUIET_S and track.reading.change < MIN_TRACE
        rate_per_s = INNER_FALL_PER_S if depth_m > EDGE_M else FALL_PER_S
        if margin > 0 or not track.id or plainly_gone:
            rate_per_s = RISE_PER_S
        track.log_odds = min(track.log_odds + margin * rate_per_s * min(dt_s, MAX_STEP_S), MAX_ODDS)

    def _resting_margin(self, track: Track) -> float:
        """Someone at rest needs only to leave a trace, and is checked for it only after a motion."""
        if not track.id and track.still_s < CHECK_S:
            return 2 * ramp(min(track.reading.trace, track.reading.change), 0, 2 * MIN_TRACE) - 1
        if track.id and self.quiet_s > CHECK_S:
            return 1.0
        return 2 * ramp(track.reading.change * (2 if track.still_s > CHECK_S else 1), 0, 2 * MIN_TRACE) - 1

    def _consider(self, track: Track, scene: Scene, rival: Track | None) -> None:
        """Confirms a tentative track, or keeps it in the model for as long as it explains something."""
        if track.log_odds >= CONFIRM_ODDS and self._could_have_come(track, scene):
            self._confirm(track)
        elif not track.resting:
            explains = track.evidence > existence.proposal_bar(scene, rival)
            track.log_odds = min(max(track.log_odds, 0.01 * explains), CONFIRM_ODDS)

    def _could_have_come(self, track: Track, scene: Scene) -> bool:
        if nearest([other for other in self.people if not other.faint], track.position_m, BODY_M):
            return False
        if track.furniture:
            return not self.quiet_s and (track.has_left_origin or (track.moving == 1 and not self.people))
        # A whole person who grows out of the quiet has come too slowly to stir the mesh.
        crept_in = scene.plainly_shows(track) and self.quiet_s > track.age_s + START_S
        return track.resting or self.starting or crept_in or self._episode is not None

    def _confirm(self, track: Track) -> None:
        fading = [other for other in self.people if other.faint and 0 < other.log_odds < FADING_ODDS]
        old = nearest([other for other in fading if not other.resting], track.position_m, HANDOVER_M)
        if not old and self._episode and (riser := self._episode.riser(self.people)) and riser.faint:
            old = nearest([riser], track.origin_m, GOT_UP_M + 1)
        if old and not track.resting:  # the same person, whom the old track has lost
            track.id, track.walked, track.in_wake, track.log_odds = old.id, old.walked, old.in_wake, MAX_ODDS
            old.id, old.log_odds = 0, -math.inf
            if self._episode:
                self._episode.hand_over(old, track)
        else:
            track.in_wake = not self.starting and bool(self.people)
            track.id = next(self._ids)
        track.furniture = False

    def _follow_story(self, track: Track) -> None:
        if track.log_odds <= 0 and self._episode:
            self._episode.lose(track)
        track.walked = track.walked or (track.has_left_origin and not self.quiet_s)
        track.resting &= not self._episode or math.dist(track.position_m, track.origin_m) < GOT_UP_M
        patience_s = IN_WAKE_PATIENCE_S if track.in_wake else UNEXPLAINED_PATIENCE_S
        if (
            track.still_s > (WALKED_PATIENCE_S if track.walked else patience_s)
            or self._lifeless_s > LIFELESS_S
        ):
            track.demote()

    def _end_episode(self, episode: Episode, scene: Scene) -> None:
        things, self.sought_m = episode.end(self.people, scene)
        self._episode = None
        for track in things:
            track.demote()
        for track in self.people:
            if track.walked and not track.resting and self._mesh.depth_m(track.seen_m) > BY_THE_WALL_M:
                if math.dist(track.position_m, track.seen_m) > BODY_M:  # it strayed as its person lay down
                    track.particles.gather_at(track.seen_m)
                track.resting, track.origin_m = True, track.position_m
