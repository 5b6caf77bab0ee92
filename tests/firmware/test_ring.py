"""The flashed files as a ring, in virtual time. Any allocation in a step fails these tests."""

import subprocess
import sys

import numpy as np
import pytest

from dfl_drivers.packets.esp32_ring import Esp32RingDecoder
from tests.support.board_trials import END_S, FAULT_S, FAULTS, follow_a_walker
from tests.support.boards import KEY, OTHER_KEY, Bench, living_room


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def reports(run, from_s):
    data = b"".join(chunk.data for chunk in run.chunks[run.gateway] if chunk.t_s >= from_s)
    return Esp32RingDecoder([node.id for node in run.config.nodes]).feed(data)


@pytest.mark.parametrize("architecture", ["xtensawin", "rv32imc"])
def test_each_file_compiles_for_the_boards(bench, architecture):
    files = sorted((bench.folder / "board-0").glob("*.py"))
    for file in files:
        subprocess.run([sys.executable, "-m", "mpy_cross", f"-march={architecture}", file], check=True)
    assert [file.with_suffix(".mpy").read_bytes()[:1] for file in files] == [b"M"] * 6


@pytest.mark.parametrize("more", ["", "[firmware]\ngateway = 7", '[firmware]\ngateway = "separate"'])
def test_each_reading_lands_on_its_link_and_channel(tmp_path, more):
    bench = Bench(tmp_path, more=more)
    run = bench.run(10)
    rounds = [each for each in run.rounds if each.t_s > 2]
    assert run.rounds_hz(2, 10) >= 4 and {each.channels for each in rounds} == {("1", "6", "11")}
    room_db = np.nanmean([each.level_db for each, _ in bench.scenario().rounds(2)], axis=0)
    assert np.ptp(room_db, axis=1).mean() > 4  # so a wrong channel would show
    assert np.abs(np.nanmean([each.level_db for each in rounds], axis=0) - room_db).mean() < 0.3
    assert not [board for board, word in run.notes if word == "torn"]


@pytest.mark.parametrize("nodes", [2, 32])
def test_the_smallest_and_the_largest_ring(tmp_path, nodes):
    room = living_room(nodes=32)
    run = Bench(tmp_path, type(room)("part", room.nodes_m[:nodes], room.surroundings)).run(5)
    assert run.whole_after_s(0) < 3.5


@pytest.mark.parametrize("fault", FAULTS)
def test_it_is_whole_within_two_seconds(bench, fault):
    run, whole_s = fault(bench, seed=1)
    assert whole_s <= 2 and run.rounds_hz(FAULT_S + 2, END_S) >= 4
    assert run.share(FAULT_S + 2) > {"heavy_loss": 0.35, "dead_node": 0.75}.get(fault.__name__, 0.85)


def test_a_dead_nodes_last_level_is_not_repeated(bench):
    after = reports(bench.run(4, (2, "off", [5])), 2.2)
    assert len(after) > 200 and {readings[5] for _, readings, _ in after} == {0x7F}


def test_one_jammed_channel_leaves_the_others(bench):
    after = reports(bench.run(4, (0, "jammed", [1])), 2.5)
    assert {(slot, channel) for slot, _, channel in after if slot} == {
        (slot, channel) for slot in range(1, 12) for channel in (6, 11)
    }


def test_the_watchdog_restarts_a_stuck_node(bench):
    run = bench.run(8, (2, "stuck", [4]))
    assert len(run.notes[4, "start"]) == 2 and 3 < run.whole_after_s(2.3) + 0.3 < 5


def test_a_node_whose_receiver_has_hung_restarts_after_a_minute(tmp_path):
    run = Bench(tmp_path, living_room(nodes=4)).run(64, (2, "deaf", [2]))
    assert [len(run.notes[board, "start"]) for board in range(4)] == [1, 1, 2, 1]


def test_a_ruined_receive_buffer_costs_no_restart(bench):
    run = bench.run(4, (2, "tear", [0, 3]))
    assert [len(run.notes[0, word]) for word in ("torn", "start")] == [1, 1] and run.whole_after_s(2) < 1


@pytest.mark.parametrize("attack", ["replay", "forge"])
@pytest.mark.parametrize("restarts", [[], [0]])
def test_old_packets_cannot_stand_in_for_the_nodes(bench, attack, restarts):
    """The tape is of later passes than a restarted gateway has reached."""
    run = bench.run(9, (6, "off", list(range(1, 12))), (6, "on", restarts), (7, attack, [4, 6]))
    after = reports(run, 6.2)
    assert len(after) > 20 and {(slot, readings) for slot, readings, _ in after} == {(0, b"\x7f" * 12)}
    assert not [each for each in run.rounds if each.t_s > 6.5]


def test_a_replay_does_not_draw_the_ring_away(bench):
    assert bench.run(7, (4, "replay", [1, 4])).whole_after_s(5, share=0.8) < 1


@pytest.mark.parametrize("key", [KEY, OTHER_KEY])
def test_only_a_board_with_the_key_joins(bench, key):
    bench.add(5, place=5, site_key=key)
    slots = {slot for slot, _, _ in reports(bench.run(3, (0, "off", [5])), 0)}
    assert (5 in slots) == (key == KEY)


def test_a_replaced_gateway_takes_the_ring_over(bench):
    new = bench.add(0, place=0, is_on=False, flashed_unix_s=1.8e9 + 60)
    run = bench.run(6, (3, "off", [0]), (3, "on", [new]))
    run.gateway = new
    assert run.whole_after_s(3) < 2


def test_two_boards_with_one_id_give_no_readings(bench):
    bench.add(5, place=9)
    rounds = [each for each in bench.run(6).rounds if each.t_s > 2]
    heard = np.isfinite([each.level_db for each in rounds]).any(axis=(0, 2)).reshape(12, 11)
    assert heard.sum(axis=1).tolist() == [10] * 5 + [0] + [10] * 6


@pytest.mark.slow
def test_a_subscriber_follows_a_walker(tmp_path):
    rmse_m, found = follow_a_walker(tmp_path, living_room(), 15)
    assert rmse_m <= 0.5 and found >= 0.85
