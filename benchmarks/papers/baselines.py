"""The methods that the two papers compare themselves with. Each solves y = Φx + noise for the image x.

`phi` is [link, cell], with no missing rows and no empty columns.
"""

import numpy as np
from fastrvm._sparsebayes_bindings import Likelihood, SparseBayes
from scipy import sparse
from sklearn.linear_model import lars_path, orthogonal_mp

LASSO_PENALTY = 1.0  # in units of the noise
TIKHONOV_WEIGHT = 25.0
VEM_ITERATIONS = 200
JEFFREYS_ITERATIONS = 100


def on_heard_rows(method, atoms, y, *settings):
    """Runs a method on a [cell, link] dictionary and a y with gaps."""
    heard, image = np.isfinite(y), np.zeros(len(atoms))
    covered = atoms[:, heard].any(axis=1)
    if y[heard].any():
        image[covered] = method(atoms[covered][:, heard].T.astype(float), y[heard], *settings)
    return image


def omp(phi, y, noise):
    """Orthogonal matching pursuit, until the residual is what the noise could leave."""
    lengths = np.linalg.norm(phi, axis=0)
    return orthogonal_mp(phi / lengths, y, tol=noise**2 * (len(y) + 2 * np.sqrt(2 * len(y)))) / lengths


def basis_pursuit(phi, y, noise):
    """Its form for noisy data, the lasso, with no negative values."""
    lengths, penalty = np.linalg.norm(phi, axis=0), LASSO_PENALTY * noise / len(y)
    path = lars_path(phi / lengths, y, alpha_min=penalty, method="lasso", positive=True, return_path=False)
    return path[2] / lengths


def gmp(phi, y, peak):
    """Greedy matching pursuit: adds a whole target of known loss for as long as one lowers the residual."""
    image, power = np.zeros(phi.shape[1]), (phi**2).sum(axis=0)
    while (gain := (2 * (y - phi @ image) @ phi - peak * power) * (image == 0)).max() > 0 and peak > 0:
        image[gain.argmax()] = peak
    return image


def student_t(phi, y, noise=None):
    """Tipping and Faul's fast algorithm, which is also BCS. It estimates the noise unless that is given.

    fastrvm's estimator takes only square kernels, so this calls the solver behind it, with its defaults.
    """
    solver = SparseBayes(Likelihood.Gaussian, 10_000, False, False, False, True, noise is not None, noise)
    result, image = solver.inference(phi, y), np.zeros(phi.shape[1])
    image[result["relevant_idx"].ravel()] = result["mean"].ravel()
    return image


def vem(phi, y):
    """Variational EM, with vague Gamma priors on the precision of each cell and of the noise."""
    variance, noise = np.ones(phi.shape[1]), 0.1 * np.mean(y**2)
    for _ in range(VEM_ITERATIONS):
        solved = np.linalg.inv((phi * variance) @ phi.T + noise * np.eye(len(y))) @ phi
        image, determined = variance * (y @ solved), variance * (phi * solved).sum(axis=0)
        variance = image**2 + variance * (1 - determined) + 1e-6
        noise = (np.sum((y - phi @ image) ** 2) + noise * determined.sum() + 1e-6) / len(y)
    return image


def jeffreys(phi, y, noise):
    """EM under the Jeffreys prior, from a flat image. Pixels that have died are left out."""
    alive, size = np.arange(phi.shape[1]), np.full(phi.shape[1], np.abs(y).max())
    for _ in range(JEFFREYS_ITERATIONS):
        scaled = phi[:, alive] * size
        if len(alive) > len(y):
            values = size * (np.linalg.solve(scaled @ scaled.T + noise**2 * np.eye(len(y)), y) @ scaled)
        else:
            values = size * np.linalg.solve(scaled.T @ scaled + noise**2 * np.eye(len(alive)), y @ scaled)
        kept = np.abs(values) > 1e-6 * np.abs(y).max()
        alive, size, values = alive[kept], np.abs(values[kept]), values[kept]
    return np.bincount(alive, values, phi.shape[1])


def tikhonov_projection(atoms, shape):
    """[cell, link], with a penalty on the differences between neighbouring pixels."""
    down, across = (sparse.csr_array(np.diff(np.eye(size), axis=0)) for size in shape)
    roughness = sparse.kronsum(across.T @ across, down.T @ down).toarray()
    return np.linalg.solve(atoms @ atoms.T + TIKHONOV_WEIGHT * roughness, atoms)
