"""What a walk taught: how the links read with a person at each spot of it."""

from dataclasses import dataclass

from dfl_daemon.arrays import Floats
from dfl_daemon.site.mesh import Mesh


@dataclass(frozen=True, eq=False)
class LinkModel:
    """The mean views at each spot, from which the dictionaries are fitted for any grid.

    Views are relative to the baseline of their time, so the model holds under a later one.
    """

    mesh: Mesh
    channels: tuple[str, ...]
    spots_m: Floats  # [spot, (x, y)]
    seconds: Floats  # [spot]
    views: Floats  # [spot, (drop, motion, deviation), pair]; NaN where not heard
    change: Floats  # [spot, pair, channel], signed
    surveyed: bool  # the spots are the true ones, and not our own estimates
    taken_unix_s: float
