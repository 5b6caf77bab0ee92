"""What the estimator has added to a baseline since it was taken: the drift, and all that is at rest."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dfl_daemon.arrays import Floats

SURE = 0.999  # version 1 knew no doubt


@dataclass(frozen=True, eq=False)
class DriftState:
    """The last four fields have a row for each body at rest, be it a person or a thing."""

    baseline_unix_s: float  # names the baseline that this belongs to
    offset_db: Floats  # [link, channel], added to the baseline's level
    spots_m: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # NaN for no position
    person: Floats = field(default_factory=lambda: np.zeros(0))  # the probability that it is no thing
    strength: Floats = field(default_factory=lambda: np.zeros(0))
    # [body, link, channel], and NaN where it has not been measured
    signatures_db: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))

    def without_bodies(self) -> "DriftState":
        """The things have become part of the empty room, and the people are forgotten."""
        things_db = np.nansum(self.signatures_db[self.person < 0.5], axis=0) if len(self.person) else 0
        return DriftState(self.baseline_unix_s, self.offset_db + things_db)


def from_version_1(arrays: dict[str, Any]) -> dict[str, Any]:
    """It has spots alone. The estimator measures their signatures in its first quiet seconds."""
    people_m, things_m = (arrays.pop(name, np.zeros((0, 2))) for name in ("resting_m", "furniture_m"))
    count = len(people_m) + len(things_m)
    return arrays | {
        "spots_m": np.vstack([people_m, things_m]),
        "person": np.where(np.arange(count) < len(people_m), SURE, 1 - SURE),
        "strength": np.ones(count),
        "signatures_db": np.full((count, *arrays["offset_db"].shape), np.nan, np.float32),
    }
