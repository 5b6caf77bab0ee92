"""The area that a site watches: its boundary, or without one, the outline that its nodes trace."""

from collections.abc import Iterator

import numpy as np
import shapely
from shapely.affinity import rotate
from shapely.geometry.base import BaseGeometry

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.site.config import Config

IN_LINE_M = 0.3  # nodes on one wall are this near to one line
LEAST_M = 1.0  # the least depth of a notch, and the least width of the arms beside it
CORNERS = 6  # of an L
TRACING = 0.85  # the share of the nodes that must lie on the outline; the others may be on inner walls
BEYOND_M = 10.0  # no target is this far outside the nodes

Box = tuple[float, float, float, float]  # left, bottom, right, top


def watched_area(config: Config) -> BaseGeometry:
    if config.site.boundary:
        return shapely.Polygon(config.site.boundary)
    return shapely.MultiPoint(_nodes_m(config)).convex_hull - unwatched(config)


def maybe_fence(config: Config) -> BaseGeometry | None:
    """The area outside which nobody counts. Without a boundary, that is only a notch."""
    if config.site.boundary:
        return shapely.Polygon(config.site.boundary)
    if (notch := unwatched(config)).is_empty:
        return None
    return shapely.MultiPoint(_nodes_m(config)).envelope.buffer(BEYOND_M / 2) - notch


def unwatched(config: Config) -> BaseGeometry:
    """The nodes' notches, but for the zones that someone has drawn there."""
    return notches(_nodes_m(config)) - shapely.union_all(
        [shapely.Polygon(zone.polygon) for zone in config.zones]
    )


def notches(nodes_m: Floats) -> BaseGeometry:
    """Where nodes trace an L or a T: what lies between its arms, and on beyond the nodes' box.

    To miss someone is worse than to see a neighbour. So a notch must be square with the building and lined
    with nodes. A room with a side or a corner without nodes, or with some further in, stays whole.
    """
    hull = shapely.MultiPoint(nodes_m).convex_hull
    if (
        len(nodes_m) < CORNERS
        or not hull.area
        or shapely.dwithin(hull.boundary, shapely.points(nodes_m), IN_LINE_M).all()
    ):
        return shapely.Polygon()
    spots = nodes_m @ [1, 1j]
    axes = _axis(spots) * 1j ** np.arange(4)
    found = shapely.union_all([_turned(box, axis) for axis in axes for box in _upper_right(spots / axis)])
    square = spots / axes[0]
    whole = _turned((square.real.min(), square.imag.min(), square.real.max(), square.imag.max()), axes[0])
    tracing = shapely.dwithin((whole - found).boundary, shapely.points(nodes_m), 1.5 * IN_LINE_M)
    return found if not found.is_empty and tracing.mean() >= TRACING else shapely.Polygon()


def in_notch(nodes_m: Floats, points_m: Floats) -> Bools:
    """Whether each point is in one, clear of its walls."""
    return np.asarray(shapely.intersects_xy(notches(nodes_m).buffer(-IN_LINE_M), *points_m.T))


def _axis(spots: Floats) -> complex:
    """The direction of the building's walls: that along and across which the most nodes stand in line."""
    axes = np.exp(1j * np.radians(np.arange(0, 180, 1)))
    off_m = np.abs(((spots[:, None] - spots) / axes[:, None, None]).imag)
    lines = (np.maximum(1 - (off_m / IN_LINE_M) ** 2, 0).sum(axis=2) ** 2).sum(axis=1)
    return complex(axes[(lines[:90] + lines[90:]).argmax()])


def _upper_right(spots: Floats) -> Iterator[Box]:
    """The empty corners on that side which have a wall of nodes on the left, and one below."""
    x, y = spots.real, spots.imag
    for left in x[x < x.max() - LEAST_M]:
        bottom = y[x > left + IN_LINE_M].max()
        lining = (x >= left - IN_LINE_M) & (y >= bottom - IN_LINE_M)
        lower, upper = lining & (y <= bottom + IN_LINE_M), lining & (x <= left + IN_LINE_M)
        lined = _is_a_wall(x[lower] - left, x.max() - left) and _is_a_wall(
            y[upper] - bottom, y.max() - bottom
        )
        arms = (x < left - LEAST_M) & (y > bottom + LEAST_M), (y < bottom - LEAST_M) & (x > left + LEAST_M)
        if lined and lining.sum() >= 3 and all(arm.any() for arm in arms):
            yield left, bottom, x.max() + BEYOND_M, y.max() + BEYOND_M


def _is_a_wall(along_m: Floats, length_m: float) -> bool:
    """From its nodes' distances to the notch's corner. One alone at the far end may be on the next wall."""
    return bool(len(along_m) and along_m.max() >= LEAST_M and along_m.min() < length_m - LEAST_M)


def _turned(box: Box, axis: complex) -> BaseGeometry:
    return rotate(shapely.box(*box), float(np.angle(axis)), (0, 0), use_radians=True)


def _nodes_m(config: Config) -> Floats:
    return np.array([(node.x, node.y) for node in config.nodes])
