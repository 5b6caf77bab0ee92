"""What a released dfl has stored must open whole in every later one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.calibration.files import pack
from dfl_daemon.calibration.store import KINDS, Store, parse_files
from dfl_daemon.errors import DflError
from dfl_daemon.history.evidence import as_recording
from dfl_daemon.history.reading import reading
from dfl_daemon.history.rows import LASTING
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.keeper import Keeper
from dfl_daemon.service.worker import Worker
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from tests.support.daemon import dfl

VERSION_1 = Path(__file__).with_name("version-1")
CONFIG = load_config(VERSION_1 / "site.toml")


def test_the_baseline_drift_and_model_of_version_1():
    stored = Store(VERSION_1).require(Mesh.of(CONFIG))
    baseline, drift, model = stored.baseline, stored.drift, stored.model
    assert (baseline.rounds, baseline.channels, baseline.taken_unix_s) == (143, ("0",), 1.8e9)
    arrays = baseline.level_db, baseline.noise_db, baseline.step_db, baseline.heard, abs(drift.offset_db)
    assert list(map(np.sum, arrays)) == pytest.approx([-3163.415, 29.888, 23.427, 54.732, 4.168], abs=0.01)
    arrays = model.spots_m, model.seconds, model.views, model.change
    assert list(map(np.nansum, arrays)) == pytest.approx([27.0, 14.925, 140.234, -49.710], abs=0.01)


def test_the_recording_of_version_1():
    lines = dfl("replay", "walk.dfl", cwd=VERSION_1).stdout.splitlines()
    assert len(lines) == 43 and json.loads(lines[-1])["presence"]


def test_the_recording_of_version_2():
    with open_recording([VERSION_1.with_name("version-2") / "walk.dfl"], CONFIG) as recording:
        assert len(list(recording.rounds())) == 43
        assert recording.maybe_unix_s(2) == pytest.approx(1.8e9 + 2, abs=0.1)


def test_the_history_of_version_1(tmp_path):
    with reading(VERSION_1) as reader:
        assert [(span.state, span.people) for span in reader.spans(0, LASTING, [""])][1] == ("occupied", 1)
        notes, moves = reader.events(0, LASTING)
        assert ([note.code for note in notes], [each.codes for each in moves]) == (["saved"], ["entered"])
        assert reader.spots(0, LASTING)[0][3:] == (103, 108, 56)
        (tmp_path / "a.dfl").write_bytes(b"".join(as_recording(*reader.clip(reader.clips(0, LASTING)[0][0]))))
    with open_recording([tmp_path / "a.dfl"], CONFIG) as recording:
        assert len(list(recording.rounds())) == 43 and "baseline.npz" in recording.files


def test_the_holds_of_version_1(tmp_path, monkeypatch):
    shutil.copy(VERSION_1 / "holds.json", tmp_path)
    monkeypatch.setattr("time.time", lambda: 1.8e9 - 5)
    worker = Worker(Pipeline(CONFIG, None), print)
    Keeper(tmp_path, worker, latest=None).restore_holds()
    assert worker.pipeline.state.occupancy.held_until_s == {"": pytest.approx(worker.now_s() + 5, abs=2)}


@pytest.mark.parametrize("name", KINDS)
def test_a_later_version_is_named(name):
    with pytest.raises(DflError, match=f"{name} has format version 3.*upgrade"):
        parse_files(Store(VERSION_1).files() | {name: pack(3, {})}, Mesh.of(CONFIG))
