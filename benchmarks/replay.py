"""`dfl replay` against real time, beside classic RTI: on the real recordings, and on a simulated quiet hour.

python -m benchmarks.replay
"""

import json
from contextlib import closing, redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from threadpoolctl import threadpool_limits

from benchmarks.decoding import best_cpu_s
from benchmarks.papers import report
from benchmarks.sites import SEED, cost
from dfl_daemon.calibration.store import Store
from dfl_daemon.cli.replay import replay
from dfl_daemon.research.classic_rti import ClassicRti
from dfl_daemon.simulation.logs import write_link_table, write_packet_csv
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_daemon.sources.recorder import Recorder
from dfl_daemon.tracking.lull import Lull
from tests.support.daemon import dfl, write_site
from tests.support.recordings import DATA, real_site, suite_names

SUITES = ("basement", "field-one", "field-walkers", "rooftop")
QUIET_S, QUIET_FILES = 600, 6  # the hour is one file, given six times
QUIET_FORMATS = {
    "link-table": 'format = "link-table"\nchannels = 1',
    "dfl": 'format = "tinyos"',
    "packet-csv": 'format = "packet-csv"',
}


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
    return [f"{length_s:.0f}", *rates, f"{times_s[0] / times_s[1]:.1f}", str(cost(folder, "replay", *files))]


def write_recording(path, scenario, seconds):
    """A record for each packet, as `dfl record` makes them when it reads the port itself."""
    with closing(Recorder(path, load_config(path.with_name("site.toml")), None)) as recorder:
        for chunk in packets(scenario, seconds=seconds):
            recorder.write(chunk.stream, chunk.t_s, chunk.data)


def quiet_hour(folder, format):
    room = random_room(SEED, 24, OUTDOORS, (6, 6))
    write = {"link-table": write_link_table, "packet-csv": write_packet_csv, "dfl": write_recording}[format]
    write_site(folder, room.nodes_m, QUIET_FORMATS[format])
    write(folder / "empty", Scenario(room), 60)
    write(folder / "quiet", Scenario(room, seed=SEED), QUIET_S)
    dfl("calibrate", "--from", "empty", cwd=folder)
    files, lines = [folder / "quiet"], []

    def with_lines():
        ours(folder, files)
        lines.append((folder / "lines").read_bytes())

    def without_lulls():
        with patch.object(Lull, "admits", lambda *args: False):
            with_lines()

    times_s = best_cpu_s(with_lines, without_lulls, partial(classic, folder, files), repeats=2)
    assert len(set(lines)) == 1, "lulls changed an answer"
    whole = cost(folder, "replay", *files * QUIET_FILES, repeats=2)
    return [f"{QUIET_FILES * QUIET_S / whole.cpu_s:,.0f}", *(f"{QUIET_S / cpu_s:,.0f}" for cpu_s in times_s)]


def rows_of(measure, names):
    rows = {}
    for name in names:
        with TemporaryDirectory() as folder:
            rows[name] = measure(Path(folder), name)
    return rows


def main():
    columns = ["The whole command", "Ten minutes: dfl", "Without lulls", "Classic RTI"]
    report.table("A quiet hour, times real time", columns, rows_of(quiet_hour, QUIET_FORMATS))
    if not suite_names():
        print(f"No real recordings in {DATA}, so replay is not timed on them: set DFL_DATA\n")
        return
    columns = ["Length (s)", "dfl", "Classic RTI", "Times as long", "The whole command"]
    report.table("Times real time", columns, rows_of(measure, SUITES))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
