"""A CSI logger that writes 4 KiB at a time, through the worker on a clock that the test moves."""

import numpy as np
import pytest

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.store import Calibration
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.worker import TICK_S, Worker
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.live import make_decoder
from dfl_drivers.files.recording import Input, Kind
from dfl_drivers.intel5300 import encode
from dfl_drivers.intel5300.privacy import Stripper
from tests.support.csi import channel, csi_site

BUFFER_BYTES, LOGGED_S = 4096, 200


def play(hz, shape, moving_s=()):
    """Every snapshot, until long after the logger has stopped."""
    site, snapshots, now_s = csi_site(), [], 0.0
    times_s = [n / hz for n in range(LOGGED_S * hz)]
    bend = np.arange(30) / 5  # a body changes neighbouring subcarriers alike
    still = channel(0, *shape)
    log = [
        encode(still * (1 + (int(t_s) in moving_s) * np.sin(bend + 2 * n) / 2), int(1e6 * t_s))
        for n, t_s in enumerate(times_s)
    ]
    capture, decoder = Capture(Mesh.of(site)), make_decoder(site)
    for t_s, record in zip(times_s[: 30 * hz], log, strict=False):
        for round_ in decoder.feed(t_s, record):
            capture.add(round_)
    pipeline = Pipeline(site, Calibration(capture.finish(0.0)))
    worker, stripper = Worker(pipeline, lambda report: snapshots.append(report.snapshot)), Stripper({0: None})
    worker.now_s = lambda: now_s
    data, written = b"".join(log), 100  # the daemon joins inside a record
    while (now_s := now_s + TICK_S) < 3 * LOGGED_S:
        if min(len(data), (int(now_s * hz) + 1) * len(log[0])) >= written + BUFFER_BYTES:
            worker._take(Input(Kind.BYTES, 0, now_s, stripper.feed(data[written : written + BUFFER_BYTES])))
            written += BUFFER_BYTES
        worker._conclude()
    return snapshots


@pytest.mark.parametrize("hz", [1, 2, 5])
@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (3, 2), (3, 3)], ids=str)
def test_a_slow_link_is_sensing_between_its_bursts_and_jammed_once_they_stop(hz, shape):
    snapshots = play(hz, shape)
    logged = [snapshot for snapshot in snapshots if snapshot.t_s < LOGGED_S]
    assert not any(snapshot.health.tamper for snapshot in logged)
    sensing = [snapshot.sensing for snapshot in logged]
    assert sensing[-1] and sensing == sorted(sensing)
    assert "jammed" in snapshots[-1].health.tamper


def test_motion_in_the_middle_of_a_burst_is_published():
    assert not any(snapshot.site.motion for snapshot in play(2, (1, 1)))
    assert any(snapshot.site.motion for snapshot in play(2, (1, 1), moving_s=range(68, 72)))
