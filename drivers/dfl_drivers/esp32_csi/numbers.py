"""Reads every whole number of a text at once. A loop over its lines would take several times as long."""

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.intp]

LEAD = b"\n" * 20  # a text starts with this, so that no look backwards leaves it
SHORT_DIGITS = 4


class Numbers:
    def __init__(self, text: NDArray[np.uint8]) -> None:
        # One block for all, which the allocator keeps for the next text. Many small ones it gives back.
        work = np.zeros((8, len(text)), np.uint8)
        digit, minus, self.commas, self.others, negative = work[:5].view(bool)
        figure, self._value = np.subtract(text, ord("0"), out=work[5]), work[6:].ravel().view(np.int16)
        self.digit, self._minus = np.less(figure, 10, out=digit), np.equal(text, ord("-"), out=minus)
        np.equal(text, ord(","), out=self.commas)
        np.invert(digit | minus | self.commas | (text == ord(" ")), out=self.others)  # no list has these

        # Each byte gets the value of the number that ends on it.
        figure *= digit.view(np.uint8)
        pair = (figure[1:] + figure[:-1] * np.uint8(10)) * digit[1:].view(np.uint8)
        size = self._value[4:]
        size[:] = pair[1:-2] * digit[3:-1].view(np.uint8)
        size *= 100
        size += pair[3:]
        negative, unbroken = negative[4:], digit[4:]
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
