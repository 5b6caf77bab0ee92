"""Hands the newest report to the viewers that ask for it.

A viewer asks for one frame at a time, so a slow one skips frames and nothing ever queues for it.
"""

import asyncio
import secrets
from contextlib import suppress

from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.web import frames

FRAME_S = 0.08  # the least time between frames
HEAD_START_S = 0.02  # for the outputs that lights and alarms wait on
MAX_WAIT_S = 1.0  # then the same frame again tells the page that the daemon lives


class Feed:
    """While nobody watches, a report costs one assignment or so."""

    report: Report

    def __init__(self) -> None:
        self._number = 0
        self._layout_id = ""  # changes at each reload, and differs between runs
        self._encoded: bytes | None = None
        self._released = asyncio.Event()
        self._watched = False
        self._release_s = 0.0

    def update(self, report: Report) -> None:
        if not self._number or report.config is not self.report.config:
            self._layout_id = secrets.token_hex(8)
        self.report, self._encoded = report, None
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
            self._encoded = encode(head | frames.frame(self.report))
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
