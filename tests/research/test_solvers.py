import numpy as np
import pytest

from dfl_daemon.errors import DflError
from dfl_daemon.solvers import COMMON_SPREAD, laplace, mbcs
from tests.support.sparse import posterior

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
PHI = RNG.normal(size=(3, 40, 30))
THETA = np.bincount([7, 21], [5.0, 4.0], 30)
Y = PHI @ THETA + 0.2 * RNG.normal(size=(3, 40))
Y[:, :3] = np.nan
EVERY = pytest.mark.parametrize(
    ("solve", "method"), [(s, m) for s in (laplace, mbcs) for m in ("dfl", "paper")]
)


@pytest.mark.parametrize(
    ("solve", "method", "tasks"), [(laplace, "dfl", 1), (laplace, "paper", 1), (mbcs, "paper", 3)]
)
def test_the_posterior_follows_from_the_hyperparameters(solve, method, tasks):
    found = solve(PHI[:tasks], Y[:tasks], method)
    assert found.cells[0] == 7
    each = map(np.atleast_2d, (found.mean, found.variance, found.prior_variance))
    for phi, y, noise, mean, variance, prior in zip(PHI, Y, found.noise_variance, *each, strict=False):
        expected = posterior(phi[3:], y[3:], noise * np.eye(37), np.zeros(30), np.diag(prior))
        assert mean == pytest.approx(expected[0], abs=1e-6)
        assert variance == pytest.approx(expected[1].diagonal(), abs=1e-6)


def test_our_mbcs_has_the_prior_that_the_docs_state():
    found = mbcs(PHI, Y)
    assert found.cells.tolist() == [7, 21]
    assert found.noise_variance == pytest.approx([0.04] * 3, rel=0.5)
    for task, (phi, y) in enumerate(zip(PHI[:, 3:][..., [7, 21]], Y[:, 3:], strict=True)):
        size = phi[:, 0] @ y / (phi[:, 0] @ phi[:, 0])
        prior = np.diag(found.prior_variance[task, [7, 21]]) + (COMMON_SPREAD * size) ** 2
        mean, covariance = posterior(phi, y, found.noise_variance[task] * np.eye(37), np.full(2, size), prior)
        assert found.mean[task, [7, 21]] == pytest.approx(mean)
        assert found.variance[task, [7, 21]] == pytest.approx(covariance.diagonal())


@pytest.mark.parametrize("solve", [laplace, mbcs])
def test_the_units_do_not_matter(solve):
    found, scaled = solve(PHI, Y), solve(100 * PHI, 1e-6 * Y)
    assert np.atleast_2d(found.mean).mean(axis=0) == pytest.approx(THETA, abs=0.1)
    assert 1e8 * scaled.mean == pytest.approx(found.mean)
    assert 1e16 * scaled.prior_variance == pytest.approx(found.prior_variance)
    assert 1e12 * scaled.noise_variance == pytest.approx(found.noise_variance)
    assert found.sparsity is None or 1e-16 * scaled.sparsity == pytest.approx(found.sparsity)


@EVERY
def test_lists_masks_a_dead_task_and_an_empty_room(solve, method):
    found = solve(PHI[0].tolist(), np.ma.masked_invalid(Y[0]), method)
    beside = solve(PHI[0], [Y[0], np.full(40, np.nan)], method)
    assert found.mean.shape == {laplace: (30,), mbcs: (1, 30)}[solve]
    assert np.atleast_2d(beside.mean)[0] == pytest.approx(found.mean.ravel())
    assert np.isnan(beside.noise_variance).tolist() == [False, True]
    empty = solve(PHI[0], np.zeros(40, int), method)
    assert not empty.mean.any() and empty.cells.size == 0


@pytest.mark.parametrize("solve", [laplace, mbcs])
@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((PHI[0].T, Y[0]), r"\(30, 40\) and y has \(40,\).*transpose the dictionary"),
        ((PHI, Y.T), "transpose y"),
        ((PHI[0], Y[0, :9]), "a row for each link$"),
        ((PHI, Y[:2]), "3 dictionaries for 2 tasks"),
        ((PHI[0], Y[None]), "one round"),
        ((Y[0], PHI[0]), r"give the dictionary as \[link, cell\]"),
        ((PHI[0], np.full(40, np.nan)), "no link was heard"),
        ((PHI[0], np.full(40, np.inf)), "infinity"),
        ((PHI[0] * np.nan, Y[0]), "dictionary holds NaN"),
        ((PHI[0], 1j * Y[0]), "real numbers"),
        (([[1, 2], [3]], [1, 2]), "one length"),
        ((PHI, Y, "sbl"), "no method 'sbl'"),
    ],
)
def test_a_mistake_is_named(solve, args, message):
    with pytest.raises(ValueError, match=message) as caught:
        solve(*args)
    assert isinstance(caught.value, DflError)
