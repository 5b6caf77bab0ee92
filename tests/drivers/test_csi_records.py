from collections import Counter

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from dfl_drivers.csi.clock import CardClock
from dfl_drivers.csi.senders import address_number
from dfl_drivers.intel5300 import RecordDecoder, encode, encode_frame
from dfl_drivers.intel5300.encoding import encode_record
from tests.support.csi import OURS, channel, csi_records
from tests.support.rings import pieces

RECORDS = csi_records(12)
FRAMED = [encode_frame(OURS, n, b"payload" * 9) + record for n, record in enumerate(RECORDS)]


def decode(data):
    return RecordDecoder().feed(data, final=True)


def survivors(chunks):
    decoder = RecordDecoder()
    batches = [*map(decoder.feed, chunks), decoder.feed(b"", final=True)]
    return [
        (count, sender, csi.tobytes())
        for batch in batches
        for count, sender, csi in zip(
            batch.headers["count"].tolist(), batch.frames["address"], batch.iq, strict=True
        )
    ], +decoder.counts


@pytest.mark.parametrize("name", ["example", "log.all_csi.6.7.6"])
def test_matches_matlab(data, name):
    records = decode((data / "csi-files" / f"{name}.dat").read_bytes())
    matlab = scipy.io.loadmat(data / "csi-files" / f"{name}.mat", simplify_cells=True)
    fields = {"timestamp_us": "timestamp_low", "count": "bfee_count", "noise_dbm": "noise", "rate": "rate"}
    for header, csi, theirs in zip(records.headers, records.csi(), matlab["csi"], strict=True):
        assert [header[ours] for ours in fields] == [theirs[field] for field in fields.values()]
        streams = theirs["Ntx"]
        np.testing.assert_equal(csi[:, :streams].swapaxes(0, 1), theirs["csi"].reshape(streams, 3, 30))


def test_matches_csiread(data):
    csiread = pytest.importorskip("csiread")
    paths = sorted(data.glob("csi-*/*.dat"))
    assert paths
    for path in paths:
        decoder = RecordDecoder()
        records = decoder.feed(path.read_bytes(), final=True)
        theirs = csiread.Intel(str(path), 3, records.iq.shape[2], if_report=False)
        theirs.read()
        np.testing.assert_array_equal(records.csi(), theirs.csi.transpose(0, 2, 3, 1))
        np.testing.assert_array_equal(records.headers["timestamp_us"], theirs.timestamp_low)
        np.testing.assert_allclose(records.rss_dbm(), theirs.get_total_rss())
        assert not +decoder.counts


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3), st.permutations([0, 1, 2])), min_size=1))
def test_shapes_and_antennas_may_change_with_every_record(layouts):
    sent = [channel(n, chains, streams) for n, (chains, streams, _) in enumerate(layouts)]
    records = decode(
        b"".join(encode(csi, 0, antennas=order) for csi, (*_, order) in zip(sent, layouts, strict=True))
    )
    for csi, used, expected, (chains, streams, order) in zip(
        records.csi(), records.antennas, sent, layouts, strict=True
    ):
        np.testing.assert_equal(csi[order[:chains], :streams], expected)
        assert np.flatnonzero(used).tolist() == sorted(order[:chains])


def test_other_records_of_any_size_are_skipped():
    others = [encode_record(0xC1, b"x"), encode_record(0xD0, bytes(65_534)), encode_record(0x33, b"")]
    log_in_a_frame = encode_frame(OURS, payload=b"".join(csi_records(3, channel(5))))
    data = b"".join([*others, RECORDS[0], *others, RECORDS[1], log_in_a_frame, RECORDS[2], *others])
    for chunks in ([data], pieces(data, 0, 3000)):
        found, counts = survivors(chunks)
        assert [count for count, *_ in found] == [0, 1, 2]
        assert (found[2][1], counts) == (address_number(OURS), {})


@pytest.mark.parametrize("log", [RECORDS, FRAMED], ids=["plain", "framed"])
def test_a_lost_byte_costs_one_record(log):
    clean, _ = survivors(log)
    for at in range(1, 216):
        found, counts = survivors(
            [b"".join([*log[:5], log[5][:-at], log[5][len(log[5]) - at + 1 :], *log[6:]])]
        )
        assert found == clean[:5] + clean[6:], at
        assert counts == {"damaged_records": 1}


@pytest.mark.parametrize(
    ("at", "length", "lost"), [(1100, 40, [5]), (1200, 300, [5, 6]), (1075, 215, [5]), (1075, 500, [5, 6, 7])]
)
def test_a_run_of_zeros_costs_the_records_that_it_touches(at, length, lost):
    data = bytearray(b"".join(RECORDS))
    data[at : at + length] = bytes(length)
    found, counts = survivors([bytes(data)])
    assert found == [record for record in survivors(RECORDS)[0] if record[0] not in lost]
    assert counts


def test_a_log_may_start_and_end_within_a_record():
    found, counts = survivors([b"".join(RECORDS)[100:-50]])
    assert (found, counts) == (survivors(RECORDS)[0][1:-1], {"damaged_records": 1, "cut_short": 1})


def test_impossible_antennas_and_empty_matrices_are_dropped():
    bad = [encode(channel(), 0, antennas=(0, 0, 1)), encode(channel(), 0, antennas=(0, 3, 1))]
    assert survivors([*bad, encode(0 * channel(), 0)]) == ([], {"bad_antennas": 2, "zeroed_records": 1})


@given(st.sampled_from([RECORDS, FRAMED]), st.binary(max_size=60), st.integers(0, 1500), st.integers(0, 300))
def test_chunking_changes_nothing(log, noise, at, cut):
    clean = b"".join(log)
    data = clean[:at] + noise + clean[at + cut :]
    whole = survivors([data])
    assert len(whole[0]) >= 8
    assert survivors(pieces(data, at, 200)) == whole


def test_a_record_that_runs_into_the_next_frame_is_dropped_however_it_arrives():
    data = FRAMED[0] + FRAMED[1][:-40] + encode_frame(OURS, payload=bytes(90)) + RECORDS[2]
    for chunks in ([data], pieces(data, 0, longest=1)):
        assert [count for count, *_ in survivors(chunks)[0]] == [0, 2]


@pytest.mark.parametrize(
    ("stamps_ms", "expected_ms"),
    [
        ([-20, -10, 0, 10], [0, 10, 20, 30]),  # wraps
        ([4, 4, 4, 4], [0, 0, 10, 20]),  # stands still
        ([9000, 9010, 20, 30, 9020], [0, 10, 10, 10, 20]),  # two stale records
        ([10, 20, 900_000, 30], [0, 10, 10, 20]),  # one wild stamp
        ([9000, 9010, 0, 10, 20, 30, 40, 50], [0, 10, 10, 10, 10, 10, 10, 20]),  # the card was reset
        ([0, *range(60_000, 60_060, 10)], [0, 0, 0, 0, 0, 60_040, 60_050]),  # a real gap
    ],
)
@pytest.mark.parametrize("batch", [1, 2, 100])
def test_card_clock(stamps_ms, expected_ms, batch):
    clock, stamps_us = CardClock(Counter()), (np.array(stamps_ms) * 1000).astype(np.uint32)
    times_s = [clock.times_s(stamps_us[at : at + batch]) for at in range(0, len(stamps_us), batch)]
    np.testing.assert_allclose(np.concatenate(times_s) * 1000, expected_ms)
