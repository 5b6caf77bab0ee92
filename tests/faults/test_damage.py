"""Stored files that are damaged, or written by another user."""

import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.calibration.store import BASELINE, DRIFT, MODEL, Store, parse_files, read_baseline
from dfl_daemon.errors import DflError
from dfl_daemon.service import client
from tests.support.daemon import DFL
from tests.support.programs import wait_for
from tests.support.rig import Rig

SAMPLE = Path(__file__).parents[1] / "samples/version-1"
FILES, MESH = Store(SAMPLE).files(), read_baseline(SAMPLE / BASELINE).mesh
NOBODY = 65534


def test_a_site_is_recalibrated_and_runs_beside_damaged_files(tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    damaged = {name: f"no {name}".encode() for name in (DRIFT, MODEL, "holds.json")}
    for name, data in {BASELINE: b"no baseline", **damaged}.items():
        (state / name).write_bytes(data)
    with Rig(tmp_path) as rig:
        daemon = rig.start()
        said = daemon.dfl("calibrate", "--delay", 0, "--duration", 4).stderr
        assert all(name in said for name in (DRIFT, MODEL))
        rig.seen.wait_state("sensing", "online")
        rig.seen.wait_json(
            "health", lambda health: all(name in health["problems"].get("storage", "") for name in damaged)
        )
        daemon.dfl("record", tmp_path / "walk.dfl", "--duration", 1)  # this has the daemon save everything
        assert daemon.dfl("replay", tmp_path / "walk.dfl").stdout
        assert (
            "drift.npz is damaged"
            in daemon.dfl("replay", "--current", tmp_path / "walk.dfl", status=1).stderr
        )
        assert daemon.stop() == 0
        assert {name: (state / name).read_bytes() for name in damaged} == damaged
        assert Store(state).history()[0].read_bytes() == b"no baseline"

        rig.start()
        wait_for(lambda: "storage" in client.ask(state, "status")["health"]["problems"])
        for name in damaged:
            (state / name).unlink()
        rig.seen.wait_state("problem", "OFF")


@given(st.sampled_from([BASELINE, DRIFT, MODEL]), st.floats(0, 1), st.integers(0, 255))
def test_a_changed_byte_or_a_cut_is_named_or_harmless(name, where, flip):
    data, at = bytearray(FILES[name]), int(where * (len(FILES[name]) - 1))
    data[at] ^= flip
    try:
        found = parse_files(FILES | {name: bytes(data if flip else data[:at])}, MESH)
    except DflError as error:
        assert f"{name} is damaged" in str(error)
    else:
        whole = parse_files(FILES, MESH)
        np.testing.assert_array_equal(found.baseline.level_db, whole.baseline.level_db)
        np.testing.assert_array_equal(found.drift.offset_db, whole.drift.offset_db)
        np.testing.assert_array_equal(found.model.views, whole.model.views)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("umask", [0, 0o077])
def test_what_root_writes_belongs_to_the_service_and_is_closed_to_others(umask):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folder is closed to the service
        folder = Path(name)
        os.chown(folder, NOBODY, NOBODY)
        folder.chmod(0o755)
        shutil.copy(SAMPLE / "site.toml", folder)
        for _ in range(2):
            command = [*DFL, "calibrate", "--force", "--from", SAMPLE / "walk.dfl"]
            subprocess.run(command, cwd=folder, umask=umask, check=True)
        made = [folder / "state", *(folder / "state").rglob("*")]
        assert {(path.stat().st_uid, path.stat().st_mode & stat.S_IRWXO) for path in made} == {(NOBODY, 0)}

        store = Store(folder / "state")
        os.seteuid(NOBODY)
        try:
            store.save_baseline(store.require(MESH).baseline)
        finally:
            os.seteuid(0)
        assert len(store.history()) == 2
