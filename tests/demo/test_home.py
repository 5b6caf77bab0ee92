"""The demo's stage in a user's own home."""

import itertools

import pytest
from rich.console import Console

from dfl_daemon.demo.home import load_home
from dfl_daemon.demo.stage import CsiStage, Stage
from dfl_daemon.demo.view import View
from dfl_daemon.site.config import load_config
from dfl_daemon.site.floor import Floor
from dfl_daemon.sources.live import make_decoder
from tests.support.sites import FLAT_TOML

OWN = """
[mqtt]
host = "broker.invalid"
username = "own-name"
password_file = "own-secret"
[web]
token_file = "own-token"
floor_plan = {file = "flat.png", width_m = 8}
"""
NODES = "".join(
    f"[[nodes]]\nid = {id_}\nx = {x}\ny = {y}\n"
    for id_, x, y in [(0, 0, 0), (7, 8, 0), (40, 8, 3), (9, 0, 7)]
)


def staged(tmp_path, text, kind=Stage):
    (path := tmp_path / "site.toml").write_text(text)
    (folder := tmp_path / "demo").mkdir()
    stage = kind(folder, home := load_home(path))
    (folder / "site.toml").write_text(text := stage.site_toml("127.0.0.1", 1, 2))
    assert "own-" not in text and "invalid" not in text
    return stage, home, load_config(folder / "site.toml")


@pytest.mark.parametrize("more", ["", '[source]\nformat = "bare"\nport = "own-port"\n' + NODES])
def test_it_has_the_homes_rooms_and_nodes_and_nothing_that_it_connects_to(tmp_path, more):
    stage, home, config = staged(tmp_path, FLAT_TOML + OWN + more)
    assert (config.nodes, config.zones, Floor.of(config)) == (home.nodes, home.zones, Floor.of(home))
    assert config.site.simulated and config.site.state_dir.is_relative_to(tmp_path / "demo")
    assert config.web.floor_plan.file == tmp_path / "flat.png"

    stage.calibrated, decoder = True, make_decoder(config)
    rounds = [
        r for chunk in itertools.islice(stage.chunks(), 300) for r in decoder.feed(chunk.t_s, chunk.data)
    ]
    assert len(rounds) > 3 and len(decoder.heard_slots()) == len(home.nodes)
    lines = Console(width=100, height=40).render_lines(View(config, stage.radios, "", ""))
    assert any("▒" in segment.text for line in lines for segment in line)


def test_a_lone_csi_link_keeps_its_ends(tmp_path):
    source = '[source]\nformat = "intel5300"\n[[source.links]]\ntx = 7\nrx = 0\nfile = "own-log"\n'
    stage, _, config = staged(
        tmp_path, '[site]\nid = "a"\n' + source + NODES.split("[[nodes]]\nid = 40")[0], CsiStage
    )
    stage.calibrated = True
    assert [(link.tx, link.rx) for link in config.source.links] == [(2, 1)]
    assert next(stage.chunks()).data
