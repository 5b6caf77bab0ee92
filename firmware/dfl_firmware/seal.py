"""A packet's tag: AES CBC-MAC, since MicroPython's hashes allocate at each use.

CBC-MAC is sound only for messages of one length. Each ring's key is derived from its size, so that holds.
"""

import cryptolib

from wire import TAG_BYTES

ECB, BLOCK_BYTES = 1, 16


class Seal:
    def __init__(self, key: bytes, message_bytes: int) -> None:
        self._cipher = cryptolib.aes(key, ECB)
        self._size = message_bytes
        self._block = bytearray(BLOCK_BYTES)

    def sign(self, packet: bytearray) -> None:
        tag = self._tag(packet)
        for index in range(TAG_BYTES):
            packet[self._size + index] = tag[index]

    def is_signed(self, packet: bytearray) -> bool:
        tag, size, difference = self._tag(packet), self._size, 0
        for index in range(TAG_BYTES):
            difference |= tag[index] ^ packet[size + index]
        return difference == 0

    def _tag(self, packet: bytearray) -> bytearray:
        block, size, start = self._block, self._size, 0
        while start < size:
            for index in range(BLOCK_BYTES):
                chained = block[index] if start else 0
                block[index] = chained ^ packet[start + index] if start + index < size else chained
            self._cipher.encrypt(block, block)
            start += BLOCK_BYTES
        return block
