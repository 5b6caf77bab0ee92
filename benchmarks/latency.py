"""Last byte of a round to a Mosquitto subscriber, and the daemon's CPU and memory. Simulated.

Two people walk. Unless zones or maps are asked for, each ring is also measured idle, with nobody there.

Needs Mosquitto, and Linux for the memory figure. From the checkout: python -m benchmarks.latency

What zones and open maps add: python -m benchmarks.latency --zones 0 256 --maps 0 20
A map here is a client that asks for frames as the page does. It draws nothing, as if on another machine.
"""

import argparse
import itertools
import json
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timed_site import peak_mb
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.simulation.wire import Chunk, packets
from dfl_daemon.site.config import load_config
from dfl_daemon.sources.live import make_decoder
from tests.support.programs import free_port
from tests.support.rig import Rig

WARM_UP_S, SETTLING_S = 4.0, 15.0  # the second is for an empty room
SIDE_M = 6.0


@dataclass(frozen=True)
class Result:
    rounds: int
    skipped: int
    median_ms: float
    p99_ms: float
    cpu_percent: float
    peak_mb: float
    frames: int  # the fewest that any map got, the warm-up included


def watch(port: int) -> int:
    """Follows the map until the daemon ends, and counts the frames that held people."""
    numbers, query = set(), ""
    with closing(HTTPConnection("127.0.0.1", port)) as connection, suppress(OSError, HTTPException):
        while True:
            connection.request("GET", f"/api/frame{query}")
            frame = json.load(connection.getresponse())
            query = f"?after={frame['number']}"
            if frame["targets"]:
                numbers.add(frame["number"])
    return len(numbers)


def watch_many(port: int, maps: int) -> int:
    with ThreadPoolExecutor(maps) as threads:
        return min(threads.map(watch, [port] * maps))


def zone_tables(count: int, side_m: float = SIDE_M) -> str:
    """Squares that tile the room."""
    across = int(np.ceil(np.sqrt(count)))
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    polygons = [((corners + divmod(index, across)) * side_m / across).tolist() for index in range(count)]
    return "".join(f'[[zones]]\nid = "z{index}"\npolygon = {p}\n' for index, p in enumerate(polygons))


def measure(folder: Path, nodes: int, people: int, zones: int, maps: int, seconds: float) -> Result:
    room = random_room(1, nodes, OUTDOORS, (SIDE_M, SIDE_M))
    warm_up_s = WARM_UP_S if people else SETTLING_S
    scenario = Scenario(room, random_walkers(room, people, seconds + 2 * warm_up_s) if people else (), seed=2)
    chunks = list(packets(scenario, seconds=seconds + warm_up_s))
    port = free_port()
    # The maps have a process of their own, so that they do not hold up the subscriber's clock.
    viewers = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with viewers, Rig(folder, room) as rig:
        rig.gateway.silence()
        rig.configure(more=zone_tables(zones) + (f"[web]\nport = {port}\n" if maps else ""))
        rig.calibrate()
        daemon = psutil.Process(rig.start().process.pid)
        rig.seen.wait_state("status", "online")
        if maps:
            rig.daemon.wait_log("map served")
            viewers.submit(int).result()  # it has started
            frames = viewers.submit(watch_many, port, maps)
        decoder = make_decoder(load_config(rig.site_file))
        closes = [bool(decoder.feed(chunk.t_s, chunk.data)) for chunk in chunks]

        def play(part: list[Chunk], closing: list[bool]) -> list[float]:
            """When each round's last packet was written."""
            zero_s, written_s = time.monotonic() - part[0].t_s, []
            for chunk, last in zip(part, closing, strict=True):
                time.sleep(max(0, zero_s + chunk.t_s - time.monotonic()))
                if last:
                    written_s.append(time.monotonic())
                rig.gateway.play([chunk])
                rig.gateway.wait()
            return written_s

        warm = sum(chunk.t_s < warm_up_s for chunk in chunks)
        play(chunks[:warm], closes[:warm])
        cpu_s = sum(daemon.cpu_times()[:2])
        written_s = np.array(play(chunks[warm:], closes[warm:]))
        cpu_s = sum(daemon.cpu_times()[:2]) - cpu_s
        memory_mb = peak_mb(daemon.pid)
        skipped = rig.daemon.status()["health"]["counters"]["skipped_solves"]
        # A message's `t` is when the daemon read the last byte, so its rounds are matched by their spacing.
        lines = [m for m in rig.seen.on("positions") if m.json["presence"] is not None]
    read_s, got_s = np.array([(message.json["t"], message.monotonic_s) for message in lines]).T
    read_s += written_s[-1] - read_s[-1]
    answer = np.searchsorted(read_s, written_s - scenario.round_s / 2)  # the next one, if it was skipped
    latency_ms = 1000 * (got_s[answer] - written_s)
    median_ms, p99_ms = np.percentile(latency_ms, [50, 99])
    usage = 100 * cpu_s / seconds, memory_mb
    return Result(len(written_s), skipped, median_ms, p99_ms, *usage, frames.result() if maps else 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10, 24, 28])
    parser.add_argument("--zones", type=int, nargs="+", default=[0])
    parser.add_argument("--maps", type=int, nargs="+", default=[0])
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    crowds = [2, 0] if args.zones == args.maps == [0] else [2]
    print("nodes people zones maps rounds skipped frames median_ms added_ms p99_ms cpu_% peak_MB")
    for nodes in args.nodes:
        first = None  # `added_ms` is the median's rise over this row's
        for people, zones, maps in itertools.product(crowds, args.zones, args.maps):
            with tempfile.TemporaryDirectory() as folder:
                row = measure(Path(folder), nodes, people, zones, maps, args.seconds)
            first = first or row
            print(
                f"{nodes:5} {people:6} {zones:5} {maps:4} {row.rounds:6} {row.skipped:7} {row.frames:6} "
                f"{row.median_ms:9.1f} {row.median_ms - first.median_ms:8.1f} {row.p99_ms:6.1f} "
                f"{row.cpu_percent:5.2f} {row.peak_mb:7.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
