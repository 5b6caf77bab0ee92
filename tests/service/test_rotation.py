"""`dfl record --rotate`, left alone."""

import json
import signal
import subprocess
import time

import numpy as np

from tests.support.daemon import DFL, dfl
from tests.support.programs import wait_for


def test_it_gives_the_port_to_a_daemon_and_outlasts_restarts_and_rewiring(rig):
    def wait_recording(times):
        wait_for(lambda: log.read_text().count("through the daemon") == times, log.read_text)
        newest = max(rig.folder.glob("night-*.dfl"))
        size = newest.stat().st_size
        wait_for(lambda: sum(p.stat().st_size for p in rig.folder.glob("night-*")) > size + 20_000, "data")

    rig.calibrate()
    log, first = rig.folder / "record.log", rig.folder / "night-0001.dfl"
    command = [*DFL, "record", "-c", rig.site_file, rig.folder / "night.dfl", "--rotate", "3"]
    recorder = subprocess.Popen(command, stderr=rig.enter_context(log.open("w")), stdout=subprocess.DEVNULL)
    rig.callback(recorder.kill)
    wait_for(first.exists, log.read_text)
    for times in (1, 2):
        daemon = rig.start()
        rig.seen.wait_state("sensing", "online")
        wait_recording(times)
        if times == 1:
            daemon.stop()
            time.sleep(2)  # in which it must leave the port alone
    assert "busy" not in daemon.log

    rig.site_file.write_text(rig.site_file.read_text().replace("[source]", "[source]\ntimeout_s = 0.6"))
    daemon.process.send_signal(signal.SIGHUP)
    wait_for((rig.folder / "night-0002.dfl").exists, log.read_text)
    recorder.terminate()
    assert recorder.wait(30) == 0
    times_s = [
        json.loads(line)["t"] for line in dfl("replay", "-c", rig.site_file, first).stdout.splitlines()
    ]
    steps_s = np.diff(times_s)
    assert min(steps_s) > 0 and 2 < max(steps_s) < 60


def test_a_rerun_goes_on_with_the_series_and_removes_only_its_recordings(rig):
    def record(status=0):
        options = "--rotate", 2, "--max-mb", 0.006, "--duration", 2
        dfl("record", "-c", rig.site_file, rig.folder / "night.dfl", *options, status=status)
        return sorted(rig.folder.glob("night-*"))

    (notes := rig.folder / "night-0002.dfl").write_text("not a recording")
    _, *earlier = record()
    kept, *later = record()
    assert kept == notes and len(earlier) == len(later) == 2 and min(later) > min(earlier)
    rig.gateway.silence()
    assert record(status=None)[-1] >= later[-1] and len(record(status=1)) == 3
