"""A real CSI log grows while the daemon follows it."""

import random
import signal
import threading
import time

from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon, dfl, write_site

RECORD_BYTES, RECORDS_PER_S = 395, 50


def test_occupancy_follows_a_log_that_grows_in_ragged_pieces(data, tmp_path):
    empty, occupied = ((data / "csi-room" / name).read_bytes() for name in ("A-0p.dat", "A-1p.dat"))
    log, someone_comes, stop = tmp_path / "csi.dat", threading.Event(), threading.Event()
    log.touch()

    def append():
        rng, source, at = random.Random(0), empty, 0
        with log.open("ab", buffering=0) as file:
            while not stop.is_set():
                if someone_comes.is_set() and source is empty:
                    file.write(source[at : at + -at % RECORD_BYTES])
                    source, at = occupied, 0
                size = rng.randrange(1, 4 * RECORD_BYTES)
                at += file.write(source[at : at + size])
                time.sleep(size / RECORD_BYTES / RECORDS_PER_S)

    with Broker(tmp_path) as broker, Subscriber(broker.port) as seen:
        source = f'format = "intel5300"\n[[source.links]]\ntx = 1\nrx = 2\nfile = "{log}"'
        site_file = write_site(tmp_path, [(0, 0), (3, 0)], source, f"[mqtt]\nport = {broker.port}")
        dfl("calibrate", "-c", site_file, "--from", data / "csi-room" / "A-0p.dat", "--until", 45)
        writer = threading.Thread(target=append)
        with Daemon(site_file) as daemon:
            writer.start()
            try:
                seen.wait_state("occupancy", "OFF")
                assert "ON" not in [message.text for message in seen.on("occupancy")]
                someone_comes.set()
                seen.wait_state("occupancy", "ON")
                assert seen.wait_json("positions", lambda payload: payload["motion"]).json["targets"] == []
            finally:
                stop.set()
                writer.join()

            # Other links between the same nodes are taken up, and then need a baseline of their own.
            site_file.write_text(site_file.read_text().replace("tx = 1\nrx = 2", "tx = 2\nrx = 1"))
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait_log("reloaded")
            assert daemon.status()["reload_problem"] is None
            seen.wait_json("health", lambda health: "links" in health["problems"].get("no_baseline", ""))
