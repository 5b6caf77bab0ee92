"""Requests to the daemon, as they come over MQTT or the control socket."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NotRequired, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from typing_extensions import TypedDict

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.mistakes import explain

MAX_REQUEST_BYTES = 64 * 1024

Json = dict[str, Any]
Handler = Callable[[str, Json], Awaitable[Json]]  # a request's name and body; raises DflError


class Request(BaseModel):
    """The response repeats `id`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, strict=True)

    id: str | int | float | None = None


class CalibrateRequest(Request):
    """Wait `delay` seconds, then capture for `duration`. `force` goes on despite motion or a track."""

    delay: float = Field(default=10, ge=0, le=3600)
    duration: float = Field(default=30, gt=0, le=3600)
    force: bool = False


class ThingRequest(Request):
    """The target with this id is no person."""

    target: int


class ResponsePayload(TypedDict):
    """`result` is the status for `status`, and a summary of the new baseline for `calibrate`."""

    schema: Literal[1]
    id: str | int | float | None
    ok: bool
    result: NotRequired[Json]
    error: NotRequired[str]


Kind = TypeVar("Kind", bound=Request)


def read_body(data: bytes, max_bytes: int = MAX_REQUEST_BYTES) -> Json:
    if len(data) > max_bytes:
        raise ConfigError(f"the request is over the limit of {max_bytes >> 10} KiB")
    try:
        body = json.loads(data)
        json.dumps(body, ensure_ascii=False).encode()  # half a surrogate pair could not be answered
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or isinstance(body.get("id"), dict | list):
        raise ConfigError('the request is not a JSON object such as {"id": "1"}')
    return body


def checked(kind: type[Kind], body: Json) -> Kind:
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        raise ConfigError("; ".join(explain(error, kind))) from None
