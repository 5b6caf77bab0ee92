import json
import os
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.history import listing
from dfl_daemon.history.reading import Moves
from dfl_daemon.history.rows import LASTING, Clip, Note
from dfl_daemon.history.tail import TailWriter
from dfl_daemon.history.times import iso
from dfl_drivers.files.recording import Input, Kind
from tests.support.daemon import DFL, dfl
from tests.support.history import Past, time_zone, unix_s

CLOCKS_GO_BACK_MS = round(1000 * unix_s("2025-10-26T03:00+02:00"))
NAMES = {"": "100% lab", "-a": "Küche\0"}


@st.composite
def notes(draw):
    """In order, and hours either side of a clock change."""
    found = []
    for step in sorted(draw(st.sets(st.integers(-40, 40), max_size=12))):
        t_ms, zone = CLOCKS_GO_BACK_MS + 299_993 * step, draw(st.sampled_from([None, "-a", "gone-zone"]))
        move = Note(t_ms, 0, t_ms, "event", draw(st.sampled_from(["entered", "left"])), zone, abs(step))
        problem = Note(
            t_ms, 0, draw(st.sampled_from([t_ms + 5000, LASTING])), "problem", "a", detail='"%s,\0'
        )
        found.append(draw(st.sampled_from([move, move, problem])))
    return found


@given(notes())
def test_moves_as_columns_are_listed_as_any_other_note_is(every):
    moved = [(str(n.start_ms), str(n.track), n.code, n.zone or "") for n in every if n.track is not None]
    moves = [Moves(*map(",".join, zip(*moved[at : at + 3], strict=True))) for at in range(0, len(moved), 3)]
    others = [note for note in every if note.track is None]
    with time_zone("CET-1CEST,M3.5.0,M10.5.0/3"):
        assert "".join(listing.table([], others, moves, NAMES)) == "".join(
            listing.table([], every, [], NAMES)
        )
        for form in (listing.JSON, listing.CSV):
            assert "".join(listing.of_events(form, others, moves)) == "".join(
                listing.of_events(form, every, [])
            )


@pytest.fixture
def past(tmp_path):
    past = Past(tmp_path, round(time.time()) - 3600)
    past.show(5), past.show(10, (2, 2)), past.show(20)
    past.write([(Clip(past.ms(4), past.zero_s, {}, {}), [Input(Kind.BYTES, 0, 4, b"x")])])
    return past


def test_events_that_wait_for_the_next_write_are_listed_once(past):
    past.show(25, (2, 2)), past.show(35)
    tail = TailWriter(past.archive.path)
    try:
        tail.write(past.ms(), past.journal.rows())
        waiting = past.dfl("--events", "--csv")
        past.write()
        both = past.dfl("--events", "--csv")
    finally:
        tail.close(written=True)
    assert waiting == both == past.dfl("--events", "--csv")
    assert (waiting.count("entered"), waiting.count("left")) == (4, 4)


def test_moves_of_any_hour_are_listed_even_one_alone_on_the_site(tmp_path):
    past = Past(tmp_path, round(time.time()) - 86_400)
    for hour in (0, 4, 5, 20):
        past.journal.tick(past.ms(3600 * hour))
        past.journal.note("event", "entered", track=hour)
    past.write()
    lines = [json.loads(line) for line in past.dfl("--events", "--json").splitlines()]
    assert [(line["track"], line["zone"]) for line in lines] == [(0, None), (4, None), (5, None), (20, None)]


def test_a_query_gets_the_same_answer_without_typer_or_numpy(past, tmp_path):
    def plain(*args):
        env = os.environ | {"DFL_CONFIG": str(past.site_file), "PYTHONPROFILEIMPORTTIME": "1"}
        done = dfl("history", *args, env=env)
        assert "sqlite3" in done.stderr
        assert not [name for name in ("typer", "pydantic", "numpy") if name in done.stderr]
        return done.stdout

    at = iso(past.zero_s + 6)
    for args in (
        ["--since", at, f"--until={at}", "--zone", "desk", "--json"],
        ["--config", past.site_file, "--at", at, "--events", "--csv"],
    ):
        assert plain(*args) == past.dfl(*args) != ""
    plain("--save", tmp_path / "a.dfl"), past.dfl("--save", tmp_path / "b.dfl")
    assert (tmp_path / "a.dfl").read_bytes() == (tmp_path / "b.dfl").read_bytes()


@pytest.mark.parametrize("args", [["--jso"], ["--json=1"], ["--since"], ["today"]])
def test_a_mistyped_query_gets_the_usual_message(past, args):
    assert "Error: " in dfl("history", "-c", past.site_file, *args, status=2).stderr


def test_a_listing_that_nobody_reads_is_no_error(past):
    reader, writer = os.pipe()
    os.close(reader)
    unread = subprocess.run([*DFL, "history", "-c", past.site_file], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (0, b"")
