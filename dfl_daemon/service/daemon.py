"""The daemon: joins the inputs, the worker, the outputs and the control socket."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import structlog

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.store import Store, other_nodes
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.outputs import diagnostics
from dfl_daemon.outputs.mqtt.output import MqttOutput
from dfl_daemon.outputs.report import Output, Report
from dfl_daemon.outputs.requests import CalibrateRequest, Json, ThingRequest, checked
from dfl_daemon.outputs.web.context import Editor
from dfl_daemon.outputs.web.output import WebOutput
from dfl_daemon.service import systemd
from dfl_daemon.service.calibrator import Calibrator
from dfl_daemon.service.control import ControlServer, Progress, relay
from dfl_daemon.service.historian import EraseRequest, Historian
from dfl_daemon.service.keeper import Keeper, lock_state
from dfl_daemon.service.loader import Loaded, load, read_site
from dfl_daemon.service.logs import HealthLog
from dfl_daemon.service.waiting import wait_until_set_up
from dfl_daemon.service.worker import Worker
from dfl_daemon.site.config import Config, Draft
from dfl_daemon.snapshot import Health, ProblemCode, Snapshot
from dfl_daemon.sources.live import open_inputs

CHECK_S = 0.5
STALLED_S = 4.0
LAST_SAVE_S = 5.0

log = structlog.get_logger()


async def serve(site_file: Path, make_editor: Callable[[Path, Path], Editor]) -> None:
    """Runs until SIGTERM or SIGINT. SIGHUP reloads the site's file."""
    stop, hangup = asyncio.Event(), asyncio.Event()
    for number, event in ((signal.SIGTERM, stop), (signal.SIGINT, stop), (signal.SIGHUP, hangup)):
        asyncio.get_running_loop().add_signal_handler(number, event.set)
    config = read_site(site_file)
    web = WebOutput(partial(make_editor, site_file, config.site.state_dir))
    with lock_state(config.site.state_dir):
        try:
            if isinstance(config, Draft):
                config = await wait_until_set_up(site_file, config, web, stop, hangup)
            if not isinstance(config, Draft):
                await Daemon(site_file, config, web).run(stop, hangup)
        except ExceptionGroup as group:  # an output's `DflError` is to reach the user as a message
            raise group.exceptions[0] from None
        finally:
            await web.close()


class Daemon:
    def __init__(self, site_file: Path, config: Config, web: WebOutput) -> None:
        self._site_file, self._state_dir = site_file, config.site.state_dir
        self._loop = asyncio.get_running_loop()
        self._loaded = load(config)
        self._loading = asyncio.Lock()
        self._reload_problem: str | None = None
        self._checked: dict[ProblemCode, str | None] = {}
        self._inputs = ExitStack()
        self._worker = Worker(self._loaded.pipeline, self._from_worker)
        self._keeper = Keeper(self._state_dir, self._worker, lambda: self._latest)
        self._control = ControlServer(self._state_dir, self.handle)
        self._calibrator = Calibrator(self._worker, lambda: self._latest, self._adopt)
        self._mqtt = MqttOutput(self.handle)
        self._web = web
        self._historian = Historian(self._state_dir, self._worker)
        # Each gets every report.
        self.outputs: list[Output] = [self._mqtt, self._web, HealthLog(), self._historian]

    async def run(self, stop: asyncio.Event, hangup: asyncio.Event) -> None:
        worker = self._worker
        self._keeper.restore_holds()
        self._publish(worker.report(worker.pipeline.state.silent(0.0, expected=True)))
        with ExitStack() as stack:
            worker.start()
            stack.callback(worker.stop)
            stack.enter_context(self._inputs).enter_context(self._open_inputs())
            await stack.enter_context(closing(self._control)).keep_open()
            async with asyncio.TaskGroup() as group:
                jobs = [
                    *(output.run() for output in self.outputs),
                    self._watch_worker(),
                    self._watch("storage", self._keeper.keep),
                    self._watch("control", self._control.keep_open),
                    self._reload_at(hangup),
                ]
                tasks = [group.create_task(job) for job in jobs]
                log.info("started", site=self._latest.config.site.id, state_dir=str(self._state_dir))
                systemd.notify("READY=1")
                await stop.wait()
                systemd.notify("STOPPING=1")
                for task in tasks:
                    task.cancel()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._historian.close(), LAST_SAVE_S)
            with suppress(TimeoutError):
                if problem := await asyncio.wait_for(self._keeper.keep(everything=True), LAST_SAVE_S):
                    log.warning("state not saved", reason=problem)
        log.info("stopped")

    async def handle(self, name: str, body: Json, progress: Progress = lambda step: None) -> Json:
        """Carries out a request from the control socket or from MQTT."""
        match name:
            case "status":
                return diagnostics.status(self._latest, self._mqtt.problem, self._reload_problem)
            case "links":
                return self._latest.config.wiring() | {"live_pairs": self._latest.live_pairs.tolist()}
            case "calibrate":
                return await self._calibrator.calibrate(checked(CalibrateRequest, body), progress)
            case "clear":
                log.info("tracks cleared")
                await self._worker.call(lambda: self._worker.pipeline.clear())
            case "thing":
                target = checked(ThingRequest, body).target
                await self._worker.call(lambda: self._worker.pipeline.take_for_thing(target))
            case "apply":
                await self._apply()
            case "reload":
                await self._load()
            case "erase":
                return {"erased": await self._historian.erase(checked(EraseRequest, body))}
            case "feed":
                await self._keeper.keep(everything=True)  # a recording starts from the stored state
                await relay(self._worker, progress)
            case _:
                raise ConfigError("there is no such request")
        return {}

    def _open_inputs(self) -> AbstractContextManager[None]:
        return open_inputs(self._loaded.pipeline.config, self._worker.on_bytes, self._worker.on_state)

    def _from_worker(self, report: Report) -> None:
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._publish, report)

    def _publish(self, report: Report) -> None:
        if report.reload_problem != self._reload_problem:
            report = replace(report, reload_problem=self._reload_problem)
        self._latest = report.with_problems(self._problems(report))
        for output in self.outputs:
            output.update(self._latest)

    def _problems(self, report: Report) -> dict[ProblemCode, str | None]:
        """Those that the daemon meets outside the worker."""
        problems: dict[ProblemCode, str | None] = {
            **self._checked,
            "web": self._web.problem,
            "history": self._historian.problem,
            "same_id": self._mqtt.namesake,
            "broker": self._mqtt.trouble,
        }
        if self._loaded.problem and not report.calibration:
            problems["no_baseline"] = self._loaded.problem
        return problems

    async def _watch_worker(self) -> None:
        """Feeds systemd's watchdog while the pipeline makes progress, and says so when it does not."""
        while True:
            await asyncio.sleep(CHECK_S)
            report, last = self._latest, self._latest.snapshot
            if self._worker.now_s() - self._worker.progress_s >= STALLED_S:
                stalled = Health({"solver": "the pipeline has stalled"})
                self._repeat(Snapshot.unknown(last.estimate, last.zones, stalled))
                continue
            state = "; ".join(last.health.problems.values()) or ("sensing" if last.sensing else "starting")
            systemd.notify("WATCHDOG=1", f"STATUS={' '.join(state.split())}")
            if report.with_problems(self._problems(report)) is not report:  # the next round may be far off
                self._repeat(replace(last, events=()))

    def _repeat(self, snapshot: Snapshot) -> None:
        self._publish(replace(self._latest, snapshot=snapshot, of_round=False))

    async def _watch(self, code: ProblemCode, check: Callable[[], Awaitable[str | None]]) -> None:
        while True:
            self._checked[code] = await check()
            await asyncio.sleep(2 * CHECK_S)

    async def _reload_at(self, hangup: asyncio.Event) -> None:
        while await hangup.wait():
            hangup.clear()
            with suppress(DflError):
                await self._apply()

    async def _apply(self) -> None:
        """Puts the site's file in force."""
        try:
            await self._load(
                await asyncio.to_thread(read_site, self._site_file, self._loaded.pipeline.config)
            )
        except DflError as error:
            self._reload_problem = str(error)
            log.error("not reloaded; the running configuration stays", reason=str(error))
            raise
        self._reload_problem = None
        log.info("reloaded")

    async def _adopt(self, baseline: Baseline) -> None:
        await asyncio.to_thread(Store(self._state_dir).save_baseline, baseline)
        await self._load()

    async def _load(self, config: Config | None = None) -> None:
        """Builds the new pipeline beside the running one, and swaps only if that works."""
        async with self._loading:
            worker, running = self._worker, self._worker.pipeline
            config = config or running.config
            drift = await worker.drift()
            loaded = await asyncio.to_thread(load, config, replace(self._loaded, pipeline=running), drift)
            same_mesh = not other_nodes(running.mesh, loaded.pipeline.mesh)
            if loaded.problem and same_mesh and (running.estimator or config is running.config):
                raise DflError(loaded.problem)
            if rewired := config.wiring() != running.config.wiring():
                await asyncio.to_thread(self._inputs.close)
            self._loaded = loaded
            await worker.call(lambda: self._install(loaded))
            if rewired:
                self._inputs.enter_context(self._open_inputs())

    def _install(self, loaded: Loaded) -> None:
        old, new = self._worker.pipeline.calibration, loaded.pipeline.calibration
        self._worker.install(loaded.pipeline)
        if new and (not old or old.baseline.taken_unix_s != new.baseline.taken_unix_s):
            # The holds came from the old baseline. The new estimator's only tracks are restored sleepers.
            loaded.pipeline.state.occupancy.clear()
            log.info("new baseline", rounds=new.baseline.rounds)
            self._worker.announce("calibrated")
