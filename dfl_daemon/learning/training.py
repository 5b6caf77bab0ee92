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
from dfl_daemon.learning.witness import followed
from dfl_daemon.reconstruction.person import PersonModel, solver_grid
from dfl_daemon.reconstruction.window import Views, Window
from dfl_daemon.site.grid import CELL_M, Grid
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.tracking.people import People, gives_positions
from dfl_drivers.rounds import Round

BLOCK_S, HELD_EVERY = 2.0, 4  # every fourth block is held out
SMOOTH_S = 0.6
MIN_WALK_S = 10.0
MISS_M = 2.0  # what a round without the person costs, and the most that any does
LAGS_S = np.arange(-2, 3.01, 0.125)
PASSES = 6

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
    if not truth and calibration.model and calibration.model.surveyed:
        raise DflError(
            "the model in use knows a true route, and a walk without one cannot show that it places people "
            "better: give --truth, or first run `dfl model rollback`"
        )
    if calibration.drift:  # whoever rests there now is no part of the walk
        drift = calibration.drift.without_bodies()
        calibration = replace(calibration, drift=drift)

    grid = solver_grid(mesh, Grid.around(mesh.nodes_m, settings.cell_m or CELL_M))

    def follow(model: LinkModel | None) -> tuple[Floats, Floats]:
        """The times, and at each the one person's position or NaN."""
        estimator = People(settings, replace(calibration, model=model))
        rows = []
        for round_ in walk():
            estimator.take(round_)
            targets = estimator.solve().targets
            rows.append(
                (round_.t_s, *((targets[0].x_m, targets[0].y_m) if len(targets) == 1 else [np.nan] * 2))
            )
        table = np.array(rows)
        return table[:, 0], table[:, 1:]

    def views() -> Iterator[Views]:
        window = Window(baseline)
        empty_db = baseline.level_db + (calibration.drift.offset_db if calibration.drift else 0)
        for round_ in walk():
            window.take(round_.t_s, on_channels(round_, baseline.channels) - empty_db)
            yield window.views()

    def survey(spots_m: Floats, part: Bools) -> LinkModel:
        gathered = Survey(baseline)
        for spot_m, wanted, seen in zip(spots_m, part, views(), strict=False):
            if wanted:
                gathered.add(spot_m, seen)
        return gathered.model(truth is not None, unix_s)

    times_s, before_m = follow(calibration.model)
    if truth:
        untaught = PersonModel(baseline, grid)  # the old model may be wrong
        spots_m = _alone(truth, times_s - _lag_s(truth, times_s, views(), untaught))
    else:
        spots_m = _smoothed(before_m, baseline.round_s)
    known = np.isfinite(spots_m[:, 0])
    walked_s = known.sum() * baseline.round_s
    if walked_s < MIN_WALK_S:
        source = "the truth has one person's position" if truth else "one person was tracked"
        raise DflError(f"{source} for {walked_s:.0f} s of the walk, and learning needs {MIN_WALK_S:g} s")
    if truth:
        known = followed(spots_m, views(), untaught, mesh, baseline.round_s)
    held = known & ((known.cumsum() * baseline.round_s // BLOCK_S) % HELD_EVERY == 1)

    trial = survey(spots_m, known & ~held)
    _, after_m = follow(trial)
    if truth:
        before, after = (_rmse_m(each[held], spots_m[held]) for each in (before_m, after_m))
    else:
        unseen = survey(spots_m, held)
        before, after = (
            _unexplained(PersonModel(baseline, grid, each), unseen) for each in (calibration.model, trial)
        )
        better_m = _smoothed(after_m, baseline.round_s)
        spots_m = np.where(np.isfinite(better_m), better_m, spots_m)
    return Lesson(survey(spots_m, known), walked_s, before, after)


def _lag_s(truth: Truth, times_s: Floats, views: Iterator[Views], model: PersonModel) -> float:
    """How far the readings run behind the truth. Walkers are seldom on time; the links show when."""
    route_m = _alone(truth, times_s)
    spots_m = np.stack([np.interp(times_s[:, None] - LAGS_S, times_s, axis) for axis in route_m.T], axis=2)
    fit = np.zeros(len(LAGS_S))
    for each_m, seen in zip(spots_m, views, strict=False):
        if np.isfinite(each_m).all():
            drop = model.expected_views(each_m)[:, 0]
            fit += drop @ np.nan_to_num(seen.drop) / (np.linalg.norm(drop, axis=1) + 1e-3)
    return float(LAGS_S[fit.argmax()]) if fit.any() else 0.0


def _alone(truth: Truth, times_s: Floats) -> Floats:
    people = [truth.at(t_s) or {} for t_s in times_s.tolist()]
    return np.array([next(iter(each.values())) if len(each) == 1 else [np.nan] * 2 for each in people])


def _smoothed(track_m: Floats, round_s: float) -> Floats:
    """The track averaged over the moments before and after, which takes out its jitter."""
    known = np.isfinite(track_m[:, :1])
    total_m, weight = (
        gaussian_filter1d(each, SMOOTH_S / round_s, axis=0) for each in (np.nan_to_num(track_m), known * 1.0)
    )
    smooth_m: Floats = total_m / np.where(known, weight, np.nan)
    return smooth_m


def _rmse_m(track_m: Floats, true_m: Floats) -> float:
    return float(np.sqrt(np.mean(np.fmin(np.hypot(*(track_m - true_m).T), MISS_M) ** 2)))


def _unexplained(model: PersonModel, unseen: LinkModel) -> float:
    left = unseen.views - model.expected_views(unseen.spots_m)
    return float(np.mean(np.nansum(left**2, axis=(0, 2)) / (np.nansum(unseen.views**2, axis=(0, 2)) + 1e-9)))
