"""Who is there, through gaps, faults and changes of the room. Rates are over simulated rooms."""

from dataclasses import replace

import numpy as np
import pytest

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.faults import Dead, Drift
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, laboratory, outdoor, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import Door, Wall
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.site.zone_settings import Zone
from dfl_daemon.tracking.estimate import Disturbance
from dfl_daemon.tracking.estimator import make_estimator
from tests.support import stories
from tests.support.recordings import estimates

ROOMS = [random_room(seed, 20) for seed in range(400, 404)] + [random_room(404, 20, OUTDOORS)]


def rounds_of(scenario, seconds):
    return [round_ for round_, _ in scenario.rounds(seconds)]


def played(scenario, rounds, calibration=None, **settings):
    calibration = calibration or stories.calibrated(scenario)
    return list(estimates(ReconstructionSettings(**settings), calibration, rounds))


def between(found, start_s, end_s=np.inf):
    return {each.presence for each in found if start_s < each.t_s < end_s}


def comes_in(room):
    return Person.at(1, room.door(outside_m=1.5), t_s=3).walk(*stories.spots_m(room, 1))


def rate(story):
    return np.mean([story(room) for room in ROOMS])


def test_someone_who_keeps_still_through_drift_leaves_no_ghost():
    def story(room):
        person = comes_in(room).stand(400).walk(room.door(outside_m=1.5))
        scenario = Scenario(room, [person], drift=Drift(node_db=3), slot_s=0.02)
        found = played(scenario, rounds_of(scenario, person.end_s + 20))
        return (between(found, 12, 400), between(found, person.end_s + 5)) == ({True}, {False})

    assert rate(story) >= 0.8


def test_whoever_leaves_in_a_gap_is_gone_and_whoever_stays_is_still_there():
    def story(room):
        found = []
        for seconds in (14, 60):
            person = comes_in(room)
            scenario = Scenario(room, [person.stand(seconds + 7 - person.end_s)])
            rounds = [round_ for round_ in rounds_of(scenario, 35) if not 20 < round_.t_s < 23]
            found.append(played(scenario, rounds))
        gone, stays = found
        return (
            True not in between(gone, 23) and between(gone, 28) == {False} and False not in between(stays, 12)
        )

    assert rate(story) == 1


def test_no_start_in_an_occupied_room_says_nobody():
    assert np.all([stories.starts(room) for room in ROOMS[:3]])


def test_nodes_that_drifted_while_dfl_was_down_are_nobody_and_hide_nobody():
    def count(room, *people):
        scenario = Scenario(room, people, drift=Drift(node_db=2.5))
        return played(scenario, [round_ for round_, _ in scenario.rounds(5, 10_000)])[-1].count

    assert rate(lambda room: count(room) == 0) == 1
    assert rate(lambda room: count(room, Person.at(1, *stories.spots_m(room, 1), 9990).stand(60)) == 1) >= 0.6


def test_a_baseline_with_someone_in_it_mends_when_they_walk_away():
    def story(room):
        person = Person.at(1, *stories.spots_m(room, 1)).stand(40).walk(room.door(outside_m=1.5))
        scenario = Scenario(room, [person])
        rounds, capture = rounds_of(scenario, person.end_s + 20), Capture(Mesh.of(scenario.config()))
        for round_ in rounds[: round(30 / scenario.round_s)]:
            capture.add(round_)
        found = played(scenario, rounds[capture.rounds :], Calibration(capture.finish(0, force=True)))
        return True in between(found, 40, person.end_s) and between(found, person.end_s + 5) == {False}

    assert rate(story) >= 0.8


@pytest.mark.parametrize("kind", ["all_links", "sender", "receiver", "pair"])
def test_a_disturbance_is_reported_and_is_neither_presence_nor_motion(kind):
    scenario, rng = Scenario(laboratory(1)), np.random.default_rng(0)
    senders, receivers = Mesh.of(scenario.config()).links.T
    rounds = rounds_of(scenario, 40)
    for round_ in rounds[25:]:
        level_db = round_.level_db[:, 0]
        if kind == "all_links":
            level_db += 2
        elif kind == "sender":
            level_db[senders == 4] -= 5
        elif kind == "receiver":
            level_db[receivers == 4] += rng.exponential(5, 19) * (round_.t_s % 10 > 7)
        else:
            level_db[np.isin(senders, (4, 12)) & np.isin(receivers, (4, 12))] += 6 * np.sin(2 * round_.t_s)
    found = [each for each in played(scenario, rounds) if each.t_s > 3]
    assert {(each.presence, each.motion, each.node_faults) for each in found} == {(False, False, ())}
    nodes = {"all_links": (), "pair": (5, 13)}.get(kind, (5,))
    assert found[-1].disturbances == (Disturbance(kind, nodes),)


def test_an_undisturbed_room_and_a_visit_report_no_disturbance():
    room = ROOMS[0]
    scenario = Scenario(room, random_walkers(room, 1, 10, start_s=10))
    assert not any(each.disturbances for each in played(scenario, rounds_of(scenario, 40)))


def test_where_lost_nodes_could_hide_someone_there_is_no_nobody():
    room = laboratory(3)
    corner = [slot + 1 for slot, (x_m, _) in enumerate(room.nodes_m) if x_m <= 1]
    scenario = Scenario(room, faults=[Dead(node, start_s=5, end_s=20) for node in corner])
    found = played(scenario, rounds_of(scenario, 30))
    assert [between(found, *span) for span in ((3, 5), (9, 20), (25, 30))] == [{False}, {None}, {False}]


def test_with_someone_in_sight_only_the_zone_that_could_hide_another_is_unknown():
    room = laboratory(3)
    faults = [Dead(slot + 1, start_s=8) for slot, (x_m, _) in enumerate(room.nodes_m) if x_m <= 1]
    scenario = Scenario(room, [Person.at(1, (5, 1)).stand(30)], faults=faults)
    zones = [
        Zone(id=name, polygon=[(x_m, 2.2), (x_m + 1, 2.2), (x_m + 1, 3.4), (x_m, 3.4)])
        for name, x_m in (("west", 0.4), ("east", 4.5))
    ]
    pipeline = Pipeline(scenario.config().model_copy(update={"zones": zones}), stories.calibrated(scenario))
    *_, last = map(pipeline.step, rounds_of(scenario, 20))
    assert (last.site.occupancy, last.zones["west"].occupancy, last.zones["east"].occupancy) == (
        True,
        None,
        False,
    )


def test_a_ring_that_has_slowed_still_shows_motion_and_then_nobody():
    room = ROOMS[0]
    scenario = Scenario(room, random_walkers(room, 1, 40, start_s=20))
    every = round(2.5 / scenario.round_s)
    found = played(scenario, rounds_of(scenario, 100)[::every])
    assert between(found, 12, 20) == between(found, 85) == {False}
    assert np.mean([each.motion is True for each in found if 27 < each.t_s < 58]) >= 0.8


def test_the_cell_size_changes_the_image_and_nothing_else():
    scenario = Scenario(ROOMS[0], random_walkers(ROOMS[0], 2, 8))
    fine, coarse = (played(scenario, rounds_of(scenario, 8), cell_m=cell_m) for cell_m in (None, 0.5))
    assert [each.targets for each in fine] == [each.targets for each in coarse]
    assert len(coarse[-1].image) < len(fine[-1].image) / 9


@pytest.mark.parametrize("solver", ["laplace", "mbcs"])
def test_the_image_and_the_probability_are_those_of_the_people_there(solver):
    spots_m = np.array([(1.9, 4.1), (4.3, 1.9)])
    scenario = Scenario(outdoor(1), [Person.at(n, spot_m).stand(9) for n, spot_m in enumerate(spots_m)])
    estimator = make_estimator(ReconstructionSettings(solver=solver), stories.calibrated(scenario))
    for round_ in rounds_of(scenario, 5):
        estimator.take(round_)
        last = estimator.solve()
    near = np.linalg.norm(estimator.grid.centres_m[:, None] - spots_m, axis=2) < 0.5
    assert (last.image @ near / last.image.sum()).tolist() == pytest.approx([0.5, 0.5], abs=0.2)
    assert all(0.9 < target.probability < 1 for target in last.targets)


def test_no_track_passes_through_a_wall():
    room = outdoor(1)
    scenario = Scenario(room, [Person.at(1, (1, 3)).walk((5, 3))])

    def ids(*doors):
        floor = Floor(walls=[Wall(points=((3, 0), (3, 6)))], doors=doors)
        estimator, sides = make_estimator(stories.SETTINGS, stories.calibrated(scenario), floor), {}
        for round_ in rounds_of(scenario, 5):
            estimator.take(round_)
            for target in estimator.solve().targets:
                sides.setdefault(target.id, set()).add(target.x_m > 3)
        return list(sides.values())

    assert ids(Door(at=(3, 3))) == [{False, True}]
    assert {False, True} not in ids()


def test_someone_who_lies_down_by_a_wall_without_a_door_has_not_left():
    def story(room):
        (left_m, bottom_m), (right_m, top_m) = room.bounds_m.tolist()
        door_m, middle_m = (left_m, bottom_m + 2), (left_m + right_m) / 2
        boundary = (left_m, bottom_m), (right_m, bottom_m), (right_m, top_m), (left_m, top_m)
        person = Person.at(1, (left_m - 1, door_m[1]), t_s=3).walk(
            (middle_m, door_m[1]), (right_m - 0.6, top_m - 1)
        )
        scenario = Scenario(room, [person.stand(1).lie(40)])
        estimator = make_estimator(
            stories.SETTINGS, stories.calibrated(scenario), Floor(boundary, doors=[Door(at=door_m)])
        )
        found = []
        for round_ in rounds_of(scenario, 40):
            estimator.take(round_)
            found.append(estimator.solve())
        return between(found, 7) == {True}

    assert rate(story) >= 0.8


def test_a_restart_keeps_things_as_things():
    room = ROOMS[-1]
    scenario = stories.visiting(room)
    calibration, end_s = stories.calibrated(scenario), scenario.people[0].end_s
    estimator, rounds = make_estimator(stories.SETTINGS, calibration), rounds_of(scenario, end_s + 20)
    for round_ in (round_ for round_ in rounds if round_.t_s < end_s + 10):
        estimator.take(round_)
        estimator.solve()
    later = [round_ for round_ in rounds if round_.t_s >= end_s + 10]
    found = played(scenario, later, replace(calibration, drift=estimator.drift()))
    assert between(found, 0) == {None, False} and found[-1].presence is False
