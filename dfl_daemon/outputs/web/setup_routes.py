"""The routes of the setup pages. All are POST, so that all need the token for editing."""

from aiohttp import web

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.requests import read_body
from dfl_daemon.outputs.web.context import Context, Editor
from dfl_daemon.outputs.web.files import MAX_PICTURE_MIB, PICTURE_TYPES, Picture
from dfl_daemon.outputs.web.map_routes import picture_response
from dfl_daemon.site.site_file import MAX_BYTES

SUFFIXES = {content_type: suffix for suffix, content_type in PICTURE_TYPES.items()}


def routes(context: Context) -> list[web.RouteDef]:
    def editor() -> Editor:
        assert context.editor  # there is one wherever there is a token for editing
        return context.editor

    async def upload(request: web.Request) -> web.Response:
        if not (suffix := SUFFIXES.get(request.content_type)):
            raise DflError("a floor plan must be a PNG, JPEG, WebP or SVG picture")
        data = await _body(request, MAX_PICTURE_MIB << 20)
        return web.json_response(body=encode(await editor().upload(suffix, data, str(request.remote))))

    async def handle(request: web.Request) -> web.Response:
        name, body = request.match_info["name"], read_body(await _body(request, MAX_BYTES), MAX_BYTES)
        answer = await editor().handle(name, body, str(request.remote))
        return (
            picture_response(answer)
            if isinstance(answer, Picture)
            else web.json_response(body=encode(answer))
        )

    return [web.post("/api/floor-plan", upload), web.post("/api/setup/{name}", handle)]


async def _body(request: web.Request, max_bytes: int) -> bytes:
    size = request.content_length or 0
    if size <= max_bytes:  # one that states no size, or is compressed, is counted as it comes
        data = bytearray()
        while len(data) <= max_bytes and (more := await request.content.read(1 << 16)):
            data += more
        if (size := len(data)) <= max_bytes:
            return bytes(data)
    raise web.HTTPRequestEntityTooLarge(
        max_bytes, size, text=f"it is over the limit of {max_bytes >> 20} MiB\n"
    )
