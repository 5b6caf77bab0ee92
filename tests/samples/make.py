"""Simulates one of each stored file: `python -m tests.samples.make FOLDER`.

A format's new version gets a new folder. Those that are here never change.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import HISTORIES, Calibration, Store, to_files
from dfl_daemon.history.archive import Archive, Batch
from dfl_daemon.history.evidence import chunks
from dfl_daemon.history.journal import Journal
from dfl_daemon.history.rows import Clip
from dfl_daemon.learning.training import learn
from dfl_daemon.learning.truth import Truth
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.keeper import StoredHolds
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, Room, perimeter
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.history_settings import HistorySettings
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder
from dfl_daemon.sources.recorder import Recorder, described
from dfl_drivers.files.recording import Input, Kind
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
    recorder.set_clock(UNIX_S)
    for chunk in packets(walk, seconds=3):
        recorder.write(0, chunk.t_s, chunk.data)
    recorder.close()
    make_history(folder, config, store.load(Mesh.of(config)), walk)
    (folder / ".lock").unlink()
    for history in HISTORIES.values():
        shutil.rmtree(folder / history)


def make_history(folder, config, calibration, walk):
    pipeline, decoder = Pipeline(config, calibration), make_decoder(config)
    journal, events, t_ms = Journal(), [], round(1000 * UNIX_S)
    for chunk in packets(walk, seconds=3):
        events.append(Input(Kind.BYTES, 0, chunk.t_s, chunk.data))
        for round_ in events[-1].give_to(decoder):
            journal.take(t_ms + round(1000 * round_.t_s), pipeline.step(round_))
    clip = Clip(t_ms, UNIX_S, described(config), to_files(Calibration(calibration.baseline)))
    batch = Batch(t_ms, journal.rows().all(), chunks([(clip, events)]))
    Archive(folder).write(batch, HistorySettings())
    (folder / "history.sqlite-journal").unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
