"""Accuracy on the real recordings, beside classic RTI and each paper's own method.

python -m benchmarks.accuracy [--plots docs/images] [--quick]
"""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import report
from dfl_daemon.research.methods import METHODS
from dfl_daemon.research.picture import COLOURS, draw_distributions
from tests.support.recordings import Suite, estimates

SUITES = {
    "basement": "basement",
    "basement-self-taught": "basement, self-taught",
    "basement-taught": "basement, taught",
    "field-one": "field, one standing",
    "field-sparse": "field, sparse",
    "field-two": "field, two standing",
    "field-walkers": "field, walkers",
    "rooftop": "rooftop",
    "rooftop-stale": "rooftop, stale",
}
PLOTTED = "basement", "field-one", "rooftop"
KEYS = "rmse_m", "found", "count_right", "ghost"
DFL, RTI, SLOW = METHODS["mbcs"], METHODS["rti"], METHODS["mbcs-paper"]
COLUMNS = DFL, METHODS["laplace"], RTI, METHODS["laplace-paper"]


def cell(score):
    figures = score.figures()
    ghost = "" if figures.ghost is None else f", {figures.ghost:.0%}"
    return f"{figures.rmse_m:.2f} ({figures.count_right:.0%}{ghost})"


def one_channel():
    each = [Suite("basement", channel=channel).compare([DFL, RTI]) for channel in range(8)]
    rows = {
        method.label: [
            f"{np.mean([getattr(one[method].figures(), key) for one in each]):.2f}" for key in KEYS
        ]
        for method in (DFL, RTI)
    }
    report.table("Basement, one channel, mean of the eight", ["RMSE, m", "Found", "Count", "Ghost"], rows)


def plot(results, folder):
    figure, axes = report.panels(2, len(PLOTTED), (3.6, 3.0))
    for name, top, bottom in zip(PLOTTED, *axes, strict=True):
        draw_distributions(top, results[name])
        top.set(title=name, xlim=(0, 4 if name == "basement" else 1))
        suite = Suite(name if name != "field-one" else "field-walkers")
        case = suite.cases[0]
        route_m = np.array(case["loop"]) if "loop" in case else suite.truth(case).routes[1][:, 1:]
        found = estimates(suite.config.reconstruction, suite.calibration, suite.rounds(case["file"]))
        bottom.plot(*route_m.T, "k", linewidth=1, label="True route")
        bottom.plot(
            *np.array([(t.x_m, t.y_m) for each in found for t in each.targets]).T,
            ".",
            color=COLOURS[DFL],
            markersize=3,
        )
        bottom.plot(*suite.mesh.nodes_m.T, "s", color="0.6", markersize=4, label="Nodes")
        bottom.set(title=case["file"], aspect="equal", xlabel="m")
    report.save(figure, folder / "accuracy.png")


def main():
    parser = report.parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the MBCS paper's method")
    args = parser.parse_args()
    results = {name: Suite(name).compare(COLUMNS) for name in SUITES}
    rows = {SUITES[name]: [cell(score) for score in each.values()] for name, each in results.items()}
    report.table("Suite", [method.label for method in COLUMNS], rows)
    rows = {
        SUITES[name]: [f"{f.mean_m:.2f}", f"{f.p90_m:.2f}", f"{f.found:.1%}", f"{f.within_radius:.0%}"]
        for name, each in results.items()
        for f in [each[DFL].figures()]
    }
    report.table("dfl", ["Mean, m", "90th percentile, m", "Found", "Within the radius"], rows)
    one_channel()
    plot(results, args.plots)
    if not args.quick:
        score = Suite("rooftop").compare([SLOW])[SLOW]
        print(f"{SLOW.label} on the rooftop: {cell(score)}, GOSPA {score.figures().gospa_m:.2f} m")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
