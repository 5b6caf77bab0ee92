"""The person-shaped model: each view of the window is a task, and each column is a whole person."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.reconstruction import dictionaries, taught
from dfl_daemon.reconstruction.atoms import Atoms, Cells
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task
from dfl_daemon.reconstruction.window import Views
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh

# The tasks. CSI has one of deviation for each band, and a surveyed walk adds its signature at the end.
DROP, MOTION, NEW_DROP, DEVIATION = range(4)

FREE = 3.0  # an error this large, over a link's own, is as good as unknown
MAX_FADE = 2.5
LATTICE_M = 0.3  # people at rest are looked for on this coarser grid
MAX_LATTICE_CELLS, MAX_LATTICE_ENTRIES = 1200, 3_200_000
MAX_FINE_CELLS, MAX_FINE_MB = 10_000, 50  # up to these, a coarser `cell_m` is not needed for speed


def solver_grid(mesh: Mesh, shown: Grid) -> Grid:
    """A cell wider than a shadow splits a person in two, so if possible only the image is coarse."""
    cells = len(shown.centres_m) * (shown.cell_m / CELL_M) ** 2
    fits = cells <= MAX_FINE_CELLS and dictionaries.size_mb(round(cells), len(mesh.pairs)) <= MAX_FINE_MB
    return Grid.around(mesh.nodes_m, CELL_M) if fits and shown.cell_m > CELL_M else shown


class PersonModel:
    def __init__(self, baseline: Baseline, grid: Grid, model: LinkModel | None = None) -> None:
        self._mesh, self._grid = baseline.mesh, grid
        geometry = dictionaries.Geometry(baseline.mesh, grid.centres_m)
        tasks = _common_tasks(baseline, geometry)
        if model:
            tasks = [taught.adapt(task, model, view, grid, geometry) for view, task in enumerate(tasks)]
        self._learnable = tasks.copy()
        tasks.insert(NEW_DROP, _task(tasks[DROP].basis, p.DROP_DB, moving=True))
        bands = len(baseline.bands)
        tasks[DEVIATION:] = [replace(tasks[DEVIATION], trust=1 / bands)] * bands
        signature = model and taught.signature(model, baseline.channels, grid)
        self._tasks, self._signed = [*tasks, signature] if signature else tasks, bool(signature)
        self.amplitudes = np.array([task.amplitude.mean for task in self._tasks])

        self.pairs, self.round_s = len(self._mesh.pairs), baseline.round_s
        self.stride = grid.stride_for(LATTICE_M, min(MAX_LATTICE_CELLS, MAX_LATTICE_ENTRIES // self.pairs))
        self.lattice: Ints = grid.lattice(self.stride).ravel()
        self._lattice_atoms: list[Floats] = []

    def prepare(self) -> None:
        """Works out what every solve needs, which on a large mesh would hold up the first for seconds."""
        gathered = {basis: basis.atoms[self.lattice] for basis in {task.basis for task in self._tasks}}
        self._lattice_atoms = [gathered[task.basis] for task in self._tasks]
        for basis in gathered:
            _ = basis.sums

    def problem(self, views: Views, cells: Sequence[int] = ()) -> Problem:
        """`cells` hold the people known so far, for whose sake the logarithms are straightened."""
        motion, deviation = views.motion, views.deviation
        if len(cells) > 1:
            motion = motion * _stretch(_powers(self._tasks[MOTION].basis.atoms, cells))
            deviation = deviation * _stretch(self.reach(cells))
        ys = [views.drop, motion, views.new_drop, *deviation]
        if self._signed:
            ys.append(self._mesh.fold_channels(views.change).ravel())
        return Problem([replace(task, y=y) for task, y in zip(self._tasks, ys, strict=True)])

    def drop_db(self, cells: Ints | int) -> Floats:
        drop_db: Floats = p.DROP_DB * self._tasks[DROP].basis.atoms.take(cells, axis=0)
        return drop_db

    def reach_beyond(self, spots_m: Floats) -> Floats:
        """The same as `reach`, for spots off the grid."""
        kernel = partial(dictionaries.deviation, fade=np.ones(len(self._mesh.pairs), np.float32))
        powers: Floats = np.expm1(2 * p.DEVIATION * dictionaries.build(kernel, self._mesh, spots_m))
        return powers

    def reach(self, cells: Cells) -> Floats:
        """[cell, pair]: the power that a body adds, over the empty room's."""
        return _powers(self._tasks[DEVIATION].basis.atoms, cells)

    def lattice_columns(self, problem: Problem) -> Columns:
        return Columns(problem, self.lattice, self._lattice_atoms)

    def expected_views(self, spots_m: Floats) -> Floats:
        """What a person at each spot does, as [spot, view, pair]."""
        cells = [self._grid.cell_at(spot_m) for spot_m in spots_m]
        return np.stack([task.amplitude.mean * task.basis.atoms[cells] for task in self._learnable], axis=1)


def _powers(atoms: Atoms, cells: Cells) -> Floats:
    # The floor keeps this precise without `expm1`, which takes ten times as long.
    powers: Floats = np.exp(2 * p.DEVIATION * np.maximum(atoms.take(cells, axis=0), 1e-3)) - 1
    return powers


def _stretch(powers: Floats) -> Floats:
    """People's powers add, and the view is the logarithm of the sum. This makes it the sum of columns."""
    stretch: Floats = np.log(1 + powers).sum(axis=0) / np.log(1 + powers.sum(axis=0))
    return stretch


def _common_tasks(baseline: Baseline, geometry: dictionaries.Geometry) -> list[Task]:
    """Drop, motion and deviation, from the geometry and the baseline alone."""
    mesh = baseline.mesh
    noise_db2 = mesh.fold(np.where(np.isfinite(baseline.level_db), baseline.noise_db**2, np.nan))
    weights = np.nan_to_num(1 / (1 + noise_db2 / (4 * p.QUIET_DB2)))
    fade = np.minimum(np.nan_to_num(mesh.fold(baseline.fade[:, baseline.power_channels]), nan=1), MAX_FADE)

    def basis(kernel: Callable[..., Floats], weights: Floats, *errors: Floats) -> Basis:
        atoms = geometry.atoms(partial(kernel, fade=fade.astype(np.float32)))
        shared = np.full(len(weights), FREE), p.NODE_ERROR * mesh.incidence, *errors
        return Basis(atoms, weights, np.column_stack(shared))

    by_length = p.NODE_ERROR / 2 * np.log(np.maximum(mesh.pair_length_m, 0.1))
    drop = basis(dictionaries.drop, weights, p.NODE_ERROR * _turns(mesh), fade - 1)
    motion, deviation = (basis(k, weights, by_length) for k in (dictionaries.motion, dictionaries.deviation))
    return [_task(drop, p.DROP_DB), _task(motion, p.DEVIATION, moving=True), _task(deviation, p.DEVIATION)]


def _task(basis: Basis, size: float, moving: bool = False) -> Task:
    """Against the last moments a walker shows half as much, give or take as much as ever."""
    amplitude = Amplitude(
        size / 2 if moving else size, p.COMMON_SPREAD * size / (1 + moving), p.OWN_SPREAD * size
    )
    unread = np.full(len(basis.weights), np.nan)
    return Task(basis, unread, amplitude, p.MODEL_ERROR * size, p.MOTION_TRUST if moving else 1.0)


def _turns(mesh: Mesh) -> Floats:
    """[pair, slot]: turning a node's antenna makes its links gain on one side and lose on the other."""
    spots = mesh.nodes_m @ [1, 1j]
    way, inward = spots[mesh.pairs[:, ::-1]] - spots[mesh.pairs], (spots.mean() - spots)[mesh.pairs]
    turns = np.zeros(mesh.incidence.shape)
    np.put_along_axis(turns, mesh.pairs, np.sin(np.angle(way * inward.conj())), axis=1)
    return turns
