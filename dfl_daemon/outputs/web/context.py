"""What the server's routes work with."""

from dataclasses import dataclass
from typing import Protocol

from dfl_daemon.outputs.report import Report
from dfl_daemon.outputs.requests import Json
from dfl_daemon.outputs.web.broadcast import Broadcast
from dfl_daemon.outputs.web.files import Picture, WebFiles


class Editor(Protocol):
    """Carries out the requests of the setup pages, and refuses with `DflError`. `by` is an address."""

    def update(self, report: Report) -> None:
        """Gets every report. Must return at once."""

    async def handle(self, name: str, body: Json, by: str) -> Json | Picture: ...

    async def upload(self, suffix: str, data: bytes, by: str) -> Json: ...


@dataclass
class Context:
    broadcast: Broadcast
    files: WebFiles  # a reload replaces them
    editor: Editor | None
