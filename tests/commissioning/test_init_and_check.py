import re
import tomllib

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from dfl_daemon.commissioning.review import review, turning
from dfl_daemon.commissioning.template import read_nodes, round_rectangle, site_text
from dfl_daemon.errors import ConfigError
from dfl_daemon.pictures.text_plan import coverage_plan
from dfl_daemon.planning.coverage import Coverage, Grade, links_near
from dfl_daemon.simulation.rooms import PAPER_ROOMS, laboratory, random_room
from dfl_daemon.site.config import Config, load_config
from dfl_daemon.site.mesh import Mesh
from tests.support.daemon import dfl, write_site
from tests.support.sites import square

LAB_M = laboratory().nodes_m
SQUARE_M = [(0, 0), (6, 0), (6, 6), (0, 6)]


def site(nodes_m, more=""):
    nodes = [{"id": slot + 1, "x": x, "y": y} for slot, (x, y) in enumerate(nodes_m)]
    tables = {"site": {"id": "a"}, "source": {"format": "tinyos", "port": "gateway"}, "nodes": nodes}
    return Config.model_validate(tables | tomllib.loads(more))


def reviewed(config):
    mesh = Mesh.of(config)
    return {finding.code: finding.cause for finding in review(config, mesh, Coverage.of(config))}


def test_init_then_check_and_nothing_is_overwritten(tmp_path):
    port = 'a "quoted" \\ {name}'
    dfl("init", "--size", "6 x 4,5", "--nodes", 12, "--port", port, cwd=tmp_path)
    written = (tmp_path / "site.toml").read_bytes()
    config = load_config(tmp_path / "site.toml")
    assert (len(config.nodes), config.nodes[6].x, config.nodes[6].y, config.source.port) == (12, 6, 4.5, port)
    assert "exists" in dfl("init", "--size", "3x3", "--nodes", 8, cwd=tmp_path, status=1).stderr
    assert (tmp_path / "site.toml").read_bytes() == written
    shown = dfl("check", "--output", "plan.png", cwd=tmp_path).stdout
    assert shown.isascii() and "anticlockwise" in shown and "Nothing looks wrong" in shown
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("args", ["", "--size 6ftx4ft --nodes 8", "--size 6x4 --nodes 8 --id a/b"])
def test_a_refused_init_writes_nothing(tmp_path, args):
    dfl("init", *args.split(), cwd=tmp_path, status=2)
    assert not list(tmp_path.iterdir())


def test_every_commented_setting_loads():
    text = site_text("lab", "tinyos", "gateway", round_rectangle(6, 4, 20, 1))
    config = Config.model_validate(tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[\[)", "", text)))
    assert config.zones and config.site.boundary and config.mqtt.username
    assert [(node.x, node.y) for node in config.nodes] == list(map(tuple, LAB_M))


@pytest.mark.parametrize("text", ["0.00  0.00\n5.50  4.00\n", "Our 2 nodes\ny;x\n0;0\n4;5,5\n", "0,0\n5.5,4"])
def test_a_node_list_of_x_and_y_alone_is_numbered_by_row(tmp_path, text):
    (path := tmp_path / "nodes.txt").write_text(text)
    assert [(node.id, node.x, node.y) for node in read_nodes(path, 0)] == [(0, 0, 0), (1, 5.5, 4)]
    path.write_text("node,x,y\n7,0,0\n3,5,4")  # ids under another name must not be replaced
    with pytest.raises(ConfigError, match="header must name id"):
        read_nodes(path)


def test_a_node_list_as_a_spreadsheet_saves_it(tmp_path):
    (path := tmp_path / "nodes.csv").write_text(
        "\ufeffOur nodes\r\nY (m);ID;X (m)\r\n\r\n2,5;2;0\r\n0;1;1,25\r\n"
    )
    assert [(node.id, node.x, node.y) for node in read_nodes(path)] == [(1, 1.25, 0), (2, 0, 2.5)]
    for rows, message in [
        ("1,0,0\n1,2,2", "line 2: id 1 stands twice"),
        ("1.5,0,0", "line 1: id"),
        ("\n" * 200_000, "128 KiB"),
    ]:
        path.write_text(rows)
        with pytest.raises(ConfigError, match=message):
            read_nodes(path)


def test_coverage_agrees_with_shapely_far_from_the_origin():
    mesh = Mesh.of(site(random_room(1, 9).nodes_m + 5e6))
    points_m = np.random.default_rng(0).uniform(-1, 8, (500, 2)) + 5e6
    distance_m = shapely.distance(
        shapely.points(points_m)[:, None], shapely.linestrings(mesh.nodes_m[mesh.pairs])
    )
    assert links_near(mesh, points_m)[0].tolist() == (distance_m <= 0.3).sum(axis=1).tolist()


def test_grades():
    grades = links_near(Mesh.of(site(SQUARE_M)), np.array([(3, 3), (1.5, 1.5), (3, 1.2)]))[1]
    assert grades.tolist() == [Grade.GOOD, Grade.THIN, Grade.BLIND]


@pytest.mark.parametrize("room", PAPER_ROOMS)
def test_sound_sites_have_no_finding(room):
    assert not reviewed(site(room().nodes_m))


@pytest.mark.parametrize(
    ("config", "code", "words"),
    [
        (site(LAB_M / 0.3048), "unit", "feet, the site is 6.0 x 4.0 m"),
        (site(LAB_M * 100), "unit", "centimetres, the site is 6.0 x 4.0 m"),
        (site(LAB_M * 1000), "unit", "millimetres"),
        (site(LAB_M * 100), "limit", "40,000"),
        (site(random_room(0, 128, size_m=(25, 25)).nodes_m), "limit", "dictionary"),
        (site([(n, 2 * n) for n in range(4)]), "in_a_line", "line"),
        (site([*LAB_M, LAB_M[3]]), "same_spot", "Nodes 4 and 21"),
        (site(LAB_M, square("zones", "desk", -4, 1)), "zone_outside", "zone desk"),
        (site(LAB_M, square("zones", "desk", -1.3, 1)), "zone_outside", "desk (50%)"),
        (site(random_room(0, 27).nodes_m), "payload", "26 nodes"),
        (site(SQUARE_M[:3]), "presence_only", "too few"),
        (site(SQUARE_M), "blind_spots", "No link"),
    ],
)
def test_findings(config, code, words):
    assert words in reviewed(config)[code]


def test_the_drawing_has_y_up_and_shows_a_mirror():
    config = site(SQUARE_M, square("zones", "desk", 1, 2))
    rows = [line.partition("|")[2] for line in coverage_plan(config, Coverage.of(config)).splitlines()]
    assert re.findall(r"\d", "".join(rows)) == ["4", "3", "1", "2"]
    assert {"A", "#", "~", "."} <= set("".join(rows))
    assert turning(Mesh.of(site(LAB_M * (1, -1)))) == "clockwise"


@settings(max_examples=20)
@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9)), min_size=2, max_size=8, unique=True),
    st.sampled_from([1e-6, 0.01, 1, 1e6]),
)
def test_any_layout_is_drawn_and_reviewed(spots, scale):
    config = site(np.array(spots) * scale)
    assert len(coverage_plan(config, Coverage.of(config)).splitlines()) < 40
    assert scale == 1 or reviewed(config)


def test_a_site_past_a_limit_is_refused(tmp_path):
    assert "cell_m" in dfl("check", "-c", write_site(tmp_path, LAB_M * 100), status=2).stdout
