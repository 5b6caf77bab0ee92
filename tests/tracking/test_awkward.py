"""Whatever the readings and the layout, an estimate is finite and never reads no data as nobody."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.simulation.rooms import perimeter
from dfl_daemon.site.grid import Grid
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.estimator import make_estimator
from dfl_daemon.tracking.people import gives_positions
from dfl_drivers.rounds import Round, ring_links

pytestmark = pytest.mark.filterwarnings("error")

LAYOUTS = {
    "square": perimeter(3, 3, np.arange(8) / 8),
    "two at one spot": perimeter(3, 3, np.array([0, 0, 2, 3, 4, 6]) / 8),
    "line": np.column_stack([np.arange(5.0), np.zeros(5)]),
    "one spot": np.zeros((4, 2)),
    "one pair": np.array([[0.0, 0], [3, 1]]),
}
READINGS = {
    "nan": lambda rng, level: level * np.nan,
    "constant": lambda rng, level: level,
    "huge": lambda rng, level: level + rng.choice([-1e6, 1e6], level.shape),
    "wild": lambda rng, level: level + rng.normal(0, 15, level.shape),
    "patchy": lambda rng, level: np.where(rng.random(level.shape) < 0.7, np.nan, level - 4),
}
METHODS = [ReconstructionSettings(solver=s, method=m) for s in ("laplace", "mbcs") for m in ("dfl", "paper")]


def estimator_on(layout, method=METHODS[2], drift=None):
    nodes_m = LAYOUTS[layout]
    mesh = Mesh(tuple(range(len(nodes_m))), nodes_m, ring_links(len(nodes_m)))
    level_db, capture = np.full((len(mesh.links), 1), -60, np.float32), Capture(mesh)
    for index in range(12):
        capture.add(Round(0.2 * index, ("0",), level_db))
    return make_estimator(method, Calibration(capture.finish(0), drift=drift)), level_db


@settings(max_examples=60)
@given(
    st.sampled_from(list(LAYOUTS)),
    st.sampled_from(METHODS),
    st.lists(st.tuples(st.sampled_from(list(READINGS)), st.sampled_from([0, 0.2, 0.2, 500])), max_size=6),
)
def test_estimates_stay_finite_and_consistent(layout, method, spells):
    (estimator, level_db), rng, t_s = estimator_on(layout, method), np.random.default_rng(0), 0.0
    for kind, step_s in spells:
        for index in range(8):
            t_s += min(step_s, 0.2) if index else step_s
            estimator.take(Round(t_s, ("0",), READINGS[kind](rng, level_db).astype(np.float32)))
            found = estimator.solve()
            assert np.isfinite([(t.x_m, t.y_m, t.vx_mps, t.vy_mps, t.radius_m) for t in found.targets]).all()
            assert found.image is None or ((found.image >= 0) & (found.image <= 1)).all()
            assert found.presence or not (found.targets or found.motion or found.count)
        assert kind != "nan" or found.presence is None
    assert np.isfinite(estimator.drift().offset_db).all()


def test_a_line_of_nodes_gives_presence_and_no_position():
    (estimator, level_db), rng = estimator_on("line"), np.random.default_rng(0)
    found = []
    for index in range(300):
        stirred_db = rng.normal(0, 4, level_db.shape) * (40 <= index < 80)
        estimator.take(Round(0.2 * index, ("0",), (level_db + stirred_db).astype(np.float32)))
        found.append(estimator.solve())
    states = [(found[index].presence, found[index].motion, found[index].count) for index in (0, 39, 79, 299)]
    assert states == [(None, None, None), (False, False, 0), (True, True, None), (False, False, 0)]
    assert not any(each.targets for each in found)


@pytest.mark.parametrize(("drop_db", "presence"), [(0, False), (6, True)])
def test_lone_links_hold_someone_through_a_restart_only_if_they_still_show(drop_db, presence):
    held = DriftState(
        0,
        np.zeros((20, 1), np.float32),
        np.full((1, 2), np.nan),
        *np.full((2, 1), 0.9),
        np.full((1, 20, 1), -6.0),
    )
    (estimator, level_db), found = estimator_on("line", drift=held), set()
    for index in range(400):
        estimator.take(Round(0.2 * index, ("0",), level_db - drop_db))
        found.add(estimator.solve().presence)
    assert found - {None} == {presence}


@given(st.floats(0, 5), st.floats(0, 5), st.floats(-1, 6), st.floats(-1, 6), st.integers(1, 5))
def test_the_grid_interpolates_planes_and_finds_its_lattice(width_m, depth_m, x_m, y_m, stride):
    grid = Grid.around(np.array([[0, 0], [width_m, depth_m]]), 0.25)
    point_m, centres_m = np.array([x_m, y_m]), grid.centres_m
    cells, weights = grid.corners(point_m[None], stride)
    last_m = centres_m[0] + 0.25 * stride * ((np.array(grid.shape[::-1]) - 1) // stride)
    assert weights[:, 0] @ centres_m[cells[:, 0]] == pytest.approx(np.clip(point_m, centres_m[0], last_m))
    apart_m = np.linalg.norm(centres_m - point_m, axis=1)
    assert apart_m[grid.cell_at(point_m)] == pytest.approx(apart_m.min())
    assert cdist(centres_m, centres_m[grid.lattice(stride).ravel()], "chebyshev").min(axis=1).max() <= (
        0.25 * (stride // 2) + 1e-9
    )


def test_links_that_all_share_one_node_give_no_positions():
    nodes_m, star = LAYOUTS["square"], np.array([(0, receiver) for receiver in range(1, 8)])
    assert gives_positions(Mesh(tuple(range(8)), nodes_m, ring_links(8)))
    assert not gives_positions(Mesh(tuple(range(8)), nodes_m, star))
