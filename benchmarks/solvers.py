"""Times the solvers in CPU time, each beside its peers on the same scenes. All scenes are simulated.

python -m benchmarks.solvers [--scenes 30]
"""

import argparse
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import imaging, report, takes
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.reconstruction import papers
from dfl_daemon.research.classic_rti import ClassicRti
from dfl_daemon.simulation import rooms
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimator import make_estimator
from tests.support import table1

SEED = 11  # of scenes that no setting was chosen on
ROUNDS_S = 12.0
LAPLACE_PEERS = {
    "Student-t": "fastrvm",
    "Student-t, noise held": "fastrvm, given the paper's noise",
    "Laplace": "Laplace as printed",
    "Our Laplace": "Our Laplace",
}


def laplace_beside_fastrvm(scenes):
    experiment = takes.standing(rooms.outdoor(SEED), scenes, SEED)
    results = imaging.compare(experiment, experiment.frames(scenes), LAPLACE_PEERS)
    peer_s = results["Student-t"].cpu_s.mean()
    rows = {
        LAPLACE_PEERS[name]: [
            f"{1000 * result.cpu_s.mean():.2f}",
            f"{peer_s / result.cpu_s.mean():.0f}",
            f"{result.error_m.mean():.2f}",
            f"{result.columns.mean():.1f}",
        ]
        for name, result in results.items()
    }
    report.table("276 links, 900 pixels", ["ms", "Times as fast", "Mean error (m)", "Columns"], rows)


def _numpy_posterior(atoms, y, variance, noise):
    scaled = atoms * np.sqrt(variance)[:, None]
    projected = atoms @ np.linalg.inv(scaled.T @ scaled + noise * np.eye(len(y)))
    mean = variance * (projected @ y)
    return mean, variance * np.einsum("cl,cl->c", projected, atoms), np.linalg.norm(y - mean @ atoms)


def printed_in_numpy(site, y):
    """NumPy has no triangular solver, so this inverts where `method = "paper"` uses a Cholesky factor."""
    with patch.object(papers, "_posterior", _numpy_posterior):
        return table1.printed_mbcs(site, y)


def mbcs_beside_the_printed(scenes):
    setting = table1.Setting()
    site, trials = setting.site, list(setting.trials(scenes, SEED))
    methods = {
        "As printed, in NumPy": printed_in_numpy,
        "As printed, with LAPACK": table1.printed_mbcs,
        "Our MBCS": table1.our_mbcs,
    }
    table1.our_mbcs(site, trials[0].y)  # builds the dictionaries
    # In turns, so that a change in the machine's load meets both.
    runs = [[imaging.timed(method, site, trial.y) for method in methods.values()] for trial in trials]
    peer_s, rows = np.mean([run[0][1] for run in runs]), {}
    for name, each in zip(methods, zip(*runs, strict=True), strict=True):
        found_m, cpu_s = [site.grid.centres_m[cells] for cells, _ in each], np.mean([s for _, s in each])
        errors = table1.Errors.of([trial.truth_m for trial in trials], found_m)
        rows[name] = [
            f"{1000 * cpu_s:.2f}",
            f"{peer_s / cpu_s:.1f}",
            f"{errors.average_m:.3f}",
            f"{errors.gospa_m:.3f}",
        ]
    report.table("Table 1", ["ms", "Times as fast", "E_A (m)", "GOSPA (m)"], rows)


def whole_rounds(nodes, channels):
    """From a round to its estimate, as the daemon's worker does it."""
    room = rooms.random_room(SEED, nodes)
    baseline, rows = takes.baseline_of(room.nodes_m, takes.rounds_of(Scenario(room, channels=channels))), {}
    spots_m = np.random.default_rng(SEED).uniform(*room.bounds_m + np.array([[0.5], [-0.5]]), (4, 2))
    crowds = {
        "Empty": (),
        "Two walk in": random_walkers(room, 2, ROUNDS_S, seed=SEED),
        "Four appear at once": [Person.at(n, spot, 2).stand(ROUNDS_S) for n, spot in enumerate(spots_m, 1)],
    }
    for people in crowds.values():
        rounds = takes.rounds_of(Scenario(room, people, channels, seed=SEED), ROUNDS_S)
        steps = {"Classic RTI": ClassicRti(baseline).locate} | {
            f"{solver}, {method}": _daemon_step(baseline, solver, method)
            for solver in ("laplace", "mbcs")
            for method in ("dfl", "paper")
        }
        for name, step in steps.items():
            cpu_ms = [1000 * imaging.timed(step, round_)[1] for round_ in rounds]
            rows.setdefault(name, []).append(f"{np.mean(cpu_ms):.2f} / {np.max(cpu_ms):.1f}")
    title = f"A round, mean / worst ms: {nodes} nodes, {channels} channel{'s' * (channels > 1)}"
    report.table(title, crowds, rows)


def _daemon_step(baseline, solver, method):
    settings = ReconstructionSettings(solver=solver, method=method)
    estimator = make_estimator(settings, Calibration(baseline))

    def step(round_):
        estimator.take(round_)
        return estimator.solve()

    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scenes", type=int, default=30)
    scenes = parser.parse_args().scenes
    laplace_beside_fastrvm(scenes)
    mbcs_beside_the_printed(scenes)
    whole_rounds(nodes=10, channels=8)
    whole_rounds(nodes=28, channels=1)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
