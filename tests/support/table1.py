"""The MBCS paper's simulation (its Table 1), and the errors by which it is judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from dfl_daemon.learning.accuracy import gospa
from dfl_daemon.reconstruction import dictionaries, papers
from dfl_daemon.reconstruction.mbcs import Mbcs
from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh

SIDE_M = 14.0
RATIOS = (0.3, 0.8)  # rho and gamma of the first and last channel; the paper gives neither
PEAK_LOSSES_DB = (6.0, 12.0)
ALIKE = Amplitude(mean=0, common_sd=20, own_sd=0.2)  # in dB: any loss, but much the same for all targets


class Trial(NamedTuple):
    y: np.ndarray  # [channel, link], the loss in dB, or NaN
    truth_m: np.ndarray  # [target, (x, y)]


@dataclass(frozen=True, eq=False)
class Site:
    """A mesh with a saddle-surface dictionary for each channel."""

    mesh: Mesh
    grid: Grid
    ratios: Sequence[float]

    def atoms_at(self, points_m):
        kernels = (partial(dictionaries.saddle, ratio=float(ratio)) for ratio in self.ratios)
        return np.array([dictionaries.build(kernel, self.mesh, points_m) for kernel in kernels])

    @cached_property
    def atoms(self):
        """[channel, cell, link]"""
        return self.atoms_at(self.grid.centres_m)

    @cached_property
    def bases(self):
        return [Basis(atoms) for atoms in self.atoms]


@dataclass(frozen=True)
class Setting:
    targets: int = 5
    channels: int = 12
    snr_db: float = 25.0
    on_grid: bool = True

    @cached_property
    def site(self) -> Site:
        """A link along each row and each column of cells."""
        grid = Grid.around(np.array([[0, 0], [SIDE_M, SIDE_M]]), papers.MBCS_CELL_M)
        rows_m = [(x_m, y_m) for y_m in np.unique(grid.centres_m) for x_m in (0, SIDE_M)]
        nodes_m = np.vstack([rows_m, np.fliplr(rows_m)])
        slots = np.arange(len(nodes_m))
        return Site(
            Mesh(tuple(slots), nodes_m, slots.reshape(-1, 2)), grid, np.linspace(*RATIOS, self.channels)
        )

    def trials(self, count: int, seed: int = 0) -> Iterator[Trial]:
        rng, grid = np.random.default_rng(seed), self.site.grid
        for _ in range(count):
            truth_m = rng.choice(grid.centres_m, self.targets, replace=False)
            if not self.on_grid:
                truth_m += grid.cell_m * rng.uniform(-0.5, 0.5, truth_m.shape)
            peak_db = np.linspace(*PEAK_LOSSES_DB, self.channels)[:, None]
            loss_db = peak_db * self.site.atoms_at(truth_m).sum(axis=1)
            noise_db = np.sqrt((loss_db**2).mean(axis=1, keepdims=True) / 10 ** (self.snr_db / 10))
            yield Trial(loss_db + noise_db * rng.standard_normal(loss_db.shape), truth_m)


def our_mbcs(site, y, prior=ALIKE):
    """The daemon's solver. A target is charged the log odds against any one cell."""
    problem = Problem([Task(basis, row, prior) for basis, row in zip(site.bases, y, strict=True)])
    solver = Mbcs(problem)
    solver.solve(Columns.of_all(problem), charge=np.log(len(site.grid.centres_m)))
    return np.array(solver.support.cells, int)


def printed_mbcs(site, y):
    return papers.mbcs_image(site.atoms, y).cells


class Errors(NamedTuple):
    average_m: float  # E_A
    rms_m: float  # E_R
    counted: float  # P_C
    gospa_m: float

    @classmethod
    def of(cls, truths_m, founds_m):
        """Eq. 23 to 25, and the mean GOSPA."""
        distances_m = [cdist(*each) for each in zip(truths_m, founds_m, strict=True)]
        error_m = np.array([each[linear_sum_assignment(each)].sum() / len(each) for each in distances_m])
        counted = np.mean([each.shape[0] == each.shape[1] for each in distances_m])
        return cls(error_m.mean(), np.sqrt(np.mean(error_m**2)), counted, np.mean([*map(gospa, distances_m)]))
