"""Site folders for the speed benchmarks, made and run with the commands that a user has."""

import subprocess
import sys
import time
from typing import NamedTuple

from dfl_daemon.simulation.logs import write_link_table, write_truth
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from tests.support.daemon import write_site

SEED = 29  # of scenes that no setting was chosen on

# A child's peak starts at its parent's size, so a small process stands between.
METER = """import resource, subprocess, sys, time
start_s = time.perf_counter()
subprocess.run([sys.executable, "-m", "dfl_daemon", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start_s, used.ru_maxrss * 1024 / 1e6, used.ru_utime + used.ru_stime)"""


class Cost(NamedTuple):
    wall_s: float
    peak_mb: float
    cpu_s: float

    def __str__(self):
        return f"{self.cpu_s:.2f} s, {self.peak_mb:.0f} MB"


def cost(folder, *args, repeats=1):
    """Of a whole `dfl` command, start-up included: the best of so many."""
    command, costs = [sys.executable, "-c", METER, *map(str, args)], []
    for _ in range(repeats):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs)


def wall_s(work):
    start_s = time.perf_counter()
    work()
    return time.perf_counter() - start_s


def simulated_site(folder, nodes, side_m, walk_s):
    """Writes site.toml, empty.txt, and one person's walk.txt with its truth.csv."""
    room = random_room(SEED, nodes, OUTDOORS, (side_m, side_m))
    walk = Scenario(room, random_walkers(room, 1, walk_s, seed=SEED), seed=SEED)
    write_site(folder, room.nodes_m, 'format = "link-table"\nchannels = 1')
    write_link_table(folder / "empty.txt", Scenario(room), 60)
    write_truth(folder / "truth.csv", walk, walk_s, write_link_table(folder / "walk.txt", walk, walk_s))
    return room
