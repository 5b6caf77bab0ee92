"""Learns a link model from a walk, and checks it on a part of the walk that it did not fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from dfl_daemon.arrays import Bools, Floats
from dfl_daemon.calibration.capture import on_channels
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.errors import DflError
from dfl_daemon.learning.survey import Survey
from dfl_daemon.learning.truth import Truth
from dfl_daemon.reconstruction.person import PersonModel
from dfl_daemon.reconstruction.window import Window
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.people import READING_AGE_ROUNDS, People, gives_positions
from dfl_drivers.rounds import Round

BLOCK_S, HELD_EVERY = 2.0, 4  # every fourth block is held out
SMOOTH_S = 0.6
MIN_WALK_S = 10.0
MISS_M = 2.0  # what a round without the person costs, and the most that any does
PASSES = 5

Walk = Callable[[], Iterator[Round]]  # gives the rounds anew at each call, so that they can stream


@dataclass(frozen=True)
class Lesson:
    """With truth, the errors are RMSE in metres. Without, they are the unexplained share of link changes."""

    model: LinkModel
    walked_s: float
    error_before: float
    error_after: float

    @property
    def better(self) -> bool:
        return self.error_after < self.error_before


def learn(
    walk: Walk, truth: Truth | None, calibration: Calibration, settings: ReconstructionSettings, unix_s: float
) -> Lesson:
    """Reads the walk `PASSES` times at most."""
    baseline, mesh = calibration.baseline, calibration.baseline.mesh
    if not gives_positions(mesh):
        raise DflError("this site has too few links for positions, so a walk has nothing to teach")
    if calibration.drift:  # whoever rests there now is no part of the walk
        calibration = replace(calibration, drift=replace(calibration.drift, resting_m=np.zeros((0, 2))))

    def follow(model: LinkModel | None) -> tuple[Floats, Floats, People]:
        """The times, and at each the one person's position or NaN."""
        estimator = People(settings, replace(calibration, model=model))
        rows = []
        for round_ in walk():
            estimator.take(round_)
            targets = estimator.solve().targets
            rows.append(
                (round_.t_s, *((targets[0].x_m, targets[0].y_m) if len(targets) == 1 else [np.nan] * 2))
            )
        return np.array(rows)[:, 0], np.array(rows)[:, 1:], estimator

    def survey(spots_m: Floats, part: Bools) -> LinkModel:
        gathered, window = Survey(baseline), Window(baseline)
        empty_db = baseline.level_db + (calibration.drift.offset_db if calibration.drift else 0)
        wanted = part & np.isfinite(spots_m[:, 0])
        for spot_m, counts, round_ in zip(spots_m, wanted, walk(), strict=False):
            window.take(round_.t_s, on_channels(round_, baseline.channels) - empty_db)
            if counts:
                gathered.add(spot_m, window.views())
        return gathered.model(truth is not None, unix_s)

    times_s, before_m, old = follow(calibration.model)
    read_s = times_s - READING_AGE_ROUNDS * baseline.round_s
    spots_m = _alone(truth, read_s) if truth else _smoothed(times_s, before_m, read_s, baseline.round_s)
    known = np.isfinite(spots_m[:, 0])
    walked_s = known.sum() * baseline.round_s
    if walked_s < MIN_WALK_S:
        source = "the truth has one person's position" if truth else "one person was tracked"
        raise DflError(f"{source} for {walked_s:.0f} s of the walk, and learning needs {MIN_WALK_S:g} s")
    held = known & ((known.cumsum() * baseline.round_s // BLOCK_S) % HELD_EVERY == 1)

    trial = survey(spots_m, ~held)
    _, after_m, new = follow(trial)
    if truth:
        true_m = _alone(truth, times_s)[held]
        before, after = (_rmse_m(each[held], true_m) for each in (before_m, after_m))
    else:
        unseen = survey(spots_m, held)
        before, after = (_unexplained(each.model, unseen) for each in (old, new))
        better_m = _smoothed(times_s, after_m, read_s, baseline.round_s)
        spots_m = np.where(np.isfinite(better_m), better_m, spots_m)
    return Lesson(survey(spots_m, known), walked_s, before, after)


def _alone(truth: Truth, times_s: Floats) -> Floats:
    people = [truth.at(t_s) or {} for t_s in times_s.tolist()]
    return np.array([next(iter(each.values())) if len(each) == 1 else [np.nan] * 2 for each in people])


def _smoothed(times_s: Floats, track_m: Floats, at_s: Floats, round_s: float) -> Floats:
    """The track averaged over the moments before and after, which takes out its jitter."""
    known = np.isfinite(track_m[:, :1])
    total_m, weight = (
        gaussian_filter1d(each, SMOOTH_S / round_s, axis=0) for each in (np.nan_to_num(track_m), known * 1.0)
    )
    smooth_m = total_m / np.where(known, weight, np.nan)
    return np.column_stack([np.interp(at_s, times_s, axis) for axis in smooth_m.T])


def _rmse_m(track_m: Floats, true_m: Floats) -> float:
    return float(np.sqrt(np.mean(np.fmin(np.hypot(*(track_m - true_m).T), MISS_M) ** 2)))


def _unexplained(model: PersonModel, unseen: LinkModel) -> float:
    left = unseen.views - model.expected_views(unseen.spots_m)
    return float(np.mean(np.nansum(left**2, axis=(0, 2)) / (np.nansum(unseen.views**2, axis=(0, 2)) + 1e-9)))
