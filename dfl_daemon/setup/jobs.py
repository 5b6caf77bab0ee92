"""Work that takes a while, kept from holding up the sensing."""

import multiprocessing
import signal
import threading
from collections.abc import Callable
from typing import TypeVar

import structlog

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.requests import Json
from dfl_daemon.service.control import Progress

WAIT_S = 0.1

Result = TypeVar("Result")
log = structlog.get_logger()


class Job:
    """Runs in a thread of its own, and so outlasts the page that began it: a phone may lock its screen.

    The work reports its progress often, since that is where it is called off.
    """

    def __init__(self, kind: str, work: Callable[[Progress], Json]) -> None:
        self.kind, self._called_off = kind, False
        self.status: Json = {"kind": kind, "state": "running", "phase": "starting"}
        threading.Thread(target=self._run, args=(work,), name=f"dfl-{kind}", daemon=True).start()

    @property
    def running(self) -> bool:
        return bool(self.status["state"] == "running")

    def call_off(self) -> None:
        self._called_off = True

    def _progress(self, step: Json) -> None:
        if self._called_off:
            raise DflError("it was called off")
        self.status = {"kind": self.kind, "state": "running", **step}

    def _run(self, work: Callable[[Progress], Json]) -> None:
        try:
            outcome = {"state": "done", **work(self._progress)}
        except DflError as error:
            outcome = {"state": "failed", "error": str(error)}
        except Exception as error:
            log.exception("job failed", kind=self.kind)
            outcome = {"state": "failed", "error": f"it failed with {type(error).__name__}: see the log"}
        self.status = {"kind": self.kind, **outcome}
        log.info("job ended", **self.status)


def apart(work: Callable[[], Result], meanwhile: Callable[[], None] = lambda: None) -> Result:
    """Blocks while a process of its own does the work. In a thread, it would take turns with the solver."""
    # Ctrl-C reaches every process, and is the daemon's to act on.
    with multiprocessing.get_context("spawn").Pool(1, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        result = pool.apply_async(work)
        while not result.ready():
            result.wait(WAIT_S)
            meanwhile()
        return result.get()
