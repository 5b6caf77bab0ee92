"""The drift's migration from version 1, and its version 2."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.calibration.files import pack
from dfl_daemon.calibration.store import DRIFT, Store, parse_files
from dfl_daemon.simulation.people import Chair, Person
from dfl_daemon.simulation.rooms import random_room
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from tests.support import stories
from tests.support.recordings import estimates

SAMPLES = Path(__file__).parents[1] / "samples"
BED_M, CHAIR_M = (1.5, 1.5), (3.5, 3.2)


@pytest.mark.parametrize("asleep", [True, False])
def test_a_sleeper_and_a_chair_of_version_1_carry_over(tmp_path, asleep):
    room = random_room(5, size_m=(6, 5))
    baseline, store = stories.calibrated(Scenario(room)).baseline, Store(tmp_path)
    store.save_baseline(baseline)
    spots_m = {"resting_m": [BED_M] if asleep else np.zeros((0, 2)), "furniture_m": [CHAIR_M]}
    (tmp_path / DRIFT).write_bytes(
        pack(1, {"baseline_unix_s": 0.0, "offset_db": 0 * baseline.heard, **spots_m})
    )
    scenario = Scenario(room, [Person.at(1, BED_M, t_s=-10).lie(99)] * asleep, chairs=[Chair(CHAIR_M)])
    found = list(
        estimates(stories.SETTINGS, store.require(baseline.mesh), (r for r, _ in scenario.rounds(20)))
    )
    assert {each.presence for each in found} - {None} == {asleep}
    assert np.allclose([(t.x_m, t.y_m) for t in found[-1].targets], [BED_M] * asleep, atol=0.6)


def test_the_drift_of_version_2(tmp_path):
    files = Store(SAMPLES / "version-1").files() | {DRIFT: (SAMPLES / "version-2" / DRIFT).read_bytes()}
    drift = parse_files(files, Mesh.of(load_config(SAMPLES / "version-1" / "site.toml"))).drift
    assert drift.spots_m == pytest.approx(np.array([[1, 1.2]]), abs=0.4)
    assert (drift.person[0] > 0.9, drift.signatures_db.shape) == (True, (1, 56, 1))
    assert np.nanmin(drift.signatures_db) < -3
    thing = replace(drift, person=1 - drift.person).without_bodies()
    assert thing.offset_db == pytest.approx(drift.offset_db + np.nan_to_num(drift.signatures_db[0]))
