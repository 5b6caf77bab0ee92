"""Finds and reads site.toml, and finds a site's state. Imports little, so `dfl status` starts fast."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from dfl_daemon.errors import ConfigError

MAX_BYTES = 1 << 20
ID_PATTERN = r"[A-Za-z0-9_-]{1,64}"
SERVICE_CONFIGS, SERVICE_STATES = Path("/etc/dfl"), Path("/var/lib/dfl")  # as in dfl@.service


def find_site_file(given: Path | None) -> Path:
    """The given file, else ./site.toml, else that of the machine's only service."""
    if given:
        return given
    if Path("site.toml").exists():
        return Path("site.toml")
    found = sorted(SERVICE_CONFIGS.glob("*.toml"))
    if not found:
        raise ConfigError(f"no site.toml here, and no site in {SERVICE_CONFIGS}: give --config FILE")
    if len(found) > 1:
        raise ConfigError(f"there are several sites: give --config with one of {', '.join(map(str, found))}")
    return found[0]


def read_tables(path: Path) -> dict[str, Any]:
    return parse_tables(path, read_bytes(path))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error


def parse_tables(path: Path, data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of 1 MiB for a site file")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except RecursionError as error:
        raise ConfigError(f"{path} nests its lists too deeply") from error
    except ValueError as error:
        raise ConfigError(
            f'{path} is not valid TOML: {error}. Put text in straight quotes ("lab"), write decimals '
            "with a point (3.4), and give each key once"
        ) from error


def from_folder(folder: Path, given: str | Path) -> Path:
    return folder / os.path.expanduser(given)  # noqa: PTH111 - pathlib's raises for an unknown user


def to_folder(folder: Path, path: Path) -> str:
    """As a file in that folder would name it."""
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def find_state_dir(given: Path | None) -> Path:
    """Reads only the [site] table, so that it is quick, and works while another table has a mistake."""
    path = find_site_file(given)
    if state_dir := state_dir_of(path, read_tables(path)):
        return state_dir
    from dfl_daemon.site.config import load_config  # slow to import, and needed only to name the mistake

    return load_config(path).site.state_dir


def state_dir_of(path: Path, tables: dict[str, Any]) -> Path | None:
    """Where the site keeps its state and socket, or None if its [site] table is too wrong to tell."""
    path = path.absolute()
    match tables.get("site"):
        case {"state_dir": str(given)} if "\0" not in given:
            return from_folder(path.parent, given)
        case {"state_dir": _}:
            return None
        case _ if path.parent.resolve() == SERVICE_CONFIGS:
            return SERVICE_STATES / path.stem
        case {"id": str(site_id)} if re.fullmatch(ID_PATTERN, site_id):
            return path.parent / "state" / site_id
    return None
