"""Runs one pickled site through the pipeline, in a process that holds nothing else. `scaling.py` calls it."""

import json
import pickle
import re
import sys
import time
from pathlib import Path

from dfl_daemon.outputs.payloads import encode, positions
from dfl_daemon.pipeline import Pipeline


def peak_mb(pid="self"):
    """The most memory that a process has had resident. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def main():
    config, calibration, rounds = pickle.loads(Path(sys.argv[1]).read_bytes())
    pipeline = Pipeline(config, calibration)
    start_s, cpu_ms, counts = time.process_time(), [], []
    for round_ in rounds:
        before_s = time.process_time()
        encode(positions(config, snapshot := pipeline.step(round_)))
        cpu_ms.append(1000 * (time.process_time() - before_s))
        counts.append(len(snapshot.estimate.targets))
    cells = len(pipeline.estimator.grid.centres_m)
    json.dump([start_s, cpu_ms, counts, cells, peak_mb()], sys.stdout)


if __name__ == "__main__":
    main()
