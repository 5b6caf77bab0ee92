"""The track manager: gives birth to tracks, weighs their states, and says which of them are people."""

import itertools
import math
from collections.abc import Callable

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.tracking import states
from dfl_daemon.tracking.likelihood import Likelihood, Scene
from dfl_daemon.tracking.states import THING
from dfl_daemon.tracking.track import Track

MAX_TRACKS = 24  # people, things and candidates
SURE = 0.8  # a track is counted from this probability on, until it is as sure not to be a person
DOUBT = 0.25  # a body at rest that is this likely to be a person rules out "nobody"
NEGLIGIBLE = 3e-4  # a candidate ends here
DISPROVED = 1e-6  # and a track that has been a person


class TrackManager:
    def __init__(self, to_way_in_m: Callable[[Floats], float]) -> None:
        self.to_way_in_m = to_way_in_m
        self._likelihood = Likelihood()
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
        """The loose ones that are worth a column."""
        return [track for track in self.loose if track.existence > DISPROVED or track.support > 0.5]

    @property
    def in_doubt(self) -> bool:
        """A body at rest has never been seen to be a person, and may be one."""
        signatures = (track.signature for track in self.tracks if not track.id)
        return any(signature and signature.states[:THING].sum() > DOUBT for signature in signatures)

    def give_birth(self, track: Track, stirred: bool) -> None:
        """A body was there all along, came by a way in, or has split from a person who is tracked."""
        walking = sum(old.moving for old in self.loose if old.counted)

        def split_odds(old: Track) -> float:
            lost = min(max(-old.support / p.ROUND_NATS, 0), 1)
            recent = float(walking < 0.5) if old.anchored else max(math.exp(-old.still_s / p.SETTLE_S), lost)
            near = math.exp(-((old.apart_m(track.position_m) / p.APART_M) ** 2))
            return p.SPLIT_ODDS * recent * near * (1 if old.walked else 1 - self.unseen)

        found = p.FOUND_ODDS * self.unseen
        rivals = [old for old in self.people if split_odds(old) > max(p.STRAY_PER_S, found)]
        track.rival = max(rivals, key=split_odds, default=None)
        came = stirred * states.passing_per_s(self.to_way_in_m(track.position_m)) * p.EVIDENCE_S
        split = split_odds(track.rival) if track.rival else 0
        thing = p.STRAY_PER_S * p.SETTLE_S + 2 * p.SLIP_ODDS * found + split
        track.states = states.of(found + came, found + 1e-6, thing=thing, gone=1)
        if len(self.tracks) < MAX_TRACKS:
            self.tracks.append(track)

    def update(self, scene: Scene) -> None:
        """One step of each loose track's filter."""
        dt_s = scene.dt_s
        if self.unseen:  # it ends at the next quiet moment
            self.unseen = max(self.unseen * math.exp(-dt_s * 2 / p.DRIFT_S), NEGLIGIBLE)
        if not (tracks := self.candidates):
            return
        for track in tracks:
            if track.rival not in self.tracks:
                track.rival = None
            # Whoever passes a thing may seem to move it.
            if not (track.rival or track.id) and track.states[THING] > 0.5:
                track.rival = min(self.people, key=lambda old: old.apart_m(track.position_m), default=None)
            to_way_in_m = self.to_way_in_m(track.position_m)
            if track.age_s:
                # Someone who nears from outside has a doubtful track already, so that is where they are born.
                coming = scene.stir > 1 and not (track.id or self.people)
                track.states = track.states @ states.transitions(dt_s, to_way_in_m, coming)
        for track, verdict in zip(tracks, self._likelihood.of(tracks, scene), strict=True):
            track.weigh(verdict.nats)
            track.support = track.support * math.exp(-dt_s / p.SETTLE_S) + verdict.support
            track.walked |= track.moving > 0.9
            if track.counted and track.states[states.STANDING] > DOUBT and track.reading.body > 0.5:
                track.stood_m = track.position_m
            elif track.stood_m is not None and track.apart_m(track.stood_m) > p.APART_M:
                track.stood_m = None
            track.age_s, track.rounds = track.age_s + dt_s, track.rounds + 1
            track.apart_s += dt_s * track.moving * max(1 - 2 * track.reading.overlap, 0)
            body = min(max(track.reading.body, -0.5), 1.5)
            track.shown += (body - track.shown) * min(dt_s / min(track.age_s, p.LATELY_S), 1)
            track.strength = max(
                track.strength * (track.age_s > p.LATELY_S), track.shown * track.reading.size
            )
        for track in self.loose:
            track.still_s = 0.0 if track.moving > 0.5 else track.still_s + dt_s
            self._maybe_hand_over(track)
        # While something still shows, the last person waits for the signature to be measured.
        self.count(patient=scene.stir > 1 or scene.powers[0] > 2 * p.CHANGE)
        self.tracks = [track for track in self.tracks if self._is_kept(track)]

    def count(self, patient: bool = False) -> None:
        last = patient and len(self.people) == 1
        for track in self.tracks:
            if track.anchored:
                track.counted = track.person > 0.5
            elif track.counted and last:
                turning = track.signature and track.still_s < 2 * p.SETTLE_S
                track.counted = bool(turning) or track.person > p.SLIP_ODDS / 10
            elif track.counted:
                track.counted = track.person > 1 - SURE
            else:
                sure = track.person > SURE or (track.person > 0.6 and track.existence > 0.99)
                track.counted = sure and (track.rounds > 1 or track.age_s > p.SETTLE_S)  # one may be a burst
            if track.counted and not track.id:
                track.id = next(self._ids)

    def keep_still(self, dt_s: float) -> None:
        """People show a sign of life now and then, and things never do."""
        for track in self.tracks:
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
        """The tracks stay as things, or the next solve would find them all again."""
        self.make_things(self.tracks)
        self.unseen = 0.0

    def make_things(self, tracks: list[Track]) -> None:
        for track in tracks:
            track.states = states.of(thing=track.existence, gone=1 - track.existence)
            track.id, track.counted, track.walked, track.rival = 0, False, False, None
            if track.signature:
                track.signature.states = states.of(thing=1)

    def _is_kept(self, track: Track) -> bool:
        # Someone who has just faded may yet turn out to lie there.
        awaited = track.id and track.walked and track.still_s < 3 * p.SETTLE_S
        least = DISPROVED if track.id else NEGLIGIBLE
        return bool(track.signature or awaited or track.existence > least or track.support > 0.5)

    def _maybe_hand_over(self, track: Track) -> None:
        """People are conserved: if the motion has passed from a track to its offshoot, so has the person."""
        old = track.rival
        if track.counted or not (old and old.id and not old.anchored and old in self.tracks):
            return
        moved_on = old.support < 0 and track.support > max(1, old.support + p.ROUND_NATS)
        outlives = old.counted and old.person < 0.5 < track.existence and track.support > 0
        same = track.states[THING] > max(track.person, 0.01) and track.shown > p.LYING
        if not (same and (moved_on or outlives)):
            return
        two, person = track.person / track.existence / 2, max(old.person, track.existence * old.counted)
        track.id, track.counted, track.walked = old.id, old.counted, True
        track.strength = max(track.strength, old.strength)
        track.apart_s, old.apart_s = old.apart_s, 0.0
        track.signature, track.rival = old.signature, None
        track.states = states.of(moving=person, standing=1e-3, lying=1e-4, gone=1 - person + 1e-3)
        old.id, old.counted, old.signature, old.rival, old.stood_m = 0, False, None, track, None
        there = 0.5 if old.shown > p.LYING else 0.01
        was = states.of(*old.states[:THING].tolist())
        old.states = there * (two * was + (1 - two) * states.of(thing=1)) + (1 - there) * states.of(gone=1)
