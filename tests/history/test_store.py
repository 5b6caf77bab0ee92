import csv
import io
import json
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.history.changes import changes, settings_of
from dfl_daemon.history.evidence import Evidence, pack, unpack
from dfl_daemon.history.reading import reading
from dfl_daemon.history.rows import LASTING, Clip
from dfl_daemon.history.times import iso
from dfl_drivers.files.recording import Input, Kind
from tests.support.history import ZONES, Past, time_zone, unix_s
from tests.support.sites import Site, square

DESK, HALL = (2, 2), (4, 1)


@pytest.fixture
def past(tmp_path):
    """Someone at the desk from 10 s and in the hall from 20 s to 30 s, and no data from 40 s to 50 s."""
    past = Past(tmp_path, round(time.time()) - 3600)
    assert past.show(10) + past.show(20, DESK) == ["arrival"]
    past.write()
    assert past.show(30, HALL) + past.show(40.5) + past.fall_silent(50) + past.show(60.5) == ["tamper"]
    past.write()
    return past


def test_stays_and_unknown_time(past):
    blind = [("unknown", 40, 50), ("unknown", 60, None)]
    assert past.spans() == [("occupied", 10, 31.5), *blind]
    assert past.spans("--zone", "desk", zone="desk") == [("occupied", 10, 21.5), *blind]
    assert past.spans(zone="sofa") == blind
    assert past.spans("--since", iso(past.zero_s + 25), "--until", iso(past.zero_s + 26)) == [
        ("occupied", 10, 31.5)
    ]
    assert past.spans("--since", iso(past.zero_s - 9), "--until", iso(past.zero_s + 5)) == [
        ("unknown", -9, 0)
    ]
    first = json.loads(past.dfl("--json").splitlines()[0])
    assert (first["people"], unix_s(first["last_seen"]) - past.zero_s) == (1, 29.5)


def test_the_table_and_the_events(past):
    table = past.dfl()
    assert "21.5 s  lab    occupied by 1 person" in table and "tamper jammed: the whole mesh" in table
    assert table.count("unknown") == 2 and "entered" not in table
    events = [json.loads(line) for line in past.dfl("--events", "--json", "--zone", "desk").splitlines()]
    assert [(each["code"], unix_s(each["start"]) - past.zero_s) for each in events] == [
        ("entered", 10),
        ("left", 20),
    ]


def test_someone_without_a_position_leaves_the_zones_unknown(tmp_path):
    past = Past(tmp_path, round(time.time()) - 3600)
    past.show(5.5), past.show(10, presence=True, count=None), past.show(20.5), past.write()
    assert past.spans()[0] == ("occupied", 5.5, 11.5) and past.spans(zone="desk")[0] == ("unknown", 5, 10)
    assert json.loads(past.dfl("--json").splitlines()[2])["people"] is None


def test_a_stay_across_the_night_when_the_clocks_go_back(tmp_path):
    with time_zone("CET-1CEST,M3.5.0,M10.5.0/3"):
        past = Past(tmp_path, unix_s("2025-10-26T02:59:40+02:00"))
        past.show(10), past.show(30, DESK), past.show(40), past.write()
        assert "2025-10-26 02:59:50+02:00  02:00:11+01:00" in past.dfl() and "21.5 s" in past.dfl()
        assert ("occupied", 10, 31.5) in past.spans("--since", "2025-10-26 02:00", "--until", "02:01")
        with pytest.raises(ConfigError, match=r"came twice.*02:30:00.000\+02:00 or"):
            past.dfl("--erase", "--since", "2025-10-26 02:30", "--until", "now")


def test_a_clock_that_was_set_back_hides_nobody(past):
    past.zero_s -= 58
    past.journal.interrupt(past.ms())
    past.show(62), past.show(64, DESK), past.show(80), past.write()
    past.zero_s += 58
    assert past.spans()[:3] == [("occupied", 4, 7.5), ("occupied", 10, 31.5), ("unknown", 40, 50)]


def test_names_stay_text(tmp_path):
    names = {"-a1": "=1+1", "007": "@SUM(A1)", "c": " +x", "d": 'Küche, "2"\x1b[2J\n'}
    zones = "".join(square("zones", id, 1, 1, more=f"name = {json.dumps(n)}") for id, n in names.items())
    past = Past(tmp_path, round(time.time()) - 60, zones)
    past.show(5, DESK), past.write()
    rows = csv.DictReader(io.StringIO(past.dfl("--csv")))
    assert {row["zone"]: row["name"] for row in rows} == {
        "": "lab",
        "'-a1": "'=1+1",
        "'007": "'@SUM(A1)",
        "c": "' +x",
        "d": names["d"],
    }
    assert "\x1b" not in past.dfl()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--zone", "dsk"], "no zone 'dsk': the site has desk, sofa"),
        (["--since", "1h", "--until", "2h"], "before --since"),
        (["--since", "2999-01-01"], "still to come"),
        (["--erase"], "give --since and --until"),
        (["--erase", "--since", "2h", "--until", "now", "--zone", "desk"], "nothing else"),
        (["--save", "a.dfl"], "no raw input is saved"),
    ],
)
def test_mistakes(past, args, message):
    with pytest.raises(DflError, match=message):
        past.dfl(*args)


def test_tracks_are_thinned_and_give_the_heat(tmp_path):
    past = Past(tmp_path, round(time.time()) - 3600)
    past.show(400, (-0.1, 2))
    for step in range(20):
        past.show(past.t_s + 0.5, (step / 4 + 1, 2))
    past.write()
    with reading(past.state_dir) as reader:
        assert len(reader.spots(0, LASTING)) == 3 + 10
        assert [spot.x_cm for spot in reader.spots(past.ms(290), past.ms(290) + 1)] == [-10]
        assert reader.heat(past.ms(100), past.ms(402), 100) == {(-1, 2): 300_000, (1, 2): 2000}


def a_clip(past, start_s, seconds, bytes_s=10):
    clip = Clip(past.ms(start_s), past.zero_s, {}, {"drift.npz": f"secret {start_s}".encode()})
    rng = np.random.default_rng(start_s)
    return clip, [Input(Kind.BYTES, 0, start_s + n, rng.bytes(bytes_s)) for n in range(seconds)]


def test_erased_time_is_unknown_and_gone_from_the_disk(past):
    past.write([a_clip(past, 0, 14), a_clip(past, 35, 9)])
    past.dfl("--erase", "--since", iso(past.zero_s + 12), "--until", iso(past.zero_s + 25))
    assert past.spans()[:3] == [("occupied", 10, 12), ("unknown", 12, 25), ("occupied", 25, 31.5)]
    assert "dfl erased: from" in past.dfl()
    with reading(past.state_dir) as reader:
        span = past.ms(12) + 1, past.ms(25)
        assert reader.spots(*span) == [] and reader.events(*span) == ([], [])
        assert len(reader.clips(0, LASTING)) == 1
    stored = b"".join(path.read_bytes() for path in past.state_dir.iterdir())
    assert b"secret 35" in stored and b"secret 0" not in stored


def test_old_time_goes_even_from_a_stay_that_lasts(tmp_path):
    past = Past(tmp_path, round(time.time()) - 3600, keep_days=100 / 86_400)
    past.show(150, DESK), past.write(), past.show(150.5, DESK), past.write()
    assert past.spans("--since", iso(past.zero_s))[:2] == [("unknown", 0, 50), ("occupied", 50, 150)]


def test_the_size_limit_takes_the_oldest_input_first_and_then_the_oldest_time(tmp_path):
    past = Past(tmp_path, round(time.time()) - 86_400, max_mb=1)
    past.show(10, DESK)
    past.write([a_clip(past, start_s, 3, 100_000) for start_s in range(5)])
    with reading(past.state_dir) as reader:
        assert [start for start, _ in reader.clips(0, LASTING)] == [past.ms(2), past.ms(3), past.ms(4)]
    assert past.spans()[0] == ("occupied", 0, 9.5)
    for hour in range(1, 21):
        past.t_s = 3600 * hour
        past.show(past.t_s + 0.5)
        for _ in range(100):
            past.journal.note("event", "long", "x" * 800)
        past.write()
        assert past.archive.path.stat().st_size <= 1e6
    (state, start_s, end_s), _ = past.spans("--since", iso(past.zero_s))
    assert (state, start_s) == ("unknown", 0) and 5 < end_s / 3600 < 15


@pytest.mark.parametrize("at", [0, 4096 * 3])
def test_a_damaged_file_is_named_and_left_as_it_is(past, at):
    with past.archive.path.open("r+b") as file:
        file.seek(at), file.write(b"\xff" * 4096)
    damaged = past.archive.path.read_bytes()
    for use in (past.write, past.write, past.dfl):
        with pytest.raises(DflError, match=r"history.sqlite is damaged.*move it away"):
            use()
    assert past.archive.path.read_bytes() == damaged
    past.archive.path.unlink()
    past.write()
    assert past.spans() == [("unknown", 60, None)]


def test_time_whose_file_was_taken_away_does_not_come_back_as_empty(past):
    past.show(65, DESK), past.show(70.5), past.write()
    past.archive.path.unlink()
    past.show(75.5), past.write(), past.show(80.5), past.write()
    assert past.spans("--since", iso(past.zero_s)) == [("unknown", 0, 70), ("unknown", 80, None)]
    with closing(sqlite3.connect(past.archive.path)) as database:
        assert database.execute("SELECT count(*) FROM watches WHERE zone = ''").fetchone() == (1,)


def test_a_later_version_is_named(past):
    with closing(sqlite3.connect(past.archive.path)) as database:
        database.execute("PRAGMA user_version = 2")
    for use in (past.write, past.dfl):
        with pytest.raises(DflError, match=r"format version 2.*upgrade"):
            use()


def test_changes_of_settings_are_named_without_logins():
    def settings(toml):
        return settings_of(Site(toml).config, None)

    later = f'off_delay_s = 60\n{ZONES.replace("sofa", "bed")}[mqtt]\nusername = "gateway"'
    assert list(changes(settings(ZONES), settings(ZONES))) == []
    assert list(changes(settings(ZONES), settings(later) | {"model": 1.8e9})) == [
        (
            "settings",
            "changed",
            "site.off_delay_s: 10.0 -> 60.0; zones.sofa removed; zones.bed added; mqtt.username changed",
        ),
        ("calibration", "model", "another is in use"),
    ]


def test_the_input_of_a_minute_either_side_is_kept_once():
    evidence, kept = Evidence(), {}
    for t_s in range(900):
        evidence.add(Input(Kind.BYTES, 0, t_s, b"x"))
        if t_s in (100, 130, 240, 700):
            evidence.save_around(t_s, lambda start_s: Clip(start_s, 0, {}, {}))
        for clip, events in evidence.take():
            kept.setdefault(clip.start_ms, []).extend(event.t_s for event in events)
    assert kept == {39: list(range(39, 301)), 639: list(range(639, 761))}


EVENTS = st.builds(Input, st.integers(4, 6), st.integers(0, 255), st.floats(0, 1e9), st.binary(max_size=99))


@given(st.lists(EVENTS, min_size=1))
def test_packed_input_comes_back_to_the_millisecond(events):
    assert list(unpack(pack(events))) == [e._replace(t_s=round(1000 * e.t_s) / 1000) for e in events]
