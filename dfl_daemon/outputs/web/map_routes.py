"""The routes of the live map, /metrics and /healthz."""

from aiohttp import web

from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.web import metrics
from dfl_daemon.outputs.web.context import Context
from dfl_daemon.outputs.web.files import Picture


def routes(context: Context) -> list[web.RouteDef]:
    broadcast = context.broadcast

    async def layout(request: web.Request) -> web.Response:
        return web.json_response(body=broadcast.layout())

    async def frame(request: web.Request) -> web.Response:
        return web.json_response(body=await broadcast.frame(request.query.get("after")))

    async def floor_plan(request: web.Request) -> web.Response:
        if not (picture := context.files.floor_plan):
            raise web.HTTPNotFound
        return picture_response(picture)

    async def prometheus(request: web.Request) -> web.Response:
        return web.Response(
            body=metrics.render(broadcast.report), headers={"Content-Type": metrics.CONTENT_TYPE}
        )

    async def healthz(request: web.Request) -> web.Response:
        snapshot = broadcast.report.snapshot
        body = {"sensing": snapshot.sensing, "problems": sorted(snapshot.health.problems)}
        return web.json_response(body=encode(body), status=200 if snapshot.sensing else 503)

    return [
        web.get("/api/layout", layout),
        web.get("/api/frame", frame),
        web.get("/api/floor-plan", floor_plan),
        web.get("/metrics", prometheus),
        web.get("/healthz", healthz),
    ]


def picture_response(picture: Picture) -> web.Response:
    download = {"Content-Disposition": "attachment"}  # an SVG must never open as a page of ours
    return web.Response(body=picture.data, content_type=picture.content_type, headers=download)
