"""Multi-task Bayesian compressive sensing: one support, with a dictionary and amplitudes for each task.

The paper's iteration over all cells is in `papers.py`. This solver climbs the same marginal likelihood
one column at a time, and its prior knows one thing more: people are alike, so that their amplitudes in a
task lie about a common value. Half a person in each of two cells then costs more than one in the right cell.
"""

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.problem import Columns, Problem, Support, log_ratio

MAX_PEOPLE = 16
MAX_SWEEPS = 40
MIN_GAIN = 1e-3  # nats; ends a search among cells that are as good as each other
COUNT_THRESHOLD_DB = -10.0


class Mbcs:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.support = Support(problem)
        self.precision = problem.precision(problem.energy, 0)
        priors = [task.amplitude for task in problem.tasks]
        self._mean = np.array([[prior.mean] for prior in priors])
        self._common = np.array([[prior.common_sd] for prior in priors]) ** 2
        self._own = np.array([[prior.own_sd] for prior in priors]) ** 2

    def put(self, index: int, cell: int) -> None:
        self.support.put(index, cell)

    def remove(self, index: int) -> None:
        self.support.remove(index)

    def amplitudes(self) -> Floats:
        return self._posterior(self.support.others(None))[0]

    def refit_noise(self) -> None:
        amplitudes, covariance = self._posterior(self.support.others(None))
        fitted = self._weight()[:, 0] * (covariance * self.support.gram).sum(axis=(1, 2))
        self.precision = self.problem.precision(self.support.residual(amplitudes), fitted)

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        weight, keep = self._weight(), self.support.others(without)
        s, q = weight * columns.power, weight * columns.match
        mean, variance = self._mean, self._own + self._common
        if keep.size:
            amplitudes, covariance = self._posterior(keep)
            cross = weight[..., None] * columns.cross([self.support.cells[index] for index in keep])
            # What the others' amplitudes say about the newcomer's...
            pull = self._common / (self._own + keep.size * self._common)
            total = covariance.sum(axis=2)
            mean = mean + pull * (amplitudes - mean).sum(axis=1, keepdims=True)
            variance = self._own * (1 + pull) + pull**2 * total.sum(axis=1, keepdims=True)
            # ...and how the part of its column that they explain moves with it.
            joint = pull * (total[:, None] @ cross)[:, 0]
            slope = joint / variance
            s = s - np.einsum("tkc,tkc->tc", covariance @ cross, cross) + slope * (joint + 2)
            q = q - (amplitudes[:, None] @ cross)[:, 0] + slope * mean
        evidence: Floats = log_ratio(s, q, mean, variance).sum(axis=0)
        return evidence

    def solve(self, columns: Columns, charge: float) -> None:
        fixed = len(self.support.cells)
        for _ in range(MAX_SWEEPS):
            added = self._add(columns, charge)
            free = range(len(self.support.cells) - 1, fixed - 1, -1)
            if not any([added, *(self._move_or_delete(columns, index, charge) for index in free)]):
                break
        amplitudes = self.amplitudes()
        kept = counted(amplitudes, self.precision**-0.5)
        for index in reversed(range(fixed, len(kept))):
            if not kept[index]:
                self.remove(index)

    def _add(self, columns: Columns, charge: float) -> bool:
        gain = self.evidence(columns)
        if gain.max() <= charge or len(self.support.cells) >= MAX_PEOPLE:
            return False
        self.put(len(self.support.cells), int(columns.cells[gain.argmax()]))
        self.refit_noise()
        return True

    def _move_or_delete(self, columns: Columns, index: int, charge: float) -> bool:
        gain = self.evidence(columns, without=index)
        if gain.max() <= charge:
            self.remove(index)
        elif gain.max() > gain[np.searchsorted(columns.cells, self.support.cells[index])] + MIN_GAIN:
            self.put(index, int(columns.cells[gain.argmax()]))
        else:
            return False
        self.refit_noise()
        return True

    def _weight(self) -> Floats:
        return (self.precision * self.problem.trust)[:, None]

    def _posterior(self, keep: Ints) -> tuple[Floats, Floats]:
        """μ and Σ of each task, for these cells of the support."""
        weight, people = self._weight(), keep.size
        gram = weight[..., None] * self.support.gram[:, keep[:, None], keep]
        pull = self._common / (self._own + people * self._common)
        prior_precision = (np.eye(people) - pull[..., None]) / self._own[..., None]
        covariance = np.linalg.inv(prior_precision + gram)
        surprise = weight * self.support.match[:, keep] - self._mean * gram.sum(axis=2)
        return self._mean + (covariance @ surprise[..., None])[..., 0], covariance


def counted(amplitudes: Floats, residual: Floats) -> Bools:
    """The paper's counting rule: the cells within 10 dB of the strongest, in the task that fits best."""
    best = amplitudes[residual.argmin()]
    return (best > 0) & (best >= np.abs(best).max(initial=0) * 10 ** (COUNT_THRESHOLD_DB / 20))
