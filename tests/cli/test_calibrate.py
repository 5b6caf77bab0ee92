"""Captures that must be refused or accepted, and the baselines' history."""

import itertools
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import MAX_HISTORY, Store, read_baseline
from dfl_daemon.errors import DflError
from dfl_daemon.service import client
from dfl_daemon.simulation.faults import Dead
from dfl_daemon.simulation.rooms import laboratory, outdoor
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from tests.support.daemon import DFL, dfl, write_site
from tests.support.programs import wait_for
from tests.support.recordings import Suite, suite_names
from tests.support.rig import AT_THE_DESK, Rig


def simulated(scenario, seconds=10):
    capture = Capture(Mesh.of(scenario.config()))
    for round_, _ in scenario.rounds(seconds):
        capture.add(round_)
    return capture


def refusal(path, config, until_s=np.inf):
    with open_recording([path], config) as recording:
        capture = Capture(Mesh.of(config))
        for round_ in itertools.takewhile(lambda round_: round_.t_s <= until_s, recording.rounds()):
            capture.add(round_)
    try:
        capture.finish(0.0)
    except DflError as error:
        return str(error)
    return None


def test_real_empty_rooms_are_accepted_and_real_walks_refused(data):
    empty, walks = {}, {}
    for suite in (Suite(name, data) for name in suite_names(data)):
        folder, config = suite.folder, suite.config
        empty[folder / suite.empty_file, suite.empty_until_s] = config
        for case in suite.cases:
            if "standing" not in case and ({"truth", "loop"} & case.keys() or case.get("present")):
                walks[folder / case["file"]] = config
    assert empty and walks
    assert {
        path: why for (path, until_s), site in empty.items() if (why := refusal(path, site, until_s))
    } == {}
    assert [path for path, site in walks.items() if "moved" not in (refusal(path, site) or "")] == []
    print(f"{len(empty)} empty spans accepted, {len(walks)} walks refused")


@pytest.mark.parametrize("room", [outdoor, laboratory])
def test_motion_is_refused_unless_forced(room):
    assert simulated(Scenario(room())).finish(0.0).rounds > 40
    capture = simulated(Scenario(room(), [AT_THE_DESK]))
    with pytest.raises(DflError, match=r"someone moved.*--force"):
        capture.finish(0.0)
    assert capture.finish(0.0, force=True).rounds == capture.rounds


def test_silence_and_too_few_rounds_are_refused_even_if_forced():
    assert np.isnan(simulated(Scenario(outdoor(), faults=[Dead(3)])).finish(0.0).level_db).sum() == 2 * 23
    with pytest.raises(DflError, match="none of node 1, 2, 3, 4, 5, 6, 7"):
        simulated(Scenario(outdoor(), faults=[Dead(node) for node in range(1, 8)])).finish(0.0, force=True)
    with pytest.raises(DflError, match="only 5 rounds"):
        simulated(Scenario(outdoor()), seconds=1).finish(0.0, force=True)


def test_saves_at_once_lose_nothing_and_the_history_is_bounded(tmp_path):
    store, baseline = Store(tmp_path / "state"), simulated(Scenario(outdoor()), 4).finish(0.0)

    def save(times):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(store.save_baseline, [replace(baseline, taken_unix_s=1e9 + t) for t in times]))
        return sorted(read_baseline(path).taken_unix_s - 1e9 for path in store.folder.rglob("*.npz"))

    assert save(range(8)) == list(range(8))
    assert save(range(8, 8 + MAX_HISTORY + 1)) == list(range(8, 8 + MAX_HISTORY + 1))

    write_site(tmp_path, outdoor().nodes_m)
    store.history()[0].write_bytes(b"")
    listed = dfl("baseline", "list", cwd=tmp_path).stdout.splitlines()
    assert len(listed) == MAX_HISTORY + 1 and listed[0].endswith("in use") and "damaged" in listed[1]
    shown = json.loads(dfl("baseline", "show", 2, "--json", cwd=tmp_path).stdout)
    assert [node["neighbours"] for node in shown["nodes"]] == [23] * 24
    assert "damaged" in dfl("baseline", "rollback", cwd=tmp_path, status=1).stderr
    assert "holds 10" in dfl("baseline", "rollback", 11, cwd=tmp_path, status=1).stderr
    (store.folder / "baseline.npz").unlink()
    dfl("baseline", "rollback", 2, cwd=tmp_path)
    assert (store.folder / "baseline.npz").read_bytes() == store.history()[1].read_bytes()
    write_site(tmp_path, outdoor().nodes_m * 2)
    assert "other nodes" in dfl("baseline", "rollback", 2, cwd=tmp_path, status=1).stderr


def test_ctrl_c_two_at_once_force_and_a_rollback_through_the_daemon(tmp_path):
    with Rig(tmp_path) as rig:
        rig.play(AT_THE_DESK)
        daemon, store = rig.start_sensing(), Store(tmp_path / "state")
        before = store.files()["baseline.npz"]

        def calibration():
            return client.ask(store.folder, "status")["calibration"]

        first = calibration()
        with start_calibrating(rig) as process:
            rig.seen.wait_json("calibration", lambda found: found["state"] == "capturing")
            assert "under way" in daemon.dfl("calibrate", status=1).stderr
            interrupt(process)
        rig.seen.wait_json("event", lambda event: event.get("reason") == "it was called off")
        assert store.files()["baseline.npz"] == before and not store.history()

        daemon.dfl("calibrate", "--delay", 0, "--duration", 3, "--force")
        wait_for(lambda: calibration()["taken"] != first["taken"], "the new baseline")
        assert "is in use" in dfl("baseline", "rollback", cwd=tmp_path).stdout
        wait_for(lambda: calibration()["taken"] == first["taken"], "the old baseline")
        assert store.files()["baseline.npz"] == before
        rig.seen.wait_json("positions", lambda line: line["count"] == 1, len(rig.seen.messages))


def test_ctrl_c_and_two_at_once_on_the_port(tmp_path):
    with Rig(tmp_path) as rig, start_calibrating(rig) as process:
        rig.callback(process.kill)
        wait_for(lambda: str(rig.gateway.port.resolve()) in open_files(process), "the port to be opened")
        assert "busy" in dfl("calibrate", cwd=tmp_path, status=1).stderr
        interrupt(process)
    assert not (tmp_path / "state").exists()


def start_calibrating(rig):
    command = [*DFL, "calibrate", "--delay", "0", "--duration", "60"]
    return subprocess.Popen(
        command,
        cwd=rig.folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130


def open_files(process):
    with suppress(FileNotFoundError):
        return {str(link.readlink()) for link in Path(f"/proc/{process.pid}/fd").iterdir()}
    return set()
