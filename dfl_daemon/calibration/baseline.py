"""The empty room: a robust level and noise for each link and channel."""

from dataclasses import dataclass

from dfl_daemon.arrays import Floats
from dfl_daemon.site.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Baseline:
    """Arrays are [link, channel], with NaN where too little was heard."""

    mesh: Mesh
    channels: tuple[str, ...]
    level_db: Floats
    noise_db: Floats  # RMS about the level
    step_db: Floats  # RMS of the change from one round to the next
    heard: Floats  # share of the rounds
    rounds: int
    round_s: float
    taken_unix_s: float
