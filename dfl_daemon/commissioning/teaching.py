"""Learning a room from a route that someone walks now, for `dfl train` and for the setup pages."""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from dfl_daemon.calibration.store import Calibration, Store
from dfl_daemon.errors import ConfigError
from dfl_daemon.learning.route import PAUSE_S, Leg, truth_of
from dfl_daemon.learning.training import Lesson, learn
from dfl_daemon.learning.truth import MAX_OUTSIDE_M
from dfl_daemon.service.client import reload_store
from dfl_daemon.site.config import Config
from dfl_daemon.site.mesh import Mesh
from dfl_drivers.rounds import Round


def calibration_for_route(config: Config, legs: Sequence[Leg]) -> Calibration:
    """Raises `DflError` for what would make the walk vain."""
    mesh = Mesh.of(config)
    for leg in legs:
        if mesh.depth_m(np.array(leg.to_m)) < -MAX_OUTSIDE_M:
            raise ConfigError(f"the route's waypoint {leg.number} is far outside the nodes: give metres")
    return Store(config.site.state_dir).require(mesh)


def guided(rounds: Iterator[Round], legs: Sequence[Leg]) -> Iterator[tuple[Leg, Round]]:
    """Each round of the walk, with the leg that it belongs to."""
    for leg in legs:
        for round_ in rounds:
            yield leg, round_
            if round_.t_s >= leg.end_s + PAUSE_S:
                break


def learn_route(
    config: Config, calibration: Calibration, legs: Sequence[Leg], rounds: Sequence[Round]
) -> Lesson:
    return learn(lambda: iter(rounds), truth_of(legs), calibration, config.reconstruction, time.time())


def keep(config: Config, lesson: Lesson) -> None:
    """Only a model that is the better one."""
    if lesson.better:
        Store(config.site.state_dir).save_model(lesson.model)
        reload_store(config.site.state_dir)


def figures(lesson: Lesson) -> str:
    errors = lesson.error_before, lesson.error_after
    if lesson.model.surveyed:
        return "position error {:.2f} m before, {:.2f} m after".format(*errors)
    return "unexplained link change {:.0%} before, {:.0%} after".format(*errors)
