"""Ten simulated flats with the nodes of `dfl plan`: the right room, its delay, and a neighbour.

python -m benchmarks.flats [--first-seed N] [--flats N] [--ring NAME] [--nodes N]
"""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import report
from dfl_daemon.planning.plan import plan_nodes
from dfl_daemon.simulation.flats import random_flat
from dfl_daemon.site.editing import edited
from tests.support.flats import RINGS, Tally, measure
from tests.support.stories import FIRST_SEED

TIMED_M2 = 100


def planning_s(flat):
    """The whole command, from its start."""
    scale = math.sqrt(TIMED_M2 / flat.floor.inside.area)

    def scaled(points):
        return np.multiply(points, scale).tolist()

    tables = {
        "site": {"id": flat.name, "boundary": scaled(flat.floor.boundary)},
        "walls": [{"points": scaled(wall.points)} for wall in flat.floor.walls],
        "doors": [{"at": scaled(door.at)} for door in flat.floor.doors],
        "zones": [{"id": name, "polygon": scaled(corners)} for name, corners in flat.rooms.items()],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "site.toml").write_text(edited("", tables))
        started_s = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "dfl_daemon", "plan"], cwd=folder, check=True, capture_output=True
        )
        return time.perf_counter() - started_s


def cells(tally):
    return [
        f"{np.mean(tally.right):.1%}",
        f"{np.count_nonzero(np.less_equal(tally.delays_s, 1))} of {len(tally.delays_s)}",
        f"{np.median(tally.delays_s):.2f} / {max(tally.delays_s):.2f}",
        f"{np.mean(tally.errors_m):.2f} / {np.nanmean(tally.expected_m):.2f}",
        f"{sum(tally.false_motion)} of {len(tally.false_motion)}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--flats", type=int, default=10)
    parser.add_argument("--ring", choices=RINGS, action="append")
    parser.add_argument("--nodes", type=int, help="by default, as many as the plan proposes")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.flats)
    for ring in args.ring or RINGS:
        rows, total = {}, Tally()
        for seed in seeds:
            flat = random_flat(seed)
            plan = plan_nodes(flat.floor, [*flat.rooms.values()], args.nodes)
            total += (tally := measure(flat, plan, seed, ring))
            size = f"{flat.floor.inside.area:.0f}", str(len(flat.rooms)), str(len(plan.nodes_m))
            rows[flat.name] = [*size, *cells(tally)]
        rows["All"] = [""] * 3 + cells(total)
        heads = "m²", "Rooms", "Nodes", "Right room", "On within 1 s", "Delay: median / most, s"
        report.table(ring, [*heads, "Error: measured / planned, m", "Neighbour: rounds with someone"], rows)
    if not (args.ring or args.nodes):
        slowest_s = max(planning_s(random_flat(seed)) for seed in seeds)
        print(f"dfl plan, on each flat scaled to {TIMED_M2} m²: at most {slowest_s:.1f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
