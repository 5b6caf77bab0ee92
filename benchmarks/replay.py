"""`dfl replay` on the real recordings against real time, beside classic RTI on the same files.

python -m benchmarks.replay
"""

import json
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from benchmarks.decoding import best_cpu_s
from benchmarks.papers import report
from benchmarks.sites import cost
from dfl_daemon.calibration.store import Store
from dfl_daemon.cli.replay import replay
from dfl_daemon.research.classic_rti import ClassicRti
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from tests.support.recordings import DATA, real_site, suite_names

SUITES = ("basement", "field-one", "field-walkers", "rooftop")


def ours(folder, files):
    """The command's own function, so that only the imports are left out."""
    with (folder / "lines").open("w") as lines, redirect_stdout(lines):
        replay(files, folder / "site.toml")


def classic(folder, files):
    """With dfl's reader, and a line for each round too."""
    config = load_config(folder / "site.toml")
    rti = ClassicRti(Store(config.site.state_dir).require(Mesh.of(config)).baseline)
    with open_recording(files, config) as recording, (folder / "classic").open("w") as lines:
        for round_ in recording.rounds():
            print(json.dumps([round_.t_s, rti.locate(round_)]), file=lines)


def measure(folder, name):
    files = real_site(folder, name)
    times_s = best_cpu_s(partial(ours, folder, files), partial(classic, folder, files), repeats=2)
    length_s = json.loads((folder / "lines").read_text().splitlines()[-1])["t"]
    rates = (f"{length_s / cpu_s:,.0f}" for cpu_s in times_s)
    return [f"{length_s:.0f}", *rates, str(cost(folder, "replay", *files))]


def main():
    if not suite_names():
        print(f"No real recordings in {DATA}, so replay is not timed on them: set DFL_DATA\n")
        return
    rows = {}
    for name in SUITES:
        with TemporaryDirectory() as folder:
            rows[name] = measure(Path(folder), name)
    report.table("Times real time", ["Length (s)", "dfl", "Classic RTI", "The whole command"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
