"""Snapshots in, rows out. Pure: the caller gives the time of day."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from dfl_daemon.history.rows import MAX_SPOT_MS, SITE, Note, NoteKind, Row, Rows, Spot, Stay, Watch
from dfl_daemon.snapshot import AreaState, Health, Snapshot
from dfl_daemon.tracking.estimate import Target

# A track gets a new spot once it is this far from the last, and that one is this old.
SPOT_STEP_CM, SPOT_STEP_MS = 25, 1000

Key = TypeVar("Key")


class Journal:
    def __init__(self) -> None:
        self.ended: list[Row] = []  # and not yet written
        self._watches: dict[str, Watch] = {}
        self._stays: dict[str, Stay] = {}
        self._spots: dict[int, Spot] = {}
        self._notes: dict[tuple[NoteKind, str], Note] = {}
        self._now_ms = self._sensed_ms = self._serial = 0
        self._was_occupied = False

    def take(self, t_ms: int, snapshot: Snapshot, fresh: bool = True) -> list[str]:
        """Gives the reasons to save the raw input: `arrival` in an empty site, and `tamper`.

        A snapshot that is not `fresh` repeats an earlier round, and tells only of the health.
        """
        self.tick(t_ms)
        reasons = self._take_health(snapshot.health)
        for event in snapshot.events:
            kind: NoteKind = "calibration" if event.event_type.startswith("calibrat") else "event"
            self.note(
                kind, event.event_type, event.reason, zone=event.zone, track=event.track, node=event.node
            )
        if fresh or not snapshot.sensing:
            self._take_areas({SITE: snapshot.site, **snapshot.zones})
            self._take_targets(snapshot.estimate.targets)
            self._sensed_ms = self._now_ms
            if (occupied := snapshot.site.occupancy) is not None:
                reasons += ["arrival"] * (occupied and not self._was_occupied)
                self._was_occupied = occupied
        return reasons

    def tick(self, t_ms: int) -> None:
        self._now_ms = max(self._now_ms, t_ms)

    def note(self, kind: NoteKind, code: str, detail: str | None = None, **about: Any) -> None:
        self.ended.append(self._new_note(kind, code, detail)._replace(**about))

    def begin(self, kind: NoteKind, code: str, detail: str | None = None) -> None:
        """A note that lasts. It keeps its first detail."""
        if (kind, code) not in self._notes:
            self._notes[kind, code] = self._new_note(kind, code, detail)

    def rows(self) -> Rows:
        sensed: list[Row] = [*self._watches.values(), *self._stays.values(), *self._spots.values()]
        lasting = [row._replace(end_ms=max(row.start_ms, self._sensed_ms)) for row in sensed]
        lasting += [note._replace(end_ms=max(note.start_ms, self._now_ms)) for note in self._notes.values()]
        return Rows(self.ended.copy(), lasting)

    def interrupt(self, t_ms: int) -> None:
        """Ends every span where it was last seen to hold, and goes on at a time that may be earlier."""
        self.ended += self.rows().lasting
        self._watches, self._stays, self._spots, self._notes = {}, {}, {}, {}
        self._now_ms = self._sensed_ms = t_ms

    def skip_to(self, until_ms: int) -> None:
        """Time before this is being erased, and no span may bring it back when it is written again."""
        tables: list[dict[Any, Any]] = [self._watches, self._stays, self._spots, self._notes]
        for lasting in tables:
            for key, row in lasting.items():
                if row.start_ms < until_ms:
                    lasting[key] = row._replace(start_ms=until_ms)

    def written(self, rows: Rows, kept_from_ms: int) -> None:
        """These rows are stored, and the limits have taken all before that time."""
        for row in rows.lasting:
            if isinstance(row, Watch) and (watch := self._watches.get(row.zone)):
                # It may have begun anew meanwhile, even earlier if the clock was set back.
                self._watches[row.zone] = row._replace(start_ms=row.end_ms) if watch[:2] == row[:2] else watch
        self.skip_to(kept_from_ms)
        rest = [row for row in self.ended[len(rows.ended) :] if row.end_ms >= kept_from_ms]
        self.ended = [row._replace(start_ms=max(row.start_ms, kept_from_ms)) for row in rest]

    def _take_health(self, health: Health) -> list[str]:
        found: dict[tuple[NoteKind, str], str] = {
            **{("problem", code): detail for code, detail in health.problems.items()},
            **{("tamper", code): detail for code, detail in health.tamper.items()},
        }
        tampered = any(key[0] == "tamper" and key not in self._notes for key in found)
        for key in [key for key in self._notes if key[0] != "daemon" and key not in found]:
            self._end(self._notes, key, self._now_ms)
        for key, detail in found.items():
            self.begin(*key, detail)
        return ["tamper"] * tampered

    def _take_areas(self, areas: Mapping[str, AreaState]) -> None:
        """A silence is noticed only after seconds, so what is known ends with the last round that told it."""
        now_ms, watches, stays = self._now_ms, self._watches, self._stays
        for zone in [zone for zone in watches if zone not in areas or areas[zone].occupancy is None]:
            self._end(watches, zone, self._sensed_ms)
            if zone in stays:
                self._end(stays, zone, self._sensed_ms)
        for zone, state in areas.items():
            if state.occupancy is not None and zone not in watches:
                watches[zone] = Watch(now_ms, zone, now_ms)
            if state.occupancy:
                stay = stays.get(zone) or Stay(now_ms, zone, now_ms, now_ms, None)
                people = max(stay.people or 0, state.count or 0) or None
                stays[zone] = stay if state.held else Stay(stay.start_ms, zone, now_ms, now_ms, people)
            elif zone in stays:
                self._end(stays, zone, now_ms)

    def _take_targets(self, targets: Iterable[Target]) -> None:
        now_ms, gone = self._now_ms, set(self._spots)
        for target in targets:
            gone.discard(target.id)
            x_cm, y_cm = round(100 * target.x_m), round(100 * target.y_m)
            if spot := self._spots.get(target.id):
                age_ms, step_cm = now_ms - spot.start_ms, math.hypot(x_cm - spot.x_cm, y_cm - spot.y_cm)
                if age_ms < SPOT_STEP_MS or (step_cm < SPOT_STEP_CM and age_ms < MAX_SPOT_MS / 2):
                    continue
                self._end(self._spots, target.id, now_ms)
            self._spots[target.id] = Spot(now_ms, target.id, now_ms, x_cm, y_cm, round(100 * target.radius_m))
        for track in gone:
            self._end(self._spots, track, self._sensed_ms)

    def _end(self, lasting: dict[Key, Any], key: Key, end_ms: int) -> None:
        row = lasting.pop(key)
        self.ended.append(row._replace(end_ms=max(row.start_ms, end_ms)))

    def _new_note(self, kind: NoteKind, code: str, detail: str | None) -> Note:
        self._serial += 1
        return Note(self._now_ms, self._serial, self._now_ms, kind, code, detail=detail)
