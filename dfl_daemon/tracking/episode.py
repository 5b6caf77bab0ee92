"""One spell of motion, from quiet to quiet, and who can still be there when it ends.

To the radio a sleeper and a moved chair look alike, and a track may slip from a walker to the chair. But
motion is blind to furniture, and people are conserved: those who moved are still there unless they left.
"""

import math
from collections import defaultdict, deque
from typing import NamedTuple

from dfl_daemon.arrays import Floats
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.existence import Scene
from dfl_daemon.tracking.track import Track, nearest

EDGE_M = 0.65
CROSSING_M, CROSSING_S = 0.25, 3.5  # a walker who was this far out this recently has gone
DOORWAY_M = 1.0  # a track that begins this near the edge may be someone coming in
STOPPED_M, LYING_M = 0.9, 1.3
TOGETHER_S = 1.0  # so many must walk at once for this long to count
RISING_S, RISING_STIR = 1.5, 0.15  # someone who gets up stirs their own spot first


class Outcome(NamedTuple):
    things: list[Track]  # the tracks that no person can account for
    sought_m: list[Floats]  # where to look for the people that no track accounts for


class Episode:
    def __init__(self, mesh: Mesh, people: list[Track]) -> None:
        self._mesh = mesh
        self._sitters = {track: track.reading.stir for track in people}  # with their stir at the start
        self._walkers: dict[Track, bool] = {}  # with whether they have been well inside
        self._seconds, self._crossed_s = 0.0, -math.inf
        self._together_s: dict[int, float] = defaultdict(float)  # by the number of walkers
        self._got_up = self._came = self._left = 0
        self._lost_m: deque[Floats] = deque(maxlen=4)

    def watch(self, people: list[Track], dt_s: float) -> None:
        """For each solve with motion."""
        self._seconds += dt_s
        if self._seconds < RISING_S:
            self._sitters = {track: max(stir, track.reading.stir) for track, stir in self._sitters.items()}
        walkers = [track for track in people if track.walked and track.moving == 1 and not track.resting]
        self._together_s[len(walkers)] += dt_s
        for track in walkers:
            if self._sitters.pop(track, None) is not None:
                self._got_up += 1
            elif track not in self._walkers:
                self._came += bool(self._mesh.depth_m(track.origin_m) < DOORWAY_M)
            depth_m = self._mesh.depth_m(track.position_m)
            self._walkers[track] = self._walkers.get(track, False) or bool(depth_m > EDGE_M)
            if self._walkers[track] and depth_m < CROSSING_M:
                self._crossed_s = self._seconds

    def hand_over(self, old: Track, new: Track) -> None:
        if self._sitters.pop(old, None) is not None:
            self._got_up += 1
            self._walkers[new] = True
        if old in self._walkers:
            self._walkers[new] = self._walkers.pop(old)

    def lose(self, track: Track) -> None:
        walked = self._walkers.pop(track, None) is not None
        if self._mesh.depth_m(track.seen_m) < EDGE_M:
            self._left += walked
        elif track.walked:
            self._lost_m.appendleft(track.seen_m)

    def end(self, people: list[Track], scene: Scene) -> Outcome:
        together = max((n for n, seconds in self._together_s.items() if seconds > TOGETHER_S), default=0)
        if not together:  # nobody was seen to walk, so nothing can be told
            return Outcome([], [])
        others = [track for track in people if track not in self._sitters]
        stopped = nearest(filter(scene.plainly_shows, people), scene.stirred_m, STOPPED_M)
        # Motion near the edge is placed on it, also that of someone who lies down there.
        inside_m = [track.seen_m for track in others if self._mesh.depth_m(track.seen_m) > EDGE_M]
        lay_down = any(math.dist(spot_m, scene.stirred_m) < LYING_M for spot_m in [*inside_m, *self._lost_m])
        at_edge = self._mesh.depth_m(scene.stirred_m) < EDGE_M and not lay_down
        last_left = (at_edge or self._seconds - self._crossed_s < CROSSING_S) and not stopped
        vacated = [riser] if (riser := self.riser(people)) else []
        if not last_left and nearest(vacated, scene.stirred_m, STOPPED_M):  # they have sat down again
            vacated = []
        movers = max(together, self._came + self._got_up)
        staying = max(movers - max(self._left, last_left), not last_left)

        spots_m = [*self._lost_m] if last_left else [*self._lost_m, scene.stirred_m]
        sought_m = [spot_m for spot_m in spots_m if not nearest(people, spot_m, STOPPED_M)]
        sought_m = sought_m[: max(staying - len(others), 0)]
        # Walkers are more easily missed than made up, so without an exit none is struck off.
        if not last_left:
            return Outcome(vacated, sought_m)
        # Whoever moved last is the one who has gone.
        others.sort(key=lambda track: -track.still_s if track.walked else 0)
        gone = bool(others) and others[-1].faint and others[-1].still_s < CROSSING_S
        return Outcome(vacated + others[min(staying, len(others) - gone) :], sought_m)

    def riser(self, people: list[Track]) -> Track | None:
        """The sitter whose person got up, while no track has been seen to go with them."""
        stirred = [track for track in people if self._sitters.get(track, 0) > RISING_STIR]
        return None if self._got_up else max(stirred, key=self._sitters.__getitem__, default=None)
