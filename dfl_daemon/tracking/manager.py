"""The track manager: gives birth to tracks, weighs their states, and says which of them are people."""

import itertools
import math
from collections.abc import Callable

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.tracking import states
from dfl_daemon.tracking.states import THING
from dfl_daemon.tracking.track import Track
from dfl_daemon.tracking.weighing import nats_of

MAX_TRACKS = 24  # people, things and candidates
SURE = 0.8  # a track is counted from this probability on, until it is as sure not to be a person
DOUBT = 0.25  # a body at rest that is this likely to be a person rules out "nobody"
NEGLIGIBLE = 0.01  # a candidate ends here


class TrackManager:
    def __init__(self, to_way_in_m: Callable[[Floats], float]) -> None:
        self.to_way_in_m = to_way_in_m
        self._ids = itertools.count(1)
        self.tracks: list[Track] = []
        self.unseen = 1.0  # 1 when anyone may be anywhere, and 0 once people can only have come by a way in

    @property
    def people(self) -> list[Track]:
        return [track for track in self.tracks if track.counted]

    @property
    def loose(self) -> list[Track]:
        """Those that no signature holds."""
        return [track for track in self.tracks if not track.anchored]

    @property
    def candidates(self) -> list[Track]:
        """All but the things that are known to stay where they are."""
        return [track for track in self.tracks if track.counted or not track.anchored]

    @property
    def in_doubt(self) -> bool:
        """A body at rest has never been seen to be a person, and may be one."""
        signatures = (track.signature for track in self.tracks if not track.id)
        return any(signature and signature.states[:THING].sum() > DOUBT for signature in signatures)

    def give_birth(self, track: Track) -> None:
        """People are conserved, so a new mover is first taken for someone who is known already."""
        known = [old for old in self.people if old.moving < 0.5 and old.signature and old.particles]
        known += [old for old in self.loose if old.walked and not (old.id or old.parent) and old.particles]
        if (old := self._nearest(known, track)) and old.apart_m(track.position_m) < states.REACH_M:
            old.walk.blend(track.walk, 1)
            old.states = (1 - track.moving) * old.states + track.moving * states.of(moving=1)
        elif len(self.tracks) < MAX_TRACKS:
            if self.unseen < 0.1:
                self._find_parent(track)
            self.tracks.append(track)

    def find(self, search: Callable[[list[Track], list[Track]], list[Track]]) -> None:
        """Those who have only been found standing give way to a new search, and pass their ids on."""
        found = [
            track
            for track in self.loose
            if not (track.walked or track.signature or track.states[THING] > 0.5)
        ]
        self.tracks = [track for track in self.tracks if track not in found]
        known = [track for track in self.loose if track.existence > 0.5]
        for track in search(known, [track for track in found if track.counted]):
            if (old := self._nearest(found, track)) and old.apart_m(track.position_m) < p.APART_M:
                track.id, track.counted = old.id, old.counted
                found.remove(old)
            track.rounds = 2
            self.tracks += [track][: MAX_TRACKS - len(self.tracks)]
        self.count()

    def predict(self, dt_s: float) -> None:
        if self.unseen:  # it ends at the next quiet moment
            self.unseen = max(self.unseen * math.exp(-dt_s * 2 / p.DRIFT_S), NEGLIGIBLE / 10)
        for track in self.candidates:
            near = states.near_way_in(self.to_way_in_m(track.position_m))
            track.near_way_in = max(near, track.near_way_in * math.exp(-dt_s / p.SETTLE_S))
            track.predict(states.transitions(dt_s, track.near_way_in))

    def update(self, dt_s: float, stir: float, patient: bool) -> None:
        """Weighs each track by its reading. While `patient`, the last person waits for their signature."""
        tracks, weight = self.candidates, min(dt_s / p.EVIDENCE_S, 1)
        walking = [track.moving * track.walked for track in tracks]
        for track, own in zip(tracks, walking, strict=True):
            track.weigh(weight * nats_of(track, stir, sum(walking) - own, self.unseen > 0))
            if track.anchored and track.signature:
                track.states = (1 - track.moving) * track.signature.states + track.moving * states.of(
                    moving=1
                )
            elif track.id:
                # Looks that share one error make a track too sure, either way.
                slip = min(p.STRAY_PER_S * dt_s, p.SLIP_ODDS)
                instead = states.of(lying=(1 - track.near_way_in) * (stir <= 1), gone=1)
                track.states = (1 - slip) * track.states + slip * instead
            track.age(dt_s)
            track.note_sighting(weight, stir > 1, company=sum(walking) - own > 0.5)
        for track in tracks:
            self._conserve(track, weight)
        self.count(patient)
        self.tracks = [track for track in self.tracks if self._is_kept(track)]

    def count(self, patient: bool = False) -> None:
        last = patient and len(self.people) == 1
        for track in self.tracks:
            if track.anchored:
                track.counted = track.person > 0.5
            elif track.counted and last:
                turning = track.signature and not track.left and track.still_s < 2 * p.SETTLE_S
                track.counted = bool(turning) or track.person > p.SLIP_ODDS / 10
            elif track.counted:
                track.counted = track.person > 1 - SURE
            else:
                sure = track.person > SURE and not track.parent
                track.counted = sure and (track.rounds > 1 or track.age_s > p.SETTLE_S)  # one may be a burst
            if track.counted and not track.id:
                track.id = next(self._ids)

    def keep_still(self, dt_s: float) -> None:
        """People show a sign of life now and then, and things never do."""
        for track in self.tracks:
            track.states = track.signature.states if track.signature else track.states
            track.weigh([0, -dt_s / p.STILL_S, -dt_s / p.STILL_S, 0, 0])
            if track.signature:
                track.signature.states = track.states
        self.count()

    def forget(self) -> None:
        """After a gap, each body is as likely to have gone as to have stayed."""
        for track in self.tracks:
            track.states = (track.states + states.of(gone=1)) / 2
            track.anchored = track.counted = False
            if track.signature:
                track.signature.share = None

    def clear(self) -> None:
        """The tracks stay as things, so that their signatures are no change."""
        self.make_things(self.tracks)
        self.unseen = 0.0

    def make_things(self, tracks: list[Track]) -> None:
        for track in tracks:
            track.states = states.of(thing=track.existence, gone=1 - track.existence)
            track.id, track.counted, track.walked = 0, False, False
            if track.signature:
                track.signature.states = states.of(thing=1)

    def _find_parent(self, new: Track) -> None:
        kin = [
            old
            for old in self.loose
            if old.moving > DOUBT or (new.stray and old.counted and not old.has_stayed)
        ]
        # The first step of someone at rest is often placed badly.
        near = [old for old in self.people if old.apart_m(new.position_m) < 2 * states.REACH_M]
        new.parent = old = self._nearest(kin or [old for old in near if old.signature], new)
        if old and old.signature and not old.left:
            new.proof = 0.0  # if that signature now fades, an entry at this very moment is unlikely
        elif old and not new.stray and old.apart_m(new.position_m) > p.APART_M:
            new.entered_m = self.to_way_in_m(new.position_m)

    def _conserve(self, new: Track, weight: float) -> None:
        """A newcomer is another person once they come in, or both move at once. Until then, they are one."""
        if not (old := new.parent) or new.rounds < 3:
            return
        both = min(new.reading.moving, old.reading.moving) - p.ROUND_NATS / 4
        apart_m = new.apart_m(old.position_m)
        new.proof += weight * min(max(both, 0), p.ROUND_NATS) * (apart_m > 1.5 * p.BODY_M)
        proven = new.proof > p.PROOF_NATS and apart_m > p.BODY_M and old.reading.moving > 0
        # A walker whose track fell behind is found again on their way out, and not on their way in.
        came_in = new.moving > 0.5 and self.to_way_in_m(new.position_m) > new.entered_m + 1.5 * p.BODY_M
        rests = bool(old.signature and (old.signature.share or 0) > p.BEFORE and not old.left)
        if rests and old.moving < 0.5:  # a signature takes a stride or so to fade
            new.parent = None if new.age_s > p.LATELY_S else old
        elif proven or came_in:
            new.parent = None
        elif old.moving < DOUBT and new.moving > 0.5:
            new.succeed(old)
        elif old.person < 1 - SURE and old.id and new.moving < DOUBT:  # the one person has left
            new.end()
        elif old not in self.tracks:
            new.parent = None

    @staticmethod
    def _nearest(tracks: list[Track], to: Track) -> Track | None:
        return min(tracks, key=lambda track: track.apart_m(to.position_m), default=None)

    def _is_kept(self, track: Track) -> bool:
        # Someone who has faded beside a walker may yet turn out to lie there.
        awaited = track.id and track.walked and track.still_s < p.REST_S
        return bool(track.signature or awaited or track.existence > NEGLIGIBLE)
