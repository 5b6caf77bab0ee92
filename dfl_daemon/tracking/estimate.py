"""What the estimator concludes from the rounds so far."""

from dataclasses import dataclass
from typing import Literal

from dfl_daemon.arrays import Bools, Floats

DisturbanceKind = Literal["all_links", "sender", "receiver", "pair"]


@dataclass(frozen=True)
class Target:
    id: int
    x_m: float
    y_m: float
    vx_mps: float
    vy_mps: float
    radius_m: float  # holds the true position 90% of the time
    moving: bool
    strength: float = 1.0  # the most that it has changed the links, where 1 is a typical adult
    probability: float = 1.0  # that a person is there


@dataclass(frozen=True)
class NodeFault:
    """A node whose links are left out. `changed` is one that was moved, turned, covered or replaced."""

    node_id: int
    kind: Literal["silent", "changed"]


@dataclass(frozen=True)
class Disturbance:
    """A change that no body makes: of all links, of what a node sends or hears, or of one pair alone."""

    kind: DisturbanceKind
    node_ids: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Estimate:
    """`presence`, `motion` and `count` are None when the data cannot tell."""

    t_s: float
    presence: bool | None = None
    motion: bool | None = None
    count: int | None = None
    targets: tuple[Target, ...] = ()
    live_pairs: Bools | None = None  # [pair of the mesh]: those that the solve could use
    image: Floats | None = None  # [cell of the grid], from 0 to 1
    node_faults: tuple[NodeFault, ...] = ()
    baseline_stale: bool = False
    disturbances: tuple[Disturbance, ...] = ()
    hidden_m: Floats | None = None  # [spot, (x, y)]: where the live links would not show a person
    breaths_per_min: float | None = None  # of one person at rest, while the links show it plainly

    def at(self, t_s: float, live_pairs: Bools) -> "Estimate":
        """The same conclusions for a later round, in a fifth of the time that `replace` takes."""
        later = object.__new__(Estimate)
        vars(later).update(vars(self), t_s=t_s, live_pairs=live_pairs)
        return later
