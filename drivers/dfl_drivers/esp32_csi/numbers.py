"""Reads every whole number of a text at once. A loop over its lines would take several times as long."""

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.intp]

LEAD = b"\n" * 20  # a text starts with this, so that no look backwards leaves it
SHORT_DIGITS = 4


class Numbers:
    def __init__(self, text: NDArray[np.uint8]) -> None:
        figure = text - np.uint8(ord("0"))
        self.digit = digit = figure < 10
        self._minus = minus = text == ord("-")
        self.commas = text == ord(",")
        self.others = ~(digit | minus | self.commas | (text == ord(" ")))  # no list of numbers has these

        # Each byte gets the value of the number that ends on it.
        figure *= digit.view(np.uint8)
        pair = (figure[1:] + figure[:-1] * np.uint8(10)) * digit[1:].view(np.uint8)
        self._value = np.zeros(len(text), np.int16)
        size = self._value[4:]
        size[:] = pair[1:-2] * digit[3:-1].view(np.uint8)
        size *= 100
        size += pair[3:]
        negative, unbroken = np.zeros(len(size), bool), digit[4:]
        for back in range(1, SHORT_DIGITS + 1):
            negative |= unbroken & minus[4 - back : -back]
            unbroken = unbroken & digit[4 - back : -back]
        size *= 1 - 2 * negative.view(np.int8)
        self.long_at: Places = np.flatnonzero(unbroken) + 4  # within numbers that are not short
        self.ends: Places = np.flatnonzero(digit[:-1] > digit[1:])

    def short(self, ends: Places) -> NDArray[np.int16]:
        """The numbers of up to four digits whose last digits are at these places."""
        return np.asarray(self._value.take(ends))

    def long(self, ends: Places) -> tuple[NDArray[np.int64], Places]:
        """The same for up to twelve digits, and the place before each number."""
        before = ends[:, None] - np.arange(3 * SHORT_DIGITS + 1)
        digits = self.digit.take(before).argmin(axis=1)
        groups = np.abs(self.short(before[:, :-1:SHORT_DIGITS])) * (digits[:, None] > (0, 4, 8))
        size = groups @ np.array([1, 10**4, 10**8])
        negative = self._minus.take(ends - digits)
        return np.where(negative, -size, size), ends - digits - negative
