"""What MicroPython runs at each start."""

import sys
import time

import machine
import micropython


def run() -> None:
    from board import Board  # here, so that a damaged file is reported too

    board = Board(sys.stdout.buffer)
    while True:
        board.step()


micropython.kbd_intr(-1)  # or else a stray byte from the PC, such as an echo of our own, would stop us
try:
    run()
except Exception as error:
    sys.print_exception(error)  # for `dfl doctor`
    time.sleep(1)
    machine.reset()
