"""The thread that owns the decoder and the pipeline, so that solving never holds up the event loop."""

import asyncio
import copy
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import TypeVar

import structlog

from dfl_daemon.calibration.capture import Capture
from dfl_daemon.calibration.drift import DriftState
from dfl_daemon.outputs.report import Phase, Report
from dfl_daemon.pipeline import Pipeline
from dfl_daemon.service.meter import Meter
from dfl_daemon.service.pace import Pace
from dfl_daemon.site.config import Config
from dfl_daemon.site.ring_settings import RingSource
from dfl_daemon.snapshot import Event, EventType, Health, Snapshot
from dfl_daemon.sources.live import make_decoder
from dfl_daemon.tracking.estimate import Estimate
from dfl_drivers.files.recording import Input, Kind

TICK_S = 0.1
BURST_SOLVING_S = 1.0  # for so long after a read, each of its rounds gets a solve
MAX_QUEUED_READS = 2048  # then the readers wait, and the port's own buffer fills
FAILURES_BEFORE_RESET = 3

Result = TypeVar("Result")
log = structlog.get_logger()


class Worker:
    """Takes every queued input, then solves the newest window.

    Other threads use `on_bytes`, `on_state`, `call`, `drift` and `submit`, and get all else in reports.
    Times are seconds since the worker was made.
    """

    def __init__(self, pipeline: Pipeline, deliver: Callable[[Report], None]) -> None:
        self.pipeline, self.decoder = pipeline, make_decoder(pipeline.config)
        self.input_taps: set[Callable[[Input], None]] = set()
        self.capture: Capture | None = None
        self.calibrating: Phase | None = None
        self.progress_s = 0.0  # when the loop last came round
        self._deliver = deliver
        self._start_s = time.monotonic()
        self._inbox: queue.SimpleQueue[Input | Callable[[], None]] = queue.SimpleQueue()
        self._room = threading.Semaphore(MAX_QUEUED_READS)
        self._meter, self._pace = Meter(), _pace_of(pipeline.config)
        self._events: list[Event] = []
        self._port_problems: dict[int, str] = {}
        self._solver_problem: str | None = None
        self._input_s = self._tick_s = self._reconnected_s = 0.0
        self._unsolved = self._failures = 0
        self._running = True

    def now_s(self) -> float:
        return time.monotonic() - self._start_s

    def start(self) -> None:
        threading.Thread(target=self._run, name="dfl-worker", daemon=True).start()

    def stop(self) -> None:
        self._running = False

    def on_bytes(self, stream: int, monotonic_s: float, data: bytes) -> None:
        """Holds the reader's thread back until the round is nearly over."""
        self._room.acquire()
        self._inbox.put(Input(Kind.BYTES, stream, monotonic_s - self._start_s, data))
        if pause_s := self._pace.pause_s(self.now_s()):
            threading.Event().wait(pause_s)  # `time.sleep` fails under faketime, which tests clock jumps

    def on_state(self, stream: int, problem: str | None) -> None:
        if problem is None:
            self._inbox.put(Input(Kind.REOPENED, stream, self.now_s(), b""))
        self.submit(lambda: self._note_port(stream, problem))

    def submit(self, job: Callable[[], None]) -> None:
        self._inbox.put(job)

    async def call(self, job: Callable[[], Result]) -> Result:
        """Runs the job on the worker's thread, in its turn among the inputs."""
        future: Future[Result] = Future()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)

        self.submit(run)
        return await asyncio.wrap_future(future)

    async def drift(self) -> DriftState | None:
        """A copy of the running estimator's."""
        return await self.call(
            lambda: copy.deepcopy(its.drift()) if (its := self.pipeline.estimator) else None
        )

    def announce(self, event_type: EventType, reason: str | None = None) -> None:
        """The event goes out with the next report."""
        self._events.append(Event(event_type, self.now_s(), reason=reason))

    def install(self, pipeline: Pipeline) -> None:
        before, self.pipeline = self.pipeline, pipeline
        pipeline.resume(self.now_s(), before)
        self._unsolved = 0
        if before.config.wiring() != pipeline.config.wiring():
            self.decoder, self._meter = make_decoder(pipeline.config), Meter()
            self._pace = _pace_of(pipeline.config)
            self.input_taps.clear()
            self.capture = None
            self._port_problems.clear()

    def report(self, snapshot: Snapshot, of_round: bool = False) -> Report:
        pipeline = self.pipeline
        if self._events:
            snapshot, self._events = replace(snapshot, events=(*self._events, *snapshot.events)), []
        traffic = self._meter.read(snapshot.t_s, self.decoder, pipeline.mesh)
        return Report(
            snapshot=self._meter.explained(snapshot),
            unix_s=time.time(),
            of_round=of_round,
            config=pipeline.config,
            mesh=pipeline.mesh,
            grid=pipeline.estimator.grid if pipeline.estimator else None,
            calibration=pipeline.calibration,
            traffic=traffic,
            calibrating=self.calibrating,
            held_until_s=dict(pipeline.state.occupancy.held_until_s),
        ).with_problems(
            {"port": "; ".join(self._port_problems.values()) or None, "solver": self._solver_problem}
        )

    def _run(self) -> None:
        while self._running:
            try:
                self._take_inputs()
                self._conclude()
            except Exception as error:  # one bad round must not end the sensing
                self._recover(error)
            self.progress_s = self.now_s()

    def _take_inputs(self) -> None:
        try:
            for _ in range(max(1, self._inbox.qsize())):
                item = self._inbox.get(timeout=TICK_S)
                if callable(item):
                    item()
                else:
                    if item.kind == Kind.BYTES:
                        self._room.release()
                    self._take(item)
        except queue.Empty:
            pass

    def _take(self, event: Input) -> None:
        self._input_s = event.t_s
        for tap in self.input_taps:
            tap(event)
        for index, round_ in enumerate(event.give_to(self.decoder)):
            # A burst is no backlog: solved only at its end, it could hide someone who crossed the room.
            if index and self.now_s() - event.t_s < BURST_SOLVING_S:
                self._solve()
            if self.capture:
                self.capture.add(round_)
            self._meter.counts["rounds"] += 1
            self._pace.note_round(round_.t_s)
            self._unsolved += 1
            self.pipeline.take(round_)

    def _conclude(self) -> None:
        # While inputs wait, the present is the time of the last one taken: a backlog is no silence.
        t_s = self.now_s() if self._inbox.empty() else self._input_s
        if ticking := t_s >= self._tick_s + TICK_S:
            self._tick_s = t_s
            self._take(Input(Kind.TICK, 0, t_s, b""))
        overdue = self._port_problems or t_s > self.decoder.due_s()
        connected_s = t_s if self._port_problems else self._reconnected_s
        if self._unsolved:
            self._solve()
        elif ticking and overdue and (silence := self.pipeline.tick(t_s, connected_s)):
            self._deliver(self.report(silence))

    def _solve(self) -> None:
        self._meter.counts["skipped_solves"] += self._unsolved - 1
        self._unsolved, began_s = 0, self.now_s()
        self._solver_problem = None
        snapshot = self.pipeline.solve()
        self._meter.solve_s, self._failures = self.now_s() - began_s, 0
        self._deliver(self.report(snapshot, of_round=True))

    def _recover(self, error: Exception) -> None:
        self._unsolved = 0
        self._failures += 1
        self._meter.counts["errors"] += 1
        if self._failures == 1:
            log.exception("round failed")
        self._solver_problem = f"a round failed with {type(error).__name__}: see the log"
        pipeline = self.pipeline
        zones = (zone.id for zone in pipeline.config.zones)
        self._deliver(self.report(Snapshot.unknown(Estimate(self.now_s()), zones, Health())))
        if self._failures % FAILURES_BEFORE_RESET == 0:  # the estimator's own state may be the cause
            calibration = pipeline.calibration
            if calibration and pipeline.estimator:  # the drift and the sleepers go only if that is not enough
                drift = pipeline.estimator.drift() if self._failures == FAILURES_BEFORE_RESET else None
                calibration = replace(calibration, drift=drift)
            self.install(Pipeline(pipeline.config, calibration))

    def _note_port(self, stream: int, problem: str | None) -> None:
        if problem:
            self._port_problems[stream] = problem
        elif self._port_problems.pop(stream, None):
            self._reconnected_s = self.now_s()


def _pace_of(config: Config) -> Pace:
    return Pace(config.source.timeout_s if isinstance(config.source, RingSource) else 0.0)
