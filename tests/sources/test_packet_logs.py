import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.sources.files import open_recording
from dfl_drivers.files.log_clock import RoundClock
from tests.support.recordings import Suite
from tests.support.rings import as_links, assert_same_rounds, heard_dbm, ring_site

HEARD = heard_dbm(4)
SITE = ring_site()


def packet_csv(packets=40, start_ms=36_000_000, step_ms=50, own=-45, add=0, milliseconds=True):
    lines = []
    for n in range(packets):
        seconds, ms = divmod(start_ms + n * step_ms, 1000)
        readings = np.where(np.arange(4) == n % 4, own, HEARD[n % 4] + add).astype(int)
        time = [seconds // 3600 % 24, seconds // 60 % 60, seconds % 60] + [ms] * milliseconds
        lines.append(",".join(map(str, [n % 4 + 1, *readings, *time])) + "\n")
    return "".join(lines)


def link_table(rounds=5, channels=2, step_ms=630, start=0):
    readings = " ".join(
        f"{level - channel:g}" for channel in range(channels) for level in as_links(HEARD)[:, 0]
    )
    return "".join(f"{readings} {start + (n + 1) * step_ms}\n" for n in range(rounds))


@pytest.mark.parametrize(
    ("site", "options"),
    [
        (SITE, {}),
        (SITE, {"own": 0, "add": 256}),
        (SITE, {"start_ms": 86_399_000}),  # across midnight
        (ring_site(rss="cc2420"), {}),  # the gateway's encoding is not the log's
        (ring_site(format="packet-csv", rss="cc2420"), {"own": 0, "add": 45}),
    ],
)
def test_packet_csv(read, site, options):
    rounds, skipped = read(site, packet_csv(**options))
    np.testing.assert_allclose([r.t_s for r in rounds], 0.15 + 0.2 * np.arange(10))
    np.testing.assert_equal([r.level_db for r in rounds], [as_links(HEARD)] * 10)
    assert (rounds[0].channels, skipped) == (("0",), {})


def test_whole_seconds_are_refined_by_the_packet_rate(read):
    rounds, _ = read(SITE, packet_csv(400, start_ms=36_000_400, step_ms=20, milliseconds=False))
    times_s = np.array([r.t_s for r in rounds])
    assert (np.diff(times_s) > 0).all()
    np.testing.assert_allclose(times_s[20:], (0.06 + 0.08 * np.arange(100))[20:], atol=1e-6)


def test_time_goes_on_when_the_clock_is_set_back(read):
    rounds, skipped = read(SITE, packet_csv() + packet_csv(start_ms=32_400_000))
    assert skipped == {"time_went_back": 1}
    assert rounds[-1].t_s == pytest.approx(3.85)


def test_link_table(read):
    rounds, _ = read(SITE, link_table().replace(f"{HEARD[1, 0]:g}", "127", 1))
    np.testing.assert_allclose([r.t_s for r in rounds], 0.63 * np.arange(5))
    assert rounds[0].channels == ("0", "1")
    assert np.isnan(rounds[0].level_db[0, 0])
    np.testing.assert_equal(rounds[1].level_db, as_links(HEARD) - [0, 1])


@pytest.mark.parametrize(("step", "step_s"), [(0.21, 0.21), (2.1, 2.1), (3, 3), (210, 0.21)])
def test_stamps_of_the_size_of_epoch_seconds_are_told_from_milliseconds_by_their_step(read, step, step_s):
    rounds, skipped = read(SITE, link_table(step_ms=step, start=1_800_000_000))
    np.testing.assert_allclose(np.diff([r.t_s for r in rounds])[1:], step_s, atol=1e-5)
    assert not skipped


@given(st.floats(1e9, 9e9), st.lists(st.floats(0.02, 9), min_size=1, max_size=20))
def test_epoch_seconds_and_milliseconds_give_the_same_times(start_s, steps_s):
    stamps_s = start_s // 1 + 0.5 + np.cumsum([0, *steps_s])
    for unit in (1, 1000):
        clock = RoundClock()
        times_s = [clock.is_plain(stamp) and clock.maybe_time(stamp) for stamp in (unit * stamps_s).tolist()]
        np.testing.assert_allclose(times_s, stamps_s - stamps_s[0], atol=1e-4)


def test_rounds_in_whole_epoch_seconds_are_spread_over_their_second(read):
    rows = link_table(40, step_ms=0.25, start=1_800_000_000).splitlines()
    rounds, _ = read(SITE, "\n".join(row.rpartition(".")[0] for row in rows))
    np.testing.assert_allclose(np.diff([r.t_s for r in rounds])[8:], 0.25)


@pytest.mark.parametrize("clean", [packet_csv(), link_table().replace(" ", ",")], ids=["packets", "links"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", ").replace("\n", ", \n\n"),
        lambda text: "Hall, 2 May\nID,A,B,C,D,Hour,Minute,Second,ms\n" + text,
        lambda text: text.replace(",", ".0;").replace(".", ","),
        lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    ],
)
def test_logs_as_people_save_them(read, clean, saved):
    assert_same_rounds(read(SITE, saved(clean))[0], read(SITE, clean)[0])


@pytest.mark.parametrize("text", [packet_csv(), packet_csv(200, milliseconds=False), link_table()])
def test_no_round_depends_on_later_rows(read, text):
    whole, lines = read(SITE, text)[0], text.splitlines(keepends=True)
    for count in range(4, len(lines), 7):
        rounds, _ = read(SITE, "".join(lines[:count]))
        assert_same_rounds(rounds, whole[: len(rounds)])


def test_bad_rows_are_counted_by_cause(read):
    bad = "1,2,3\n9,-45,-50,-50,-50,10,0,2,0\n1,-45,x,-50,-50,10,0,2,0\n1,-45,-50,-50,-50,99,0,2,0\n"
    rounds, skipped = read(SITE, packet_csv() + bad)
    assert len(rounds) == 10
    assert skipped == {"wrong_width": 1, "unknown_node": 1, "not_numbers": 1, "bad_time": 1}


@pytest.mark.parametrize(
    ("site", "content", "message"),
    [
        (SITE, "", "no row of numbers"),
        (SITE, "Dear diary\n", "no row of numbers"),
        (SITE, packet_csv(2), "no whole round"),
        (ring_site(6), packet_csv(), "line 1: it has 9 cells, and 6 nodes make 10 or 11"),
        (ring_site(first_id=0), packet_csv(), "heard itself: check the ids"),
        (SITE, packet_csv(own=0, add=100), r"line 1: .* \[source\] rss"),
        (ring_site(channels=3), link_table(), "3 channels make 37"),
        (SITE, link_table(channels=65), "limit is 64"),
        (SITE, link_table(step_ms=0.63), "line 2: 1.26 is not a plain time in milliseconds"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_an_unusable_file_is_refused_with_the_cause(read, site, content, message):
    with pytest.raises(DflError, match=f"log0.*{message}"):
        read(site, content)


def test_a_missing_file_and_an_unknown_format(read, tmp_path):
    with (
        pytest.raises(DflError, match=r"cannot read .*gone: No such"),
        open_recording([tmp_path / "gone"], SITE),
    ):
        pass
    with pytest.raises(ConfigError, match="choose from"):
        read(SITE, packet_csv(), format="xlsx")


def test_several_files_follow_on(read):
    rounds, _ = read(SITE, link_table(), link_table())
    np.testing.assert_allclose([r.t_s for r in rounds], 0.63 * np.arange(10))


@pytest.mark.parametrize("name", ["basement", "field-walkers", "field-sparse", "rooftop"])
def test_real_recordings_give_their_rounds(data, name):
    suite = Suite(name, data)
    for case in suite.cases[:4]:
        rounds = suite.rounds(case["file"])
        assert case["rounds"] - 2 <= len(rounds) <= case["rounds"]
        assert (np.diff([r.t_s for r in rounds]) > 0).all()
        assert -80 < np.nanmedian([r.level_db for r in rounds]) < -40
