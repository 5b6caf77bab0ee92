"""The person-shaped model: each view of the window is a task, and each column is a whole person."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.reconstruction import dictionaries, taught
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task
from dfl_daemon.reconstruction.window import Views
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh

# The tasks. CSI has one of deviation for each band, and a surveyed walk adds its signature at the end.
DROP, MOTION, NEW_DROP, DEVIATION = range(4)

# For each: a person's amplitude, the model's own error, and how much it adds to the other tasks.
_DROP = partial(Task, amplitude=Amplitude(3.3, 1.3, 0.9), min_noise=1.0, trust=1.0)
_MOTION = partial(Task, amplitude=Amplitude(0.35, 0.25, 0.3), min_noise=0.15, trust=0.2)
_NEW_DROP = partial(Task, amplitude=Amplitude(1.5, 0.7, 1.0), min_noise=1.0, trust=0.4)
_DEVIATION = partial(Task, amplitude=Amplitude(0.55, 0.25, 0.15), min_noise=0.17, trust=0.85)

# Errors that links share, as standard deviations over a link's own.
COMMON_ERROR = 3.0
NODE_ERROR = 0.7
TURN_ERROR = 0.7
FADE_ERROR = 1.0
LENGTH_ERROR = 0.3

RESTLESS_DB = 4.0  # a link this noisy in the empty room counts half
MAX_FADE = 2.5
LATTICE_M = 0.3  # newcomers are looked for on this coarser grid
MAX_LATTICE_CELLS = 1200


class PersonModel:
    def __init__(self, baseline: Baseline, grid: Grid, model: LinkModel | None = None) -> None:
        self._mesh, self._grid = baseline.mesh, grid
        tasks = _common_tasks(baseline, grid)
        if model:
            tasks = [taught.adapt(task, model, view, grid) for view, task in enumerate(tasks)]
        self._learnable = tasks.copy()
        tasks.insert(NEW_DROP, _NEW_DROP(tasks[DROP].basis, tasks[DROP].y))
        bands = len(baseline.bands)
        tasks[DEVIATION:] = [replace(tasks[DEVIATION], trust=tasks[DEVIATION].trust / bands)] * bands
        signature = model and taught.signature(model, baseline.channels, grid)
        self._tasks, self._signed = [*tasks, signature] if signature else tasks, bool(signature)
        self.amplitudes = np.array([task.amplitude.mean for task in self._tasks])

        self.stride = max(1, round(LATTICE_M / grid.cell_m))
        while grid.lattice(self.stride).size > MAX_LATTICE_CELLS:
            self.stride += 1
        self.lattice: Ints = grid.lattice(self.stride).ravel()
        gathered = {task.basis: task.basis.atoms[self.lattice] for task in self._tasks}
        self._lattice_atoms = [gathered[task.basis] for task in self._tasks]

    def problem(self, views: Views) -> Problem:
        ys = [views.drop, views.motion, views.new_drop, *views.deviation]
        if self._signed:
            ys.append(self._mesh.fold_channels(views.change).ravel())
        return Problem([replace(task, y=y) for task, y in zip(self._tasks, ys, strict=True)])

    def lattice_columns(self, problem: Problem) -> Columns:
        return Columns(problem, self.lattice, self._lattice_atoms)

    def expected_views(self, spots_m: Floats) -> Floats:
        """What a person at each spot does, as [spot, view, pair]."""
        cells = [self._grid.cell_at(spot_m) for spot_m in spots_m]
        return np.stack([task.amplitude.mean * task.basis.atoms[cells] for task in self._learnable], axis=1)


def _common_tasks(baseline: Baseline, grid: Grid) -> list[Task]:
    """Drop, motion and deviation, from the geometry and the baseline alone."""
    mesh = baseline.mesh
    noise_db2 = mesh.fold(np.where(np.isfinite(baseline.level_db), baseline.noise_db**2, np.nan))
    weights = np.nan_to_num(1 / (1 + noise_db2 / RESTLESS_DB**2))
    fade = np.minimum(np.nan_to_num(mesh.fold(baseline.fade[:, baseline.power_channels]), nan=1), MAX_FADE)

    def basis(kernel: Callable[..., Floats], weights: Floats, *errors: Floats) -> Basis:
        atoms = dictionaries.build(partial(kernel, fade=fade.astype(np.float32)), mesh, grid.centres_m)
        shared = np.full(len(weights), COMMON_ERROR), NODE_ERROR * mesh.incidence, *errors
        return Basis(atoms, weights, np.column_stack(shared))

    by_length = LENGTH_ERROR * np.log(np.maximum(mesh.pair_length_m, 0.1))
    drop = basis(dictionaries.drop, weights, TURN_ERROR * _turns(mesh), FADE_ERROR * (fade - 1))
    motion, deviation = (basis(k, weights, by_length) for k in (dictionaries.motion, dictionaries.deviation))
    unread = np.full(len(weights), np.nan)
    return [_DROP(drop, unread), _MOTION(motion, unread), _DEVIATION(deviation, unread)]


def _turns(mesh: Mesh) -> Floats:
    """[pair, slot]: turning a node's antenna makes its links gain on one side and lose on the other."""
    spots = mesh.nodes_m @ [1, 1j]
    way, inward = spots[mesh.pairs[:, ::-1]] - spots[mesh.pairs], (spots.mean() - spots)[mesh.pairs]
    turns = np.zeros(mesh.incidence.shape)
    np.put_along_axis(turns, mesh.pairs, np.sin(np.angle(way * inward.conj())), axis=1)
    return turns
