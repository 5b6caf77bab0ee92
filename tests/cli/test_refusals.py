"""Input that is refused before any work."""

import numpy as np
import pytest

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.learning.truth import read_truth
from dfl_daemon.reconstruction import dictionaries
from dfl_daemon.service.limits import check_limits
from dfl_daemon.simulation.rooms import perimeter
from dfl_daemon.site.config import load_config
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.mesh import Mesh
from tests.support.daemon import dfl, write_site
from tests.support.sites import Site


def test_too_large_a_dictionary_is_refused_before_there_is_a_baseline(tmp_path):
    config = load_config(write_site(tmp_path, perimeter(29, 29, np.arange(128) / 128)))
    mesh = Mesh.of(config)
    with pytest.raises(ConfigError, match="1,224 MB"):
        dictionaries.build(dictionaries.ellipse, mesh, Grid.around(mesh.nodes_m, CELL_M).centres_m)
    with pytest.raises(ConfigError, match="1,224 MB"):
        check_limits(config)
    for command in ("run", "calibrate"):
        assert "cell_m" in dfl(command, cwd=tmp_path, status=2).stderr


def test_two_people_under_an_unknown_heading_are_not_read_as_one(tmp_path):
    path = tmp_path / "truth.csv"
    path.write_text("t,x,y,who\n0,1,1,1\n0,4,4,2\n1,2,1,1\n1,4,3,2\n")
    with pytest.raises(DflError, match="line 3: one person is in two places"):
        read_truth(path, Site().mesh)
    path.write_text("t,x,y\n0,1,1\n0,1,1\n1,2,1\n1,,\n1,4,3\n2,4,4\n")
    assert read_truth(path, Site().mesh).at(1.5)[1].tolist() == [4, 3.5]
