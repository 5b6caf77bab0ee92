"""Multi-task Bayesian compressive sensing: one support, with a dictionary and amplitudes for each task.

The paper's iteration over all cells is in `papers.py`. This solver climbs the same marginal likelihood
one column at a time, and its prior knows one thing more: people are alike, so that their amplitudes in a
task lie about a common value. Half a person in each of two cells then costs more than one in the right cell.
Where several people are new, the climb starts from the guess in `crowd.py`.
"""

import math

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.reconstruction import crowd
from dfl_daemon.reconstruction.crowd import MAX_PEOPLE, MIN_GAIN
from dfl_daemon.reconstruction.problem import (
    Columns,
    Problem,
    Support,
    dropped,
    log_ratio,
    with_value,
    without_value,
)

MAX_TURNS = 200
FURTHER_NATS = 2.0  # the least that a second newcomer must earn, however low the charge
CROWD_SHARE = 0.05  # of the residual; a second newcomer who explains less is found by the climb alone
COUNT_THRESHOLD_DB = -10.0


class Mbcs:
    def __init__(self, problem: Problem, population: float = 1.0) -> None:
        self.problem = problem
        self.variances: Floats = np.zeros(0)  # 1 / alpha of each column, over the tasks' own variance
        self.population = population  # a newcomer's
        self.support = Support(problem)
        self.precision = problem.precision(problem.energy, 0)
        priors = [task.amplitude for task in problem.tasks]
        self._mean = np.array([[prior.mean] for prior in priors])
        self._common = np.array([[prior.common_sd] for prior in priors]) ** 2
        self._own = np.array([[prior.own_sd] for prior in priors]) ** 2

    def put(self, index: int, cell: int, variance: float | None = None) -> None:
        self.support.put(index, cell)
        self.variances = with_value(self.variances, index, variance or self.population)

    def remove(self, index: int) -> None:
        self.support.remove(index)
        self.variances = without_value(self.variances, index)

    def learn(self, share: float) -> None:
        """Eq. 21 as a step of expectation maximisation: each column's alpha, from all tasks together."""
        amplitudes, covariance = self.posterior()
        pull, common = self._pull(self.variances)
        # A column's own part is its amplitude less the common one, which the amplitudes imply.
        own = np.eye(len(self.variances)) - pull[:, None]
        mean = (own @ (amplitudes - self._mean)[..., None])[..., 0]
        square = mean**2 + ((own @ covariance) * own).sum(axis=2) + common
        # The tasks' own variance counts as one more task, which keeps alpha finite.
        wanted = ((square / self._own).sum(axis=0) + 1) / (len(square) + 1)
        self.variances += share * (wanted - self.variances)
        self.population += share * (float(self.variances.mean()) - self.population)

    def amplitudes(self) -> Floats:
        return self.posterior()[0]

    def posterior(self) -> tuple[Floats, Floats]:
        """μ and Σ of each task, for the support's cells."""
        return self._posterior(self.support.gram, self.support.match, self.variances)[:2]

    def refit_noise(self) -> None:
        amplitudes, covariance = self.posterior()
        fitted = self._weight()[:, 0] * (covariance * self.support.gram).sum(axis=(1, 2))
        self.precision = self.problem.precision(self.support.residual(amplitudes), fitted)

    def evidence(self, columns: Columns, without: int | None = None) -> Floats:
        own = self.population if without is None else self.variances[without]
        return self._evidence(columns, without, own, alike=True)

    def solve(self, columns: Columns, charge: float) -> None:
        fixed = self.support.cells.copy()
        if not self._add(columns, charge):
            return
        if self._restart_if_crowded(columns, max(charge, math.log(len(columns.cells))), fixed):
            return
        if len(self.support.cells) > len(fixed) + 1 or self._add(columns, max(charge, FURTHER_NATS)):
            self._climb(columns, max(charge, FURTHER_NATS), len(fixed))
        self._count(len(fixed))

    def _evidence(self, columns: Columns, without: int | None, own: float, alike: bool) -> Floats:
        weight, (cells, gram, match) = self._weight(), self.support.without(without)
        mean, variance = self._mean, own * self._own + self._common
        if not cells:
            return log_ratio(weight * columns.power, weight * columns.match, mean, variance)
        amplitudes, covariance, pull, common = self._posterior(
            gram, match, without_value(self.variances, without)
        )
        # s and q are a quadratic and a linear form in the column's products with the others'.
        square, linear, total = -(weight[..., None] ** 2) * covariance, -weight * amplitudes, 0 * pull
        if alike:
            # What the others' amplitudes say about the newcomer's...
            total = (covariance @ pull[..., None])[..., 0]
            mean = mean + np.vecdot(pull, amplitudes - mean)[:, None]
            variance = own * self._own + common + np.vecdot(pull, total)[:, None]
            # ...and how the part of its column that they explain moves with it.
            total *= weight
            slope = total / variance
            square += slope[..., None] * total[:, None]
            linear += slope * mean
        cross = columns.cross(cells)
        forms = np.concatenate([square, (2 * total / variance)[:, None], linear[:, None]], axis=1)
        forms = forms @ cross if len(cells) > 1 else forms * cross  # NumPy's `@` is slow for one column
        s = np.einsum("tkc,tkc->tc", forms[:, :-2], cross)
        s += forms[:, -2]
        s += weight * columns.power
        return log_ratio(s, forms[:, -1] + weight * columns.match, mean, variance)

    def _restart_if_crowded(self, columns: Columns, charge: float, fixed: list[int]) -> bool:
        """Whether the guess is certain. Its people are then alike, with nothing left to climb or to count."""
        # The first column may stand for a whole crowd, and then nobody else is like it.
        gain = self._evidence(columns, None, self.population, alike=False).max()
        if gain <= max(charge, CROWD_SHARE * (self.problem.trust @ self.problem.row_count) / 2):
            return False
        size = np.maximum(self.amplitudes().mean(axis=1), 0)
        cells, certain = crowd.guess(self.problem, columns, fixed, size, charge)
        self.support.reset(cells)
        newcomers = np.full(len(cells) - len(fixed), self.population)
        self.variances = np.concatenate([self.variances[: len(fixed)], newcomers])
        self.refit_noise()
        return certain

    def _climb(self, columns: Columns, charge: float, fixed: int) -> None:
        """Gives a turn to each newcomer and then to one more, until a whole lap changes nothing."""
        index, quiet = fixed, 0
        for _ in range(MAX_TURNS):
            if index < len(self.support.cells):
                changed, index = self._move_or_delete(columns, index, charge), index + 1
            else:
                changed, index = self._add(columns, charge), fixed
            quiet = 0 if changed else quiet + 1
            if quiet > len(self.support.cells) - fixed:
                return

    def _count(self, fixed: int) -> None:
        # Tasks have their own units, so the one that fits best is the one left with the least share of y.
        # One in which a person may not show at all, such as motion, cannot count them.
        amplitudes, energy = self.amplitudes(), self.problem.energy
        counts = (energy > 0) & (self._mean**2 >= 4 * self._own)[:, 0]
        left = self.support.residual(amplitudes) / np.where(counts, energy, np.nan)
        kept = counted(amplitudes, np.fmin(left, np.inf))
        for index in reversed(range(fixed, len(kept))):
            if not kept[index]:
                self.remove(index)

    def _add(self, columns: Columns, charge: float) -> bool:
        gain = np.where(columns.vacant(self.support.cells), self.evidence(columns), -np.inf)
        if gain.max(initial=-np.inf) <= charge or len(self.support.cells) >= MAX_PEOPLE:
            return False
        self.put(len(self.support.cells), int(columns.cells[gain.argmax()]))
        self.refit_noise()
        return True

    def _move_or_delete(self, columns: Columns, index: int, charge: float) -> bool:
        others = dropped(self.support.cells, index)
        gain = np.where(columns.vacant(others), self.evidence(columns, without=index), -np.inf)
        if gain.max() <= charge:
            self.remove(index)
        elif gain.max() > gain[np.searchsorted(columns.cells, self.support.cells[index])] + MIN_GAIN:
            self.put(index, int(columns.cells[gain.argmax()]))
        else:
            return False
        self.refit_noise()
        return True

    def _weight(self) -> Floats:
        weight: Floats = self.precision * self.problem.trust
        return weight[:, None]

    def _pull(self, variances: Floats) -> tuple[Floats, Floats]:
        """Each column's weight in the common amplitude of each task, and the variance that is left of it."""
        precision = 1 / (self._own * variances)
        common = self._common / (1 + self._common * np.add.reduce(precision, axis=1, keepdims=True))
        return common * precision, common

    def _posterior(
        self, gram: Floats, match: Floats, variances: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """μ and Σ of each task for some cells of the support, and then their `_pull`."""
        weight, (pull, common) = self._weight(), self._pull(variances)
        prior_precision = (np.eye(len(variances)) - pull[:, None]) / (self._own * variances)[..., None]
        precision = prior_precision + weight[..., None] * gram
        covariance = np.linalg.inv(precision) if len(variances) > 1 else 1 / precision
        surprise = weight * (match - self._mean * np.add.reduce(gram, axis=2))
        return self._mean + (covariance @ surprise[..., None])[..., 0], covariance, pull, common


def counted(amplitudes: Floats, residual: Floats) -> Bools:
    """The paper's counting rule: the cells within 10 dB of the strongest, in the task that fits best."""
    best = amplitudes[residual.argmin()]
    kept: Bools = (best > 0) & (best >= np.abs(best).max(initial=0) * 10 ** (COUNT_THRESHOLD_DB / 20))
    return kept
