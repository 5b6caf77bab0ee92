from pathlib import Path

import numpy as np
import pytest

from dfl_daemon.calibration.store import parse_files
from dfl_daemon.errors import DflError
from dfl_daemon.site.mesh import Mesh
from dfl_daemon.sources.files import open_recording
from dfl_daemon.sources.live import make_decoder
from dfl_daemon.sources.recorder import Recorder
from dfl_drivers.files.recording import MAGIC
from tests.support.csi import csi_records, csi_site
from tests.support.rings import ENCODERS, assert_same_rounds, heard_dbm, packets_of, pieces, ring_site

START_S = 1234.5678
FILES = {"baseline.npz": b"as it was", "model.npz": bytes(range(256))}


def record(path, config, data):
    """The live rounds, of the same ragged reads, pauses and reopenings that a recorder gets."""
    decoder, recorder = make_decoder(config), Recorder(path, config, FILES)
    rng, t_s, rounds = np.random.default_rng(0), START_S, []
    for piece in pieces(data, 0, len(data) // 80):
        recorder.write(0, t_s, piece)
        rounds += decoder.feed(t_s, piece)
        if rng.random() < 0.03:
            recorder.reopened(0, t_s)
            decoder.reset()
        t_s += rng.choice([0.01, 0.7, 5], p=[0.9, 0.08, 0.02])
        recorder.tick(t_s)
        rounds += decoder.tick(t_s)
    recorder.tick(t_s + 9)
    recorder.close()
    return rounds + decoder.tick(t_s + 9)


def ring_bytes(format="tinyos"):
    packets = [packet for seed in range(30) for packet in packets_of(format, heard_dbm(4, seed))]
    return b"".join(packets[:-1])


@pytest.mark.parametrize("format", [*ENCODERS, "intel5300"])
def test_a_replay_gives_the_live_rounds_whatever_the_site_has_become(tmp_path, format):
    if format == "intel5300":
        then, data = csi_site(), b"".join(csi_records(100))
    else:
        then, data = ring_site(format=format, timeout_s=0.3), ring_bytes(format)
    live = record(tmp_path / "a.dfl", then, data)
    with open_recording([tmp_path / "a.dfl"], ring_site(9, format="link-table")) as recording:
        assert (recording.config.nodes, recording.config.source) == (then.nodes, then.source)
        assert recording.files == FILES
        assert len(live) > 10
        assert_same_rounds(list(recording.rounds()), live, START_S)


def test_a_cut_recording_plays_up_to_the_cut(tmp_path, read):
    live = record(tmp_path / "a.dfl", ring_site(), ring_bytes())
    data = (tmp_path / "a.dfl").read_bytes()
    counts = []
    for cut in range(len(data) // 3, len(data), 97):
        rounds, _ = read(ring_site(), data[:cut])
        assert_same_rounds(rounds, live[: len(rounds)], START_S)
        counts.append(len(rounds))
    assert counts == sorted(counts)
    assert counts[-1] >= len(live) - 2


def test_damage_costs_only_its_own_records(tmp_path, read):
    live = record(tmp_path / "a.dfl", ring_site(), ring_bytes())
    data = (tmp_path / "a.dfl").read_bytes()
    rounds, skipped = read(ring_site(), data[:4000] + bytes(30) + data[4020:])
    assert skipped["damaged_records"] == 1
    assert_same_rounds(rounds[-5:], live[-5:], START_S)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:100], "header is cut short"),
        (lambda data: data.replace(b"as it was", b"as it WAS"), "header is damaged"),
        (lambda data: MAGIC + b"\x03" + data[9:], "format version 3.*upgrade dfl"),
    ],
)
def test_a_bad_header_is_refused(tmp_path, read, spoil, message):
    record(tmp_path / "a.dfl", ring_site(), ring_bytes())
    with pytest.raises(DflError, match=message):
        read(ring_site(), spoil((tmp_path / "a.dfl").read_bytes()))


def test_a_recording_is_private_capped_and_overwrites_nothing(tmp_path):
    path, site = tmp_path / "a.dfl", ring_site(port="socket://gateway.example:4000")
    recorder = Recorder(path, site, None, max_bytes=2000)
    for n in range(100):
        recorder.write(0, n, bytes(50))
    recorder.close()
    saved = path.read_bytes()
    assert recorder.full
    assert 1900 < len(saved) <= 2000
    assert path.stat().st_mode & 0o777 == 0o600
    assert b"gateway.example" not in saved
    assert b"mqtt" not in saved
    with pytest.raises(DflError, match="overwrites nothing"):
        Recorder(path, site, None)
    assert path.read_bytes() == saved


def test_recordings_of_different_sites_are_not_joined(tmp_path, read):
    record(tmp_path / "a.dfl", ring_site(), ring_bytes())
    record(tmp_path / "b.dfl", ring_site(5), ring_bytes())
    with pytest.raises(DflError, match="other nodes"):
        read(ring_site(), (tmp_path / "a.dfl").read_bytes(), (tmp_path / "b.dfl").read_bytes())


@pytest.mark.parametrize("t_s", [1e300, np.nan])
def test_a_record_with_an_impossible_time_is_damage(tmp_path, read, t_s):
    recorder = Recorder(tmp_path / "a.dfl", ring_site(), None)
    recorder.write(0, t_s, ring_bytes())
    recorder.write(0, 1.0, ring_bytes())
    recorder.close()
    rounds, skipped = read(ring_site(), (tmp_path / "a.dfl").read_bytes())
    assert (len(rounds), skipped) == (29, {"damaged_records": 1})


def test_format_version_1_still_opens():
    """The sample is two seconds of a simulated ring of six nodes, with its baseline."""
    with open_recording([Path(__file__).with_name("version-1.dfl")], ring_site()) as recording:
        rounds = list(recording.rounds())
        baseline = parse_files(recording.files, Mesh.of(recording.config)).baseline
    assert (len(rounds), recording.skipped) == (38, {})
    assert rounds[0].level_db[:3, 0].tolist() == [-62.0, -51.0, -64.0]
    assert np.nanmedian(np.abs(rounds[-2].level_db - baseline.level_db)) < 1
