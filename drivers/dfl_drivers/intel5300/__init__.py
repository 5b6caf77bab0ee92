"""Logs of the Linux 802.11n CSI Tool for the Intel 5300: bytes, records, then rounds."""

from dfl_drivers.intel5300.encoding import encode, encode_frame
from dfl_drivers.intel5300.records import RecordDecoder, Records

__all__ = ["RecordDecoder", "Records", "encode", "encode_frame"]
