"""What the estimator has added to a baseline since it was taken."""

from dataclasses import dataclass

from dfl_daemon.arrays import Floats


@dataclass(frozen=True, eq=False)
class Drift:
    baseline_unix_s: float  # names the baseline that this belongs to
    offset_db: Floats  # [link, channel], added to the baseline's level
