"""The state of a site at one moment. Every output is derived from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from dfl_daemon.tracking.estimate import Estimate

EventType = Literal[
    "entered", "left", "dwelling", "node_lost", "node_back", "calibrated", "calibration_failed"
]
ProblemCode = Literal[
    "port",
    "no_data",
    "no_baseline",
    "low_coverage",
    "undecided",
    "nodes_silent",
    "nodes_changed",
    "baseline_stale",
    "baseline_incomplete",
    "baseline_mismatch",
    "solver",
    "storage",
    "history",
    "control",
    "web",
    "broker",
    "same_id",
]
TamperCode = Literal["jammed", "nodes_silent", "nodes_changed"]


@dataclass(frozen=True)
class AreaState:
    """A zone, or the whole site. None is unknown."""

    occupancy: bool | None = None
    motion: bool | None = None
    count: int | None = None
    held: bool | None = None  # occupied only because an off delay still runs


UNKNOWN = AreaState()


@dataclass(frozen=True)
class Event:
    """`entered` and `left` without a zone are about the whole site."""

    event_type: EventType
    t_s: float
    zone: str | None = None
    track: int | None = None
    node: int | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Health:
    """Problems and tampering map a code to a sentence for the operator."""

    problems: Mapping[ProblemCode, str] = field(default_factory=dict)
    tamper: Mapping[TamperCode, str] = field(default_factory=dict)
    coverage: float = 0.0  # the share of the baseline's pairs that are live


@dataclass(frozen=True, eq=False)
class Snapshot:
    """While `sensing` is false, every state is unknown and there are no targets."""

    t_s: float
    sensing: bool
    estimate: Estimate  # without the targets that are excluded or beyond the boundary
    site: AreaState
    zones: Mapping[str, AreaState]
    zones_of_track: Mapping[int, list[str]]
    health: Health
    events: tuple[Event, ...] = ()  # since the snapshot before

    @classmethod
    def unknown(cls, estimate: Estimate, zone_ids: Iterable[str], health: Health, *events: Event) -> Self:
        """Keeps only what the estimate says about the mesh itself."""
        bare = Estimate(estimate.t_s, live_pairs=estimate.live_pairs, node_faults=estimate.node_faults)
        return cls(bare.t_s, False, bare, UNKNOWN, dict.fromkeys(zone_ids, UNKNOWN), {}, health, events)
