"""Carries out the setup pages' requests. It reaches the daemon as the commands do, by its control socket."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import structlog

from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.learning.route import plan
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.requests import CalibrateRequest, Json, checked
from dfl_daemon.outputs.web.broadcast import NotSetUpError
from dfl_daemon.outputs.web.files import Picture
from dfl_daemon.service.client import ANSWER_S, RELOAD_S, ask
from dfl_daemon.service.control import Progress
from dfl_daemon.service.logs import CHANGED
from dfl_daemon.setup import measuring, proposals, requests
from dfl_daemon.setup.jobs import Job, apart
from dfl_daemon.setup.site_edits import SiteEdits
from dfl_daemon.setup.walk_test import WalkTest
from dfl_daemon.site.saving import SiteText

log = structlog.get_logger()


class SiteEditor:
    def __init__(self, site_file: Path, state_dir: Path) -> None:
        self._edits = SiteEdits(site_file, state_dir)
        self._latest: Report | None = None
        self._reported = asyncio.Event()
        self._job: Job | None = None
        self._walk: WalkTest | None = None
        self._working = asyncio.Semaphore(2)  # so that pages cannot take all of the daemon's threads

    def update(self, report: Report) -> None:
        self._latest = report
        self._reported.set()
        if self._walk:
            self._walk.take(report)

    async def upload(self, suffix: str, data: bytes, by: str) -> Json:
        file = await asyncio.to_thread(self._edits.upload, suffix, data)
        log.info(CHANGED, request="upload", by=by, file=file)
        return {"file": file}

    async def handle(self, name: str, body: Json, by: str) -> Json | Picture:
        try:
            if (details := await self._maybe_change(name, body)) is not None:
                log.info(CHANGED, request=name, by=by, **details)
                return await self._apply() if name in ("save", "restore") else {}
            if name in ("progress", "walk", "report"):
                return self._follow(name, body)
            async with self._working:
                return await asyncio.to_thread(self._look, name, body)
        except ConfigError as error:  # the page is about one file, so its name is only noise
            raise ConfigError(str(error).replace(f"{self._edits.path}: ", "")) from None

    @property
    def _report(self) -> Report:
        if not self._latest:
            raise NotSetUpError("the site needs its nodes and the gateway's port first")
        return self._latest

    async def _maybe_change(self, name: str, body: Json) -> Json | None:
        """Gives what the log is to say, or None for a request that changes nothing."""
        edits, running = self._edits, self._latest.config if self._latest else None
        match name:
            case "save":
                save = checked(requests.Save, body)
                await asyncio.to_thread(edits.save, save.revision, save.changes, save.password, running)
                return {"tables": " ".join([*save.changes, *["password"] * (save.password is not None)])}
            case "restore":
                restore = checked(requests.Restore, body)
                await asyncio.to_thread(edits.restore, restore.revision, restore.number, running)
                return {"version": restore.number}
            case "calibrate":
                calibrate = checked(CalibrateRequest, body)
                self._begin(name, partial(measuring.calibrate, self._report.config, calibrate))
                return {"force": calibrate.force}
            case "teach":
                teach = checked(requests.Teach, body)
                legs = plan([(x, y) for x, y in teach.route], teach.speed_mps, teach.delay_s)
                self._begin(name, partial(measuring.teach, self._report.config, legs))
                return {"waypoints": len(legs)}
            case "call-off" if self._job:
                self._job.call_off()
                return {"kind": self._job.kind}
            case "roll-back":
                back = checked(requests.RollBack, body)
                await asyncio.to_thread(measuring.roll_back, self._report.config, back.kind, back.number)
                return {"kind": back.kind, "number": back.number}
            case "thing":
                await asyncio.to_thread(ask, edits.state_dir, "thing", target=body.get("target"))
                return {"target": body["target"]}
        return None

    async def _apply(self) -> Json:
        """Puts the saved file in force. The first that has nodes and a port starts the daemon."""
        try:
            answer = await asyncio.to_thread(ask, self._edits.state_dir, "apply", timeout_s=RELOAD_S)
        except DflError as error:
            answer = {"not_applied": str(error)}
        if answer.pop("starting", self._latest is not None):  # the next request must meet the new site
            self._reported.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._reported.wait(), ANSWER_S)
        return answer | await asyncio.to_thread(self._edits.read)

    def _begin(self, kind: str, work: Callable[[Progress], Json]) -> None:
        if self._job and self._job.running:
            raise DflError("a calibration or a training walk is under way already: wait for it to end")
        self._job = Job(kind, work)

    def _follow(self, name: str, body: Json) -> Json:
        """These share the walk test with `update`, and so stay on the event loop."""
        if name == "walk":
            self._step(checked(requests.WalkStep, body))
        elif name == "report":
            return self._walk_test.report()
        return {
            "revision": SiteText.read(self._edits.path).revision,
            "job": self._job and self._job.status,
            "walk": self._walk and self._walk.progress(),
        }

    @property
    def _walk_test(self) -> WalkTest:
        if not self._walk:
            raise DflError("no walk test has begun since dfl was started")
        return self._walk

    def _step(self, walk: requests.WalkStep) -> None:
        if walk.step == "start":
            self._walk = WalkTest(self._report)
        elif not (test := self._walk_test).running:
            raise DflError("this walk test has ended: start another")
        elif walk.step == "into":
            test.step_into(walk.zone)
        else:
            {"outside": test.go_outside, "back": test.end_outside, "finish": test.finish}[walk.step]()

    def _look(self, name: str, body: Json) -> Json | Picture:
        match name:
            case "site":
                return self._edits.read()
            case "picture":
                return self._edits.picture(checked(requests.Download, body).file)
            case "rooms":
                return proposals.rooms(self._edits.preview(checked(requests.Preview, body).changes))
            case "review":
                return proposals.review(self._edits.preview(checked(requests.Preview, body).changes))
            case "nodes":
                preview = checked(requests.Preview, body)
                planning = partial(proposals.nodes, self._edits.preview(preview.changes), preview.count)
                return apart(planning) if self._latest else planning()
            case "route":
                return proposals.route(self._report.config)
            case "ports":
                return measuring.ports()
            case "doctor":
                return measuring.doctor(self._report.config, self._report.traffic.rounds_hz)
            case "stored":
                return measuring.stored(self._report.config)
        raise ConfigError("there is no such request")
