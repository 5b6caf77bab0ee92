"""Real recordings, from the gateway's bytes to a subscriber."""

import csv
import itertools
import math
import time

import numpy as np

from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.wire import Chunk
from dfl_drivers.packets import tinyos
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon, write_site

PACKET_S = 0.009
STANDING_M = (2.7432, 2.7432)


def frames(path, nodes):
    rows = [row for row in csv.reader(path.read_text().splitlines()) if len(row) >= nodes + 4]
    encoded = [tinyos.encode(int(row[0]), int(row[0]), np.array(row[1 : nodes + 1], float)) for row in rows]
    return (Chunk(index * PACKET_S, data) for index, data in enumerate(itertools.cycle(encoded)))


def test_a_standing_person_reaches_the_subscriber(data, tmp_path):
    nodes_m = np.loadtxt(data / "field/nodes.csv", delimiter=",", skiprows=1)[:, 1:]
    with Broker(tmp_path) as broker, Subscriber(broker.port) as seen, Gateway(tmp_path / "port") as gateway:
        source = f'format = "tinyos"\nport = "{gateway.port}"'
        site_file = write_site(tmp_path, nodes_m, source, f"[mqtt]\nport = {broker.port}", first_id=0)
        gateway.play(frames(data / "field/empty.csv", len(nodes_m)))
        with Daemon(site_file) as daemon:
            seen.wait_state("status", "online")
            assert (seen.latest("sensing"), seen.latest("occupancy")) == ("offline", "None")
            assert "dfl calibrate" in daemon.log

            daemon.dfl("calibrate", "--delay", 0, "--duration", 8)
            decided = seen.wait_json("positions", lambda line: line["presence"] is not None).json
            seen.wait_json("positions", lambda line: line["t"] > decided["t"] + 2)
            assert not any(message.json["targets"] for message in seen.on("positions"))
            assert seen.latest("occupancy") == "OFF"

            gateway.play(frames(data / "field/s-9-9.csv", len(nodes_m)))
            switched_s = time.monotonic()
            found = seen.wait_json(
                "positions",
                lambda line: (
                    [math.dist((t["x"], t["y"]), STANDING_M) <= 0.3 for t in line["targets"]] == [True]
                ),
            )
            print(f"found after {found.monotonic_s - switched_s:.2f} s: {found.text}")
            assert found.monotonic_s - switched_s <= 5
            seen.wait_state("count", "1")

            assert daemon.stop() == 0
            seen.wait_state("status", "offline")
            assert (seen.latest("sensing"), seen.latest("occupancy")) == ("offline", "None")
