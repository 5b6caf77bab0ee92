"""Runs the demo's parts together. The daemon and its calibration are the very commands that a user runs."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import aiomqtt
from rich.live import Live

from dfl_daemon.demo.broker import HOST, embedded_broker, free_port
from dfl_daemon.demo.stage import Stage
from dfl_daemon.demo.view import View
from dfl_daemon.errors import DflError
from dfl_daemon.site.config import Config, load_config
from dfl_daemon.site.web_settings import DEFAULT_PORT, WebSettings

FRAME_S = 0.1
GRACE_S = 5  # for a command to end before it is killed
MAX_QUEUED = 1000
LOG_LINES = 10  # shown when a command fails


async def run_demo(
    stage_type: type[Stage], seconds: float | None, preferred_port: int, home: Config | None = None
) -> None:
    """Returns `seconds` after the calibration, or on a signal, and leaves no process and no file."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, stop.set)

    async with AsyncExitStack() as parts:
        folder = Path(parts.enter_context(TemporaryDirectory(prefix="dfl-demo-")))
        port = await parts.enter_async_context(embedded_broker(preferred_port))
        stage, site = stage_type(folder, home), folder / "site.toml"
        # Of two demos that start together, only one has the broker's port, and only it tries the map's.
        web = WebSettings(host=HOST, port=free_port(DEFAULT_PORT if port == preferred_port else 0))
        site.write_text(stage.site_toml(HOST, port, web.port))
        config = load_config(site)
        prefix = f"{config.mqtt.prefix}/{config.site.id}/"
        view = View(config, stage.radios, f"mosquitto_sub -p {port} -v -t 'dfl/#'", web.url)
        _remark(f"SIMULATED: {stage.radios} and two people. The daemon and the broker are real.")
        _remark(f"Broker: {HOST}:{port}, topics {prefix}#. Also try: dfl status --config {site}")
        _remark(f"Live map: {web.url}")

        client = aiomqtt.Client(HOST, port, max_queued_incoming_messages=MAX_QUEUED)
        await parts.enter_async_context(client)
        await client.subscribe(prefix + "#")
        parts.enter_context(stage.player).play(stage.chunks())
        daemon = await parts.enter_async_context(_command(site, "run"))
        live = parts.enter_context(_screen(view))
        online = asyncio.Event()

        def announce(phase: str) -> None:
            view.phase = phase
            if not live:
                _remark(phase)

        async def subscribe() -> None:
            async for message in client.messages:
                topic, payload = (
                    message.topic.value.removeprefix(prefix),
                    message.payload.decode(errors="replace"),
                )
                if (topic, payload) == ("status", "online"):
                    online.set()
                if live:
                    view.receive(topic, payload)
                elif topic == "positions":
                    print(payload, flush=True)

        async def direct() -> None:
            announce("Starting the daemon...")
            await online.wait()
            announce(f"Calibrating the empty room for {stage.calibration_s} s...")
            async with _command(
                site, "calibrate", "--delay", "0", "--duration", str(stage.calibration_s)
            ) as calibration:
                await _succeeds(calibration, site, "calibrate")
            stage.calibrated = True
            if seconds is not None:
                loop.call_later(seconds, stop.set)
            announce("Two people come, walk about and go.")
            while True:
                view.truth = stage.truth().values()
                await asyncio.sleep(FRAME_S)

        jobs = [stop.wait(), subscribe(), direct(), _succeeds(daemon, site, "run")]
        tasks = [asyncio.create_task(job) for job in jobs + ([_draw(live)] if live else [])]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        if not stop.is_set():  # Ctrl-C reaches the commands too, and may end them first
            await asyncio.wait(tasks[:1], timeout=FRAME_S)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if not stop.is_set():
            done.pop().result()


async def _draw(live: Live) -> None:
    while True:
        live.refresh()
        await asyncio.sleep(FRAME_S)


@contextmanager
def _screen(view: View) -> Iterator[Live | None]:
    if sys.stdout.isatty():
        with Live(view, screen=True, auto_refresh=False) as live:
            yield live
    else:
        yield None


@asynccontextmanager
async def _command(site: Path, name: str, *arguments: str) -> AsyncIterator[asyncio.subprocess.Process]:
    """Runs `dfl NAME`, with its output in a file beside the site's."""
    with (site.parent / f"{name}.log").open("wb") as log:
        command = [sys.executable, "-P", "-m", "dfl_daemon", name, "--config", str(site), *arguments]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        try:
            await asyncio.wait_for(process.wait(), GRACE_S)
        except TimeoutError:
            process.kill()
            await process.wait()


async def _succeeds(process: asyncio.subprocess.Process, site: Path, name: str) -> None:
    if status := await process.wait():
        lines = (site.parent / f"{name}.log").read_text().splitlines()[-LOG_LINES:]
        raise DflError("\n".join([f"the demo's `dfl {name}` ended with status {status}", *lines]))


def _remark(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
