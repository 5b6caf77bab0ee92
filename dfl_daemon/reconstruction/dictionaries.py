"""What a person in each cell does to each pair of nodes. Every dictionary is [cell, pair]."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats, Ints
from dfl_daemon.errors import ConfigError
from dfl_daemon.reconstruction.atoms import Atoms, tabulate, whole
from dfl_daemon.site.mesh import Mesh

MAX_DICTIONARY_MB = 400

ELLIPSE_WIDTH_M = 0.02
SADDLE_ASPECT = 2.75 / 7  # width over length, as in the MBCS paper's Table 1
SADDLE_RATIO = 0.5  # the paper gives none

REFERENCE_LINK_M = 4.0  # the length at which DROP_DB is given


class Paths:
    """The ways from some points to both ends of each pair, and the shapes that kernels are made of.

    All are [point, pair], and are worked out at most once.
    """

    def __init__(self, to_nodes_m: Floats, ends: Ints, length_m: Floats) -> None:
        """`to_nodes_m` is [point, slot], `ends` is [(first, second), pair], and `length_m` is [pair]."""
        self._to_nodes_m, self._ends, self.length_m = to_nodes_m, ends, length_m
        self.first_m, self.second_m = self._at_ends(to_nodes_m)

    @cached_property
    def excess_m(self) -> Floats:
        return np.maximum(self.first_m + self.second_m - self.length_m, 0)

    @cached_property
    def on_line(self) -> Floats:
        """A shadow is as wide as the body and the link's Fresnel zone together."""
        per_m = (self.first_m + self.second_m) / (self.first_m * self.second_m + 1e-3)
        return _falloff(self.excess_m, p.SHADOW_WIDTH_M + (p.BODY_M / 4) ** 2 * per_m)

    @cached_property
    def among_echoes(self) -> Floats:
        return _falloff(self.excess_m, p.ECHO_WIDTH_M)

    @cached_property
    def near_ends(self) -> list[Floats]:
        """Every echo of a link passes its two ends."""
        return self._at_ends(_falloff(self._to_nodes_m, p.NEAR_NODE_M))

    def _at_ends(self, of_nodes: Floats) -> list[Floats]:
        return [of_nodes.take(slots, axis=1) for slots in self._ends]


Kernel = Callable[[Paths], Floats]


def drop(paths: Paths, fade: Floats) -> Floats:
    """A body on the line takes a share of a link's amplitude, and most from a short one.

    Further off, it shuffles the echoes, which draws a link a little towards the usual level.
    """
    shortness = (REFERENCE_LINK_M / np.maximum(paths.length_m, 0.5)) ** p.SHORTNESS
    loss: Floats = fade * shortness * paths.on_line + p.FADE_PULL * (fade - 1) * paths.among_echoes
    return loss


def deviation(paths: Paths, fade: Floats) -> Floats:
    """Indoors a body stirs links more than it dims them, and from much further off."""
    return _stir(paths, p.SHADOW_SHARE * fade)


def motion(paths: Paths, fade: Floats) -> Floats:
    """Broader, since a link that stays blocked changes less than one that a body sweeps past."""
    return _stir(paths, p.SHADOW_SHARE / 2 * fade)


def _stir(paths: Paths, on_line: Floats) -> Floats:
    stir: Floats = on_line * paths.on_line + p.ECHO_SHARE * paths.among_echoes + np.add(*paths.near_ends)
    return stir


# What a walk may teach each link to have more of, or less.
PARTS: tuple[Kernel, ...] = (
    lambda paths: _falloff(paths.excess_m, 0.3),
    lambda paths: paths.among_echoes,
    lambda paths: paths.near_ends[0],
    lambda paths: paths.near_ends[1],
    lambda paths: np.full_like(paths.first_m, 0.5),
)


def ellipse(paths: Paths) -> Floats:
    """The Laplace paper's Eq. 2."""
    return (paths.excess_m < ELLIPSE_WIDTH_M) / np.sqrt(paths.length_m)


def saddle(paths: Paths, ratio: float = SADDLE_RATIO) -> Floats:
    """The MBCS paper's Eq. 8, over its peak loss. `ratio` is the share of that loss at the midpoint."""
    half_length_m = paths.length_m / 2
    along_m = (paths.first_m**2 - paths.second_m**2) / (2 * paths.length_m)
    along = (along_m / half_length_m) ** 2
    across = (paths.first_m**2 - (along_m + half_length_m) ** 2) / (SADDLE_ASPECT * half_length_m) ** 2
    return np.where(along + across <= 1, (1 - ratio) * along + ratio * (1 - across), 0)


def size_mb(cells: int, rows: int) -> float:
    return cells * rows * 4 / 1e6


def check_size(cells: int, mesh: Mesh) -> None:
    if (needed_mb := size_mb(cells, len(mesh.pairs))) > MAX_DICTIONARY_MB:
        raise ConfigError(
            f"the dictionary would take {needed_mb:,.0f} MB, and the limit is {MAX_DICTIONARY_MB} MB: "
            "raise [reconstruction] cell_m, or split the site"
        )


class Geometry:
    """The distances from points to the nodes, which are all that a dictionary's column needs."""

    def __init__(self, mesh: Mesh, points_m: Floats) -> None:
        check_size(len(points_m), mesh)
        self._ends = np.ascontiguousarray(mesh.pairs.T)
        self._length_m = np.maximum(mesh.pair_length_m, 0.01).astype(np.float32)
        self._to_nodes_m = np.empty((len(points_m), len(mesh.nodes_m)), np.float32)
        for slot, node_m in enumerate(mesh.nodes_m):
            self._to_nodes_m[:, slot] = np.linalg.norm(points_m - node_m, axis=1)
        self._last: dict[bytes, Paths] = {}  # each dictionary is asked for the same points in turn

    def paths(self, points: Ints) -> Paths:
        if (key := points.tobytes()) not in self._last:
            self._last = {key: Paths(self._to_nodes_m[points], self._ends, self._length_m)}
        return self._last[key]

    def atoms(self, kernel: Kernel) -> Atoms:
        return tabulate(lambda points: kernel(self.paths(points)), len(self._to_nodes_m), len(self._length_m))


def build(kernel: Kernel, mesh: Mesh, points_m: Floats) -> Floats:
    return whole(Geometry(mesh, points_m).atoms(kernel))


def _falloff(distance_m: Floats, width_m: Floats | float) -> Floats:
    # Stops short of denormal numbers, which slow every later product tenfold.
    share: Floats = np.exp(-np.minimum(distance_m / width_m, 16))
    return share
