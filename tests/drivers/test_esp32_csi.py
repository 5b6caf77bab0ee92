"""The text of ESP32 boards: lines, and the rounds made of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_daemon.errors import DflError
from dfl_daemon.sources.files import open_recording
from dfl_daemon.sources.live import make_decoder
from dfl_drivers.channels import BoardSubcarrier, CardSubcarrier, Power, channel_of
from dfl_drivers.esp32_csi import LineDecoder
from dfl_drivers.esp32_csi.port import LineStripper
from tests.support.daemon import dfl, write_site
from tests.support.esp32_csi import FORMATS, LIVE, SENDER, board_site, decoded, line, spectrum

STRANGER = "de:ad:be:ef:ca:fe"
BOOT = b"rst:0x1 (POWERON_RESET)\r\n\x1b[0;32mI (31) wifi: password hunter2 [ok]\x1b[0m\r\n\xff\xfe\n"
formats = st.sampled_from(FORMATS)


def log(format="esp-csi", packets=40, start_us=0, **options):
    return [line(format, spectrum() * LIVE, start_us + 20_000 * n, n, **options) for n in range(packets)]


def rounds_of(folder, *logs, site=None):
    paths = [folder / f"{index}.txt" for index in range(len(logs))]
    for path, data in zip(paths, logs, strict=True):
        path.write_bytes(data)
    with open_recording(paths, site or board_site()) as recording:
        return list(recording.rounds())


@given(formats, st.integers(12, 200), st.integers(0, 2**32 - 1), st.integers(-100, 0), st.integers(40, 900))
def test_any_line_reads_back_in_any_pieces(format, count, stamp_us, rssi, size):
    most = 127 if format == "base64" else 10 ** (1 + size % 4) - 1
    csi = np.random.default_rng(size).integers(-most, most + 1, (count, 2)) @ [1, 1j]
    data = (BOOT + line(format, csi, stamp_us, rssi=rssi)) * 2
    found, counts = decoded([data[at : at + size] for at in range(0, len(data), size)])
    assert (found, counts) == ([(0x1A0000000000, stamp_us, rssi, csi.tolist())] * 2, {})


@given(formats, st.integers(0, 600), st.integers(0, 600), st.binary(max_size=20))
def test_damage_costs_only_its_own_line(format, start, lost, junk):
    before, hit, after = log(format, 3)
    found, _ = decoded([before + hit[:start] + junk + hit[start + lost :] + after])
    assert len(found) <= 3
    assert [found[0], found[-1]] == decoded([before + after])[0]


@pytest.mark.parametrize("format", FORMATS)
def test_damaged_lines_are_counted(format):
    good = log(format, 1)[0]
    damaged = [
        good[:40],
        good[:-40],
        good[:-60] + good[-40:],
        good[:-40] + BOOT + good[-40:],
        good.replace(b"-50", b"-500"),
        good.replace(b"00:00,", b"00:0,"),
        line(format, spectrum(), 1234567).replace(b"1234567", b"1.234.567"),
    ]
    assert decoded([b"".join(damaged) + good]) == (decoded([good])[0], {"damaged_lines": len(damaged)})


SAVED = {
    "CR": lambda text: text.replace("\r\n", "\r").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "semicolons": lambda text: text.replace(",", ";").encode("utf-8-sig"),
    "quoted": lambda text: text.replace(",", '","').encode(),
    "spaced": lambda text: text.replace(",", ", ").encode(),
    "columns": lambda text: text.replace("CSI", '[12:00],a_b,"CSI').replace("\r", '",walk,7\r').encode(),
    "no last line end": lambda text: text.strip().encode(),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("save", SAVED)
def test_files_as_people_save_them(format, save):
    data = b"".join(log(format, 3))
    assert len((clean := decoded([data]))[0]) == 3
    assert decoded([SAVED[save](data.decode())]) == clean


def test_gain_phase_and_the_first_word_leave_no_trace_across_the_clocks_wrap(tmp_path):
    rng, csi = np.random.default_rng(0), spectrum() * (np.arange(64) != 40)
    packets = csi * rng.uniform(1, 9, (40, 1)) * np.exp(7j * rng.random((40, 1)))
    packets[:, :2] = rng.integers(-128, 127, (40, 2))
    rounds = rounds_of(
        tmp_path, b"".join(line("c6", row, 20_000 * (n - 20)) for n, row in enumerate(packets))
    )
    assert [each.t_s for each in rounds] == pytest.approx(np.arange(1, 8) / 10)
    shape = np.where((csi == 0) | (np.arange(64) < 2), np.nan, np.abs(csi))
    for each in rounds:
        np.testing.assert_allclose(
            each.level_db[0], [*20 * np.log10(shape / np.nanmean(shape)), -50], atol=0.1
        )


def test_other_senders_packet_types_and_bursts_change_no_reading(tmp_path):
    rng, clean, mixed = np.random.default_rng(0), log(packets=100), []
    for n, own in enumerate(clean):
        jagged = (spectrum() + rng.normal(0, 25, 64)) * LIVE
        mixed += [
            line("esp-csi", jagged, 20_000 * n, rssi=-44) if 40 <= n < 58 else own,
            line("esp-csi", spectrum(seed=1), 20_000 * n + 1, mac=STRANGER),
            line("esp-csi", spectrum(seed=2), 20_000 * n + 2, rssi=-40, sig_mode=0),
        ]
    site = board_site({"tx": 1, "rx": 2, "address": SENDER})
    usual, compared = rounds_of(tmp_path, b"".join(clean))[0], 0
    for each in rounds_of(tmp_path, b"".join(mixed), site=site):
        if usual.channels[0] in each.channels:
            columns = [each.channels.index(key) for key in usual.channels]
            np.testing.assert_allclose(each.level_db[:, columns], usual.level_db, atol=1e-4)
            compared += 1
    assert compared == 16  # of 19; a burst filled the other three


def test_logs_are_aligned_by_the_senders_counter_or_refused(tmp_path):
    site = board_site({"tx": 1, "rx": 2}, {"tx": 1, "rx": 3})
    rounds = rounds_of(tmp_path, b"".join(log()), b"".join(log(start_us=9**9)[16:]), site=site)
    assert [np.isfinite(each.level_db[1, -1]) for each in rounds] == [False] * 3 + [True] * 4
    with pytest.raises(DflError, match="offset_s"):
        rounds_of(tmp_path, *[b"".join(log("tool"))] * 2, site=site)
    with pytest.raises(DflError, match="holds no CSI record"):
        rounds_of(tmp_path, BOOT)


def test_a_live_stream_keeps_no_boot_text_and_no_strangers_address():
    data = BOOT + b"".join(log("tool", 2, mac=STRANGER) + log("tool", 12))
    stripped = LineStripper([SENDER]).feed(data)
    assert not any(secret in stripped.lower() for secret in (b"hunter2", STRANGER.encode()))
    decoder = make_decoder(board_site({"tx": 1, "rx": 2, "address": SENDER}))
    decoder.feed(1.0, stripped)
    assert (decoder.counters()["packets"], decoder.counters()["other_senders"]) == (12, 2)


@pytest.mark.parametrize(
    "channel", [Power("11"), CardSubcarrier("B", 2, True, 7), BoardSubcarrier("ch1", 64, 9)]
)
def test_a_key_gives_its_channel_back(channel):
    assert channel_of(channel.key) == channel


def test_the_values_are_csireads(data):
    csiread = pytest.importorskip("csiread")
    theirs = csiread.ESP32(str(path := data / "esp32-room" / "mov_01.csv"), if_report=False)
    theirs.read()
    ours = LineDecoder().feed(path.read_bytes(), final=True)
    np.testing.assert_array_equal(ours.csi(), theirs.csi)
    assert ours.frames["rssi"].tolist() == list(theirs.rssi)


@pytest.mark.parametrize(("name", "least"), [("c5", 28), ("c6", 28), ("s3", 90)])
def test_real_logs_calibrate_and_replay(data, tmp_path, name, least):
    site = write_site(tmp_path, [(0, 0), (3, 0)], 'format = "esp32-csi"\nlinks = [{tx = 1, rx = 2}]')
    dfl("calibrate", "-c", site, "--from", path := data / "esp32-files" / f"{name}.txt")
    lines = dfl("replay", "-c", site, path).stdout.splitlines()
    assert len(lines) >= least
    assert '"presence":false' in lines[-1]
