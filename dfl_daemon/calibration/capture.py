"""Turns the rounds of an empty room into a baseline."""

import warnings

import numpy as np

from dfl_daemon.arrays import Floats
from dfl_daemon.calibration.baseline import NEPER_DB, POWER_STEP_DB, Baseline, resolution_db
from dfl_daemon.errors import DflError
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.rounds import Round

MIN_ROUNDS = 10
MIN_READINGS = 5
MAX_KEPT_READINGS = 8_000_000
MAX_SILENT_NODES = 0.25
ENOUGH_PAIRS_PER_NODE = 3  # or half of all pairs; in a large building most are out of range
STIRRED_DB = 4.0
STIRRED_SHARE = 0.017  # of a round's readings; a walker stirs 3% or more, and wind up to 1%
STIRRED_S = 2.0
RMS_PER_MEDIAN = 1.4826  # of the size of Gaussian noise


class Capture:
    """A long capture is thinned evenly, so that its memory is bounded."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._kept: list[tuple[Round, Round]] = []  # each with the round before it
        self._stride = 1
        self._last: Round | None = None
        self.rounds = 0

    def add(self, round_: Round) -> None:
        if self._last is not None and self.rounds % self._stride == 0:
            self._kept.append((round_, self._last))
            if len(self._kept) > max(4 * MIN_ROUNDS, MAX_KEPT_READINGS // round_.level_db.size):
                del self._kept[::2]
                self._stride *= 2
        self._last = round_
        self.rounds += 1

    def finish(self, taken_unix_s: float, force: bool = False) -> Baseline:
        """Raises `DflError` for an unfit capture. `force` accepts motion, such as that of a fan."""
        if self.rounds < MIN_ROUNDS:
            raise DflError(
                f"only {self.rounds} rounds came, and a baseline needs {MIN_ROUNDS}: capture for longer"
            )
        channels = tuple(dict.fromkeys(key for round_, _ in self._kept for key in round_.channels))
        readings_db = np.stack([on_channels(round_, channels) for round_, _ in self._kept])
        steps_db = readings_db - np.stack([on_channels(before, channels) for _, before in self._kept])
        heard = np.isfinite(readings_db).sum(axis=0)
        least_db = 2 * resolution_db(channels)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # links never heard
            level_db, noise_db = _level_and_noise(readings_db, least_db)
            step_db = _level_and_noise(steps_db, least_db)[1]
            # Subcarriers are fine enough for a median, which a moment's motion does not inflate.
            if (shapes := least_db < POWER_STEP_DB).any():
                step_db[:, shapes] = RMS_PER_MEDIAN * np.nanmedian(np.abs(steps_db[..., shapes]), axis=0)
        # A slow sender is seldom heard in two rounds in a row, which must not pass for having no noise.
        steps = np.isfinite(steps_db).sum(axis=0)
        step_db = np.where(steps < MIN_READINGS, np.float32(2**0.5) * noise_db, step_db)
        level_db[heard < MIN_READINGS] = np.nan
        baseline = Baseline(
            mesh=self._mesh,
            channels=channels,
            level_db=level_db,
            noise_db=noise_db,
            step_db=step_db,
            heard=heard / len(self._kept),
            rounds=self.rounds,
            round_s=float(np.mean([now.t_s - before.t_s for now, before in self._kept])),
            taken_unix_s=taken_unix_s,
        )
        _refuse_silence(baseline)
        stirred_s = _stirred_rounds(baseline, readings_db) * self._stride * baseline.round_s
        if stirred_s >= STIRRED_S and not force:
            raise DflError(
                f"someone moved for about {stirred_s:.0f} s of the capture, so the old baseline stays. "
                "Empty the area and try again. If a machine moves there all the time, use --force"
            )
        return baseline


def on_channels(round_: Round, channels: tuple[str, ...]) -> Floats:
    """The round's readings with one column for each of these channels."""
    if round_.channels == channels:
        return round_.level_db
    column = {key: index for index, key in enumerate(round_.channels)}
    padded = np.pad(round_.level_db, ((0, 0), (0, 1)), constant_values=np.nan)
    return padded[:, [column.get(key, -1) for key in channels]]


def _level_and_noise(values_db: Floats, least_reach_db: Floats) -> tuple[Floats, Floats]:
    """A clipped mean: as robust as the median, and finer than the radio's 1 dB steps."""
    median_db = np.nanmedian(values_db, axis=0)
    reach_db = np.maximum(least_reach_db, 5 * np.nanmedian(np.abs(values_db - median_db), axis=0))
    clipped_db = np.clip(values_db, median_db - reach_db, median_db + reach_db)
    return np.nanmean(clipped_db, axis=0), np.nanstd(clipped_db, axis=0)


def _refuse_silence(baseline: Baseline) -> None:
    mesh, heard = baseline.mesh, baseline.heard_pairs
    linked, silent = mesh.incidence.any(axis=0), mesh.ids_of(baseline.lacking_nodes)
    too_few = heard.sum() < min(len(heard) / 2, ENOUGH_PAIRS_PER_NODE * linked.sum())
    if too_few or len(silent) > MAX_SILENT_NODES * linked.sum():
        nodes = f" (none of node {', '.join(map(str, silent))})" if silent else ""
        raise DflError(
            f"only {heard.sum()} of {len(heard)} links were heard{nodes}, so the old baseline stays: "
            "check the nodes, or run `dfl doctor`"
        )


def _stirred_rounds(baseline: Baseline, readings_db: Floats) -> int:
    # In amplitude, since any stray echo moves a link in a deep fade by many dB.
    ratio = np.expm1(np.minimum(readings_db - baseline.level_db, 60) / NEPER_DB)
    change_db = NEPER_DB * np.minimum(baseline.fade, 1) * ratio
    stirred, heard = (
        (np.abs(change_db) > STIRRED_DB).sum(axis=(1, 2)),
        np.isfinite(change_db).sum(axis=(1, 2)),
    )
    return int(np.count_nonzero(stirred > STIRRED_SHARE * heard + 2))
