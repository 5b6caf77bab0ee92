import json
import tomllib

import pytest
from rich.console import Console

from dfl_daemon.demo.stage import Stage
from dfl_daemon.demo.view import View
from dfl_daemon.site.config import Config


@pytest.fixture
def view(tmp_path):
    config = Config.model_validate(tomllib.loads(Stage(tmp_path).site_toml("127.0.0.1", 1, 2)))
    view = View(config, "20 nodes", "mosquitto_sub", "http://127.0.0.1:2/")
    target = {"id": 7, "x": 6.0, "y": 3.5, "radius": 0.35}
    view.receive("positions", json.dumps({"t": 1, "targets": [target, target | {"id": 8, "x": 900}]}))
    view.receive("occupancy", "ON")
    view.truth = [(3, 1)]
    return view


def draw(view, width=80, height=24):
    lines = Console(width=width, height=height).render_lines(view)
    return ["".join(segment.text for segment in line) for line in lines]


def test_the_plan_has_y_up_and_the_topics_beside_it(view):
    lines = draw(view)
    assert "SIMULATED" in lines[0]
    assert "http://127.0.0.1:2/" in lines[-2]
    assert any(line.split()[-3:-1] == ["occupancy", "ON"] for line in lines)
    plan = [line[:48] for line in lines[2:-3]]
    assert "".join(plan).count("◆") == 20
    (target_row, target_column), (true_row, true_column) = (
        next((row, line.index(mark)) for row, line in enumerate(plan) if mark in line) for mark in "7○"
    )
    assert target_row < true_row
    assert target_column > true_column


def test_nobody_is_drawn_once_sensing_is_offline(view):
    assert "0.35" in "".join(draw(view))
    view.receive("sensing", "offline")
    assert "0.35" not in "".join(draw(view))


@pytest.mark.parametrize(("width", "height"), [(10, 3), (40, 10), (250, 70)])
def test_it_fits_any_terminal(view, width, height):
    lines = draw(view, width, height)
    assert len(lines) == height
    assert {len(line) for line in lines} == {width}
