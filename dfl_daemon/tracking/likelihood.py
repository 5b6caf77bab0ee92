"""What one round says about each state of each track, in nats. Neighbours are weighed together."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.tracking.states import GONE, LYING, MOVING, STANDING, THING
from dfl_daemon.tracking.track import Track


class Scene(NamedTuple):
    """What a round says about the mesh as a whole."""

    dt_s: float
    stir: float  # its motion, where 1 is the least that counts
    powers: Floats  # of the deviation and of the motion on the typical link, over the empty room's
    unseen: float = 0.0  # above 0 until the empty level has been checked against the room

    @property
    def weight(self) -> float:
        return min(self.dt_s / p.EVIDENCE_S, 1.0)


class Verdict(NamedTuple):
    nats: Floats  # [state]
    support: float  # for the track's being where the motion is


class Likelihood:
    def __init__(self) -> None:
        # A Kalman filter for the logarithm of one person's two powers at this site.
        self._log_power = np.full(2, math.log(p.POWER))
        self._variance = p.OWN_SPREAD**2

    def of(self, tracks: Sequence[Track], scene: Scene) -> list[Verdict]:
        people, movers = [track.person for track in tracks], [track.moving for track in tracks]
        company, walking = _any_other(people), _any_other(movers)
        powers = (self._of_powers(tracks, scene) * np.array([company, walking]).T[..., None]).sum(axis=1)
        verdicts, unexplained = [], scene.powers[0] / p.POWER - sum(people)  # in people
        for index, track in enumerate(tracks):
            nats, support = _of_reading(track, scene, company[index])
            # Motion that nobody else accounts for is this track's, however badly its column fits.
            unclaimed = min(max(scene.stir - 1, 0), 1) * (1 - walking[index])
            nats[MOVING] += unclaimed * max(p.ROUND_NATS / 2 * (1 - track.person) * (1 - company[index]), 0.5)
            if track.id:
                nats[:LYING] += p.ROUND_NATS * unclaimed * (1 - company[index])
                support *= max(track.moving, 1 - walking[index])
            if scene.unseen and scene.stir <= 1 and 0.5 < scene.powers[0] / p.POWER < 3:
                # So is a person's worth of change at a start, where the mesh is too thin to refute it.
                thin = 1 / (1 + p.OWN_SPREAD**2 / track.reading.body_variance)
                nats[STANDING] += p.ROUND_NATS * thin * (1 - company[index])
            nats += powers[index]
            if company[index] > 0.5 and track.has_stayed:
                # Whoever has stopped here cannot have gone, and beside others may not show when they lie.
                nats[LYING] = max(nats[LYING], nats[GONE])
            nats *= scene.weight
            nats[THING] = _of_thing(
                track, scene, nats, powers[index] * (company[index] > 0.5), sum(people) - people[index]
            )
            if not (track.walked or track.signature):
                # A node that was turned meanwhile looks like one more person, who stands beside it.
                turned = (scene.unseen > 0) * track.reading.edge * (walking[index] > 0.8 or unexplained > 2)
                nats[STANDING:THING] -= scene.weight * p.ROUND_NATS * turned
            verdicts.append(Verdict(nats, scene.weight * support * (scene.stir > 1)))
        return verdicts

    def _of_powers(self, tracks: Sequence[Track], scene: Scene) -> Floats:
        """[track, power, state]: people's powers add, so the mesh's totals count them."""
        each = np.array([[1, 1, p.LYING, p.LYING, 0], [1, p.ECHO, 0, 0, 0]])
        adds = each * np.array([track.reading.power for track in tracks])[:, None, None]
        expected = (adds * np.array([track.states for track in tracks])[:, None]).sum(axis=2)
        total = expected.sum(axis=0)
        others, log_power = (total - expected)[..., None], np.log(np.maximum(scene.powers, p.CHANGE))
        error = (log_power - self._log_power)[:, None] - np.log(others + adds + 0.01)
        if scene.unseen:  # a stale baseline adds power too, about as much as one or two people
            error[:, 0] = np.minimum(error[:, 0], error[:, 0] * (others[:, 0] - 1.5).clip(0, 1))
        nats = -(error**2) / (2 * (self._variance + p.COMMON_SPREAD**2 / np.maximum(others + 0.5, 1)))
        if total[1] > 0.9 and scene.stir > 1:
            self._learn(log_power - np.log(total), sum(track.person for track in tracks), scene.dt_s)
        capped: Floats = (nats - nats[..., GONE:]).clip(-p.ROUND_NATS / 2, p.ROUND_NATS / 2)
        return capped

    def _learn(self, log_power: Floats, people: float, dt_s: float) -> None:
        """A crowd's count may be wrong, so it teaches less than a lone walker."""
        self._variance += dt_s * p.COMMON_SPREAD**2 / p.STILL_S
        gain = self._variance / (self._variance + (p.COMMON_SPREAD * max(people, 1)) ** 2 * p.DRIFT_S / dt_s)
        self._log_power += gain * (log_power - self._log_power).clip(-0.5, 0.5)
        self._variance *= 1 - gain


def _of_reading(track: Track, scene: Scene, company: float) -> tuple[Floats, float]:
    """From the amplitudes of the track's own column, each of which may be off by a bias of its own."""
    reading = track.reading
    body = min(max(reading.body, -0.5), 1.5)
    # Two who have walked apart may meet, but an offshoot is likely the same body twice.
    trespass = math.exp(-track.apart_s / p.SETTLE_S)
    # What it would show if nobody were there: the others' echoes, or their own columns.
    echo = p.ECHO * company * (scene.stir > 1 or not track.id) + p.LYING * reading.overlap * trespass
    variance = reading.body_variance
    whole = _fit(min(body, 1), 1, variance, p.OWN_SPREAD)
    none = _fit(max(body, echo), echo, variance, p.OWN_SPREAD)
    low = _fit(body, p.LYING, variance, p.OWN_SPREAD)
    if low < none:  # alone, a faint body would show. Beside someone else it may not.
        low += (low - none) * (1 - company)
    if not (track.signature or (track.walked and (track.id or track.states[THING] > 0.3))):
        low = min(low, none)  # nobody lies down who has not come
    stirs = _of_motion(track, scene, echo)
    clash = p.ROUND_NATS * reading.overlap**2 * trespass  # two bodies do not share a spot
    nats = np.array([whole + stirs - clash, whole - clash, low - clash, -math.inf, none])
    nats = np.maximum(nats - nats.max(), -p.ROUND_NATS)
    motion = min(max((reading.motion - 0.5) / (reading.motion_variance + p.COMMON_SPREAD**2), -2), 2)
    return nats, min(max(whole, low) - none, 0) / 2 + motion


def _of_motion(track: Track, scene: Scene, echo: float = 0.0) -> float:
    motion, variance = min(max(track.reading.motion, -0.5), 1.5), track.reading.motion_variance
    own = _fit(motion, 1, variance, p.COMMON_SPREAD) - _fit(motion, echo, variance, p.COMMON_SPREAD)
    return own + p.ROUND_NATS * min(scene.stir - 1, 0)


def _of_thing(track: Track, scene: Scene, nats: Floats, power: Floats, crowd: float) -> float:
    """A thing looks just like a person at rest. It moves only if a rival carries it, or is it."""
    person = track.states[:THING] / track.states[:THING].sum()
    fits = nats[:THING].copy()
    if (rival := track.rival) and rival.counted:
        # Two tracks are two people if each shows motion, well apart, and the power is that of two.
        apart = -math.expm1(-((track.apart_m(rival.position_m) / p.APART_M) ** 4))
        both = apart * (p.ROUND_NATS / 2 if rival.anchored else max(_of_motion(rival, scene, p.ECHO), 0))
        # In a crowd, one track's motion is hard to read.
        both += apart * p.ROUND_NATS / 2 * min(max(crowd - 1, 0), 1)
        fits += scene.weight * (power[THING] - power[:THING])
        fits[MOVING] = min(fits[MOVING] - scene.weight * both, nats[MOVING])
        at_rest = person[STANDING:] @ np.exp(fits[STANDING:]) / person[STANDING:].sum()
        return max(float(fits[MOVING]), math.log(at_rest))
    # A moment's stillness is no evidence for a thing: it loses what the person's states lose by it.
    stays = np.exp(-scene.dt_s * np.array([p.STOP_PER_S, p.LIE_PER_S]))
    return math.log(person[STANDING:] @ (stays * np.exp(fits[STANDING:])) / person[STANDING:].sum())


def _fit(value: float, level: float, variance: float, spread: float) -> float:
    return -((value - level) ** 2) / (2 * (variance + spread**2))


def _any_other(chances: list[float]) -> list[float]:
    """For each, the probability of at least one of the others."""
    misses = [max(1 - chance, 1e-12) for chance in chances]
    none = math.prod(misses)
    return [max(1 - none / miss, 0.0) for miss in misses]
