"""Boards on pseudo-terminals, the real daemon and a real broker; and several receivers' files."""

import json
import os
import pty
import time
from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.mqtt.home_assistant import announcement
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.config import load_config
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon, dfl, write_site
from tests.support.esp32_csi import address, room_lines


def test_occupancy_follows_real_lines_on_a_serial_port(data, tmp_path):
    room, (board, port) = data / "esp32-room", pty.openpty()

    def play(name, topic, text):
        for line in (room / name).read_bytes().splitlines(keepends=True)[:2000]:
            os.write(board, line)
            time.sleep(0.009)
            if (messages := seen.on(topic)) and messages[-1].text == text:
                return
        pytest.fail(f"{topic} never was {text}")

    with Broker(tmp_path) as broker, Subscriber(broker.port) as seen, open(board), open(port):  # noqa: PTH123
        source = f'format = "esp32-csi"\nlinks = [{{tx = 1, rx = 2, port = "{os.ttyname(port)}"}}]'
        site_file = write_site(tmp_path, [(0, 0), (3, 0)], source, f"[mqtt]\nport = {broker.port}")
        dfl("calibrate", "-c", site_file, "--from", room / "vacio_01.csv", "--until", 30)
        with Daemon(site_file):
            play("vacio_02.csv", "occupancy", "OFF")
            assert "ON" not in [message.text for message in seen.on("occupancy")]
            play("mov_01.csv", "motion", "ON")
            seen.wait_state("breathing_rate", "None")
            seen.wait_state("sensing", "offline")


def replayed_walk(folder, nodes, senders):
    """From a log for each receiver, each begun at another moment. Gives the lines and the walker."""
    room, receivers = random_room(2, nodes=nodes), [rx for rx in range(1, nodes + 1) if rx not in senders]
    links = [f'{{tx = {tx}, rx = {rx}, address = "{address(tx)}"}}' for rx in receivers for tx in senders]
    site_file = write_site(folder, room.nodes_m, f'format = "esp32-csi"\nlinks = [{", ".join(links)}]')

    def logs(scenario, seconds):
        turns = (lines for _, lines in room_lines(scenario, receivers, seconds, senders=senders))
        for rx, lines in zip(receivers, zip(*turns, strict=True), strict=True):
            (path := folder / f"{rx}.txt").write_bytes(b"".join(lines[rx:]))
            yield path

    dfl("calibrate", "-c", site_file, *(arg for path in logs(Scenario(room), 6) for arg in ("--from", path)))
    walk = Scenario(room, walkers := random_walkers(room, 1, 35, start_s=3, seed=1))
    lines = map(json.loads, dfl("replay", "-c", site_file, *logs(walk, 25)).stdout.splitlines())
    return [line for line in lines if line["t"] > 7], walkers[0]


def test_one_sender_and_four_receivers_show_a_simulated_walker(tmp_path):
    lines, _ = replayed_walk(tmp_path, 5, senders=[1])
    assert {line["presence"] for line in lines} == {True}


def test_links_that_cross_place_a_simulated_walker(tmp_path):
    lines, walker = replayed_walk(tmp_path, 12, senders=[1, 4, 7, 10])
    placed = [line for line in lines if line["targets"]]
    spots_m = np.array([walker.position(line["t"]) for line in placed])
    found_m = [(line["targets"][0]["x"], line["targets"][0]["y"]) for line in placed]
    error_m, guess_m = (np.linalg.norm(spots_m - each, axis=1).mean() for each in (found_m, spots_m.mean(0)))
    assert len(placed) > 0.8 * len(lines)
    assert error_m < guess_m  # that of the middle of the walk


def test_the_sample_site_has_a_breathing_rate_that_is_off_by_default():
    site = load_config(Path(__file__).parents[2] / "config" / "esp32-csi.toml")
    entity = json.loads(announcement(site)[0].payload)["components"]["breathing_rate"]
    assert (entity["enabled_by_default"], entity["state_topic"]) == (False, "dfl/bedroom/breathing_rate")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", r"esp32-csi needs a \[\[source.links\]\]"),
        (
            "links = [{tx = 1, rx = 2, prot = 'a'}]",
            r"\[source\] links #1 prot: unknown key; did you mean port",
        ),
        ("links = [{tx = 1, rx = 2, port = 'a'}, {tx = 1, rx = 3, port = 'a'}]", "the same port"),
        ("links = [{tx = 1, rx = 2}, {tx = 3, rx = 2}]", "sender's own address"),
    ],
)
def test_mistakes_in_the_links_are_named(tmp_path, keys, message):
    with pytest.raises(ConfigError, match=message):
        load_config(write_site(tmp_path, [(0, 0), (3, 0), (0, 3)], f'format = "esp32-csi"\n{keys}'))
