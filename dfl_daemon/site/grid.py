"""The cells in which people are looked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.errors import ConfigError

MAX_CELLS = 40_000


@dataclass(frozen=True, eq=False)
class Grid:
    """Square cells over the nodes' bounding box, numbered row by row from the lower left."""

    origin_m: tuple[float, float]  # the lower left corner
    cell_m: float
    shape: tuple[int, int]  # rows, columns

    @classmethod
    def around(cls, nodes_m: Floats, cell_m: float) -> Self:
        low_m, high_m = nodes_m.min(axis=0), nodes_m.max(axis=0)
        columns, rows = np.maximum(1, np.ceil((high_m - low_m) / cell_m - 1e-6))
        if rows * columns > MAX_CELLS:
            width_m, height_m = high_m - low_m
            raise ConfigError(
                f"the nodes span {width_m:g} x {height_m:g} m, which is {rows * columns:,.0f} cells, and the "
                f"limit is {MAX_CELLS:,}: check that positions are in metres, or raise [reconstruction] cell_m"
            )
        x_m, y_m = (low_m + high_m - np.array([columns, rows]) * cell_m) / 2
        return cls((float(x_m), float(y_m)), cell_m, (int(rows), int(columns)))

    @cached_property
    def centres_m(self) -> Floats:
        """[cell, (x, y)]"""
        rows, columns = np.indices(self.shape).reshape(2, -1)
        return np.column_stack([columns + 0.5, rows + 0.5]) * self.cell_m + np.array(self.origin_m)

    def image(self, values: Floats) -> Floats:
        """One value for each cell as [row, column], with row 0 at the bottom."""
        return values.reshape(self.shape)
