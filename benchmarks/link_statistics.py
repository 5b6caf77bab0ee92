"""The simulator's link statistics beside those of real recordings.

    python -m benchmarks.link_statistics [--data DIR] [--rooms N]

Each recording is played again in the simulator: the same nodes, channels, round time and route, in
several random rooms. Both then go through the same statistics, and no estimator takes part.
"""

import argparse
from pathlib import Path

import numpy as np

from tests.support.link_statistics import EXCESS_M, SUITES, compare, compare_csi
from tests.support.recordings import DATA


def print_table(head, rows):
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(row), "|")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of real recordings")
    parser.add_argument("--rooms", type=int, default=5, help="simulated rooms for each recording")
    arguments = parser.parse_args()
    results = {name: compare(arguments.data, name, arguments.rooms) for name in SUITES}

    print("Each cell is real / simulated, in dB.\n")
    keys = [key for key, value in results["basement"][0].items() if np.isscalar(value)]
    rows = [
        [
            key,
            *(f"{real[key]:.2f} / {ours[key]:.2f}" if real[key] else "-" for real, ours in results.values()),
        ]
        for key in keys
    ]
    print_table(["Empty", *SUITES], rows)
    for name, (real, ours) in results.items():
        rows = [
            [key, *(f"{a:z.1f} / {b:z.1f}" for a, b in zip(real[key], ours[key], strict=True))]
            for key in real
            if key not in keys
        ]
        print_table([f"{SUITES[name][0]} ({name})", *(f"from {low} m" for low in EXCESS_M[:-1])], rows)
    real, ours = compare_csi(arguments.data, arguments.rooms)
    print_table(["One CSI link", "csi-room"], [[key, f"{real[key]:.2f} / {ours[key]:.2f}"] for key in real])


if __name__ == "__main__":
    main()
