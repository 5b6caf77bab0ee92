import numpy as np
import pytest

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.sources.live import make_decoder
from dfl_drivers.intel5300 import encode, encode_frame
from dfl_drivers.intel5300.encoding import INJECTION_ADDRESS
from dfl_drivers.intel5300.privacy import Stripper
from tests.support.csi import OURS, OURS_TOO, STRANGER, channel, csi_records, csi_site, shape_db
from tests.support.rings import assert_same_rounds

TWO_RECEIVERS = csi_site({"tx": 1, "rx": 2}, {"tx": 1, "rx": 3})


def framed(address, records, first_sequence=0):
    return [encode_frame(address, first_sequence + n) + record for n, record in enumerate(records)]


def by_key(round_, link=0):
    return dict(zip(round_.channels, round_.level_db[link], strict=True))


def test_a_round_is_the_mean_of_its_packets_without_their_gain(read):
    log = [encode(channel(n % 2) * (1 + n % 2), n * 25_000, agc_db=30 + n % 2) for n in range(41)]
    rounds, skipped = read(csi_site(), b"".join(log))
    np.testing.assert_allclose([r.t_s for r in rounds], np.arange(1, 11) / 10)
    assert rounds[0].channels == (*(f"{antenna}/0/{n}" for antenna in "ABC" for n in range(30)), "rss")
    mean_db = (shape_db(channel(0)) + shape_db(channel(1))) / 2
    np.testing.assert_allclose(rounds[0].level_db[0, :-1], mean_db, atol=1e-4)
    assert rounds[0].level_db[0, -1] == pytest.approx(40 + 10 * np.log10(3) - 44 - 30.5)
    assert not skipped


@pytest.mark.parametrize(
    "change",
    [
        {"csi": channel(1, streams=2), "rssi_db": (37, 37, 37)},
        {"csi": channel(1), "rate": 0x900},
        {"rate": 0x107, "rssi_db": (36, 36, 36)},
        {"csi": channel()[[2, 0, 1]], "antennas": (2, 0, 1)},
    ],
    ids=["streams", "width", "power", "antenna order"],
)
def test_no_channel_moves_when_the_sender_changes_its_rate(read, change):
    rounds, _ = read(csi_site(), b"".join(csi_records(63) + csi_records(600, start_us=1_260_000, **change)))
    seen = {}
    for round_ in rounds:
        for key, level_db in by_key(round_).items():
            assert np.isnan(level_db) or seen.setdefault(key, level_db) == pytest.approx(level_db, abs=1e-4)
    assert np.isfinite(rounds[-1].level_db).sum() >= 90


def test_an_absent_antenna_is_left_out(read):
    rounds, _ = read(csi_site(), b"".join(csi_records(20, channel(chains=2), antennas=(2, 0, 1))))
    assert {key[0] for key in rounds[0].channels[:-1]} == {"A", "C"}


def test_a_round_keeps_to_the_limit_of_channels(read):
    log = [encode(channel(streams=n % 3 + 1), n * 1000, rate=0x100 | n % 2 << 11) for n in range(200)]
    assert len(read(csi_site(), b"".join(log))[0][0].channels) == 511


def test_senders_are_told_apart_by_address(read):
    site = csi_site({"tx": 1, "rx": 2, "address": OURS}, {"tx": 3, "rx": 2, "address": OURS_TOO.upper()})
    senders = [OURS_TOO, STRANGER, OURS]
    log = b"".join(encode_frame(senders[n % 3]) + encode(channel(n % 3), n * 10_000) for n in range(90))
    rounds, skipped = read(site, log)
    np.testing.assert_allclose(rounds[3].level_db[:, :-1], [shape_db(channel(n)) for n in (2, 0)], atol=1e-4)
    assert skipped == {"other_senders": 30}
    with pytest.raises(DflError, match="log0 holds several senders"):
        read(csi_site(), log)
    with pytest.raises(DflError, match="connector_log=0x5"):
        read(site, b"".join(csi_records(20)))


@pytest.mark.parametrize(
    "marks", [("payload_bytes", 50, 60), ("first_byte", 1, 2)], ids=lambda marks: marks[0]
)
def test_injectors_share_one_address_and_are_told_apart_by_their_payloads(read, marks):
    key, first, second = marks
    site = csi_site({"tx": 1, "rx": 2, key: first}, {"tx": 3, "rx": 2, key: second})
    frames = [encode_frame(INJECTION_ADDRESS, 0, bytes([n + 1]) * (50 + 10 * n)) for n in range(3)]
    frames.append(encode_frame(STRANGER, 0, b"\1" * 50))
    log = b"".join(frames[n % 4] + encode(channel(n % 4), n * 10_000) for n in range(90))
    decoder = make_decoder(site)
    stripped = Stripper(site.source.senders(site.source.receivers[0])).feed(log)
    for rounds in (read(site, log)[0], [*decoder.feed(1, stripped), *decoder.tick(60)][:1]):
        expected_db = [shape_db(channel(n)) for n in (0, 1)]
        np.testing.assert_allclose(rounds[-1].level_db[:, :-1], expected_db, atol=1e-4)


def test_logs_are_aligned_by_shared_frames_or_offsets_and_never_by_guess(read):
    early = framed(OURS, csi_records(100, start_us=2**32 - 500_000))
    late = framed(OURS, csi_records(75, channel(1), start_us=77_000_000), first_sequence=25)
    rounds, _ = read(TWO_RECEIVERS, b"".join(late), b"".join(early))
    assert [np.isfinite(r.level_db[:, 0]).tolist() for r in rounds] == [[False, True]] * 5 + [
        [True, True]
    ] * 14

    unframed = b"".join(csi_records(75, channel(1))), b"".join(csi_records(100))
    offsets = csi_site({"tx": 1, "rx": 2, "offset_s": 10.5}, {"tx": 1, "rx": 3, "offset_s": 10})
    assert_same_rounds(read(offsets, *unframed)[0], rounds)
    with pytest.raises(DflError, match=r"log1 shares no frames.*offset_s"):
        read(TWO_RECEIVERS, *unframed)
    with pytest.raises(ConfigError, match="one log for each receiver"):
        read(TWO_RECEIVERS, unframed[0])


@pytest.mark.parametrize(
    "content", [b"", b"1,2,3\n" * 999, bytes(9999), np.random.default_rng(0).bytes(999_999)], ids=len
)
def test_a_file_that_is_no_csi_log(read, content):
    with pytest.raises(DflError, match="log0 holds no CSI record"):
        read(csi_site(), content)


def test_half_a_real_log_gives_the_first_half_of_its_rounds(data, read):
    log = (data / "csi-room" / "A-1p.dat").read_bytes()
    (whole, skipped), (half, _) = read(csi_site(), log), read(csi_site(), log[: len(log) // 2])
    assert (len(whole) > 1700, len(half) > 800, skipped) == (True, True, {})
    assert_same_rounds(half, whole[: len(half)])


def test_live_receivers_are_joined_whatever_their_clocks_and_buffers():
    decoder, rounds = make_decoder(TWO_RECEIVERS), []
    prompt = csi_records(200, start_us=2**32 - 1_000_000)
    buffered = csi_records(100, start_us=5) + csi_records(100, channel(1), start_us=2_000_005)
    for n, record in enumerate(prompt):
        rounds += decoder.feed(100.01 + n * 0.02, record, 0)
        if n % 25 == 24:
            rounds += decoder.feed(100.01 + n * 0.02, b"".join(buffered[n - 24 : n + 1]), 1)
    np.testing.assert_allclose([r.t_s for r in rounds], 100 + np.arange(1, 40) / 10)
    expected_db = [shape_db(channel(0))[0]] * 15 + [shape_db(channel(1))[0]] * 19
    np.testing.assert_allclose([r.level_db[1, 0] for r in rounds[5:]], expected_db, atol=1e-4)
    assert decoder.heard_slots() == {0, 1, 2}


def test_a_silent_receiver_holds_the_others_up_only_briefly():
    decoder, rounds = make_decoder(TWO_RECEIVERS), []
    decoder.feed(0.01, csi_records(1)[0], 1)
    for n, record in enumerate(csi_records(200)):
        rounds += decoder.feed(0.01 + n * 0.02, record, 0)
    assert len(rounds) == 39
    assert decoder.heard_slots() == {0, 1}
    assert len(decoder.tick(60)) == 1
    assert (decoder.tick(70), decoder.heard_slots()) == ([], set())


@pytest.mark.parametrize("step_us", [0, 2_000, 200_000], ids=["still", "slow", "fast"])
def test_live_rounds_keep_coming_when_the_card_clock_is_wrong(step_us):
    decoder = make_decoder(csi_site())
    log = enumerate(csi_records(500, step_us=step_us))
    times_s = [r.t_s for n, record in log for r in decoder.feed(0.01 + n * 0.02, record)]
    assert (np.diff(times_s) > 0).all()
    assert len(times_s) >= (10 if step_us == 2_000 else 95)
    assert 7 < times_s[-1] <= 10
