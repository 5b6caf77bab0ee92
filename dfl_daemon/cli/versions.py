"""What `dfl baseline` and `dfl model` share: the one in use is number 0, and 1 is the one before it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import typer

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.calibration.store import other_nodes
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.site.mesh import Mesh

Number = Annotated[int, typer.Argument(metavar="[NUMBER]", min=0, help="As in the list.")]
Kept = TypeVar("Kept", Baseline, LinkModel | None)


@dataclass(frozen=True)
class Versions(Generic[Kept]):
    kind: str
    paths: list[Path]
    read: Callable[[Path], Kept]
    mesh: Mesh  # the site's

    def print_list(self, describe: Callable[[Kept], str]) -> None:
        for number, path in enumerate(self.paths):
            try:
                stored = self.read(path)
            except DflError as error:
                print(f"{number:2}  {error}")
                continue
            note = "for other nodes" if self._misfit(stored) else "" if number else "in use"
            print(f"{number:2}  {describe(stored)}  {note}".rstrip())

    def numbered(self, number: int) -> Kept:
        if number >= len(self.paths):
            raise DflError(f"there is no {self.kind} {number}: the history holds {len(self.paths) - 1}")
        return self.read(self.paths[number])

    def earlier(self, number: int) -> Kept:
        """One that may be put in use again."""
        if not number:
            raise ConfigError(f"{self.kind} 0 is the one in use: give an earlier one")
        stored = self.numbered(number)
        if reason := self._misfit(stored):
            raise DflError(f"{self.kind} {number} is for other nodes: {reason}")
        return stored

    def _misfit(self, stored: Baseline | LinkModel | None) -> str | None:
        return other_nodes(stored.mesh, self.mesh) if stored else None


def taken(stored: Baseline | LinkModel) -> str:
    return datetime.fromtimestamp(stored.taken_unix_s).astimezone().isoformat(" ", "seconds")
