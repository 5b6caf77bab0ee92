"""From a solve to each track's reading: how much of a body, and of motion, its column holds."""

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.reconstruction.person import MOTION, NEW_DROP, PersonModel
from dfl_daemon.reconstruction.problem import Problem
from dfl_daemon.reconstruction.solver import Solver
from dfl_daemon.tracking.track import Reading, Track


class Reader:
    def __init__(self, model: PersonModel, depth_m: Floats, inner: Ints) -> None:
        """`inner` has a sample of the cells well within the nodes."""
        self._model, self._depth_m = model, depth_m
        self._usual_power = float(model.reach(inner).mean())
        of_motion = np.isin(np.arange(len(model.amplitudes)), (MOTION, NEW_DROP))
        self._groups = np.array([~of_motion, of_motion])  # the tasks that show a body, and motion
        self.unit: Floats = model.amplitudes.copy()  # this site's person, in each task

    def read(self, tracks: list[Track], solver: Solver, problem: Problem, dt_s: float) -> None:
        """Each track's amplitudes, given that each of the others is there with its own probability."""
        support = solver.support
        weight = self._groups * (solver.precision * problem.trust * self.unit)
        gram = ((weight * self.unit) @ support.gram.reshape(len(self.unit), -1)).reshape(2, len(tracks), -1)
        there = np.array([[track.existence for track in tracks], [track.moving for track in tracks]])
        mean = there * [[min(max(track.shown, p.LYING), 1.5) for track in tracks], [1] * len(tracks)]
        prior = 1 / (there * (2 * p.OWN_SPREAD) ** 2 + 1e-4)
        covariance = np.linalg.inv(gram + prior[..., None] * np.eye(len(tracks)))
        surprise = (covariance @ ((weight @ support.match)[..., None] - gram @ mean[..., None]))[..., 0]
        # Taking a track's own prior back out leaves what the readings alone say about it.
        own = covariance.diagonal(axis1=1, axis2=2)
        variance = 1 / np.maximum(1 / own - prior, 1e-3)
        amplitude = mean + surprise / own * variance

        norm = np.sqrt(np.maximum(gram[0].diagonal(), 1e-9))
        rank = np.array([100 * (track.existence > 0.5) + track.support + track.shown for track in tracks])
        alike = (gram[0] / norm / norm[:, None]).clip(0, 1) ** 2
        overlap = (alike * there[0] * (rank > rank[:, None])).max(axis=1)
        power = self._model.reach(support.cells).mean(axis=1) / self._usual_power
        edge = (6 - 5 * self._depth_m[support.cells] / p.BODY_M).clip(0, 1)
        rows = np.array([amplitude[0], variance[0], amplitude[1], variance[1], power, overlap, edge]).T
        solved = (solver.amplitudes() / self.unit[:, None])[self._groups[0]].mean(axis=0)
        size = float((self.unit / self._model.amplitudes)[self._groups[0]].mean())
        for index, track in enumerate(tracks):
            track.reading = Reading._make([*rows[index].tolist(), size])
            track.amplitude, track.variance = float(solved[index]), float(solver.variances[index])
        if (walkers := there[1] > 0.9).any():
            self._learn(solver, walkers * 1.0, mean[0] * ~walkers, dt_s / max(there[0].sum(), 1) ** 0.5)

    def _learn(self, solver: Solver, walkers: Floats, resting: Floats, dt_s: float) -> None:
        """Only walkers are known to be whole people, so the site's person is their size."""
        cross = walkers @ solver.support.gram
        power = cross @ walkers
        seen = solver.support.match @ walkers - self._groups[0] * self.unit * (cross @ resting)
        unit = (seen / np.maximum(power, 1e-9)).clip(
            p.LYING * self._model.amplitudes, 2 * self._model.amplitudes
        )
        sureness = solver.precision * power * (self.unit * p.OWN_SPREAD) ** 2
        self.unit += (unit - self.unit) * sureness / (sureness + 1) * min(dt_s / p.DRIFT_S, 1)
