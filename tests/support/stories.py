"""Simulated stories that no public recording covers, for the tests and for benchmarks/stories.py."""

import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.learning.training import learn
from dfl_daemon.learning.truth import Truth
from dfl_daemon.simulation.faults import Drift
from dfl_daemon.simulation.people import Chair, Person
from dfl_daemon.simulation.rooms import INDOORS, OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimator import make_estimator
from tests.support.recordings import estimates

FIRST_SEED = 9000  # no setting was chosen on a room from here on
SETTINGS = ReconstructionSettings()
SURROUNDINGS = {"Outdoors": OUTDOORS, "Indoors": INDOORS}
SETTLE_S = 4.0  # after the walkers set out, not scored


def calibrated(scenario, taught_s=0):
    """From the same room, empty and at its start; then taught by one walker on a known route."""
    empty = Scenario(
        scenario.room, channels=scenario.channels, chairs=[Chair(c.spot) for c in scenario.chairs], seed=99
    )
    capture = Capture(Mesh.of(empty.config()))
    for round_, _ in empty.rounds(30):
        capture.add(round_)
    calibration = Calibration(capture.finish(0))
    if not taught_s:
        return calibration
    (teacher,) = random_walkers(scenario.room, 1, taught_s, seed=99, speed_m_s=0.5)
    rounds = [round_ for round_, _ in replace(empty, people=[teacher]).rounds(taught_s)]
    truth = Truth({1: np.array(teacher.poses)[:, :3]})
    return replace(calibration, model=learn(rounds.__iter__, truth, calibration, SETTINGS, 0).model)


def play(scenario, seconds, calibration=None, settings=SETTINGS):
    """Each round's estimate and truth."""
    rounds, truths = itertools.tee(scenario.rounds(seconds))
    found = estimates(settings, calibration or calibrated(scenario), (round_ for round_, _ in rounds))
    return zip(found, (truth for _, truth in truths), strict=True)


def walk(room, people, seconds, taught_s=0, settings=SETTINGS, **conditions):
    """The figures for walkers whose paths cross at random."""
    scenario = Scenario(room, random_walkers(room, people, seconds, seed=room.seed), **conditions)
    score = Score(scenario.round_s)
    for estimate, truth in play(scenario, seconds, calibrated(scenario, taught_s), settings):
        score.add(estimate, truth if estimate.t_s > SETTLE_S else None)
    return score.figures()


def visiting(room):
    """A visitor moves a chair."""
    chair_m, moved_m = spots_m(room, 2)
    door_m = room.door(outside_m=1.5)
    visitor, chair = carry(Person.at(1, door_m, t_s=10), chair_m, moved_m)
    return Scenario(room, [visitor.walk(door_m)], chairs=[chair])


def visit(room):
    """Seconds from an entry to presence, and from the exit to its end."""
    scenario = visiting(room)
    played = list(play(scenario, scenario.people[0].end_s + 30))
    inside_s, present_s = [e.t_s for e, truth in played if truth], [e.t_s for e, _ in played if e.presence]
    return present_s[0] - inside_s[0], present_s[-1] - inside_s[-1]


def false_alarms(room, hours):
    """In an empty room that drifts; and the seconds in which an entry after that is reported."""
    visitor = Person.at(1, room.door(outside_m=1.5), t_s=3600 * hours).walk(*spots_m(room, 1)).stand(3)
    alarms, was_present, entered_s = 0, False, math.inf
    for estimate, truth in play(Scenario(room, [visitor], drift=Drift()), visitor.end_s):
        entered_s = min(entered_s, estimate.t_s) if truth else entered_s
        if estimate.presence and estimate.t_s >= visitor.start_s:
            return alarms, max(estimate.t_s - entered_s, 0)
        alarms, was_present = alarms + bool(estimate.presence and not was_present), estimate.presence
    return alarms, math.inf


class Night(NamedTuple):
    presence_held: bool
    sleeper_placed: bool  # a target within 1.2 m in nine rounds of ten
    chair_dropped: bool  # a count of 1 in nine rounds of ten, from two minutes on
    off_after_s: float


def two_sleepers(room, hours):
    """Two lie down. One gets up, moves a chair and leaves. Also gives the other's bed, and when they wake."""
    bed_m, sofa_m, chair_m, moved_m = spots_m(room, 4)
    door_m = room.door(outside_m=1.5)
    guest, chair = carry(Person.at(2, door_m, t_s=12).walk(sofa_m).stand(1).lie(25), chair_m, moved_m)
    guest = guest.walk(door_m)
    sleeper = Person.at(1, door_m, t_s=8).walk(bed_m).stand(1).lie(guest.end_s + 3600 * hours)
    wakes_s, sleeper = sleeper.end_s - 3, sleeper.walk(door_m)
    return Scenario(room, [sleeper, guest], chairs=[chair], drift=Drift()), bed_m, wakes_s


def night(room, hours):
    """The estimator restarts halfway through the sleep."""
    scenario, bed_m, wakes_s = two_sleepers(room, hours)
    sleeper, guest = scenario.people
    calibration = calibrated(scenario)
    estimator, restart_s = make_estimator(SETTINGS, calibration), (guest.end_s + wakes_s) / 2
    held, placed, alone, inside_s, present_s = True, [], [], 0.0, 0.0
    for round_, truth in scenario.rounds(sleeper.end_s + 30):
        if round_.t_s > restart_s:
            estimator, restart_s = (
                make_estimator(SETTINGS, replace(calibration, drift=estimator.drift())),
                math.inf,
            )
        estimator.take(round_)
        estimate = estimator.solve()
        inside_s, present_s = (
            round_.t_s if truth else inside_s,
            round_.t_s if estimate.presence else present_s,
        )
        held &= estimate.presence is not False or not guest.end_s < round_.t_s < wakes_s
        if guest.end_s + 120 < round_.t_s < wakes_s:
            placed.append(any(math.dist((t.x_m, t.y_m), bed_m) < 1.2 for t in estimate.targets))
            alone.append(estimate.count == 1)
    return Night(held, np.mean(placed) > 0.9, np.mean(alone) > 0.9, present_s - inside_s)


def starts(room):
    """Whether "nobody" is never said, at a start with someone standing or lying, and at restarts."""
    (spot_m,), calibration = spots_m(room, 1), calibrated(Scenario(room))
    people = [Person.at(1, spot_m).stand(60)], [Person.at(1, spot_m, t_s=-10).lie(90)]
    sound = [
        all(e.presence is not False for e, _ in play(Scenario(room, each), 30, calibration))
        for each in people
    ]
    estimator, restart_s, denied = make_estimator(SETTINGS, calibration), 8.0, False
    for round_, _ in Scenario(room, random_walkers(room, 1, 40, seed=room.seed)).rounds(40):
        if round_.t_s > restart_s:
            estimator, restart_s = (
                make_estimator(SETTINGS, replace(calibration, drift=estimator.drift())),
                restart_s + 6,
            )
        estimator.take(round_)
        denied |= estimator.solve().presence is False and round_.t_s > 8
    return (*sound, not denied)


def spots_m(room, count):
    """Well inside the room, and apart."""
    rng = np.random.default_rng(room.seed)
    while True:
        spots = rng.uniform(*room.bounds_m + np.array([[0.9], [-0.9]]), (count, 2))
        if pdist(spots).min(initial=9) > 1.3:
            return [tuple(spot) for spot in spots.tolist()]


def carry(person, from_m, to_m):
    person = person.walk((from_m[0] + 0.4, from_m[1])).stand(1)
    moved = person.walk((to_m[0] + 0.4, to_m[1]))
    return moved.stand(1), Chair(from_m, to_m, person.end_s, moved.end_s - person.end_s)


def rooms(surroundings, count=20):
    return [random_room(FIRST_SEED + index, 24, surroundings) for index in range(count)]
