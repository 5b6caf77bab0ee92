"""Unpacks CSI records, many at a time."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dfl_drivers.csi.senders import NO_SENDER
from dfl_drivers.intel5300.framing import (
    HEADER,
    NO_FRAME,
    PREFIX_BYTES,
    Framed,
    Framer,
    Places,
    gather,
    headers_at,
)

ANTENNAS, SUBCARRIERS = 3, 30
SENDER_AT, PAYLOAD_AT = PREFIX_BYTES + 10, PREFIX_BYTES + 24  # in a frame's record
CHECK_BYTES = 4
# All that is ever read of a frame. Its CRC is the same at every receiver.
FRAME = np.dtype([("address", "i8"), ("payload_bytes", "i4"), ("first_byte", "i2"), ("check", "u4")])
_RSSI_TO_DBM = -44

_ANTENNA_OF_CHAIN = np.arange(256)[:, None] >> np.array([0, 2, 4]) & 3  # [antenna_sel, chain]


def _antennas_used(chains: int) -> NDArray[np.bool_]:
    """[antenna_sel, antenna], with none used where the chains do not name that many real antennas."""
    used = (_ANTENNA_OF_CHAIN[:, :chains, None] == np.arange(ANTENNAS)).any(axis=1)
    return np.asarray(used & (np.sum(used, axis=1, keepdims=True) == chains))


_ANTENNAS_USED = np.array([_antennas_used(chains) for chains in range(ANTENNAS + 1)])


@dataclass(frozen=True, eq=False)
class Records:
    headers: NDArray[np.void]  # with the fields of `framing.HEADER`
    antennas: NDArray[np.bool_]  # [record, antenna]: which of A, B and C were used
    iq: NDArray[np.int8]  # [record, antenna, stream, subcarrier, (real, imaginary)], 0 where absent
    frames: NDArray[np.void]  # with the fields of `FRAME`; the address is NO_SENDER where none was logged

    @property
    def stamps_us(self) -> NDArray[np.uint32]:
        return self.headers["timestamp_us"]

    def __len__(self) -> int:
        return len(self.headers)

    def __getitem__(self, which: NDArray[np.bool_]) -> Self:
        return self if which.all() else type(self)(*(values[which] for values in vars(self).values()))

    def csi(self) -> NDArray[np.complex64]:
        """[record, antenna, stream, subcarrier], as the card gave it."""
        return self.iq.astype(np.float32).view(np.complex64)[..., 0]

    def rss_dbm(self) -> NDArray[np.float64]:
        """The power received on all antennas together, or NaN if the card gave none."""
        rssi_db = self.headers["rssi_db"]
        power = np.where(rssi_db > 0, 10 ** (rssi_db / 10), 0).sum(axis=1)
        level_dbm: NDArray[np.float64] = 10 * np.log10(np.where(power > 0, power, np.nan))
        level_dbm -= self.headers["agc_db"]
        return level_dbm + _RSSI_TO_DBM


class RecordDecoder:
    """Bytes in, records out. Damage costs only the records that it touches, and is counted."""

    def __init__(self, counts: Counter[str] | None = None) -> None:
        self.counts: Counter[str] = Counter() if counts is None else counts
        self._framer = Framer(self.counts)

    def feed(self, data: bytes, *, final: bool = False, eager: bool = False) -> Records:
        """`final`: the log ends here. `eager`: trust a record that ends just where the data does."""
        return unpack(self._framer.feed(data, final=final, eager=eager), self.counts)


def unpack(framed: Framed, counts: Counter[str]) -> Records:
    headers = headers_at(framed.buffer, framed.starts)
    chains, streams = headers["chains"], headers["streams"]
    antennas = _ANTENNAS_USED[chains, headers["antenna_sel"]]
    sound = antennas[:, 0] | antennas[:, 1] | antennas[:, 2]
    counts["bad_antennas"] += len(sound) - int(np.count_nonzero(sound))
    entries = np.zeros((len(headers), ANTENNAS, streams.max(initial=1), SUBCARRIERS), "<u2")
    shapes = (4 * chains + streams) * sound
    for shape in (np.flatnonzero(np.bincount(shapes)[1:]) + 1).tolist():
        rows = np.flatnonzero(shapes == shape)
        values, zeroed = _unpack_matrices(framed.buffer, framed.starts[rows], *divmod(shape, 4))
        antenna_of_chain = _ANTENNA_OF_CHAIN[headers["antenna_sel"][rows], : values.shape[1]]
        entries[rows[:, None], antenna_of_chain, : values.shape[2]] = values
        sound[rows[zeroed]] = False
        counts["zeroed_records"] += int(np.count_nonzero(zeroed))
    iq = entries[..., None].view(np.int8)
    return Records(headers, antennas, iq, read_frames(framed))[sound]


def _unpack_matrices(
    buffer: bytes, starts: Places, chains: int, streams: int
) -> tuple[NDArray[np.uint16], NDArray[np.bool_]]:
    """[record, chain, stream, subcarrier] entries of 16 bits, and which records hold a run of zeros."""
    word_of_entry, shift_of_word, carry_of_word = _bit_layout(chains, streams)
    # Each 16-bit word holds the start of one entry at most, so all can be shifted into place at once.
    words = gather(buffer, starts + HEADER.itemsize, 2 * len(shift_of_word)).view("<u2")
    # Eight zero bytes would be four empty entries in a row, which no received signal gives.
    zeros = words[:, len(shift_of_word) % 4 :].view(np.uint64) == 0
    zeroed = np.asarray(zeros.any(axis=1)) if zeros.any() else np.zeros(len(words), bool)
    carried = words << carry_of_word
    words >>= shift_of_word
    words.ravel()[:-1] |= carried.ravel()[1:]
    return words.take(word_of_entry, axis=1, mode="wrap"), zeroed


def entry_bits(chains: int, streams: int) -> Places:
    """[chain, stream, subcarrier]: where each entry starts. Each subcarrier has 3 spare bits first."""
    chain, stream, subcarrier = np.indices((chains, streams, SUBCARRIERS))
    bits: Places = 3 + subcarrier * (3 + 16 * chains * streams) + 16 * (chain * streams + stream)
    return bits


@cache
def _bit_layout(chains: int, streams: int) -> tuple[Places, NDArray[np.uint16], NDArray[np.uint16]]:
    """Each entry's word; each word's shift down; and its shift up, to complete the word before."""
    word_of_entry, shift = np.divmod(entry_bits(chains, streams), 16)
    shift_of_word = np.zeros(SUBCARRIERS * chains * streams + 6, np.uint16)
    shift_of_word[word_of_entry] = shift
    return word_of_entry, shift_of_word, np.roll(16 - shift_of_word, 1).astype(np.uint16)


def read_frames(framed: Framed) -> NDArray[np.void]:
    frames = np.zeros(len(framed.starts), FRAME)
    frames["address"] = NO_SENDER
    named = (framed.frames != NO_FRAME) & (framed.starts - framed.frames >= SENDER_AT + 6)
    if named.any():
        log, starts, checks = framed.buffer, framed.frames[named], framed.starts[named] - CHECK_BYTES
        frames["address"][named] = gather(log, starts + SENDER_AT - 2, 8).view(">i8").ravel() & (1 << 48) - 1
        frames["check"][named] = gather(log, checks, CHECK_BYTES).view("<u4").ravel()
        frames["payload_bytes"][named] = sizes = checks - starts - PAYLOAD_AT
        first_bytes = np.frombuffer(log, np.uint8)[starts + PAYLOAD_AT].astype(np.int16)
        frames["first_byte"][named] = np.where(sizes > 0, first_bytes, -1)
    return frames
