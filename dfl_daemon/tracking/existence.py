"""How much evidence a track needs to count as a person.

The bars scale with what a person would give on this mesh in this round's noise, so that one set of
them serves a dense mesh and a thin one.
"""

from dataclasses import dataclass

from dfl_daemon.tracking.track import Track, ramp

MOVING_SHARE, STILL_SHARE = 0.2, 0.55  # of the typical evidence; a stale baseline can fake a still person
SLACK_NATS = 1.5
BESIDE_NODES_M = 0.6, 0.3  # from the edge
HOLD = 0.5  # a confirmed track needs this part
THIN_NATS = 15.0  # with less typical evidence, a person can pass for noise
THIN_FLOOR_NATS = -2.0
CALM_DEVIATION, DISTURBED_DEVIATION = 0.05, 0.15

# The broad views of one person spill over the whole mesh. So any further person has to cast a shadow.
SHADOW_NATS = 2.0
SHADOW_SHARE = 0.1  # of the strongest track's shadow
MANY_PAIRS = 200  # with fewer, one odd link goes further
BROAD_SHARE = 0.2
HOLD2 = 0.8
PROPOSAL = 0.7  # this part of the bar keeps a tentative track
CERTAIN_NATS = 4.0


@dataclass(frozen=True)
class Scene:
    """What a solve says about the area as a whole."""

    typical: float  # the nats that a person would give, standing in a middling cell
    pairs: int  # that were heard
    deviation: float  # the mean of that view
    motion: bool

    @property
    def unaccounted(self) -> bool:
        """The room is not as it is when empty, and the mesh is too thin to rule a person out."""
        return self.typical < THIN_NATS and self.deviation > DISTURBED_DEVIATION


def first_bar(scene: Scene, moving: float) -> float:
    bar = _share(moving) * scene.typical - SLACK_NATS
    thin_bar = max(scene.typical - THIN_NATS, THIN_FLOOR_NATS)
    return bar + ramp(scene.deviation, CALM_DEVIATION, DISTURBED_DEVIATION) * min(thin_bar - bar, 0)


def further_bar(scene: Scene, moving: float, strongest: Track) -> float:
    least = SHADOW_NATS * max(1.0, MANY_PAIRS / scene.pairs) ** 0.5
    return max(
        least, _share(moving) * scene.typical - SLACK_NATS, SHADOW_SHARE * (2 - moving) * strongest.evidence
    )


def _share(moving: float) -> float:
    return STILL_SHARE + moving * (MOVING_SHARE - STILL_SHARE)


def proposal_bar(scene: Scene, strongest: Track | None) -> float:
    """The evidence for which a newcomer gets a tentative track, and keeps it."""
    bar = first_bar(scene, 1.0)
    if strongest:
        bar = PROP2 * further_bar(scene, 1.0, strongest)
    return min(bar, PROPOSAL * bar)


def margin(track: Track, scene: Scene, strongest: Track, depth_m: float) -> float:
    """How far this solve speaks for the track or against it, from -1 to 1."""
    moving = 1.0 if track.walked else track.moving
    if track is strongest:
        evidence, bar, hold = track.evidence, first_bar(scene, moving), HOLD
    else:
        shadow = track.reading.shadow
        evidence, bar = (
            shadow + BROAD_SHARE * (track.evidence - shadow),
            further_bar(scene, moving, strongest),
        )
        hold = HOLD2
    # A turned node looks like someone who stands beside it.
    bar = max(bar, bar * (1 + (1 - moving) * ramp(depth_m, *BESIDE_NODES_M)))
    if track.id:
        bar = min(bar, hold * bar)
    scale = max(bar / 2, CERTAIN_NATS)
    return 2 * ramp(evidence - bar, -scale, scale) - 1


PROP2 = 1.3
