"""How likely the links' changes are, given the bodies: their shadows add, and so do their echoes' powers."""

import copy
import math
from typing import NamedTuple, Self

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.reconstruction.log_sum import log_sum
from dfl_daemon.reconstruction.person import PersonModel

MAX_CHANNELS = 8  # that say anything new, since subcarriers fade together
ROUNDING_DB2 = 0.15  # of whole dB, in a reading and in the level that it is held against
CACHED_ENTRIES = 64_000  # of an array; larger ones fall out of the processor's cache
ODD_NODE = 2.5  # times the median node's power; people raise that of the nodes near them by less


class Effect(NamedTuple):
    """What bodies do to each pair. Both end in [pair]."""

    drop_db: Floats  # the mean loss
    power_db2: Floats  # the variance about it

    def plus(self, other: Self, share: float = 1.0) -> "Effect":
        return Effect(self.drop_db + share * other.drop_db, self.power_db2 + share * other.power_db2)

    def louder(self, gain: float) -> "Effect":
        return Effect(self.drop_db, self.power_db2 * float(gain))

    def noisier(self, power_db2: Floats) -> "Effect":
        return Effect(self.drop_db, self.power_db2 + power_db2)


class Look:
    """One view of the links, as the few sums for each pair that Student's t needs."""

    def __init__(self, change: Floats, shadow: Floats, noise_db2: Floats) -> None:
        """`change` is [pair, channel], and `shadow` is what a drop of 1 dB does to each of those."""
        heard = np.isfinite(change)
        count = heard.sum(axis=1, dtype=np.float32)
        change, shadow = np.where(heard, change, 0), shadow * heard
        self._free = free = np.minimum(count, MAX_CHANNELS) ** (
            2 / 3
        )  # channels share a part of their echoes
        weight = free / np.maximum(count, 1)
        self._square, self._cross, self._own = (
            np.vecdot(one, other) * weight
            for one, other in ((change, change), (change, shadow), (shadow, shadow))
        )
        self.noise_db2 = noise_db2
        self._narrow = np.sign(count) * (p.TAILS / 2)
        self._wide = self._narrow + free / 2

    def nats(self, effect: Effect) -> Floats:
        """The log likelihood, up to a constant, of which the share that counts."""
        drop_db, power_db2 = effect
        if power_db2.size > CACHED_ENTRIES and power_db2.ndim == 2 and len(power_db2) > 1:
            half = len(power_db2) // 2
            drops_db = (drop_db[:half], drop_db[half:]) if drop_db.ndim == 2 else (drop_db, drop_db)
            halves = map(Effect, drops_db, (power_db2[:half], power_db2[half:]))
            return np.concatenate([self.nats(each) for each in halves])
        variance = self.noise_db2 + power_db2
        spread = p.TAILS * variance + self._left(drop_db)
        nats: Floats = p.TEMPER * (log_sum(variance, self._narrow) - log_sum(spread, self._wide))
        return nats

    def given(self, known: Effect) -> "Look":
        """The look for what comes on top of this effect."""
        look = copy.copy(self)
        look._square, look._cross = self._left(known.drop_db), self._cross - known.drop_db * self._own
        look.noise_db2 = self.noise_db2 + known.power_db2
        return look

    def power_slopes(self, effect: Effect) -> tuple[Floats, Floats]:
        """For each pair, the gradient and the Fisher information of the logarithm of the effect's power."""
        variance, left = self.noise_db2 + effect.power_db2, self._left(effect.drop_db)
        share = effect.power_db2 / variance
        gradient = share * (self._wide * left / (p.TAILS * variance + left) - self._free / 2)
        return gradient, share * share * self._free * self._narrow / (2 * self._wide + 2)

    def drop_slopes(self, effect: Effect, more_db: Floats) -> tuple[Floats, Floats]:
        """The same for a share of `more_db` that is added to its drop."""
        spread = p.TAILS * (self.noise_db2 + effect.power_db2) + self._left(effect.drop_db)
        pull = 2 * self._wide * more_db / spread
        return pull * (self._cross - effect.drop_db * self._own), pull * more_db * self._own

    def gain(self, effect: Effect, guess: float) -> float:
        """The factor on the effect's power that fits best, by Fisher scoring."""
        for _ in range(2):
            gradient, curve = self.power_slopes(effect.louder(guess))
            guess *= math.exp(min(max(float(gradient.sum() / (curve.sum() + 1)), -1), 1))
        return guess

    def _left(self, drop_db: Floats) -> Floats:
        left: Floats = drop_db * self._own
        left -= 2 * self._cross
        left *= drop_db
        left += self._square
        return left


class Scatter:
    """A person's effect at each cell. How sensitive the site and each pair are is learned from walkers."""

    def __init__(self, baseline: Baseline, model: PersonModel, inner: Ints) -> None:
        """`inner` has a sample of the cells well within the nodes."""
        self._mesh, self._model = mesh, _ = baseline.mesh, model
        # The dictionary's own level falls with the room's size faster than a person's power does.
        self.unit_db2 = p.POWER * p.QUIET_DB2 * 0.6 / math.sqrt(model.reach(inner).mean())
        self.usual_db2: Floats = self.typical(inner).power_db2.mean(axis=0)
        self.nothing = Effect(*np.zeros((2, len(mesh.pairs)), np.float32))
        fade = mesh.fold_channels(baseline.fade * baseline.power_channels)
        usual = mesh.fold(baseline.fade[:, baseline.power_channels])
        self._shadow = -np.nan_to_num(fade / usual[:, None]).astype(np.float32)
        own_db2 = np.nan_to_num(mesh.fold((baseline.fade * baseline.noise_db) ** 2)).astype(np.float32)
        self._noise_db2 = ROUNDING_DB2 + own_db2
        self.wind_db2: Floats = np.maximum(own_db2 - 3 * ROUNDING_DB2, 0)  # the noise that may grow

        self._log_power, self._drop = 0.0, 1.0  # the site's, over a typical site's
        self.doubt = p.OWN_SPREAD**2  # the variance of the first
        self._pairs, self._certainty = np.zeros(
            (2, 2, len(mesh.pairs)), np.float32
        )  # the same two, less those
        self._gains = Effect(*np.ones((2, len(mesh.pairs)), np.float32))

    def look(self, change: Floats) -> Look:
        return Look(self._mesh.fold_channels(change), self._shadow, self._noise_db2)

    def typical(self, cells: Ints | int) -> Effect:
        """At a site of which nothing has been learned."""
        return Effect(self._model.drop_db(cells), self.unit_db2 * self._model.reach(cells))

    def here(self, typical: Effect) -> Effect:
        return Effect(typical.drop_db * self._gains.drop_db, typical.power_db2 * self._gains.power_db2)

    def at(self, cells: Ints | int) -> Effect:
        return self.here(self.typical(cells))

    def of_nodes(self, change: Floats) -> Effect:
        """What a change owes to nodes that have drifted or were turned. It shows on most of their pairs."""
        power_db2 = np.where(self._mesh.incidence.T, self._mesh.fold(change**2), np.nan)
        count = np.isfinite(power_db2).sum(axis=1)
        middle_db2 = np.nan_to_num(np.sort(power_db2)[np.arange(len(count)), count // 2])
        own_db2 = 2 * np.maximum(middle_db2 - ODD_NODE * np.median(middle_db2), 0)  # a median is half a mean
        return self.nothing.noisier((self._mesh.incidence @ own_db2).astype(np.float32))

    def learn(self, look: Look, effect: Effect, excess: float, people: float, dt_s: float) -> None:
        """The look has `excess` times the effect's power. A crowd, being hard to count, teaches less."""
        effect = effect.louder(excess)
        slopes = look.power_slopes(effect), look.drop_slopes(effect, effect.drop_db / self._gains.drop_db)
        gradient, curve = np.array(slopes).swapaxes(0, 1)
        self._certainty += p.TEMPER * curve - self._certainty * min(dt_s / p.STILL_S, 1)
        self._pairs += p.TEMPER * gradient / (self._certainty + p.COMMON_SPREAD**-2)
        self._pairs[0] -= self._pairs[0].mean()

        self.doubt += dt_s * p.COMMON_SPREAD**2 / p.STILL_S
        gain = self.doubt / (self.doubt + (p.COMMON_SPREAD * people) ** 2 * p.DRIFT_S / dt_s)
        self._log_power = _within(self._log_power + gain * _within(math.log(excess), 0.5), 1)
        self.doubt *= 1 - gain
        step = float(gradient[1].sum() / (curve[1].sum() + p.COMMON_SPREAD**-2))
        self._drop = min(max(self._drop + _within(step, 0.5) * min(dt_s / p.DRIFT_S, 1), p.LYING), 2)
        self._gains = Effect(
            np.maximum(self._drop + self._pairs[1], 0.1), np.exp(self._log_power + self._pairs[0])
        )


def _within(value: float, most: float) -> float:
    return min(max(value, -most), most)
