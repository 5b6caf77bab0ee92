from hypothesis import given
from hypothesis import strategies as st

from dfl_drivers.packets.esp32_ring import Esp32RingDecoder, Status, maybe_error, maybe_status, roster_id
from dfl_firmware import wire

IDS = (4, 9, 200)
BOOT_TEXT = b"ets Jul 29 2019 12:21:46\r\n\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\xfe\xdf"
packets = st.tuples(st.integers(0, 2), st.binary(min_size=3, max_size=3), st.integers(1, 11))
noise = st.lists(st.sampled_from([wire.SYNC, b"\xdf", b"\x01", b"\x09", b"\xff", BOOT_TEXT])).map(b"".join)


def report(slot, readings, channel, board=1, ids=IDS):
    head = roster_id(ids).to_bytes(2, "little") + bytes([board, 0, slot, channel])
    return bytes(wire.new_frame(wire.REPORT, head + readings))


def test_the_frame_in_the_notes():
    frame = bytes.fromhex("DF F1 01 09 AD AD 34 12 01 06 C4 7F BF 9B 8F")
    assert Esp32RingDecoder((1, 2, 3)).feed(frame) == [(1, b"\xc4\x7f\xbf", 6)]


@given(st.lists(st.tuples(noise, packets)), st.integers(1, 40))
def test_no_noise_or_chunking_costs_a_frame(items, size):
    data = b"".join(before + report(*packet) for before, packet in items) + bytes(50)
    decoder = Esp32RingDecoder(IDS)
    found = [packet for at in range(0, len(data), size) for packet in decoder.feed(data[at : at + size])]
    assert found == [packet for _, packet in items]
    assert decoder.counts["noise_bytes"] == sum(len(before) for before, _ in items) + 50


@given(packets, st.integers(0, 14), st.integers(1, 255))
def test_a_changed_byte_costs_only_its_frame(packet, at, change):
    damaged = bytearray(report(*packet))
    damaged[at] ^= change
    assert Esp32RingDecoder(IDS).feed(bytes(damaged) + report(*packet) * 4) == [packet] * 4


@given(st.integers(0, 4), st.binary(max_size=60))
def test_a_sound_frame_with_any_content_is_no_report(kind, body):
    assert Esp32RingDecoder(IDS).feed(bytes(wire.new_frame(kind, body))) == []


def test_reports_for_another_order_of_nodes_are_refused():
    decoder = Esp32RingDecoder(IDS)
    assert decoder.feed(report(0, b"abc", 1, ids=(9, 4, 200))) == [] and decoder.counts["other_nodes"] == 1


def test_a_replaced_board_is_used_after_a_while():
    decoder = Esp32RingDecoder(IDS)
    assert len(decoder.feed(report(0, b"abc", 1) + report(0, b"abc", 1, board=2) * 460)) == 11


def test_status_and_errors_among_boot_text():
    status = Status(True, 4, 0xBEEF, 0x1234, 5, bytes(IDS))
    assert maybe_status(BOOT_TEXT + wire.new_frame(wire.STATUS, status.encode())) == status
    text = b'Traceback (most recent call last):\r\n  File "main.py", line 1\r\nOSError: 2'
    assert (maybe_error(text), maybe_error(text + b"8\r\n")) == (None, "OSError: 28")
