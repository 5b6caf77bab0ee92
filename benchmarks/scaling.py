"""A round's CPU time and the memory, against nodes, cells, channels, people and zones. Simulated.

python -m benchmarks.scaling [--plots FOLDER]
"""

import json
import pickle
import subprocess
import sys
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import NullLocator

from benchmarks.latency import zone_tables
from benchmarks.papers import report, takes
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.walkers import random_walkers
from dfl_daemon.site.config import Config

SEED = 23  # of scenes that no setting was chosen on
ROUNDS, EMPTY_ROUNDS = 100, 30
SWEEPS = {
    "nodes": (10, 24, 64, 128),
    "cells": (400, 1600, 6400, 14_400),
    "channels": (1, 4, 16, 64),
    "people": (0, 2, 5, 10, 20),
    "zones": (0, 4, 32, 256),
}


@dataclass(frozen=True)
class Site:
    """The defaults are the usual size."""

    nodes: int = 24
    cells: int = 1600
    channels: int = 1
    people: int = 2
    zones: int = 4
    side_m: float = 6.0
    round_s: float | None = 0.2  # None is the pace of a real ring
    standing: bool = False  # from before the start, so that a search must find them


LARGE = Site(nodes=100, cells=10_000, people=10, side_m=15.0)


class Result(NamedTuple):
    start_s: float
    cpu_ms: list[float]
    tracks: list[int]
    cells: int
    peak_mb: float

    def row(self):
        times_ms = (f"{ms:.1f}" for ms in np.percentile(self.cpu_ms, [50, 99, 100]))
        return [*times_ms, f"{self.peak_mb:.0f}", f"{self.start_s:.1f}", f"{np.median(self.tracks):.0f}"]


COLUMNS = ["Median ms", "p99 ms", "Worst ms", "Peak MB", "Start (s)", "Tracks"]


@cache
def simulated(nodes, channels, people, side_m, round_s, standing):
    room = random_room(SEED, nodes, OUTDOORS, (side_m, side_m))
    empty = Scenario(room, channels=channels, slot_s=round_s and round_s / nodes / channels)
    baseline = takes.baseline_of(room.nodes_m, takes.rounds_of(empty, EMPTY_ROUNDS * empty.round_s))
    seconds = ROUNDS * empty.round_s
    walkers = random_walkers(room, people, seconds, seed=SEED) if people else ()
    if standing:
        walkers = [Person.at(each.id, each.position(seconds / 2)).stand(2 * seconds) for each in walkers]
    return empty, baseline, takes.rounds_of(replace(empty, people=walkers, seed=SEED), seconds)


def pickled(site):
    scenario, baseline, rounds = simulated(
        site.nodes, site.channels, site.people, site.side_m, site.round_s, site.standing
    )
    toml = scenario.site_toml("link-table") + zone_tables(site.zones, site.side_m)
    toml += f"[reconstruction]\ncell_m = {site.side_m / site.cells**0.5}"
    return pickle.dumps((Config.model_validate(tomllib.loads(toml)), Calibration(baseline), rounds))


@cache
def measure(site):
    with NamedTemporaryFile() as file:
        Path(file.name).write_bytes(pickled(site))
        printed = subprocess.check_output([sys.executable, "-m", "benchmarks.timed_site", file.name])
    result = Result(*json.loads(printed))
    assert result.cells == site.cells
    return result


def plot(sweeps, path):
    figure, panels = report.panels(2, len(sweeps), (2.6, 2.0))
    for (name, results), (time, memory) in zip(sweeps.items(), panels.T, strict=True):
        sizes = list(results)
        for label, percent in (("Median", 50), ("p99", 99)):
            time.plot(sizes, [np.percentile(r.cpu_ms, percent) for r in results.values()], "o-", label=label)
        memory.plot(sizes, [r.peak_mb for r in results.values()], "o-", color="C2", label="Peak memory")
        time.set(yscale="log", ylim=(0.1, 500), yticks=[1, 10, 100], yticklabels=["1", "10", "100"])
        memory.set(xlabel=name, ylim=(0, 1.1 * max(r.peak_mb for s in sweeps.values() for r in s.values())))
        for axes in (time, memory):
            axes.set_xscale("symlog" if 0 in sizes else "log")
            axes.set_xticks(sizes, map(str, sizes), fontsize=8)
            axes.set_xlim(0.8 * sizes[0] or -0.3, 1.3 * sizes[-1])
            axes.xaxis.set_minor_locator(NullLocator())
            axes.grid(alpha=0.3)
    panels[0, 0].set_ylabel("ms a round")
    panels[1, 0].set_ylabel("MB")
    report.save(figure, path)


def main():
    parser = report.parser(__doc__)
    parser.set_defaults(plots=Path("build/bench"))
    plots = parser.parse_args().plots
    large = {
        "A round each 0.2 s": LARGE,
        "At the serial line's pace": replace(LARGE, round_s=None),
        "Standing there at the start": replace(LARGE, standing=True),
    }
    rows = {name: measure(site).row() for name, site in large.items()}
    report.table("100 nodes, 10,000 cells, 10 people", COLUMNS, rows)
    sweeps = {name: {n: measure(Site(**{name: n})) for n in sizes} for name, sizes in SWEEPS.items()}
    rows = {f"{name}: {n:,}": r.row() for name, results in sweeps.items() for n, r in results.items()}
    report.table("The usual site, but for", COLUMNS, rows)
    plot(sweeps, plots / "scaling.png")


if __name__ == "__main__":
    main()
