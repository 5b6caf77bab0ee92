"""Runs many boards in one Linux MicroPython, by a virtual clock, with the heap locked.

Usage: micropython world.py SCRIPT.json. It prints what each board writes, and each start, as lines.
"""

import binascii
import json
import os
import random
import sys

import air
import espnow
import micropython

import board

BOOT_US = 300_000, 900_000  # from power to main.py; assumed
CLOCK_PERIOD_MS = 1 << 30
OTHER_DBM = -60  # of a board that has no place in the room


class Device(air.Chip):
    def __init__(self, number, folder, place, is_on, time_percent):
        super().__init__(number)
        self.folder, self.place, self.time_percent = folder, place, time_percent
        self.phase_us = random.randrange(1000)
        self.firmware = self.boot_us = None
        self.is_stuck = self.is_deaf = False
        self._line_free_us = 0
        if is_on:
            self.power(0, True)

    def power(self, now_us, is_on):
        self.firmware = self.watchdog_us = self.channel = None
        self.is_listening = self.is_stuck = False
        self.boot_us = now_us + random.randrange(*BOOT_US) if is_on else None
        # Each clock is up to 40 ppm off, and wraps within seconds.
        self._zero_us = now_us - self.phase_us + 1000 * random.randrange(8000)
        self._ppm = random.randrange(-40, 41)

    def ticks_ms(self, at_us):
        us = at_us - self._zero_us
        return (us + us * self._ppm // 1_000_000) // 1000 % CLOCK_PERIOD_MS

    def write(self, data):
        self._line_free_us = max(self._line_free_us, self.now_us) + len(data) * air.SERIAL_BYTE_US
        self.spend(air.HANDLE_US // 2)
        self.now_us = max(self.now_us, self._line_free_us - air.FIFO_BYTES * air.SERIAL_BYTE_US)
        air.allow_allocation()
        print(self.number, self._line_free_us, binascii.hexlify(data).decode())
        air.forbid_allocation()

    def run(self, now_us):
        air.chip, self.now_us = self, now_us
        if self.is_stuck:
            if self.watchdog_us and now_us - self.fed_us > self.watchdog_us:
                self.power(now_us, True)
        elif self.firmware:
            micropython.heap_lock()
            try:
                self.firmware.step()
            except air.Reset:
                self.power(now_us, True)
            else:
                micropython.heap_unlock()
        elif self.boot_us is not None and now_us >= self.boot_us:
            os.chdir(self.folder)
            print(self.number, now_us, "start")
            air.is_shared = False  # it may allocate while it starts
            self.firmware = board.Board(self)
            air.is_shared = True


class World:
    def __init__(self, script):
        self.script, self.loss, self.jammed, self.tape = script, 0, (), []
        self.devices = [Device(number, **given) for number, given in enumerate(script["boards"])]
        with open(script["levels"], "rb") as file:
            self._levels = file.read()  # -dBm by [step, channel, sender, receiver]; 0 if not heard

    def level_dbm(self, packet, receiver):
        script, place = self.script, packet.sender and packet.sender.place
        if None in (place, receiver.place) or place == receiver.place:
            return OTHER_DBM
        nodes, channels = script["nodes"], script["channels"]
        step = packet.end_us // script["step_us"]
        row = (step * len(channels) + channels.index(packet.channel)) * nodes + place
        return -self._levels[(row * nodes + receiver.place) % len(self._levels)]

    def land(self, packet):
        if packet.sender and self.script["tapes"]:
            self.tape.append(packet)
        if packet.is_garbled or packet.channel in self.jammed:
            return
        size = len(packet.data) + espnow.RECORD_BYTES
        for device in self.devices:
            is_tuned = device.channel == packet.channel and device.tuned_us <= packet.start_us
            if not is_tuned or device is packet.sender or device.is_deaf or device.room_bytes < size:
                continue
            if (level_dbm := self.level_dbm(packet, device)) and random.random() >= self.loss:
                device.room_bytes -= size
                device.inbox.append([packet.data, level_dbm, packet.end_us, device.ticks_ms(packet.end_us)])

    def happen(self, now_us, what, value):
        if what in ("loss", "jammed"):
            setattr(self, what, value)
        elif what in ("replay", "forge"):
            return self.play_tape(now_us, what == "forge", *value)
        else:
            for device in (self.devices[number] for number in value):
                if what in ("on", "off"):
                    device.power(now_us, what == "on")
                elif what == "tear":
                    device.inbox.append([None, 0, 0, 0])
                else:
                    setattr(device, "is_" + what, True)
        return []

    def play_tape(self, now_us, is_forged, from_s, to_s):
        """Sends recorded packets again, on every channel. Forged ones claim a much later pass."""
        from_us, copies = int(from_s * 1e6), []
        for packet in self.tape:
            if from_us <= packet.start_us < to_s * 1e6 and len(packet.data) > 18:
                data = packet.data[:17] + b"\x01" + packet.data[18:] if is_forged else packet.data
                copies.append((now_us + packet.start_us - from_us, data))
        return copies

    def run(self):
        events, copies = sorted(self.script["events"]), []
        in_order = sorted(self.devices, key=lambda device: device.phase_us)
        for tick_us in range(0, int(self.script["seconds"] * 1e6), 1000):
            while events and events[0][0] * 1e6 <= tick_us:
                copies += self.happen(tick_us, *events.pop(0)[1:])
            while copies and copies[0][0] <= tick_us:
                data = copies.pop(0)[1]
                for channel in self.script["channels"]:
                    air.transmit(None, channel, data, tick_us)
            for device in in_order:
                now_us = tick_us + device.phase_us
                while air.flying and air.flying[0].end_us <= now_us:
                    self.land(air.flying.pop(0))
                if device.now_us <= now_us:
                    device.run(now_us)


def sleep_us(us):
    air.chip.now_us += us


air.is_shared = True
board.ticks_ms, board.sleep_us = lambda: air.chip.ticks_ms(air.chip.now_us), sleep_us
with open(sys.argv[1]) as script_file:
    given = json.load(script_file)
random.seed(given["seed"])
World(given).run()
