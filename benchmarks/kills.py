"""200 SIGKILLs during calibration, training and recording: `python -m benchmarks.kills`."""

import argparse
import tempfile
from pathlib import Path

from tests.support.kills import kill_many


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        outcomes = kill_many(Path(folder), args.kills, args.seed)
    for (name, stage, outcome), count in sorted(outcomes.items()):
        print(f"{count:4}  {name:10} {stage:24} {outcome}")
    print(f"{outcomes.total():4}  kills, and the state opened whole after each")


if __name__ == "__main__":
    main()
