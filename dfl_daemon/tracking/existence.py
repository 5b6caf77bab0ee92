"""How much evidence a track needs to count as a person.

The bars scale with what a person would give on this mesh in this round's noise, so that one set of
them serves a dense mesh and a thin one.
"""

from dataclasses import dataclass

from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.track import Track, ramp

# Shares of the typical evidence. A stale baseline can fake a still person, but not a moving one.
MOVING_SHARE, STILL_SHARE, PLAIN_SHARE = 0.3, 0.55, 0.5
SLACK_NATS = 1.5
SURE_NATS = 4.0  # this far from its bar, a solve counts in full
BESIDE_NODES_M = 0.6, 0.3  # from the edge; here a turned node looks like someone standing

THIN_NATS = 15.0  # with less typical evidence, a person can pass for noise
THIN_FLOOR_NATS = -2.0
CALM_DEVIATION, DISTURBED_DEVIATION = 0.05, 0.15
FRESH_DEVIATION, STALE_DEVIATION = 0.25, 0.45  # one still person gives less than the first

# No column fits a person exactly, so each further one must be more than what the first leaves over.
FURTHER_NATS = 3.0
FURTHER_SHARE = 0.18  # of the strongest track's evidence
FADING_FLOOR = 0.45
MANY_PAIRS = 140  # with fewer, one odd link goes further

# The parts of its bar that keep a confirmed track, and a tentative one.
KEEP_FIRST, KEEP_FURTHER = 0.5, 0.9
PROPOSE_FIRST, PROPOSE_FURTHER = 0.7, 0.9


@dataclass(frozen=True)
class Scene:
    """What a solve says about the area as a whole."""

    typical: float  # the nats that a person would give, standing in a middling cell
    pairs: int  # that were heard, counted once in each band
    channels: int
    deviation: float  # the mean of that view
    starting: bool  # whoever is there now had no chance to be seen moving
    motion: bool
    shift: bool  # too slight to be motion, but a sign of life
    stirred_m: Floats  # where the latest motion was strongest

    def plainly_shows(self, track: Track) -> bool:
        return track.evidence > PLAIN_SHARE * self.typical

    @property
    def unaccounted(self) -> bool:
        """The room is not as it is when empty, and the mesh is too thin to rule a person out."""
        return self.typical < THIN_NATS and DISTURBED_DEVIATION < self.deviation < STALE_DEVIATION


def proposal_bar(scene: Scene, strongest: Track | None) -> float:
    """The evidence for which a newcomer gets a tentative track, and keeps it."""
    if strongest:
        return PROPOSE_FURTHER * _further_bar(scene, 1.0, strongest)
    bar = _first_bar(scene, 1.0)
    return min(bar, PROPOSE_FIRST * bar)


def margin(track: Track, scene: Scene, strongest: Track, depth_m: float) -> float:
    """How far this solve speaks for the track or against it, from -1 to 1."""
    moving = 1.0 if track.walked else track.moving
    if track is strongest:
        bar, keep = _first_bar(scene, moving), KEEP_FIRST
    else:
        bar, keep = _further_bar(scene, moving, strongest), KEEP_FURTHER
    if bar > 0:
        bar *= (1 + (1 - moving) * ramp(depth_m, *BESIDE_NODES_M)) * (keep if track.id else 1)
    scale = max(bar / 2, SURE_NATS)
    return 2 * ramp(track.evidence - bar, -scale, scale) - 1


def _first_bar(scene: Scene, moving: float) -> float:
    """On a thin mesh, that the room has changed at all is the best evidence there is."""
    bar = _usual_bar(scene, 1.0 if scene.starting and scene.deviation < FRESH_DEVIATION else moving)
    if scene.deviation > STALE_DEVIATION and not scene.shift:  # the change tells nothing, so wait for motion
        return max(bar, STILL_SHARE * THIN_NATS)
    thin_bar = max(scene.typical - THIN_NATS, THIN_FLOOR_NATS)
    return bar + ramp(scene.deviation, CALM_DEVIATION, DISTURBED_DEVIATION) * min(thin_bar - bar, 0)


def _further_bar(scene: Scene, moving: float, strongest: Track) -> float:
    least = FURTHER_NATS * max(1.0, MANY_PAIRS / scene.pairs)
    # One channel's fading can fake a person, and several seldom agree.
    fading: float = FADING_FLOOR + (1 - FADING_FLOOR) / scene.channels**0.5
    left_over = (2 - moving) * FURTHER_SHARE * strongest.evidence
    return max((2 - moving) * least, fading * max(_usual_bar(scene, moving), left_over))


def _usual_bar(scene: Scene, moving: float) -> float:
    return (STILL_SHARE + moving * (MOVING_SHARE - STILL_SHARE)) * scene.typical - SLACK_NATS
