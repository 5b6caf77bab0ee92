"""What the stand-ins share: the boards' hardware, and the air between them. Runs under MicroPython.

The durations are assumptions, not measurements.
"""

import random

import micropython

HANDLE_US = 1200  # for an ESP32 to check a packet, or to build one
RETUNE_US = 3000
TORN_US = 50  # for which a packet is only half in the receive buffer
BYTE_US, PREAMBLE_US, HEADER_BYTES = 8, 192, 43  # at 1 Mbit/s
COLLISION_SHARE = 0.2  # of the packets that find the channel busy; the rest wait for it
SERIAL_BYTE_US, FIFO_BYTES = 87, 128


class Chip:
    def __init__(self, number):
        self.number, self.now_us, self.time_percent = number, 0, 100
        self.channel = self.watchdog_us = None
        self.tuned_us = self.fed_us = self.room_bytes = 0
        self.is_listening = False
        self.inbox = []

    def spend(self, us):
        self.now_us += us * self.time_percent // 100


class Packet:
    def __init__(self, sender, channel, data, start_us):
        self.sender, self.channel, self.data, self.is_garbled = sender, channel, data, False
        self.start_us, self.end_us = start_us, start_us + PREAMBLE_US + BYTE_US * (HEADER_BYTES + len(data))


class Reset(BaseException):
    pass


chip = Chip(0)  # the one whose code is running
flying = []
is_shared = False  # or else one board runs alone, by the real clock


def transmit(sender, channel, data, at_us):
    start_us, is_garbled = at_us + 50 + 20 * random.getrandbits(4), False
    for other in flying:
        if other.channel == channel and other.end_us > start_us:
            if abs(other.start_us - start_us) < 400 and random.random() < COLLISION_SHARE:
                other.is_garbled = is_garbled = True
            else:
                start_us = other.end_us + 50 + 20 * random.getrandbits(4)
    flying.append(Packet(sender, channel, data, start_us))
    flying[-1].is_garbled = is_garbled
    flying.sort(key=lambda packet: packet.end_us)


def allow_allocation():
    """The firmware runs with the heap locked, but a stand-in may use it."""
    if is_shared:
        micropython.heap_unlock()


def forbid_allocation():
    if is_shared:
        micropython.heap_lock()
