"""The ring's edge: the radio, the clock, the serial line and the watchdog."""

import os
from time import sleep_us, ticks_ms

import espnow
import machine
import network

import ring
import wire
from settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

BROADCAST = b"\xff" * 6
WATCHDOG_MS = 3000
RECEIVE_BYTES = 4096  # over a pass of the largest ring
PACKETS_A_STEP = 8  # so that a flood cannot take our turn away
SETTLE_US = 200
GREETINGS = 40  # the rounds in which a node that has just started says who it is, for `dfl flash`


def now_ms() -> int:
    return ticks_ms() & ring.CLOCK_MASK  # type: ignore[operator]


def next_epoch() -> int:
    """Stored before it is used, so that no power cut makes the packets of an earlier run valid again."""
    with open("epoch") as file:
        epoch = int(file.read()) + 1
    with open("epoch.new", "w") as file:
        file.write(str(epoch))
    os.rename("epoch.new", "epoch")
    return epoch


class Board:
    def __init__(self, serial: "BinaryIO") -> None:
        self._watchdog = machine.WDT(timeout=WATCHDOG_MS)
        with open("settings.json") as file:
            self._settings = settings = Settings(file.read())
        self._serial = serial
        self._status = wire.new_frame(wire.STATUS, settings.status)
        self._report = wire.new_frame(wire.REPORT, bytes(wire.REPORT_READINGS + settings.nodes))
        wire.put(self._report, wire.BODY, 2, settings.roster_id)
        self._stranger = wire.new_frame(wire.STRANGER, bytes(wire.CALL_BYTES - wire.KIND))
        self._stranger_kind = 0  # of the one that waits for the next hop
        self._greetings = GREETINGS
        epoch = next_epoch() if settings.is_gateway else 0

        self._wlan = network.WLAN(network.WLAN.IF_STA)
        self._wlan.active(True)
        self._wlan.config(pm=network.WLAN.PM_NONE)
        self._wlan.config(txpower=settings.power_dbm)
        self._radio = espnow.ESPNow()
        self._radio.config(rxbuf=RECEIVE_BYTES)
        self._start_radio()
        self._packet = bytearray(espnow.MAX_DATA_LEN)
        self._received: list = [None, self._packet, 0, 0]  # type: ignore[type-arg]
        self._hop = -1

        address = machine.unique_id()
        self._ring = ring.Ring(settings, address[-2] << 8 | address[-1], epoch, now_ms())
        self._tune()

    def step(self) -> None:
        """Never waits: a wait for a packet can oversleep by a tick of the system, which is two turns."""
        self._watchdog.feed()
        for _ in range(PACKETS_A_STEP):
            if not self._radio.any():
                break
            self._take()
        action = self._ring.poll(now_ms())
        if action == ring.SEND:
            self._send(self._ring.packet)
            self._forward(self._ring.packet)
        self._tune()
        if action == ring.CALL:
            self._send(self._ring.call)
            self._serial.write(self._status)
        elif action == ring.HOP:
            self._use_the_pause()
        elif action == ring.RESTART:
            machine.reset()

    def _start_radio(self) -> None:
        self._radio.active(True)
        self._radio.add_peer(BROADCAST)

    def _send(self, packet: bytearray) -> None:
        self._radio.send(BROADCAST, packet, False)  # type: ignore[call-overload]

    def _take(self) -> None:
        packet, received = self._packet, self._received
        # The other core stores a packet in three writes, and a read between them ruins the buffer.
        sleep_us(SETTLE_US)
        try:
            size = self._radio.recvinto(received, 0)
        except ValueError:
            self._radio.active(False)
            self._start_radio()
            return
        verdict = self._ring.receive(packet, size, received[2], received[3] & ring.CLOCK_MASK)
        if verdict == ring.ACCEPTED:
            self._forward(packet)
        elif verdict == ring.STRANGE and self._stranger_kind != wire.CALL:  # calls are rare, so they go first
            self._stranger_kind = packet[wire.KIND]
            wire.copy(self._stranger, wire.BODY, packet, wire.KIND, wire.CALL_BYTES - wire.KIND)

    def _tune(self) -> None:
        if self._hop != self._ring.hop:
            self._hop = self._ring.hop
            self._wlan.config(channel=self._settings.channels[self._hop])

    def _forward(self, packet: bytearray) -> None:
        settings, report = self._settings, self._report
        if settings.is_gateway and packet[wire.SLOT] < settings.nodes:
            wire.copy(report, wire.BODY + 2, packet, wire.BOARD, 3)  # the slot follows the board
            report[wire.BODY + 5] = settings.channels[self._ring.hop]
            wire.copy(report, wire.BODY + wire.REPORT_READINGS, packet, wire.READINGS, settings.nodes)
            wire.finish_frame(report)
            self._serial.write(report)

    def _use_the_pause(self) -> None:
        """The line is idle during a hop. At most one stranger a pass cannot crowd out the reports."""
        is_gateway = self._settings.is_gateway
        if self._hop == 0 and (is_gateway or self._greetings):
            self._greetings = max(0, self._greetings - 1)
            self._serial.write(self._status)
        if is_gateway and self._stranger_kind:
            self._stranger_kind = 0
            wire.finish_frame(self._stranger)
            self._serial.write(self._stranger)
