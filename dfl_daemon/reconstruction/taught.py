"""Fits the dictionaries to a link model. Away from its spots, they fall back to shapes of the whole room."""

from dataclasses import replace

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.reconstruction import dictionaries
from dfl_daemon.reconstruction.atoms import Formula, in_blocks, tabulate, worked_out
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Task
from dfl_daemon.site.grid import Grid

LINK_PRIOR = 2.0  # how hard each link's own gains are drawn to the common model
POOLED_NOISE = 0.3  # the share of the mean noise in each link's
FACTORS = 4  # of the errors that links are seen to share
KEPT_ERRORS = 0.5  # of those that they were assumed to
MAP_M, MAP_NOISE = 0.4, 3.0  # the reach and noise of the map of what the gains leave over
SIGNATURE_M, SIGNATURE_NOISE = 0.2, 1.0
SIGNATURE_AMPLITUDE = Amplitude(1.0, 0.1, 0.2)
NEGLIGIBLE, FEW_NEAR = (
    1e-6,
    0.2,
)  # a spot's closeness to a cell; and a share of spots that is worth picking out


def adapt(task: Task, model: LinkModel, view: int, grid: Grid, geometry: dictionaries.Geometry) -> Task:
    """The task with each link's own response and noise. `geometry` is that of the grid's cells."""
    walked, common = np.array([grid.cell_at(spot_m) for spot_m in model.spots_m]), task.basis.atoms
    heard, usual = np.isfinite(model.views[:, view]), common[walked]
    y = np.nan_to_num(model.views[:, view]) / task.amplitude.mean
    scale = float(np.clip((y * usual).sum() / ((heard * usual**2).sum() + 1e-9), 0.3, 3))
    parts = [usual, *(dictionaries.build(part, model.mesh, model.spots_m) for part in dictionaries.PARTS)]
    own, *gains = _ridge_gains(parts, heard, y - scale * usual)
    del parts  # the largest arrays here

    def with_gains(cells: Ints) -> Floats:
        paths = geometry.paths(cells)
        extra = sum(gain * part(paths) for gain, part in zip(gains, dictionaries.PARTS, strict=True))
        atoms: Floats = np.asarray(extra, np.float32) + (scale + own).astype(np.float32) * common[cells]
        return atoms

    left = heard * (y - worked_out(with_gains, walked, len(own)))
    # A map of our own estimates would only fix their errors in place.
    mapped = _smooth_map(model.spots_m, left, grid, MAP_M, MAP_NOISE) if model.surveyed else None
    atoms = tabulate(lambda cells: with_gains(cells) + (mapped(cells) if mapped else 0), *common.shape)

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
    atoms = tabulate(_smooth_map(model.spots_m, y, grid, SIGNATURE_M, SIGNATURE_NOISE), cells, rows)
    basis = Basis(atoms, _weights((y**2).mean(axis=0)))
    return Task(basis, np.zeros(rows), SIGNATURE_AMPLITUDE, min_noise=0.5, trust=0.3)


def _ridge_gains(parts: list[Floats], heard: Bools, y: Floats) -> Floats:
    """[part, pair]: a ridge regression for each pair. The arguments are [spot, pair]."""
    gains = []
    for pairs in in_blocks(np.arange(y.shape[1]), len(y)):
        terms = np.stack([(part.take(pairs, 1) * heard.take(pairs, 1)) for part in parts], 2).swapaxes(0, 1)
        normal = terms.mT @ terms + LINK_PRIOR * np.eye(len(parts))
        gains.append(np.linalg.solve(normal, terms.mT @ y.take(pairs, axis=1).T[..., None])[..., 0])
    return np.concatenate(gains).T


def _weights(variance: Floats) -> Floats:
    pooled = (1 - POOLED_NOISE) * variance + POOLED_NOISE * variance.mean() + 1e-9
    weights: Floats = np.median(pooled) / pooled
    return weights


def _smooth_map(spots_m: Floats, values: Floats, grid: Grid, reach_m: float, noise: float) -> Formula:
    """A Gaussian process's mean on the grid, for [spot, row] values. It fades to zero away from the spots."""

    def kernel(points_m: Floats) -> Floats:
        here, there = ((each @ [1, 1j]).astype(np.complex64) for each in (points_m, spots_m))
        closeness: Floats = np.exp(-np.minimum(np.abs(here[:, None] - there) ** 2 / (2 * reach_m**2), 16))
        return closeness

    spread = np.linalg.solve(kernel(spots_m) + noise * np.eye(len(spots_m)), values).astype(np.float32)

    def mean(cells: Ints) -> Floats:
        closeness = kernel(grid.centres_m[cells])
        near = closeness.max(axis=0) > NEGLIGIBLE
        return closeness[:, near] @ spread[near] if near.mean() < FEW_NEAR else closeness @ spread

    return mean
