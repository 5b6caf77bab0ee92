"""The Laplace paper's experiments, on its layouts in the simulator and on the real recordings.

python -m benchmarks.papers.laplace [--plots docs/images]

The paper's own measurements are not public, so its figures, in brackets, are no like-for-like comparison.
"""

from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.papers import imaging, report, takes
from dfl_daemon.reconstruction.papers import LAPLACE_CELL_M
from dfl_daemon.simulation import rooms
from dfl_daemon.site.grid import Grid
from tests.support.recordings import DATA

SPOTS = {rooms.outdoor: 66, rooms.laboratory: 33, rooms.through_wall: 30}
WALK_FRAMES = 36
EXPERIMENTS = "outdoor", "laboratory", "through-wall", "laboratory, walking"
PUBLISHED = {  # Tables 2 to 6
    "artifacts": {"Student-t": (1.5, 2.2, 90.8), "Jeffreys": (0.3, 1.2, 79.5), "Laplace": (0.2, 0.3, 1.1)},
    "mse": {
        "Student-t": (0.0232, 0.1041, 0.1916),
        "Jeffreys": (0.0024, 0.0182, 0.0042),
        "Laplace": (0.0023, 0.0085, 0.0018),
    },
    "error_m": {
        "Student-t": (0.13, 0.33, 0.88, 0.26),
        "Jeffreys": (0.12, 0.19, 0.70, 0.23),
        "Laplace": (0.11, 0.18, 0.43, 0.21),
    },
    "cpu_s": {
        "Student-t": (30.3, 21.3, 39.8),
        "Jeffreys": (749.9, 449.1, 2802.5),
        "Laplace": (27.2, 15.1, 30.2),
    },
}
PICTURED = "Tikhonov", "Student-t", "Jeffreys", "Laplace", "Our Laplace"


def plot_images(experiments, results, path):
    """The first frame of each experiment, with a ring where the person is."""
    figure, axes = report.panels(len(experiments), len(PICTURED), size_in=(2.0, 1.7))
    for row, experiment in zip(axes, experiments, strict=True):
        grid = Grid.around(experiment.baseline.mesh.nodes_m, LAPLACE_CELL_M)
        (left, bottom), (right, top) = grid.origin_m, grid.centres_m[-1] + grid.cell_m / 2
        for panel, name in zip(row, PICTURED, strict=True):
            image = results[experiment.name][name].images[0]
            panel.imshow(image, "Greys", vmin=0, vmax=1, origin="lower", extent=(left, right, bottom, top))
            panel.scatter(*experiment.frames(1)[0].truth_m.T, s=250, facecolors="none", edgecolors="C3")
            panel.set(xticks=[], yticks=[], title=name if experiment is experiments[0] else "")
        row[0].set_ylabel(experiment.name)
    report.save(figure, path)


def main():
    parser = report.parser(__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of real recordings")
    parser.add_argument("--frames", type=int, default=70, help="the most from one experiment")
    args = parser.parse_args()

    standing = [takes.standing(room(), min(spots, args.frames)) for room, spots in SPOTS.items()]
    walk = takes.walking(rooms.laboratory())
    simulated = {each.name: imaging.compare(each, each.frames(args.frames)) for each in standing}
    simulated[walk.name] = imaging.compare(walk, walk.frames(min(WALK_FRAMES, args.frames)))
    published = {
        measure: {name: dict(zip(EXPERIMENTS, figures, strict=False)) for name, figures in by_method.items()}
        for measure, by_method in PUBLISHED.items()
    }
    print("Simulated\n")
    imaging.show(simulated, published)
    plot_images(standing, simulated, args.plots / "laplace-images.png")

    recorded = (takes.recorded(args.data, name) for name in takes.available(args.data))
    if real := {each.name: imaging.compare(each, each.frames(args.frames)) for each in recorded}:
        print("Real\n")
        imaging.show(real)
    both = {f"Simulated: {name}": each for name, each in simulated.items()}
    both |= {f"Real: {name}": each for name, each in real.items()}
    imaging.plot_errors(both, args.plots / "laplace-errors.png")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
