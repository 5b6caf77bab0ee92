"""Short versions of the simulated stories in benchmarks/stories.py."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.faults import Covered, Dead, Drift, Moved, Turned
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import laboratory, outdoor, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimate import NodeFault
from dfl_daemon.tracking.estimator import make_estimator
from tests.support import stories

ROOM = outdoor(1)


def estimates(scenario, seconds, calibration=None, **settings):
    return [e for e, _ in stories.play(scenario, seconds, calibration, ReconstructionSettings(**settings))]


@pytest.mark.parametrize("solver", ["laplace", "mbcs"])
def test_four_people_on_crossing_paths(solver):
    settings = ReconstructionSettings(solver=solver)
    each = [stories.walk(outdoor(seed), 4, 20, settings=settings) for seed in range(3)]
    assert np.mean([figures.mean_m for figures in each]) <= 0.35
    assert np.mean([figures.count_right for figures in each]) >= 0.8


def test_two_who_cross_keep_their_ids_and_have_their_velocities():
    east = Person.at(1, (0.8, 2.6)).walk((5.2, 2.6))
    west = Person.at(2, (5.2, 3.4)).walk((0.8, 3.4))
    settled = [e for e in estimates(Scenario(ROOM, [east, west]), east.end_s) if e.t_s > 1.5]
    assert {e.count for e in settled} == {2}
    velocities = [[target.vx_mps for target in sorted(e.targets, key=lambda t: t.id)] for e in settled]
    assert sorted(np.mean(velocities, axis=0)) == pytest.approx([-0.8, 0.8], abs=0.2)


@pytest.mark.parametrize("solver", ["laplace", "mbcs"])
def test_people_who_stand_there_at_the_start_are_found_and_nobody_is_said_first(solver):
    spots_m = (1.93, 4.11), (4.27, 1.88)
    people = [Person.at(n, spot_m).stand(9) for n, spot_m in enumerate(spots_m)]
    found = estimates(Scenario(ROOM, people), 4, solver=solver)
    assert found[0].presence is None
    assert False not in [e.presence for e in found]
    assert np.allclose(sorted((t.x_m, t.y_m) for t in found[-1].targets), spots_m, atol=0.2)
    assert found[-1].motion is False


def test_positions_are_finer_than_the_grid():
    walker = Person.at(1, (1, 1.2)).walk((5, 4.6), speed_m_s=0.5)
    scenario, coarse = Scenario(ROOM, [walker]), ReconstructionSettings(cell_m=0.4)
    spots_m = [
        (e.targets[0].x_m, e.targets[0].y_m) for e, _ in stories.play(scenario, 10, None, coarse) if e.t_s > 1
    ]
    centres_m = Grid.around(ROOM.nodes_m, 0.4).centres_m
    snapped_m = centres_m[cdist(spots_m, centres_m).argmin(axis=1)]
    path_m = np.linspace((1, 1.2), (5, 4.6), 200)
    assert cdist(spots_m, path_m).min(axis=1).mean() < 0.8 * cdist(snapped_m, path_m).min(axis=1).mean()


def test_someone_who_stops_and_goes_on_stays_one_person():
    def ids(room):
        first_m, second_m, third_m = stories.spots_m(room, 3)
        person = Person.at(1, room.door(), t_s=3).walk(first_m).stand(5).walk(second_m).stand(4).walk(third_m)
        found = estimates(Scenario(room, [person.stand(6).walk(first_m)]), person.end_s + 9)
        return {target.id for each in found for target in each.targets}

    assert np.mean([ids(random_room(seed)) == {1} for seed in range(300, 306)]) >= 0.8


def test_someone_who_creeps_in_at_two_centimetres_a_second_trips_motion():
    creeper = Person.at(1, ROOM.door(2, outside_m=0.5), t_s=8).walk((2.5, 1.5), speed_m_s=0.02)
    found = estimates(Scenario(ROOM, [creeper]), creeper.end_s)
    assert any(each.motion for each in found)
    assert found[-1].count == 1


def test_packet_loss_and_dead_nodes_cost_less_than_half():
    sound = stories.walk(ROOM, 1, 30)
    lossy = stories.walk(ROOM, 1, 30, loss=0.3, faults=[Dead(3), Dead(14)])
    assert lossy.mean_m < 1.5 * sound.mean_m
    assert lossy.found > 0.98


def test_drift_raises_no_alarm_and_does_not_blind():
    alarms, entry_s = stories.false_alarms(random_room(1, 16), hours=0.2)
    assert alarms == 0
    assert entry_s <= 1


def test_visitors_who_move_a_chair_are_on_within_a_second_and_off_within_five():
    on_s, off_s = np.array([stories.visit(outdoor(seed)) for seed in range(6)]).T
    assert (on_s <= 1).all()
    assert np.mean((off_s > 0) & (off_s <= 5)) >= 0.8


def test_a_lone_sleeper_is_held_through_a_restart_and_goes_when_they_leave():
    def holds(room):
        door_m, (bed_m,) = room.door(outside_m=1.5), stories.spots_m(room, 1)
        sleeper = Person.at(1, door_m, t_s=4).walk(bed_m).stand(1).lie(60, turn_every_s=20).walk(door_m)
        scenario = Scenario(room, [sleeper])
        calibration = stories.calibrated(scenario)
        estimator, restart_s, counts = make_estimator(stories.SETTINGS, calibration), 40, {}
        for round_, _ in scenario.rounds(sleeper.end_s + 6):
            if round_.t_s > restart_s:
                calibration, restart_s = replace(calibration, drift=estimator.drift()), math.inf
                estimator = make_estimator(stories.SETTINGS, calibration)
            estimator.take(round_)
            counts[round_.t_s] = estimator.solve().count
        return {count for t_s, count in counts.items() if 20 < t_s < 65} <= {1, None} and counts[
            round_.t_s
        ] == 0

    assert np.mean([holds(random_room(seed)) for seed in range(8)]) >= 0.85


def test_someone_who_stays_is_not_learned_into_the_baseline():
    stayer = Person.at(1, ROOM.door(), t_s=6).walk((3.2, 2.4)).stand(600)
    found = estimates(Scenario(ROOM, [stayer], slot_s=0.03), 600)
    assert {e.count for e in found if e.t_s > 15} == {1}
    assert found[-1].image.max() > 0.9
    assert math.dist((found[-1].targets[0].x_m, found[-1].targets[0].y_m), (3.2, 2.4)) < 0.3


def test_clear_takes_a_ghost_for_furniture_and_a_walker_comes_back():
    walker, statue = Person.at(1, ROOM.door(), t_s=20).walk((2, 4)), Person.at(2, (4, 2)).stand(99)
    scenario = Scenario(ROOM, [walker, statue])
    estimator, counts = make_estimator(stories.SETTINGS, stories.calibrated(scenario)), {}
    for round_, _ in scenario.rounds(walker.end_s):
        if 3 <= round_.t_s < 3 + scenario.round_s:
            estimator.clear()
        estimator.take(round_)
        counts[int(round_.t_s)] = estimator.solve().count
    assert counts[2] == 1
    assert {counts[second] for second in range(3, 20)} == {0}
    assert counts[max(counts)] == 1


@pytest.mark.parametrize(
    ("fault", "kind"), [(Dead, "silent"), (Moved, "changed"), (Turned, "changed"), (Covered, "changed")]
)
def test_a_faulty_node_is_left_out_until_it_is_put_right(fault, kind):
    room = laboratory(2)
    found = estimates(Scenario(room, faults=[fault(4, start_s=8, end_s=60)]), 75)
    during = [e for e in found if 15 < e.t_s < 60]
    assert {e.node_faults for e in during} == {(NodeFault(4, kind),)}
    assert {e.presence for e in during} == {False}
    assert not during[-1].live_pairs[(Mesh.of(Scenario(room).config()).pairs == 3).any(axis=1)].any()
    assert (found[-1].node_faults, found[-1].presence) == ((), False)


def test_a_drifted_room_is_followed_and_only_a_far_gone_baseline_is_stale():
    def run(node_db, calibration=None):
        scenario = Scenario(ROOM, drift=Drift(node_db=node_db))
        calibration = calibration or stories.calibrated(scenario)
        estimator, found = make_estimator(stories.SETTINGS, calibration), []
        for round_, _ in scenario.rounds(30, 10_000):
            estimator.take(round_)
            found.append(estimator.solve())
        return replace(calibration, drift=estimator.drift()), found

    followed, found = run(2.5)
    assert not (found[-1].baseline_stale or any(e.presence for e in found))
    assert run(2.5, followed)[1][8].presence is False
    assert run(8)[1][-1].baseline_stale


def test_people_are_placed_from_csi_records():
    room = random_room(3, 16, size_m=(6, 5))
    spots_m = (1.5, 1.5), (4.5, 2), (2.5, 3.8)
    empty = CsiScenario(Scenario(room), packet_hz=10)
    capture = Capture(Mesh.of(empty.config()))
    for round_, _ in empty.rounds(4):
        capture.add(round_)
    score = Score(0.1)
    for seed in range(2):
        people = [Person.at(n, room.door(5 * n)).walk(spot_m).stand(9) for n, spot_m in enumerate(spots_m)]
        estimator = make_estimator(stories.SETTINGS, Calibration(capture.finish(0)))
        for round_, truth in CsiScenario(Scenario(room, people, seed=seed), packet_hz=10).rounds(9):
            estimator.take(round_)
            score.add(estimator.solve(), truth if round_.t_s > 7 else None)
    assert score.figures().found >= 0.6
    assert np.median(score.errors_m) < 0.5


@pytest.mark.parametrize("solver", ["laplace", "mbcs"])
def test_each_papers_own_method_finds_someone_standing(solver):
    scenario = Scenario(ROOM, [Person.at(1, (3.4, 2.2)).stand(9)])
    last = estimates(scenario, 1, solver=solver, method="paper")[-1]
    assert min(math.dist((t.x_m, t.y_m), (3.4, 2.2)) for t in last.targets) < 1
