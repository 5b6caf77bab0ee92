"""Each command's CPU time and peak memory, start-up included, on three simulated sites.

Needs Mosquitto, Chromium and Linux. python -m benchmarks.commands
"""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.papers import report
from benchmarks.sites import Cost, cost, simulated_site, wall_s
from benchmarks.timed_site import peak_mb
from tests.support.browser import chromium
from tests.support.programs import free_port
from tests.support.rig import AT_THE_DESK, Rig
from tests.support.web import get

WATCH_S = 3
SITES = {  # nodes, the room's side in metres, and the walk in seconds
    "10 nodes, 1 minute": (10, 4, 60),
    "28 nodes, 7 minutes": (28, 7, 420),
    "100 nodes, 2 minutes": (100, 15, 120),
}
COMMANDS = (
    "check",
    "check --output check.png",
    "calibrate --from empty.txt",
    "baseline show",
    "doctor --from empty.txt",
    "replay walk.txt",
    "replay walk.txt --export walk.npz",
    "evaluate walk.txt --truth truth.csv",
    "plot walk.txt --output walk.png",
    "train --from walk.txt",
    "train --from walk.txt --truth truth.csv",
)


def on_files(folder, nodes, side_m):
    yield "`--help`", cost(folder, "--help", repeats=3)
    yield "`init`", cost(folder, "init", "new.toml", "--size", f"{side_m}x{side_m}", "--nodes", nodes)
    for command in COMMANDS:
        yield f"`{command}`", cost(folder, *command.split())


def live(folder, room):
    port = free_port()
    with Rig(folder, room) as rig:
        rig.configure(more=f"[web]\nport = {port}\n")
        rig.calibrate()
        start_s = wall_s(rig.start)
        daemon = psutil.Process(rig.daemon.process.pid)
        yield "`run`, until it has started", Cost(start_s, peak_mb(daemon.pid), sum(daemon.cpu_times()[:2]))
        rig.play(AT_THE_DESK)
        rig.seen.wait_state("occupancy", "ON")
        rig.daemon.wait_log("map served")
        yield "`status`", cost(folder, "status", repeats=3)
        yield from live_map(port)


def live_map(port):
    with chromium() as browser:
        page = browser.new_page()

        def load():
            page.goto(f"http://127.0.0.1:{port}/")
            page.locator("#state", has_text="Live").wait_for()

        yield "The map, until it is live", f"{wall_s(load):.2f} s"
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        page.wait_for_timeout(1000 * WATCH_S)
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        size_kb = len(get(port).body) / 1000
        yield (
            "The map's main thread; a frame",
            f"{metrics['TaskDuration'] / WATCH_S:.0%} busy; {size_kb:.0f} kB",
        )


def main():
    rows = defaultdict(list)
    for nodes, side_m, walk_s in SITES.values():
        with TemporaryDirectory() as files, TemporaryDirectory() as daemon:
            room = simulated_site(Path(files), nodes, side_m, walk_s)
            for name, figure in (*live(Path(daemon), room), *on_files(Path(files), nodes, side_m)):
                rows[name].append(str(figure))
    report.table("Command", SITES, rows)


if __name__ == "__main__":
    main()
