"""`dfl plan` and `dfl check` on a flat, and coverage from the links that work."""

import json
import tomllib

import numpy as np
import pytest

from dfl_daemon.commissioning.floor_review import review_floor
from dfl_daemon.commissioning.live_links import live_links
from dfl_daemon.planning.coverage import Coverage, Grade
from dfl_daemon.simulation.faults import Dead
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import Draft, load_config
from dfl_daemon.site.mesh import Mesh
from tests.support.daemon import dfl
from tests.support.history import command
from tests.support.programs import wait_for
from tests.support.rig import Rig
from tests.support.sites import FLAT_TOML, Site, square


def test_a_gateway_may_be_named_before_there_are_nodes(tmp_path):
    (path := tmp_path / "site.toml").write_text(f"{FLAT_TOML}[firmware]\ngateway = 3\n")
    command("plan", "-c", path, "--nodes", 6, "--write")
    assert load_config(path).firmware.gateway == 3


def test_a_flat_goes_from_no_nodes_to_a_checked_site(tmp_path):
    (path := tmp_path / "site.toml").write_text(FLAT_TOML)
    unplanned = dfl("check", cwd=tmp_path, status=2)
    assert "3 rooms in 42 m2" in unplanned.stdout and "dfl plan" in unplanned.stderr

    proposed = json.loads(dfl("plan", "--json", "--nodes", 8, cwd=tmp_path).stdout)
    assert (len(proposed["nodes"]), proposed["covered"], path.read_text()) == (8, False, FLAT_TOML)

    shown = dfl("plan", "--write", "--output", "plan.svg", cwd=tmp_path).stdout
    assert shown.isascii() and "Expected error" in shown and "Warning" not in shown
    assert "expected error" in (tmp_path / "plan.svg").read_text()
    assert path.read_text().startswith(FLAT_TOML) and len(load_config(path).nodes) > 8
    drawing, _, rows = dfl("check", cwd=tmp_path).stdout.partition("x, m")
    assert {"+", "/", "="} <= set(drawing) and "nothing is measured" in rows and "No link" not in rows


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        ("at = [4, 1.75]", "at = [2, 3.5]", "room_shut", "room at (6.0, 1.8)"),
        ("[[4, 0], [4, 3.5], [0", "[[4, 0.2], [4, 3.5], [0", "wall_gap", "(4.0, 0.2)"),
        ("[[4, 0], [4, 3.5], [0", "[[4, -2], [4, 3.5], [0", "wall_outside", "wall #1"),
        ("[[walls]]", square("zones", "yard", 5, 4) + "[[walls]]", "zone_beyond", "zone yard"),
    ],
)
def test_doubts_about_a_floor(old, new, code, words):
    assert not review_floor(Draft.model_validate(tomllib.loads(FLAT_TOML)))
    (finding,) = review_floor(Draft.model_validate(tomllib.loads(FLAT_TOML.replace(old, new))))
    assert finding.code == code and words in finding.cause


def test_coverage_counts_only_the_live_links():
    site = Site()
    corner, far = ((0, 0), (1.5, 0), (1.5, 1.5), (0, 1.5)), ((4, 4), (5, 4), (5, 5))
    live = (site.mesh.nodes_m.sum(axis=1) > 3)[site.mesh.pairs].all(axis=1)
    whole, maimed, dead = (Coverage.of(site.config, pairs) for pairs in (None, live, np.zeros_like(live)))
    assert (whole.share(Grade.BLIND), dead.share(Grade.BLIND)) == (0, 1)
    assert maimed.share(Grade.BLIND) == pytest.approx((4 - 0.3 * 2**0.5) ** 2 / 2 / 36, abs=0.01)
    assert (maimed.share(Grade.BLIND, corner), maimed.share(Grade.GOOD, far)) == (1, 1)
    assert whole.share(Grade.BLIND, ((5, 1), (7, 1), (7, 2), (5, 2))) == pytest.approx(0.5)


def test_check_measures_from_the_baseline_and_then_from_the_daemon(tmp_path):
    with Rig(tmp_path) as rig:
        rig.calibrate(packets(Scenario(rig.room, faults=[Dead(13)]), seconds=5))
        config = load_config(rig.site_file)
        live = live_links(config)
        assert "baseline" in live.source
        assert Mesh.of(config).ids_of(live.pairs @ Mesh.of(config).incidence == 0) == [13]

        rig.play(faults=[Dead(node) for node in (22, 23, 24, 1, 2, 3, 4)])
        daemon = rig.start()
        wait_for(lambda: 100 < live_links(config).pairs.sum() <= 120, "the links of 16 nodes")
        shown = " ".join(daemon.dfl("check").stdout.split())
    assert "of 276 live" in shown and "nodes 1, 2, 3, 4, 13, 22, 23 and 24" in shown
    assert "No link passes near 1" in shown and " 0% blind" not in shown
