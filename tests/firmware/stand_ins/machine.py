"""Stands in for MicroPython's module."""

import sys

import air

RESET_STATUS = 7


class WDT:
    def __init__(self, *, timeout):
        self._chip = air.chip
        self._chip.watchdog_us = 1000 * timeout
        self.feed()

    def feed(self):
        self._chip.fed_us = self._chip.now_us


def unique_id():
    return air.chip.number.to_bytes(6, "big")


def reset():
    if not air.is_shared:
        sys.exit(RESET_STATUS)
    air.allow_allocation()
    raise air.Reset
