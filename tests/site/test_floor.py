"""Walls, doors and the ways in."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError
from dfl_daemon.simulation.rooms import perimeter
from dfl_daemon.site.config import load_config
from dfl_daemon.site.floor import Floor
from dfl_daemon.site.floor_settings import Wall
from dfl_daemon.site.mesh import Mesh

FLAT = "boundary = [[0, 0], [8, 0], [8, 4], [0, 4]]"
WALL = "[[walls]]\npoints = [[4, 0], [4, 4]]\n"


def site(tmp_path, boundary, tables, width_m=8):
    nodes = enumerate(perimeter(width_m, 4, np.arange(12) / 12).tolist())
    text = f'[site]\nid = "t"\n{boundary}\n[source]\nformat = "packet-csv"\n{tables}\n'
    (path := tmp_path / "site.toml").write_text(
        text + "".join(f"[[nodes]]\nid = {n}\nx = {x}\ny = {y}\n" for n, (x, y) in nodes)
    )
    config = load_config(path)
    return Floor.of(config), Mesh.of(config)


@pytest.mark.parametrize(
    ("tables", "width_m", "distances_m"),
    [
        ("", 8, [1, 0.5]),
        (WALL + "[[doors]]\nat = [4, 2]", 8, [1, 0.5]),
        ("[[doors]]\nat = [2, -0.1]", 8, [1, 6.52]),
        ("[[doors]]\nat = [2, 0]", 4, [1, 3.54]),  # the nodes watch half of the flat
    ],
)
def test_people_come_by_the_outer_doors_or_else_anywhere_on_the_edge(tmp_path, tables, width_m, distances_m):
    floor, mesh = site(tmp_path, FLAT, tables, width_m)
    assert floor.to_way_in_m(mesh, np.array([[2, 1], [7.5, 3.5]])) == pytest.approx(distances_m, abs=0.01)


def test_walls_stop_a_step_and_doors_do_not(tmp_path):
    floor, _ = site(tmp_path, FLAT, WALL + "[[doors]]\nat = [4.1, 2]\nwidth_m = 1\n[[doors]]\nat = [2, 0]")
    from_m = np.array([[3.9, 1], [3.9, 2.4], [3.9, 2.6], [2, 0.1], [3, 0.1]])
    steps_m = np.array([[0.2, 0]] * 3 + [[0, -0.2]] * 2)
    assert floor.blocks(from_m, from_m + steps_m).tolist() == [True, False, True, False, True]


def test_a_step_through_a_wall_can_go_by_a_door_that_is_near(tmp_path):
    floor, _ = site(tmp_path, FLAT, WALL + "[[doors]]\nat = [4, 2]")
    from_m, to_m = np.array([[[3.7, 1.2], [3.7, 0.2]], [[4.3, 1.2], [4.3, 0.2]]])
    assert floor.blocks(from_m, to_m).all()
    assert floor.by_a_door(from_m, to_m, 2).tolist() == [True, False]


def test_a_wide_opening_leaves_the_walls_beside_it_whole(tmp_path):
    beside = "[[walls]]\npoints = [[5, 0], [5, 4]]\n[[walls]]\npoints = [[0, 0.5], [4, 0.5]]\n"
    floor, _ = site(tmp_path, FLAT, WALL + beside + "[[doors]]\nat = [4, 2]\nwidth_m = 3")
    assert floor.inner_walls.length == pytest.approx(3 * 4 - 3)


@given(st.integers(0, 999))
def test_steps_are_blocked_where_shapely_finds_a_crossing(seed):
    rng = np.random.default_rng(seed)
    corners_m, steps_m = rng.uniform(0, 5, (4, 2)), rng.uniform(0, 5, (30, 2, 2))
    blocked = Floor(walls=[Wall(points=corners_m.tolist())]).blocks(steps_m[:, 0], steps_m[:, 1])
    assert (blocked == shapely.intersects(shapely.linestrings(steps_m), shapely.LineString(corners_m))).all()


@pytest.mark.parametrize(
    ("boundary", "tables", "message"),
    [
        (FLAT, "[[doors]]\nat = [2, 2]", r"#1: the door at \[2.0, 2.0\] is in no wall.*is \[2.00, 0.00\]"),
        (FLAT, WALL + "[[walls]]\npoints = [[400, 50], [400, 350]]", r"#2: the wall .* is outside"),
        ("", "[[walls]]\npoints = [[0, 0], [1e300, 1]]", "less than or equal"),
        ("", f"[[walls]]\npoints = {[[n, n % 2] for n in range(250)]}\n" * 9, "limit is 2,048"),
        ("", "[[doors]]\nat = [2, 0]", "is in no wall"),
        ("", "[[walls]]\npoints = [[1, 1], [1, 1]]", "different points"),
        (FLAT, '[[doors]]\nid = "a"\nat = [2, 0]\n[[doors]]\nid = "a"\nat = [5, 0]', "its own id"),
    ],
)
def test_mistakes_are_named(tmp_path, boundary, tables, message):
    with pytest.raises(ConfigError, match=message):
        site(tmp_path, boundary, tables)
