"""The cells in which people are looked for."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.errors import ConfigError

CELL_M = 0.15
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
                f"limit is {MAX_CELLS:,}: check that positions are in metres, "
                "or raise [reconstruction] cell_m"
            )
        x_m, y_m = (low_m + high_m - np.array([columns, rows]) * cell_m) / 2
        return cls((float(x_m), float(y_m)), cell_m, (int(rows), int(columns)))

    @cached_property
    def centres_m(self) -> Floats:
        """[cell, (x, y)]"""
        rows, columns = np.indices(self.shape).reshape(2, -1)
        centres_m: Floats = np.column_stack([columns + 0.5, rows + 0.5]) * self.cell_m + self.origin_m
        return centres_m

    def image(self, values: Floats) -> Floats:
        """One value for each cell as [row, column], with row 0 at the bottom."""
        return values.reshape(self.shape)

    def cell_at(self, point_m: Floats) -> int:
        """The nearest cell."""
        (x_m, y_m), (left_m, low_m), (rows, columns) = point_m.tolist(), self.origin_m, self.shape
        column, row = (x_m - left_m) // self.cell_m, (y_m - low_m) // self.cell_m
        return min(max(int(row), 0), rows - 1) * columns + min(max(int(column), 0), columns - 1)

    def cells_at(self, points_m: Floats) -> Ints:
        """The same for many points."""
        column, row = ((points_m - self.origin_m) / self.cell_m).astype(np.intp).T
        return np.asarray(np.ravel_multi_index((row, column), self.shape, mode="clip"))

    def corners(self, points_m: Floats, stride: int = 1) -> tuple[Ints, Floats]:
        """Of every so many cells, the four around each point, and their weights, as [corner, point]."""
        last_row, last_column = ((size - 1) // stride for size in self.shape)
        (left_m, low_m), step_m = self.centres_m[0].tolist(), stride * self.cell_m
        x = np.minimum(np.maximum((points_m[:, 0] - left_m) / step_m, 0.0), last_column)
        y = np.minimum(np.maximum((points_m[:, 1] - low_m) / step_m, 0.0), last_row)
        column, row, columns = x.astype(np.intp), y.astype(np.intp), self.shape[1]
        right, up = x - column, y - row
        cell, across, above = row * columns + column, column < last_column, (row < last_row) * columns
        cells = stride * np.array([cell, cell + across, cell + above, cell + across + above])
        left, down = 1 - right, 1 - up
        return cells, np.array([left * down, right * down, left * up, right * up])

    def stride_for(self, spacing_m: float, most: int) -> int:
        """That of a lattice with about this spacing, or a wider one if it would have too many cells."""
        stride = max(1, round(spacing_m / self.cell_m))
        while self.lattice(stride).size > most:
            stride += 1
        return stride

    def lattice(self, stride: int) -> Ints:
        """Every so many cells each way, as [row, column]."""
        cells = np.arange(self.shape[0] * self.shape[1]).reshape(self.shape)
        first_row, first_column = ((size - 1) % stride // 2 for size in self.shape)
        return cells[first_row::stride, first_column::stride]
