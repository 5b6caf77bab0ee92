"""The layout of the packets on the air, and of the frames on the serial line.

The daemon imports this module too. firmware_notes/esp32.md has the same as tables.
Numbers are little-endian, and stay below 2**30, past which an ESP32 would allocate them.
"""

MAGIC = 0xDF
TURN, CALL = 1, 2  # a member's packet, and that of a board which seeks its ring
NOT_HEARD = 0x7F

# Where a packet's fields start. A call is the first part alone.
KIND, NODE, KEY_ID, PLAN_ID, BOARD, CALL_BYTES = 1, 2, 3, 5, 7, 9
SLOT, AGE, EPOCH, PASS, READINGS = 9, 10, 11, 15, 19
TAG_BYTES = 8

# A frame is SYNC, its kind, the length of its body, the body, and a CRC of all but SYNC.
SYNC = b"\xdf\xf1"  # not ASCII, so boot text never holds it
BODY, CRC_BYTES = 4, 2
REPORT, STATUS, STRANGER = 1, 2, 3
REPORT_READINGS = 6  # after the roster's id (2), the board (2), the slot and the channel
BAUD = 115200


def put(buffer: bytearray, at: int, size: int, value: int) -> None:
    for index in range(at, at + size):
        buffer[index] = value & 0xFF
        value >>= 8


def get16(buffer: bytearray, at: int) -> int:
    return buffer[at] | buffer[at + 1] << 8


def get32(buffer: bytearray, at: int) -> int:
    return buffer[at] | buffer[at + 1] << 8 | buffer[at + 2] << 16 | buffer[at + 3] << 24


def copy(target: bytearray, at: int, source: bytearray, start: int, size: int) -> None:
    """A slice would allocate."""
    for index in range(size):
        target[at + index] = source[start + index]


def new_frame(kind: int, body: bytes) -> bytearray:
    frame = bytearray(SYNC + bytes((kind, len(body))) + body + bytes(CRC_BYTES))
    finish_frame(frame)
    return frame


def finish_frame(frame: bytearray) -> None:
    """Writes the CRC-16/CCITT-FALSE, for which MicroPython has no function."""
    crc, end = 0xFFFF, len(frame) - CRC_BYTES
    for index in range(2, end):
        top = crc >> 8 ^ frame[index]
        top ^= top >> 4
        crc = (crc << 8 ^ top << 12 ^ top << 5 ^ top) & 0xFFFF
    put(frame, end, CRC_BYTES, crc)
