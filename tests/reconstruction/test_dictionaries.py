import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError
from dfl_daemon.reconstruction.dictionaries import build, ellipse, saddle
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.rounds import ring_links

NODES_M = [(0, 0), (14, 0), (3, 9), (10, 5)]
POINTS_M = np.random.default_rng(0).uniform(-1, 14, (2000, 2))


def mesh_of(nodes_m):
    return Mesh(tuple(range(len(nodes_m))), np.array(nodes_m, float), ring_links(len(nodes_m)))


def eq_2(point, first, second):
    length = math.dist(first, second)
    return (math.dist(point, first) + math.dist(point, second) < length + 0.02) / math.sqrt(length)


def eq_8(point, first, second, rho):
    point, first, second = (complex(*each) for each in (point, first, second))
    major = abs(second - first) / 2
    minor = major * 2.75 / 7
    spot = (point - (first + second) / 2) * 2 * major / (second - first)
    u, v = spot.real, spot.imag
    inside = u**2 / major**2 + v**2 / minor**2 <= 1
    return inside * ((1 - rho) / major**2 * u**2 + rho * (1 - v**2 / minor**2))


@pytest.mark.parametrize(
    ("kernel", "equation"), [(ellipse, eq_2), (partial(saddle, ratio=0.3), partial(eq_8, rho=0.3))]
)
def test_the_papers_dictionaries_are_their_equations(kernel, equation, monkeypatch):
    monkeypatch.setattr("dfl_daemon.reconstruction.atoms.BLOCK_ENTRIES", 1000)
    mesh = mesh_of(NODES_M)
    expected = np.array([[equation(point, *ends) for ends in mesh.nodes_m[mesh.pairs]] for point in POINTS_M])
    assert expected.any(axis=0).all()
    assert build(kernel, mesh, POINTS_M) == pytest.approx(expected, abs=1e-4)


def test_a_site_far_from_the_origin_has_the_same_dictionary():
    far_m = np.array([5e5, 4e6])
    far = build(saddle, mesh_of(NODES_M + far_m), POINTS_M + far_m)
    assert far == pytest.approx(build(saddle, mesh_of(NODES_M), POINTS_M), abs=1e-4)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1)), min_size=2, max_size=5))
def test_nodes_in_a_line_or_at_one_spot_give_finite_columns(nodes_m):
    for kernel in (ellipse, saddle):
        atoms = build(kernel, mesh_of(nodes_m), np.vstack([nodes_m, POINTS_M[:20] / 7]))
        assert np.isfinite(atoms).all()
        assert atoms.min() > -1e-4


def test_a_dictionary_past_the_limit_is_refused():
    with pytest.raises(ConfigError, match="cell_m, or split the site"):
        build(ellipse, mesh_of([(x, x % 2) for x in range(128)]), np.zeros((40_000, 2)))
