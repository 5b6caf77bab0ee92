"""Many daemons on one machine and one Mosquitto, in real time. Simulated: 24 nodes and two people each.

python -m benchmarks.campus [--sites 20] [--seconds 30]
"""

import argparse
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.papers import report
from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Store
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon

WARM_UP_S = 4.0


class Site:
    def __init__(self, stack, folder, number, broker, seconds):
        room = random_room(number, 24, OUTDOORS)
        scenario = Scenario(room, random_walkers(room, 2, 2 * seconds, seed=number), seed=number)
        self.chunks, self.round_s = list(packets(scenario, seconds=seconds)), scenario.round_s
        folder.mkdir()
        self.gateway = stack.enter_context(Gateway(folder / "port"))
        toml = scenario.site_toml(port=str(self.gateway.port)).replace(
            "[site]", '[site]\nstate_dir = "state"'
        )
        (site_file := folder / "site.toml").write_text(f"{toml}[mqtt]\nport = {broker.port}\n")
        config = load_config(site_file)
        self.id, self.rounds = config.site.id, _rounds(config, self.chunks)
        capture = Capture(Mesh.of(config))
        for round_ in _rounds(config, packets(Scenario(room), seconds=20)):
            capture.add(round_)
        Store(config.site.state_dir).save_baseline(capture.finish(time.time()))
        self.daemon = stack.enter_context(Daemon(site_file))
        self.process = psutil.Process(self.daemon.process.pid)

    def play(self):
        self._zero_s = time.monotonic() - self.chunks[0].t_s
        self.gateway.play(self.chunks)

    def lateness_ms(self, seen):
        """From when each round was due on the line to its message. The player's own delay counts too."""
        due_s = self._zero_s + np.array([round_.t_s for round_ in self.rounds if round_.t_s > WARM_UP_S])
        messages = seen.on(f"{self.id}/positions")
        read_s, got_s = np.array([(message.json["t"], message.monotonic_s) for message in messages]).T
        read_s += (got_s - read_s).min()  # from the daemon's clock to ours
        answer = np.searchsorted(read_s, due_s - self.round_s / 2)
        return 1000 * (np.append(got_s, np.inf)[answer] - due_s)


def _rounds(config, chunks):
    decoder = make_decoder(config)
    return [round_ for chunk in chunks for round_ in decoder.feed(chunk.t_s, chunk.data)]


def measure(stack, folder, count, seconds):
    broker = stack.enter_context(Broker(folder))
    seen = stack.enter_context(Subscriber(broker.port, "dfl/", "dfl/+/positions"))
    sites = [Site(stack, folder / str(n), n, broker, seconds + WARM_UP_S) for n in range(count)]
    for site in sites:
        site.play()
        time.sleep(site.round_s / count)  # real rings are not in step
    time.sleep(WARM_UP_S)
    for site in sites:
        site.process.cpu_percent()
    for site in sites:
        site.gateway.wait()
    cpu_percent = sum(site.process.cpu_percent() for site in sites)
    memory_mb = sum(site.process.memory_full_info().pss for site in sites) / 1e6
    skipped = sum(site.daemon.status()["health"]["counters"]["skipped_solves"] for site in sites)
    late_ms = np.concatenate([site.lateness_ms(seen) for site in sites])
    times_ms = (f"{ms:.1f}" for ms in np.percentile(late_ms, [50, 99, 100], method="higher"))
    return [f"{len(late_ms):,}", str(skipped), *times_ms, f"{cpu_percent:.0f}", f"{memory_mb:,.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=30)
    args = parser.parse_args()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        row = measure(stack, Path(folder), args.sites, args.seconds)
    columns = ["Rounds", "Skipped", "Median ms", "p99 ms", "Worst ms", "% of a core", "MB (PSS)"]
    report.table("Sites", columns, {str(args.sites): row})


if __name__ == "__main__":
    main()
