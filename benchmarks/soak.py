"""Seven simulated days through the real daemon, with random faults: `python -m benchmarks.soak`.

The daemon is a process of its own, on a pseudo-terminal and Mosquitto. Two things make it quick:

- The ring has 8 nodes and a round of 6 s, and each round's packets come in one write.
- The `time` of the daemon's reader, worker, keeper and calibrator is a shared counter. It moves on by a
  round as soon as the daemon has published the one before. The event loop and MQTT keep real time.

The rounds are replayed from pools that the simulator makes at the start. The first hour has each kind of
episode once; after it they come at random, about one an hour.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil

from dfl_daemon.errors import DflError
from dfl_daemon.service import client
from dfl_daemon.simulation.faults import Covered, Dead, Jammed
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, Room, perimeter
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import Chunk, packets
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import write_site
from tests.support.programs import wait_for
from tests.support.rig import DESK

NODES, ROUND_S = 8, 6.0
ROOM = Room("soak", perimeter(4, 4, np.arange(NODES) / NODES), OUTDOORS)
HOUR_S, DAY_S = 3600, 86_400
MAX_GROWTH = 0.05
EPISODES = [
    *("visit", "dead", "covered", "jammed", "silence", "noise", "unplugged"),
    *("broker_killed", "broker_frozen", "solver_error", "clock_jump", "reload", "calibrate"),
]


def run_daemon(site_file, clock, published, failing):
    """`dfl run`, on the shared clock, with a solver that fails on request."""
    from dfl_daemon import cli, pipeline
    from dfl_daemon.service import calibrator, daemon, keeper, worker
    from dfl_drivers.ports import inputs

    for module in (inputs, worker, keeper, calibrator):
        module.time = SimpleNamespace(monotonic=lambda: clock[0], time=lambda: clock[0] + clock[1])
    daemon.STALLED_S += 10 * ROUND_S  # the clock moves in steps
    publish, solve = daemon.Daemon._publish, pipeline.Pipeline.solve

    def publish_and_tell(self, report):
        publish(self, report)
        if report.of_round:
            published.release()

    def solve_or_fail(self):
        if failing.acquire(block=False):
            raise FloatingPointError("injected")
        return solve(self)

    daemon.Daemon._publish, pipeline.Pipeline.solve = publish_and_tell, solve_or_fail
    os.dup2(os.open(site_file.with_name("log"), os.O_WRONLY | os.O_CREAT), 2)
    sys.argv = ["dfl", "run", "--config", str(site_file)]
    cli.main()


def pool(rounds, *people, faults=()):
    scenario = Scenario(ROOM, people, faults=faults, slot_s=ROUND_S / NODES, seed=rounds)
    chunks = packets(scenario, seconds=rounds * ROUND_S)
    by_round = itertools.groupby(chunks, lambda chunk: np.ceil(chunk.t_s / ROUND_S - 1e-6))
    return itertools.cycle([b"".join(chunk.data for chunk in group) for _, group in by_round])


def visit(rng, stops):
    """In at the door, and out again, so slowly that a round sees a step of 0.6 m."""
    person = Person.at(1, ROOM.door()).walk(*rng.uniform(0.5, 3.5, (stops, 2)), ROOM.door(), speed_m_s=0.1)
    rounds = int(person.end_s / ROUND_S)
    return rounds, pool(rounds, person)


class Soak:
    def __init__(self, folder, broker, gateway, seed):
        self.broker, self.gateway, self.rng = broker, gateway, random.Random(seed)
        self.state_dir, self.counts = folder / "state", Counter()
        source = f'format = "tinyos"\nport = "{gateway.port}"\ntimeout_s = {1.5 * ROUND_S}'
        site_file = write_site(folder, ROOM.nodes_m, source, f"[mqtt]\nport = {broker.port}\n{DESK}")
        self.visits = [visit(np.random.default_rng([seed, stops]), stops) for stops in range(3, 23, 2)]
        self.pools = {
            "empty": pool(3000),
            "dead": pool(100, faults=[Dead(3)]),
            "covered": pool(101, faults=[Covered(5)]),
            "jammed": pool(102, faults=[Jammed(-58)]),
        }
        context = multiprocessing.get_context("spawn")
        self.clock = context.RawArray("d", [0.0, time.time()])
        self.published, self.failing = context.Semaphore(0), context.Semaphore(0)
        self.daemon = context.Process(
            target=run_daemon, args=(site_file, self.clock, self.published, self.failing), daemon=True
        )
        self.daemon.start()
        wait_for((self.state_dir / client.SOCKET_NAME).exists, "the daemon")

    def feed(self, name, rounds):
        for data in itertools.islice(self.pools[name], rounds):
            self.clock[0] += ROUND_S
            self.gateway._deliver(Chunk(0.0, data))
            if not self.published.acquire(timeout=0.25):  # a fault may hold a round back
                assert self.daemon.is_alive(), "the daemon has died"

    def lapse(self, rounds, noise=False):
        """No rounds come, and that must never read as an empty room."""
        for _ in range(rounds):
            self.clock[0] += ROUND_S
            self.gateway._deliver(Chunk(0.0, self.rng.randbytes(2000 * noise)))
            time.sleep(0.003)
        self.idle_until(lambda status: status["occupancy"] is None)

    def idle_until(self, condition):
        def met():
            self.clock[0] += 0.5
            return condition(self.status())

        wait_for(met, self.status)

    def episode(self, name, rounds):
        self.counts[name] += 1
        match name:
            case "visit":
                rounds, self.pools[name] = self.rng.choice(self.visits)
                self.feed(name, rounds // 2)
                self.counts["visits_seen"] += bool(self.status()["occupancy"])
                self.feed(name, rounds - rounds // 2)
            case "dead" | "covered" | "jammed":
                self.feed(name, rounds)
            case "silence" | "noise":
                self.lapse(rounds, name == "noise")
            case "unplugged":
                self.gateway.unplug()
                self.lapse(rounds)
                self.idle_until(lambda status: "port" in status["health"]["problems"])
                self.gateway.plug()
                self.idle_until(lambda status: "port" not in status["health"]["problems"])
            case "broker_killed":
                self.broker.kill()
                self.feed("empty", rounds)
                self.broker.start()
            case "broker_frozen":
                self.broker.process.send_signal(signal.SIGSTOP)
                self.feed("empty", rounds)
                self.broker.process.send_signal(signal.SIGCONT)
            case "solver_error":
                for _ in range(self.rng.choice([1, 4])):
                    self.failing.release()
            case "clock_jump":
                self.clock[1] += self.rng.uniform(-DAY_S, DAY_S)
            case "reload":
                os.kill(self.daemon.pid, signal.SIGHUP)
            case "calibrate":
                self.calibrate()

    def calibrate(self):
        with ThreadPoolExecutor(1) as thread, suppress(DflError):
            asked = thread.submit(client.ask, self.state_dir, "calibrate", delay=0, duration=240, force=True)
            while not asked.done():
                self.feed("empty", 1)
                time.sleep(0.01)
            asked.result()
            self.counts["calibrated"] += 1

    def status(self):
        return client.ask(self.state_dir, "status")

    def measure(self):
        process = psutil.Process(self.daemon.pid)
        rss_mb, cpu_s = process.memory_info().rss / 1e6, sum(process.cpu_times()[:2])
        print(
            f"day {self.clock[0] / DAY_S:4.2f}: {rss_mb:6.1f} MB, {process.num_fds()} files, "
            f"{process.num_threads()} threads, {cpu_s:4.0f} CPU-s",
            flush=True,
        )
        return rss_mb

    def run(self, days):
        """The memory after the first hour, and then every six hours."""
        self.feed("empty", 10)
        self.calibrate()
        for name in EPISODES:
            self.feed("empty", 15)
            self.episode(name, 15)
        self.feed("empty", max(0, round((HOUR_S - self.clock[0]) / ROUND_S)))
        memory_mb = [self.measure()]
        for end_s in np.linspace(0, days * DAY_S, max(1, round(4 * days)) + 1)[1:]:
            while self.clock[0] < end_s:
                name, before = self.rng.choice(EPISODES + 4 * ["visit"]), self.status()
                self.episode(name, self.rng.randint(10, 100))
                self.feed("empty", self.rng.randint(100, 1000))
                after = self.status()
                if not after["sensing"]:
                    self.counts[f"offline_after_{name}"] += 1
                if after["occupancy"] and not before["occupancy"]:
                    self.counts[f"ghost_after_{name}"] += 1
            memory_mb.append(self.measure())
        return memory_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--days", type=float, default=7)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)) as broker:
        with Gateway(Path(name, "port")) as gateway:
            soak = Soak(Path(name), broker, gateway, args.seed)
            memory_mb = soak.run(args.days)
            with Subscriber(broker.port) as seen:
                seen.wait_state("status", "online")
            counters = soak.status()["health"]["counters"]
            soak.daemon.terminate()
            soak.daemon.join()
        log = Path(name, "log").read_text()
    growth = max(memory_mb) / memory_mb[0] - 1
    surprises = log.count("Traceback") - log.count("FloatingPointError: injected")
    print(dict(soak.counts), counters, sep="\n")
    print(f"{log.count(chr(10))} lines of log, {surprises} errors that were not injected")
    print(f"Exit status {soak.daemon.exitcode}. Memory grew by at most {growth:.1%} after the first hour.")
    if surprises:
        print(log, file=sys.stderr)
    return int(growth >= MAX_GROWTH or surprises or soak.daemon.exitcode != 0)


if __name__ == "__main__":
    sys.exit(main())
