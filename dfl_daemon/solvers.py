"""Both solvers as functions of plain NumPy arrays, for y = Φθ + noise. docs/research.md has an example."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.errors import DflError
from dfl_daemon.reconstruction import papers
from dfl_daemon.reconstruction.laplace import Laplace
from dfl_daemon.reconstruction.mbcs import Mbcs
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task
from dfl_daemon.reconstruction.window import mean_heard

Method = Literal["dfl", "paper"]

COMMON_SPREAD, OWN_SPREAD = 0.5, 0.1  # of MBCS's prior, as shares of the typical amplitude
MIN_NOISE = 1e-4  # of y's RMS
LEARNING_STEPS = 20


class ArrayError(DflError, ValueError):
    """An argument has the wrong shape or values."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Per-cell arrays are [cell] for Laplace-SBL, and [task, cell] for MBCS. All are in the inputs' units."""

    mean: Floats  # μ
    variance: Floats  # the diagonal of Σ
    prior_variance: Floats  # gamma, or 1 / alpha; 0 for a cell that is not in the model
    noise_variance: Floats  # 1 / β, as [task]
    sparsity: float | None  # λ, which only Laplace-SBL has
    cells: Ints  # those that hold a target, strongest first


def laplace(dictionary: ArrayLike, y: ArrayLike, method: Method = "dfl") -> Posterior:
    """Laplace-SBL, for a [link, cell] dictionary and a [link] y with NaN where a link was not heard.

    A [task, link] y gives one image for all tasks: "dfl" weighs them by their noise, and "paper" takes their
    mean. "dfl" also takes a [task, link, cell] dictionary. Raises `ArrayError`.
    """
    atoms, ys = _checked(dictionary, y, method)
    if method == "paper":
        if atoms[0] is not atoms[-1]:
            raise ArrayError("the Laplace paper has one dictionary: give it as [link, cell]")
        solver, scale = papers.laplace_solver(Basis(atoms[0]), mean_heard(list(ys)))
        precision, unit = solver.precision, scale
    else:
        tasks, scale, sizes = _tasks(atoms, ys)
        size = float(sizes.mean())
        problem = Problem([Task(basis, row, Amplitude(size), MIN_NOISE) for basis, row in tasks])
        solver = Laplace(problem)
        solver.solve(Columns.of_all(problem), charge=np.log(len(atoms[0])))
        precision, unit = solver.precision, scale * size
    cells, (mean, covariance) = np.array(solver.support.cells, np.intp), solver.posterior()
    parts = unit * mean, unit**2 * covariance.diagonal(), unit**2 * solver.variances
    mean, variance, gamma = (_on_all_cells(part, cells, len(atoms[0])) for part in parts)
    found = papers.brightest(mean) if method == "paper" else _by_strength(cells, mean)
    return Posterior(
        mean, variance, gamma, _noise(scale**2 / precision, ys), solver.population / unit**2, found
    )


def mbcs(dictionary: ArrayLike, y: ArrayLike, method: Method = "dfl") -> Posterior:
    """MBCS, for a [task, link] y with NaN where a link was not heard. A task is a channel or a subcarrier.

    The dictionary is [task, link, cell], or [link, cell] if the tasks share it. Raises `ArrayError`.
    """
    atoms, ys = _checked(dictionary, y, method)
    if method == "paper":
        *_, last = papers.mbcs_iterations(atoms, ys, papers.MBCS_ITERATIONS)
        prior, noise = np.tile(last.prior_variance, (len(ys), 1)), _noise(last.noise_variance, ys)
        return Posterior(last.mean, last.variance, prior, noise, None, _by_strength(last.cells, last.image))
    tasks, scale, sizes = _tasks(atoms, ys)
    priors = [Amplitude(size, COMMON_SPREAD * size, OWN_SPREAD * size) for size in sizes.tolist()]
    problem = Problem([Task(*task, prior, MIN_NOISE) for task, prior in zip(tasks, priors, strict=True)])
    solver = Mbcs(problem)
    solver.solve(Columns.of_all(problem), charge=np.log(len(atoms[0])))
    cells = np.array(solver.support.cells, np.intp)
    for _ in range(LEARNING_STEPS if cells.size else 0):
        solver.learn(1.0)
        solver.refit_noise()
    mean, covariance = solver.posterior()
    own = np.outer((scale * OWN_SPREAD * sizes) ** 2, solver.variances)
    parts = scale * mean, scale**2 * covariance.diagonal(axis1=1, axis2=2), own
    mean, variance, prior = (_on_all_cells(part, cells, len(atoms[0])) for part in parts)
    noise = _noise(scale**2 / solver.precision, ys)
    return Posterior(mean, variance, prior, noise, None, _by_strength(cells, mean.sum(axis=0)))


def _checked(dictionary: ArrayLike, y: ArrayLike, method: str) -> tuple[list[Floats], Floats]:
    """A [cell, link] dictionary for each task, and y as [task, link]."""
    if method not in ("dfl", "paper"):
        raise ArrayError(f"there is no method {method!r}: choose 'dfl' or 'paper'")
    phi, given = _real("the dictionary", dictionary), _real("y", y)
    shapes = f"the dictionary has shape {phi.shape} and y has {given.shape}"
    if phi.ndim not in (2, 3) or not phi.size:
        raise ArrayError(f"{shapes}: give the dictionary as [link, cell] or [task, link, cell]")
    if given.ndim not in (1, 2) or not given.size:
        raise ArrayError(f"{shapes}: give y as [link] or [task, link], which is one round of an export")
    ys, (links, cells) = np.atleast_2d(given), phi.shape[-2:]
    if ys.shape[1] != links:
        hint = ", so transpose y" * (len(ys) == links) or ", so transpose the dictionary" * (
            ys.shape[1] == cells
        )
        raise ArrayError(f"{shapes}: y is [task, link], and the dictionary has a row for each link{hint}")
    if phi.ndim == 3 and len(phi) not in (1, len(ys)):
        raise ArrayError(f"{shapes}: there are {len(phi)} dictionaries for {len(ys)} tasks")
    if not np.isfinite(phi).all():
        raise ArrayError("the dictionary holds NaN or infinity: mark a missing link with NaN in y alone")
    if np.isinf(ys).any():
        raise ArrayError("y holds infinity: mark a missing link with NaN")
    if np.isnan(ys).all():
        raise ArrayError("y is NaN throughout, so no link was heard and nothing can be said")
    atoms = [np.ascontiguousarray(each.T) for each in phi.reshape(-1, links, cells)]
    return atoms * (len(ys) // len(atoms)), ys


def _real(name: str, values: ArrayLike) -> Floats:
    try:
        if np.asarray(values).dtype.kind in "biuf":
            return np.asarray(np.ma.filled(np.ma.asarray(values, float), np.nan))
    except ValueError:  # rows of unequal length
        pass
    raise ArrayError(f"{name} must be a dense array of real numbers, with rows of one length")


def _tasks(atoms: list[Floats], ys: Floats) -> tuple[list[tuple[Basis, Floats]], float, Floats]:
    """Each task's basis and its y over a scale; that scale; and each task's typical amplitude under it.

    The daemon knows how much a person takes from a link. Here the cell that fits best stands in for that.
    """
    scale = float(np.sqrt(np.nanmean(ys**2))) or 1.0
    bases = [Basis(atoms[0])] * len(ys) if atoms[0] is atoms[-1] else map(Basis, atoms)
    tasks = list(zip(bases, ys / scale, strict=True))
    columns = Columns.of_all(Problem([Task(*task) for task in tasks]))
    fitted = np.maximum(columns.match, 0) / np.where(columns.power > 0, columns.power, np.inf)
    sizes = fitted[:, (fitted * columns.match).sum(axis=0).argmax()]
    return tasks, scale, np.where(sizes > 0, sizes, sizes.max() or 1.0)


def _noise(variance: Floats | float, ys: Floats) -> Floats:
    return np.where(np.isnan(ys).all(axis=1), np.nan, variance)


def _on_all_cells(values: Floats, cells: Ints, count: int) -> Floats:
    spread = np.zeros((*values.shape[:-1], count))
    spread[..., cells] = values
    return spread


def _by_strength(cells: Ints, image: Floats) -> Ints:
    return cells[np.argsort(-image[cells])]
