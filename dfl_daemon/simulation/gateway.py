"""Plays timed bytes in real time, as a gateway on a pseudo-terminal or as growing logs."""

import os
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from dfl_daemon.simulation.wire import Chunk

POLL_S = 0.002  # between tries at a full terminal


class Player(ABC):
    """Delivers chunks from a thread, each at its time. It starts silent."""

    def __init__(self) -> None:
        self.t_s = 0.0  # of the last chunk that was played
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.silence()

    def play(self, chunks: Iterable[Chunk], speed: float = 1.0) -> None:
        """Replaces what is playing, and returns at once. `speed` may be infinite."""
        self.silence()
        self._stop.clear()
        self._thread = threading.Thread(target=self._run, args=(chunks, speed), daemon=True)
        self._thread.start()

    def silence(self) -> None:
        self._stop.set()
        self.wait()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Whether the playing has ended, within the timeout."""
        if self._thread:
            self._thread.join(timeout_s)
        return not (self._thread and self._thread.is_alive())

    def _run(self, chunks: Iterable[Chunk], speed: float) -> None:
        zero_s = None
        for chunk in chunks:
            if zero_s is None:
                zero_s = time.monotonic() - chunk.t_s / speed
            if self._stop.wait(max(zero_s + chunk.t_s / speed - time.monotonic(), 0)):
                return
            zero_s += self._deliver(chunk)
            self.t_s = chunk.t_s

    @abstractmethod
    def _deliver(self, chunk: Chunk) -> float:
        """Returns the seconds for which the reader held it up, so that no burst follows."""


class Loggers(Player):
    """Appends each stream to a file of its own, as the CSI Tool's `log_to_file` does."""

    def __init__(self, paths: Sequence[Path]) -> None:
        super().__init__()
        self._paths = paths
        for path in paths:
            path.touch()

    def _deliver(self, chunk: Chunk) -> float:
        with self._paths[chunk.stream].open("ab") as file:
            file.write(chunk.data)
        return 0.0


class Gateway(Player):
    """A serial port at `port`, a symlink that is there while it is plugged in, as in /dev/serial/by-id.

    While it is unplugged the ring goes on, and its bytes are lost. While it is plugged in and nobody
    reads, the ring waits, so that a busy machine loses nothing at any speed.
    """

    def __init__(self, port: Path) -> None:
        super().__init__()
        self.port = port
        self._lock = threading.Lock()
        self._ends: tuple[int, int] | None = None  # ours, and the reader's, which keeps the terminal alive

    def __enter__(self) -> Self:
        self.plug()
        return self

    def __exit__(self, *exception: object) -> None:
        self.silence()
        self.unplug()

    def plug(self) -> None:
        with self._lock:
            if not self._ends:
                ours, theirs = os.openpty()
                tty.setraw(theirs)
                os.set_blocking(ours, False)
                self.port.symlink_to(os.ttyname(theirs))
                self._ends = ours, theirs

    def unplug(self) -> None:
        with self._lock:
            if self._ends:
                self.port.unlink(missing_ok=True)
                for end in self._ends:
                    os.close(end)
                self._ends = None

    def _deliver(self, chunk: Chunk) -> float:
        data, held_s = chunk.data, 0.0
        while data and not self._stop.is_set():
            with self._lock:
                if not self._ends:
                    break
                with suppress(BlockingIOError):
                    data = data[os.write(self._ends[0], data) :]
            if data:
                self._stop.wait(POLL_S)
                held_s += POLL_S
        return held_s
