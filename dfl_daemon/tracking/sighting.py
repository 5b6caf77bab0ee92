"""Where a track was last plainly seen to move.

Once its person has stopped, a track can go on by fitting the errors of another walker's. It then earns
little, and the sum of what it falls short says when that began.
"""

import math
from dataclasses import dataclass

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats

PLAIN_SHARE = 0.75  # of the most that a look can say; errors alone earn about half of this


@dataclass
class Sighting:
    spot_m: Floats
    age_s: float  # the track's, at the time
    owed_nats: float = 0.0
    lingered_s: float = 0.0  # there, since then

    @property
    def is_doubted(self) -> bool:
        """Whether the way that the track has come since was probably not its person's."""
        return self.owed_nats > p.ROUND_NATS / 4

    def note(self, spot_m: Floats, age_s: float, nats: float, weight: float, company: bool) -> None:
        """For a look in which the track moved, and earned `nats` by it."""
        short = PLAIN_SHARE * p.ROUND_NATS - nats
        self.owed_nats = min(
            max(self.owed_nats + weight * (short if company else min(short, 0)), 0), p.ROUND_NATS
        )
        if math.dist(spot_m, self.spot_m) < p.BODY_M:
            self.lingered_s = age_s - self.age_s
        elif self.lingered_s < 2 * p.EVIDENCE_S:  # nobody has stopped where the track did not
            self.spot_m, self.age_s, self.lingered_s = spot_m, age_s, 0.0
        if not self.owed_nats:
            self.spot_m, self.age_s, self.lingered_s = spot_m, age_s, 0.0
