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
    more = weights.copy()
    more[: 4 * quarter] -= usual
    if len(odd := more.nonzero()[0]) > quarter:
        return np.log(values) @ weights
    halves = values[..., : 2 * quarter] * values[..., 2 * quarter : 4 * quarter]
    logs = np.log(halves[..., :quarter] * halves[..., quarter:])
    total: Floats = logs @ np.full(quarter, usual) + np.log(values.take(odd, axis=-1)) @ more[odd]
    return total
