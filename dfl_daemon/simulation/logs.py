"""Writes a scenario as the text logs that `dfl replay` reads, and its truth.

A reader counts time from a log's first row, and so does the truth. Each writer returns the scenario's
time of that row.
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.simulation.scenario import Scenario, ticks
from dfl_daemon.simulation.wire import reports

NOT_HEARD = 127
NOON_MS = 12 * 3_600_000  # the time of day at which a scenario starts
TRUTH_STEP_S = 0.1


def write_packet_csv(path: Path, scenario: Scenario, seconds: float, start_s: float = 0.0) -> float:
    """A row for each packet: id, the readings in dBm, hour, minute, second and millisecond."""
    if scenario.channels > 1:
        raise ValueError(f"the scenario has {scenario.channels} channels, and packet-csv carries 1")

    def row(t_s: float, slot: int, heard_dbm: Floats) -> list[int]:
        second, millisecond = divmod(NOON_MS + round(1000 * t_s), 1000)
        return [
            slot + 1,
            *_whole(heard_dbm),
            second // 3600 % 24,
            second // 60 % 60,
            second % 60,
            millisecond,
        ]

    return _write(path, ((r.t_s, row(*r[:3])) for r in reports(scenario, seconds, start_s)), ",")


def write_link_table(path: Path, scenario: Scenario, seconds: float, start_s: float = 0.0) -> float:
    """A row for each round: every link on each channel, then the time in milliseconds."""
    rounds = (round_ for round_, _ in scenario.rounds(seconds, start_s))
    return _write(path, ((r.t_s, [*_whole(r.level_db.T), round(1000 * r.t_s)]) for r in rounds), " ")


def write_truth(path: Path, scenario: Scenario, seconds: float, start_s: float = 0.0) -> None:
    """`t,x,y` for a scenario with one person, and `t,x,y,person` for more. Give a log's own `start_s`.

    A row without x and y marks that the person has left the area.
    """
    named = len(scenario.people) > 1
    with path.open("w") as file:
        print("t,x,y,person" if named else "t,x,y", file=file)
        inside: set[int] = set()
        for t_s in ticks(TRUTH_STEP_S, seconds):
            truth = scenario.truth(start_s + t_s)
            for person in sorted(inside | truth.keys()):
                spot = [f"{axis:.3f}" for axis in truth[person]] if person in truth else ["", ""]
                print(f"{t_s:.1f}", *spot, *[person] * named, sep=",", file=file)
            inside = set(truth)


def _whole(level_dbm: Floats) -> list[int]:
    return list(np.nan_to_num(level_dbm, nan=NOT_HEARD).astype(int).ravel().tolist())


def _write(path: Path, rows: Iterable[tuple[float, list[int]]], separator: str) -> float:
    first_s = math.inf
    with path.open("w") as file:
        for t_s, cells in rows:
            first_s = min(first_s, t_s)
            print(separator.join(map(str, cells)), file=file)
    return first_s
