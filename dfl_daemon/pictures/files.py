"""What must hold before a picture is begun, and its file. Imports no matplotlib, which may be missing."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from dfl_daemon.errors import ConfigError, DflError, missing_extra

STILLS = (".png", ".svg", ".pdf")


def require_drawable(path: Path, suffixes: tuple[str, ...] = STILLS) -> None:
    if path.suffix.lower() not in suffixes:
        raise ConfigError(f"--output {path}: the name must end in one of {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ConfigError(f"--output {path}: there is no folder {path.parent}")
    if not find_spec("matplotlib"):
        raise missing_extra("plot", "pictures need matplotlib")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the path only once it is whole. It may show where people were, so it is private."""
    try:
        descriptor, name = tempfile.mkstemp(".part", ".dfl-", path.parent)
    except OSError as error:
        raise DflError(f"cannot write {path}: {error.strerror}") from error
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
