"""A sparse problem y = Φθ + noise for each task, as the inner products that the solvers need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints

MAX_READING = 1e12  # larger ones are clipped, so that their squares fit in single precision
ROUNDING = 1000  # what the products lose, in units of the dictionary's own precision


class Basis:
    """A dictionary, and the shape of the noise on its rows: diag(1 / weights) + shared shared'.

    `atoms` is [cell, row], so that the dictionary's column for a cell is contiguous. `shared` is
    [row, factor], for errors that rows have in common. A row with no weight is never used.
    """

    def __init__(self, atoms: Floats, weights: Floats | None = None, shared: Floats | None = None) -> None:
        rows = atoms.shape[1]
        self.atoms = atoms
        self.rounding = ROUNDING * float(np.finfo(atoms.dtype).eps)
        self.weights = (np.ones(rows) if weights is None else weights).astype(atoms.dtype)
        self.shared = (np.zeros((rows, 0)) if shared is None else shared).astype(atoms.dtype)
        self.weighted_shared = self.weights[:, None] * self.shared
        # Sums over all rows. A solve takes its few missing rows back out of them.
        self.power = np.einsum("cr,cr,r->c", atoms, atoms, self.weights)
        self.load = atoms @ self.weighted_shared
        self.core = np.eye(self.shared.shape[1]) + self.shared.T.astype(float) @ self.weighted_shared
        self.core_inverse = np.linalg.inv(self.core).astype(atoms.dtype)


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
        heard = np.isfinite(task.y)
        self.weights = basis.weights * heard
        self.missing = np.flatnonzero(basis.weights != self.weights)
        self.core_inverse = basis.core_inverse
        if self.missing.size:
            lost = basis.shared[self.missing].T @ basis.weighted_shared[self.missing]
            self.core_inverse = np.linalg.inv(basis.core - lost).astype(basis.atoms.dtype)
        self.y = np.where(heard, task.y, 0).clip(-MAX_READING, MAX_READING).astype(basis.atoms.dtype)
        self.white_y = self.over_noise(self.y)

    def over_noise(self, vector: Floats) -> Floats:
        """C⁻¹ times the vector, or times each row of a matrix, by Woodbury's identity."""
        shared = self.basis.shared
        if shared.size:
            vector = vector - (self.weights * vector) @ shared @ self.core_inverse @ shared.T
        return self.weights * vector

    def power(self, cells: Ints, atoms: Floats) -> Floats:
        power, load = self.basis.power[cells], self.basis.load.take(cells, axis=0)
        rounding = self.basis.rounding * power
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
        self.row_count = np.array([np.count_nonzero(rows.weights) for rows in self.rows])
        self.energy = np.array([rows.y @ rows.white_y for rows in self.rows], dtype=float)
        self.trust = np.array([task.trust for task in tasks])
        rounding = np.array([task.basis.rounding for task in tasks]) * self.energy
        self.min_variance = np.maximum(
            [task.min_noise**2 for task in tasks], rounding / np.maximum(self.row_count, 1)
        )
        self._white_atoms: dict[int, list[Floats]] = {}
        kinds = [(rows.basis, rows.missing.tobytes()) for rows in self.rows]
        self._twins = [kinds.index(kind) for kind in kinds]

    def each(self, product: Callable[[int], Floats]) -> list[Floats]:
        """For each task, a product that has no y in it. Tasks with the same basis and rows share one."""
        products = {task: product(task) for task in set(self._twins)}
        return [products[task] for task in self._twins]

    def white_atoms(self, cell: int) -> list[Floats]:
        if cell not in self._white_atoms:
            rows = self.rows
            self._white_atoms[cell] = self.each(lambda t: rows[t].over_noise(rows[t].basis.atoms[cell]))
        return self._white_atoms[cell]

    def products(self, cells: Ints) -> tuple[Floats, Floats]:
        """Φ'Φ and Φ'y of each task, for these cells."""
        gram, match = [], []
        for rows in self.rows:
            atoms = rows.basis.atoms.take(cells, axis=0)
            gram.append(atoms.dot(rows.over_noise(atoms).T))
            match.append(atoms.dot(rows.white_y))
        return np.array(gram, float), np.array(match, float)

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
        self.match = np.array([atoms @ rows.white_y for rows, atoms in each], float)  # φ'y
        self._cross: dict[int, Floats] = {}

    @classmethod
    def of_all(cls, problem: Problem) -> "Columns":
        atoms = [task.basis.atoms for task in problem.tasks]
        return cls(problem, np.arange(len(atoms[0])), atoms)

    def vacant(self, taken: Sequence[int]) -> Bools:
        """Where a newcomer may go: the cells that some heard row covers, and that hold nobody."""
        vacant: Bools = self.power.max(axis=0) > 0
        for cell in taken:
            vacant &= self.cells != cell
        return vacant

    def against(self, cells: Ints, image: Floats) -> Floats:
        """φ'Φx for an image x on any cells, as [task, cell]."""
        products, image = [], image.astype(self._atoms[0].dtype)
        for rows, atoms in zip(self._problem.rows, self._atoms, strict=True):
            products.append(atoms.dot(rows.over_noise(image.dot(rows.basis.atoms.take(cells, axis=0)))))
        return np.array(products, float)

    def cross(self, support: Sequence[int]) -> Floats:
        """Φ'φ, as [task, cell of the support, cell]."""
        if new := [cell for cell in support if cell not in self._cross]:
            white = list(zip(*map(self._problem.white_atoms, new), strict=True))
            products = np.array(self._problem.each(lambda t: np.dot(white[t], self._atoms[t].T)))
            self._cross.update(zip(new, products.swapaxes(0, 1), strict=True))
        cross = np.empty((len(self.power), len(support), len(self.cells)))
        for index, cell in enumerate(support):
            cross[:, index] = self._cross[cell]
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
            gram, match = np.empty(np.add(self.gram.shape, (0, 1, 1))), np.empty((len(self.gram), index + 1))
            gram[:, :index, :index], match[:, :index] = self.gram, self.match
            self.gram, self.match = gram, match
        self.cells[index : index + 1] = [cell]
        for task, white in enumerate(self._problem.white_atoms(cell)):
            rows = self._problem.rows[task]
            self.gram[task, index] = self.gram[task, :, index] = rows.basis.atoms.take(self.cells, 0).dot(
                white
            )
            self.match[task, index] = rows.y.dot(white)

    def reset(self, cells: list[int]) -> None:
        self.cells = cells
        self.gram, self.match = self._problem.products(np.array(cells, np.intp))

    def remove(self, index: int) -> None:
        keep = self.others(index)
        del self.cells[index]
        self.gram, self.match = self.gram[:, keep[:, None], keep], self.match[:, keep]

    def others(self, index: int | None) -> Ints:
        return np.array([other for other in range(len(self.cells)) if other != index], dtype=np.intp)

    def residual(self, amplitudes: Floats) -> Floats:
        """|y - Φθ|² of each task, for amplitudes as [task, cell]."""
        fitted = (self.gram @ amplitudes[..., None])[..., 0]
        residual: Floats = self._problem.energy + (amplitudes * (fitted - 2 * self.match)).sum(axis=1)
        return residual


def log_ratio(s: Floats, q: Floats, mean: Floats | float, variance: Floats | float) -> Floats:
    """The evidence, in nats, for one more column whose amplitude has this Gaussian prior.

    `s` and `q` are the column's sparsity and quality factors under the model without it.
    """
    spread = np.maximum(1 + variance * s, 1e-12)
    ratio: Floats = 0.5 * ((q * (q * variance + 2 * mean) - mean * mean * s) / spread - np.log(spread))
    return ratio


def with_value(values: Floats, index: int, value: float) -> Floats:
    """With the value at this index replaced, or one added at the end."""
    return np.concatenate([values[:index], [value], values[index + 1 :]])
