"""The watched area of a site without a boundary, and zones behind walls."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.simulation.flats import three_rooms
from dfl_daemon.simulation.rooms import laboratory, random_room
from dfl_daemon.site.outline import notches
from dfl_daemon.zones.occupancy import EMPTY
from tests.support.sites import Site, square

L = three_rooms().floor.inside
WALL = "[[walls]]\npoints = [[3, 0], [3, 6]]\n"
DOOR = "[[doors]]\nat = [3, 2]\n"


def round_the_l(count, start=0.0):
    return shapely.get_coordinates(
        L.exterior.interpolate((np.arange(count) + start) / count, normalized=True)
    )


@given(st.integers(12, 32), st.floats(0, 0.99), st.floats(0, 6.28))
def test_nodes_that_trace_an_l_in_any_order_and_direction_leave_out_its_notch_alone(count, start, angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    nodes_m = np.random.default_rng(0).permutation(round_the_l(count, start)) @ turn
    notch = shapely.transform(notches(nodes_m), lambda points_m: points_m @ turn.T)
    assert notch.covers(shapely.box(4.7, 4.2, 8, 7))
    assert not notch.intersects(L.buffer(-0.4))


@pytest.mark.parametrize(
    "nodes_m",
    [
        *(random_room(seed, 6 + 3 * seed).nodes_m for seed in range(6)),
        laboratory().nodes_m[laboratory().nodes_m[:, 1] < 4],  # a side without nodes
        np.vstack([laboratory().nodes_m, [(2, 2), (4, 2)]]),
        np.array([(0, 0), (3, 0), (6, 0), (6, 6), (3, 6), (0, 6), (3, 3)]),
        2.0 * np.indices((4, 5)).reshape(2, -1).T,
    ],
)
def test_a_plain_room_stays_whole(nodes_m):
    assert notches(nodes_m).is_empty


def test_the_real_sites_stay_whole(data):
    paths = list(data.glob("*/nodes.csv"))
    assert len(paths) > 3
    assert all(notches(np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]).is_empty for path in paths)


@pytest.mark.parametrize(
    ("toml", "counted"),
    [
        ("", False),
        (square("zones", "terrace", 4.5, 4), True),
        ("boundary = [[0, 0], [8, 0], [8, 7], [0, 7]]", True),
    ],
)
def test_nobody_counts_in_the_notch_unless_the_file_says_so(toml, counted):
    site = Site(toml, round_the_l(20))
    assert site.at(0, (5.5, 5)).site.motion is counted
    assert site.at(1, (7.9, 0.05), (2, 6)).site.count == 2


@pytest.mark.parametrize("edge_m", [2.8, 3, 3.2])  # drawn short of the wall, on it, and beyond
def test_a_wall_keeps_a_zone_off_whatever_its_margin(edge_m):
    zone = f'[[zones]]\nid = "hall"\npolygon = [[0, 0], [{edge_m}, 0], [{edge_m}, 6], [0, 6]]\n'
    zone += "margin_m = 2\noff_delay_s = 0\n"
    walled, open_plan = Site(WALL + DOOR + zone), Site(zone)
    for site in (walled, open_plan):
        assert site.at(0, (2, 4)).zones["hall"].occupancy
    assert open_plan.at(1, (3.1, 4)).zones["hall"].occupancy
    assert walled.at(1, (3.1, 4)).zones["hall"] == EMPTY


def test_a_margin_reaches_into_the_doorway_and_no_further():
    site = Site(WALL + DOOR + square("zones", "hall", 0, 0, 3))
    counts = [site.at(t_s, (x_m, 2)).zones["hall"].count for t_s, x_m in enumerate([2, 3.1, 3.3])]
    assert counts == [1, 1, 0]


def test_a_zone_may_span_rooms():
    site = Site(WALL + square("zones", "all", 0, 0, 6))
    assert site.at(0, (1, 1), (5, 1)).zones["all"].count == 2
