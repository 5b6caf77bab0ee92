"""The whitened matched filter: how alike two things are, once what all columns have in common is taken out.

Neighbouring cells shadow nearly the same links, so the plain match of each column with y is a blur whose
peaks lie between people. Whitened, the columns are nearly orthogonal, and the peaks are at the people.
"""

import numpy as np

from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.reconstruction.problem import Columns

PROBE_CELLS = 80
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread over a grid of any width
MIN_SHARE = 0.01  # of the weightiest task
RIDGE = 1e-5  # of a column's power; above the rounding of a single-precision Gram matrix
TINY = 1e-30


class MatchedFilter:
    """Sees a column only by its products with some cells all over the area, so it is small for any mesh.

    It uses the first and the last task, since the outermost channels differ most.
    """

    def __init__(self, columns: Columns, weight: Floats, size: Floats) -> None:
        """A task's y counts with its `weight`, and a person shows in it with its `size`."""
        from scipy.linalg import lapack  # slow to import, and most commands never meet a crowd

        heard = np.flatnonzero(columns.vacant([]))
        probes = heard[(np.arange(PROBE_CELLS) * GOLDEN % 1 * len(heard)).astype(np.intp)]
        share = weight * size / ((weight * size).max() + TINY)
        ends = np.flatnonzero(share >= MIN_SHARE * share.max())[[0, -1]]
        seen, other = (columns.across(task, columns.cells[probes], share[task]) for task in ends)
        seen += other
        root = maybe_root((seen @ seen.T).astype(float))
        whitener = np.eye(PROBE_CELLS) if root is None else lapack.dtrtri(root)[0].T
        self._white = np.matmul(whitener.astype(seen.dtype), seen, out=other)  # [probe, column]
        self._length = np.sqrt(np.einsum("pc,pc->c", self._white, self._white) + TINY)
        self._y = whitener @ (weight[ends] @ columns.match[ends][:, probes])

    def like_y(self) -> Floats:
        """[column]"""
        return self._like(self._y[None])

    def like_any(self, groups: Ints) -> Floats:
        """[column]: with the sum that it is most like. `groups` are columns' indices, as [member, group]."""
        return self._like(self._white.T[groups].sum(axis=0))

    def _like(self, vectors: Floats) -> Floats:
        units = vectors / np.sqrt(np.vecdot(vectors, vectors) + TINY)[:, None]
        likeness: Floats = (units.astype(self._white.dtype) @ self._white).max(axis=0) / self._length
        return likeness


def maybe_root(gram: Floats) -> Floats | None:
    """The upper Cholesky factor, with a ridge. None if the columns hold nothing but rounding."""
    from scipy.linalg import lapack

    ridged = gram.copy("F")
    ridged.flat[:: len(gram) + 1] += RIDGE * gram.diagonal().max()
    root, failed = lapack.dpotrf(ridged, overwrite_a=True)
    return None if failed else root
