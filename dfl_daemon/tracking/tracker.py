"""Follows people from round to round. Each track is one column of the solver, and one particle filter."""

import math

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.drift import Drift
from dfl_daemon.reconstruction.person import DEVIATION, DROP, MOTION, NEW_DROP, PersonModel
from dfl_daemon.reconstruction.problem import Columns, Problem
from dfl_daemon.reconstruction.solver import Solver
from dfl_daemon.reconstruction.window import Views, mean_of
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.tracking.census import BODY_M, QUIET_S, Census
from dfl_daemon.tracking.existence import Scene, proposal_bar
from dfl_daemon.tracking.particles import PARTICLES, Particles
from dfl_daemon.tracking.track import Reading, Track

TEMPER = 0.28  # link errors last for several rounds, so each round counts for a part
EDGE_NATS, EDGE_M = 4.0, 0.45
DEVIATION_SHARE = 0.5  # of its expected evidence; the rest goes to the errors that links share
MAX_TRACK_ENTRIES = 1_000_000  # of a dictionary, for one track
STIR_S = 0.4
NEW_DROP_STIR = 0.05  # what a dB of it adds to a track's stir


class Tracker:
    def __init__(self, mesh: Mesh, grid: Grid, model: PersonModel, solver: type[Solver]) -> None:
        self._grid, self._model, self._solver = grid, model, solver
        self._bounds_m = grid.centres_m[[0, -1]] + np.array([[-0.5], [0.5]]) * grid.cell_m
        depth_m = mesh.depth_m(grid.centres_m)
        # Whatever happens outside, or to a node, looks most like someone on the edge.
        self._log_prior = -EDGE_NATS * np.clip(1 - depth_m / EDGE_M, 0, 2)
        self._inner = depth_m[model.lattice] >= min(EDGE_M, depth_m[model.lattice].max())
        self._rng = np.random.default_rng(0)
        self.census = Census(mesh)
        self._stir = np.zeros(len(model.lattice))  # the fit of the latest motion
        self.fit: Floats = np.zeros(len(model.lattice))  # of one person in each cell, in standard deviations

    def restore(self, drift: Drift) -> None:
        self.census.restore(
            [*map(self._track_at, drift.resting_m)], [*map(self._track_at, drift.furniture_m)]
        )

    def step(self, views: Views, dt_s: float) -> Scene:
        while self.census.sought_m:
            self.census.recall(self._track_at(self.census.sought_m.pop()))
        problem = self._model.problem(views)
        solver = self._solver(problem)
        self._follow(solver, problem, dt_s, views.shifted)
        lattice = self._model.lattice_columns(problem)
        scene = self._survey(solver, lattice, problem, views, dt_s)
        solver.solve(lattice, proposal_bar(scene, self.census.strongest))
        self._take_newcomers(solver, lattice, problem, dt_s, views.shifted)
        self.census.update(scene, dt_s)
        return scene

    def _track_at(self, spot_m: Floats) -> Track:
        track = self._track(np.tile(spot_m, (PARTICLES, 1)))
        track.particles.gather_at(spot_m)
        return track

    def _track(self, points_m: Floats) -> Track:
        return Track(Particles(points_m, self._bounds_m, self._rng))

    def _follow(self, solver: Solver, problem: Problem, dt_s: float, shifted: bool) -> None:
        """Updates each track with the others in the model. Tentative ones join it only after their turn."""
        for index, track in enumerate(self.census.tracks):
            if not track.pinned:
                track.particles.predict(dt_s)
            if track.id:
                solver.put(index, self._grid.cell_at(track.position_m))
        if solver.support.cells:
            solver.refit_noise()
        for index, track in enumerate(self.census.tracks):
            self._update(track, solver, problem, index if track.id else None)
            solver.put(index, self._grid.cell_at(track.position_m))
            if not track.id:
                solver.refit_noise()
            track.observe(self._reading(solver, problem, index), dt_s, shifted)

    def _take_newcomers(
        self, solver: Solver, lattice: Columns, problem: Problem, dt_s: float, shifted: bool
    ) -> None:
        tracks, cells, centres_m = self.census.tracks, solver.support.cells, self._grid.centres_m
        # The lattice is coarse, so it may take two of its cells to make up one person.
        for index in reversed(range(max(len(tracks), 1), len(cells))):
            if np.linalg.norm(centres_m[cells[:index]] - centres_m[cells[index]], axis=1).min() < BODY_M:
                solver.remove(index)
        for index in range(len(tracks), len(cells)):
            tracks.append(track := self._birth(solver, lattice, problem, index))
            solver.put(index, self._grid.cell_at(track.position_m))
            track.observe(self._reading(solver, problem, index), dt_s, shifted)

    def _update(self, track: Track, solver: Solver, problem: Problem, index: int | None) -> None:
        for stride in (1, 2):  # a wide cloud on a large mesh makes do with every second cell
            corners, weights = self._grid.corners(track.particles.points_m, stride)
            touched = np.zeros(len(self._log_prior), bool)
            touched[corners] = True
            if len(cells := np.flatnonzero(touched)) * problem.row_count[DROP] < MAX_TRACK_ENTRIES:
                break
        evidence = np.empty(len(touched))
        evidence[cells] = solver.evidence(Columns(problem, cells), index) + self._log_prior[cells]
        at_particles = (evidence[corners] * weights).sum(axis=0)
        if not track.pinned:
            track.particles.update(TEMPER * at_particles)
        track.evidence = float(track.particles.weights @ at_particles)

    def _birth(self, solver: Solver, lattice: Columns, problem: Problem, index: int) -> Track:
        """Its particles cover every cell that fits: on a thin mesh, that may be the length of a link."""
        evidence = solver.evidence(lattice, index) + self._log_prior[lattice.cells]
        odds = np.exp(TEMPER * (evidence - evidence.max()))
        cells = self._rng.choice(lattice.cells, PARTICLES, p=odds / odds.sum())
        spread_m = self._model.stride * self._grid.cell_m * self._rng.uniform(-0.5, 0.5, (PARTICLES, 2))
        track = self._track(self._grid.centres_m[cells] + spread_m)
        self._update(track, solver, problem, index)
        return track

    def _survey(self, solver: Solver, lattice: Columns, problem: Problem, views: Views, dt_s: float) -> Scene:
        weight = solver.precision * problem.trust * self._model.amplitudes
        expected = (weight * self._model.amplitudes)[:, None] * lattice.power
        self.fit = weight @ lattice.match / np.sqrt(1 + expected.sum(axis=0))
        shadow, bands = expected[DROP] / 2, slice(DEVIATION, DEVIATION + len(views.deviation))
        broad = DEVIATION_SHARE * expected[bands].sum(axis=0) / 2
        ranked = np.sort((shadow + broad)[self._inner])
        typical, pairs = float(ranked[len(ranked) // 2]), max(1, int(problem.row_count[bands].sum()))
        if motion := views.stirred:
            if self.census.quiet_s > QUIET_S:
                self._stir[:] = 0
            each = [MOTION, NEW_DROP]
            stir = np.sqrt(solver.precision[each]) @ (lattice.match[each] / np.sqrt(lattice.power[each] + 1))
            self._stir += (1 - math.exp(-dt_s / STIR_S)) * (stir - self._stir)
        stirred_m = self._grid.centres_m[lattice.cells[self._stir.argmax()]]
        channels, deviation = views.change.shape[1], mean_of(views.deviation)
        return Scene(
            typical, pairs, channels, deviation, self.census.starting, motion, views.shifted, stirred_m
        )

    def _reading(self, solver: Solver, problem: Problem, index: int) -> Reading:
        """From the column's amplitude in each task, under a prior that does not take it for a person."""
        support, scale = solver.support, self._model.amplitudes[:, None, None]
        precision, cell = solver.precision[:, None, None], support.cells[index]
        row = np.linalg.inv(precision * support.gram + np.eye(len(support.cells)) / scale**2)[:, index]
        mean = (row * precision[:, 0] * support.match).sum(axis=1)
        rows = problem.rows[DEVIATION]
        weighted = rows.weights * rows.basis.atoms[cell]
        return Reading(
            stir=float(mean[MOTION] + NEW_DROP_STIR * mean[NEW_DROP]),
            trace=float(mean[DEVIATION]),
            change=float(weighted @ rows.y / (weighted @ rows.basis.atoms[cell] + 1e-9)),
        )
