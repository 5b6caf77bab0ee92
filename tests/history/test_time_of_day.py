"""Recordings that hold the time of day, in `replay` and `plot`."""

import json
import time
from contextlib import closing
from pathlib import Path

import pytest

from dfl_daemon.errors import ConfigError
from dfl_daemon.sources.files import open_recording
from dfl_daemon.sources.tape import Tape
from dfl_drivers.files.recording import Input, Kind
from tests.support.history import command, time_zone
from tests.support.rings import heard_dbm, packets_of, ring_site

SAMPLES = Path(__file__).parents[1] / "samples"  # version 2 starts at 08:00 UTC on 2027-01-15


def run(name, version, *args):
    files = SAMPLES / f"version-{version}/walk.dfl", "-c", SAMPLES / "version-1/site.toml"
    with time_zone("EST5"):
        return command(name, *files, *args).splitlines()


def test_replay_takes_and_gives_the_time_of_day():
    lines = list(map(json.loads, run("replay", 2, "--start", "03:00:01", "--until", "2027-01-15T08:00:02Z")))
    assert len(lines) in (14, 15) and {line["time"][:20] for line in lines} == {"2027-01-15T08:00:01."}
    with pytest.raises(ConfigError, match=r"no round between.*starts at 2027-01-15 02:59:59"):
        run("replay", 2, "--start", "04:00")


def test_a_recording_without_it_still_gives_its_events():
    (event,) = map(json.loads, run("replay", 1, "--events", "--until", 2.5))
    assert event["event_type"] == "entered" and event["t"] < 2.5 and "time" not in event
    with pytest.raises(ConfigError, match="holds no time of day"):
        run("replay", 1, "--start", "03:00")


def test_plot_takes_and_draws_the_time_of_day(tmp_path):
    run("plot", 2, "--start", "3:00am", "--at", "03:00:02.5", "-o", tmp_path / "a.svg")
    assert "Image at 2027-01-15 03:00:02" in (tmp_path / "a.svg").read_text()


def test_a_recording_follows_a_clock_that_is_set_but_not_a_late_read(tmp_path, monkeypatch):
    site = ring_site()
    with closing(Tape(tmp_path / "a.dfl", site, 1 << 20, None, print)) as tape:
        for n in range(9):
            now_s = 500 + n + 0.7 * (n == 2)
            monkeypatch.setattr(time, "monotonic", lambda now_s=now_s: now_s)
            monkeypatch.setattr(time, "time", lambda now_s=now_s, n=n: 1.8e9 + now_s + 100 * (n > 4))
            tape.write(Input(Kind.BYTES, 0, n, b"".join(packets_of("tinyos", heard_dbm(4, n)))), site)
    with open_recording([tmp_path / "a.dfl"], site) as recording:
        times_s = [recording.maybe_unix_s(each.t_s) - 1.8e9 for each in recording.rounds()]
    assert times_s == pytest.approx([500, 501, 502, 503, 504, 605, 606, 607, 608], abs=0.01)
