"""Accuracy on the real recordings, beside classic RTI and each paper's own method.

python -m benchmarks.accuracy [--plots docs/images]
"""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.classic_rti import ClassicRti
from benchmarks.papers import report
from benchmarks.recordings import Suite, estimates
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimate import Estimate, Target

SUITES = "basement basement-self-taught basement-taught field-one field-sparse field-two field-walkers"
SUITES = [*SUITES.split(), "rooftop", "rooftop-stale"]
PLOTTED = "basement", "field-one", "rooftop"
KEYS = "rmse_m", "found", "count_right", "ghost"
METHODS = {
    "dfl": ReconstructionSettings(),
    "dfl, Laplace": ReconstructionSettings(solver="laplace"),
    "Classic RTI": None,
    "Laplace paper": ReconstructionSettings(solver="laplace", method="paper"),
}


def classic(baseline, rounds):
    rti = ClassicRti(baseline)
    for round_ in rounds:
        targets = (Target(1, *spot_m, 0, 0, 0, False),) if (spot_m := rti.locate(round_)) else ()
        yield Estimate(round_.t_s, bool(targets), targets=targets)


def scores(suite, methods=METHODS):
    calibration = suite.taught()
    return {
        name: suite.score(
            partial(estimates, each, calibration) if each else partial(classic, calibration.baseline)
        )
        for name, each in methods.items()
    }


def cell(score):
    figures = score.figures()
    ghost = "" if figures.ghost is None else f", {figures.ghost:.0%}"
    return f"{figures.rmse_m:.2f} ({figures.count_right:.0%}{ghost})"


def one_channel():
    methods = {name: METHODS[name] for name in ("dfl", "Classic RTI")}
    each = [scores(Suite("basement", channel=channel), methods) for channel in range(8)]
    rows = {
        name: [f"{np.mean([getattr(one[name].figures(), key) for one in each]):.2f}" for key in KEYS]
        for name in methods
    }
    report.table("Basement, one channel, mean of the eight", ["RMSE, m", "Found", "Count", "Ghost"], rows)


def plot(results, folder):
    figure, axes = report.panels(2, len(PLOTTED), (3.6, 3.0))
    for name, top, bottom in zip(PLOTTED, *axes, strict=True):
        for method, score in results[name].items():
            top.ecdf(score.errors_m, label=method)
        top.set(title=name, xlabel="Error, m", xlim=(0, 4 if name == "basement" else 1))
        suite = Suite(name if name != "field-one" else "field-walkers")
        case = suite.cases[0]
        route_m = np.array(case["loop"]) if "loop" in case else suite.truth(case).routes[1][:, 1:]
        found = estimates(METHODS["dfl"], suite.calibration, suite.rounds(case["file"]))
        bottom.plot(*route_m.T, "k", linewidth=1, label="True route")
        bottom.plot(*np.array([(t.x_m, t.y_m) for each in found for t in each.targets]).T, ".", markersize=3)
        bottom.plot(*suite.mesh.nodes_m.T, "s", color="0.6", markersize=4, label="Nodes")
        bottom.set(title=case["file"], aspect="equal", xlabel="m")
    report.save(figure, folder / "accuracy.png")


def main():
    args = report.parser(__doc__).parse_args()
    results = {name: scores(Suite(name)) for name in SUITES}
    rows = {name: [cell(score) for score in each.values()] for name, each in results.items()}
    report.table("RMSE, m (count right, ghosts)", list(METHODS), rows)
    rows = {
        name: [f"{f.mean_m:.2f}", f"{f.p90_m:.2f}", f"{f.found:.1%}", f"{f.within_radius:.0%}"]
        for name, each in results.items()
        for f in [each["dfl"].figures()]
    }
    report.table("dfl", ["Mean, m", "90th percentile, m", "Found", "Within the radius"], rows)
    one_channel()
    plot(results, args.plots)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
