"""Which messages a report gives rise to. No I/O and no clock."""

from dataclasses import dataclass, fields, replace

from dfl_daemon.outputs import diagnostics
from dfl_daemon.outputs.payloads import breathing_rate, encode, positions
from dfl_daemon.outputs.report import Report
from dfl_daemon.site.config import Config
from dfl_daemon.snapshot import AreaState, Snapshot

DIAGNOSTICS_EVERY_S = 60.0
NODES_HEARD_EVERY_S = 5.0  # while they change; a weak node may come and go in every round
AREA_TOPICS = tuple(field.name for field in fields(AreaState))


@dataclass(frozen=True)
class Message:
    topic: str
    payload: str | bytes
    retain: bool = False
    qos: int = 1


def base_topic(config: Config) -> str:
    return f"{config.mqtt.prefix}/{config.site.id}"


def spell(value: bool | int | None) -> str:
    """As Home Assistant does."""
    return "ON" if value is True else "OFF" if value is False else str(value)


def will(config: Config) -> Message:
    return Message(f"{base_topic(config)}/status", "offline", retain=True)


class Topics:
    """Remembers what one connection has been told, and says only what has changed."""

    def __init__(self, config: Config) -> None:
        self._config, self._base = config, base_topic(config)
        self._told: dict[str, object] = {}
        self._last: Snapshot | None = None
        self._diagnostics_s = self._positions_s = float("-inf")

    def greeting(self, report: Report) -> list[Message]:
        """Every state, and only then `online`, so that nothing stale ever counts."""
        self._told, self._last = {}, None
        return [*self._states(report), replace(will(self._config), payload="online")]

    def changes(self, report: Report) -> list[Message]:
        return self._positions(report) + self._states(report)

    def farewell(self, report: Report) -> list[Message]:
        last = report.snapshot
        gone = Snapshot.unknown(last.estimate, last.zones, last.health)
        return [*self._states(replace(report, snapshot=gone)), will(self._config)]

    def _positions(self, report: Report) -> list[Message]:
        snapshot, max_hz = report.snapshot, self._config.mqtt.max_positions_hz
        # One message of nulls tells those who follow only this topic that the data has stopped.
        stopped = bool(self._last and self._last.sensing and not snapshot.sensing)
        if max_hz == 0 or not (stopped or (report.of_round and report.baseline)):
            return []
        if max_hz and not stopped and snapshot.t_s - self._positions_s < 1 / max_hz:
            return []
        self._positions_s = snapshot.t_s
        payload = encode(positions(self._config, snapshot, report.unix_s))
        return [Message(f"{self._base}/positions", payload, qos=0)]

    def _states(self, report: Report) -> list[Message]:
        snapshot, health = report.snapshot, report.snapshot.health
        changed = self._new({"sensing": "online" if snapshot.sensing else "offline"})
        rest = self._diagnostics(report)
        rest |= self._new({"problem": spell(bool(health.problems)), "tamper": spell(bool(health.tamper))})
        rest |= self._areas(snapshot)
        if self._config.source.links:
            rest |= self._new({"breathing_rate": spell(breathing_rate(snapshot))})
        self._last = snapshot
        # `sensing` vouches for the rest, so it is the last to come and the first to go.
        ordered = rest | changed if snapshot.sensing else changed | rest
        return [Message(f"{self._base}/{topic}", payload, retain=True) for topic, payload in ordered.items()]

    def _areas(self, snapshot: Snapshot) -> dict[str, str | bytes]:
        before = self._last.zones if self._last else {}
        areas = {f"zone/{zone}/": now for zone, now in snapshot.zones.items() if now != before.get(zone)}
        values = {
            path + name: spell(getattr(state, name))
            for path, state in {"": snapshot.site, **areas}.items()
            for name in AREA_TOPICS
        }
        changed = self._new(values)
        # What empties goes from the inside out, and what fills from the outside in. So between any two
        # messages, a count implies occupancy, and a zone's occupancy implies the site's.
        emptied = ("OFF", "0", "None")
        return {topic: text for topic, text in reversed(changed.items()) if text in emptied} | changed

    def _diagnostics(self, report: Report) -> dict[str, str | bytes]:
        snapshot, health = report.snapshot, report.snapshot.health
        news = snapshot.sensing, health.problems, health.tamper, report.baseline, report.calibrating
        heard = report.traffic.nodes_heard
        every_s = DIAGNOSTICS_EVERY_S if heard == self._told.get("heard") else NODES_HEARD_EVERY_S
        if news == self._told.get("news") and snapshot.t_s < self._diagnostics_s + every_s:
            return {}
        self._told |= {"news": news, "heard": heard}
        self._diagnostics_s = snapshot.t_s
        return {
            "health": encode(diagnostics.health(report)),
            "calibration": encode(diagnostics.calibration(report)),
        }

    def _new(self, values: dict[str, str]) -> dict[str, str | bytes]:
        new = {topic: text for topic, text in values.items() if self._told.get(topic) != text}
        self._told.update(new)
        return dict(new)
