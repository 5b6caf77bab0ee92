"""The routes of the map's timeline. Times are Unix milliseconds, and an end of null is still to come."""

import asyncio
import math
from collections.abc import Callable

import numpy as np
from aiohttp import web

from dfl_daemon.errors import DflError
from dfl_daemon.history.listing import note_words
from dfl_daemon.history.reading import Reader, reading
from dfl_daemon.history.rows import LASTING, SITE
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.web import frames
from dfl_daemon.outputs.web.context import Context
from dfl_daemon.site.grid import Grid

HOUR_MS = 3_600_000
MAX_DAY_H = 26  # with room for a clock change
HEAT_CELL_CM, MAX_HEAT_CELLS_ACROSS, HEAT_MARGIN_CELLS = 25, 150, 2

Query = Callable[[Reader, Report, int, int], object]


def routes(context: Context) -> list[web.RouteDef]:
    def route(name: str, query: Query, max_h: int) -> web.RouteDef:
        one_at_a_time = asyncio.Lock()  # so that viewers cannot take the threads that the daemon needs

        def answer(report: Report, since_ms: int, until_ms: int) -> bytes:
            with reading(report.config.site.state_dir) as reader:
                return encode(query(reader, report, since_ms, until_ms))

        async def handle(request: web.Request) -> web.Response:
            if not (report := context.broadcast.report).config.history:
                raise web.HTTPNotFound(text="This site keeps no history: add a [history] table.\n")
            span_ms = _span_ms(request, max_h)
            async with one_at_a_time:
                return web.json_response(body=await asyncio.to_thread(answer, report, *span_ms))

        return web.get(f"/api/history/{name}", handle)

    return [route("day", _day, MAX_DAY_H), route("spots", _spots, 1), route("heat", _heat, MAX_DAY_H)]


def _span_ms(request: web.Request, max_h: int) -> tuple[int, int]:
    try:
        since_ms, until_ms = int(request.query["since"]), int(request.query["until"])
    except (KeyError, ValueError):
        raise DflError("give since and until, in milliseconds since 1970") from None
    if not 0 <= since_ms < until_ms <= min(LASTING, since_ms + max_h * HOUR_MS):
        raise DflError(f"until must come after since, by at most {max_h} h")
    return since_ms, until_ms


def _day(reader: Reader, report: Report, since_ms: int, until_ms: int) -> object:
    zones = [SITE, *(zone.id for zone in report.config.zones)]
    return {
        "first": reader.first_ms,
        "now": reader.now_ms,
        "spans": [
            {
                "zone": zone or None,
                "state": state,
                "start": start,
                "end": _end(end),
                "seen": seen,
                "people": n,
            }
            for start, zone, end, seen, n, state in reader.spans(since_ms, until_ms, zones, only=True)
        ],
        "notes": [
            {"kind": note.kind, "start": note.start_ms, "end": _end(note.end_ms), "text": note_words(note)}
            for note in reader.notes(since_ms, until_ms)
        ],
    }


def _spots(reader: Reader, report: Report, since_ms: int, until_ms: int) -> object:
    return [
        {"id": track, "start": start, "end": _end(end), "x": x / 100, "y": y / 100, "radius": radius / 100}
        for start, track, end, x, y, radius in reader.spots(since_ms, until_ms)
    ]


def _heat(reader: Reader, report: Report, since_ms: int, until_ms: int) -> object:
    """Shaped as a frame's image. `peak_s` is the time that people spent in the brightest cell."""
    nodes_cm = 100 * report.mesh.nodes_m
    cell_cm = max(HEAT_CELL_CM, math.ceil(np.ptp(nodes_cm, axis=0).max() / MAX_HEAT_CELLS_ACROSS))
    left, bottom = (nodes_cm.min(axis=0) // cell_cm - HEAT_MARGIN_CELLS).astype(int).tolist()
    right, top = (nodes_cm.max(axis=0) // cell_cm + HEAT_MARGIN_CELLS).astype(int).tolist()
    spent_ms = np.zeros((top - bottom + 1, right - left + 1))
    for (column, row), each_ms in reader.heat(since_ms, until_ms, cell_cm).items():
        if left <= column <= right and bottom <= row <= top:
            spent_ms[row - bottom, column - left] = each_ms
    levels = np.log1p(spent_ms / 1000)  # so that a route shows beside a bed
    grid = Grid((left * cell_cm / 100, bottom * cell_cm / 100), cell_cm / 100, spent_ms.shape)
    return frames.image(grid, (levels / (levels.max() or 1)) ** 2) | {"peak_s": spent_ms.max() / 1000}


def _end(end_ms: int) -> int | None:
    return None if end_ms == LASTING else end_ms
