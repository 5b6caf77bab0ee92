"""The web output: serves while the site has [web], and follows reloads. Its troubles never stop sensing."""

import asyncio
import os
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from importlib import import_module

import structlog

from dfl_daemon.errors import ConfigError
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.web.broadcast import Broadcast, NotSetUpError
from dfl_daemon.outputs.web.context import Context, Editor
from dfl_daemon.outputs.web.files import read_files
from dfl_daemon.site.web_settings import WebSettings

RETRY_S = 1.0

log = structlog.get_logger()


class WebOutput:
    def __init__(self, make_editor: Callable[[], Editor] | None = None) -> None:
        self.problem: str | None = None  # why a map that is asked for is not served
        self._broadcast, self._make_editor = Broadcast(), make_editor
        self._editor: Editor | None = None
        self._settings: WebSettings | None = None
        self._reloaded = asyncio.Event()
        self._server = AsyncExitStack()
        self._serving: Context | None = None

    def update(self, report: Report) -> None:
        self._broadcast.update(report)
        if self._editor:
            self._editor.update(report)
        self.configure(report.config.web)

    def configure(self, settings: WebSettings | None) -> None:
        """A site that is still being set up has settings, and no reports."""
        if settings is not self._settings:  # if equal, its files may still have changed
            self._settings = settings
            self._reloaded.set()

    async def run(self) -> None:
        """The server outlasts this, until `close`: a page stays connected as the daemon takes over."""
        while await self._reloaded.wait():
            self._reloaded.clear()
            self.problem = await self._follow(self._settings)
            if self.problem:
                await asyncio.sleep(RETRY_S)
                self._reloaded.set()

    async def _follow(self, settings: WebSettings | None) -> str | None:
        """Brings the server in line with the settings, or says why it cannot."""
        if not settings:
            await self.close()
            return None
        try:
            files = await asyncio.to_thread(read_files, settings)
            if self._serving and files.access == self._serving.files.access:
                self._serving.files = files
            else:  # no connection outlives the rights that it had
                await self.close()
                if files.access.edit_token and self._make_editor and not self._editor:
                    self._editor = await asyncio.to_thread(self._make_editor)
                    with suppress(NotSetUpError):
                        self._editor.update(self._broadcast.report)
                await self._start(Context(self._broadcast, files, self._editor))
                log.info("map served", url=settings.url)
        except ConfigError as error:
            await self.close()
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

    async def close(self) -> None:
        self._serving = None
        await self._server.aclose()
