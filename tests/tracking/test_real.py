"""The accuracy bars on the real recordings."""

from functools import partial

import pytest

from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from tests.support.recordings import Suite, estimates


def figures(data, name, solver="auto", channel=None):
    suite = Suite(name, data, channel)
    return suite.score(partial(estimates, ReconstructionSettings(solver=solver), suite.taught())).figures()


@pytest.mark.parametrize(
    ("name", "solver", "rmse_m"),
    [
        ("basement", "auto", 0.80),
        ("basement", "laplace", 1.10),
        ("basement-self-taught", "auto", 0.72),
        ("basement-taught", "auto", 0.38),
        ("field-one", "auto", 0.20),
        ("field-one", "laplace", 0.22),
        ("field-two", "auto", 0.25),
        ("field-walkers", "auto", 0.14),
        ("rooftop", "auto", 0.16),
        ("rooftop", "laplace", 0.19),
        ("rooftop-stale", "auto", 0.30),
    ],
)
def test_error_count_and_ghosts(data, name, solver, rmse_m):
    found = figures(data, name, solver)
    assert found.rmse_m <= rmse_m
    assert found.found >= 0.99
    assert found.count_right >= 0.98
    assert not found.ghost
    if name in ("basement", "rooftop", "rooftop-stale") and solver == "auto":
        assert 0.85 <= found.within_radius <= 0.95


def test_a_thin_mesh(data):
    found = figures(data, "field-sparse")
    assert (found.mean_m <= 0.6, found.found >= 0.9, found.ghost) == (True, True, 0)


def test_one_channel(data):
    assert figures(data, "basement", channel=2).rmse_m <= 1.1


def test_one_csi_link_gives_presence_and_no_position(data):
    suite = Suite("csi-presence", data)
    run = partial(estimates, suite.config.reconstruction, suite.calibration)
    assert {each.presence for each in run(suite.rounds("A-0p.dat")) if each.t_s > 45} == {False}
    occupied = [each for each in run(suite.rounds("A-1p.dat")) if each.t_s >= 1]
    assert {(each.presence, each.count, each.targets) for each in occupied} == {(True, None, ())}
