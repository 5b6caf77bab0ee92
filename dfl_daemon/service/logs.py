"""The daemon's log: plain lines on stderr, with no positions and no floods."""

import os
import sys
import time
from collections import Counter
from contextlib import suppress

import structlog
from structlog.typing import EventDict, Processor

from dfl_daemon.outputs.report import Report
from dfl_daemon.snapshot import Health

WINDOW_S = 60.0
LINES_PER_WINDOW = 10
CHANGED = "changed in the page"  # none of these lines is ever dropped

log = structlog.get_logger()


class Throttle:
    """Lets a few lines of each kind through in a minute. The next one says how many were dropped."""

    def __init__(self) -> None:
        self._window_end_s = 0.0
        self._lines: Counter[object] = Counter()
        self._dropped: Counter[object] = Counter()

    def __call__(self, logger: object, level: str, line: EventDict) -> EventDict:
        if time.monotonic() > self._window_end_s:
            self._window_end_s, self._lines = time.monotonic() + WINDOW_S, Counter()
        kind = line["event"], line.get("code")
        self._lines[kind] += 1
        if self._lines[kind] > LINES_PER_WINDOW and line["event"] != CHANGED:
            self._dropped[kind] += 1
            raise structlog.DropEvent
        if dropped := self._dropped.pop(kind, 0):
            line["lines_dropped"] = dropped
        return line


def _write(logger: object, level: str, line: object) -> str:
    with suppress(OSError):  # a full disk under the log must not stop the sensing
        sys.stderr.write(f"{line}\n")
    raise structlog.DropEvent


def configure() -> None:
    processors: list[Processor] = [Throttle(), structlog.processors.add_log_level]
    if "JOURNAL_STREAM" not in os.environ:  # the journal has its own times
        processors.append(structlog.processors.TimeStamper("%Y-%m-%d %H:%M:%S", utc=False))
    # A rich traceback would show local variables, and with them positions and secrets.
    renderer = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty(), pad_event_to=0, exception_formatter=structlog.dev.plain_traceback
    )
    structlog.configure([*processors, renderer, _write])


class HealthLog:
    """An output that logs each change of health."""

    def __init__(self) -> None:
        self._health, self._sensing = Health(), False

    def update(self, report: Report) -> None:
        before, now = self._health, report.snapshot.health
        for code, detail in now.problems.items() - before.problems.items():
            log.warning("problem", code=code, detail=detail)
        for code in before.problems.keys() - now.problems.keys():
            log.info("problem over", code=code)
        for sign, detail in now.tamper.items() - before.tamper.items():
            log.warning("tamper", code=sign, detail=detail)
        if report.snapshot.sensing != self._sensing:
            log.info("sensing online" if report.snapshot.sensing else "sensing offline")
        self._health, self._sensing = now, report.snapshot.sensing

    async def run(self) -> None:
        pass
