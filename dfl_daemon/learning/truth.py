"""Where people really were, as a CSV of `t,x,y` and an optional `person`."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.errors import DflError
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.errors import DriverError
from dfl_drivers.files.delimited import Record, read_rows, read_table

NOBODY = 0  # the person whose rows, in pairs, mark empty spans
MAX_OUTSIDE_M = 5.0


@dataclass(frozen=True, eq=False)
class Truth:
    routes: dict[int, Floats]  # by person: [row, (t, x, y)], with NaN at the start of a gap
    empty_s: tuple[tuple[float, float], ...] = ()

    def at(self, t_s: float) -> dict[int, Floats] | None:
        """Each person's position, or None where the truth says nothing, which is not the same as empty."""
        people = {}
        for person, route in self.routes.items():
            row = int(route[:, 0].searchsorted(t_s, side="right"))
            if 0 < row < len(route):
                before, after = route[row - 1 : row + 1]
                spot_m = (before + (t_s - before[0]) / (after[0] - before[0]) * (after - before))[1:]
                if np.isfinite(spot_m).all():
                    people[person] = spot_m
        return people if people or any(start <= t_s <= end for start, end in self.empty_s) else None

    def overlaps(self, start_s: float, end_s: float) -> bool:
        spans_s = [*self.empty_s, *((route[0, 0], route[-1, 0]) for route in self.routes.values())]
        return any(first_s <= end_s and last_s >= start_s for first_s, last_s in spans_s)


def read_truth(path: Path, mesh: Mesh) -> Truth:
    try:
        with path.open("rb") as file:
            top = [
                cell.strip().lower() for row in itertools.islice(read_rows(file), 20) for cell in row.cells
            ]
        records = read_table(path, ("t", "x", "y", "person")[: 3 + ("person" in top)], ("x", "y"))
    except DriverError as error:
        raise DflError(str(error)) from error
    by_person: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        person = record.values[3] if len(record.values) > 3 else 1.0
        rows = by_person[int(person)]
        if problem := _problem(record, rows[-1] if rows else None, person, mesh):
            raise DflError(f"{path}: line {record.line}: {problem}")
        rows.append(record)
    marks = by_person.pop(NOBODY, [])
    if len(marks) % 2:
        raise DflError(f"{path}: line {marks[-1].line}: an empty span needs a second row, for its end")
    times_s = [mark.values[0] for mark in marks]
    routes = {person: np.array([row.values[:3] for row in rows]) for person, rows in by_person.items()}
    return Truth(routes, tuple(zip(times_s[::2], times_s[1::2], strict=True)))


def _problem(record: Record, before: Record | None, person: float, mesh: Mesh) -> str | None:
    t_s, spot_m = record.values[0], np.array(record.values[1:3])
    given = np.isfinite(spot_m)
    if not person.is_integer():
        return f"person must be a whole number, and is {person:g}"
    if given.any() != given.all():
        return "give both x and y, or neither"
    if person == NOBODY and given.any():
        return f"person {NOBODY} marks an empty span, and has no position: number people from 1"
    if before and t_s < before.values[0]:
        return f"t goes back from {before.values[0]:g} to {t_s:g}: put the rows in order"
    if before and t_s == before.values[0] and np.linalg.norm(spot_m - before.values[1:3]) > 0:
        return f"one person is in two places at t = {t_s:g}: for several, add a column headed person"
    if given.all() and mesh.depth_m(spot_m) < -MAX_OUTSIDE_M:
        return f"({spot_m[0]:g}, {spot_m[1]:g}) is far outside the nodes: give metres, as in site.toml"
    return None
