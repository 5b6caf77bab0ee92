"""The HTTP server: its limits, its guard, and the page's own files."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import PurePath

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.web import history_routes, map_routes, setup_routes
from dfl_daemon.outputs.web.access import HEADERS, Guard
from dfl_daemon.outputs.web.broadcast import NotSetUpError
from dfl_daemon.outputs.web.context import Context
from dfl_daemon.site.saving import EditedMeanwhileError

# Each gives the routes of one feature. A GET needs a viewer's rights, and any other method an editor's.
# A handler refuses by raising `DflError`, whose message the page shows.
ROUTES = (map_routes.routes, history_routes.routes, setup_routes.routes)

MAX_CONNECTIONS = 128  # so that viewers cannot use up the daemon's file descriptors
IDLE_S = 30.0
CLOSING_S = 0.1
STATIC_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
STATUSES: dict[type, int] = {NotSetUpError: 503, EditedMeanwhileError: 409}

log = structlog.get_logger()
# The library's own log quotes malformed requests, and with them perhaps the token.
_SILENT = logging.Logger("web", logging.CRITICAL)


@asynccontextmanager
async def serving(context: Context) -> AsyncIterator[None]:
    """Raises `OSError` if it cannot listen."""
    runner = web.AppRunner(
        _application(context),
        access_log=None,
        logger=_SILENT,
        keepalive_timeout=IDLE_S,
        shutdown_timeout=CLOSING_S,
    )
    await runner.setup()

    def accept() -> asyncio.BaseProtocol:
        """The oldest connection makes way, so that no crowd of viewers can keep a health check out."""
        assert runner.server
        ends = [each.transport for each in runner.server.connections]
        for oldest in [end for end in ends if end and not end.is_closing()][: 1 - MAX_CONNECTIONS]:
            log.warning("viewer dropped", reason=f"the limit is {MAX_CONNECTIONS} connections")
            oldest.abort()
        return runner.server()

    try:
        loop, access = asyncio.get_running_loop(), context.files.access
        with closing(await loop.create_server(accept, access.host, access.port)):
            yield
    finally:
        await runner.cleanup()


def _application(context: Context) -> web.Application:
    guard, page = Guard(context.files.access), dict(_page_files(resources.files(__package__) / "static"))
    page |= {"/": page["/index.html"], "/setup": page["/setup.html"]}

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        guard.check_source(request)
        if request.method not in ("GET", "HEAD") and not request.match_info.http_exception:
            guard.check_editor(request)
        elif handler is not static:  # the page holds nothing of the site, and asks for the token
            guard.check_viewer(request)
        try:
            return await handler(request)
        except DflError as error:
            return web.Response(text=f"{error}\n", status=STATUSES.get(type(error), 422))
        except Exception as error:
            if not isinstance(error, web.HTTPException | ConnectionError):
                log.exception("map request failed")
            raise

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    async def static(request: web.Request) -> web.Response:
        content_type, text = page[request.path]
        return web.Response(text=text, content_type=content_type)

    application = web.Application(middlewares=[guarded])
    application.on_response_prepare.append(add_headers)
    application.add_routes(web.get(path, static) for path in page)
    for routes in ROUTES:
        application.add_routes(routes(context))
    return application


def _page_files(folder: Traversable, prefix: str = "/") -> Iterator[tuple[str, tuple[str, str]]]:
    """Each path, with its content type and its text."""
    for file in folder.iterdir():
        if file.is_dir():
            yield from _page_files(file, f"{prefix}{file.name}/")
        elif content_type := STATIC_TYPES.get(PurePath(file.name).suffix):
            yield prefix + file.name, (content_type, file.read_text("utf-8"))
