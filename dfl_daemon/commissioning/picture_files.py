"""What must hold before a picture is begun. Imports no matplotlib, which may be missing."""

from importlib.util import find_spec
from pathlib import Path

from dfl_daemon.errors import ConfigError, missing_extra

STILLS = (".png", ".svg", ".pdf")


def require_drawable(path: Path, suffixes: tuple[str, ...] = STILLS) -> None:
    if path.suffix.lower() not in suffixes:
        raise ConfigError(f"--output {path}: the name must end in one of {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ConfigError(f"--output {path}: there is no folder {path.parent}")
    if not find_spec("matplotlib"):
        raise missing_extra("plot", "pictures need matplotlib")
