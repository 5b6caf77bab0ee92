"""Saves site.toml: only what is valid, whole or not at all, and never over someone else's edit."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from dfl_daemon.disk import locked, make_folder, replace_file, write_atomically, writing
from dfl_daemon.errors import DflError
from dfl_daemon.site.config import Config, Draft, config_of
from dfl_daemon.site.site_file import parse_tables, read_bytes

if TYPE_CHECKING:
    from dfl_daemon.site.editing import Changes

VERSIONS, MAX_VERSIONS = "site-files", 20  # a folder in the site's state


class EditedMeanwhileError(DflError):
    """The file is no longer the one that the change was made to."""


@dataclass(frozen=True)
class SiteText:
    """What the site's file holds, or is to hold. A file that does not exist holds nothing.

    before = SiteText.read(path)
    before.changed({"nodes": [{"id": 1, "x": 0, "y": 0}, ...]}).save(over=before)
    """

    path: Path
    data: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_bytes(path) if path.exists() else b"")

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.data).hexdigest()[:16]

    def tables(self) -> dict[str, Any]:
        return parse_tables(self.path, self.data)

    def config(self, kind: type[Config] = Draft) -> Config:
        return config_of(self.path, self.tables(), kind)

    def changed(self, changes: "Changes") -> "SiteText":
        from dfl_daemon.site.editing import edited  # a daemon that only reads does without tomlkit

        self.tables()
        return SiteText(self.path, edited(self.data.decode("utf-8-sig"), changes).encode())

    def save(self, over: "SiteText", kind: type[Config] = Draft) -> Config:
        """`over` becomes the newest of the earlier versions. A link to the file stays a link."""
        config = self.config(kind)
        archive, target = config.site.state_dir / VERSIONS, self.path.resolve()
        with writing(self.path):
            make_folder(archive)
            with locked(archive.resolve()):
                self._refuse_if_not(over)
                if self.data != over.data:
                    if target.exists() and not os.access(target, os.W_OK):
                        raise DflError(f"cannot write {self.path}: it is read-only")
                    _archive(config.site.state_dir, over.data)
                    self._refuse_if_not(over)  # an editor takes no lock, and archiving takes a while
                    partial = target.with_name(f".{target.name}.partial")
                    replace_file(target, self.data, partial, like=target if target.exists() else None)
        return config

    def _refuse_if_not(self, expected: "SiteText") -> None:
        if self.read(self.path) != expected:
            raise EditedMeanwhileError(f"{self.path} was changed meanwhile, and is left as it is")


def earlier_versions(state_dir: Path) -> list[Path]:
    """Newest first. Each file's time is that at which it was replaced."""
    return sorted((state_dir / VERSIONS).glob("[0-9]" * 6 + ".toml"), reverse=True)


def _archive(state_dir: Path, data: bytes) -> None:
    versions = earlier_versions(state_dir)
    if data and not (versions and versions[0].read_bytes() == data):
        number = int(versions[0].stem) + 1 if versions else 1
        write_atomically(state_dir / VERSIONS / f"{number:06}.toml", data)
        for oldest in versions[MAX_VERSIONS - 1 :]:
            oldest.unlink(missing_ok=True)
