"""The Laplace paper's fast algorithm, slowly: each step is judged by Eq. 13 with a dense C."""

import numpy as np

from tests.support.sparse import dense

NU = 2


def eq_17(s, q, lam):
    if q**2 - s <= lam:
        return 0.0
    if lam == 0:  # its limit
        return (q**2 - s) / s**2
    delta = (s + 2 * lam) ** 2 - 4 * lam * (s - q**2 + lam)
    return (-s * (s + 2 * lam) + s * np.sqrt(delta)) / (2 * lam * s**2)


def fast_laplace(tasks, rules, charge):
    """gamma and the posterior mean for each cell, and β for each task."""
    phis, ys = [], []
    for task in tasks:
        phi, y, noise = dense(task)
        root = np.linalg.cholesky(noise)
        phis.append(task.amplitude.mean * np.linalg.solve(root, phi))
        ys.append(np.linalg.solve(root, y))
    phi, y, rows = np.vstack(phis), np.concatenate(ys), np.array([len(y) for y in ys])
    trust, task_of = np.array([task.trust for task in tasks]), np.repeat(range(len(tasks)), rows)
    beta = 1 / np.array([rules.first_variance or np.mean(y**2) for y in ys])
    gamma, lam = np.zeros(phi.shape[1]), 0.0

    def c_of(gamma):
        return np.diag(1 / (beta * trust)[task_of]) + phi @ np.diag(gamma) @ phi.T

    def eq_13(gamma):
        c = c_of(gamma)
        fit = -(np.linalg.slogdet(c)[1] + y @ np.linalg.solve(c, y)) / 2
        return fit - lam * gamma.sum() / 2 - charge * np.count_nonzero(gamma)

    def eq_11_and_12():
        used, b = phi[:, gamma > 0], np.diag((beta * trust)[task_of])
        sigma = np.linalg.inv(used.T @ b @ used + np.diag(1 / gamma[gamma > 0]))
        return sigma @ used.T @ b @ y, np.diag(used @ sigma @ used.T @ b)

    for step in range(1, rules.max_steps + 1):
        inverse, now, options = np.linalg.inv(c_of(gamma)), eq_13(gamma), []
        for cell, column in enumerate(phi.T):
            big_s, big_q = column @ inverse @ column, column @ inverse @ y
            s, q = big_s / (1 - gamma[cell] * big_s), big_q / (1 - gamma[cell] * big_s)  # Eq. 18 and 19
            forbidden = rules.positive and q <= 0
            for value in [0.0] if forbidden else [0.0, eq_17(s, q, lam)]:
                changed = np.where(np.arange(len(gamma)) == cell, value, gamma)
                options.append((np.inf if forbidden and gamma[cell] else eq_13(changed) - now, changed))
        gain, changed = max(options, key=lambda option: option[0])
        if gain <= rules.min_gain:
            break
        gamma = changed
        n = len(gamma) if rules.sparsity_from_all_cells else np.count_nonzero(gamma)
        lam = (n - 1 + NU) / (gamma.sum() / 2 + NU)  # Eq. 15
        if step % rules.noise_every == 0:  # Eq. 16; a row's leverage is its share of Σ(1 - Σii / gamma)
            mu, leverage = eq_11_and_12()
            residual = y - phi[:, gamma > 0] @ mu
            beta = (rows - np.bincount(task_of, leverage)) / np.bincount(task_of, residual**2)
    mean = np.zeros_like(gamma)
    mean[gamma > 0] = eq_11_and_12()[0]
    return gamma, mean, beta
