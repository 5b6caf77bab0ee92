import math

import numpy as np
import pytest

from dfl_daemon.simulation.csi import CsiScenario
from dfl_daemon.simulation.faults import Dead
from dfl_daemon.simulation.gateway import Loggers
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_drivers.intel5300 import RecordDecoder

ROOM = random_room(2, nodes=5)
EMPTY = CsiScenario(Scenario(ROOM))


def levels(rounds):
    return np.array([round.level_db for round in rounds])


def played(cards, seconds=3):
    return levels(round for round, _ in cards.rounds(seconds))


def test_rounds_have_a_row_for_each_of_the_sites_links():
    np.testing.assert_array_equal(Mesh.of(EMPTY.config()).links, EMPTY.slots)
    level_db = played(EMPTY)
    assert level_db.shape == (pytest.approx(30, abs=1), 10, 3 * 30 + 1)
    assert np.isnan(level_db).mean() < 0.02


def test_every_frame_is_one_that_a_card_in_monitor_mode_measures():
    frame = next(EMPTY.records(1)).data
    assert frame[7:19] == 2 * bytes.fromhex("0016ea123456")


def test_a_dead_card_empties_its_own_rows():
    cards = CsiScenario(Scenario(ROOM, faults=[Dead(2)]), links=[(3, 1), (2, 1), (1, 4), (3, 2)])
    assert np.isnan(played(cards)).all(axis=(0, 2)).tolist() == [False, True, False, True]


def test_the_cards_have_their_own_clocks_and_step_their_gain_but_the_power_holds(tmp_path):
    cards = CsiScenario(Scenario(ROOM), links=[(1, rx) for rx in (2, 3, 4, 5)])
    logs = [RecordDecoder().feed(path.read_bytes(), final=True) for path in cards.write_logs(tmp_path, 5)]
    assert np.diff(sorted(int(log.headers["timestamp_us"][0]) for log in logs)).min() > 1e6
    assert any(np.ptp(log.headers["agc_db"]) >= 3 for log in logs)
    assert max(log.rss_dbm().std() for log in logs) < 0.7


def test_saved_logs_align_by_their_frames_and_give_the_same_levels(tmp_path):
    with open_recording(EMPTY.write_logs(tmp_path, 3), EMPTY.config()) as recording:
        saved_db = np.nanmean(levels(recording.rounds()), axis=0)
        assert not any(recording.skipped.values())
    assert np.abs(saved_db - np.nanmean(played(EMPTY), axis=0)).mean() < 0.05


def test_a_walker_stirs_the_subcarriers():
    walker = Person.at(1, (1, 1)).walk((4, 4))
    still, stirred = (
        np.nanstd(played(cards), axis=0).mean() for cards in (EMPTY, CsiScenario(Scenario(ROOM, [walker])))
    )
    assert stirred > 2.5 * still


def test_loggers_grow_the_same_files(tmp_path):
    (tmp_path / "live").mkdir()
    with Loggers(EMPTY.log_paths(tmp_path / "live")) as loggers:
        loggers.play(EMPTY.records(1), speed=math.inf)
        assert loggers.wait(30)
    for path in EMPTY.write_logs(tmp_path, 1):
        assert (tmp_path / "live" / path.name).read_bytes() == path.read_bytes()
