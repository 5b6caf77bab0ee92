"""A first guess at where several people stand, for a search that moves one person at a time.

Two people at opposite corners of a rectangle shadow nearly the links that two at its other corners do, and
no single move leads from one pair to the other. So the guess starts from the non-negative image that fits
best, whose problem is convex, rounds it to whole people, and moves those in pairs. Both stages work on a
small pool of cells, which starts with those that a matched filter finds, keeps those in use, and takes in
those that the residual asks for.

An image that is one of whole people already needs no further rounds. Only a swap could still fit better. The
cells of a swap look like the pair that they would replace, so the filter names them for the pair moves.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.matched_filter import TINY, MatchedFilter, maybe_root
from dfl_daemon.reconstruction.problem import Columns, Problem

MAX_PEOPLE = 16
MIN_GAIN = 1e-3  # nats; ends a search among cells that are as good as each other
MAX_ROUNDS = 10
FIRST_CELLS = 72
FURTHER_CELLS = 24  # in each round of the image: those that the residual asks for
SPARE_CELLS = 16  # ...and those that look like a pair; also of each kind, for the pair moves
BRIGHT_CELLS = 40  # of the image, for the pair moves
SWAP_CELLS = 44  # that look like a pair, for the pair moves of whole people
SETTLED = 0.02  # the image is done when no cell matches its residual by this many standard deviations
WHOLE = (0.5, 0.3)  # shares of the brightest cell from which a cell starts with a person; each is tried
CHANCE_NATS = 1.0  # for each lit cell; one that fits only noise earns half of this on average
MAX_DOUBTFUL = 4  # people between those shares; a real image has many faint cells


class Guess(NamedTuple):
    cells: list[int]  # the fixed people's, and then the others'
    certain: bool  # they fit as well as the best image, and moving any one of them loses much


class _End(NamedTuple):
    nats: float
    certain: bool
    held: Bools  # [cell of the pool]


def guess(problem: Problem, columns: Columns, fixed: Sequence[int], size: Floats, charge: float) -> Guess:
    """`size` is a rough amplitude for each task."""
    weight = problem.precision(problem.energy, 0) * problem.trust * size
    matched, known = MatchedFilter(columns, weight, size), len(fixed)
    room = max(MAX_PEOPLE - known, 0)
    pool = _Pool(problem, columns, fixed, weight, size)
    pool.take(pool.widened(np.zeros(0, np.intp), matched.like_y(), FIRST_CELLS))
    for rounds_left in reversed(range(MAX_ROUNDS)):
        image = _non_negative(*pool.stacked())
        values = image[known:]
        order = known + np.argsort(-values)[: np.count_nonzero(values)]
        if not len(brightest := pool.cells[order]):
            return Guess(list(fixed), False)
        few, many = (int(np.count_nonzero(values > share * values.max())) for share in WHOLE)
        few, many = min(few, room), min(many, few + MAX_DOUBTFUL, room)
        whole = pool.fit(image, order[: min(many + 1, room)], few, charge)
        wanted = pool.wanted(image)
        people = brightest[: max(whole, many, 1)]
        like_a_pair = matched.like_any(np.searchsorted(columns.cells, people)[_pairs(len(people))])
        if whole and wanted.max() < math.sqrt(2 * charge):  # or else someone is missing from the pool
            starts, cells = {whole}, pool.widened(brightest[: 2 * len(people)], like_a_pair, SWAP_CELLS)
            break
        if wanted.max() < SETTLED or not rounds_left:
            cells = pool.widened(brightest[:BRIGHT_CELLS], wanted, SPARE_CELLS)
            starts, cells = {few, many}, pool.widened(cells, like_a_pair, SPARE_CELLS)
            break
        pool.take(pool.widened(pool.widened(brightest, wanted, FURTHER_CELLS), like_a_pair, SPARE_CELLS))

    pool.take(cells)
    ends = []
    for count in sorted(starts):
        ends.append(pool.move_pairs(np.arange(len(pool.cells)) < known + count, charge))
        if ends[-1].certain:
            break
    best = max(ends, key=lambda end: end.nats)
    return Guess(pool.cells[best.held].tolist(), best.certain)


class _Pool:
    """Some cells, led by the fixed people's. All tasks see one image, each at its own size."""

    def __init__(
        self, problem: Problem, columns: Columns, fixed: Sequence[int], weight: Floats, size: Floats
    ) -> None:
        self._problem, self._columns, self._weight, self._size = problem, columns, weight, size
        self._fixed, self._vacant = np.array(fixed, np.intp), columns.vacant(fixed)
        self._rows = problem.trust * problem.row_count
        self._enough_nats = np.inf  # whole people who reach this fit as well as the last image

    def widened(self, kept: Ints, scores: Floats, count: int) -> Ints:
        """These cells in order, and then so many of the other columns as score best."""
        others = self._vacant.copy()
        others[np.searchsorted(self._columns.cells, kept)] = False
        cells = self._columns.cells[others]
        if count < len(cells):
            cells = cells[np.argpartition(-scores[others], count)[:count]]
        return np.concatenate([kept, cells])

    def take(self, cells: Ints) -> None:
        self.cells = np.concatenate([self._fixed, cells])
        self._gram, self._match = self._problem.products(self.cells)

    def stacked(self) -> tuple[Floats, Floats]:
        """Φ'Φ and Φ'y of all tasks as one."""
        square = (self._weight * self._size).astype(self._gram.dtype)
        gram = square @ self._gram.reshape(len(square), -1)
        return gram.reshape(self._gram.shape[1:]).astype(float), self._weight @ self._match

    def fit(self, image: Floats, order: Ints, least: int, charge: float) -> int:
        """Fits each task's size and noise to the image.

        Gives the number of whole people, in the first cells of `order`, who fit about as well, or else 0.
        """
        images = np.zeros((len(order) - least + 2, len(image)))
        images[0], images[1:, : len(self._fixed)] = image, 1
        images[1:, order] = np.arange(len(order)) < np.arange(least, len(order) + 1)[:, None]
        sizes, precisions = self._best_fits(images)
        self._size, self._weight = sizes[0], precisions[0] * self._problem.trust * sizes[0]
        nats = self._nats(precisions)
        self._enough_nats = float(nats[0] - CHANCE_NATS * np.count_nonzero(image))
        best = int((nats[1:] - charge * np.arange(len(nats) - 1)).argmax())
        return least + best if nats[1 + best] > self._enough_nats else 0

    def wanted(self, image: Floats) -> Floats:
        """How well each column matches the residual, in standard deviations."""
        columns, lit, square = self._columns, image > 0, self._weight * self._size
        left = self._weight @ columns.match - square @ columns.against(self.cells[lit], image[lit])
        return np.where(self._vacant, left / np.sqrt(square @ columns.power + TINY), -np.inf)

    def move_pairs(self, held: Bools, charge: float) -> _End:
        """Makes the best pair move for as long as one gains."""
        stacked = self.stacked()
        for _ in range(MAX_ROUNDS):
            options = np.vstack([held, _pair_moves(*stacked, held, len(self._fixed))])
            people, changes = options.sum(axis=1), (options != held).sum(axis=1)
            fit_nats = self._nats(self._best_fits(options.astype(float))[1])
            nats = fit_nats - charge * people
            gain = np.where((changes > 0) & (people <= MAX_PEOPLE), nats - nats[0], -np.inf)
            if gain.max() <= MIN_GAIN:
                rivalled = (gain[changes < 4] > -charge).any()  # four are a swap, which no climb makes
                return _End(nats[0], bool(fit_nats[0] > self._enough_nats and not rivalled), held)
            held = options[gain.argmax()]
        return _End(nats[0] + gain.max(), False, held)

    def _nats(self, precision: Floats) -> Floats:
        """The log likelihood, from β as [..., task]."""
        nats: Floats = np.log(precision) @ self._rows / 2
        return nats

    def _best_fits(self, images: Floats) -> tuple[Floats, Floats]:
        """The size and β, as [image, task]."""
        explained = np.maximum(images @ self._match.T, 0)
        power = np.vecdot(images.astype(self._gram.dtype) @ self._gram, images).T
        size = explained / np.where(power > 0, power, np.inf)
        return size, self._problem.precision(self._problem.energy - size * explained, 0)


def _non_negative(gram: Floats, match: Floats) -> Floats:
    # These take longer to import than all the rest of dfl, and most commands never meet a crowd.
    from scipy.linalg import lapack
    from scipy.optimize import nnls

    if (root := maybe_root(gram)) is None:
        return np.zeros_like(match)
    image: Floats = nnls(root, lapack.dtrtrs(root, match, trans=1)[0], maxiter=30 * len(gram))[0]
    return image


def _pair_moves(gram: Floats, match: Floats, held: Bools, fixed: int) -> Bools:
    """For each pair that might leave, the cells held after the best other pair has come, as [pair, cell].

    Either of a pair may be nobody, so that this also adds, deletes, splits and merges.
    """
    nobody = len(held)
    gram, given = np.zeros((nobody + 1, nobody + 1)), gram
    gram[:-1, :-1], match, held = given, np.append(match, 0), np.append(held, False)
    movers = np.append(fixed + np.flatnonzero(held[fixed:]), nobody)
    leaving = movers[_pairs(len(movers))]
    pairs = np.arange(leaving.shape[1])
    options = np.tile(held, (len(pairs), 1))
    options[pairs, leaving] = False

    # With one amplitude for all, the fit is Σφ'y / |Σφ|. Each of the two who come brings half of the rest.
    free = np.flatnonzero(~held)
    cross = options @ gram
    power = (2 * cross + (cross * options).sum(axis=1, keepdims=True) / 2 + gram.diagonal())[:, free]
    gain = (match + (options @ match)[:, None] / 2)[:, free]
    first, second = _pairs(len(free))
    # This table is large, and only proposes. So it is worked out in place, and in single precision.
    power, gain = power.astype(np.float32), gain.astype(np.float32)
    length, fit = power.take(first, 1), gain.take(first, 1)
    length += power.take(second, 1)
    length += (2 * gram[free[first], free[second]]).astype(np.float32)
    fit += gain.take(second, 1)
    fit /= np.sqrt(np.maximum(length, TINY, out=length), out=length)
    best = fit.argmax(axis=1)
    options[pairs, free[first[best]]] = options[pairs, free[second[best]]] = True
    return options[:, :-1]


@lru_cache(maxsize=64)
def _pairs(count: int) -> Ints:
    """[2, pair]: every two of so many, and the last, which may stand for nobody, twice."""
    wanted = np.less.outer(np.arange(count), np.arange(count))
    wanted[-1, -1] = True
    return np.array(wanted.nonzero())
