"""Keeps the history while the site has [history]. It writes from a thread, and never holds up sensing."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import structlog

from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.calibration.store import Calibration, to_files
from dfl_daemon.errors import DflError
from dfl_daemon.history.archive import Archive, Batch
from dfl_daemon.history.changes import Settings, settings_of
from dfl_daemon.history.evidence import BEFORE_S, Evidence, chunks
from dfl_daemon.history.journal import Journal
from dfl_daemon.history.rows import Clip, now_ms
from dfl_daemon.history.tail import TailWriter, read_tail
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.requests import Request
from dfl_daemon.service.worker import Worker
from dfl_daemon.site.config import Config
from dfl_daemon.sources.recorder import described
from dfl_drivers.files.recording import Input

WRITE_EVERY_S = 5.0
TICK_S = 0.25
DRIFT_EVERY_S = 10.0
JUMP_MS = (-500, 3000)  # between two looks at the clock; beyond it, it was set or the daemon was held up
MAX_UNWRITTEN_ROWS, MAX_UNTAKEN_READS = 5000, 65_536

log = structlog.get_logger()


class EraseRequest(Request):
    since_ms: int
    until_ms: int
    described: str


class Historian:
    """An output. `problem` says why the history is not being written."""

    def __init__(self, state_dir: Path, worker: Worker) -> None:
        self.problem: str | None = None
        self._archive, self._worker = Archive(state_dir), worker
        self._journal, self._evidence = Journal(), Evidence()
        self._config = worker.pipeline.config
        self._calibration = worker.pipeline.calibration
        self._limits = self._config.history  # the last that were set
        self._settings: list[tuple[int, Settings]] = []
        self._reads: deque[Input] = deque(maxlen=MAX_UNTAKEN_READS)
        self._drifts: deque[tuple[float, DriftState]] = deque(maxlen=round(BEFORE_S / DRIFT_EVERY_S) + 2)
        self._tail: TailWriter | None = None
        self._writing, self._started = asyncio.Lock(), asyncio.Event()
        self._clock_ms = now_ms()
        self.active = self._closed = False

    def update(self, report: Report) -> None:
        if not self._closed:
            self._follow(report.config, report.calibration)
        if self.active and self._journal.take(self._look_at_clock(), report.snapshot, report.of_round):
            self._take_reads()
            self._evidence.save_around(self._worker.now_s(), self._new_clip)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_drifts())
            group.create_task(self._keep_writing())
            while True:
                await self._started.wait()  # a site without history need not wake for it
                await asyncio.sleep(TICK_S)
                self.tick()

    def tick(self) -> None:
        if self.active:
            self._journal.tick(self._look_at_clock())
            self._take_reads()
            self._write_tail()

    async def close(self) -> None:
        self._closed = True
        if self.active:
            self._stop("stopped")
        if problem := await self.write():
            log.warning("history not saved", reason=problem)

    async def erase(self, request: EraseRequest) -> bool:
        """False if the daemon keeps no history now, and so leaves the file to whoever asks."""
        active = self.active
        erased = request.since_ms, min(request.until_ms, now_ms()), request.described
        if problem := await self.write(erased if active else None):
            raise DflError(problem)
        return active

    async def write(self, erased: tuple[int, int, str] | None = None) -> str | None:
        """Gives the problem, if any. A write goes on in its thread even if cancelled, so it is shielded."""
        return await asyncio.shield(self._write(erased))

    async def _write(self, erased: tuple[int, int, str] | None) -> str | None:
        async with self._writing:
            if erased:
                self._take_reads()
            journal, limits, problem = self._journal, self._limits, None
            rows, cuts, settings = journal.rows(), self._evidence.take(), self._settings.copy()
            if not (limits and rows.all()):
                return None
            if erased:
                self._forget(erased[1])
            batch = Batch(now_ms(), rows.all(), (), settings, erased)
            try:
                kept_from_ms = await asyncio.to_thread(
                    lambda: self._archive.write(replace(batch, chunks=chunks(cuts)), limits)
                )
                journal.written(rows, kept_from_ms)
                del self._settings[: len(settings)]
                self._write_tail()
            except DflError as error:
                problem = str(error)
            except Exception as error:  # a fault of ours must not end the sensing
                log.exception("history failed")
                problem = f"the history failed with {type(error).__name__}: see the log"
            self.problem = problem if self.active else None
            if problem:
                self._limit_backlog()
            if self._tail and not (self.active or journal.ended):
                self._tail.close(written=not problem)
                self._tail = None
            return problem

    def _limit_backlog(self) -> None:
        """Rows wait for the next try, but not without limit. The time of those that go is unknown."""
        del self._settings[1:-1]
        if len(self._journal.ended) > MAX_UNWRITTEN_ROWS or not self.active:
            self._journal.interrupt(now_ms())
            self._journal.ended.clear()
            if self.active:
                self._journal.begin("daemon", "running")

    def _forget(self, until_ms: int) -> None:
        """What is in memory must not bring erased time back."""
        until_s = self._worker.now_s() + (until_ms - now_ms()) / 1000
        self._journal.skip_to(until_ms)
        self._evidence.forget(until_s)
        while self._drifts and self._drifts[0][0] < until_s:
            self._drifts.popleft()

    async def _keep_writing(self) -> None:
        while True:
            await self.write()
            await asyncio.sleep(WRITE_EVERY_S)

    async def _keep_drifts(self) -> None:
        """A replay needs the room as the estimator knew it at the clip's start, a minute ago."""
        worker = self._worker
        while True:
            if self.active and (drift := await worker.drift()):
                self._drifts.append((worker.now_s(), drift))
            await asyncio.sleep(DRIFT_EVERY_S)

    def _follow(self, config: Config, calibration: Calibration | None) -> None:
        if (
            config is self._config
            and calibration is self._calibration
            and self.active == bool(config.history)
        ):
            return
        if config.wiring() != self._config.wiring():
            self._reads.clear()
            self._evidence.forget(self._worker.now_s())
        self._config, self._calibration = config, calibration
        self._evidence.renew()
        if config.history:
            self._limits = config.history
            if not self.active:
                self._start()
            self._settings.append((now_ms(), settings_of(config, calibration)))
            self._worker.submit(lambda: self._worker.input_taps.add(self._reads.append))
        elif self.active:
            self._stop("history off")

    def _start(self) -> None:
        self.active, self._clock_ms = True, now_ms()
        self._started.set()
        self._journal.interrupt(self._clock_ms)
        self._journal.begin("daemon", "running")
        if not self._tail:
            self._journal.ended += read_tail(self._archive.path, as_of_now=False)
            try:
                self._tail = TailWriter(self._archive.path)
            except OSError as error:
                log.warning("history lags by seconds", reason=f"{error.filename}: {error.strerror}")

    def _stop(self, code: str) -> None:
        self.tick()
        self.active, self.problem = False, None
        self._journal.note("daemon", code)
        self._journal.interrupt(self._clock_ms)
        self._worker.submit(lambda: self._worker.input_taps.discard(self._reads.append))
        self._evidence.forget(self._worker.now_s())
        self._drifts.clear()
        self._write_tail()

    def _look_at_clock(self) -> int:
        before_ms, self._clock_ms = self._clock_ms, now_ms()
        if not JUMP_MS[0] < (step_ms := self._clock_ms - before_ms) < JUMP_MS[1]:
            self._journal.interrupt(self._clock_ms)
            self._journal.begin("daemon", "running")
            cause = "the clock was set back" if step_ms < 0 else "the clock was set, or dfl was held up"
            self._journal.note("daemon", "interrupted", f"{cause}: {step_ms / 1000:+.1f} s")
            self._evidence.renew()
        return self._clock_ms

    def _take_reads(self) -> None:
        while self._reads:
            self._evidence.add(self._reads.popleft())

    def _new_clip(self, start_s: float) -> Clip:
        zero_unix_s, calibration = time.time() - self._worker.now_s(), self._calibration
        if calibration:
            taken_unix_s = calibration.baseline.taken_unix_s
            drifts = [(t_s, drift) for t_s, drift in self._drifts if drift.baseline_unix_s == taken_unix_s]
            nearest = min(drifts, key=lambda each: abs(each[0] - start_s), default=None)
            calibration = replace(calibration, drift=nearest[1]) if nearest else calibration
        files = to_files(calibration) if calibration else {}
        return Clip(round(1000 * (zero_unix_s + start_s)), zero_unix_s, described(self._config), files)

    def _write_tail(self) -> None:
        if self._tail:
            with suppress(OSError):  # readers then have the file alone, and take the rest as unknown
                self._tail.write(self._clock_ms, self._journal.rows())
