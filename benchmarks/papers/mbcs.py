"""The MBCS paper's simulations, then its comparison on the real recordings. About ten minutes.

python -m benchmarks.papers.mbcs [--trials 500] [--plots docs/images]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import counting, report, takes
from benchmarks.papers.counting import METHODS, OURS, PRINTED
from dfl_daemon.reconstruction import papers
from tests.support.recordings import DATA
from tests.support.table1 import Errors, Setting

HARDER = {
    "15 dB": Setting(snr_db=15),
    "8 targets": Setting(targets=8),
    "15 dB and 8 targets": Setting(snr_db=15, targets=8),
    "Off the grid": Setting(on_grid=False),
}
SWEEPS = {
    "channels": ("Channels", (1, 2, 5, 12, 20)),
    "targets": ("Targets", (1, 2, 3, 4, 5, 6, 7, 8)),
    "snr_db": ("SNR (dB)", (5, 10, 15, 20, 25, 30, 40)),
}
ITERATIONS = range(5, 61, 5)
ITERATION_CHANNELS = {5: ":", 12: "-", 20: "--"}
FIGURES = "E_A (m)", "E_R (m)", "P_C", "GOSPA (m)"
COLOURS = {name: f"C{index}" for index, name in enumerate(METHODS)} | {OURS: "black"}
REAL_FRAMES = 30
SWEEP_TRIALS = 30


def compare(setting, count, names=METHODS):
    return counting.compare(setting.site, list(setting.trials(count)), names)


def by_iterations(setting, count):
    """The printed algorithm's `Errors` at each of ITERATIONS."""
    site, trials, found_m = setting.site, list(setting.trials(count)), []
    for trial in trials:
        steps = list(papers.mbcs_iterations(site.atoms, trial.y, ITERATIONS[-1]))
        found_m.append([site.grid.centres_m[steps[:stop][-1].cells] for stop in ITERATIONS])
    return [Errors.of([trial.truth_m for trial in trials], each) for each in zip(*found_m, strict=True)]


def sweep(count, path):
    figure, axes = report.panels(len(FIGURES), 1 + len(SWEEPS), size_in=(3.0, 2.0))

    def draw(column, values, errors, name, label, style="-"):
        for panel, series in zip(axes[:, column], np.transpose(errors), strict=True):
            panel.plot(values, series, style, color=COLOURS[name], label=label)

    for field, (title, values) in SWEEPS.items():
        column, names = 1 + list(SWEEPS).index(field), (PRINTED, OURS) if field == "channels" else METHODS
        points = [compare(replace(Setting(), **{field: value}), count, names) for value in values]
        for name in names:
            draw(column, values, [point[name] for point in points], name, name)
        axes[-1, column].set_xlabel(title)
        rows = {name: [f"{point[name].average_m:.3f}" for point in points] for name in names}
        report.table(f"E_A (m) by {title}, {count} trials", [*map(str, values)], rows)

    rows = {}
    for channels, style in ITERATION_CHANNELS.items():
        errors = by_iterations(Setting(channels=channels), count)
        label = PRINTED if channels == Setting.channels else f"As printed, {channels} channels"
        draw(0, ITERATIONS, errors, PRINTED, label, style)
        rows[f"{channels} channels"] = [f"{each.average_m:.3f}" for each in errors]
    report.table(f"E_A (m) by iterations, {count} trials", [*map(str, ITERATIONS)], rows)
    axes[-1, 0].set_xlabel("Iterations")
    for panel, label in zip(axes[:, 0], FIGURES, strict=True):
        panel.set_ylabel(label)
    report.save(figure, path)


def main():
    parser = report.parser(__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of real recordings")
    parser.add_argument("--trials", type=int, default=500, help="at Table 1's own values")
    parser.add_argument("--harder-trials", type=int, default=150)
    parser.add_argument("--sweep-trials", type=int, default=SWEEP_TRIALS, help="at each point of a sweep")
    args = parser.parse_args()

    counting.show(f"Table 1, {args.trials} trials", compare(Setting(), args.trials))
    # A few large errors make up its E_A, so that it takes more trials to settle.
    counting.show(f"Table 1, {10 * args.trials} trials", compare(Setting(), 10 * args.trials, [OURS]))
    for title, setting in HARDER.items():
        counting.show(f"{title}, {args.harder_trials} trials", compare(setting, args.harder_trials))
    sweep(args.sweep_trials, args.plots / "mbcs-sweeps.png")
    for name in takes.available(args.data):
        errors = counting.on_experiment(takes.recorded(args.data, name), REAL_FRAMES)
        counting.show(f"Real: {name}, {REAL_FRAMES} rounds", errors)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
