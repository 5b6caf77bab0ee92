"""Sparse Bayesian learning with a Laplace prior, by the fast add, re-estimate and delete algorithm.

Equation numbers are the paper's. Several tasks are whitened and stacked, so that they share one amplitude.
"""

from dataclasses import dataclass

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.problem import Columns, Problem, Support, log_ratio

NU = 2.0  # shape and scale of λ's prior
PERSON_VARIANCE = 0.25  # of a person's amplitude about 1, in `evidence`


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
    def __init__(self, problem: Problem, rules: Rules | None = None) -> None:
        self.problem, self.rules = problem, rules or Rules()
        self.support = Support(problem)
        self.precision = problem.precision(problem.energy, 0)
        if self.rules.first_variance:
            self.precision = np.full_like(self.precision, 1 / self.rules.first_variance)
        self.gamma: Floats = np.zeros(0)  # the prior variance of each amplitude
        self.sparsity = 0.0  # λ
        self._scale = np.array([task.amplitude.mean for task in problem.tasks])

    def put(self, index: int, cell: int, gamma: float = 1.0) -> None:
        self.support.put(index, cell)
        self.gamma = np.concatenate([self.gamma[:index], [gamma], self.gamma[index + 1 :]])

    def remove(self, index: int) -> None:
        self.support.remove(index)
        self.gamma = np.delete(self.gamma, index)

    def amplitudes(self) -> Floats:
        return np.outer(self._scale, self._posterior(self.support.others(None))[0])

    def refit_noise(self) -> None:
        """Eq. 16, for each task."""
        amplitudes, covariance = self._posterior(self.support.others(None))
        fitted = self._weights()[1] * (covariance * self.support.gram).sum(axis=(1, 2))
        residual = self.support.residual(np.outer(self._scale, amplitudes))
        self.precision = self.problem.precision(residual, fitted)

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        keep = self.support.others(without)
        return log_ratio(*self._factors(columns, keep, *self._posterior(keep)), 1.0, PERSON_VARIANCE)

    def solve(self, columns: Columns, charge: float) -> None:
        fixed, vacant = len(self.support.cells), columns.vacant(self.support.cells)
        if not vacant.any():
            return
        for step in range(1, self.rules.max_steps + 1):
            # gamma = 0 is free, so that no column is ever worth less than nothing.
            if not self._step(columns, max(charge, 0), fixed, vacant):
                break
            cells = len(columns.cells if self.rules.sparsity_from_all_cells else self.gamma)
            self.sparsity = (cells - 1 + NU) / (self.gamma.sum() / 2 + NU)  # Eq. 15
            if step % self.rules.noise_every == 0:
                self.refit_noise()

    def _step(self, columns: Columns, charge: float, fixed: int, vacant: Bools) -> bool:
        """Makes the one change that gains most. False if none is worth making."""
        everyone = self.support.others(None)
        amplitudes, covariance = self._posterior(everyone)
        s, q = self._factors(columns, everyone, amplitudes, covariance)
        # Eq. 18 and 19, in a form that does not cancel.
        held = np.searchsorted(columns.cells, self.support.cells[fixed:])
        variance = covariance.diagonal()[fixed:]
        s[held], q[held] = 1 / variance - 1 / self.gamma[fixed:], amplitudes[fixed:] / variance
        s = np.maximum(s, 1e-12)

        gamma = best_gamma(s, np.maximum(q, 0) if self.rules.positive else q, self.sparsity)
        worth = self._worth(s, q, gamma) - charge
        gain = np.where(vacant, np.maximum(worth, 0), 0)
        gain[held] -= self._worth(s[held], q[held], self.gamma[fixed:]) - charge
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

    def _worth(self, s: Floats, q: Floats, gamma: Floats) -> Floats:
        """One column's part of Eq. 13."""
        return log_ratio(s, q, 0.0, gamma) - self.sparsity * gamma / 2

    def _weights(self) -> tuple[Floats, Floats]:
        """What each task's φ'y and φ'φ count for in the stack."""
        weight = self.precision * self.problem.trust * self._scale
        return weight, weight * self._scale

    def _posterior(self, keep: Ints) -> tuple[Floats, Floats]:
        """Eq. 11 and 12, with A = diag(1 / gamma)."""
        linear, square = self._weights()
        gram = np.einsum("t,tjk->jk", square, self.support.gram[:, keep[:, None], keep])
        covariance = np.linalg.inv(gram + np.diag(1 / self.gamma[keep]))
        return covariance @ (linear @ self.support.match[:, keep]), covariance

    def _factors(
        self, columns: Columns, keep: Ints, amplitudes: Floats, covariance: Floats
    ) -> tuple[Floats, Floats]:
        """Eq. 20 and 21."""
        linear, square = self._weights()
        cross = np.einsum("t,tkc->kc", square, columns.cross([self.support.cells[index] for index in keep]))
        s = square @ columns.power - np.einsum("kc,kc->c", covariance @ cross, cross)
        return s, linear @ columns.match - amplitudes @ cross


def best_gamma(s: Floats, q: Floats, sparsity: float) -> Floats:
    """Eq. 17, rearranged so that it holds as λ goes to 0."""
    excess = np.maximum(q * q - s - sparsity, 0)
    gamma: Floats = 2 * excess / (s * (s + 2 * sparsity + np.sqrt(s * s + 4 * sparsity * q * q)))
    return gamma
