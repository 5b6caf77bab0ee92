"""Last byte of a round to a Mosquitto subscriber, and the daemon's CPU and memory. Simulated, two people.

Needs Mosquitto, and Linux for the memory figure. From the checkout: python -m benchmarks.latency
"""

import argparse
import re
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.simulation.wire import Chunk, packets
from dfl_daemon.site.config import load_config
from dfl_daemon.sources.live import make_decoder
from tests.support.rig import Rig

WARM_UP_S = 4.0
SIDE_M = 6.0


def zone_tables(count: int) -> str:
    """Squares that tile the room."""
    across = int(np.ceil(np.sqrt(count)))
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    polygons = [((corners + divmod(index, across)) * SIDE_M / across).tolist() for index in range(count)]
    return "".join(f'[[zones]]\nid = "z{index}"\npolygon = {p}\n' for index, p in enumerate(polygons))


def measure(folder: Path, nodes: int, zones: int, seconds: float) -> str:
    room = random_room(1, nodes, OUTDOORS, (SIDE_M, SIDE_M))
    scenario = Scenario(room, random_walkers(room, 2, seconds + 2 * WARM_UP_S), seed=2)
    chunks = list(packets(scenario, seconds=seconds + WARM_UP_S))
    with Rig(folder, room) as rig:
        rig.gateway.silence()
        rig.configure(more=zone_tables(zones))
        rig.calibrate()
        daemon = psutil.Process(rig.start().process.pid)
        rig.seen.wait_state("status", "online")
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

        warm = sum(chunk.t_s < WARM_UP_S for chunk in chunks)
        play(chunks[:warm], closes[:warm])
        cpu_s = sum(daemon.cpu_times()[:2])
        written_s = np.array(play(chunks[warm:], closes[warm:]))
        cpu_s = sum(daemon.cpu_times()[:2]) - cpu_s
        peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[0])
        skipped = rig.daemon.status()["health"]["counters"]["skipped_solves"]
        # A message's `t` is when the daemon read the last byte, so its rounds are matched by their spacing.
        lines = [m for m in rig.seen.on("positions") if m.json["presence"] is not None]
    read_s, got_s = np.array([(message.json["t"], message.monotonic_s) for message in lines]).T
    read_s += written_s[-1] - read_s[-1]
    answer = np.searchsorted(read_s, written_s - scenario.round_s / 2)  # the next one, if it was skipped
    latency_ms = 1000 * (got_s[answer] - written_s)
    median_ms, p99_ms = np.percentile(latency_ms, [50, 99])
    return (
        f"{nodes:5} {zones:5} {len(written_s):6} {skipped:7} {median_ms:9.1f} {p99_ms:6.1f} "
        f"{100 * cpu_s / seconds:5.1f} {peak_kb / 1024:7.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[10, 24, 28])
    parser.add_argument("--zones", type=int, nargs="+", default=[0])
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    print("nodes zones rounds skipped median_ms p99_ms cpu_% peak_MB")
    for nodes in args.nodes:
        for zones in args.zones:
            with tempfile.TemporaryDirectory() as folder:
                print(measure(Path(folder), nodes, zones, args.seconds), flush=True)


if __name__ == "__main__":
    main()
