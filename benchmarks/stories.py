"""Simulated stories that no public recording covers. The tests play short versions of them.

python -m benchmarks.stories [crowds losses visits restarts empty sleepers night]
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.papers import report
from dfl_daemon.simulation.faults import Dead
from dfl_daemon.simulation.rooms import INDOORS, OUTDOORS
from tests.support.stories import SURROUNDINGS, false_alarms, night, rooms, starts, visit, walk

EARLY_S = 2.0  # for which a visitor walks towards the nodes; presence before that is a false alarm


def crowds():
    setups = {
        "Outdoors, 1 channel": (OUTDOORS, {}),
        "Indoors, 1 channel": (INDOORS, {}),
        "Indoors, 1 channel, taught for 5 min": (INDOORS, {"taught_s": 300}),
        "Indoors, 4 channels": (INDOORS, {"channels": 4}),
    }
    rows = {}
    for name, (surroundings, conditions) in setups.items():
        rows[name] = []
        for people in (1, 3, 4):
            count = 20 if "channels" in conditions else 4
            each = [walk(room, people, 60, **conditions) for room in rooms(surroundings, count)]
            error_m, right, swaps = np.mean([(f.mean_m, f.count_right, f.id_swaps) for f in each], axis=0)
            rows[name].append(f"{error_m:.2f} ({right:.0%}, {swaps:.1f})")
    report.table("Mean error, m (count right, id swaps a minute)", ["1 walker", "3", "4"], rows)


def losses():
    rows = {}
    for name, surroundings in SURROUNDINGS.items():
        sound, lossy = (
            np.mean([walk(room, 1, 60, **conditions).mean_m for room in rooms(surroundings, 6)])
            for conditions in ({}, {"loss": 0.3, "faults": [Dead(3), Dead(14)]})
        )
        rows[name] = [f"{sound:.2f}", f"{lossy:.2f}", f"{lossy / sound - 1:+.0%}"]
    report.table("Mean error of one walker, m", ["Sound", "30% loss, two dead nodes", "Growth"], rows)


def visits():
    rows = {}
    for name, surroundings in SURROUNDINGS.items():
        on_s, off_s = np.array([visit(room) for room in rooms(surroundings, 20)]).T
        rows[name] = [
            f"{((on_s > -EARLY_S) & (on_s <= 1)).sum()}",
            f"{on_s.max():.1f}",
            f"{((off_s > -1) & (off_s <= 5)).sum()}",
            f"{(off_s < 29).sum()}",
        ]
    report.table(
        "20 visits that move a chair", ["On within 1 s", "Slowest, s", "Off within 5 s", "Off at all"], rows
    )


def restarts():
    rows = {
        name: [str(sum(each)) for each in zip(*map(starts, rooms(surroundings)), strict=True)]
        for name, surroundings in SURROUNDINGS.items()
    }
    report.table(
        '20 rooms that never say "nobody"', ["Start, standing", "Start, lying", "Six restarts, walking"], rows
    )


def empty():
    rows = {name: false_alarms(*rooms(each, 1), 24) for name, each in SURROUNDINGS.items()}
    rows = {name: [str(alarms), f"{entry_s:.1f}"] for name, (alarms, entry_s) in rows.items()}
    report.table("24 empty hours with drift", ["False alarms", "Entry after it, s"], rows)


def sleepers(hours=0.1, count=20):
    rows = {}
    for name, surroundings in SURROUNDINGS.items():
        each = np.array([night(room, hours) for room in rooms(surroundings, count)], float)
        held = np.column_stack([each[:, :3] > 0, (each[:, 3] > -1) & (each[:, 3] <= 5)])
        rows[name] = [str(n) for n in (*held.sum(axis=0), held.all(axis=1).sum())]
    columns = ["Presence held", "Sleeper placed", "Chair dropped", "Off within 5 s", "All four"]
    report.table(f"{count} rooms, {hours:g} h of sleep", columns, rows)


STORIES = {story.__name__: story for story in (crowds, losses, visits, restarts, empty, sleepers)}
STORIES["night"] = lambda: sleepers(hours=8, count=1)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stories", nargs="*", default=list(STORIES))
    with threadpool_limits(1):
        for story in parser.parse_args().stories:
            STORIES[story]()
