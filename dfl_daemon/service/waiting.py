"""Stands in for the daemon while a site lacks its nodes or its port, and serves the pages that add them."""

import asyncio
from contextlib import closing, suppress
from pathlib import Path

import structlog

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.requests import Json
from dfl_daemon.outputs.web.output import WebOutput
from dfl_daemon.service import systemd
from dfl_daemon.service.control import ControlServer, Progress
from dfl_daemon.service.loader import read_site
from dfl_daemon.site.config import Config, Draft

CHECK_S = 0.2
UNFINISHED = "the site is not set up yet: open the link that `dfl setup` prints"

log = structlog.get_logger()


async def wait_until_set_up(
    site_file: Path, config: Config, web: WebOutput, stop: asyncio.Event, hangup: asyncio.Event
) -> Config:
    """Gives the finished site or, after `stop`, the draft."""

    async def handle(name: str, body: Json, progress: Progress) -> Json:
        nonlocal config
        if name != "apply":
            raise DflError(UNFINISHED)
        config = await asyncio.to_thread(read_site, site_file, config)
        web.configure(config.web)
        return {"starting": not isinstance(config, Draft)}

    web.configure(config.web)
    serving = asyncio.create_task(web.run())
    try:
        with closing(ControlServer(config.site.state_dir, handle)) as control:
            log.warning("waiting", reason=UNFINISHED)
            systemd.notify("READY=1", f"STATUS={UNFINISHED}")
            while isinstance(config, Draft) and not stop.is_set():
                if problem := web.problem or await control.keep_open():
                    raise DflError(problem)
                if hangup.is_set():
                    hangup.clear()
                    try:
                        await handle("apply", {}, lambda step: None)
                    except DflError as error:
                        log.error("not reloaded", reason=str(error))
                systemd.notify("WATCHDOG=1")
                await asyncio.sleep(CHECK_S)
    finally:
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving
    return config
