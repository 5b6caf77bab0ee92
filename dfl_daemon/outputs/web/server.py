"""The HTTP server. It only reads."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.resources import files
from pathlib import PurePath

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.web import metrics
from dfl_daemon.outputs.web.access import HEADERS, Guard
from dfl_daemon.outputs.web.feed import Feed
from dfl_daemon.outputs.web.setup import Setup

MAX_CONNECTIONS = 128  # so that viewers cannot use up the daemon's file descriptors
IDLE_S = 30.0
CLOSING_S = 0.1
STATIC_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

log = structlog.get_logger()
# The library's own log quotes malformed requests, and with them perhaps the token.
_SILENT = logging.Logger("web", logging.CRITICAL)


@asynccontextmanager
async def serving(setup: Setup, feed: Feed) -> AsyncIterator[None]:
    """Raises `OSError` if it cannot listen."""
    runner = web.AppRunner(
        _application(setup, feed),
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
        loop = asyncio.get_running_loop()
        with closing(await loop.create_server(accept, setup.settings.host, setup.settings.port)):
            yield
    finally:
        await runner.cleanup()


def _application(setup: Setup, feed: Feed) -> web.Application:
    guard, page = Guard(setup), _page_files()

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        guard.check_source(request)
        if handler is not static:  # the page holds nothing of the site, and asks for the token
            guard.check_token(request)
        try:
            return await handler(request)
        except Exception as error:
            if not isinstance(error, web.HTTPException):
                log.exception("map request failed")
            raise

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    async def static(request: web.Request) -> web.Response:
        content_type, text = page[request.path]
        return web.Response(text=text, content_type=content_type)

    async def layout(request: web.Request) -> web.Response:
        return web.json_response(body=feed.layout())

    async def frame(request: web.Request) -> web.Response:
        return web.json_response(body=await feed.frame(request.query.get("after")))

    async def floor_plan(request: web.Request) -> web.Response:
        if not (picture := setup.floor_plan):
            raise web.HTTPNotFound
        download = {"Content-Disposition": "attachment"}  # an SVG must never open as a page of ours
        return web.Response(body=picture.data, content_type=picture.content_type, headers=download)

    async def prometheus(request: web.Request) -> web.Response:
        return web.Response(body=metrics.render(feed.report), headers={"Content-Type": metrics.CONTENT_TYPE})

    async def healthz(request: web.Request) -> web.Response:
        snapshot = feed.report.snapshot
        body = {"sensing": snapshot.sensing, "problems": sorted(snapshot.health.problems)}
        return web.json_response(body=encode(body), status=200 if snapshot.sensing else 503)

    application = web.Application(middlewares=[guarded])
    application.on_response_prepare.append(add_headers)
    application.add_routes(
        [
            *(web.get(path, static) for path in page),
            web.get("/api/layout", layout),
            web.get("/api/frame", frame),
            web.get("/api/floor-plan", floor_plan),
            web.get("/metrics", prometheus),
            web.get("/healthz", healthz),
        ]
    )
    return application


def _page_files() -> dict[str, tuple[str, str]]:
    """The content type and the text for each path."""
    page = {
        f"/{file.name}": (content_type, file.read_text("utf-8"))
        for file in (files(__package__) / "static").iterdir()
        if (content_type := STATIC_TYPES.get(PurePath(file.name).suffix))
    }
    return page | {"/": page["/index.html"]}
