"""The bodies of the setup pages' requests."""

from typing import Annotated, Literal

from pydantic import Field

from dfl_daemon.outputs.requests import Json, Request
from dfl_daemon.setup.measuring import Stored

Point = Annotated[list[Annotated[float, Field(ge=-1e7, le=1e7)]], Field(min_length=2, max_length=2)]


class Preview(Request):
    """`changes` has each table that differs from the file's, whole."""

    changes: Json = Field(default_factory=dict)
    count: int | None = None  # of the nodes to propose


class Save(Request):
    revision: str  # of the file that the page has read
    changes: Json
    password: str | None = Field(default=None, max_length=250, pattern=r"^[^\r\n]*$")  # the broker's


class Restore(Request):
    revision: str
    number: int = Field(ge=0)


class Download(Request):
    file: str = Field(pattern=r"^[^\x00]*$")


class Teach(Request):
    route: list[Point] = Field(min_length=2, max_length=256)
    speed_mps: float = Field(ge=0.05, le=2)
    delay_s: float = Field(ge=0, le=600)


class RollBack(Request):
    kind: Stored
    number: int = Field(ge=1)


class WalkStep(Request):
    step: Literal["start", "into", "outside", "back", "finish"]
    zone: str = ""
