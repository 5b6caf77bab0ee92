"""The ESP32 firmware under Linux MicroPython: its pace, its recovery, and a subscriber's error.

python -m benchmarks.firmware
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.board_trials import END_S, FAULT_S, FAULTS, follow_a_walker
from tests.support.boards import Bench, living_room


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30, help="runs of each fault")
    parser.add_argument("--rooms", type=int, default=5, help="each has a walk of 40 s, in real time")
    options = parser.parse_args()

    print("Nodes, time that the boards take, rounds a second, readings that arrive")
    for nodes, percent in [
        (8, 100),
        (12, 100),
        (16, 100),
        (24, 100),
        (32, 100),
        (12, 150),
        (12, 200),
        (12, 300),
    ]:
        with TemporaryDirectory() as folder:
            run = Bench(folder, living_room(nodes=nodes), time_percent=percent).run(20)
        print(
            f"{nodes:3} {percent:4}% {run.rounds_hz(FAULT_S, 20):5.2f} {run.share(FAULT_S):4.0%}", flush=True
        )

    print("\nFault, median and longest seconds until whole, and then the least rounds a second and readings")
    for fault in FAULTS:
        whole_s, rounds_hz, shares = [], [], []
        for seed in range(options.seeds):
            with TemporaryDirectory() as folder:
                run, after_s = fault(Bench(folder, living_room(seed)), seed)
            whole_s.append(after_s)
            rounds_hz.append(run.rounds_hz(FAULT_S + 2, END_S))
            shares.append(run.share(FAULT_S + 2))
        times = f"{np.median(whole_s):.2f} {max(whole_s):.2f}"
        print(f"{fault.__name__:24} {times} {min(rounds_hz):.2f} {min(shares):.0%}", flush=True)

    print("\nRoom, a subscriber's RMSE in metres, share of the walk with a position")
    for seed in range(options.rooms):
        with TemporaryDirectory() as folder:
            rmse_m, found = follow_a_walker(Path(folder), living_room(seed), 40, seed)
        print(f"{seed} {rmse_m:.2f} {found:.0%}", flush=True)


if __name__ == "__main__":
    main()
