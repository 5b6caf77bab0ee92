"""The parts of the presence model, each by itself."""

import ast
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dfl_daemon import parameters as p
from dfl_daemon.reconstruction.person import DEVIATION, PersonModel
from dfl_daemon.reconstruction.scatter import Effect, Look
from dfl_daemon.reconstruction.window import Window
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.grid import Grid
from dfl_daemon.tracking import states
from dfl_daemon.tracking.background import Background
from dfl_daemon.tracking.manager import TrackManager
from dfl_daemon.tracking.particles import PARTICLES, Particles
from dfl_daemon.tracking.states import GONE, LYING, MOVING, STANDING, THING
from dfl_daemon.tracking.track import Reading, Signature, Track
from tests.support import stories

BASELINE = stories.calibrated(Scenario(outdoor(1))).baseline
WALKS, STANDS, NOTHING = Reading(6), Reading(-6, 6, 3), Reading(-6, -6, -2)


def test_there_are_at_most_fifty_parameters_and_each_has_its_reason():
    source = Path(p.__file__).read_text()
    numbers = [
        node for node in ast.parse(source).body if isinstance(getattr(node, "value", 0), ast.Constant)
    ][1:]
    assert 0 < len(numbers) <= 50
    assert all("  # " in source.splitlines()[node.lineno - 1] for node in numbers)
    assert set(p.FITTED) <= {node.targets[0].id for node in numbers}


@given(st.floats(1e-3, 100), st.floats(0, 1))
def test_transitions_conserve_probability_and_only_movers_go(dt_s, near_way_in):
    table = states.transitions(dt_s, near_way_in)
    assert table.sum(axis=1) == pytest.approx(1) and (table >= 0).all()
    assert not table[[STANDING, LYING, THING], GONE].any() and not table[:THING, THING].any()
    assert 0 < table[MOVING, GONE] <= states.transitions(dt_s, 1)[MOVING, GONE]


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

    def birth(self, x_m, stray=False):
        points_m = np.tile([x_m, 0.0], (PARTICLES, 1))
        cloud = Particles(points_m, np.array([[0, 0], [9, 9]]), np.random.default_rng(0))
        track = Track(cloud, states.of(moving=0.2, gone=1))
        track.walked, track.stray = True, stray
        self.manager.give_birth(track)
        return track

    def run(self, seconds, readings):
        stir = 4.0 * sum(reading.moving > 0 for reading in readings.values())
        for _ in range(round(seconds / 0.2)):
            self.manager.predict(0.2)
            for track, reading in readings.items():
                track.reading = reading
            self.manager.update(0.2, stir, patient=False)


def test_only_motion_proves_a_newcomer():
    for reading, counted in ((WALKS, True), (STANDS, False)):
        room = Room()
        track = room.birth(0)
        room.run(2, {track: reading})
        assert track.counted == counted


def test_the_person_goes_with_the_motion_when_their_track_is_left_behind():
    room = Room()
    first = room.birth(4)
    room.run(3, {first: WALKS})
    offshoot = room.birth(4.7, stray=True)
    room.run(4, {first: STANDS, offshoot: WALKS})
    assert room.manager.people == [offshoot] and offshoot.id == 1


def test_two_who_have_both_walked_stay_two_when_one_stops():
    room = Room()
    first = room.birth(3)
    room.run(3, {first: WALKS})
    second = room.birth(4.5, stray=True)
    room.run(2, {first: WALKS, second: WALKS})
    room.run(60, {first: STANDS, second: WALKS})
    assert [track.id for track in room.manager.people] == [1, 2]
    assert first.moving < 0.01


def test_someone_who_fades_has_more_likely_left_by_a_way_in():
    def gone(x_m):
        room = Room()
        track = room.birth(x_m)
        room.run(3, {track: WALKS})
        room.run(0.6, {track: NOTHING})
        return track.states[GONE]

    assert gone(0) > 5 * gone(4)


def test_a_track_rests_where_it_stopped_while_its_other_cloud_is_drawn_away():
    room = Room()
    track = room.birth(4)
    room.run(2, {track: WALKS})
    room.run(2, {track: STANDS})
    track.walk.gather_at(np.array([7.0, 0.0]))
    room.run(1, {track: STANDS})
    assert track.position_m == pytest.approx([4, 0], abs=0.1)


@pytest.mark.parametrize(("nats", "rests_m"), [(1, 3.0), (6, 5.0)])
def test_a_track_that_went_on_for_little_beside_a_walker_returns_to_where_it_lingered(nats, rests_m):
    room = Room()
    first = room.birth(3)
    room.run(3, {first: WALKS})
    second = room.birth(7, stray=True)
    room.run(2, {first: WALKS, second: WALKS})
    room.run(1.4, {first: Reading(nats), second: WALKS})
    first.walk.gather_at(np.array([5.0, 0.0]))
    room.run(2, {first: Reading(nats), second: WALKS})
    room.run(2, {first: STANDS, second: STANDS})
    assert first.position_m == pytest.approx([rests_m, 0], abs=0.3)


@pytest.mark.parametrize(("to_m", "people"), [(1.5, 2), (0.3, 1)])
def test_a_newcomer_at_a_way_in_is_another_person_only_if_they_come_in(to_m, people):
    room = Room()
    first = room.birth(4)
    room.run(3, {first: WALKS})
    second = room.birth(0.2)
    room.run(0.6, {first: Reading(0.5), second: Reading(3)})
    second.walk.gather_at(np.array([to_m, 0.0]))
    room.run(3, {first: STANDS, second: WALKS})
    assert len(room.manager.people) == people and second.counted


@pytest.mark.parametrize(("share", "people"), [(0.9, 2), (0.2, 1)])
def test_motion_near_someone_at_rest_is_another_persons_only_if_their_signature_lasts(share, people):
    room = Room()
    first = room.birth(2.5)
    room.run(3, {first: WALKS})
    room.run(3, {first: STANDS})
    first.signature = Signature(np.zeros((1, 1)), first.position_m, first.states, 1.0)
    second = room.birth(0.3)
    room.run(0.6, {first: STANDS, second: WALKS})
    first.signature.share = share
    room.run(2, {first: STANDS, second: WALKS})
    assert len(room.manager.people) == people and second.counted


def test_a_sleeper_has_stayed_while_much_of_their_signature_or_a_leavers_shows():
    track = Room().birth(4)
    track.signature = signature = Signature(np.zeros((1, 1)), track.position_m, track.states)
    for share, inherited, stayed in ((0.5, 0, True), (0.2, 0, False), (0.2, 0.5, True)):
        signature.share, signature.inherited = share, inherited
        assert track.has_stayed == stayed


def drawn(rng, effect, shadow, noise_db2):
    """A change as the scatter's model has it."""
    spread = np.sqrt((noise_db2 + effect.power_db2) * p.TAILS / rng.chisquare(p.TAILS, len(noise_db2)))
    return effect.drop_db[:, None] * shadow + spread[:, None] * rng.standard_normal(shadow.shape)


@given(st.integers(0, 999))
def test_a_look_is_students_t_and_passes_over_lost_pairs(seed):
    rng = np.random.default_rng(seed)
    shadow, noise_db2 = -rng.uniform(0.5, 1.5, (40, 1)), rng.uniform(0.1, 1, 40)
    effects = Effect(*rng.uniform(0, 4, (2, 2, 40)))
    change = np.where(rng.random((40, 1)) < 0.2, np.nan, rng.normal(0, 3, (40, 1)))
    each = stats.t.logpdf(
        change.T, p.TAILS, effects.drop_db * shadow.T, np.sqrt(noise_db2 + effects.power_db2)
    )
    nats = Look(change, shadow, noise_db2).nats(effects)
    assert np.diff(nats) == pytest.approx(p.TEMPER * np.diff(np.nansum(each, axis=1)), abs=1e-3)


@given(st.integers(0, 999), st.floats(0.6, 1.7))
def test_a_looks_slopes_are_those_of_its_likelihood_and_find_the_gain(seed, gain):
    rng = np.random.default_rng(seed)
    shadow, noise_db2, effect = -np.ones((3000, 1)), np.full(3000, 0.2), Effect(*rng.uniform(0, 4, (2, 3000)))
    look = Look(drawn(rng, effect.louder(gain), shadow, noise_db2), shadow, noise_db2)
    more = Effect(effect.drop_db, 0 * effect.power_db2)
    for gradient, above, below in (
        (look.power_slopes(effect)[0], effect.louder(math.exp(1e-3)), effect.louder(math.exp(-1e-3))),
        (look.drop_slopes(effect, more.drop_db)[0], effect.plus(more, 1e-3), effect.plus(more, -1e-3)),
    ):
        slope = (look.nats(above) - look.nats(below)) / 2e-3 / p.TEMPER
        assert gradient.sum() == pytest.approx(slope, abs=0.1)
    assert look.gain(effect, 1) == pytest.approx(gain, rel=0.2)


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
