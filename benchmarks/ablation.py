"""What each solver adds: the estimator with one part of its solver taken out at a time.

python -m benchmarks.ablation
"""

from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import report
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.reconstruction.laplace import Laplace
from dfl_daemon.reconstruction.mbcs import Mbcs
from dfl_daemon.simulation.rooms import INDOORS
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from tests.support import stories
from tests.support.recordings import Suite, estimates

SUITES = "basement", "rooftop", "field-sparse"
ROOMS, SECONDS = 6, 30


def _alone(solver, columns, without=None, evidence=Mbcs.evidence):
    """A matched filter: each cell is scored as if nobody else were there."""
    fresh = Mbcs(solver.problem)
    fresh.precision = solver.precision
    return evidence(fresh, columns)


def _unlike(solver, *args, init=Mbcs.__init__):
    init(solver, *args)
    solver._own, solver._common = solver._own + solver._common, 0 * solver._common


VARIANTS = {
    "MBCS": ("mbcs", {}),
    "MBCS, alpha not learned": ("mbcs", {(Mbcs, "learn"): lambda *_: None}),
    "MBCS, no common amplitude": ("mbcs", {(Mbcs, "__init__"): _unlike}),
    "Laplace": ("laplace", {}),
    "Laplace, gamma and lambda not learned": ("laplace", {(Laplace, "learn"): lambda *_: None}),
    "No joint solve": ("mbcs", {(Mbcs, "evidence"): _alone}),
}


def main():
    suites, rows, crowds = [Suite(name) for name in SUITES], {}, []
    for room in stories.rooms(INDOORS, ROOMS):
        scenario = Scenario(room, random_walkers(room, 3, SECONDS, seed=room.seed), channels=4)
        crowds.append((stories.calibrated(scenario), *zip(*scenario.rounds(SECONDS), strict=True)))
    for name, (solver, changes) in VARIANTS.items():
        run = partial(estimates, ReconstructionSettings(solver=solver))
        with ExitStack() as patches:
            for (owner, attribute), value in changes.items():
                patches.enter_context(patch.object(owner, attribute, value))
            figures = [[suite.score(partial(run, suite.calibration)).figures()] for suite in suites] + [[]]
            for calibration, rounds, truths in crowds:
                score = Score(calibration.baseline.round_s)
                for estimate, truth in zip(run(calibration, rounds), truths, strict=True):
                    score.add(estimate, truth if estimate.t_s > stories.SETTLE_S else None)
                figures[-1].append(score.figures())
        means = (np.mean([(one.mean_m, one.count_right) for one in each], axis=0) for each in figures)
        rows[name] = [f"{error_m:.2f} ({right:.0%})" for error_m, right in means]
    report.table("Mean error, m (count right)", [*SUITES, "three walkers, simulated"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
