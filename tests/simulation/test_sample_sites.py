from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.simulation.rooms import PAPER_ROOMS
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh

CONFIG = Path(__file__).parents[2] / "config"


@pytest.mark.parametrize("room", [make() for make in PAPER_ROOMS], ids=lambda room: room.name)
def test_the_papers_sites_load_and_match_the_simulators(room):
    mesh = Mesh.of(load_config(CONFIG / f"{room.name}.toml"))
    assert mesh.node_ids == tuple(range(1, len(room.nodes_m) + 1))
    np.testing.assert_allclose(mesh.nodes_m, room.nodes_m, atol=0.001)


def test_the_csi_site_loads_and_says_where_each_log_comes_from():
    receivers = load_config(CONFIG / "intel5300.toml").source.receivers
    assert [(rx.id, len(rx.links), bool(rx.settings.file or rx.settings.listen)) for rx in receivers] == [
        (3, 2, True),
        (4, 2, True),
    ]
