"""Sparse Bayesian learning with a Laplace prior, by the fast add, re-estimate and delete algorithm.

Equation numbers are the paper's. Several tasks are whitened and stacked, so that they share one amplitude.
"""

import math
from dataclasses import dataclass

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.reconstruction.problem import Columns, Problem, Support, with_value, without_value

NU = 2.0  # shape and scale of λ's prior
MIN_GAMMA = 1e-2  # a track keeps its column until the track manager ends it
MIN_S = 1e-12  # of the sparsity factor, which rounding can take below zero
NOBODY = np.zeros(0), np.zeros((0, 0))  # the posterior of an empty model


@dataclass(frozen=True)
class Rules:
    """The defaults are ours. `papers.py` has the paper's."""

    positive: bool = True  # a body absorbs, so a column that wants a negative amplitude stays out
    sparsity_from_all_cells: bool = False  # Eq. 15's N is every cell, and not the support's
    first_variance: float | None = None  # of the noise; None starts from all of y
    noise_every: int = 1  # steps
    max_steps: int = 60
    min_gain: float = 0.1  # nats


class Laplace:
    def __init__(self, problem: Problem, population: float = 0.0, rules: Rules | None = None) -> None:
        self.problem, self.rules = problem, rules or Rules()
        self.support = Support(problem)
        self.precision = problem.precision(problem.energy, 0)
        if self.rules.first_variance:
            self.precision = np.full_like(self.precision, 1 / self.rules.first_variance)
        self.variances: Floats = np.zeros(0)  # gamma: the prior variance of each amplitude
        self.population = population  # λ
        self._scale = np.array([task.amplitude.mean for task in problem.tasks])
        self._linear = problem.trust * self._scale  # what a task's φ'y counts for in the stack, over its β
        self._square = self._linear * self._scale  # and its φ'φ

    def put(self, index: int, cell: int, variance: float | None = None) -> None:
        self.support.put(index, cell)
        self.variances = with_value(self.variances, index, variance or 1.0)

    def remove(self, index: int) -> None:
        self.support.remove(index)
        self.variances = without_value(self.variances, index)

    def amplitudes(self) -> Floats:
        amplitudes: Floats = self._scale[:, None] * self.posterior()[0]
        return amplitudes

    def posterior(self, without: int | None = None) -> tuple[Floats, Floats]:
        """Eq. 11 and 12, with A = diag(1 / gamma): μ and Σ, in units of each task's mean amplitude."""
        cells, gram, match = self.support.without(without)
        stack = (self.precision * self._square).dot(gram.reshape(len(gram), -1))
        stack[:: len(cells) + 1] += 1 / without_value(self.variances, without)
        covariance = _inverse(stack.reshape(gram.shape[1:]))
        return covariance.dot((self.precision * self._linear).dot(match)), covariance

    def refit_noise(self) -> None:
        """Eq. 16, for each task."""
        (amplitudes, covariance), support = self.posterior(), self.support
        fitted = (
            self.precision * self._square * support.gram.reshape(len(self._scale), -1).dot(covariance.ravel())
        )
        explained = (2 * support.match - self._scale[:, None] * support.gram.dot(amplitudes)).dot(amplitudes)
        self.precision = self.problem.precision(self.problem.energy - self._scale * explained, fitted)

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        s, q = self._factors(columns, self.support.without(without)[0], *self.posterior(without))
        # The paper's prior with gamma integrated out, on the side of zero where bodies are.
        rate = math.sqrt(max(self.population, MIN_GAMMA))
        z = (q - rate) / np.sqrt(s)
        evidence: Floats = np.log(rate * np.sqrt(2 * np.pi / s)) + _log_scaled_tail(z)
        return evidence

    def learn(self, share: float) -> None:
        """Eq. 17 for each column, and Eq. 15."""
        factors = self._own_factors(*self.posterior())
        wanted = np.array([max(best_gamma(s, max(q, 0), self.population), MIN_GAMMA) for s, q in factors])
        self.variances += share * (wanted - self.variances)
        self.population += share * (self._sparsity(len(wanted)) - self.population)

    def solve(self, columns: Columns, charge: float) -> None:
        fixed, vacant = len(self.support.cells), columns.vacant(self.support.cells).astype(float)
        if not np.count_nonzero(vacant):
            return
        for step in range(1, self.rules.max_steps + 1):
            # gamma = 0 is free, so that no column is ever worth less than nothing.
            if not self._step(columns, max(charge, 0), fixed, vacant):
                break
            cells = len(columns.cells if self.rules.sparsity_from_all_cells else self.variances)
            self.population = self._sparsity(cells)
            if step % self.rules.noise_every == 0:
                self.refit_noise()

    def _step(self, columns: Columns, charge: float, fixed: int, vacant: Floats) -> bool:
        """Makes the one change that gains most. False if none is worth making.

        Few columns can win, and NumPy's calls cost more than their sums, so those few are plain numbers.
        """
        cells, sparsity, positive = self.support.cells, self.population, self.rules.positive
        posterior = self.posterior() if cells else NOBODY
        most, change = self.rules.min_gain, None  # the change is an index of the support, a cell and gamma
        own, variances = self._own_factors(*posterior), self.variances.tolist()
        for index in sorted(range(fixed, len(cells)), key=cells.__getitem__):
            s, q = own[index]
            gamma = best_gamma(s, max(q, 0) if positive else q, sparsity)
            worth = _worth(s, q, gamma, sparsity) - charge
            gain = max(worth, 0) - _worth(s, q, variances[index], sparsity) + charge
            if (gain := math.inf if positive and q <= 0 else gain) > most:
                most, change = gain, (index, cells[index], gamma if worth > 0 else 0)

        all_s, all_q = self._factors(columns, cells, *posterior)
        # A column is worth at most (ratio - 1 - log ratio) / 2, so only the highest ratios need a look.
        ratios = (all_q * (np.abs(all_q) if positive else all_q) - sparsity) * vacant / all_s
        while (ratio := ratios.item(best := ratios.argmax())) > 1:
            if (ratio - 1 - math.log(ratio)) / 2 - charge <= most:
                break
            s, q, cell, ratios[best] = all_s.item(best), all_q.item(best), columns.cells.item(best), 0
            gamma = best_gamma(s, q, sparsity)
            if (gain := _worth(s, q, gamma, sparsity) - charge) > most and cell not in cells:
                most, change = gain, (len(cells), cell, gamma)
        if change and change[2]:
            self.put(*change)
        elif change:
            self.remove(change[0])
        return bool(change)

    def _sparsity(self, cells: int) -> float:
        """Eq. 15."""
        return float((cells - 1 + NU) / (sum(self.variances.tolist()) / 2 + NU))

    def _own_factors(self, amplitudes: Floats, covariance: Floats) -> list[tuple[float, float]]:
        """Eq. 18 and 19 for the support's columns, in a form that does not cancel."""
        each = zip(amplitudes.tolist(), covariance.diagonal().tolist(), self.variances.tolist(), strict=True)
        return [(max(1 / variance - 1 / gamma, MIN_S), mean / variance) for mean, variance, gamma in each]

    def _factors(
        self, columns: Columns, cells: list[int], amplitudes: Floats, covariance: Floats
    ) -> tuple[Floats, Floats]:
        """Eq. 20 and 21."""
        square = self.precision * self._square
        s, q = square.dot(columns.power), (self.precision * self._linear).dot(columns.match)
        if cells:
            cross = square.dot(columns.cross(cells).reshape(len(square), -1)).reshape(len(cells), -1)
            s -= np.add.reduce(covariance.dot(cross) * cross)
            q -= amplitudes.dot(cross)
        return np.maximum(s, MIN_S), q


def _inverse(matrix: Floats) -> Floats:
    """The matrix is tiny, so the checks in NumPy's `inv` would take three times as long as the work."""
    if len(matrix) < 2:
        return 1 / matrix
    from scipy.linalg import lapack  # slow to import, and the default solver does not need it

    inverse: Floats = lapack.dgetri(*lapack.dgetrf(matrix)[:2])[0]
    return inverse


def _worth(s: float, q: float, gamma: float, sparsity: float) -> float:
    """One column's part of Eq. 13."""
    return (gamma * (q * q / (1 + gamma * s) - sparsity) - math.log1p(gamma * s)) / 2


def _log_scaled_tail(z: Floats) -> Floats:
    """log(exp(z² / 2) Φ(z)), in a form that neither overflows nor cancels."""
    from scipy.special import erfcx  # slow to import, and the default solver does not need it

    capped = np.minimum(z, 8)  # from here on, Φ is 1
    tail: Floats = np.log(erfcx(-capped / math.sqrt(2)) / 2) + (z * z - capped * capped) / 2
    return tail


def best_gamma(s: float, q: float, sparsity: float) -> float:
    """Eq. 17, rearranged so that it holds as λ goes to 0."""
    excess = max(q * q - s - sparsity, 0)
    return 2 * excess / (s * (s + 2 * sparsity + math.sqrt(s * s + 4 * sparsity * q * q)))
