"""A history whose past the test dictates, and `dfl history` without a process of its own."""

import json
import time
from contextlib import contextmanager
from datetime import datetime

import pytest
from typer.testing import CliRunner

from dfl_daemon.cli.frame import app
from dfl_daemon.history import times
from dfl_daemon.history.archive import Archive, Batch
from dfl_daemon.history.evidence import chunks
from dfl_daemon.history.journal import Journal
from dfl_daemon.simulation.rooms import outdoor
from dfl_daemon.site.history_settings import HistorySettings
from tests.support.daemon import write_site
from tests.support.sites import Site, square

ZONES = square("zones", "desk", 1, 1, more="off_delay_s = 2") + square("zones", "sofa", 4, 4)


def unix_s(iso):
    return datetime.fromisoformat(iso).timestamp()


@contextmanager
def time_zone(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", name)
        time.tzset(), times._quarter.cache_clear(), times._is_repeated.cache_clear()
        try:
            yield
        finally:
            patch.undo()
            time.tzset(), times._quarter.cache_clear(), times._is_repeated.cache_clear()


class Past:
    """Times are seconds after `zero_s`. Rounds come twice a second."""

    def __init__(self, folder, zero_s, zones=ZONES, **limits):
        self.zero_s, self.t_s, self.limits = zero_s, 0.0, HistorySettings(**limits)
        self.site, self.journal = Site(f"off_delay_s = 2\n{zones}"), Journal()
        self.site_file = write_site(folder, outdoor().nodes_m, more=zones)
        self.state_dir = folder / "state"
        self.archive = Archive(self.state_dir)

    def ms(self, t_s=None):
        return round(1000 * (self.zero_s + (self.t_s if t_s is None else t_s)))

    def show(self, until_s, *spots, **estimate):
        """Gives the reasons to save the input."""
        reasons = []
        while self.t_s < until_s:
            reasons += self.journal.take(self.ms(), self.site.at(self.t_s, *spots, **estimate))
            self.t_s += 0.5
        return reasons

    def fall_silent(self, until_s):
        reasons = self.journal.take(self.ms(self.t_s + 3), self.site.state.silent(self.t_s + 3))
        self.t_s = until_s
        return reasons

    def write(self, cuts=(), **more):
        rows = self.journal.rows()
        kept_from_ms = self.archive.write(Batch(self.ms(), rows.all(), chunks(cuts), **more), self.limits)
        self.journal.written(rows, kept_from_ms)

    def dfl(self, *args):
        return history(self.site_file, *args)

    def spans(self, *args, zone=None):
        """Each is (state, start, end)."""
        lines = [json.loads(line) for line in self.dfl("--json", *args).splitlines()]
        return [
            (line["state"], *(line[key] and unix_s(line[key]) - self.zero_s for key in ("start", "end")))
            for line in lines
            if line["zone"] == zone
        ]


def history(site_file, *args):
    return command("history", "-c", site_file, *args)


def command(*args):
    """Its output. Raises `DflError`."""
    done = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
