"""Breathing and lone CSI links: on real recordings, on stories composed of them, and in the simulator."""

from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.outputs.payloads import positions
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_daemon.tracking.rhythm import SAMPLE_S, SAMPLES, find_rhythm
from dfl_drivers.rounds import Round
from tests.support.esp32_csi import board_site

SITE = board_site()
TIMES_S = np.arange(SAMPLES) * SAMPLE_S


def calibrated(site, rounds):
    capture = Capture(Mesh.of(site))
    for round_ in rounds:
        capture.add(round_)
    return Calibration(capture.finish(0.0))


def told(site, calibration, rounds):
    pipeline = Pipeline(site, calibration)
    return [positions(site, pipeline.step(round_)) for round_ in rounds]


def during(lines, key, start_s, end_s=np.inf):
    return {line.get(key) for line in lines if start_s <= line["t"] < end_s}


@cache
def take(data, name):
    with open_recording([data / "esp32-room" / f"{name}.csv"], SITE) as recording:
        return list(recording.rounds())


def bedroom(data, *takes):
    rounds = [replace(each, t_s=(n + 1) / 10) for n, each in enumerate(chain(*takes))]
    return told(SITE, calibrated(SITE, take(data, "vacio_01")[:300]), rounds)


@given(st.floats(6, 28), st.integers(0, 1000))
def test_a_rhythm_is_found_through_noise_drift_and_gaps(per_min, seed):
    rng = np.random.default_rng(seed)
    series_db = np.sin(2 * np.pi * (per_min / 60 * TIMES_S + rng.random((1, 6, 1)))) / 4
    series_db += rng.normal(0, 0.05, series_db.shape) + rng.normal(0, 0.05, (6, 1)) * TIMES_S
    series_db[..., rng.random(SAMPLES) < 0.1] = np.nan
    clarity, period_s = find_rhythm(series_db)
    assert clarity > 0.8
    assert 60 / period_s == pytest.approx(per_min, rel=0.06)


@pytest.mark.parametrize(("name", "rates"), [("resp_6rpm", {6}), ("resp_12rpm", {9, 10})])
def test_a_real_sleeper_is_found_with_a_stale_baseline(data, name, rates):
    lines = bedroom(data, take(data, name))
    assert during(lines, "presence", 30) == {True}
    assert set() < during(lines, "breathing_rate", 0) - {None} <= rates


def test_finding_a_sleeper_is_no_motion(data):
    assert True not in during(bedroom(data, take(data, "resp_12rpm")), "motion", 0)


@pytest.mark.parametrize("name", ["vacio_02", "vacio_03", "resp_vacio"])
def test_real_bursts_of_interference_are_nobody(data, name):
    assert during(bedroom(data, take(data, name)), "presence", 3) == {False}


def test_a_real_walker_has_no_rate(data):
    lines = bedroom(data, take(data, "mov_02"))
    assert (during(lines, "presence", 2), during(lines, "breathing_rate", 0)) == ({True}, {None})


def test_a_sleeper_who_leaves_a_room_with_a_stale_baseline_is_let_go(data):
    empty = take(data, "resp_vacio")
    lines = bedroom(data, take(data, "resp_12rpm"), take(data, "mov_01")[:50], *[empty, empty[::-1]] * 3)
    assert during(lines, "presence", 30, 65) == {True}
    assert during(lines, "breathing_rate", 63) == {None}
    assert during(lines, "presence", 360) == {False}


def test_links_that_wander_hold_nobody(data):
    """Ten minutes of one smooth pattern that walks at random, far above the noise."""
    rng, still = np.random.default_rng(0), take(data, "resp_vacio")[200]
    pattern = np.sin(np.arange(len(still.channels)) / 9)
    walk_db = rng.normal(0, 0.02, 6000).cumsum()[:, None, None] * pattern + still.level_db
    walk_db += rng.normal(0, 0.1, walk_db.shape)
    rounds = [Round(0.0, still.channels, level_db.astype(np.float32)) for level_db in walk_db]
    assert True not in during(bedroom(data, rounds), "presence", 0)


def simulated(room, people, seconds, **options):
    empty, full = (CsiScenario(Scenario(room, each), **options) for each in ((), people))
    calibration = calibrated(site := empty.config(), (round_ for round_, _ in empty.rounds(15)))
    return told(site, calibration, (round_ for round_, _ in full.rounds(seconds)))


@pytest.mark.parametrize("nodes", [3, 6])
def test_intel_cards_find_a_simulated_sleeper_at_a_first_start(nodes):
    room = random_room(2, nodes=nodes)
    room = replace(room, surroundings=replace(room.surroundings, flutter=0.0))
    sleeper = Person.at(1, tuple(room.nodes_m.mean(axis=0)), -10).lie(500)
    lines = simulated(room, [sleeper], 36, packet_hz=10)
    chest_m = sleeper.body(np.arange(0, 240, 0.1)).top_m
    true_per_min = (np.abs(np.fft.rfft(chest_m - chest_m.mean())).argmax()) / 4
    assert during(lines, "presence", 31) == {True}
    assert lines[-1]["breathing_rate"] == pytest.approx(true_per_min, abs=1)


def test_slow_senders_that_take_turns_show_a_walker():
    room = random_room(2, nodes=3)
    lines = simulated(room, random_walkers(room, 1, 20, start_s=10, seed=1), 30, packet_hz=2)
    assert during(lines, "presence", 4, 10) == {False}
    assert during(lines, "presence", 13) == {True}
    assert np.mean([bool(line["motion"]) for line in lines if line["t"] > 13]) > 0.9
