"""What goes wrong between a ring and the host: each takes timed bytes, or gives them."""

import heapq
import math
import struct
from collections.abc import Iterable, Iterator

import numpy as np

from dfl_daemon.simulation.scenario import SERIAL_BYTES_S
from dfl_daemon.simulation.wire import Chunk
from dfl_drivers.packets import tinyos

QUEUE_PACKETS = 12  # in TinyOS's BaseStation


def misread(data: bytes, sent_baud: int, read_baud: int) -> bytes:
    """What a UART at one rate makes of bytes sent back to back at another, in 8N1."""
    bits = np.unpackbits(np.frombuffer(data, np.uint8)[:, None], axis=1, bitorder="little")
    line = np.pad(bits, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1))).ravel()
    starts = np.flatnonzero(np.diff(line.astype(int), prepend=1) < 0).tolist()
    bit, free, read = sent_baud / read_baud, 0.0, bytearray()
    for start in starts:
        if start >= free:
            samples = np.minimum(start + (np.arange(8) + 1.5) * bit, len(line) - 1).astype(int)
            read += np.packbits(line[samples], bitorder="little").tobytes()
            free = start + 9.5 * bit
    return bytes(read)


def through_queue(packets: Iterable[Chunk]) -> Iterator[Chunk]:
    """A gateway at 57600 baud, which drops what its queue cannot hold. A short `slot_s` overruns it."""
    free_s = -math.inf
    for packet in packets:
        takes_s = len(packet.data) / SERIAL_BYTES_S
        if free_s - packet.t_s < QUEUE_PACKETS * takes_s:
            free_s = max(free_s, packet.t_s) + takes_s
            yield packet._replace(t_s=free_s)


def as_tinyos_1(bare_packets: Iterable[Chunk]) -> Iterator[Chunk]:
    for packet in bare_packets:
        header = struct.pack("<BHBBB", 0x42, 0x007E, tinyos.MESSAGE_TYPE, 0x7D, len(packet.data))
        yield packet._replace(data=tinyos.frame(header + packet.data))


def together(*rings: Iterable[Chunk]) -> Iterator[Chunk]:
    """Several rings within reach of one gateway."""
    return heapq.merge(*rings, key=lambda packet: packet.t_s)
