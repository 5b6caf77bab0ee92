"""A comparison as text: its table, and the rows of its CSV."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from dfl_daemon.arrays import Floats
from dfl_daemon.learning.accuracy import distances_m, gospa
from dfl_daemon.research.comparison import Comparison, Trial
from dfl_daemon.tracking.estimate import Target

COLUMNS = {
    "rmse_m": ("RMSE", ".2f"),
    "mean_m": ("Mean", ".2f"),
    "median_m": ("Median", ".2f"),
    "p90_m": ("90%", ".2f"),
    "gospa_m": ("GOSPA", ".2f"),
    "found": ("Found", ".0%"),
    "count_right": ("Count", ".0%"),
    "ghost": ("Ghosts", ".0%"),
    "unknown": ("Unknown", ".0%"),
    "round_ms": ("CPU ms", ".1f"),
}
CSV_HEADER = "recording,t,method,people,targets,gospa_m,person,true_x,true_y,x,y,error_m"


def table(comparison: Comparison) -> str:
    rows = [["Method", *(title for title, _ in COLUMNS.values())]]
    for method in comparison.scores:
        figures = comparison.figures(method)
        cells = (
            "-" if figures[key] is None else format(figures[key], form) for key, (_, form) in COLUMNS.items()
        )
        rows.append([method.label, *cells])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in rows
    )


def csv_lines(recording: int, trial: Trial) -> Iterator[str]:
    """One for each method and true person; an empty round has one for each method. No cell needs quotes."""
    for method, estimate in trial.estimates.items():
        targets, people = estimate.targets, trial.people
        start = f"{recording},{trial.t_s:.3f},{method.name},{len(people)}"
        answer = (
            "," if estimate.presence is None else f"{len(targets)},{gospa(distances_m(people, targets)):.4f}"
        )
        for cells in list(_people_cells(people, targets)) or [",,,,,"]:
            yield f"{start},{answer},{cells}\n"


def _people_cells(people: Mapping[int, Floats], targets: tuple[Target, ...]) -> Iterator[str]:
    apart_m = distances_m(people, targets)
    paired = dict(np.transpose(linear_sum_assignment(apart_m)).tolist())
    for row, (person, (x_m, y_m)) in enumerate(people.items()):
        found = ",,"
        if (column := paired.get(row)) is not None:
            found = f"{targets[column].x_m:.4f},{targets[column].y_m:.4f},{apart_m[row, column]:.4f}"
        yield f"{person},{x_m:.4f},{y_m:.4f},{found}"
