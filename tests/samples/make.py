"""Simulates one of each stored file: `python -m tests.samples.make FOLDER`.

A format's new version gets a new folder. Those that are here never change.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import HISTORIES, Calibration, Store
from dfl_daemon.learning.training import learn
from dfl_daemon.learning.truth import Truth
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.keeper import StoredHolds
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, Room, perimeter
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.recorder import Recorder
from tests.support.daemon import write_site

ROOM = Room("sample", perimeter(3, 3, np.arange(8) / 8), OUTDOORS)
WALKER = Person.at(1, (1, 1.2)).walk(*[(2, 1.2), (1, 1.2)] * 8)
UNIX_S = 1.8e9


def make(folder):
    folder.mkdir()
    config, store = load_config(write_site(folder, ROOM.nodes_m)), Store(folder)
    capture, walk = Capture(Mesh.of(config)), Scenario(ROOM, [WALKER])
    for round_, _ in Scenario(ROOM).rounds(10):
        capture.add(round_)
    calibration = Calibration(capture.finish(UNIX_S))
    store.save_baseline(calibration.baseline)

    pipeline = Pipeline(config, calibration)
    for round_, _ in Scenario(ROOM, [Person.at(1, (1, 1.2)).stand(20)], seed=1).rounds(10):
        pipeline.step(round_)
    store.save_drift(pipeline.estimator.drift())

    rounds = [round_ for round_, _ in walk.rounds(15)]
    truth = Truth({1: np.array([pose[:3] for pose in WALKER.poses])})
    store.save_model(learn(lambda: iter(rounds), truth, calibration, config.reconstruction, UNIX_S).model)

    (folder / "holds.json").write_text(
        StoredHolds(until_unix_s={"": UNIX_S, "desk": UNIX_S}).model_dump_json()
    )
    recorder = Recorder(folder / "walk.dfl", config, store.files())
    for chunk in packets(walk, seconds=3):
        recorder.write(0, chunk.t_s, chunk.data)
    recorder.close()
    (folder / ".lock").unlink()
    for history in HISTORIES.values():
        shutil.rmtree(folder / history)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
