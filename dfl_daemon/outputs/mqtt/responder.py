"""Answers the requests that come over MQTT."""

import asyncio
from collections.abc import Callable

import structlog

from dfl_daemon.errors import DflError
from dfl_daemon.outputs.mqtt.topics import Message, base_topic
from dfl_daemon.outputs.payloads import encode
from dfl_daemon.outputs.requests import Handler, Json, ResponsePayload, read_body
from dfl_daemon.site.config import Config

REQUESTS = ("status", "calibrate", "clear")
MAX_OPEN = 64

log = structlog.get_logger()


class Responder:
    """Outlives a connection, so that a calibration does too."""

    def __init__(self, handle: Handler, send: Callable[[Message], None]) -> None:
        self._handle, self._send = handle, send
        self._open: set[asyncio.Task[None]] = set()

    def take(self, config: Config, name: str, payload: bytes, retained: bool) -> None:
        try:
            if retained:
                raise DflError("it is retained, so it would run again at every start")
            if len(self._open) >= MAX_OPEN:
                raise DflError(f"{MAX_OPEN} requests are open already")
            body = read_body(payload)
        except DflError as error:
            log.warning("request ignored", request=repr(name[:40]), reason=str(error))
            return
        task = asyncio.create_task(self._answer(config, name[:40], body))
        self._open.add(task)
        task.add_done_callback(self._open.discard)

    async def _answer(self, config: Config, name: str, body: Json) -> None:
        response: ResponsePayload = {"schema": 1, "id": body.get("id"), "ok": False}
        try:
            if not config.mqtt.allow_commands:
                raise DflError("requests are off: set [mqtt] allow_commands = true")
            if name not in REQUESTS:
                raise DflError(f"there is no such request: use {', '.join(REQUESTS)}")
            response["result"] = await self._handle(name, body)
            response["ok"] = True
        except DflError as error:
            log.warning("request refused", request=repr(name), reason=repr(str(error)[:300]))
            response["error"] = str(error)
        self._send(Message(f"{base_topic(config)}/response/{name}", encode(response)))
