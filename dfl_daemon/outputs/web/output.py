"""The web output: serves while the site has [web], and follows reloads. Its troubles never stop sensing."""

import asyncio
import os
from contextlib import AsyncExitStack
from importlib import import_module

import structlog

from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.web.context import Context, Editor
from dfl_daemon.outputs.web.feed import Feed
from dfl_daemon.outputs.web.files import read_files
from dfl_daemon.site.web_settings import WebSettings

RETRY_S = 1.0

log = structlog.get_logger()


class WebOutput:
    def __init__(self, editor: Editor | None = None) -> None:
        self.problem: str | None = None  # why a map that is asked for is not served
        self._feed, self._editor = Feed(), editor
        self._settings: WebSettings | None = None
        self._reloaded = asyncio.Event()
        self._server = AsyncExitStack()
        self._serving: Context | None = None

    def update(self, report: Report) -> None:
        self._feed.update(report)
        if self._editor:
            self._editor.update(report)
        self.configure(report.config.web)

    def configure(self, settings: WebSettings | None) -> None:
        """A site that is still being set up has settings, and no reports."""
        if settings is not self._settings:  # if equal, its files may still have changed
            self._settings = settings
            self._reloaded.set()

    async def run(self) -> None:
        async with self._server:
            while await self._reloaded.wait():
                self._reloaded.clear()
                self.problem = await self._follow(self._settings)
                if self.problem:
                    await asyncio.sleep(RETRY_S)
                    self._reloaded.set()

    async def _follow(self, settings: WebSettings | None) -> str | None:
        """Brings the server in line with the settings, or says why it cannot."""
        if not settings:
            await self._stop()
            return None
        try:
            files = await asyncio.to_thread(read_files, settings)
            if self._serving and files.access == self._serving.files.access:
                self._serving.files = files
            else:  # no connection outlives the rights that it had
                await self._stop()
                await self._start(Context(self._feed, files, self._editor))
                log.info("map served", url=settings.url)
        except ConfigError as error:
            await self._stop()
            return str(error)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else str(error)
            return f"cannot listen on {settings.url}: {cause}; check [web] host and port"
        return None

    async def _start(self, context: Context) -> None:
        await asyncio.to_thread(import_module, "aiohttp.web")  # slow enough to hold up the other outputs
        from dfl_daemon.outputs.web.server import serving

        await self._server.enter_async_context(serving(context))
        self._serving = context

    async def _stop(self) -> None:
        self._serving = None
        await self._server.aclose()
