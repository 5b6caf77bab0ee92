"""Ten simulated flats with the nodes of `dfl plan`: the right room, its delay, and a neighbour.

python -m benchmarks.flats [--first-seed N] [--flats N] [--ring NAME] [--nodes N]
"""

import argparse
import itertools
import math
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import shapely
from threadpoolctl import threadpool_limits

from benchmarks.papers import report
from benchmarks.stories import FIRST_SEED, calibrated
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.planning.plan import plan_nodes
from dfl_daemon.simulation.flats import random_flat
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.scenario import Scenario, esp32_ring
from dfl_daemon.simulation.ways import Ways
from dfl_daemon.site.editing import edited

RINGS = {"ESP32": esp32_ring, "MICAz": Scenario}
BY_DOOR_M = 0.5
NEIGHBOUR_M = 1.0
START_S = 5.0
TIMED_M2 = 100


@dataclass
class Tally:
    right: list = field(default_factory=list)  # for each round: that room alone has someone in it
    delays_s: list = field(default_factory=list)  # for each time that a room is entered
    errors_m: list = field(default_factory=list)
    expected_m: list = field(default_factory=list)  # the plan's error at the same spots
    false_motion: list = field(default_factory=list)  # for each round with only a neighbour about

    def __add__(self, other):
        return Tally(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def resident(flat, room, rounds_of_the_flat=2):
    """Comes in, stands for 2 to 8 s at a random spot of each room in turn, and leaves."""
    rng, ways = np.random.default_rng(room.seed), Ways(room)
    person, areas = Person.at(1, ways.outside, START_S), [*map(shapely.Polygon, flat.rooms.values())]
    for index in np.concatenate([rng.permutation(len(areas)) for _ in range(rounds_of_the_flat)]):
        way = ways.between(person.position(person.end_s), ways.spot(rng, areas[index]))
        person = person.walk(*way).stand(rng.uniform(2, 8))
    return person.walk(*ways.between(person.position(person.end_s), ways.outside))


def neighbour(flat):
    """Walks all round the outer walls, into every notch, and stands for 3 s at each corner."""
    first, *corners = flat.floor.inside.buffer(NEIGHBOUR_M, join_style="mitre").exterior.coords
    person = Person.at(2, first, START_S)
    for corner in corners:
        person = person.walk(corner).stand(3)
    return person


def snapshots(flat, scenario, calibration):
    pipeline = Pipeline(scenario.config().model_copy(update={"zones": flat.zones}), calibration)
    for round_, truth in scenario.rounds(max(person.end_s for person in scenario.people)):
        yield pipeline.step(round_), truth.get(1)


def room_of(flat, spot):
    rooms = flat.rooms.items() if spot else ()
    return next(
        (name for name, corners in rooms if shapely.intersects_xy(shapely.Polygon(corners), *spot)), None
    )


def tally_rooms(flat, plan, person, played):
    tally = Tally()
    for room, stay in itertools.groupby(played, lambda each: room_of(flat, each[1])):
        if not room:
            continue
        times_s, on = [], []
        for snapshot, spot in stay:
            lit = {zone for zone, state in snapshot.zones.items() if state.count}
            times_s.append(snapshot.t_s)
            on.append(room in lit)
            if min(math.dist(spot, door.at) for door in flat.floor.doors) > BY_DOOR_M:
                tally.right.append(lit == {room})
            if targets := snapshot.estimate.targets:
                tally.errors_m.append(min(math.dist(spot, (each.x_m, each.y_m)) for each in targets))
                tally.expected_m.append(plan.error.error_m[plan.error.grid.cell_at(np.array(spot))])
        entered_s = times_s[0]
        while room_of(flat, person.position(entered_s)) == room:
            entered_s -= 0.01
        tally.delays_s.append(times_s[on.index(True)] - entered_s if any(on) else math.inf)
    return tally


def measure(flat, plan, seed, ring):
    empty = RINGS[ring](flat.with_nodes(plan.nodes_m, seed), seed=seed)
    calibration = calibrated(empty)
    person = resident(flat, empty.room)
    tally = tally_rooms(flat, plan, person, snapshots(flat, replace(empty, people=[person]), calibration))
    for snapshot, _ in snapshots(flat, replace(empty, people=[neighbour(flat)]), calibration):
        tally.false_motion.append(bool(snapshot.site.motion or snapshot.site.occupancy))
    return tally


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
