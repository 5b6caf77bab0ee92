"""Where each track is. It is one column of the solver, whose evidence weighs its particles."""

import math
from collections.abc import Callable

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.reconstruction.person import DEVIATION, DROP, PersonModel
from dfl_daemon.reconstruction.problem import Columns
from dfl_daemon.reconstruction.solver import Solver
from dfl_daemon.reconstruction.window import Views
from dfl_daemon.site.grid import Grid
from dfl_daemon.tracking.particles import PARTICLES, Particles
from dfl_daemon.tracking.track import Track

MAX_TRACK_ENTRIES = 1_000_000  # of a dictionary, for one track in one round
FINE_ENTRIES_PER_S = 1_000_000  # and for scoring it in every cell; a slow ring leaves more time
STRAY_RADII = 1.3  # of the cloud; a particle further out is a stray
STRIDES = (1, 2, 4)  # a wide cloud on a large mesh makes do with every so many cells

Spread = Callable[[Floats], Floats]  # from a value for each cell under a cloud, to one for each particle


class Placer:
    def __init__(self, model: PersonModel, grid: Grid, kind: type[Solver], log_prior: Floats) -> None:
        self.model, self.grid, self._kind, self.log_prior = model, grid, kind, log_prior
        model.prepare()
        self._bounds_m = grid.centres_m[[0, -1]] + np.array([[-0.5], [0.5]]) * grid.cell_m
        self._fine_entries = min(FINE_ENTRIES_PER_S * max(model.round_s, p.WINDOW_S), MAX_TRACK_ENTRIES)
        self._rng = np.random.default_rng(0)
        self._population = 1.0  # the solver's, carried from round to round
        self._placed: list[Track] = []

    def begin(self, views: Views, tracks: list[Track]) -> Solver:
        """Starts a solve with these tracks in the model."""
        self._placed, cells = tracks, [self.cell(track) for track in tracks]
        self.solver = solver = self._kind(self.model.problem(views, cells), self._population)
        for index, (track, cell) in enumerate(zip(tracks, cells, strict=True)):
            solver.put(index, cell, track.variance)
        if tracks:
            solver.refit_noise()
        return solver

    def evidence(self, cells: Ints, track: Track | None = None) -> Floats:
        """Nats for the track to be in each cell, with the others where they are."""
        index = self._placed.index(track) if track in self._placed else None
        nats = self.solver.evidence(Columns(self.solver.problem, cells), index)
        return p.TEMPER * (nats + self.log_prior[cells])

    def moved(self, track: Track) -> None:
        if track in self._placed:
            index, cell = self._placed.index(track), self.cell(track)
            if cell != self.solver.support.cells[index]:
                self.solver.put(index, cell, track.variance)

    def learn(self, dt_s: float) -> None:
        """Takes the solver's hyperparameters and amplitudes on to the next round."""
        if not self._placed:
            return
        solver = self.solver
        solver.learn(-math.expm1(-dt_s / p.LATELY_S))
        self._population = solver.population
        for track, sizes, variance in zip(self._placed, self.sizes().T, solver.variances, strict=True):
            track.amplitude, track.variance = float(sizes.mean()), float(variance)

    def sizes(self) -> Floats:
        """[(drop, deviation), column]: the share of a typical adult that each shows."""
        sizes: Floats = (self.solver.amplitudes() / self.model.amplitudes[:, None])[[DROP, DEVIATION]]
        return sizes

    def cell(self, track: Track) -> int:
        return self.grid.cell_at(track.position_m)

    def under(self, particles: Particles) -> tuple[Ints, Spread]:
        for stride in STRIDES:
            corners, weights = self.grid.corners(particles.points_m, stride)
            if stride > 1:
                self._snap_strays(particles, corners, 2 * stride)
            touched = np.zeros(len(self.log_prior), bool)
            touched[corners] = True
            entries = len(cells := touched.nonzero()[0]) * self.model.pairs
            if entries <= (self._fine_entries if stride == 1 else MAX_TRACK_ENTRIES):
                break

        def spread(values: Floats) -> Floats:
            on_grid = np.empty(len(touched))
            on_grid[cells] = values
            return np.asarray((on_grid[corners] * weights).sum(axis=0))

        return cells, spread

    def _snap_strays(self, particles: Particles, corners: Ints, stride: int) -> None:
        """The few particles far from the rest would take most of the cells, so each gets a single one."""
        far = np.hypot(*(particles.points_m - particles.position_m).T) > STRAY_RADII * particles.radius_m()
        coarse, weights = self.grid.corners(particles.points_m[far], stride)
        corners[:, far] = np.choose(weights.argmax(axis=0), coarse)

    def cloud_at(self, spot_m: Floats) -> Particles:
        particles = Particles(np.tile(spot_m, (PARTICLES, 1)), self._bounds_m, self._rng)
        particles.gather_at(spot_m)
        return particles

    def cloud_over(self, lattice: Ints, odds: Floats, stride: int) -> Particles:
        points_m = self.grid.centres_m[self._rng.choice(lattice, PARTICLES, p=odds / odds.sum())]
        points_m += stride * self.grid.cell_m * self._rng.uniform(-0.5, 0.5, (PARTICLES, 2))
        return Particles(points_m, self._bounds_m, self._rng)
