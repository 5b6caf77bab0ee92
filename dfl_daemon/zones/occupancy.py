"""Occupancy, motion and count for the site and each zone."""

from collections import Counter
from collections.abc import Mapping, Set

from dfl_daemon.site.config import Config
from dfl_daemon.snapshot import UNKNOWN, AreaState
from dfl_daemon.tracking.estimate import Estimate

SITE = ""  # the key of the site's own hold; no zone can have this id
PLACING_S = 2.0  # presence may come this long before its track does

EMPTY = AreaState(occupancy=False, motion=False, count=0, held=False)
HELD = AreaState(occupancy=True, motion=False, count=0, held=True)


class Occupancy:
    """Holds each area for its off delay after it was last seen occupied."""

    def __init__(self, config: Config) -> None:
        self._off_delay_s = {zone.id: zone.off_delay_s for zone in config.zones}
        self._site_off_delay_s = config.site.off_delay_s
        self.held_until_s: dict[str, float] = {}
        self._placed_s = float("-inf")

    def resume(self, t_s: float, held_until_s: Mapping[str, float]) -> None:
        """Takes over holds from before a restart or a reload, but none longer than its delay is now."""
        delays_s = {**self._off_delay_s, SITE: self._site_off_delay_s}
        self.held_until_s = {
            area: min(until_s, t_s + delays_s[area])
            for area, until_s in held_until_s.items()
            if area in delays_s
        }

    def clear(self) -> None:
        self.held_until_s.clear()

    def update(
        self, estimate: Estimate, zones_of_track: Mapping[int, list[str]], blind: Set[str]
    ) -> tuple[AreaState, dict[str, AreaState]]:
        zones = self._zones(estimate, zones_of_track, blind) if self._off_delay_s else {}
        seen = bool(estimate.presence or estimate.motion or estimate.targets)
        if seen:
            self.held_until_s[SITE] = estimate.t_s + self._site_off_delay_s
        # The site's hold covers its zones', so that no zone is occupied in an empty site.
        held = not seen and any(estimate.t_s < until_s for until_s in self.held_until_s.values())
        return AreaState(seen or held, estimate.motion, estimate.count, held), zones

    def _zones(
        self, estimate: Estimate, zones_of_track: Mapping[int, list[str]], blind: Set[str]
    ) -> dict[str, AreaState]:
        t_s = estimate.t_s
        counts = Counter(zone for zones in zones_of_track.values() for zone in zones)
        moving = {zone for target in estimate.targets if target.moving for zone in zones_of_track[target.id]}
        if estimate.targets or not estimate.presence:
            self._placed_s = t_s
        # Someone without a position could be in any zone.
        anywhere = t_s - self._placed_s > (0 if estimate.count is None else PLACING_S)
        states = {}
        for zone, off_delay_s in self._off_delay_s.items():
            if zone in counts:
                self.held_until_s[zone] = t_s + off_delay_s
                states[zone] = AreaState(True, estimate.motion and zone in moving, counts[zone], False)
            elif anywhere or zone in blind:
                states[zone] = UNKNOWN
            else:
                states[zone] = HELD if t_s < self.held_until_s.get(zone, t_s) else EMPTY
        return states
