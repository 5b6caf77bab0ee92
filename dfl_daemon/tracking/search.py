"""Finds those who stand in the room at a start: the set of people that explains a mean over rounds best."""

import math
from typing import NamedTuple

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.reconstruction.scatter import Effect, Scatter
from dfl_daemon.reconstruction.window import Views
from dfl_daemon.tracking.particles import Particles
from dfl_daemon.tracking.placing import Placer
from dfl_daemon.tracking.track import Track

MAX_FOUND = 16
MAX_PROPOSED_ENTRIES = 20_000  # of a dictionary
APART_M = 1.5 * p.BODY_M  # nearer than this, two columns are one wide body
NEARBY = np.mgrid[-1:2, -1:2].reshape(2, -1).T


class Sizes(NamedTuple):
    """The site's people may be larger or smaller than is known yet, and the clutter is not known at all."""

    drop: float = 1.0
    power: float = 1.0
    clutter: float = 0.1


class Fit(NamedTuple):
    nats: float
    cells: list[int]
    sizes: Sizes


class Search:
    """The solver proposes cells, and the scatter's likelihood, in which people's powers add, decides."""

    def __init__(self, placer: Placer, scatter: Scatter, views: Views, known: list[Track], charge: Floats):
        """`charge` is [cell]: the nats that one more person must earn there."""
        self._placer, self._scatter, self._charge = placer, scatter, charge
        self._solver, self._fixed = placer.begin(views, known), len(known)
        self._lattice = placer.model.lattice_columns(self._solver.problem)
        self._earlier_m: Floats = np.zeros((0, 2))
        self._look = scatter.look(views.change)
        self._known = scatter.of_nodes(views.change)
        for track in known:
            self._known = self._known.plus(scatter.at(placer.cell(track)), track.size)

    def people(self, expected: bool, earlier: list[int]) -> list[tuple[Particles, float]]:
        """Where each may be, and the nats that they earn. The last search found people in `earlier`."""
        solver = self._solver
        solver.solve(self._lattice, p.FOUND_NATS)
        if not (cells := solver.support.cells[self._fixed :]):
            return []
        solver.refit_noise()
        starts = [cells]
        if len(earlier) > 1:  # a group has many fits that are nearly as good, and the climb finds one
            starts.append(earlier)
            self._earlier_m = self._placer.grid.centres_m[earlier]
        best, fewer = max(map(self._climb, starts))
        found = {cell: best.nats - each.nats for cell, each in zip(best.cells, fewer, strict=True)}
        if expected and len(found) <= 1 and not self._fixed:
            # On a thin mesh one blocked link may be all there is, and heavy tails would explain it away.
            nats = self._evidence([])
            solver.put(0, cell := int(self._lattice.cells[nats.argmax()]))
            if self._placer.sizes().max() < (1 + p.LYING) / 2:
                return []
            found = {cell: max(*found.values(), 0, float(nats.max()) - p.FOUND_NATS) + 1}
        return [(self._cloud(cell, [each for each in found if each != cell]), found[cell]) for cell in found]

    def _climb(self, cells: list[int]) -> tuple[Fit, list[Fit]]:
        """The best fit that it reaches, and the same without each person in turn."""
        near = self._apart_m(cells, self._placer.grid.centres_m[cells]) <= APART_M
        best = self._polish(self._fit([cell for at, cell in enumerate(cells) if not near[at, :at].any()]))
        while len(best.cells) < MAX_FOUND and (cell := self._place(best.cells, best.sizes)) is not None:
            if (more := self._polish(self._fit([*best.cells, cell]))).nats <= best.nats:
                break
            best = more
        while fewer := [self._fit([each for each in best.cells if each != cell]) for cell in best.cells]:
            if (less := self._polish(max(fewer))).nats <= best.nats:
                break
            best = less
        return best, fewer

    def _polish(self, fit: Fit) -> Fit:
        cells = fit.cells.copy()
        for index, cell in enumerate(cells):
            moved = self._place(cells[:index] + cells[index + 1 :], fit.sizes, cell)
            cells[index] = cell if moved is None else moved
        return fit if cells == fit.cells else max(fit, self._fit(cells))

    def _place(self, others: list[int], sizes: Sizes, best: int | None = None) -> int | None:
        grid, base, nats = self._placer.grid, self._sum(others), self._evidence(others)
        top = nats.argsort()[-max(MAX_PROPOSED_ENTRIES // self._placer.model.pairs, 8) :]
        cells: Ints = self._lattice.cells[top[nats[top] > p.FOUND_NATS]]
        for _ in range(2):  # the proposals, and then the best one's neighbours
            cells = cells if best is None else np.append(cells, best)
            if not len(cells := cells[(self._apart_m(cells, grid.centres_m[others]) > APART_M).all(axis=1)]):
                break
            nats = self._nats(self._sized(base.plus(self._scatter.at(cells)), sizes)) - self._charge[cells]
            best = int(cells[nats.argmax()])
            cells = grid.cells_at(grid.centres_m[best] + grid.cell_m * NEARBY)
        return best

    def _fit(self, cells: list[int]) -> Fit:
        people, sizes = self._sum(cells), Sizes()
        for _ in range(4):
            effect, (drop, power, clutter) = self._sized(people, sizes), sizes
            gradient, curve = self._look.power_slopes(effect)
            own = p.TEMPER * power * people.power_db2 / effect.power_db2
            rest = clutter * self._scatter.usual_db2 / effect.power_db2
            pull, stiffness = (
                p.TEMPER * each.sum() for each in self._look.drop_slopes(effect, people.drop_db)
            )
            sizes = Sizes(
                drop + _step(pull, stiffness, drop - 1, p.COMMON_SPREAD),
                power * math.exp(_step(gradient @ own, curve @ own, math.log(power), p.OWN_SPREAD)),
                clutter * math.exp(_step(gradient @ rest - 1, curve @ rest, 0, 1)),
            )
        unusual = ((sizes.drop - 1) / p.COMMON_SPREAD) ** 2 + (math.log(sizes.power) / p.OWN_SPREAD) ** 2
        nats = float(self._nats(self._sized(people, sizes))) - unusual / 2 / p.TEMPER
        again = np.count_nonzero((self._apart_m(cells, self._earlier_m) < p.BODY_M).any(axis=0))
        return Fit(nats - float(self._charge[cells].sum()) + again * p.FOUND_NATS / 2, cells, sizes)

    def _cloud(self, cell: int, others: list[int]) -> Particles:
        """It covers every spot that fits, which on a thin mesh may be a link's length."""
        placer, nats = self._placer, p.TEMPER * self._evidence(others)
        if others:
            centres_m = placer.grid.centres_m
            nats -= ((centres_m[self._lattice.cells] - centres_m[cell]) ** 2).sum(axis=1) * 2 / p.BODY_M**2
        cloud = placer.cloud_over(self._lattice.cells, np.exp(nats - nats.max()), placer.model.stride)
        cells, spread = placer.under(cloud)
        cloud.update(2 * spread(placer.evidence(cells)))  # a mean is worth more than one round
        return cloud

    def _evidence(self, others: list[int]) -> Floats:
        """The solver's, for one more person in each cell of the lattice. The others stay in its model."""
        solver = self._solver
        while len(solver.support.cells) > self._fixed:
            solver.remove(len(solver.support.cells) - 1)
        for index, cell in enumerate(others, self._fixed):
            solver.put(index, cell)
        return solver.evidence(self._lattice) + self._placer.log_prior[self._lattice.cells]

    def _apart_m(self, cells: Ints | list[int], spots_m: Floats) -> Floats:
        apart_m: Floats = np.linalg.norm(self._placer.grid.centres_m[cells, None] - spots_m, axis=2)
        return apart_m

    def _nats(self, effect: Effect) -> Floats:
        return self._look.nats(effect) / p.TEMPER

    def _sum(self, cells: list[int]) -> Effect:
        drop_db, power_db2 = self._scatter.at(np.array(cells, np.intp))
        return Effect(drop_db.sum(axis=0), power_db2.sum(axis=0))

    def _sized(self, people: Effect, sizes: Sizes) -> Effect:
        sized = Effect(sizes.drop * people.drop_db, sizes.power * people.power_db2)
        return sized.plus(self._known.noisier(sizes.clutter * self._scatter.usual_db2))


def _step(gradient: Floats, curve: Floats, off: float, spread: float) -> float:
    """One of Newton's, for a value that is this far off the mean of a Gaussian prior."""
    return min(max(float((gradient - off / spread**2) / (curve + spread**-2)), -1), 1)
