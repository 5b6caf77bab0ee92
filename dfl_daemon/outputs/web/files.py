"""The [web] table together with the files that it names."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from dfl_daemon.errors import ConfigError
from dfl_daemon.site.web_settings import WebSettings

MAX_TOKEN = 256
TOKEN_PATTERN = rf"[!-~]{{16,{MAX_TOKEN}}}"  # what an HTTP header can carry, and too long to guess
MAX_PICTURE_MIB = 10
PICTURE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}


@dataclass(frozen=True)
class Picture:
    content_type: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class Access:
    """Where the server listens, and whom it lets in. Without a token for viewing, anyone there may view."""

    host: str
    port: int
    names: tuple[str, ...]
    view_tokens: tuple[str, ...] = field(repr=False)
    edit_token: str | None = field(repr=False)


@dataclass(frozen=True)
class WebFiles:
    access: Access
    floor_plan: Picture | None


def read_files(settings: WebSettings) -> WebFiles:
    """Raises `ConfigError` for a file that is missing or unfit."""
    view = read_token("token_file", settings.token_file) if settings.token_file else None
    edit = read_token("edit_token_file", settings.edit_token_file) if settings.edit_token_file else None
    viewing = tuple(filter(None, (view, edit))) if view or settings.is_open_to_others else ()
    return WebFiles(
        Access(settings.host, settings.port, settings.names, viewing, edit),
        read_picture(settings.floor_plan.file) if settings.floor_plan else None,
    )


def read_token(key: str, path: Path) -> str:
    token = _read(key, path, 4 * MAX_TOKEN).decode("utf-8-sig", errors="replace").strip()
    if not re.fullmatch(TOKEN_PATTERN, token):
        raise ConfigError(
            f"[web] {key}: {path} should hold, as UTF-8 text, only a token of 16 to {MAX_TOKEN} ASCII "
            "letters, digits or signs with no space; `openssl rand -hex 24` makes one"
        )
    return token


def read_picture(path: Path) -> Picture:
    if not (content_type := PICTURE_TYPES.get(path.suffix.lower())):
        raise ConfigError(f"[web] floor_plan file: save {path} as one of {', '.join(PICTURE_TYPES)}")
    data = _read("floor_plan file", path, (MAX_PICTURE_MIB << 20) + 1)
    if len(data) > MAX_PICTURE_MIB << 20:
        raise ConfigError(f"[web] floor_plan file: {path} is over the limit of {MAX_PICTURE_MIB} MiB")
    return Picture(content_type, data)


def _read(key: str, path: Path, max_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise ConfigError(f"[web] {key}: cannot read {path}: {error.strerror}") from None
