"""Stands in for MicroPython's module, and refuses what that refuses."""

import air

MAX_DATA_LEN = 1470
RECORD_BYTES = 14  # that the receive buffer needs beside each packet
TORN = ValueError("ESPNow.recv(): buffer error")


class ESPNow:
    def __init__(self):
        self._chip, self._peer, self._rxbuf = air.chip, None, 526

    def config(self, *, rxbuf):
        self._rxbuf = rxbuf

    def active(self, flag):
        self._chip.is_listening, self._chip.room_bytes = flag, self._rxbuf
        air.allow_allocation()
        self._chip.inbox.clear()
        air.forbid_allocation()
        self._peer = None

    def add_peer(self, address):
        self._peer = address

    def any(self):
        return bool(self._chip.inbox)

    def recvinto(self, data, timeout_ms):
        chip = self._chip
        assert timeout_ms == 0 and len(data[1]) >= MAX_DATA_LEN
        if not chip.inbox:
            return 0
        message, rssi_dbm, at_us, at_ms = chip.inbox[0]
        if message is None or chip.now_us < at_us + air.TORN_US:
            chip.inbox[0][0] = None  # for good
            air.allow_allocation()
            print(chip.number, chip.now_us, "torn")
            air.forbid_allocation()
            raise TORN
        air.allow_allocation()
        chip.inbox.pop(0)
        size = len(message)
        data[1][:size] = message
        air.forbid_allocation()
        data[2], data[3] = rssi_dbm, at_ms
        chip.room_bytes += size + RECORD_BYTES
        chip.spend(air.HANDLE_US)
        return size

    def send(self, address, message, sync):
        chip = self._chip
        if not (chip.is_listening and address == self._peer):
            raise OSError("ESP_ERR_ESPNOW_NOT_FOUND")
        if air.is_shared:
            chip.spend(air.HANDLE_US)
            air.allow_allocation()
            air.transmit(chip, chip.channel, bytes(message), chip.now_us)
            air.forbid_allocation()
        return True
