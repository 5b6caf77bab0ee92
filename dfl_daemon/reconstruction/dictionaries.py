"""What a person in each cell does to each pair of nodes. Every dictionary is [cell, pair]."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfl_daemon import parameters as p
from dfl_daemon.arrays import Floats
from dfl_daemon.errors import ConfigError
from dfl_daemon.site.mesh import Mesh

MAX_DICTIONARY_MB = 400
CHUNK_ENTRIES = 200_000

ELLIPSE_WIDTH_M = 0.02
SADDLE_ASPECT = 2.75 / 7  # width over length, as in the MBCS paper's Table 1
SADDLE_RATIO = 0.5  # the paper gives none

REFERENCE_LINK_M = 4.0  # the length at which DROP_DB is given


@dataclass(frozen=True)
class Paths:
    """The distances from points to both ends of each pair, as [point, pair]."""

    first_m: Floats
    second_m: Floats
    length_m: Floats  # [pair]

    @cached_property
    def excess_m(self) -> Floats:
        return np.maximum(self.first_m + self.second_m - self.length_m, 0)


Kernel = Callable[[Paths], Floats]


def drop(paths: Paths, fade: Floats) -> Floats:
    """A body on the line takes a share of a link's amplitude, and most from a short one.

    Further off, it shuffles the echoes, which draws a link a little towards the usual level.
    """
    shortness = (REFERENCE_LINK_M / np.maximum(paths.length_m, 0.5)) ** p.SHORTNESS
    loss: Floats = fade * shortness * _on_line(paths) + p.FADE_PULL * (fade - 1) * _among_echoes(paths)
    return loss


def deviation(paths: Paths, fade: Floats) -> Floats:
    """Indoors a body stirs links more than it dims them, and from much further off."""
    return _stir(paths, p.SHADOW_SHARE * fade)


def motion(paths: Paths, fade: Floats) -> Floats:
    """Broader, since a link that stays blocked changes less than one that a body sweeps past."""
    return _stir(paths, p.SHADOW_SHARE / 2 * fade)


def _stir(paths: Paths, on_line: Floats) -> Floats:
    stir: Floats = on_line * _on_line(paths) + p.ECHO_SHARE * _among_echoes(paths) + _near_an_end(paths)
    return stir


def _on_line(paths: Paths) -> Floats:
    """A shadow is as wide as the body and the link's Fresnel zone together."""
    per_m = (paths.first_m + paths.second_m) / (paths.first_m * paths.second_m + 1e-3)
    return _falloff(paths.excess_m, p.SHADOW_WIDTH_M + (p.BODY_M / 4) ** 2 * per_m)


def _among_echoes(paths: Paths) -> Floats:
    return _falloff(paths.excess_m, p.ECHO_WIDTH_M)


def _near_an_end(paths: Paths) -> Floats:
    """Every echo of a link passes its two ends."""
    return _falloff(paths.first_m, p.NEAR_NODE_M) + _falloff(paths.second_m, p.NEAR_NODE_M)


# What a walk may teach each link to have more of, or less.
PARTS: tuple[Kernel, ...] = (
    lambda paths: _falloff(paths.excess_m, 0.3),
    _among_echoes,
    lambda paths: _falloff(paths.first_m, p.NEAR_NODE_M),
    lambda paths: _falloff(paths.second_m, p.NEAR_NODE_M),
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


def build(kernel: Kernel, mesh: Mesh, points_m: Floats) -> Floats:
    check_size(len(points_m), mesh)
    first, second = mesh.pairs.T
    length_m = np.maximum(mesh.pair_length_m, 0.01).astype(np.float32)
    distance_m = np.linalg.norm(points_m[:, None] - mesh.nodes_m, axis=2).astype(np.float32)
    atoms = np.empty((len(points_m), len(length_m)), dtype=np.float32)
    step = max(1, CHUNK_ENTRIES // len(length_m))
    for start in range(0, len(atoms), step):
        chunk_m = distance_m[start : start + step]
        atoms[start : start + step] = kernel(Paths(chunk_m[:, first], chunk_m[:, second], length_m))
    return atoms


def _falloff(distance_m: Floats, width_m: Floats | float) -> Floats:
    # Stops short of denormal numbers, which slow every later product tenfold.
    share: Floats = np.exp(-np.minimum(distance_m / width_m, 16))
    return share
