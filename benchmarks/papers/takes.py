"""Rounds with their truth: simulated, from the public recordings, or from a user's own capture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import Capture, on_channels
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.cli.playback import calibration_for
from dfl_daemon.learning.truth import Truth, read_truth
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.site.reconstruction_settings import ReconstructionSettings
from dfl_daemon.sources.files import open_recording
from dfl_daemon.tracking.estimator import make_estimator
from dfl_drivers.rounds import Round, ring_links
from tests.support.recordings import SETTLE_S, Suite, suite_names

RECORDINGS = ("field-one", "rooftop", "basement")
EMPTY_S = 30.0
STAND_S = 3.0
MARGIN_M = 0.5


class Take(NamedTuple):
    rounds: Sequence[Round]
    truth: Truth


class Frame(NamedTuple):
    drop_db: np.ndarray  # [link, channel]
    truth_m: np.ndarray  # [person, (x, y)]
    last: Round  # the round in which it ends


@dataclass(frozen=True)
class Experiment:
    name: str
    baseline: Baseline
    takes: Sequence[Take]
    averaged: bool = False  # each take is one frame, as in the Laplace paper's standing experiments

    def frames(self, most):
        """Evenly spread over the rounds in which someone is there."""
        frames = []
        for rounds, truth in self.takes:
            readings_db = np.ma.masked_invalid([on_channels(each, self.baseline.channels) for each in rounds])
            if self.averaged:
                rounds, readings_db = rounds[-1:], readings_db.mean(axis=0, keepdims=True)
            for round_, level_db in zip(rounds, readings_db.filled(np.nan), strict=True):
                if round_.t_s >= SETTLE_S and (people := truth.at(round_.t_s)):
                    drop_db = self.baseline.level_db - level_db
                    frames.append(Frame(drop_db, np.array([*people.values()]), round_))
        return [frames[index] for index in np.linspace(0, len(frames) - 1, min(most, len(frames)), dtype=int)]

    def tracked(self, frames, solver):
        """The daemon's targets at each frame, as [target, (x, y)]. It sees every round."""
        targets_m, settings = {}, ReconstructionSettings(solver=solver)
        for take in self.takes:
            estimator = make_estimator(settings, Calibration(self.baseline))
            for round_ in take.rounds:
                estimator.take(round_)
                targets_m[round_] = [(target.x_m, target.y_m) for target in estimator.solve().targets]
        return [np.reshape(targets_m[frame.last], (-1, 2)) for frame in frames]


def standing(room, spots, seed=0):
    """One simulated person at each of so many random spots."""
    low_m, high_m = room.bounds_m
    spots_m = np.random.default_rng(seed).uniform(low_m + MARGIN_M, high_m - MARGIN_M, (spots, 2))
    people = [Person.at(index + 1, spot_m).stand(STAND_S) for index, spot_m in enumerate(spots_m)]
    return _simulated(room.name, room, people, averaged=True)


def walking(room):
    """One simulated lap, a metre inside the nodes."""
    (left, bottom), (right, top) = room.bounds_m + np.array([[1], [-1]])
    lap = (right, bottom), (right, top), (left, top), (left, bottom)
    return _simulated(f"{room.name}, walking", room, [Person.at(1, lap[-1]).walk(*lap, speed_m_s=0.5)])


def available(data):
    if suite_names(data):
        return RECORDINGS
    print(f"No real recordings in {data}: give --data to compare on them too.")
    return ()


def recorded(data, name):
    suite = Suite(name, data)
    takes = [Take(suite.rounds(case["file"]), suite.truth(case)) for case in suite.cases]
    return Experiment(name, suite.calibration.baseline, [take for take in takes if take.truth.routes])


def captured(files, truth_file, config_file):
    with open_recording(files, load_config(config_file)) as recording:
        baseline = calibration_for(recording).baseline
        take = Take(list(recording.rounds()), read_truth(truth_file, baseline.mesh))
    return Experiment(files[0].name, baseline, [take])


def _simulated(name, room, people, averaged=False):
    takes = []
    for person in people:
        rounds = rounds_of(Scenario(room, [person], seed=person.id), person.end_s)
        takes.append(Take(rounds, Truth({1: np.array(person.poses)[:, :3]})))
    return Experiment(name, baseline_of(room.nodes_m, rounds_of(Scenario(room))), takes, averaged)


def rounds_of(scenario, seconds=EMPTY_S):
    return [round_ for round_, _ in scenario.rounds(seconds)]


def baseline_of(nodes_m, rounds):
    capture = Capture(Mesh(tuple(range(len(nodes_m))), nodes_m, ring_links(len(nodes_m))))
    for round_ in rounds:
        capture.add(round_)
    return capture.finish(taken_unix_s=0)
