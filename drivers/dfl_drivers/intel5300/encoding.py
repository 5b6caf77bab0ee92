"""Writes records as the CSI Tool does, for the simulator and for tests."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from dfl_drivers.csi.senders import address_number
from dfl_drivers.intel5300.framing import CSI_CODE, FRAME_CODE, HEADER
from dfl_drivers.intel5300.records import entry_bits

# In monitor mode the card measures only frames to and from this address, so all senders share it.
INJECTION_ADDRESS = "00:16:ea:12:34:56"

HIGH_THROUGHPUT = 0x100
_DATA_FRAME = b"\x08\x00\x00\x00"
_BROADCAST = b"\xff" * 6


def encode_record(code: int, body: bytes) -> bytes:
    return (len(body) + 1).to_bytes(2) + bytes([code]) + body


def encode_frame(address: str, sequence: int = 0, payload: bytes = b"") -> bytes:
    """The record of a received 802.11 frame. It names the sender of the CSI record that follows."""
    sender = address_number(address).to_bytes(6)
    frame = (
        _DATA_FRAME
        + (sender if address == INJECTION_ADDRESS else _BROADCAST)
        + sender
        + _BROADCAST
        + (sequence % 4096 << 4).to_bytes(2, "little")
        + payload
    )
    return encode_record(FRAME_CODE, frame + zlib.crc32(frame).to_bytes(4, "little"))


def encode(
    csi: ArrayLike,
    timestamp_us: int,
    *,
    count: int = 0,
    rssi_db: Sequence[int] = (40, 40, 40),
    agc_db: int = 40,
    noise_dbm: int = -127,
    antennas: Sequence[int] = (0, 1, 2),
    rate: int | None = None,
) -> bytes:
    """One CSI record. `csi` is complex [chain, stream, 30], and is rounded to the card's 8 bits.

    `antennas` gives each chain's antenna (0 is A). `rssi_db` is by antenna, and an antenna's power
    in dBm is its `rssi_db` - 44 - `agc_db`. The default rate is the slowest for that many streams.
    """
    values = np.asarray(csi, dtype=complex)
    chains, streams, _ = values.shape
    iq = np.stack([values.real, values.imag], axis=-1).round().clip(-128, 127).astype(np.int8)
    matrix_bytes = 60 * chains * streams + 12
    bits = np.zeros(8 * matrix_bytes, np.uint8)
    places = entry_bits(chains, streams)[..., None] + np.arange(16)
    bits[places] = np.unpackbits(iq.view(np.uint8), axis=-1, bitorder="little")
    fields = {
        "length": matrix_bytes + 21,
        "code": CSI_CODE,
        "timestamp_us": timestamp_us % 2**32,
        "count": count % 2**16,
        "chains": chains,
        "streams": streams,
        "rssi_db": [rssi_db[antenna] if antenna in antennas[:chains] else 0 for antenna in range(3)],
        "noise_dbm": noise_dbm,
        "agc_db": agc_db,
        "antenna_sel": sum(antenna << 2 * chain for chain, antenna in enumerate(antennas)),
        "matrix_bytes": matrix_bytes,
        "rate": HIGH_THROUGHPUT | 8 * (streams - 1) if rate is None else rate,
    }
    header = np.zeros((), HEADER)
    for name, value in fields.items():
        header[name] = value
    return header.tobytes() + np.packbits(bits, bitorder="little").tobytes()
