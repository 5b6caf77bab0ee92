"""Fits the dictionaries to a link model. Away from its spots, they fall back to shapes of the whole room."""

from dataclasses import replace

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.reconstruction import dictionaries
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Task
from dfl_daemon.site.grid import Grid

LINK_PRIOR = 2.0  # how hard each link's own gains are drawn to the common model
POOLED_NOISE = 0.3  # the share of the mean noise in each link's
FACTORS = 4  # of the errors that links are seen to share
KEPT_ERRORS = 0.5  # of those that they were assumed to
MAP_M, MAP_NOISE = 0.4, 3.0  # the reach and noise of the map of what the gains leave over
SIGNATURE_M, SIGNATURE_NOISE = 0.2, 1.0
SIGNATURE_AMPLITUDE = Amplitude(1.0, 0.1, 0.2)


def adapt(task: Task, model: LinkModel, view: int, grid: Grid) -> Task:
    """The task with each link's own response and noise."""
    cells, common = [grid.cell_at(spot_m) for spot_m in model.spots_m], task.basis.atoms
    heard = np.isfinite(model.views[:, view])
    y = np.nan_to_num(model.views[:, view]) / task.amplitude.mean
    scale = float(np.clip((y * common[cells]).sum() / ((heard * common[cells] ** 2).sum() + 1e-9), 0.3, 3))

    # A ridge regression for each pair, as [pair, spot, part].
    parts = [
        common[cells],
        *(dictionaries.build(part, model.mesh, model.spots_m) for part in dictionaries.PARTS),
    ]
    terms = (np.stack(parts, axis=2) * heard[..., None]).swapaxes(0, 1)
    normal = terms.mT @ terms + LINK_PRIOR * np.eye(len(parts))
    own, *gains = np.linalg.solve(normal, terms.mT @ (y - scale * common[cells]).T[..., None])[..., 0].T

    def extra(paths: dictionaries.Paths) -> Floats:
        total: Floats = np.sum(
            [gain * part(paths) for gain, part in zip(gains, dictionaries.PARTS, strict=True)], 0
        )
        return total

    atoms = dictionaries.build(extra, model.mesh, grid.centres_m)
    atoms += (scale + own).astype(np.float32) * common
    left = heard * (y - atoms[cells])
    if model.surveyed:  # a map of our own estimates would only fix their errors in place
        atoms += _smooth_map(model.spots_m, left, grid, MAP_M, MAP_NOISE)

    variance = (left**2).sum(axis=0) / np.maximum(heard.sum(axis=0), 1)
    weights = _weights(np.where(heard.any(axis=0), variance, variance.mean())) * (task.basis.weights > 0)
    _, sizes, ways = np.linalg.svd(left / np.sqrt(variance.mean() * len(left) + 1e-9), full_matrices=False)
    shared = np.column_stack([KEPT_ERRORS * task.basis.shared, ways[:FACTORS].T * sizes[:FACTORS]])
    return replace(task, basis=Basis(atoms, weights, shared))


def signature(model: LinkModel, channels: tuple[str, ...], grid: Grid) -> Task | None:
    """The signed change of each pair and channel, which tells spots a few centimetres apart.

    Off the route its dictionary is zero, which favours no cell, so it draws nobody onto the route.
    """
    rows, cells = model.change.shape[1] * len(channels), len(grid.centres_m)
    if (
        not model.surveyed
        or channels != model.channels
        or dictionaries.size_mb(cells, rows) > dictionaries.MAX_DICTIONARY_MB
    ):
        return None
    y = np.nan_to_num(model.change.reshape(-1, rows))
    atoms = _smooth_map(model.spots_m, y, grid, SIGNATURE_M, SIGNATURE_NOISE)
    basis = Basis(atoms, _weights((y**2).mean(axis=0)))
    return Task(basis, np.zeros(rows), SIGNATURE_AMPLITUDE, min_noise=0.5, trust=0.3)


def _weights(variance: Floats) -> Floats:
    pooled = (1 - POOLED_NOISE) * variance + POOLED_NOISE * variance.mean() + 1e-9
    weights: Floats = np.median(pooled) / pooled
    return weights


def _smooth_map(spots_m: Floats, values: Floats, grid: Grid, reach_m: float, noise: float) -> Floats:
    """A Gaussian process's mean on the grid, for [spot, row] values. It fades to zero away from the spots."""

    def kernel(points_m: Floats) -> Floats:
        here, there = ((each @ [1, 1j]).astype(np.complex64) for each in (points_m, spots_m))
        closeness: Floats = np.exp(-np.minimum(np.abs(here[:, None] - there) ** 2 / (2 * reach_m**2), 16))
        return closeness

    spread = np.linalg.solve(kernel(spots_m) + noise * np.eye(len(spots_m)), values)
    return kernel(grid.centres_m) @ spread.astype(np.float32)
