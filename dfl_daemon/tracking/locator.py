"""The sensor of a mesh. Each track is one column of the solver, and one particle filter."""

import math
from functools import cache, partial

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction.laplace import Laplace
from dfl_daemon.reconstruction.mbcs import Mbcs
from dfl_daemon.reconstruction.person import DROP, PersonModel, solver_grid
from dfl_daemon.reconstruction.problem import Columns, Problem
from dfl_daemon.reconstruction.solver import Solver
from dfl_daemon.reconstruction.window import Window, mean_of
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.particles import PARTICLES, Particles
from dfl_daemon.tracking.readings import Reader
from dfl_daemon.tracking.sensor import MIN_VISIBLE, Unplaced
from dfl_daemon.tracking.states import LYING, THING
from dfl_daemon.tracking.track import Track

MAX_TRACK_ENTRIES = 1_000_000  # of a dictionary, for one track


class Locator:
    def __init__(
        self,
        calibration: Calibration,
        settings: ReconstructionSettings,
        floor: Floor,
        window: Window,
        shown: Grid,
    ) -> None:
        """`shown` is the grid of the image."""
        baseline = calibration.baseline
        self._mesh = mesh = baseline.mesh
        self._window, self._floor, self._shown = window, floor, shown
        self.grid = grid = solver_grid(mesh, shown)
        self.model = model = PersonModel(baseline, grid, calibration.model)
        self._solver: type[Solver] = Laplace if settings.solver == "laplace" else Mbcs
        self._bounds_m = grid.centres_m[[0, -1]] + np.array([[-0.5], [0.5]]) * grid.cell_m
        depth_m = mesh.depth_m(grid.centres_m)
        self._log_prior = -p.ROUND_NATS * np.clip(1 - depth_m / p.BODY_M, 0, 2)
        self._inner = depth_m[model.lattice] >= min(p.BODY_M, depth_m[model.lattice].max())
        self._to_way_in_m = floor.to_way_in_m(mesh, grid.centres_m)
        self._reader = Reader(model, depth_m, model.lattice[self._inner])
        self._rng = np.random.default_rng(0)
        self._unsearched_s = 0.0
        self._population = 1.0  # the solver's, carried from round to round
        self._heard = baseline.heard_pairs
        # Wind and the like last for a few rounds, so a mean keeps a part of the noise.
        self._mean_noise_db2 = np.nan_to_num(mesh.fold((baseline.fade * baseline.noise_db) ** 2)) / 2
        self._unrest = 1 + 2 * float(window.step_noise_db2.mean()) / p.QUIET_DB2

    def stir(self) -> float | None:
        step = self._window.step()
        return None if step is None else self._level(step, self._window.step_noise_db2) / p.STIR

    def change(self, background: Background) -> float:
        left = self._window.amplitude(background.mean_db) - background.at_rest
        return self._level(left, self._mean_noise_db2) / p.CHANGE

    def measure(
        self, tracks: list[Track], background: Background, dt_s: float, stir: float, looking: bool
    ) -> tuple[list[Track], Floats]:
        for track in tracks:
            # Nobody gets anywhere without stirring the mesh. One found standing is still being placed.
            lies = track.states[LYING] + track.states[THING] > 0.5 and track.reading.motion < 0.5
            _cloud(track).predict(dt_s, self._floor, moving=(stir > 1 or not track.walked) and not lies)
        # Without motion, the mean of all rounds since the last is as true as the newest, and less noisy.
        mean = None if stir > 1 else self._window.amplitude(background.mean_db)
        views = self._window.views(background.at_rest, mean)
        # A likely thing that seems to move is only an echo of someone, and must not take their evidence.
        sure = [each for each in tracks if each.person > 0.5 or (each.existence > 0.5 and each.support < -1)]
        problem = self.model.problem(views, [self._cell(track) for track in sure if track.person > 0.5])
        solver = self._solver(problem, self._population)
        for index, track in enumerate(sure):
            solver.put(index, self._cell(track), track.variance)
        if sure:
            solver.refit_noise()
        # Doubtful tracks join the model only after their turn.
        tracks = sure + [track for track in tracks if track not in sure]
        lattice = cache(partial(self.model.lattice_columns, problem))
        for index, track in enumerate(tracks):
            if looking and index < len(sure) and not (track.walked or track.signature):
                # One round was all that placed it, so any other spot that fits gets its chance.
                _cloud(track).mix(self._draw(solver, lattice(), index, PARTICLES // 8))
            self._update(track, solver, problem, index if index < len(sure) else None)
            solver.put(index, self._cell(track), track.variance)
        if len(tracks) > len(sure):
            solver.refit_noise()
        # The first person is looked for in every round. Further ones can wait for fresh errors.
        self._unsearched_s += dt_s
        newcomers = []
        if not sure or self._unsearched_s > 0.9 * p.EVIDENCE_S:
            self._unsearched_s, newcomers = (
                0.0,
                self._newcomers(solver, problem, lattice(), looking or stir > 1),
            )
        if tracks := tracks + newcomers:
            solver.learn(-math.expm1(-dt_s / p.LATELY_S))
            self._population = solver.population
            self._reader.read(tracks, solver, problem, dt_s)
        return newcomers, np.expm1([2 * mean_of(views.deviation), 2 * mean_of(views.motion)])

    def reach(self, track: Track) -> Floats:
        return self.model.reach([self._cell(track)]).ravel()

    def to_way_in_m(self, spot_m: Floats) -> float:
        return float(self._to_way_in_m[self.grid.cell_at(spot_m)])

    def cloud_at(self, spot_m: Floats) -> Particles:
        particles = Particles(np.tile(spot_m, (PARTICLES, 1)), self._bounds_m, self._rng)
        particles.gather_at(spot_m)
        return particles

    def unplaced(self, background: Background) -> Unplaced:
        problem = self.model.problem(
            self._window.views(background.at_rest, self._window.amplitude(background.mean_db))
        )
        lattice, solver = self.model.lattice_columns(problem), self._solver(problem, self._population)
        best = (solver.evidence(lattice) + self._log_prior[lattice.cells]).argmax()
        # Much of a drift is the nodes' own, and no body has that shape.
        left_db = background.unexplained_db
        pair_db = self._mesh.fold(left_db)
        ends = self._mesh.incidence * np.isfinite(pair_db)[:, None]
        node_db = np.linalg.lstsq(ends, np.nan_to_num(pair_db))[0]
        left = self._window.amplitude(left_db - (ends @ node_db)[self._mesh.pair_of_link, None])
        return Unplaced(
            self.grid.centres_m[lattice.cells[best]],
            self._level(left, self._mean_noise_db2) / p.CHANGE,
            float(np.mean(self._expected_nats(solver, problem, lattice) < 4 * p.ROUND_NATS)),
        )

    def hidden_m(self, live_pairs: Bools) -> tuple[Floats, float]:
        cells = self.model.lattice[self._inner]
        reach = self.model.reach(cells)
        hidden = reach @ (live_pairs & self._heard) < MIN_VISIBLE * (reach @ self._heard)
        return self.grid.centres_m[cells[hidden]], float(hidden.mean())

    def image(self, tracks: list[Track]) -> Floats:
        """The posterior mean: each column's amplitude, spread over the cells in which it may be."""
        image = np.zeros(len(self._shown.centres_m))
        for track in tracks:
            if (amplitude := track.amplitude * (track.person if track.anchored else track.existence)) > 0.01:
                chances = _cloud(track).on_grid(self._shown)
                image += amplitude * chances
        top = image.max()
        return image * (min(image.sum(), 1) / top) if top else image

    def _level(self, change: Floats, noise_db2: Floats) -> float:
        """The mean log RMS over the pairs, in nepers. A body is never on one pair alone."""
        view = np.log((p.QUIET_DB2 + self._mesh.fold(change**2)) / (p.QUIET_DB2 + noise_db2))
        view = view[np.isfinite(view)]
        return float(view.sum() - view.max()) / (2 * len(view) * self._unrest) if len(view) else 0.0

    def _cell(self, track: Track) -> int:
        return self.grid.cell_at(track.position_m)

    def _update(self, track: Track, solver: Solver, problem: Problem, index: int | None) -> None:
        particles = _cloud(track)
        for stride in (1, 2):  # a wide cloud on a large mesh makes do with every second cell
            corners, weights = self.grid.corners(particles.points_m, stride)
            touched = np.zeros(len(self._log_prior), bool)
            touched[corners] = True
            if len(cells := np.flatnonzero(touched)) * problem.row_count[DROP] < MAX_TRACK_ENTRIES:
                break
        evidence = np.empty(len(touched))
        evidence[cells] = solver.evidence(Columns(problem, cells), index) + self._log_prior[cells]
        particles.update(p.TEMPER * (evidence[corners] * weights).sum(axis=0))

    def _newcomers(self, solver: Solver, problem: Problem, lattice: Columns, eager: bool) -> list[Track]:
        """Each one's particles cover every cell that fits: on a thin mesh, that may be a link's length."""
        centres_m = self.grid.centres_m
        typical = np.sort(self._expected_nats(solver, problem, lattice))[self._inner.sum() // 2]
        known = len(solver.support.cells)
        # If anything stirs, or anyone may be there, the best cell gets a track however little it explains.
        solver.solve(lattice, -math.inf if eager and not known else max(p.PROPOSAL * typical, 1))
        cells, tracks = solver.support.cells, []
        # The lattice is coarse, so it may take two of its cells to make up one person.
        for index in reversed(range(max(known, 1), len(cells))):
            if np.linalg.norm(centres_m[cells[:index]] - centres_m[cells[index]], axis=1).min() < p.BODY_M:
                solver.remove(index)
        for index in range(known, len(cells)):
            points_m = self._draw(solver, lattice, index, PARTICLES)
            tracks.append(track := Track(Particles(points_m, self._bounds_m, self._rng)))
            self._update(track, solver, problem, index)
            solver.put(index, self._cell(track))
        return tracks

    def _expected_nats(self, solver: Solver, problem: Problem, lattice: Columns) -> Floats:
        """The evidence that a person would give in this round's noise, in each inner cell of the lattice."""
        nats: Floats = ((solver.precision * problem.trust * self._reader.unit**2) @ lattice.power)[
            self._inner
        ] / 2
        return nats

    def _draw(self, solver: Solver, lattice: Columns, index: int, count: int) -> Floats:
        """Spots for one column, from this round's evidence alone."""
        evidence = solver.evidence(lattice, index) + self._log_prior[lattice.cells]
        odds = np.exp(p.TEMPER * (evidence - evidence.max()))
        cells = self._rng.choice(lattice.cells, count, p=odds / odds.sum())
        spread_m = self.model.stride * self.grid.cell_m * self._rng.uniform(-0.5, 0.5, (count, 2))
        points_m: Floats = self.grid.centres_m[cells] + spread_m
        return points_m


def _cloud(track: Track) -> Particles:
    assert track.particles
    return track.particles
