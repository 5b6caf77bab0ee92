"""Finds the rhythm of a breath in half a minute of readings.

Breathing brings a link back to where it was one breath ago, from far away half a breath ago. Drift and steps
only ever lead further away, and noise is equally far at every lag. No empty level is needed to see that.
"""

from typing import NamedTuple

import numpy as np

from dfl_daemon.arrays import Floats

SAMPLE_S = 0.25
SAMPLES = 116  # three of the slowest breaths, nearly
SHORTEST_S, LONGEST_S = 2.0, 11.0  # of a breath
COMPONENTS = 2  # a chest moves each link along an arc
LEAST_SWING_DB = 0.05  # RMS; less is within the radios' own wander
TOLERANCE = 0.15  # two breaths repeat too, so the shortest period that is this near the best is taken

_LAGS = np.arange(1, round(LONGEST_S / SAMPLE_S) + 2)
_LINE = np.linalg.qr(np.vander(np.arange(SAMPLES), 2))[0]


class Rhythm(NamedTuple):
    """Each is [link]."""

    clarity: Floats  # 1 for an exact repetition, and 0 for none
    period_s: Floats


def find_rhythm(series_db: Floats) -> Rhythm:
    """`series_db` is [link, feature, SAMPLES], with NaN where nothing was heard."""
    series_db = _filled(series_db)
    series_db -= series_db @ _LINE @ _LINE.T
    noise_db = np.median(np.abs(np.diff(series_db, 2)), axis=2, keepdims=True) + LEAST_SWING_DB / 2
    scaled = series_db / noise_db
    axes = np.linalg.eigh(scaled @ scaled.mT)[1][..., -COMPONENTS:]
    main = axes.mT @ scaled
    main = main[..., :-2] + main[..., 1:-1] + main[..., 2:]

    apart = np.empty((2, len(main), len(_LAGS)))  # over all the time, and over the last breath
    for index, lag in enumerate(_LAGS.tolist()):
        squares = ((main[..., lag:] - main[..., :-lag]) ** 2).sum(axis=1)
        apart[:, :, index] = squares.mean(axis=1), squares[:, -max(lag, SAMPLES // 4) :].mean(axis=1)
    whole, recent = 1 - apart / (np.maximum.accumulate(apart, axis=2) + 1e-9)
    before, here, after = apart[0, :, :-2], apart[0, :, 1:-1], apart[0, :, 2:]
    dips = (here < before) & (here <= after) & (_LAGS[1:-1] * SAMPLE_S >= SHORTEST_S)
    # A rhythm that has stopped is no one's breath.
    clarity = np.minimum(whole, 2 * recent)[:, 1:-1] * dips
    best = clarity.max(axis=1)
    at = np.arange(len(main)), (dips & (clarity >= best[:, None] - TOLERANCE)).argmax(axis=1)
    between = (before - after)[at] / (2 * np.maximum((before + after - 2 * here)[at], 1e-9))
    lags = _LAGS[1:-1][at[1]] + between.clip(-1, 1)
    swing_db = series_db.std(axis=2).max(axis=1)
    return Rhythm(best * (swing_db > LEAST_SWING_DB), np.maximum(lags * SAMPLE_S, SHORTEST_S))


def restlessness(series_db: Floats) -> float:
    """The power of the most restless link's changes, over that of its noise. Any length will do."""
    series_db = _filled(series_db)
    noise_db2 = np.mean(np.diff(series_db, 2) ** 2, axis=2) / 6 + (LEAST_SWING_DB / 2) ** 2
    return float((series_db.var(axis=2) / noise_db2).mean(axis=1).max())


def _filled(series_db: Floats) -> Floats:
    """Each gap gets the reading before it. A feature that was seldom heard is flat."""
    heard, samples = np.isfinite(series_db), series_db.shape[2]
    latest = np.maximum.accumulate(np.where(heard, np.arange(samples), heard.argmax(axis=2)[..., None]), 2)
    usable = heard.sum(axis=2, keepdims=True) >= samples / 4
    return np.where(usable, np.take_along_axis(series_db, latest, 2), 0).astype(float)
