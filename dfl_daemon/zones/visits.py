"""Which track is in which area, with hysteresis at the edges."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from dfl_daemon.site.config import Config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.outline import maybe_fence
from dfl_daemon.site.zone_settings import MARGIN_M, Area, Zone
from dfl_daemon.site.zones import Shapes
from dfl_daemon.snapshot import Event
from dfl_daemon.tracking.estimate import Estimate, Target

Key = tuple[int, str]  # a track's id, and an area's


class Stays:
    """A track enters an area at its edge, and leaves only beyond its margin."""

    def __init__(self, ids: Sequence[str], shapes: Shapes) -> None:
        self._ids, self.shapes = ids, shapes
        self.since_s: dict[Key, float] = {}

    @classmethod
    def of(cls, areas: Sequence[Area], floor: Floor) -> Self:
        return cls([area.id for area in areas], Shapes.of(areas, floor))

    def update(self, t_s: float, targets: Sequence[Target]) -> dict[Key, float]:
        before, self.since_s = self.since_s, {}
        for point, area, inside in self.shapes.near([(target.x_m, target.y_m) for target in targets]):
            key = targets[point].id, self._ids[area]
            if inside or key in before:
                self.since_s[key] = before.get(key, t_s)
        return self.since_s


class Fence:
    """Drops the targets that are in an exclusion, beyond the site's boundary, or in a notch of its nodes."""

    def __init__(self, config: Config) -> None:
        fence = maybe_fence(config)
        self._boundary = Stays(["boundary"], Shapes([fence], [MARGIN_M], Floor())) if fence else None
        self._exclusions = Stays.of(config.exclusions, Floor.of(config))

    def resume(self, before: "Fence") -> None:
        self._exclusions.since_s = before._exclusions.since_s
        if self._boundary and before._boundary:
            self._boundary.since_s = before._boundary.since_s

    def apply(self, estimate: Estimate) -> Estimate:
        t_s, targets = estimate.t_s, estimate.targets
        if not (targets or self._exclusions.since_s or (self._boundary and self._boundary.since_s)):
            return estimate
        dropped = {track for track, _ in self._exclusions.update(t_s, targets)}
        if self._boundary:
            within = {track for track, _ in self._boundary.update(t_s, targets)}
            dropped |= {target.id for target in targets} - within
        if not dropped:
            return estimate
        kept = tuple(target for target in targets if target.id not in dropped)
        count = estimate.count and max(estimate.count - len(dropped), len(kept))
        motion = estimate.motion and any(target.moving for target in kept)
        return replace(estimate, targets=kept, count=count, presence=bool(kept or count), motion=motion)


class Visits:
    """The stays that are long and strong enough for their zone, and the events at their ends."""

    def __init__(self, zones: Sequence[Zone], floor: Floor) -> None:
        self._zones = {zone.id: zone for zone in zones}
        self._stays = Stays.of(zones, floor)
        self.shapes = self._stays.shapes
        self._open: dict[tuple[int, str | None], bool] = {}  # whether `dwelling` was sent

    def resume(self, before: "Visits") -> None:
        self._stays.since_s, self._open = before._stays.since_s, before._open

    def update(self, t_s: float, targets: Sequence[Target]) -> tuple[dict[int, list[str]], list[Event]]:
        """The zones of each track, and what changed."""
        if not (targets or self._open or self._stays.since_s):
            return {}, []
        zones_of_track: dict[int, list[str]] = {target.id: [] for target in targets}
        now: dict[tuple[int, str | None], bool] = {(track, None): False for track in zones_of_track}
        strength = {target.id: target.strength for target in targets}
        for (track, zone_id), since_s in self._stays.update(t_s, targets).items():
            zone = self._zones[zone_id]
            if t_s - since_s >= zone.on_delay_s and strength[track] >= zone.min_strength:
                zones_of_track[track].append(zone_id)
                now[track, zone_id] = zone.dwell_s is not None and t_s - since_s >= zone.dwell_s
        before, self._open = self._open, now
        events = [
            Event("left", t_s, zone, track) for track, zone in reversed(before) if (track, zone) not in now
        ]
        for (track, where), dwelling in now.items():
            if (track, where) not in before:
                events.append(Event("entered", t_s, where, track))
            if dwelling and not before.get((track, where)):
                events.append(Event("dwelling", t_s, where, track))
        return zones_of_track, events
