"""Small sparse problems, and their likelihoods written out with dense covariance matrices."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from dfl_daemon.reconstruction.problem import Amplitude, Basis, Columns, Problem, Task

CELLS = 30


def scene(seed, people=(3, 17), noise=0.1, rows=(24, 18, 21)):
    """Tasks that differ in size, prior and trust, with uneven weights, shared noise and missing rows."""
    rng, tasks = np.random.default_rng(seed), []
    for index, count in enumerate(rows):
        atoms = rng.random((CELLS, count)) ** 4
        weights, shared = rng.uniform(0.5, 2, count), rng.normal(0, 0.5, (count, 2 * index))
        weights[0] = 0
        mean = 1.0 + index
        y = mean * atoms[list(people)].sum(axis=0)
        y += noise * (rng.standard_normal(count) + shared @ rng.standard_normal(2 * index))
        y[rng.choice(count, 3)] = np.nan
        prior = Amplitude(mean, 0.4 * mean, 0.2)
        tasks.append(Task(Basis(atoms, weights, shared), y, prior, trust=1 - 0.2 * index))
    return tasks


def unheard(task):
    return replace(task, y=np.full_like(task.y, np.nan))


def dense(task):
    """Φ as [row, cell], y, and the covariance of the noise at unit scale, for the rows in use."""
    basis = task.basis
    used = np.isfinite(task.y) & (basis.weights > 0)
    shared = basis.shared[used]
    return basis.atoms.T[used], task.y[used], np.diag(1 / basis.weights[used]) + shared @ shared.T


def log_marginal(phi, y, noise, mean, covariance):
    """log p(y), for y = Φθ + noise and a Gaussian θ."""
    return multivariate_normal.logpdf(y, phi @ mean, noise + phi @ covariance @ phi.T)


def posterior(phi, y, noise, mean, covariance):
    gain = covariance @ phi.T @ np.linalg.inv(noise + phi @ covariance @ phi.T)
    return mean + gain @ (y - phi @ mean), covariance - gain @ phi @ covariance


def solved(solver_type, tasks, charge, known=()):
    problem = Problem(tasks)
    solver = solver_type(problem)
    for index, cell in enumerate(known):
        solver.put(index, cell)
        solver.refit_noise()
    solver.solve(Columns.of_all(problem), charge)
    return solver


@st.composite
def awkward_tasks(draw):
    """Readings that are missing, constant, huge or tiny; columns that repeat or are zero; hardly any rows."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    cells, rows = draw(st.sampled_from([1, 2, 12, 40])), draw(st.sampled_from([0, 1, 3, 20]))
    atoms = rng.random((cells, rows)) ** 4
    match draw(st.sampled_from(["plain", "repeated", "all alike", "some zero", "all zero"])):
        case "repeated":
            atoms[1::2] = atoms[: cells // 2 * 2 : 2]
        case "all alike":
            atoms[:] = 1
        case "some zero":
            atoms[::2] = 0
        case "all zero":
            atoms[:] = 0
    shared = draw(st.sampled_from([None, np.full((rows, 1), 3.0), rng.normal(size=(rows, 4))]))
    basis = Basis(atoms.astype(draw(st.sampled_from([np.float32, np.float64]))), None, shared)
    readings = st.sampled_from([atoms[-3:].sum(axis=0), rng.normal(size=rows), np.ones(rows)])
    scales = st.sampled_from([1.0, 1.0, 5.0, -1.0, 0.0, 1e-200, 1e6, 1e200])
    tasks = []
    for _ in range(draw(st.integers(1, 3))):
        y = draw(readings) * draw(scales)
        y[rng.random(rows) < draw(st.sampled_from([0, 0, 0.5, 1]))] = draw(st.sampled_from([np.nan, np.inf]))
        tasks.append(Task(basis, y))
    return tasks


def check_any_solve(solver_type, tasks, charge, known):
    """What the tracker relies on, whatever the input."""
    cells = len(tasks[0].basis.atoms)
    known = [cell % cells for cell in known]
    solver = solved(solver_type, tasks, charge, known)
    solver.refit_noise()
    columns, new = Columns.of_all(solver.problem), solver.support.cells[len(known) :]
    assert solver.support.cells[: len(known)] == known
    assert len(set(new) - set(known)) == len(new)
    assert all(any(dense(task)[0][:, cell].any() for task in tasks) for cell in new)
    assert np.isfinite(solver.amplitudes()).all()
    assert np.isfinite(solver.evidence(columns)).all()
    assert (np.isfinite(solver.precision) & (solver.precision > 0)).all()
