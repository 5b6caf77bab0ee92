"""The suites of real recordings, as `suites.json` in their folder describes them."""

import json
import os
import time
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.learning.accuracy import Score
from dfl_daemon.learning.training import learn
from dfl_daemon.learning.truth import Truth, read_truth
from dfl_daemon.research.comparison import Comparison
from dfl_daemon.site.config import Config
from dfl_daemon.site.grid import CELL_M
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_daemon.tracking.estimator import make_estimator
from dfl_drivers.files.delimited import read_table
from dfl_drivers.rounds import Round
from tests.support.daemon import dfl, write_site

DATA = Path(os.environ.get("DFL_DATA", Path(__file__).parents[3] / "shared" / "data"))
SETTLE_S = 1.0  # at the start of each file, not scored


def suite_names(data=DATA):
    """There are none if the folder is missing."""
    return list(_suites(data))


class Suite:
    """`channel` keeps one channel of the recordings alone."""

    def __init__(self, name, data=DATA, channel=None):
        self._suite = suite = _suites(data)[name]
        self.folder, self._channel, self.cases = data / suite["site"], channel, suite["cases"]
        self.empty_file, self.empty_until_s = (
            suite["calibrate"]["file"],
            suite["calibrate"].get("until", np.inf),
        )
        rows = read_table(self.folder / "nodes.csv", ("id", "x", "y"))
        self.source = {key: suite[key] for key in ("format", "channels") if key in suite}
        source = self.source | ({"links": [{"tx": 1, "rx": 2}]} if suite["format"] == "intel5300" else {})
        nodes = [{"id": int(id), "x": x, "y": y} for _, (id, x, y) in rows]
        self.config = Config.model_validate({"site": {"id": name}, "source": source, "nodes": nodes})
        self.mesh = Mesh.of(self.config)

    @cached_property
    def calibration(self):
        capture = Capture(self.mesh)
        for round_ in self.empty_rounds():
            capture.add(round_)
        return Calibration(capture.finish(0))

    def empty_rounds(self):
        return [round_ for round_ in self.rounds(self.empty_file) if round_.t_s <= self.empty_until_s]

    def rounds(self, file):
        rounds, channel = _read(self.folder / file, self.config), self._channel
        return rounds if channel is None else [Round(r.t_s, ("0",), r.level_db[:, [channel]]) for r in rounds]

    def taught(self):
        """The calibration, with what the suite's training walk teaches."""
        if not (train := self._suite.get("train")):
            return self.calibration
        truth = read_truth(self.folder / train["truth"], self.mesh) if "truth" in train else None
        rounds, settings = self.rounds(train["file"]), self.config.reconstruction
        return replace(
            self.calibration, model=learn(rounds.__iter__, truth, self.calibration, settings, 0).model
        )

    def truth(self, case):
        routes = read_truth(self.folder / case["truth"], self.mesh).routes if "truth" in case else {}
        for person, spot_m in enumerate(case.get("standing", ())):
            routes[person] = np.array([[0, *spot_m], [1e9, *spot_m]])
        return Truth(routes, case.get("empty", ()))

    def score(self, estimates_of):
        """`estimates_of` turns the rounds of one file into an estimate for each."""
        score = Score(self.calibration.baseline.round_s)
        for case in self.cases:
            truth = self.truth(case)
            for estimate in estimates_of(self.rounds(case["file"])):
                if estimate.t_s >= SETTLE_S:
                    score.add(
                        estimate, _on_loop(case, estimate) if "loop" in case else truth.at(estimate.t_s)
                    )
        return score

    def compare(self, methods):
        """Each method's score, from the code and the grid of `dfl compare`."""
        calibration = self.taught()
        comparison = Comparison(methods, CELL_M, calibration.baseline.round_s, time.process_time)
        for case in self.cases:
            truth = Truth({}, [(0, np.inf)]) if "loop" in case else self.truth(case)  # a loop's is set below
            for trial in comparison.trials(self.config, calibration, self.rounds(case["file"]), truth):
                for method, estimate in trial.estimates.items() if trial.t_s >= SETTLE_S else ():
                    people = _on_loop(case, estimate) if "loop" in case else trial.people
                    comparison.scores[method].add(estimate, people)
        return comparison.scores


def real_site(folder, name):
    """Writes and calibrates the site of a suite of real recordings. Gives the suite's files."""
    suite = Suite(name)
    source = "\n".join(f"{key} = {json.dumps(value)}" for key, value in suite.source.items())
    write_site(folder, suite.mesh.nodes_m, source, first_id=suite.mesh.node_ids[0])
    dfl("calibrate", "--from", suite.folder / suite.empty_file, "--until", suite.empty_until_s, cwd=folder)
    return [suite.folder / case["file"] for case in suite.cases]


def estimates(settings, calibration, rounds):
    estimator = make_estimator(settings, calibration)
    for round_ in rounds:
        estimator.take(round_)
        yield estimator.solve()


def _suites(data):
    return json.loads(path.read_text()) if (path := data / "suites.json").exists() else {}


@cache
def _read(path, config):
    with open_recording([path], config) as recording:
        return list(recording.rounds())


def _on_loop(case, estimate):
    """Only the path is known, so the people are taken to be at its points nearest to the targets."""
    corners_m = np.array(case["loop"])
    path_m = np.linspace(corners_m[:-1], corners_m[1:], 500).reshape(-1, 2)
    apart_m = cdist(np.reshape([(t.x_m, t.y_m) for t in estimate.targets], (-1, 2)), path_m)
    nearest_m = [path_m[row.argmin()] for row in sorted(apart_m, key=min)]
    return dict(enumerate([*nearest_m, *[np.full(2, 99.0)] * case["people"]][: case["people"]]))
