"""Where one person may be, and how they move: a particle filter."""

import numpy as np

from dfl_daemon.arrays import Floats

PARTICLES = 600
WALK_MPS = 0.8  # RMS on each axis
LINGER_MPS = 0.15
TURN_S = 2.5  # how long a velocity lasts
SWITCH_PER_S = 0.1  # between walking and lingering
WOBBLE_M = 0.05  # in a second
SWERVE_SHARE = 0.03  # of the particles start afresh nearby in each round: sharp turns, and our own mistakes
SWERVE_M = 0.8
SWERVE_PER_S = 0.015
GATHERED_M = 0.12
RADIUS_SHARE = 0.9


class Particles:
    """Each particle walks or lingers, so that one filter both follows a walker and averages a sitter."""

    def __init__(self, points_m: Floats, bounds_m: Floats, rng: np.random.Generator) -> None:
        self._rng, self._bounds_m = rng, bounds_m
        self.points_m = points_m
        self._walking = rng.random(PARTICLES) < 0.5
        self._velocity_mps = self._pace_mps() * rng.standard_normal((PARTICLES, 2))
        self._radius_m: float | None = None
        self._weigh(np.ones(PARTICLES))

    @property
    def velocity_mps(self) -> Floats:
        return self.weights @ self._velocity_mps

    def radius_m(self) -> float:
        """That of the circle about `position_m` with 90% of the weight."""
        if self._radius_m is None:
            distance_m = np.hypot(*(self.points_m - self.position_m).T)
            order = distance_m.argsort()
            self._radius_m = float(distance_m[order[self.weights[order].cumsum().searchsorted(RADIUS_SHARE)]])
        return self._radius_m

    def predict(self, dt_s: float) -> None:
        rng, swerving = self._rng, int(SWERVE_SHARE * PARTICLES)
        marks = (np.arange(PARTICLES) + rng.random()) / PARTICLES
        drawn = np.minimum(self.weights.cumsum().searchsorted(marks), PARTICLES - 1)
        swerves = rng.integers(PARTICLES, size=swerving)
        self._walking = self._walking[drawn] ^ (rng.random(PARTICLES) < SWITCH_PER_S * dt_s)
        self._walking[swerves] = True
        kept = np.exp(-dt_s / TURN_S)
        push, wobble = rng.standard_normal((2, PARTICLES, 2))
        before_mps = self._velocity_mps[drawn]
        self._velocity_mps = kept * before_mps + np.sqrt(1 - kept**2) * self._pace_mps() * push
        step_m = (before_mps + self._velocity_mps) * (dt_s / 2) + WOBBLE_M * dt_s**0.5 * wobble
        step_m[swerves], self._velocity_mps[swerves] = SWERVE_M * wobble[swerves], WALK_MPS * wobble[swerves]
        self.points_m = np.clip(self.points_m[drawn] + step_m, *self._bounds_m)
        weights = np.ones(PARTICLES)
        weights[swerves] = SWERVE_PER_S * dt_s / SWERVE_SHARE
        self._weigh(weights)

    def gather_at(self, spot_m: Floats) -> None:
        self.points_m = spot_m + GATHERED_M * self._rng.standard_normal((PARTICLES, 2))
        self._weigh(np.ones(PARTICLES))

    def update(self, log_likelihood: Floats) -> None:
        self._weigh(self.weights * np.exp(np.maximum(log_likelihood - log_likelihood.max(), -50)))

    def _weigh(self, weights: Floats) -> None:
        self.weights: Floats = weights / weights.sum()
        self.position_m: Floats = self.weights @ self.points_m
        self._radius_m = None

    def _pace_mps(self) -> Floats:
        return np.where(self._walking, WALK_MPS, LINGER_MPS)[:, None]
