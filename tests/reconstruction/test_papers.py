from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from dfl_daemon.reconstruction import papers
from dfl_daemon.reconstruction.problem import Basis, Task
from tests.support.laplace_paper import fast_laplace
from tests.support.sparse import awkward_tasks, scene

pytestmark = pytest.mark.filterwarnings("error")


def algorithm_1(phis, ys, iterations):
    """The MBCS paper's, with Eq. 17's inverse taken over all cells."""
    tasks, cells = len(phis), phis[0].shape[1]
    alpha, beta = np.ones(cells), 10 / np.mean(np.concatenate(ys) ** 2)
    for _ in range(iterations):
        sigmas = [np.linalg.inv(beta * phi.T @ phi + np.diag(alpha)) for phi in phis]  # Eq. 17
        mus = [beta * sigma @ phi.T @ y for sigma, phi, y in zip(sigmas, phis, ys, strict=True)]  # Eq. 16
        norms = [np.linalg.norm(y - phi @ mu) for phi, y, mu in zip(phis, ys, mus, strict=True)]
        free = sum(len(y) - cells + alpha @ sigma.diagonal() for y, sigma in zip(ys, sigmas, strict=True))
        beta = free / sum(norm**2 for norm in norms)  # Eq. 22
        alpha = (tasks - alpha * sum(sigmas).diagonal()) / sum(mu**2 for mu in mus)  # Eq. 21
    mu = mus[np.argmin(norms)]
    return [n for n in range(cells) if mu[n] > 0 and 20 * np.log10(mu[n] / np.abs(mu).max()) >= -10], mu


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("iterations", [1, 2, 8])
@pytest.mark.parametrize("links", [20, 50])
def test_mbcs_is_algorithm_1_on_the_heard_rows(seed, iterations, links):
    tasks = scene(seed, noise=0.3, rows=[links] * 3)
    atoms, y = [task.basis.atoms for task in tasks], np.array([task.y for task in tasks])
    heard = np.isfinite(y)
    phis = [each.T[rows] for each, rows in zip(atoms, heard, strict=True)]
    cells, image = algorithm_1(phis, [row[np.isfinite(row)] for row in y], iterations)
    *_, found = papers.mbcs_iterations(atoms, y, iterations)
    assert found.cells.tolist() == cells
    assert found.image == pytest.approx(image, abs=1e-6)


def test_mbcs_finds_people_with_a_channel_unheard_and_stops_once_nothing_is_left():
    tasks = scene(0, noise=0, rows=(20, 20, 20))
    atoms, y = [task.basis.atoms for task in tasks], np.array([task.y for task in tasks])
    y[1] = np.nan
    assert papers.mbcs_image(atoms, y).cells.tolist() == [3, 17]
    assert len(list(papers.mbcs_iterations(atoms, y, 50))) < 50


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rules", [papers.LAPLACE_RULES, replace(papers.LAPLACE_RULES, noise_every=2)])
def test_laplace_is_the_fast_algorithm_on_y_of_unit_length(seed, rules):
    task = scene(seed, noise=0.1)[0]
    basis, y = Basis(task.basis.atoms), 7 * task.y
    scale = np.sqrt(np.nansum(y**2))
    image = scale * fast_laplace([Task(basis, y / scale)], rules, 0)[1]
    found = papers.laplace_image(basis, y, rules)
    assert found.image == pytest.approx(image, rel=1e-5)
    assert found.cells.tolist() == [image.argmax()]


def test_laplace_keeps_a_negative_pixel_but_puts_nobody_there():
    found = papers.laplace_image(Basis(np.eye(5)), np.array([0, -3.0, 0, 0, 0]))
    assert found.image[1] < -2
    assert found.cells.size == 0


@settings(max_examples=200)
@given(awkward_tasks())
def test_any_input_gives_a_finite_image(tasks):
    basis, y = tasks[0].basis, np.array([task.y for task in tasks])
    for found, used in [
        (papers.laplace_image(basis, y[0]), y[0]),
        (papers.mbcs_image([basis.atoms] * len(y), y), y),
    ]:
        assert found.image.shape == (len(basis.atoms),)
        assert np.isfinite(found.image).all()
        assert (found.image[found.cells] > 0).all()
        assert used[np.isfinite(used)].any() or found.cells.size == 0
