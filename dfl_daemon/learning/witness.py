"""Whether the links show that someone followed a route.

A model can learn any route by heart, even from an empty room's noise, so a test on held-out rounds cannot
tell. The untaught model can: it knows only geometry.
"""

import math
from collections.abc import Iterator

import numpy as np

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.errors import DflError
from dfl_daemon.reconstruction.person import PersonModel
from dfl_daemon.reconstruction.window import Views
from dfl_daemon.site.mesh import Mesh

STRETCH_S = 2.0
MOST_BETTER = (
    0.2  # the share of the area that may fit a stretch better than the route does; chance gives half
)
LEAST_FOLLOWED = 0.9  # of the walk
RIVALS_A_SIDE = 20
SHIFTS_M = 0.15 * np.mgrid[-4:5, -4:5].reshape(2, -1).T
MOST_SHIFT_M = 0.4


def followed(
    spots_m: Floats, views: Iterator[Views], untaught: PersonModel, mesh: Mesh, round_s: float
) -> Bools:
    """The rounds in which someone was at the route's spot. Raises `DflError` unless nearly all are."""
    known, rivals = np.isfinite(spots_m[:, 0]), _shapes(untaught.expected_views(_spread(mesh)))
    better, shift_fits = [], np.zeros(len(SHIFTS_M))
    for spot_m, wanted, seen in zip(spots_m, known, views, strict=False):
        if wanted:
            shape = _shapes(np.array([[seen.drop, seen.motion, seen.deviation.mean(axis=0)]]))[0]
            fits = _shapes(untaught.expected_views(spot_m + SHIFTS_M)) @ shape
            better.append(np.mean(rivals @ shape >= fits[len(fits) // 2]))
            shift_fits += fits
    stretches = np.array_split(better, math.ceil(len(better) * min(1, round_s / STRETCH_S)))
    there = np.concatenate([np.full(len(each), np.median(each) <= MOST_BETTER) for each in stretches])
    if there.mean() < LEAST_FOLLOWED:
        raise DflError(
            f"the links show someone on that route for {there.mean():.0%} of the walk, and learning needs "
            f"{LEAST_FOLLOWED:.0%}, so the old model stays: check the route's times and positions"
        )
    shift_m = SHIFTS_M[shift_fits.argmax()]
    if np.hypot(*shift_m) > MOST_SHIFT_M:
        raise DflError(
            f"the links show someone beside that route, by about {shift_m[0]:+.1f} m in x and "
            f"{shift_m[1]:+.1f} m in y, so the old model stays: measure the route from the nodes' origin"
        )
    known[known] = there
    return known


def _spread(mesh: Mesh) -> Floats:
    """Spots all over the area between the nodes."""
    axes = np.linspace(mesh.nodes_m.min(axis=0), mesh.nodes_m.max(axis=0), RIVALS_A_SIDE).T
    spots_m = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    return spots_m[mesh.depth_m(spots_m) >= -1e-6]


def _shapes(views: Floats) -> Floats:
    """[spot, view, pair] as rows whose products are sums of correlations. What was not heard adds nothing."""
    heard = np.isfinite(views)
    mean = np.nansum(views, axis=2, keepdims=True) / np.maximum(heard.sum(axis=2, keepdims=True), 1)
    centred = np.where(heard, views - mean, 0)
    unit: Floats = centred / (np.linalg.norm(centred, axis=2, keepdims=True) + 1e-6)
    return unit.reshape(len(views), -1)
