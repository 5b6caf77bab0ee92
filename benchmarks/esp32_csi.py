"""Times ESP32 CSI in CPU time: the parser beside csiread, and the whole daemon with eight live receivers.

python -m benchmarks.esp32_csi [--data FOLDER] [--seconds N]
"""

import argparse
import os
import pty
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import csiread
import psutil

from benchmarks.decoding import best_cpu_s
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_drivers.csi.logs import READ_BYTES
from dfl_drivers.esp32_csi import LineDecoder
from tests.support.broker import Broker
from tests.support.daemon import Daemon, dfl, write_site
from tests.support.esp32_csi import room_lines
from tests.support.recordings import DATA

RECEIVERS, PACKET_HZ = range(2, 10), 100
WARM_UP_S = 4


def parsing(path):
    def ours():
        decoder = LineDecoder()
        with path.open("rb") as file:
            batches = (decoder.feed(data) for data in iter(lambda: file.read(READ_BYTES), b""))
            return sum(len(records.csi()) for records in batches if len(records))

    def theirs():
        csiread.ESP32(str(path), if_report=False).read()

    ours_us, theirs_us = 1e6 * best_cpu_s(ours, theirs, repeats=9) / ours()
    print(f"{path.name}: {ours_us:.2f} us a line, csiread {theirs_us:.2f}: {theirs_us / ours_us:.1f} times")


def live(folder, walkers, seconds):
    room = random_room(1, nodes=len(RECEIVERS) + 1)
    with ExitStack() as stack:
        broker, ends = stack.enter_context(Broker(folder)), [pty.openpty() for _ in RECEIVERS]
        for descriptor in sum(ends, ()):
            stack.callback(os.close, descriptor)
        source = 'format = "esp32-csi"' + "".join(
            f'\n[[source.links]]\ntx = 1\nrx = {rx}\nport = "{os.ttyname(port)}"'
            for rx, (_, port) in zip(RECEIVERS, ends, strict=True)
        )
        site_file, logs = write_site(folder, room.nodes_m, source, f"[mqtt]\nport = {broker.port}"), []
        empty = [lines for _, lines in room_lines(Scenario(room), RECEIVERS, 6, PACKET_HZ)]
        for rx, lines in zip(RECEIVERS, zip(*empty, strict=True), strict=True):
            (path := folder / f"{rx}.txt").write_bytes(b"".join(lines))
            logs += ["--from", path]
        dfl("calibrate", "-c", site_file, *logs)
        scenario = Scenario(room, random_walkers(room, 1, seconds + 10, start_s=-3, seed=1)[:walkers])
        packets = list(room_lines(scenario, RECEIVERS, WARM_UP_S + seconds, PACKET_HZ))

        daemon = stack.enter_context(Daemon(site_file))
        process, start_s, used_s = psutil.Process(daemon.process.pid), time.monotonic(), []
        for t_s, lines in packets:
            time.sleep(max(0, start_s + t_s - time.monotonic()))
            for (board, _), line in zip(ends, lines, strict=True):
                os.write(board, line)
            if t_s >= WARM_UP_S and not used_s:
                used_s.append(sum(process.cpu_times()[:2]))
        share = (sum(process.cpu_times()[:2]) - used_s[0]) / seconds
        packets_hz = daemon.status()["health"]["packets_hz"]
        print(f"{walkers} walking: {share:.1%} of a core, at {packets_hz:.0f} packets a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seconds", type=float, default=35)
    args = parser.parse_args()
    for name in ("mov_01", "vacio_02", "resp_6rpm"):
        parsing(args.data / "esp32-room" / f"{name}.csv")
    for walkers in (0, 1) if args.seconds else ():
        with tempfile.TemporaryDirectory() as folder:
            live(Path(folder), walkers, args.seconds)


if __name__ == "__main__":
    main()
