import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import simpson
from scipy.linalg import block_diag

from dfl_daemon.reconstruction.laplace import NU, Laplace, Rules, best_gamma
from dfl_daemon.reconstruction.problem import Columns, Problem
from tests.support.laplace_paper import eq_17, fast_laplace
from tests.support.sparse import (
    awkward_tasks,
    check_any_solve,
    dense,
    log_marginal,
    posterior,
    scene,
    solved,
    unheard,
)

pytestmark = pytest.mark.filterwarnings("error")


def model(solver, cells, mean, variance):
    """The tasks, stacked."""
    tasks = solver.problem.tasks
    phis, ys, noises = zip(*map(dense, tasks), strict=True)
    phi = np.vstack([task.amplitude.mean * phi for task, phi in zip(tasks, phis, strict=True)])
    scales = solver.precision * solver.problem.trust
    noise = block_diag(*(noise / scale for noise, scale in zip(noises, scales, strict=True)))
    return phi[:, cells], np.concatenate(ys), noise, np.array(mean, float), np.diag(variance)


@pytest.mark.parametrize(("known", "without"), [([], None), ([3], None), ([3], 0), ([3, 8, 20], 1)])
def test_evidence_is_the_marginal_likelihood_under_the_laplace_prior(known, without):
    solver = solved(Laplace, scene(0, noise=1.0), 1e9, known)
    solver.refit_noise()
    solver.population = 2.0
    others = [cell for index, cell in enumerate(known) if index != without]
    zeros, ones, cells = [0] * len(others), [1] * len(others), [3, 11, 17]
    thetas, rate = np.linspace(0, 4, 401), np.sqrt(solver.population)
    given = []
    for cell in cells:
        phi, y, noise, _, covariance = model(solver, [*others, cell], [*zeros, 0], [*ones, 0])
        given.append(log_marginal(phi, y - thetas[:, None] * phi[:, -1], noise, [*zeros, 0], covariance))
    odds = np.exp(np.array(given) - log_marginal(*model(solver, others, zeros, ones)) - rate * thetas)
    expected = np.log(simpson(rate * odds, x=thetas))
    assert solver.evidence(Columns.of_all(solver.problem), without)[cells] == pytest.approx(
        expected, abs=0.02
    )


def test_learning_finds_the_hyperparameters_that_a_solve_does():
    tasks = scene(2)
    found = solved(Laplace, tasks, 5)
    solver = solved(Laplace, tasks, 1e9, found.support.cells)
    for _ in range(60):
        solver.refit_noise()
        solver.learn(0.5)
    assert solver.variances == pytest.approx(found.variances, rel=0.25)
    assert solver.population == pytest.approx(
        (len(solver.variances) - 1 + NU) / (solver.variances.sum() / 2 + NU)
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("rules", "charge"),
    [
        (Rules(), 0),
        (Rules(), 5),
        (Rules(positive=False, sparsity_from_all_cells=True, first_variance=0.01, noise_every=3), 0),
    ],
)
def test_a_solve_takes_the_steps_of_the_equations(seed, rules, charge):
    tasks = scene(seed, people=(3, 17, 22), noise=0.3)
    solver = solved(lambda problem: Laplace(problem, rules=rules), tasks, charge)
    gamma, mean, precision = fast_laplace(tasks, rules, charge)
    cells = solver.support.cells
    assert sorted(cells) == np.flatnonzero(gamma).tolist() != []
    assert solver.variances == pytest.approx(gamma[cells], rel=1e-5)
    assert solver.amplitudes()[0] == pytest.approx(mean[cells], rel=1e-5)
    assert solver.precision == pytest.approx(precision, rel=1e-5)


def test_amplitudes_are_the_posterior_mean_in_each_task_s_units():
    solver = solved(Laplace, scene(1), 5)
    mean, _ = posterior(*model(solver, solver.support.cells, [0, 0], solver.variances))
    assert solver.amplitudes() == pytest.approx(np.outer([1, 2, 3], mean))
    assert solver.population == pytest.approx((2 - 1 + NU) / (solver.variances.sum() / 2 + NU))


def test_gamma_is_eq_17_and_holds_without_lambda():
    for s, q in (2.0, 4.0), (5.0, 1.0), (0.1, -3.0), (9.0, 3.1):
        assert best_gamma(s, q, 0.7) == pytest.approx(eq_17(s, q, 0.7))
        assert best_gamma(s, q, 1e-18) == pytest.approx(max(q**2 - s, 0) / s**2)


@pytest.mark.parametrize("people", [(), (5,), (3, 17), (0, 4, 11, 29)])
def test_finds_who_is_there(people):
    assert sorted(solved(Laplace, scene(2, people), 5).support.cells) == list(people)


def test_known_people_stay_even_in_the_wrong_cell():
    assert solved(Laplace, scene(3), 5, known=[17, 8]).support.cells == [17, 8, 3]


def test_an_unheard_task_changes_nothing():
    first, second, third = scene(4)
    alone, beside = solved(Laplace, [first, third], 5), solved(Laplace, [first, unheard(second), third], 5)
    assert beside.support.cells == alone.support.cells
    assert beside.variances == pytest.approx(alone.variances)


def test_no_columns_to_choose_from():
    problem = Problem(scene(0))
    solver = Laplace(problem)
    solver.solve(Columns(problem, np.zeros(0, int)), -1)
    assert solver.support.cells == []


@settings(max_examples=300)
@given(awkward_tasks(), st.sampled_from([-3, 0, 6]), st.lists(st.integers(0, 40), max_size=3))
def test_any_input_gives_a_sound_solve(tasks, charge, known):
    check_any_solve(Laplace, tasks, charge, known)
