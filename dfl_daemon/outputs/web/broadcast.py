"""Hands the newest report to the viewers that ask for it.

A viewer asks for one frame at a time, so a slow one skips frames and nothing ever queues for it.
"""

import asyncio
import secrets
from contextlib import suppress

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.web import frames

FRAME_S = 0.08  # the least time between frames
HEAD_START_S = 0.02  # for the outputs that lights and alarms wait on
FAILURE_SHOWN_S = 600.0  # of a calibration: the baseline before it is still in force
MAX_WAIT_S = 1.0  # then the same frame again tells the page that the daemon lives


class NotSetUpError(DflError):
    """The site lacks nodes or a port, so that no daemon runs yet."""


class Broadcast:
    """While nobody watches, a report costs one assignment or so."""

    def __init__(self) -> None:
        self._report: Report | None = None
        self._failed_calibration: str | None = None  # why
        self._failed_unix_s = 0.0
        self._number = 0
        self._layout_id = ""  # changes at each reload, and differs between runs
        self._encoded: bytes | None = None
        self._released = asyncio.Event()
        self._watched = False
        self._release_s = 0.0

    @property
    def report(self) -> Report:
        if not self._report:
            raise NotSetUpError("this site is not set up yet")
        return self._report

    def update(self, report: Report) -> None:
        if not self._report or report.config is not self._report.config:
            self._layout_id = secrets.token_hex(8)
        if report.calibrating or report.unix_s > self._failed_unix_s + FAILURE_SHOWN_S:
            self._failed_calibration = None
        for event in report.snapshot.events:
            if event.event_type in ("calibrated", "calibration_failed"):
                self._failed_calibration, self._failed_unix_s = event.reason, report.unix_s
        self._report, self._encoded = report, None
        self._number += 1
        if self._watched:
            self._schedule_release()

    def layout(self) -> bytes:
        return encode({"id": self._layout_id, **frames.layout(self.report)})

    async def frame(self, after: str | None) -> bytes:
        """`after` is the `number` of the frame that the viewer has. Without it there is no wait."""
        if after is not None:
            if after == str(self._number):
                self._watched = True
            else:
                self._schedule_release()
            with suppress(TimeoutError):
                async with asyncio.timeout(MAX_WAIT_S):
                    await self._released.wait()
        if self._encoded is None:
            head = {"number": self._number, "layout_id": self._layout_id}
            refused = {"calibration": self._failed_calibration, "reload": self.report.reload_problem}
            self._encoded = encode(head | frames.frame(self.report) | {"refused": refused})
        return self._encoded

    def _schedule_release(self) -> None:
        loop = asyncio.get_running_loop()
        self._watched = False
        if self._release_s <= loop.time():
            self._release_s = max(loop.time() + HEAD_START_S, self._release_s + FRAME_S)
            loop.call_at(self._release_s, self._release)

    def _release(self) -> None:
        self._released.set()
        self._released.clear()
