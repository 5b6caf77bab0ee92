"""How a dictionary is held: whole if it is small, and otherwise only the columns that were used of late."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dfl_daemon.arrays import Floats, Ints

MAX_WHOLE_ENTRIES = 8_000_000
MAX_KEPT_ENTRIES = 3_000_000  # of a larger dictionary: about what ten walkers use in a second
BLOCK_ENTRIES, BLOCK_CELLS = 30_000, 20  # the more of these is worked out at a time

Cells = Ints | Sequence[int] | int
Formula = Callable[[Ints], Floats]  # from some cells to their atoms, as [cell, row]


class OnDemand:
    """Stands in for a [cell, row] array. People move little between rounds, so most columns are at hand."""

    dtype = np.dtype(np.float32)

    def __init__(self, formula: Formula, cells: int, rows: int) -> None:
        self.shape, self._formula = (cells, rows), formula
        self._kept = np.empty((max(MAX_KEPT_ENTRIES // rows, 1), rows), self.dtype)
        self._slot_of_cell = np.full(cells + 1, -1)  # the last is no cell, which a free slot holds
        self._cell_of_slot = np.full(len(self._kept), cells)
        self._used = np.zeros(len(self._kept), np.int64)  # by which call
        self._calls = 0

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, cells: Cells) -> Floats:
        return self.take(cells, 0)

    def take(self, cells: Cells, axis: int) -> Floats:
        assert axis == 0
        cells = np.asarray(cells, np.intp)
        if 2 * cells.size > len(self._kept):  # so many would push out those that the tracks use
            return worked_out(self._formula, cells, self.shape[1])
        self._calls += 1
        if (lacking := (slots := self._slot_of_cell[cells]) < 0).any():
            self._used[slots[~lacking]] = self._calls
            self._keep(np.unique(cells[lacking]))
            slots = self._slot_of_cell[cells]
        self._used[slots] = self._calls
        return self._kept.take(slots, axis=0)

    def _keep(self, cells: Ints) -> None:
        """They take the places of those that have gone unused for longest."""
        slots = self._used.argpartition(len(cells) - 1)[: len(cells)]
        self._kept[slots] = worked_out(self._formula, cells, self.shape[1])
        self._slot_of_cell[self._cell_of_slot[slots]] = -1
        self._slot_of_cell[cells], self._cell_of_slot[slots] = slots, cells

    def blocks(self) -> Iterator[Floats]:
        return map(self._formula, in_blocks(np.arange(len(self)), self.shape[1]))


Atoms = Floats | OnDemand


def tabulate(formula: Formula, cells: int, rows: int) -> Atoms:
    if cells * rows > MAX_WHOLE_ENTRIES:
        return OnDemand(formula, cells, rows)
    return worked_out(formula, np.arange(cells), rows)


def blocks(atoms: Atoms) -> Iterator[Floats]:
    """All the cells' atoms, in order."""
    return atoms.blocks() if isinstance(atoms, OnDemand) else iter([atoms])


def whole(atoms: Atoms) -> Floats:
    return atoms[np.arange(len(atoms))] if isinstance(atoms, OnDemand) else atoms


def worked_out(formula: Formula, cells: Ints, rows: int) -> Floats:
    atoms, done = np.empty((len(cells), rows), np.float32), 0
    for block in in_blocks(cells, rows):
        atoms[done : done + len(block)] = formula(block)
        done += len(block)
    return atoms


def in_blocks(cells: Ints, rows: int) -> list[Ints]:
    step = max(BLOCK_CELLS, BLOCK_ENTRIES // rows)
    return [cells[start : start + step] for start in range(0, len(cells), step)]
