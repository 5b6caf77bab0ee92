"""Weighted sums of logarithms, which are most of the work of a likelihood on a large mesh."""

import numpy as np

from dfl_daemon.arrays import Floats

FEW_VALUES = 16_000


def log_sum(values: Floats, weights: Floats) -> Floats:
    """`log(values) @ weights`, for values between 1e-9 and 1e9.

    Nearly all pairs have the same weight, so four of them can share one logarithm.
    """
    if values.size < FEW_VALUES:
        return np.log(values) @ weights
    usual, quarter = weights.max(), len(weights) // 4
    alone = weights != usual
    alone[4 * quarter :] = True
    if len(odd := alone.nonzero()[0]) > quarter:
        return np.log(values) @ weights
    halves = values[..., : 2 * quarter] * values[..., 2 * quarter : 4 * quarter]
    logs = halves[..., :quarter] * halves[..., quarter:]
    total: Floats = np.log(logs, out=logs).dot(np.full(quarter, usual))
    total += np.log(values.take(odd, axis=-1)).dot(weights[odd] - usual * (odd < 4 * quarter))
    return total
