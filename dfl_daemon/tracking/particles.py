"""Where one person may be, and how they move: a particle filter."""

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.grid import Grid

PARTICLES = 400
SWERVING = 16  # of them start afresh nearby in each round: sharp turns, and our own mistakes
RADIUS_SHARE = 0.9


class Particles:
    """Each particle walks or lingers, so that one filter both follows a walker and averages a sitter."""

    def __init__(self, points_m: Floats, bounds_m: Floats, rng: np.random.Generator) -> None:
        self._rng = rng
        # Whole arrays, since NumPy is slow to spread a row of two over many.
        self._low_m, self._high_m = bounds_m[:, None].repeat(PARTICLES, axis=1)
        self.points_m = points_m
        self._walking = rng.random(PARTICLES) < 0.5
        self._velocity_mps = self._pace_mps() * rng.standard_normal((PARTICLES, 2))
        self._setting_off_mps = self._velocity_mps.copy()
        self._radius_m: float | None = None
        self.weigh(np.ones(PARTICLES))

    @property
    def velocity_mps(self) -> Floats:
        return self.weights @ self._velocity_mps

    def ahead_m(self, dt_s: float, floor: Floor) -> Floats:
        """The position after this long, or the present one if a wall is in the way."""
        if not dt_s:
            return self.position_m
        there_m = self.position_m + dt_s * self.velocity_mps
        return self.position_m if floor.blocks(self.position_m[None], there_m[None])[0] else there_m

    def radius_m(self) -> float:
        """That of the circle about `position_m` with 90% of the weight."""
        if self._radius_m is None:
            distance_m = np.hypot(*(self.points_m - self.position_m).T)
            order = distance_m.argsort()
            self._radius_m = float(distance_m[order[self.weights[order].cumsum().searchsorted(RADIUS_SHARE)]])
        return self._radius_m

    def on_grid(self, grid: Grid) -> Floats:
        """[cell]: the probability of each."""
        return np.asarray(np.bincount(grid.cells_at(self.points_m), self.weights, len(grid.centres_m)), float)

    def predict(self, dt_s: float, floor: Floor, moving: bool) -> None:
        rng = self._rng
        marks = (np.arange(PARTICLES) + rng.random()) / PARTICLES
        drawn = np.minimum(self.weights.cumsum().searchsorted(marks), PARTICLES - 1)
        swerves = rng.integers(PARTICLES, size=SWERVING * moving)
        self._walking = (self._walking[drawn] ^ (rng.random(PARTICLES) < p.STOP_PER_S / 2 * dt_s)) & moving
        self._walking[swerves] = True
        kept = np.exp(-3 * p.STOP_PER_S * dt_s)  # people turn more often than they stop
        push, wobble = rng.standard_normal((2, PARTICLES, 2))
        before_mps = self._velocity_mps.take(drawn, axis=0) * moving
        self._velocity_mps = kept * before_mps + np.sqrt(1 - kept**2) * self._pace_mps() * push
        step_m = (before_mps + self._velocity_mps) * (dt_s / 2) + p.LINGER_MPS / 3 * dt_s**0.5 * wobble
        self._velocity_mps[swerves] = p.WALK_MPS * wobble[swerves]
        step_m[swerves] = self._velocity_mps[swerves]  # a second's worth
        before_m = self.points_m.take(drawn, axis=0)
        self.points_m = np.minimum(np.maximum(before_m + step_m, self._low_m), self._high_m)
        if (blocked := floor.blocks(before_m, self.points_m)).any():
            if len(lost := swerves[blocked[swerves]]):  # it may have missed its person's door
                blocked[lost] = ~floor.by_a_door(before_m[lost], self.points_m[lost], 2 * p.APART_M)
            self.points_m[blocked], self._velocity_mps[blocked] = before_m[blocked], 0
        weights = np.ones(PARTICLES)
        weights[swerves] = p.SWERVE_PER_S * dt_s * PARTICLES / SWERVING
        self.weigh(weights)

    def blend(self, other: "Particles", share: float) -> None:
        """The other's particles take the place of this share of its own."""
        if share < 1 / PARTICLES:
            return
        taken = self._rng.random(PARTICLES) < share
        both = taken.repeat(2).reshape(-1, 2)
        self.points_m = np.where(both, other.points_m, self.points_m)
        self._velocity_mps = np.where(both, self._setting_off_mps, self._velocity_mps)
        self.weigh(np.where(taken, other.weights, self.weights) + 1e-30)

    def gather_at(self, spot_m: Floats) -> None:
        self.points_m = spot_m + p.BODY_M / 4 * self._rng.standard_normal((PARTICLES, 2))
        self.points_m += spot_m - self.points_m.mean(axis=0)
        self.weigh(np.ones(PARTICLES))

    def update(self, log_likelihood: Floats) -> None:
        self.weigh(self.weights * np.exp(np.maximum(log_likelihood - log_likelihood.max(), -50)))

    def weigh(self, weights: Floats) -> None:
        self.weights: Floats = weights / weights.sum()
        self.position_m: Floats = self.weights @ self.points_m
        self._radius_m = None

    def _pace_mps(self) -> Floats:
        return np.where(self._walking, p.WALK_MPS, p.LINGER_MPS).repeat(2).reshape(-1, 2)
