"""The parts of the presence model, each by itself."""

import ast
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon import parameters as p
from dfl_daemon.reconstruction.person import DEVIATION, PersonModel
from dfl_daemon.reconstruction.window import Window
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.grid import Grid
from dfl_daemon.tracking import states
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.likelihood import Scene
from dfl_daemon.tracking.manager import TrackManager
from dfl_daemon.tracking.particles import PARTICLES, Particles
from dfl_daemon.tracking.states import GONE, LYING, MOVING, STANDING, THING
from dfl_daemon.tracking.track import Reading, Track
from tests.support import stories

BASELINE = stories.calibrated(Scenario(outdoor(1))).baseline
WALKS, STANDS, NOTHING = (Reading(body, 0.02, motion, 0.05) for body, motion in ((1, 1), (1, 0), (0, 0)))


def test_there_are_at_most_fifty_parameters_and_each_has_its_reason():
    source = Path(p.__file__).read_text()
    numbers = [
        node for node in ast.parse(source).body if isinstance(getattr(node, "value", 0), ast.Constant)
    ][1:]
    assert 0 < len(numbers) <= 50
    assert all("  # " in source.splitlines()[node.lineno - 1] for node in numbers)
    assert set(p.FITTED) <= {node.targets[0].id for node in numbers}


@given(st.floats(1e-3, 100), st.floats(0, 50))
def test_transitions_conserve_probability_and_only_movers_go(dt_s, to_way_in_m):
    table = states.transitions(dt_s, to_way_in_m)
    assert table.sum(axis=1) == pytest.approx(1) and (table >= 0).all()
    assert not table[[STANDING, LYING, THING], GONE].any() and not table[:THING, THING].any()
    assert 0 < table[MOVING, GONE] <= states.transitions(dt_s, 0)[MOVING, GONE]


@given(st.lists(st.lists(st.floats(-1e3, 1e3), min_size=5, max_size=5), max_size=5))
def test_a_track_stays_a_distribution(rounds):
    track = Track(None, states.of(moving=1, thing=1, gone=1))
    for nats in rounds:
        track.weigh(nats)
    assert track.states.sum() == pytest.approx(1)
    assert 0 < track.person <= track.existence + 1e-9 < 1 + 1e-9


class Room:
    """A track manager that is fed readings by hand. Its way in is at x = 0."""

    def __init__(self):
        self.manager = TrackManager(lambda spot_m: spot_m[0])
        self.manager.unseen = 0.0

    def birth(self, x_m, stirred=True):
        points_m = np.tile([x_m, 0.0], (PARTICLES, 1))
        track = Track(Particles(points_m, np.array([[0, 0], [9, 9]]), np.random.default_rng(0)))
        self.manager.give_birth(track, stirred)
        return track

    def run(self, seconds, readings):
        bodies, movers = (
            sum(getattr(each, name) for each in readings.values()) for name in ("body", "motion")
        )
        for _ in range(round(seconds / 0.2)):
            for track, reading in readings.items():
                track.reading = reading
            self.manager.update(Scene(0.2, 4.0 * movers, p.POWER * np.array([bodies, movers])))


def test_a_walker_is_counted_sooner_at_a_way_in_and_a_still_shape_not_at_all():
    def seconds_until_counted(x_m, reading):
        room = Room()
        track = room.birth(x_m, stirred=reading.motion > 0)
        for step in range(1, 11):
            room.run(0.2, {track: reading})
            if track.counted:
                return 0.2 * step
        return math.inf

    assert seconds_until_counted(0, WALKS) < seconds_until_counted(4, WALKS) <= 1
    assert seconds_until_counted(0, STANDS) == math.inf


def test_the_person_goes_with_the_motion_and_leaves_a_thing_behind():
    room = Room()
    first = room.birth(4)
    room.run(3, {first: WALKS})
    offshoot = room.birth(4.7)
    room.run(4, {first: Reading(0.6, 0.02, 0, 0.05), offshoot: WALKS})
    assert room.manager.people == [offshoot] and offshoot.id == 1
    assert first.states[THING] > 0.5


def test_two_who_both_walk_are_two():
    room = Room()
    first = room.birth(3)
    room.run(3, {first: WALKS})
    second = room.birth(4.5)
    room.run(4, {first: WALKS, second: WALKS})
    assert [track.id for track in room.manager.people] == [1, 2]


def test_someone_who_fades_has_more_likely_left_by_a_way_in():
    def gone(x_m):
        room = Room()
        track = room.birth(x_m)
        room.run(3, {track: WALKS})
        room.run(0.6, {track: NOTHING})
        return track.states[GONE]

    assert gone(0) > 5 * gone(4)


@given(st.integers(0, 999))
def test_signatures_are_told_apart_beside_a_passer_by_and_lost_readings(seed):
    rng, shape = np.random.default_rng(seed), BASELINE.level_db.shape
    stays, goes, passes = rng.normal(0, 2, (3, *shape)) * (rng.random((3, *shape)) < 0.3)
    change_db = np.where(rng.random(shape) < 0.2, np.nan, stays + passes)
    shares, heard = Background(BASELINE, Window(BASELINE), None).shares([stays, goes], change_db)
    assert shares[0] > p.HOLDS and shares[1] < 0.4
    assert heard == pytest.approx(0.8, abs=0.2)


def test_a_jump_of_the_empty_level_is_no_motion():
    window = Window(BASELINE)
    background, change_db = Background(BASELINE, window, None), np.full_like(BASELINE.level_db, -3)
    for t_s in (0, 0.2, 0.4):
        window.take(t_s, change_db)
    background.absorb(change_db)
    window.take(0.6, change_db - background.offset_db)
    assert np.nanmax(np.abs(window.step())) < 1e-4


def test_peoples_powers_add_and_the_problem_makes_that_a_sum_of_columns():
    grid = Grid.around(BASELINE.mesh.nodes_m, 0.3)
    model, window, cells = PersonModel(BASELINE, grid), Window(BASELINE), [50, 170, 333]
    window.take(0, np.zeros_like(BASELINE.level_db))
    views = window.views()._replace(deviation=np.log1p(model.reach(cells).sum(axis=0))[None] / 2)
    task = model.problem(views, cells).tasks[DEVIATION]
    assert task.y == pytest.approx(p.DEVIATION * task.basis.atoms[cells].sum(axis=0), rel=1e-3)
