"""Plans of nodes, and the error that they expect."""

import numpy as np
import pytest
import shapely

from dfl_daemon.errors import ConfigError
from dfl_daemon.planning.error import expected_error
from dfl_daemon.planning.plan import GOOD_M, plan_nodes
from dfl_daemon.simulation.flats import random_flat, three_rooms
from dfl_daemon.site.floor import Floor

FLAT = three_rooms()


@pytest.mark.parametrize("flat", [FLAT, random_flat(2)], ids=lambda flat: flat.name)
def test_the_fewest_nodes_cover_every_room_from_its_walls(flat):
    plan = plan_nodes(flat.floor)
    nodes = shapely.points(plan.nodes_m)
    assert plan.covered and not plan_nodes(flat.floor, count=len(nodes) - 1).covered
    assert shapely.contains(flat.floor.inside, nodes).all()
    assert shapely.dwithin(flat.floor.solid, nodes, 0.11).all()
    assert not shapely.intersects(flat.floor.doorways, nodes).any()
    for room in flat.floor.rooms:
        assert np.percentile(plan.error.within(room), 85) <= GOOD_M


def test_one_small_zone_takes_fewer_nodes_and_has_them_near():
    desk = (5.5, 1), (7, 1), (7, 2.5), (5.5, 2.5)
    plan = plan_nodes(FLAT.floor, [desk])
    assert plan.covered and len(plan.nodes_m) < len(plan_nodes(FLAT.floor).nodes_m)
    assert plan.error.within(shapely.Polygon(desk)).mean() < plan.error.within(shapely.box(0, 4, 4, 7)).mean()


def test_more_nodes_expect_less_error_and_walls_more():
    few, many = (plan_nodes(FLAT.floor, count=count) for count in (6, 12))
    assert (len(few.nodes_m), len(many.nodes_m)) == (6, 12)
    unwalled = expected_error(Floor(FLAT.floor.boundary), many.nodes_m, FLAT.floor.inside)
    assert np.nanmean(few.error.error_m) > np.nanmean(many.error.error_m) > np.nanmean(unwalled.error_m)


@pytest.mark.parametrize(
    ("boundary", "zones", "count", "message"),
    [
        (None, [], None, "needs the outer walls"),
        (((0, 0), (800, 0), (0, 700)), [], None, "in metres"),
        (((0, 0), (0.08, 0), (0, 0.07)), [], None, "too short"),
        (FLAT.floor.boundary, [((5, 5), (6, 5), (6, 6))], None, "none is within"),
        (FLAT.floor.boundary, [], 33, "4 to 32 nodes"),
    ],
)
def test_what_cannot_be_planned_is_named(boundary, zones, count, message):
    with pytest.raises(ConfigError, match=message):
        plan_nodes(Floor(boundary), zones, count)
