"""Both papers' comparisons on a capture of your own, with the files that `dfl evaluate` takes.

python -m benchmarks.papers.capture walk.dfl --truth walk.csv --config site.toml
"""

import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.papers import counting, imaging, report, takes
from dfl_daemon.errors import DflError


def main():
    parser = report.parser(__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="a recording; for CSI, a log for each receiver")
    parser.add_argument("--truth", type=Path, required=True, help="rows of t,x,y or t,x,y,person")
    parser.add_argument("--config", type=Path, default=Path("site.toml"))
    parser.add_argument("--frames", type=int, default=50, help="the most rounds to compare on")
    args = parser.parse_args()

    experiment = takes.captured(args.files, args.truth, args.config)
    if not (frames := experiment.frames(args.frames)):
        raise DflError(f"{args.truth} puts nobody in any round: its t must be seconds since the start")
    counting.show(f"{experiment.name}, {len(frames)} rounds", counting.on_experiment(experiment, args.frames))
    if alone := [frame for frame in frames if len(frame.truth_m) == 1]:
        results = {experiment.name: imaging.compare(experiment, alone)}
        imaging.show(results)
        imaging.plot_errors(results, args.plots / "capture-errors.png")
    else:
        print("The Laplace paper's comparison needs rounds with one person, and there are none.")


if __name__ == "__main__":
    try:
        with threadpool_limits(1):
            main()
    except DflError as error:
        sys.exit(str(error))
