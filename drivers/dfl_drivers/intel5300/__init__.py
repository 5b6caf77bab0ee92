"""Logs of the Linux 802.11n CSI Tool for the Intel 5300: bytes, records, then rounds."""

from dfl_drivers.csi.radio import Radio
from dfl_drivers.intel5300.encoding import encode, encode_frame
from dfl_drivers.intel5300.intervals import CardIntervals
from dfl_drivers.intel5300.privacy import take_note
from dfl_drivers.intel5300.records import RecordDecoder, Records

__all__ = ["RADIO", "RecordDecoder", "Records", "encode", "encode_frame"]

RADIO = Radio(
    decoder=RecordDecoder,
    intervals=CardIntervals,
    lag_s=2.5,  # log_to_file writes 4 KiB at a time, which takes 2 s to fill at ten small records a second
    no_records="is it a log of the Intel 5300 CSI Tool?",
    no_sender="check their address, payload_bytes and first_byte, "
    "and that it was logged with connector_log=0x5",
    no_shared_frames="log with connector_log=0x5",
    take_note=take_note,
)
