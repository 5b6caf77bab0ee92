"""The simulator's bytes and files, read back by the real drivers."""

import csv
import tomllib

import numpy as np
import pytest

from dfl_daemon.simulation import logs, wire
from dfl_daemon.simulation.faults import Dead, Jammed
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import laboratory
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.config import Config
from dfl_daemon.sources.files import open_recording
from dfl_daemon.sources.live import make_decoder

ROOM = laboratory()
WALKER = Person.at(1, ROOM.door(), t_s=1).walk((2, 1), ROOM.door(2), speed_m_s=1.5)


def site(scenario, format):
    return Config.model_validate(tomllib.loads(scenario.site_toml(format)))


def decoded(scenario, format, **options):
    decoder = make_decoder(site(scenario, format))
    return [r for chunk in wire.packets(scenario, format, 6, **options) for r in decoder.feed(*chunk)]


def assert_same(rounds, scenario, offset_s=0.0):
    """All but the first few rounds, in which a driver finds its feet."""
    expected = [round for round, _ in scenario.rounds(6)]
    assert len(rounds) >= len(expected) - 1
    for ours in expected[3:-1]:
        theirs = min(rounds, key=lambda round: abs(round.t_s + offset_s - ours.t_s))
        assert theirs.t_s + offset_s == pytest.approx(ours.t_s, abs=0.002)
        np.testing.assert_array_equal(theirs.level_db, ours.level_db)


@pytest.mark.parametrize("format", ["tinyos", "bare", "multispin"])
def test_packets_decode_to_the_scenarios_rounds(format):
    scenario = Scenario(ROOM, [WALKER], faults=[Dead(5)])
    assert_same(decoded(scenario, format), scenario)


def test_a_hopping_ring_keeps_each_reading_on_its_own_channel():
    scenario = Scenario(ROOM, channels=4)
    rounds = decoded(scenario, "multispin")[2:]
    assert rounds[0].channels == ("11", "16", "21", "26")
    theirs, ours = ([r.level_db for r in run] for run in (rounds, (r for r, _ in scenario.rounds(6))))
    assert np.abs(np.nanmean(theirs, axis=0) - np.nanmean(ours, axis=0)).mean() < 0.1


def test_a_format_refuses_more_channels_than_it_carries():
    with pytest.raises(ValueError, match="tinyos carries 1"):
        wire.packets(Scenario(ROOM, channels=2), "tinyos")


def test_motes_can_repeat_their_last_reading_of_a_dead_node():
    scenario = Scenario(ROOM, faults=[Dead(5, start_s=2)])
    late = [report for report in wire.reports(scenario, 6, repeats=True) if report.t_s > 3]
    assert {report.slot for report in late} == set(range(20)) - {4}
    assert len({report.heard_dbm[4] for report in late if report.slot == 0}) == 1  # NaNs would differ


def test_a_jammed_ring_sends_nothing():
    times_s = np.array(
        [c.t_s for c in wire.packets(Scenario(ROOM, faults=[Jammed(start_s=2, end_s=4)]), seconds=6)]
    )
    assert np.diff(times_s).max() == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(
    ("format", "write", "channels"),
    [("packet-csv", logs.write_packet_csv, 1), ("link-table", logs.write_link_table, 3)],
)
def test_logs_read_back_as_the_scenarios_rounds(tmp_path, format, write, channels):
    scenario = Scenario(ROOM, [WALKER], channels)
    first_s = write(tmp_path / "log", scenario, 6)
    with open_recording([tmp_path / "log"], site(scenario, format)) as recording:
        assert_same(list(recording.rounds()), scenario, first_s)
        assert not any(recording.skipped.values())


@pytest.mark.parametrize("people", [[WALKER], [WALKER, Person.at(2, (5, 3)).stand(9)]])
def test_truth_follows_the_walker_and_marks_the_exit(tmp_path, people):
    logs.write_truth(tmp_path / "truth.csv", Scenario(ROOM, people), 6, start_s=0.5)
    rows = list(csv.DictReader((tmp_path / "truth.csv").read_text().splitlines()))
    *inside, left = (row for row in rows if row.get("person", "1") == "1")
    assert len(inside) > 10
    assert left["x"] == left["y"] == ""
    for row in inside:
        spot = WALKER.position(float(row["t"]) + 0.5)
        assert (float(row["x"]), float(row["y"])) == pytest.approx(spot, abs=0.001)
