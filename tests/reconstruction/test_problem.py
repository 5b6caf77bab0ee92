import numpy as np
import pytest

from dfl_daemon.reconstruction.problem import Basis, Columns, Problem, Support, Task, log_ratio
from tests.support.sparse import dense, log_marginal, scene, unheard


def products(tasks):
    """Φ'C⁻¹Φ, Φ'C⁻¹y and y'C⁻¹y of each task."""
    each = [(phi, y, np.linalg.inv(noise)) for phi, y, noise in map(dense, tasks)]
    return (
        np.array([phi.T @ white @ phi for phi, _, white in each]),
        np.array([phi.T @ white @ y for phi, y, white in each]),
        np.array([y @ white @ y for _, y, white in each]),
    )


@pytest.mark.parametrize("seed", range(3))
def test_products_are_those_of_the_heard_rows_under_their_dense_covariance(seed):
    tasks, cells, support = scene(seed), np.array([2, 3, 11, 29]), [17, 3]
    gram, match, energy = products(tasks)
    problem = Problem(tasks)
    columns = Columns(problem, cells)
    assert problem.energy == pytest.approx(energy)
    assert problem.row_count.tolist() == [len(dense(task)[1]) for task in tasks]
    assert columns.power == pytest.approx(gram[:, cells, cells])
    assert columns.match == pytest.approx(match[:, cells])
    columns.cross(support[1:])  # so that one is kept and one is new
    assert columns.cross(support) == pytest.approx(gram[:, support][:, :, cells])
    image = np.array([0.5, 2.0])
    assert columns.against(np.array(support), image) == pytest.approx(image @ gram[:, support][:, :, cells])


def test_a_support_keeps_its_products_through_changes():
    tasks = scene(0)
    gram, match, _ = products(tasks)
    support = Support(Problem(tasks))
    for change, cells in [
        (lambda: support.put(0, 5), [5]),
        (lambda: support.reset([5, 9]), [5, 9]),
        (lambda: support.put(2, 20), [5, 9, 20]),
        (lambda: support.put(1, 5), [5, 5, 20]),
        (lambda: support.remove(0), [5, 20]),
    ]:
        change()
        assert support.cells == cells
        assert support.gram == pytest.approx(gram[:, cells][:, :, cells])
        assert support.match == pytest.approx(match[:, cells])
    amplitudes = np.array([0.3, -1.0])
    left = [(y - phi[:, cells] @ amplitudes, noise) for phi, y, noise in map(dense, tasks)]
    expected = [residual @ np.linalg.solve(noise, residual) for residual, noise in left]
    assert support.residual(np.tile(amplitudes, (3, 1))) == pytest.approx(expected)


def test_single_precision_stays_close():
    tasks = scene(1)
    single = [
        Task(Basis(t.basis.atoms.astype(np.float32), t.basis.weights, t.basis.shared), t.y) for t in tasks
    ]
    columns = Columns.of_all(Problem(single))
    gram, match, _ = products(tasks)
    assert columns.power == pytest.approx(gram.diagonal(axis1=1, axis2=2), abs=1e-4)
    assert columns.match == pytest.approx(match, abs=1e-4)


def test_cells_that_are_taken_or_that_no_heard_row_covers_are_not_vacant():
    atoms = np.array([[0.3, 0.7, 0], [0, 0.1, 1], [0, 0, 0], [0, 0, 2]], np.float32)
    task = Task(Basis(atoms, shared=np.ones((3, 1))), np.array([np.nan, np.nan, 1]))
    assert Columns.of_all(Problem([task])).vacant([3]).tolist() == [False, True, False, False]
    assert not Columns.of_all(Problem([unheard(task)])).vacant([]).any()


def test_log_ratio_is_the_change_in_the_marginal_likelihood():
    phi, y, noise = dense(scene(2)[1])
    column, white = phi[:, 3], np.linalg.inv(noise)
    with_it, without = (
        log_marginal(column[:, None], y, noise, np.array([mean]), np.array([[variance]]))
        for mean, variance in [(1.5, 0.7), (0, 0)]
    )
    assert log_ratio(
        *np.reshape([column @ white @ column, column @ white @ y, 1.5, 0.7], (4, 1, 1))
    ) == pytest.approx(with_it - without)
