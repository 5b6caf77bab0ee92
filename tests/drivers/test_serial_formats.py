import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfl_drivers.packets import tinyos
from dfl_drivers.packets.bare import BareDecoder
from dfl_drivers.packets.multispin import MultiSpinDecoder
from dfl_drivers.packets.rss import CC2420, RssEncoding
from dfl_drivers.packets.tinyos import Network, TinyOsDecoder
from tests.support.rings import heard_dbm, packets_of, pieces, shortened

DECODERS = {"tinyos": TinyOsDecoder, "bare": BareDecoder, "multispin": MultiSpinDecoder}
DECODERS["short multispin"] = MultiSpinDecoder
IDS = range(1, 7)
every_format = pytest.mark.parametrize("format", DECODERS)


def stream(format, passes=5):
    if format == "short multispin":
        return list(map(shortened, stream("multispin", passes)))
    return [packet for seed in range(passes) for packet in packets_of(format, heard_dbm(6, seed))]


def decode(format, chunks):
    decoder = DECODERS[format](IDS)
    return [packet for chunk in chunks for packet in decoder.feed(chunk)], +decoder.counts


@pytest.mark.parametrize(
    ("frame", "slot", "group"),
    [
        ("7E 45 00 FF FF 00 02 05 22 50 02 CE 00 CE 7F 84 36 7E", 1, 0x22),
        ("7E 45 00 FF FF 00 03 05 22 50 03 CE CE 00 7F 5B 7F 7E", 2, 0x22),
        ("7E 45 00 FF FF 00 02 05 7D 5D 50 02 CE 00 CE 7F FA 56 7E", 1, 0x7D),
    ],
)
def test_frames_of_an_emulated_base_station(frame, slot, group):
    frame = bytes.fromhex(frame)
    [(found, readings, _)] = TinyOsDecoder([1, 2, 3], group, 0x50).feed(frame)
    assert found == slot
    assert np.delete(CC2420.decode(readings), slot).tolist() == [-95, -95]
    assert tinyos.encode(slot + 1, slot, [-95] * 3, group=group) == frame


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ("7E 45 00 FF FF 00 01 04 00 63 03 AD 00 00 1B DB 7E", "other_length"),
        ("7E 45 00 FF FF 00 01 04 00 63 03 AD 00 01 1B DB 7E", "bad_crc"),
        ("7E 42 7D 5E 00 00 7D 5D 04 01 00 96 00 1C 32 7E", "tinyos1_frames"),
        ("7E 40 00 CC 0D 7E", "tinyos1_frames"),
        (tinyos.encode(9, 0, [-50] * 6).hex(), "unknown_node"),
        (tinyos.encode(1, 0, [-50] * 6, end_byte=1).hex(), "bad_end_byte"),
    ],
)
def test_what_is_not_our_packet_is_counted_by_cause(frame, cause):
    assert decode("tinyos", [bytes.fromhex(frame)]) == ([], {cause: 1})


def test_a_ring_of_another_size_is_named():
    decoder = TinyOsDecoder(IDS)
    decoder.feed(b"".join(packets_of("tinyos", heard_dbm(8))))
    assert decoder.other_networks == {Network(payload_bytes=10, group=0x22, message_type=0x50): 8}


@every_format
@given(noise=st.binary(max_size=80), at=st.integers(0, 200), cut=st.integers(0, 30), seed=st.integers(0, 99))
def test_chunking_changes_nothing(format, noise, at, cut, seed):
    clean = b"".join(stream(format))
    data = clean[:at] + noise + clean[at + cut :]
    whole = decode(format, [data])
    assert len(whole[0]) >= 22
    assert decode(format, pieces(data, seed)) == whole
    assert decode(format, pieces(data, seed, longest=1)) == whole


def test_both_multispin_packets_give_the_same_readings_and_channel():
    long, short = stream("multispin"), stream("short multispin")
    assert (len(long[0]), len(short[0])) == (2 * 6 + 6, 6 + 7)
    assert decode("multispin", short) == decode("multispin", long)
    assert decode("multispin", [b"".join(short + long)])[0] == 2 * decode("multispin", long)[0]


@every_format
def test_a_lost_byte_costs_one_packet(format):
    packets = stream(format)
    clean, _ = decode(format, packets)
    for at in range(3, len(packets[10]) - 1):
        found, counts = decode(
            format, [*packets[:10], packets[10][:at], packets[10][at + 1 :], *packets[11:]]
        )
        assert found == clean[:10] + clean[11:]
        assert counts


@pytest.mark.parametrize("start", range(1, 8))
def test_readings_that_look_like_framing_do_not_confuse_bare_packets(start):
    rng = np.random.default_rng(start)
    readings = rng.choice([0x00, 0x7F, 1, 2], (60, 6)).astype(np.uint8)
    readings[np.arange(60), np.arange(60) % 6] = 0
    data = b"".join(bytes([n % 6 + 1, *row, 0x7F]) for n, row in enumerate(readings))
    assert [found for _, found, _ in decode("bare", [data[start:]])[0]] == list(map(bytes, readings[1:]))


@every_format
def test_endless_noise_is_not_kept(format):
    decoder = DECODERS[format](IDS)
    for _ in range(50):
        assert decoder.feed(b"\x01" * 10_000) == []
    assert max(len(value) for value in vars(decoder).values() if isinstance(value, bytes)) < 1000
    assert len(decoder.feed(b"".join(stream(format)))) == 30


@pytest.mark.parametrize(
    ("encoding", "byte", "dbm"),
    [
        (RssEncoding("cc2420"), 0x00, -45),
        (RssEncoding("cc2420"), 0x7F, np.nan),
        (RssEncoding("cc2420"), 0x80, np.nan),
        (RssEncoding("cc2420", not_heard=0), 0x00, np.nan),
        (RssEncoding("cc2420", not_heard=-1), 0xFF, np.nan),
        (RssEncoding("dbm"), 0xC4, -60),
        (RssEncoding("dbm"), 0x00, np.nan),
        (RssEncoding("magnitude"), 60, -60),
        (RssEncoding("readrssi"), 0x7F, -45),
        (RssEncoding("readrssi"), 0x00, np.nan),
    ],
)
def test_rss_encodings(encoding, byte, dbm):
    np.testing.assert_equal(encoding.decode(bytes([byte])), [dbm])
    np.testing.assert_equal(encoding.decode(encoding.encode([dbm])), [dbm])
