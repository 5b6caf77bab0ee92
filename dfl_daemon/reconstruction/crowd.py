"""A first guess at where several people stand, for a search that moves one person at a time.

Two people at opposite corners of a rectangle shadow nearly the links that two at its other corners do, and
no single move leads from one pair to the other. So the guess starts from the non-negative image that fits
best, whose problem is convex, rounds it to whole people, and moves those in pairs. Both stages work on a
small pool of cells, which keeps those in use and takes in those that the residual asks for.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from dfl_daemon.arrays import Bools, Floats, Ints
from dfl_daemon.reconstruction.problem import Columns, Problem

MAX_PEOPLE = 16
MIN_GAIN = 1e-3  # nats; ends a search among cells that are as good as each other
MAX_ROUNDS = 10
FIRST_CELLS = 80
FURTHER_CELLS = 40  # in each round of the image
BRIGHT_CELLS, SPARE_CELLS = 40, 16  # for the pair moves: of the image, and beside it
SETTLED = 0.02  # the image is done when no cell matches its residual by this many standard deviations
WHOLE = (0.5, 0.3)  # shares of the brightest cell from which a cell starts with a person; each is tried
MAX_DOUBTFUL = 4  # people between those shares; a real image has many faint cells
RIDGE = 1e-5  # of a column's power; above the rounding of a single-precision Gram matrix
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread over a grid of any width
TINY = 1e-30


def guess(problem: Problem, columns: Columns, fixed: Sequence[int], size: Floats, charge: float) -> list[int]:
    """The fixed people's cells, and then the others'. `size` is a rough amplitude for each task."""
    pool, known = _Pool(problem, columns, fixed, size), len(fixed)
    for rounds_left in reversed(range(MAX_ROUNDS)):
        image = _non_negative(*pool.stacked())
        wanted, values = pool.fit(image), image[known:]
        brightest = pool.cells[known:][np.argsort(-values)[: np.count_nonzero(values)]]
        if wanted.max() < SETTLED or not rounds_left:
            break
        pool.renew(brightest, wanted, FURTHER_CELLS)

    pool.renew(brightest[:BRIGHT_CELLS], wanted, SPARE_CELLS)
    few, many = (known + int((values > share * values.max()).sum()) for share in WHOLE)
    counts = {min(few, MAX_PEOPLE), min(many, few + MAX_DOUBTFUL, MAX_PEOPLE)}
    ends = [pool.move_pairs(np.arange(len(pool.cells)) < count, charge) for count in sorted(counts)]
    return [int(cell) for cell in pool.cells[max(ends, key=lambda end: end[0])[1]]]


class _Pool:
    """Some cells, led by the fixed people's. All tasks see one image, each at its own size."""

    def __init__(self, problem: Problem, columns: Columns, fixed: Sequence[int], size: Floats) -> None:
        self._problem, self._columns, self._size = problem, columns, size
        self._fixed, self._vacant = np.array(fixed, np.intp), columns.vacant(fixed)
        self._weight = problem.precision(problem.energy, 0) * problem.trust * size
        cells = columns.cells[self._vacant]
        self._take(np.unique(cells[(np.arange(FIRST_CELLS) * GOLDEN % 1 * len(cells)).astype(np.intp)]))

    def renew(self, kept: Ints, wanted: Floats, count: int) -> None:
        """Keeps these cells in order, and adds so many of the others as are wanted most."""
        others = wanted.copy()
        others[np.searchsorted(self._columns.cells, kept)] = -np.inf
        best = np.argsort(-others)[:count]
        self._take(np.concatenate([kept, self._columns.cells[best[others[best] > -np.inf]]]))

    def stacked(self) -> tuple[Floats, Floats]:
        """Φ'Φ and Φ'y of all tasks as one."""
        gram = (self._weight * self._size) @ self._gram.reshape(len(self._gram), -1)
        return gram.reshape(self._gram.shape[1:]), self._weight @ self._match

    def fit(self, image: Floats) -> Floats:
        """Fits each task's size and noise to the image. Gives how well each column matches the residual."""
        columns, lit = self._columns, image > 0
        (self._size,), (precision,) = self._best_fits(image[None])
        self._weight = precision * self._problem.trust * self._size
        square = self._weight * self._size
        left = self._weight @ columns.match - square @ columns.against(self.cells[lit], image[lit])
        return np.where(self._vacant, left / np.sqrt(square @ columns.power + TINY), -np.inf)

    def move_pairs(self, held: Bools, charge: float) -> tuple[float, Bools]:
        """Makes the best pair move for as long as one gains. Gives the nats, and the cells then held."""
        stacked, rows = self.stacked(), self._problem.trust * self._problem.row_count
        for _ in range(MAX_ROUNDS):
            options = np.vstack([held, _pair_moves(*stacked, held, len(self._fixed))])
            people = options.sum(axis=1)
            nats = np.log(self._best_fits(options.astype(float))[1]) @ rows / 2 - charge * people
            best = np.where(people <= MAX_PEOPLE, nats, -np.inf).argmax()
            if nats[best] <= nats[0] + MIN_GAIN:
                break
            held = options[best]
        return nats[best], held

    def _best_fits(self, images: Floats) -> tuple[Floats, Floats]:
        """The size and β, as [image, task]."""
        explained = np.maximum(images @ self._match.T, 0)
        power = ((images @ self._gram) * images).sum(axis=2).T
        size = explained / np.where(power > 0, power, np.inf)
        return size, self._problem.precision(self._problem.energy - size * explained, 0)

    def _take(self, cells: Ints) -> None:
        self.cells = np.concatenate([self._fixed, cells])
        self._gram, self._match = self._problem.products(self.cells)


def _non_negative(gram: Floats, match: Floats) -> Floats:
    # These take longer to import than all the rest of dfl, and most commands never meet a crowd.
    from scipy.linalg import lapack
    from scipy.optimize import nnls

    ridged = gram.copy("F")
    ridged.flat[:: len(gram) + 1] += RIDGE * gram.diagonal().max()
    root, failed = lapack.dpotrf(ridged, overwrite_a=True)
    if failed:  # the columns hold nothing but rounding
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
    length = np.abs(power.take(first, 1) + power.take(second, 1) + 2 * gram[free[first], free[second]]) ** 0.5
    best = ((gain.take(first, 1) + gain.take(second, 1)) / (length + TINY)).argmax(axis=1)
    options[pairs, free[first[best]]] = options[pairs, free[second[best]]] = True
    return options[:, :-1]


@lru_cache(maxsize=64)
def _pairs(count: int) -> Ints:
    """[2, pair]: every two of so many, and the last, which is nobody, twice."""
    return np.column_stack([np.triu_indices(count, 1), (count - 1, count - 1)])
