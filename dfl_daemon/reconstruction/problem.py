"""A sparse problem y = Φθ + noise for each task, as the inner products that the solvers need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.atoms import Atoms, blocks, whole

MAX_READING = 1e12  # larger ones are clipped, so that their squares fit in single precision
ROUNDING = 1000  # what the products lose, in units of the dictionary's own precision
NO_ROWS: Ints = np.zeros(0, np.intp)


class Sums(NamedTuple):
    power: Floats  # [cell]: the weighted square of its atom
    load: Floats  # [cell, factor]: its weighted product with each shared error


class Basis:
    """A dictionary, and the shape of the noise on its rows: diag(1 / weights) + shared shared'.

    `atoms` is [cell, row], so that the dictionary's column for a cell is contiguous. `shared` is
    [row, factor], for errors that rows have in common. A row with no weight is never used.
    """

    def __init__(self, atoms: Atoms, weights: Floats | None = None, shared: Floats | None = None) -> None:
        rows = atoms.shape[1]
        self.atoms = atoms
        self.rounding = ROUNDING * float(np.finfo(atoms.dtype).eps)
        self.weights = (np.ones(rows) if weights is None else weights).astype(atoms.dtype)
        self.shared = (np.zeros((rows, 0)) if shared is None else shared).astype(atoms.dtype)
        self.weighted_shared = self.weights[:, None] * self.shared
        self.core = np.eye(self.shared.shape[1]) + self.shared.T.astype(float) @ self.weighted_shared
        self._exact_inverse = np.linalg.inv(self.core)
        self.core_inverse = self._exact_inverse.astype(atoms.dtype)
        self.rows = int(np.count_nonzero(self.weights))

    @cached_property
    def sums(self) -> Sums:
        """Over all rows. A solve takes its few missing rows back out of them."""
        each = [
            (np.einsum("cr,cr,r->c", block, block, self.weights), block @ self.weighted_shared)
            for block in blocks(self.atoms)
        ]
        return Sums(*map(np.concatenate, zip(*each, strict=True)))

    def core_inverse_without(self, rows: Ints) -> Floats:
        lost = self.shared[rows] * np.sqrt(self.weights[rows, None], dtype=float)
        if 2 * len(rows) > len(self.core):
            return np.linalg.inv(self.core - lost.T @ lost).astype(self.atoms.dtype)
        pull = lost @ self._exact_inverse  # Woodbury's identity, which is quicker for few rows
        more = pull.T @ np.linalg.solve(np.eye(len(rows)) - pull @ lost.T, pull)
        inverse: Floats = (self._exact_inverse + more).astype(self.atoms.dtype)
        return inverse


@dataclass(frozen=True)
class Amplitude:
    """The prior on θ for a person: the people of one solve have a common part, and each their own."""

    mean: float = 1.0
    common_sd: float = 0.5
    own_sd: float = 0.3


@dataclass(frozen=True, eq=False)
class Task:
    basis: Basis
    y: Floats  # [row], NaN where missing
    amplitude: Amplitude = Amplitude()
    min_noise: float = 1e-3  # the model's own error, as a standard deviation
    trust: float = 1.0  # scales the task's evidence, where its rows are not independent


class _Rows:
    """One task, without its missing rows."""

    def __init__(self, task: Task) -> None:
        self.basis = basis = task.basis
        self.weights, self.core_inverse, self.missing, y = basis.weights, basis.core_inverse, NO_ROWS, task.y
        if np.count_nonzero(np.abs(y) < MAX_READING) < len(y):
            heard = np.isfinite(y)
            y = np.minimum(np.maximum(np.where(heard, y, 0), -MAX_READING), MAX_READING)
            self.weights = basis.weights * heard
            self.missing = (basis.weights != self.weights).nonzero()[0]
        self.unread = self.missing.size == basis.rows
        if self.missing.size and basis.shared.size and not self.unread:
            self.core_inverse = basis.core_inverse_without(self.missing)
        self.y = y.astype(basis.atoms.dtype)
        self.white_y = self.over_noise(self.y)

    def over_noise(self, vector: Floats) -> Floats:
        """C⁻¹ times the vector, or times each row of a matrix, by Woodbury's identity."""
        shared = self.basis.shared
        if shared.size and not self.unread:
            vector = vector - (self.weights * vector).dot(shared).dot(self.core_inverse).dot(shared.T)
        return self.weights * vector

    def whiten(self, cells: Ints | int, atoms: Floats) -> Floats:
        """C⁻¹φ of these cells' atoms, for `against`: a part for the rows, then one for the shared errors.

        Each cell's load on those errors is stored, which saves two passes over `shared`.
        """
        basis, white = self.basis, self.weights * atoms
        if self.unread or not basis.shared.size:
            return white
        load = basis.sums.load[cells]
        if self.missing.size:
            lost = basis.weighted_shared[self.missing]
            shared = (load - atoms[..., self.missing].dot(lost)).dot(self.core_inverse)
            white[..., self.missing] = shared.dot(lost.T)  # takes these rows out of the other cell's load
        else:
            shared = load.dot(self.core_inverse)
        return np.concatenate([white, shared], axis=-1)

    def against(self, white: Floats, cells: Ints | list[int], atoms: Floats) -> Floats:
        """[white atom, cell]: φ'C⁻¹φ. `atoms` are those of the cells."""
        if self.unread:
            return np.zeros((*white.shape[:-1], len(atoms)), atoms.dtype)
        rows = len(self.weights)
        products: Floats = white[..., :rows].dot(atoms.T)
        if self.basis.shared.size:
            products -= white[..., rows:].dot(self.basis.sums.load.take(cells, axis=0).T)
        return products

    def power(self, cells: Ints, atoms: Floats) -> Floats:
        if self.unread:
            return np.zeros(len(cells))
        power: Floats = self.basis.sums.power[cells]
        if not (self.missing.size or self.basis.shared.size):
            return power
        load, rounding = self.basis.sums.load.take(cells, axis=0), self.basis.rounding * power
        if self.missing.size:
            lost = atoms[:, self.missing]
            power = power - (lost * lost) @ self.basis.weights[self.missing]
            load = load - lost @ self.basis.weighted_shared[self.missing]
        if load.size:
            power = power - np.einsum("cf,cf->c", load @ self.core_inverse, load)
        return np.where(power > rounding, power, 0)  # exactly 0 for a cell whose rows are all missing


class Problem:
    """All products are under C⁻¹, for a noise of unit scale; the solvers estimate the scale."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks = tasks
        self.rows = [_Rows(task) for task in tasks]
        counts = [rows.basis.rows - rows.missing.size for rows in self.rows]
        energy = [float(rows.y.dot(rows.white_y)) for rows in self.rows]
        floors = [
            max(task.min_noise**2, task.basis.rounding * square / max(count, 1))
            for task, square, count in zip(tasks, energy, counts, strict=True)
        ]
        self.row_count, self.energy, self.min_variance = np.array(counts), np.array(energy), np.array(floors)
        self.trust = np.array([task.trust for task in tasks])
        self._white_atoms: dict[int, list[Floats]] = {}
        kinds = [(rows.basis, rows.missing.tobytes()) for rows in self.rows]
        self._twins = [kinds.index(kind) for kind in kinds]

    def each(self, product: Callable[[int], Floats]) -> list[Floats]:
        """For each task, a product that has no y in it. Tasks with the same basis and rows share one."""
        products: list[Floats] = []
        for task, twin in enumerate(self._twins):
            products.append(products[twin] if twin < task else product(task))
        return products

    def white_atoms(self, cell: int) -> list[Floats]:
        if cell not in self._white_atoms:
            rows = self.rows
            self._white_atoms[cell] = self.each(lambda t: rows[t].whiten(cell, rows[t].basis.atoms[cell]))
        return self._white_atoms[cell]

    def products(self, cells: Ints) -> tuple[Floats, Floats]:
        """Φ'Φ and Φ'y of each task, for these cells. Φ'Φ has the dictionaries' own precision."""
        gram, match = [], []
        for rows in self.rows:
            atoms = rows.basis.atoms.take(cells, axis=0)
            gram.append(rows.against(rows.whiten(cells, atoms), cells, atoms))
            match.append(atoms.dot(rows.white_y))
        return np.array(gram), np.array(match, float)

    def precision(self, residual: Floats, fitted: Floats | float) -> Floats:
        """β of each task, from its squared residual and the number of amplitudes fitted to it."""
        variance: Floats = np.maximum(residual / np.maximum(self.row_count - fitted, 1), self.min_variance)
        return 1 / variance


class Columns:
    """The products for some cells only, so that work follows the people and not the size of the site."""

    def __init__(self, problem: Problem, cells: Ints, atoms: Sequence[Floats] | None = None) -> None:
        """`cells` ascend. `atoms` saves gathering the same cells' atoms again in each solve."""
        self.cells = cells
        self._problem = problem
        self._atoms = atoms or problem.each(lambda t: problem.tasks[t].basis.atoms.take(cells, axis=0))
        self.power = np.array(
            problem.each(lambda t: problem.rows[t].power(cells, self._atoms[t])), float
        )  # φ'φ
        each = zip(problem.rows, self._atoms, strict=True)
        self.match = np.array([atoms.dot(rows.white_y) for rows, atoms in each], float)  # φ'y
        self._cross: dict[int, Floats] = {}
        self._last: tuple[list[int], Floats] = [], np.empty((len(self.power), 0, len(cells)))

    @classmethod
    def of_all(cls, problem: Problem) -> "Columns":
        atoms = [whole(task.basis.atoms) for task in problem.tasks]
        return cls(problem, np.arange(len(atoms[0])), atoms)

    def vacant(self, taken: Sequence[int]) -> Bools:
        """Where a newcomer may go: the cells that some heard row covers, and that hold nobody."""
        vacant: Bools = np.maximum.reduce(self.power) > 0
        for cell in taken:
            vacant &= self.cells != cell
        return vacant

    def against(self, cells: Ints, image: Floats) -> Floats:
        """φ'Φx for an image x on any cells, as [task, cell]."""
        products, image = [], image.astype(self._atoms[0].dtype)
        for rows, atoms in zip(self._problem.rows, self._atoms, strict=True):
            products.append(atoms.dot(rows.over_noise(image.dot(rows.basis.atoms.take(cells, axis=0)))))
        return np.array(products, float)

    def across(self, task: int, cells: Ints, scale: float) -> Floats:
        """Φ'φ in one task, scaled, as [given cell, cell]. For many cells, this is quicker than `cross`."""
        rows = self._problem.rows[task]
        return rows.over_noise(float(scale) * rows.basis.atoms.take(cells, axis=0)) @ self._atoms[task].T

    def cross(self, support: list[int]) -> Floats:
        """Φ'φ, as [task, cell of the support, cell]. The caller must not change it."""
        if support == self._last[0]:
            return self._last[1]
        if new := [cell for cell in support if cell not in self._cross]:
            white = list(zip(*map(self._problem.white_atoms, new), strict=True))
            rows, atoms = self._problem.rows, self._atoms
            products = np.array(
                self._problem.each(lambda t: rows[t].against(np.array(white[t]), self.cells, atoms[t]))
            )
            for index, cell in enumerate(new):
                self._cross[cell] = products[:, index]
        cross = np.empty((len(self.power), len(support), len(self.cells)))
        for index, cell in enumerate(support):
            cross[:, index] = self._cross[cell]
        self._last = support.copy(), cross
        return cross


class Support:
    """The cells in the model, with their products: `gram` is Φ'Φ and `match` is Φ'y for each task."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.cells: list[int] = []
        self.gram: Floats = np.zeros((len(problem.tasks), 0, 0))
        self.match: Floats = np.zeros((len(problem.tasks), 0))

    def put(self, index: int, cell: int) -> None:
        """Replaces the cell at this index, or adds one at the end."""
        if index == len(self.cells):
            tasks, count = len(self.gram), index + 1
            gram, match = np.empty((tasks, count, count)), np.empty((tasks, count))
            gram[:, :index, :index], match[:, :index] = self.gram, self.match
            self.gram, self.match = gram, match
        self.cells[index : index + 1] = [cell]
        rows, white = self._problem.rows, self._problem.white_atoms(cell)
        atoms = self._problem.each(lambda t: rows[t].basis.atoms.take(self.cells, 0))
        self.gram[:, index] = self._problem.each(lambda t: rows[t].against(white[t], self.cells, atoms[t]))
        self.gram[:, :, index] = self.gram[:, index]
        self.match[:, index] = [own[index].dot(each.white_y) for each, own in zip(rows, atoms, strict=True)]

    def reset(self, cells: list[int]) -> None:
        self.cells = cells
        gram, self.match = self._problem.products(np.array(cells, np.intp))
        self.gram = gram.astype(float)

    def remove(self, index: int) -> None:
        _, self.gram, self.match = self.without(index)
        del self.cells[index]

    def without(self, index: int | None) -> tuple[list[int], Floats, Floats]:
        """The cells, `gram` and `match` of all but one, or of all."""
        if index is None:
            return self.cells, self.gram, self.match
        keep = np.array(dropped(list(range(len(self.cells))), index), np.intp)
        return dropped(self.cells, index), self.gram.take(keep, 1).take(keep, 2), self.match.take(keep, 1)

    def residual(self, amplitudes: Floats) -> Floats:
        """|y - Φθ|² of each task, for amplitudes as [task, cell]."""
        fitted = (self.gram @ amplitudes[..., None])[..., 0]
        residual: Floats = self._problem.energy + (amplitudes * (fitted - 2 * self.match)).sum(axis=1)
        return residual


def log_ratio(s: Floats, q: Floats, mean: Floats, variance: Floats) -> Floats:
    """The evidence, in nats, for one more column whose amplitude has a Gaussian prior in each task.

    `s` and `q` are the column's sparsity and quality factors under the model without it, as [task, cell].
    They are overwritten. The prior's mean and variance are [task, 1].
    """
    s += 1 / variance  # the amplitude's posterior precision
    np.maximum(s, 1e-12 / variance, out=s)
    q += mean / variance
    q *= q
    q /= s
    q -= np.log(s, out=s)
    ratio: Floats = (np.add.reduce(q) - np.add.reduce(mean * mean / variance + np.log(variance))) / 2
    return ratio


def dropped(values: list[int], index: int) -> list[int]:
    return values[:index] + values[index + 1 :]


def without_value(values: Floats, index: int | None) -> Floats:
    return values if index is None else np.concatenate([values[:index], values[index + 1 :]])


def with_value(values: Floats, index: int, value: float) -> Floats:
    """With the value at this index replaced, or one added at the end."""
    return np.concatenate([values[:index], [value], values[index + 1 :]])
