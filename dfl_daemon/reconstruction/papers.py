"""Each paper's own method, with its misprints mended and none of our additions."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.laplace import Laplace, Rules
from dfl_daemon.reconstruction.mbcs import counted
from dfl_daemon.reconstruction.problem import MAX_READING, Basis, Columns, Problem, Task

LAPLACE_CELL_M = 0.2
LAPLACE_RULES = Rules(
    positive=False,
    sparsity_from_all_cells=True,
    first_variance=0.01,
    noise_every=100,  # the paper says only that early estimates of the noise spoil the image
    max_steps=1000,
    min_gain=0.01,
)
MBCS_CELL_M = 0.5
MBCS_ITERATIONS = 50
MBCS_RESIDUAL = 1e-3


class Found(NamedTuple):
    cells: Ints
    image: Floats  # [cell]


def laplace(basis: Basis, y: Floats, rules: Rules = LAPLACE_RULES) -> Found:
    """The shadowing image in the units of y, and its brightest pixel if any is above zero.

    Eq. 15 and the first noise depend on the scale of y, which the paper leaves open. Here y has unit
    length: in dB, Eq. 15 empties nearly every image.
    """
    scale = math.hypot(*y[np.isfinite(y)]) or 1.0
    problem = Problem([Task(basis, y / scale)])
    solver = Laplace(problem, rules=rules)
    solver.solve(Columns.of_all(problem), charge=0)
    image = np.zeros(len(basis.atoms))
    image[solver.support.cells] = scale * solver.amplitudes()[0]
    return Found(np.flatnonzero((image == image.max()) & (image > 0))[:1], image)


def mbcs(atoms: Sequence[Floats], y: Floats) -> Found:
    """Algorithm 1, for a [cell, link] dictionary and a row of `y` for each channel."""
    *_, found = mbcs_iterations(atoms, y, MBCS_ITERATIONS)
    return found


def mbcs_iterations(atoms: Sequence[Floats], y: Floats, iterations: int) -> Iterator[Found]:
    """What Algorithm 1 would give if it stopped after each iteration."""
    heard, y = np.isfinite(y), y.astype(float).clip(-MAX_READING, MAX_READING)
    if not heard.any():
        yield Found(np.zeros(0, np.intp), np.zeros(len(atoms[0])))
        return
    tasks = [_heard(*task) for task in zip(atoms, y, heard, strict=True) if task[2].any()]
    variance = np.ones(len(atoms[0]))  # 1 / alpha
    power = float(np.mean(y[heard] ** 2)) or 1.0
    noise = 0.1 * power  # 1 / beta; the paper gives no start for either
    for _ in range(iterations):
        means, fitted, residuals = zip(*(_posterior(*task, variance, noise) for task in tasks), strict=True)
        mean, residual, determined = np.array(means), np.array(residuals), np.sum(fitted, axis=0)
        variance = (mean**2).sum(axis=0) / np.maximum(determined, 1e-300)  # Eq. 21
        noise = residual @ residual / max(heard.sum() - determined.sum(), 1e-9)  # Eq. 22
        # Both floors lie far below any effect on the image. They keep Θ regular, and denormals out.
        variance = np.maximum(variance, 1e-30 * power)
        noise = max(noise, 1e-10 * max(power, variance.max()))
        yield Found(np.flatnonzero(counted(mean, residual)), mean[residual.argmin()])
        if residual.sum() < MBCS_RESIDUAL:
            return


def _heard(atoms: Floats, y: Floats, heard: Bools) -> tuple[Floats, Floats]:
    """The heard rows. Those of a dense mesh are rotated into fewer, which have the same inner products."""
    both = np.vstack([atoms[:, heard], y[heard]])
    if both.shape[1] > len(both):
        both = np.transpose(np.linalg.qr(both.T, mode="r"))
    return both[:-1], both[-1]


def _posterior(atoms: Floats, y: Floats, variance: Floats, noise: float) -> tuple[Floats, Floats, float]:
    """Eq. 16 to 19: the mean, each cell's 1 - alpha Σ, and the residual's norm."""
    from scipy.linalg import blas, cholesky, lapack  # slow to import, and only this method needs it

    scaled = atoms * np.sqrt(variance)[:, None]
    theta = scaled.T @ scaled + noise * np.eye(len(y))
    root_inverse = lapack.dtrtri(cholesky(theta.T, lower=True, check_finite=False), lower=1)[0]
    white = blas.dtrmm(1.0, root_inverse, atoms.T, lower=1).T
    mean = variance * (white @ (root_inverse @ y))
    return mean, variance * np.einsum("cl,cl->c", white, white), float(np.linalg.norm(y - mean @ atoms))
