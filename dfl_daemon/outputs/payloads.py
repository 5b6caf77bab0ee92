"""The JSON about people that subscribers get. docs/schemas is generated from these types."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Literal, NotRequired, cast

from pydantic_core import to_json
from typing_extensions import TypedDict

from dfl_daemon.site.config import Config
from dfl_daemon.snapshot import Event, EventType, Snapshot


class TargetPayload(TypedDict):
    """One person. Metres and metres a second; `radius` holds the true position 90% of the time.

    `probability` is that a person is there, and not a thing or nothing.
    """

    id: int
    x: float
    y: float
    vx: float
    vy: float
    radius: float
    probability: float
    zones: list[str]


class PositionsPayload(TypedDict):
    """One round. `presence`, `motion` and `count` are null when the data cannot tell.

    `breathing_rate` is in breaths a minute, and is there only while it is sure.
    """

    schema: Literal[1]
    site: str
    t: float
    presence: bool | None
    motion: bool | None
    count: int | None
    targets: list[TargetPayload]
    breathing_rate: NotRequired[int]
    time: NotRequired[str]
    simulated: NotRequired[Literal[True]]


class EventPayload(TypedDict):
    """Something that happened at `time`. `entered` and `left` without a zone are about the whole site."""

    schema: Literal[1]
    site: str
    time: str
    event_type: EventType
    zone: NotRequired[str]
    track: NotRequired[int]
    node: NotRequired[int]
    reason: NotRequired[str]


def positions(config: Config, snapshot: Snapshot, unix_s: float | None = None) -> PositionsPayload:
    estimate = snapshot.estimate
    payload: PositionsPayload = {
        "schema": 1,
        "site": config.site.id,
        "t": round(snapshot.t_s, 3),
        "presence": estimate.presence,
        "motion": estimate.motion,
        "count": estimate.count,
        "targets": [
            {
                "id": target.id,
                "x": round(target.x_m, 3),
                "y": round(target.y_m, 3),
                "vx": round(target.vx_mps, 2),
                "vy": round(target.vy_mps, 2),
                "radius": round(target.radius_m, 3),
                "probability": round(target.probability, 3),
                "zones": snapshot.zones_of_track[target.id],
            }
            for target in estimate.targets
        ],
    }
    if rate := breathing_rate(snapshot):
        payload["breathing_rate"] = rate
    if unix_s is not None:
        payload["time"] = iso_time(unix_s)
    if config.site.simulated:
        payload["simulated"] = True
    return payload


def breathing_rate(snapshot: Snapshot) -> int | None:
    estimate = snapshot.estimate
    return round(estimate.breaths_per_min) if estimate.presence and estimate.breaths_per_min else None


def event(config: Config, happened: Event, unix_s: float) -> EventPayload:
    given = {key: value for key, value in asdict(happened).items() if value is not None and key != "t_s"}
    return cast(EventPayload, {"schema": 1, "site": config.site.id, "time": iso_time(unix_s), **given})


def iso_time(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode(payload: object) -> bytes:
    """Strict JSON. NumPy's scalars become plain numbers."""
    return to_json(payload, inf_nan_mode="null", fallback=lambda scalar: scalar.item())
