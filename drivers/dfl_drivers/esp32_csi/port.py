"""A receiver's serial port, cut down to what may be recorded.

A board's boot text can hold the Wi-Fi password, and its lines the addresses of other people's devices.
"""

import hashlib
import re
import secrets
import time
from collections.abc import Collection
from contextlib import closing

from dfl_drivers.esp32_csi.lines import MARK, MAX_LINE_BYTES
from dfl_drivers.ports.inputs import Reads
from dfl_drivers.ports.serial_port import read_port

GATHER_S = 0.15  # lines are much cheaper to decode many at a time
UNREAD_BYTES = 3072  # of the 4,096 that Linux holds for a port before it stops the flow
BITS_A_BYTE = 10

_ADDRESS = re.compile(rb",((?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}),")


class LineStripper:
    """Empties each line that has no record, and gives each sender that is not named a made-up address."""

    def __init__(self, addresses: Collection[str]) -> None:
        self._ours, self._key = {address.encode() for address in addresses}, secrets.token_bytes(16)
        self._rest = b""

    def feed(self, data: bytes) -> bytes:
        *lines, self._rest = (self._rest + data).replace(b"\r", b"\n").split(b"\n")
        if len(self._rest) > MAX_LINE_BYTES:
            lines, self._rest = [*lines, b""], b""
        return b"".join(self._strip(line) + b"\n" for line in lines)

    def _strip(self, line: bytes) -> bytes:
        records = line.split(MARK)[1:]
        return b"".join(MARK + _ADDRESS.sub(self._disguise, record, count=1) for record in records)

    def _disguise(self, match: re.Match[bytes]) -> bytes:
        if (address := match[1].lower()) in self._ours:
            return match[0]
        return b",%s," % hashlib.blake2s(address, digest_size=6, key=self._key).digest().hex(":").encode()


def read_lines(port: str, baud: int, addresses: Collection[str]) -> Reads:
    stripper, gathered, given_s = LineStripper(addresses), b"", time.monotonic()
    with closing(read_port(port, baud)) as reads:
        for data in reads:
            if data is None:
                yield None
                continue
            gathered += data
            if time.monotonic() - given_s >= GATHER_S:
                yield stripper.feed(gathered)
                gathered, given_s = b"", time.monotonic()
            if 0 < len(data) <= UNREAD_BYTES:
                time.sleep(min(BITS_A_BYTE * UNREAD_BYTES / baud, GATHER_S))
