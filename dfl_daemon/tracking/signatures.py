"""Bodies at rest. Each is remembered by what it does to the links, and is there for as long as that shows.

When a spell of motion ends, what has changed since the last quiet moment is shared among the tracks
that can account for it. The rest goes into the empty level.
"""

import math
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.reconstruction.window import mean_heard
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking import states
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.manager import DOUBT, TrackManager
from dfl_daemon.tracking.sensor import MIN_VISIBLE, Sensor
from dfl_daemon.tracking.states import LYING, MOVING, STANDING, THING
from dfl_daemon.tracking.track import Signature, Track

PLAIN = 1.5  # times the least change that counts; less may be wind, or our own error
BRISK = 2.0  # times the least stir that counts; lying down makes less
MAX_MOMENTS = 96
MAX_THINGS = 6  # older ones pass into the empty level


class Moment(NamedTuple):
    """One round of a spell of motion."""

    t_s: float
    stir: float
    walkers_m: dict[int, Floats]  # by id
    change_db: Floats


class Signatures:
    def __init__(self, mesh: Mesh, background: Background, sensor: Sensor, manager: TrackManager) -> None:
        self._mesh, self._background, self._sensor, self._manager = mesh, background, sensor, manager
        self._spell: list[Moment] = []
        self._heirs: list[Track] = []  # of the last change
        self._parts = np.zeros((0, len(mesh.links), 1), np.float32)  # each one's, of each link

    def restore(self, drift: DriftState) -> None:
        """Each body counts again once its signature is seen to hold."""
        for index, (spot_m, person) in enumerate(zip(drift.spots_m, drift.person.tolist(), strict=True)):
            track = Track(self._sensor.cloud_at(spot_m), states.of(lying=person, thing=1 - person))
            track.signature = Signature(drift.signatures_db[index], spot_m, track.states)
            track.strength, track.walked = float(drift.strength[index]), person > 0.5
            track.shown = track.amplitude = p.LYING
            track.age_s = track.still_s = p.REST_S
            self._manager.tracks.append(track)

    def at_rest(self, looking: bool) -> list[Track]:
        """The bodies that a restart must know of. While `looking`, no signature has been refuted yet."""
        return [
            track
            for track in self._manager.tracks
            if track.anchored or (track.counted and track.still_s) or (looking and track.signature)
        ]

    def watch(self, t_s: float, stir: float, change_db: Floats) -> None:
        """For each round with motion. A long spell's older half is thinned."""
        if self._spell and t_s - self._spell[-1].t_s < 0.9 * p.EVIDENCE_S:
            return
        walkers_m = {
            each.id: each.position_m for each in self._manager.loose if each.id and each.moving > 0.5
        }
        self._spell.append(Moment(t_s, stir, walkers_m, change_db))
        if len(self._spell) > MAX_MOMENTS:
            del self._spell[: MAX_MOMENTS // 2 : 2]

    def forget(self) -> None:
        self._spell.clear()
        self.hold()

    def test(self, change_db: Floats, dt_s: float, stirred: bool, final: bool = False) -> None:
        """Releases each track whose signature has gone, and anchors one again whose signature is back."""
        signed = [(track, track.signature) for track in self._manager.tracks if track.signature]
        if not signed:
            return
        count = len(self._manager.tracks)
        before, heard = (
            [track.anchored for track, _ in signed],
            np.isfinite(change_db + self._background.expected_db),
        )
        shares, parts = self._background.shares([each.change_db for _, each in signed], change_db)
        for (track, signature), share, part in zip(signed, shares.tolist(), parts.tolist(), strict=True):
            if part < 0.1:  # its links are not heard, or it has never been measured
                share = float(track.anchored)
            if final or signature.share is None:
                signature.share = share
            signature.share += (share - signature.share) * min(1, 2 * dt_s / p.LATELY_S * part)
            signature.least = 1.0 if track.anchored else min(signature.least, signature.share)
            # A passer-by adds to a signature as often as not, and a quiet mean is exact.
            off = 1 - signature.share if stirred else abs(1 - signature.share)
            holds = off < (1 - p.HOLDS) * (1 if track.anchored and not final else 0.5)
            holds &= np.mean(np.isnan(signature.change_db) & heard) < 0.1  # or it must be measured anew
            back = track.moving < 0.5 and track.apart_m(signature.spot_m) < p.BODY_M
            if holds and not track.anchored and (final or back):
                track.anchored, track.states = True, signature.states
                if track.particles and track.apart_m(signature.spot_m) > p.BODY_M / 3:
                    track.particles.gather_at(signature.spot_m)
            elif track.anchored and not holds:
                track.anchored = False
                if track.counted and signature.share < p.BEFORE:
                    track.states = track.states + track.person * stirred * states.of(moving=1)
                    track.states /= track.states.sum()
            elif holds and stirred and track.left and signature.least > p.BEFORE and not track.anchored:
                self._leave_behind(track, signature)
        # Of two who lay down together, each has some of the other in their signature.
        left = sum(max(each.share or 0, 0) for track, each in signed if track.left and track.id)
        for track, signature in signed:
            signature.inherited = left * (track.counted and not track.left)
        if before != [track.anchored for track, _ in signed] or count != len(self._manager.tracks):
            self.hold()
            self._manager.count()

    def settle(self, t_s: float, quiet_s: float, looking: bool) -> None:
        """Ends a spell: says who has stayed, and measures their signatures."""
        background, manager = self._background, self._manager
        self.test(background.mean_db, 0.0, stirred=False, final=True)
        walked = self._anyone_walked()
        for track in manager.loose:
            whole = track.has_stayed and walked and not (looking or track.left)
            if whole and (signature := track.signature) and (signature.share or 0) > p.BEFORE:
                track.anchored, track.states = True, signature.states
            track.left = False
        self.hold()
        change, loose = self._sensor.change(background), manager.loose
        last = min((track for track in loose if track.id), key=lambda track: track.still_s, default=None)
        for track in loose:
            # From beside a way in, one step may be the whole walk.
            stepped_out = track.near_way_in > 0.5 and track.reading.lying < 0 and track.existence < DOUBT
            if track.signature and change > 1 and not (walked or looking or stepped_out):
                # Nobody goes without walking, and no thing shifts by itself.
                track.states = track.signature.states
                track.weigh([0, 0, 0, -p.ROUND_NATS, 0])
            elif track.signature and change > 1 and track.signature.is_a_thing_unmeasured:
                track.states = track.signature.states
            else:
                self._weigh(t_s, track, change, loose, track is last and track.still_s < quiet_s + p.SETTLE_S)
        heirs = self._remaining(loose, walked)
        known = manager.people or any(
            track.signature or max(track.person, track.states[THING]) > 0.5 for track in heirs
        )
        # Whoever has gone meanwhile leaves the error of their signature behind.
        least = PLAIN if any(track.signature for track in loose) else 1
        if looking and change > least and not known:
            heirs = self._maybe_someone(max(least, change / 2)) or heirs
        elif walked and change > PLAIN * least and not heirs:
            heirs = [self._thing(change)]
        manager.tracks = [track for track in manager.tracks if track.anchored] + heirs
        for track in heirs:
            self._anchor(track)
        if not heirs and not walked:
            heirs = manager.people
            for track in heirs if change > 1 else ():  # a sign of life
                track.weigh([0, 0, 0, -p.ROUND_NATS, 0])
        # What is more than these bodies can do, even large ones, is the room's own change.
        room = max(_people(change) - PLAIN * len(heirs), 0)
        left_db, parts = background.unexplained_db, self._split(heirs, room)
        background.absorb(left_db * (1 - parts.sum(axis=0)))
        self._heirs, self._parts = heirs, self._split(heirs)
        self._give(left_db, parts)
        self._retire_things()
        self._spell.clear()
        manager.unseen = 0.0
        manager.count()

    def refine(self, change_db: Floats) -> bool:
        """Adds a change to the newest signatures. False if there are none."""
        if self._heirs:
            self._give(change_db, self._parts)
        return bool(self._heirs)

    def _leave_behind(self, track: Track, signature: Signature) -> None:
        """The body is still there, so it was someone else who walked off with its track."""
        sleeper = Track(self._sensor.cloud_at(signature.spot_m), signature.states)
        sleeper.signature, track.signature, sleeper.anchored, sleeper.walked = signature, None, True, True
        sleeper.id, sleeper.strength, sleeper.amplitude, track.id = track.id, track.strength, p.LYING, 0
        self._manager.tracks.append(sleeper)

    def _remaining(self, loose: list[Track], walked: bool) -> list[Track]:
        """The tracks that stand for a body of their own."""
        people = self._manager.people
        heirs: list[Track] = []
        for track in sorted(loose, key=lambda track: (not track.counted, -track.existence)):
            # Things do not come by themselves, so a change beside someone at rest is their own.
            shift = people and track.person < DOUBT and not (walked or track.signature)
            if track.existence < 0.5 or shift:
                continue
            bodies = heirs + [other for other in people if other.anchored]
            twin = next((other for other in bodies if track.apart_m(other.position_m) < p.BODY_M), None)
            if not twin or (track.counted and track.walked and not (track.parent or twin.parent)):
                heirs.append(track)
            elif track.counted and twin.particles and not twin.anchored:  # one wide body, as two columns
                twin.particles.gather_at((twin.position_m + track.position_m) / 2)
        return heirs

    def _give(self, change_db: Floats, parts: Floats) -> None:
        for track, part in zip(self._heirs, parts, strict=True):
            if signature := track.signature:
                old_db, gift_db = signature.change_db, change_db * part
                both_db = old_db + gift_db
                signature.change_db = np.where(np.isnan(both_db), np.fmax(old_db, gift_db), both_db)
        self.hold()

    def _weigh(self, t_s: float, track: Track, change: float, loose: list[Track], moved_last: bool) -> None:
        """The evidence of the quiet mean, which needs no position."""
        heard = np.isfinite(self._mesh.fold(self._background.mean_db))
        reach = self._sensor.reach(track)
        visible = float(reach @ heard / reach.sum())
        # Had anything stayed, the room would show it.
        nats = 8 * p.ROUND_NATS * min(change / visible - 1, 0) if visible > 1 - MIN_VISIBLE else 0.0
        # Whoever has only turned over was there before, of course.
        if change > 1 and track.walked and (moved_last or (track.person > DOUBT and not track.has_stayed)):
            others = [other for other in loose if other is not track and other.person > 0.5]
            before = self._share_before(t_s - track.stopped_s, track, others)
            # Rounds that all share one error have made the track too sure, either way.
            doubt, to_way_in_m = p.SLIP_ODDS, self._manager.to_way_in_m(track.position_m)
            # Someone who is just outside shows too, though faintly.
            plain = min(
                change / visible - PLAIN * (1 + (to_way_in_m < p.BODY_M / 2 and bool(track.particles))), 1
            )
            if before is not None:
                doubt += min(states.LEAVE_PER_S * states.near_way_in(to_way_in_m), 0.4)
                nats += 2 * p.ROUND_NATS * max(min((p.BEFORE - before) / 0.2, plain), -1)
            elif moved_last and not others:  # nobody was seen to carry anything
                nats += 2 * p.ROUND_NATS * max(plain, -1)
            track.states = (1 - 2 * doubt) * track.states + 2 * doubt * states.of(lying=1, gone=1)
        track.weigh([nats, nats, nats, nats, 0])

    def _share_before(self, stopped_s: float, track: Track, others: list[Track]) -> float | None:
        """How much of the track's part of the change was there already, while someone walked on."""
        spell, last = self._spell, -round(p.SETTLE_S / p.EVIDENCE_S) - 1
        if not spell or spell[-1].t_s - spell[0].t_s < 2 * p.SETTLE_S:
            return None
        own_db = self._background.unexplained_db * self._split([track, *others])[0]

        def share(moments: list[Moment]) -> float:
            then_db = mean_heard([moment.change_db for moment in moments[last:]])
            return float(
                self._background.shares([own_db], then_db - (self._background.mean_db - own_db))[0][0]
            )

        # A lone walker's own signature is whole only once they stop, wherever their track was meanwhile.
        lone = all(moment.walkers_m.keys() <= {track.id} for moment in spell[3 * last :])
        brisk = [moment for moment in spell if moment.stir > BRISK]
        if lone and len(brisk) >= -last and (whole := share(brisk)) > (1 + p.HOLDS) / 2:
            return whole
        away = [
            moment
            for moment in spell
            if moment.t_s < stopped_s
            and min(map(track.apart_m, moment.walkers_m.values()), default=0) > p.APART_M
        ]
        return share(away) if len(away) > 1 else None

    def _maybe_someone(self, least: float) -> list[Track]:
        """For a change that was there at the start, and that no column fits."""
        spot_m, change, doubtful = self._sensor.unplaced(self._background)
        people = _people(change)
        # A faint one is a sleeper or a chair. A person's worth is a person, where the mesh cannot refute it.
        lying = p.FOUND_ODDS * (change > least and people < 1)
        standing = doubtful / p.FOUND_ODDS * (0.5 < people < 2)
        if not lying + standing:
            return []
        track = Track(self._sensor.cloud_at(spot_m), states.of(0, standing, lying, thing=1 - p.FOUND_ODDS))
        track.strength = track.amplitude = min(math.sqrt(people), 1)
        return [track]

    def _thing(self, change: float) -> Track:
        """For what a walker has left changed."""
        track = Track(
            self._sensor.cloud_at(self._sensor.unplaced(self._background).spot_m), states.of(thing=1)
        )
        track.strength = track.amplitude = min(math.sqrt(_people(change)), 1)
        return track

    def _anchor(self, track: Track) -> None:
        odds = track.states
        # Any track may have slipped, either way. Without positions, a thing looks just like a sleeper.
        thing = odds[THING] + track.person * (p.SLIP_ODDS if track.particles else 0.5)
        lying = odds[LYING] + odds[THING] * p.SLIP_ODDS
        track.states = states.of(standing=odds[MOVING] + odds[STANDING], lying=lying, thing=thing)
        unmeasured_db = np.full_like(self._background.offset_db, np.nan)
        track.signature = Signature(unmeasured_db, track.position_m, track.states, 1.0)
        track.anchored, track.parent, track.sighting = True, None, None

    def _anyone_walked(self) -> bool:
        spots_m = [spot_m for moment in self._spell for spot_m in moment.walkers_m.values()]
        return bool(spots_m) and not np.ptp(spots_m, axis=0).max() < p.APART_M

    def _split(self, tracks: list[Track], room: float = 0.0) -> Floats:
        """[track, link, 1]: each link's change is shared by how strongly each track's spot acts on it.

        The room acts on all links alike, with the power of so many people.
        """
        reach = np.reshape([self._sensor.reach(track) ** 2 for track in tracks], (-1, len(self._mesh.pairs)))
        whole = reach.sum(axis=0) + room * reach.sum() / max(reach.size, 1)
        parts: Floats = (reach / whole)[:, self._mesh.pair_of_link, None].astype(np.float32)
        return parts

    def _retire_things(self) -> None:
        tracks = self._manager.tracks
        for track in [track for track in tracks if track.person < DOUBT][:-MAX_THINGS]:
            tracks.remove(track)
            if track.signature:
                self._background.absorb(track.signature.change_db)
                track.signature = None
        self.hold()

    def hold(self) -> None:
        held = (track.signature for track in self._manager.tracks if track.anchored)
        self._background.hold([signature.change_db for signature in held if signature])


def _people(change: float) -> float:
    """As many as would make it."""
    return math.expm1(2 * change * p.CHANGE) / p.POWER
