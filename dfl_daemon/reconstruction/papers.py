"""Each paper's own method, with its misprints mended and none of our additions.

For plain arrays, call `dfl_daemon.solvers.laplace` or `dfl_daemon.solvers.mbcs` with `method="paper"`.
"""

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


class Iteration(NamedTuple):
    """The state of MBCS's Algorithm 1: a posterior, and the hyperparameters that gave it."""

    cells: Ints
    image: Floats  # [cell]: the mean of the task that fits best
    mean: Floats  # [task, cell]
    variance: Floats  # [task, cell]
    prior_variance: Floats  # [cell]: 1 / alpha
    noise_variance: float  # 1 / beta


def laplace_solver(basis: Basis, y: Floats, rules: Rules = LAPLACE_RULES) -> tuple[Laplace, float]:
    """The solver at the end of Algorithm 1, and what y was divided by.

    Eq. 15 and the first noise depend on the scale of y, which the paper leaves open. Here y has unit
    length: in dB, Eq. 15 empties nearly every image.
    """
    scale = math.hypot(*y[np.isfinite(y)].tolist()) or 1.0
    problem = Problem([Task(basis, y / scale)])
    solver = Laplace(problem, rules=rules)
    solver.solve(Columns.of_all(problem), charge=0)
    return solver, scale


def laplace_image(basis: Basis, y: Floats, rules: Rules = LAPLACE_RULES) -> Found:
    """The shadowing image in the units of y."""
    (solver, scale), image = laplace_solver(basis, y, rules), np.zeros(len(basis.atoms))
    image[solver.support.cells] = scale * solver.amplitudes()[0]
    return Found(brightest(image), image)


def brightest(image: Floats) -> Ints:
    """The Laplace paper's target: the brightest pixel, if any is above zero."""
    return np.flatnonzero((image == image.max()) & (image > 0))[:1]


def mbcs_image(atoms: Sequence[Floats], y: Floats) -> Found:
    """Algorithm 1, for a [cell, link] dictionary and a row of `y` for each channel."""
    *_, last = mbcs_iterations(atoms, y, MBCS_ITERATIONS)
    return Found(last.cells, last.image)


def mbcs_iterations(atoms: Sequence[Floats], y: Floats, iterations: int) -> Iterator[Iteration]:
    """What Algorithm 1 would give if it stopped after each iteration."""
    heard, y = np.isfinite(y), y.astype(float).clip(-MAX_READING, MAX_READING)
    used, shape = heard.any(axis=1), (len(y), len(atoms[0]))
    variance = np.ones(shape[1])  # 1 / alpha
    if not used.any():
        yield Iteration(
            np.zeros(0, np.intp), 0 * variance, np.zeros(shape), np.ones(shape), variance, math.inf
        )
        return
    tasks = [_heard(*task) for task in zip(atoms, y, heard, strict=True) if task[2].any()]
    power = float(np.mean(y[heard] ** 2)) or 1.0
    noise = 0.1 * power  # 1 / beta; the paper gives no start for either
    for _ in range(iterations):
        means, shares, residuals = zip(*(_posterior(*task, variance, noise) for task in tasks), strict=True)
        mean, fitted, residual = np.zeros(shape), np.zeros(shape), np.array(residuals)
        mean[used], fitted[used] = means, shares
        cells, left = np.flatnonzero(counted(mean[used], residual)), variance * np.maximum(1 - fitted, 0)
        yield Iteration(cells, means[residual.argmin()], mean, left, variance, noise)
        if residual.sum() < MBCS_RESIDUAL:
            return
        determined = fitted.sum(axis=0)
        variance = (mean**2).sum(axis=0) / np.maximum(determined, 1e-300)  # Eq. 21
        noise = residual @ residual / max(heard.sum() - determined.sum(), 1e-9)  # Eq. 22
        # Both floors lie far below any effect on the image. They keep Θ regular, and denormals out.
        variance = np.maximum(variance, 1e-30 * power)
        noise = max(noise, 1e-10 * max(power, variance.max()))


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
