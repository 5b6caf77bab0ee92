from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError
from dfl_daemon.history.times import iso, parse_time, readable
from tests.support.history import time_zone, unix_s

NOW_S = unix_s("2026-10-26T09:30+01:00")  # a Monday, and the clocks went back the day before


@pytest.fixture(autouse=True, scope="module")
def berlin():
    with time_zone("CET-1CEST,M3.5.0,M10.5.0/3"):
        yield


@pytest.mark.parametrize(
    ("texts", "meant"),
    [
        (["03:12", "3:12", "3.12", "3h12", " 3:12 AM ", "today 03:12", "mon 3:12"], "2026-10-26T03:12+01:00"),
        (["14:00", "2pm", "2 p.m.", "Yesterday 14:00", "yesterday at 2pm"], "2026-10-25T14:00+01:00"),
        (["14:00 yesterday", "2pm on Sunday", "sun, 14:00", "2026/10/25 14:00"], "2026-10-25T14:00+01:00"),
        (["yesterday", "2026-10-25", "last sunday", "yesterday midnight"], "2026-10-25T00:00+02:00"),
        (["monday noon", "monday 12pm"], "2026-10-19T12:00+02:00"),
        (["2 hours ago", "2h", "-2h", "120 min", "7200s ago"], "2026-10-26T07:30+01:00"),
        (["an hour ago"], "2026-10-26T08:30+01:00"),
        (["2026-10-25T01:30Z", "2026-10-25 02:30+01:00", "20261025T013000z"], "2026-10-25T02:30+01:00"),
        (["2026-07-01T03:12:07.4", "2026-07-01 03:12:07,4"], "2026-07-01T03:12:07.4+02:00"),
        (["now"], "2026-10-26T09:30+01:00"),
    ],
)
def test_times_as_people_type_them(texts, meant):
    for text in texts:
        assert parse_time(text, NOW_S) == [unix_s(meant)], text


@pytest.mark.parametrize(
    "text", ["", "3", "25:00", "13pm", "01/02/2026", "soon", "2026-02-30", "0001-01-01", "2 months ago"]
)
def test_what_is_no_time_is_refused_with_examples(text):
    with pytest.raises(ConfigError, match="is not a time: write it like"):
        parse_time(text, NOW_S)


def test_the_hour_that_came_twice_and_the_one_that_never_came():
    twice = [unix_s("2026-10-25T02:30+02:00"), unix_s("2026-10-25T02:30+01:00")]
    assert parse_time("yesterday 02:30", NOW_S) == parse_time("02:30", twice[1] + 60) == twice
    assert parse_time("02:30", twice[1] - 60) == twice[:1]
    assert parse_time("02:10", twice[0] + 60) == [twice[0] - 1200]
    assert parse_time("02:10", NOW_S, after_s=twice[0]) == [twice[1] - 1200]
    assert [readable(each) for each in twice] == ["2026-10-25 02:30:00+02:00", "2026-10-25 02:30:00+01:00"]
    for text in ("2026-03-29 02:30", "02:30"):
        with pytest.raises(ConfigError, match="clocks went forward"):
            parse_time(text, unix_s("2026-03-29T09:00+02:00"))


def test_an_end_without_a_day_follows_its_start():
    assert parse_time("04:00", NOW_S, unix_s("2026-10-20T23:00+02:00")) == [unix_s("2026-10-21T04:00+02:00")]


@given(st.integers(1_600_000_000_000, 2_000_000_000_000) | st.integers(1_792_882_000_000, 1_792_897_000_000))
def test_what_is_printed_reads_back(t_ms):
    assert parse_time(iso(t_ms / 1000), NOW_S) == [t_ms / 1000]
    assert parse_time(readable(t_ms / 1000), NOW_S) == [t_ms // 1000]


@given(st.lists(st.sampled_from([*"0129:-. Tzh+", "pm", "sun", "ago", "2026-", "today", "٣"])).map("".join))
def test_any_text_gives_a_time_or_a_message(text):
    with suppress(ConfigError):
        assert parse_time(text, NOW_S)
