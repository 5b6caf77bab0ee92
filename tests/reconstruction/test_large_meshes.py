"""What makes a large mesh affordable gives the answers of the plain way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.reconstruction import atoms
from dfl_daemon.reconstruction.log_sum import log_sum
from dfl_daemon.reconstruction.person import PersonModel
from dfl_daemon.reconstruction.problem import Columns
from dfl_daemon.reconstruction.window import Window
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.grid import Grid
from dfl_daemon.tracking.particles import PARTICLES, Particles
from dfl_daemon.tracking.placing import Placer
from tests.support import stories

BASELINE = stories.calibrated(Scenario(outdoor(1))).baseline
GRID = Grid.around(BASELINE.mesh.nodes_m, 0.15)
TABLE = np.arange(150, dtype=np.float32).reshape(50, 3)


def on_demand(formula, kept):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(atoms, "MAX_KEPT_ENTRIES", 3 * kept)
        return atoms.OnDemand(formula, *TABLE.shape)


@given(st.lists(st.integers(0, 49) | st.lists(st.integers(0, 49), max_size=7), max_size=40))
def test_any_order_of_requests_gives_the_whole_dictionarys_columns(requests):
    held = on_demand(TABLE.__getitem__, kept=10)
    for cells in requests:
        assert np.array_equal(held[cells], TABLE[cells])
    assert np.array_equal(atoms.whole(held), TABLE)


def test_a_column_that_stays_in_use_is_worked_out_once():
    asked = []
    held = on_demand(lambda cells: asked.extend(cells) or TABLE[cells], kept=10)
    for cell in range(1, 50):
        held[[0, cell]]
    assert asked == list(range(50))


def test_a_taught_model_gives_the_same_products_on_demand(monkeypatch):
    rng, mesh = np.random.default_rng(0), BASELINE.mesh
    views, change = (rng.normal(1, 1, shape).astype(np.float32) for shape in ((60, 3, 276), (60, 276, 1)))
    taught = LinkModel(
        mesh, BASELINE.channels, rng.uniform(0, 6, (60, 2)), np.ones(60), views, change, True, 0
    )
    window = Window(BASELINE)
    for t_s in (0.0, 0.2):
        window.take(t_s, rng.choice([-2, 0, 1, np.nan], BASELINE.level_db.shape).astype(np.float32))

    def products():
        problem = PersonModel(BASELINE, GRID, taught).problem(window.views(), [5, 900])
        columns = Columns(problem, np.array([3, 4, 700, 1599]))
        return type(problem.tasks[0].basis.atoms), columns.power, columns.match, columns.cross([5, 900])

    whole_kind, *expected = products()
    monkeypatch.setattr(atoms, "MAX_WHOLE_ENTRIES", 0)
    kind, *found = products()
    assert (whole_kind, kind) == (np.ndarray, atoms.OnDemand)
    for one, other in zip(found, expected, strict=True):
        assert one == pytest.approx(other, rel=1e-3, abs=1e-2)


@pytest.mark.parametrize("odd_share", [0, 0.1, 0.9])
def test_shared_logarithms_give_the_plain_sum(odd_share):
    rng = np.random.default_rng(1)
    values = (10 ** rng.uniform(-9, 9, (20, 1003))).astype(np.float32)
    weights = np.where(rng.random(1003) < odd_share, rng.choice([0, 1.5], 1003), 3).astype(np.float32)
    assert log_sum(values, weights) == pytest.approx(np.log(values.astype(float)) @ weights, abs=0.05)


def test_a_cloud_on_a_large_mesh_takes_few_cells_and_keeps_its_place():
    model, rng = PersonModel(BASELINE, GRID), np.random.default_rng(2)
    model.pairs = 4950
    placer = Placer(model, GRID, None, np.zeros(len(GRID.centres_m)))
    points_m = rng.normal(3, 0.15, (PARTICLES, 2))
    points_m[:16] = rng.normal(3, 0.8, (16, 2))
    cells, spread = placer.under(Particles(points_m, np.zeros((2, 2)), rng))
    error_m = np.abs(spread(GRID.centres_m[cells, 0]) - points_m[:, 0])
    assert len(cells) < 45
    assert np.percentile(error_m, 90) < 1e-6
    assert error_m.max() <= 0.3
