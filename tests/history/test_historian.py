"""The daemon's side, in this process, with writes that the test asks for."""

import asyncio
import json
import subprocess
import time

import pytest

from dfl_daemon.history import tail
from dfl_daemon.history.rows import now_ms
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.historian import EraseRequest, Historian
from dfl_daemon.service.worker import Worker
from tests.support.history import ZONES, Past
from tests.support.programs import require
from tests.support.sites import Site


class Running(Past):
    """The clock moves only with the rounds."""

    def __init__(self, folder, monkeypatch, table="[history]"):
        super().__init__(folder, 1.8e9)
        monkeypatch.setattr(time, "time", lambda: self.zero_s + self.t_s)
        monkeypatch.setattr(tail, "MEMORY", folder)
        self.state_dir.mkdir(exist_ok=True)
        self.configure(table)
        self.historian = Historian(self.state_dir, Worker(Pipeline(self.site.config, None), print))

    def configure(self, table):
        self.site = Site(f"off_delay_s = 0\n{ZONES.replace('= 2', '= 0')}{table}")

    def show(self, until_s, *spots):
        while self.t_s < until_s:
            self.t_s += 0.5
            self.historian.update(self.site.report(self.site.at(self.t_s, *spots)))
            self.historian.tick()

    def write(self):
        return asyncio.run(self.historian.write())


def test_nothing_is_kept_without_the_table_and_a_reload_turns_it_on_and_off(tmp_path, monkeypatch):
    site = Running(tmp_path, monkeypatch, table="")
    site.show(5, (2, 2)), site.write()
    assert not list(site.state_dir.iterdir()) and not list(tmp_path.glob("dfl-*"))
    site.configure("[history]")
    site.show(10, (2, 2)), site.write()
    assert site.spans() == [("occupied", 5.5, None)]
    files = [*site.state_dir.iterdir(), *tmp_path.glob("dfl-*"), *tmp_path.glob("dfl-*/*")]
    assert {path.stat().st_mode & 0o007 for path in files} == {0}
    site.configure("")
    site.show(15, (2, 2)), site.write()
    assert site.spans() == [("occupied", 5.5, 10), ("unknown", 10, None)] and not list(tmp_path.glob("dfl-*"))


def test_readers_get_what_is_not_yet_written_but_not_from_a_frozen_daemon(tmp_path, monkeypatch):
    site = Running(tmp_path, monkeypatch)
    site.show(5), site.write(), site.show(7, (2, 2))
    assert site.spans() == [("occupied", 5.5, None)]
    site.t_s += 60
    assert site.spans() == [("occupied", 5.5, 7), ("unknown", 7, None)]
    site.show(70)
    assert site.spans() == [("occupied", 5.5, 7), ("unknown", 7, 67.5)]
    assert "dfl was held up: +60.5 s" in site.dfl()


def test_erasing_reaches_what_is_still_in_memory(tmp_path, monkeypatch):
    site = Running(tmp_path, monkeypatch)
    site.show(5), site.write(), site.show(10, (2, 2))
    request = EraseRequest(since_ms=site.ms(3), until_ms=now_ms() - 1000, described="a span")
    assert asyncio.run(site.historian.erase(request))
    for _ in range(2):
        assert site.spans() == [("unknown", 3, 9), ("occupied", 9, None)]
        site.show(site.t_s + 1, (2, 2)), site.write()


def test_a_change_of_settings_is_noted(tmp_path, monkeypatch):
    site = Running(tmp_path, monkeypatch)
    site.show(1)
    site.configure("[history]\nkeep_days = 30")
    site.show(2), site.write()
    assert (
        json.loads(site.dfl("--events", "--json").splitlines()[-1])["detail"]
        == "history.keep_days: 7.0 -> 30.0"
    )


def test_a_full_disk_is_named_and_loses_no_stay(tmp_path, monkeypatch):
    (state := tmp_path / "state").mkdir()
    if subprocess.run([require("mount"), "-t", "tmpfs", "-o", "size=1m", "tmpfs", state]).returncode:
        pytest.skip("this user may not mount a tmpfs")
    try:
        site = Running(tmp_path, monkeypatch)
        site.show(1), site.write()
        with pytest.raises(OSError, match="No space"):
            (state / "filler").write_bytes(bytes(2 << 20))
        site.show(3, (2, 2)), site.show(5), site.write()
        assert site.historian.problem.endswith("history.sqlite: the disk is full")
        assert site.spans() == [("occupied", 1.5, 3.5)]
        (state / "filler").unlink()
        asyncio.run(site.historian.close())
        assert site.spans() == [("occupied", 1.5, 3.5), ("unknown", 5, None)]
    finally:
        subprocess.run(["umount", "--lazy", state], check=True)


def test_a_clock_that_jumps_far_ahead_ages_the_history_by_a_day(tmp_path, monkeypatch):
    def run_for_a_while(days):
        site.t_s = 86_400 * days
        site.show(site.t_s + 2, (2, 2)), site.write()
        return [start_s // 86_400 for state, start_s, _ in site.spans() if state == "occupied"]

    site = Running(tmp_path, monkeypatch, "[history]\nkeep_days = 3")
    assert [run_for_a_while(days) for days in (0, 0.9, 1.8, 2.5)][-1] == [0, 0, 1, 2]
    assert run_for_a_while(4000) == [0, 1, 2, 4000]
    site.historian = Historian(site.state_dir, Worker(Pipeline(site.site.config, None), print))
    monkeypatch.setattr(tail.fcntl, "flock", lambda *lock: None)  # that of the daemon before
    assert run_for_a_while(4000.01) == [0, 1, 2, 4000, 4000]
    assert run_for_a_while(4000.9) == [1, 2, 4000, 4000, 4000]
