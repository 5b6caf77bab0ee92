"""A resident and a neighbour in a simulated flat, and how well its rooms follow them."""

import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.scenario import Scenario, esp32_ring
from dfl_daemon.simulation.ways import Ways
from tests.support.stories import calibrated

RINGS = {"ESP32": esp32_ring, "MICAz": Scenario}
BY_DOOR_M = 0.5
NEIGHBOUR_M = 1.0
START_S = 5.0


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
