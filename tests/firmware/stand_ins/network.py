"""Stands in for MicroPython's module."""

import air


class WLAN:
    IF_STA = PM_NONE = 0

    def __init__(self, interface):
        self._chip, self._is_active = air.chip, False

    def active(self, flag):
        self._is_active = flag

    def config(self, *, channel=None, pm=None, txpower=None):
        if not self._is_active:
            raise OSError("Wifi Not Started")
        if channel:
            self._chip.spend(air.RETUNE_US)
            self._chip.channel, self._chip.tuned_us = channel, self._chip.now_us
