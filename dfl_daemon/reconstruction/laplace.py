"""Sparse Bayesian learning with a Laplace prior, by the fast add, re-estimate and delete algorithm.

Equation numbers are the paper's. Several tasks are whitened and stacked, so that they share one amplitude.
"""

import math
from dataclasses import dataclass

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.problem import Columns, Problem, Support, log_ratio, with_value

NU = 2.0  # shape and scale of λ's prior
MIN_GAMMA = 1e-2  # a track keeps its column until the track manager ends it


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

    def put(self, index: int, cell: int, variance: float | None = None) -> None:
        self.support.put(index, cell)
        self.variances = with_value(self.variances, index, variance or 1.0)

    def remove(self, index: int) -> None:
        self.support.remove(index)
        self.variances = np.delete(self.variances, index)

    def amplitudes(self) -> Floats:
        return np.outer(self._scale, self._posterior(self.support.others(None))[0])

    def posterior(self) -> tuple[Floats, Floats]:
        """μ and Σ of the support's cells, in units of each task's mean amplitude."""
        return self._posterior(self.support.others(None))

    def refit_noise(self) -> None:
        """Eq. 16, for each task."""
        amplitudes, covariance = self._posterior(self.support.others(None))
        fitted = self._weights()[1] * (covariance * self.support.gram).sum(axis=(1, 2))
        residual = self.support.residual(np.outer(self._scale, amplitudes))
        self.precision = self.problem.precision(residual, fitted)

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        keep = self.support.others(without)
        s, q = self._factors(columns, keep, *self._posterior(keep))
        s = np.maximum(s, 1e-12)
        # The paper's prior with gamma integrated out, on the side of zero where bodies are.
        rate = math.sqrt(max(self.population, MIN_GAMMA))
        z = (q - rate) / np.sqrt(s)
        evidence: Floats = np.log(rate * np.sqrt(2 * np.pi / s)) + _log_scaled_tail(z)
        return evidence

    def learn(self, share: float) -> None:
        """Eq. 17 for each column, and Eq. 15."""
        s, q = self._own_factors(*self._posterior(self.support.others(None)))
        wanted = np.maximum(best_gamma(np.maximum(s, 1e-12), np.maximum(q, 0), self.population), MIN_GAMMA)
        self.variances += share * (wanted - self.variances)
        self.population += share * (self._sparsity(len(wanted)) - self.population)

    def solve(self, columns: Columns, charge: float) -> None:
        fixed, vacant = len(self.support.cells), columns.vacant(self.support.cells)
        if not vacant.any():
            return
        for step in range(1, self.rules.max_steps + 1):
            # gamma = 0 is free, so that no column is ever worth less than nothing.
            if not self._step(columns, max(charge, 0), fixed, vacant):
                break
            cells = len(columns.cells if self.rules.sparsity_from_all_cells else self.variances)
            self.population = self._sparsity(cells)
            if step % self.rules.noise_every == 0:
                self.refit_noise()

    def _step(self, columns: Columns, charge: float, fixed: int, vacant: Bools) -> bool:
        """Makes the one change that gains most. False if none is worth making."""
        everyone = self.support.others(None)
        amplitudes, covariance = self._posterior(everyone)
        s, q = self._factors(columns, everyone, amplitudes, covariance)
        held = np.searchsorted(columns.cells, self.support.cells[fixed:])
        s[held], q[held] = (each[fixed:] for each in self._own_factors(amplitudes, covariance))
        s = np.maximum(s, 1e-12)

        gamma = best_gamma(s, np.maximum(q, 0) if self.rules.positive else q, self.population)
        worth = self._worth(s, q, gamma) - charge
        gain = np.where(vacant, np.maximum(worth, 0), 0)
        gain[held] -= self._worth(s[held], q[held], self.variances[fixed:]) - charge
        if self.rules.positive:
            gain[held[q[held] <= 0]] = np.inf
        best = int(gain.argmax())
        if gain[best] <= self.rules.min_gain:
            return False
        index = fixed + [*held, best].index(best)
        if worth[best] > 0:
            self.put(index, int(columns.cells[best]), gamma[best])
        else:
            self.remove(index)
        return True

    def _sparsity(self, cells: int) -> float:
        """Eq. 15."""
        return float((cells - 1 + NU) / (self.variances.sum() / 2 + NU))

    def _own_factors(self, amplitudes: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Eq. 18 and 19 for the support's columns, in a form that does not cancel."""
        variance = covariance.diagonal()
        return 1 / variance - 1 / self.variances, amplitudes / variance

    def _worth(self, s: Floats, q: Floats, gamma: Floats) -> Floats:
        """One column's part of Eq. 13."""
        return log_ratio(s, q, 0.0, gamma) - self.population * gamma / 2

    def _weights(self) -> tuple[Floats, Floats]:
        """What each task's φ'y and φ'φ count for in the stack."""
        weight = self.precision * self.problem.trust * self._scale
        return weight, weight * self._scale

    def _posterior(self, keep: Ints) -> tuple[Floats, Floats]:
        """Eq. 11 and 12, with A = diag(1 / gamma)."""
        linear, square = self._weights()
        gram = np.einsum("t,tjk->jk", square, self.support.gram[:, keep[:, None], keep])
        covariance = np.linalg.inv(gram + np.diag(1 / self.variances[keep]))
        return covariance @ (linear @ self.support.match[:, keep]), covariance

    def _factors(
        self, columns: Columns, keep: Ints, amplitudes: Floats, covariance: Floats
    ) -> tuple[Floats, Floats]:
        """Eq. 20 and 21."""
        linear, square = self._weights()
        cross = np.einsum("t,tkc->kc", square, columns.cross([self.support.cells[index] for index in keep]))
        s = square @ columns.power - np.einsum("kc,kc->c", covariance @ cross, cross)
        return s, linear @ columns.match - amplitudes @ cross


def _log_scaled_tail(z: Floats) -> Floats:
    """log(exp(z² / 2) Φ(z)), in a form that neither overflows nor cancels."""
    from scipy.special import erfcx  # slow to import, and the default solver does not need it

    capped = np.minimum(z, 8)  # from here on, Φ is 1
    tail: Floats = np.log(erfcx(-capped / math.sqrt(2)) / 2) + (z * z - capped * capped) / 2
    return tail


def best_gamma(s: Floats, q: Floats, sparsity: float) -> Floats:
    """Eq. 17, rearranged so that it holds as λ goes to 0."""
    excess = np.maximum(q * q - s - sparsity, 0)
    gamma: Floats = 2 * excess / (s * (s + 2 * sparsity + np.sqrt(s * s + 4 * sparsity * q * q)))
    return gamma
