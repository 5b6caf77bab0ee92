"""SIGKILLs during calibration, training and recording.

Each command is a real process, forked from one that has the imports done. Three kills in four are aimed:
the process counts the lines that it runs from its first write on, and is killed at a random one. The rest
come from outside, at a random time. A kill leaves the page cache alone, so this is no test of a power cut.
"""

import itertools
import os
import random
import signal
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np

from dfl_daemon import cli, disk
from dfl_daemon.calibration import store
from dfl_daemon.errors import DflError
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.logs import write_packet_csv, write_truth
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.rooms import OUTDOORS, Room, perimeter
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources import recorder
from dfl_daemon.sources.files import open_recording
from tests.support.daemon import write_site
from tests.support.forks import FORKS

ROOM = Room("kills", perimeter(4, 4, np.arange(12) / 12), OUTDOORS)
WALKER = Person.at(1, (1, 1)).walk(*[(3, 1), (3, 3), (1, 3), (1, 1)] * 3)
COMMANDS = {
    "calibrate": ["calibrate", "--from", "empty.csv"],
    "train": ["train", "--from", "walk.csv", "--truth", "truth.csv"],
    "record": ["record", "cut.dfl", "--duration", "0.4"],
}
TRACED = {disk.__file__, store.__file__, recorder.__file__}


def run_command(folder, args, kill_at, progress):
    """`progress` gets the lines run since the first write, and the gateway's bytes that were recorded."""
    write = recorder.Recorder.write

    def count_bytes(self, stream, t_s, data):
        write(self, stream, t_s, data)
        progress[1] += len(data)

    def count_line(frame, event, _):
        if event == "line":
            progress[0] += 1
            if progress[0] == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)
        reading = frame.f_code.co_name in ("salvage", "_sound", "_from_bytes", "unpack", "_maybe_read")
        return count_line if frame.f_code.co_filename in TRACED and not reading else None

    def traced(writer):
        """Tracing is slow, so it starts only with the first write."""

        def start_and_write(*args, **options):
            for frame, _ in traceback.walk_stack(sys._getframe()):
                frame.f_trace = count_line(frame, "call", None)
            sys.settrace(count_line)
            return writer(*args, **options)

        return start_and_write

    os.chdir(folder)
    os.dup2(os.open("output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    recorder.Recorder.write, sys.argv = count_bytes, ["dfl", *args]
    store.write_atomically = traced(store.write_atomically)
    recorder.Recorder.__init__ = traced(recorder.Recorder.__init__)
    cli.main()


def same(model, other):
    pairs = (model.spots_m, other.spots_m), (model.views, other.views), (model.change, other.change)
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


class Site:
    def __init__(self, folder, gateway):
        self.folder, self.store = folder, store.Store(folder / "state")
        source = f'format = "tinyos"\nport = "{gateway.port}"'
        self.config = load_config(write_site(folder, ROOM.nodes_m, source))
        empty, walk = Scenario(ROOM, slot_s=0.02), Scenario(ROOM, [WALKER], slot_s=0.02)
        write_packet_csv(folder / "empty.csv", empty, 10)
        write_truth(folder / "truth.csv", walk, 14, write_packet_csv(folder / "walk.csv", walk, 14))
        gateway.play(packets(Scenario(ROOM)))
        self.run("calibrate")
        self.run("train")
        # A mirrored model, so that training always has a better one to save.
        model = self.load().model
        self.old_model = replace(model, spots_m=4 - model.spots_m)
        self.prepare("train")
        self.run("train")
        self.new = self.load()
        assert not same(self.new.model, self.old_model)

    def load(self):
        return self.store.require(Mesh.of(self.config))

    def run(self, name, kill_at=0, kill_after_s=None):
        progress = FORKS.RawArray("q", 2)
        process = FORKS.Process(target=run_command, args=(self.folder, COMMANDS[name], kill_at, progress))
        process.start()
        process.join(kill_after_s)
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL), (self.folder / "output").read_text()
        return process.exitcode != 0, *progress

    def prepare(self, name):
        (self.folder / "cut.dfl").unlink(missing_ok=True)
        if name == "train":
            self.store.save_model(self.old_model)
        self.old_baseline = self.load().baseline

    def judge(self, name, recorded_bytes=0):
        """What is there now. Anything but the old state or the new one, whole, is an error."""
        now = self.load()
        history = [store.read_baseline(path) for path in self.store.history()]
        for path in self.store.history(store.MODEL):
            store.maybe_read_model(path)
        assert len(history) <= store.MAX_HISTORY + 1
        assert len(list(self.store.folder.rglob(".*"))) <= 6  # a lock and a partial file in each folder
        np.testing.assert_array_equal(now.baseline.level_db, self.new.baseline.level_db)
        assert same(now.model, self.new.model) or same(now.model, self.old_model)
        if name == "record":
            return self.judge_recording(recorded_bytes)
        if name == "train":
            return "new" if same(now.model, self.new.model) else "old"
        if now.baseline.taken_unix_s == self.old_baseline.taken_unix_s:
            return "old"
        assert history[0].taken_unix_s == self.old_baseline.taken_unix_s
        return "new"

    def judge_recording(self, recorded_bytes):
        rounds, round_bytes = 0, sum(len(c.data) for c in itertools.islice(packets(Scenario(ROOM)), 12))
        with suppress(DflError), open_recording([self.folder / "cut.dfl"], self.config) as recording:
            rounds = len(list(recording.rounds()))
            assert recording.files == self.store.files()
        assert rounds >= recorded_bytes // round_bytes - 1  # the first may be partial
        return "plays up to the cut" if rounds else "cut before the first round"


def kill_many(folder, kills, seed=0):
    """The number of kills by command, by how far it had come, and by what was left."""
    rng, outcomes = random.Random(seed), Counter()
    with Gateway(folder / "port") as gateway:
        site = Site(folder, gateway)
        for index, name in enumerate(COMMANDS):
            site.prepare(name)
            began_s = time.monotonic()
            lines, whole_s = site.run(name)[1], time.monotonic() - began_s
            left = len(range(index, kills, len(COMMANDS)))
            while left:
                site.prepare(name)
                aim = (rng.randint(1, lines), None) if left % 4 else (0, rng.uniform(0, whole_s))
                killed, lines_run, recorded_bytes = site.run(name, *aim)
                if killed:
                    stage = "from the first write on" if lines_run else "before any write"
                    outcomes[name, stage, site.judge(name, recorded_bytes)] += 1
                    left -= 1
        site.run("calibrate")
        assert not list(site.store.folder.rglob(disk.PARTIAL))
    return outcomes
