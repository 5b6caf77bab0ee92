"""Takes a new baseline from the daemon's own rounds. The old one stays in force until then."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.capture import Capture
from dfl_daemon.errors import DflError
from dfl_daemon.outputs.diagnostics import baseline_summary
from dfl_daemon.outputs.report import Phase, Report
from dfl_daemon.outputs.requests import CalibrateRequest, Json
from dfl_daemon.service.control import Progress
from dfl_daemon.service.feed import GIVE_UP_S
from dfl_daemon.service.worker import Worker

STEP_S = 0.1
MAX_OCCUPIED = 0.5  # the share of the capture in which the tracks of those who left may still be fading

log = structlog.get_logger()


class Calibrator:
    def __init__(
        self, worker: Worker, latest: Callable[[], Report], adopt: Callable[[Baseline], Awaitable[None]]
    ) -> None:
        self._worker, self._latest, self._adopt = worker, latest, adopt
        self._busy = False

    async def calibrate(self, request: CalibrateRequest, progress: Progress) -> Json:
        if self._busy:
            raise DflError("a calibration is under way already: wait for it to end")
        self._busy, reason = True, "it was called off"
        log.info("calibrating", delay_s=request.delay, duration_s=request.duration)
        try:
            await self._pass("waiting", request.delay, progress)
            baseline = await self._capture(request, progress)
            progress({"phase": "saving", "share": None})
            await self._adopt(baseline)
            reason = ""
            return baseline_summary(baseline)
        except DflError as error:
            reason = str(error)
            raise
        finally:
            self._busy = False
            self._worker.submit(lambda: self._end(reason))

    async def _capture(self, request: CalibrateRequest, progress: Progress) -> Baseline:
        worker = self._worker
        capture = Capture(self._latest().mesh)
        await worker.call(lambda: self._swap(capture))
        occupied = await self._pass("capturing", request.duration, progress)
        if await worker.call(lambda: self._swap(None)) is not capture:
            raise DflError("the nodes or the source changed during the capture: calibrate again")
        if not request.force and (occupied > MAX_OCCUPIED or self._latest().snapshot.estimate.presence):
            raise DflError(
                "someone is being tracked, and would become part of the empty room. The old baseline "
                "stays. If the area really is empty, use --force"
            )
        return await asyncio.to_thread(capture.finish, time.time(), request.force)

    async def _pass(self, phase: Phase, seconds: float, progress: Progress) -> float:
        """Lets the time pass, and returns the share of it with presence."""
        worker, present, rounds = self._worker, [], 0
        await worker.call(lambda: setattr(worker, "calibrating", phase))
        start_s = heard_s = worker.now_s()
        while (left_s := start_s + seconds - worker.now_s()) > 0:
            progress({"phase": phase, "share": 1 - left_s / seconds, "left_s": left_s})
            await asyncio.sleep(min(STEP_S, left_s))
            snapshot = self._latest().snapshot
            present.append(bool(snapshot.estimate.presence))
            silent = {"port", "no_data"} & snapshot.health.problems.keys()
            if self._latest().traffic.counters["rounds"] != rounds:
                heard_s, rounds = worker.now_s(), self._latest().traffic.counters["rounds"]
            if phase == "capturing" and silent and worker.now_s() - heard_s > GIVE_UP_S:
                cause = snapshot.health.problems.get("port", "check the nodes, or run `dfl doctor`")
                raise DflError(f"no round came for {GIVE_UP_S:g} s: {cause}")
        return sum(present) / max(1, len(present))

    def _swap(self, capture: Capture | None) -> Capture | None:
        before, self._worker.capture = self._worker.capture, capture
        return before

    def _end(self, reason: str) -> None:
        self._worker.capture = self._worker.calibrating = None
        if reason:
            log.warning("calibration failed", reason=reason)
            self._worker.announce("calibration_failed", reason)
