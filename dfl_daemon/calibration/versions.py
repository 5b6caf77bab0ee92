"""A site's baselines or models, by number: the one in use is 0, and 1 is the one before it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from dfl_daemon.calibration.baseline import Baseline
from dfl_daemon.calibration.link_model import LinkModel
from dfl_daemon.calibration.store import BASELINE, MODEL, Store, maybe_read_model, other_nodes, read_baseline
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.site.mesh import Mesh

Kept = TypeVar("Kept", Baseline, LinkModel | None)


@dataclass(frozen=True)
class Versions(Generic[Kept]):
    kind: str
    paths: list[Path]
    read: Callable[[Path], Kept]
    save: Callable[[Kept], None]
    mesh: Mesh  # the site's

    def numbered(self, number: int) -> Kept:
        if number >= len(self.paths):
            raise DflError(
                f"there is no {self.kind} {number}: the list holds {len(self.paths) - 1} earlier ones"
            )
        return self.read(self.paths[number])

    def roll_back(self, number: int) -> Kept:
        """Puts an earlier one in use again, and gives it."""
        if not number:
            raise ConfigError(f"{self.kind} 0 is the one in use: give an earlier one")
        stored = self.numbered(number)
        if reason := self.misfit(stored):
            raise DflError(f"{self.kind} {number} is for other nodes: {reason}")
        self.save(stored)
        return stored

    def misfit(self, stored: Baseline | LinkModel | None) -> str | None:
        return other_nodes(stored.mesh, self.mesh) if stored else None


def baselines(store: Store, mesh: Mesh) -> Versions[Baseline]:
    return Versions(
        "baseline", [store.folder / BASELINE, *store.history()], read_baseline, store.save_baseline, mesh
    )


def models(store: Store, mesh: Mesh) -> Versions[LinkModel | None]:
    return Versions(
        "model", [store.folder / MODEL, *store.history(MODEL)], maybe_read_model, store.save_model, mesh
    )
