"""How far a track's reading is believed. Only motion proves a person, and only a signature holds one."""

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.track import Track


def nats_of(track: Track, stir: float, other_walkers: float, looking: bool) -> Floats:
    """[state], for one look. `other_walkers` is their expected number."""
    moving, standing, lying, gone = track.reading
    slight, company = p.ROUND_NATS / 4, other_walkers > 0.5
    # Keeping still would count against a person, and for one who was never there, but for this much.
    patience = p.STOP_PER_S * p.EVIDENCE_S
    if track.anchored or (track.has_stayed and track.moving < 0.5 and not looking):
        standing, lying, gone = 0.0, 0.0, -p.ROUND_NATS
        moving = min(moving, -slight) if company else moving
    elif not (track.walked or track.signature or company):  # the next search will judge it
        standing, lying, gone = 2 * patience, 0.0, 0.0
    elif stir > 1 or not (track.signature or (track.id and track.walked)):
        # A thing looks just like someone at rest, and so does a walker's wake.
        standing, lying = (min(max(each, -slight), patience * bool(track.id)) for each in (standing, lying))
    if track.counted and track.walked and not (track.anchored or company) and stir > 1:
        # Motion that nobody else accounts for is this person's, however badly it fits.
        moving = max(moving, min(stir - 1, 1) * slight / 2)
    nats = np.array([moving, standing, lying, lying, gone])
    bounded: Floats = np.maximum(nats - nats.max(), -p.ROUND_NATS)
    return bounded
