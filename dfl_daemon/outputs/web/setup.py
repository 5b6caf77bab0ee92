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
class Setup:
    settings: WebSettings
    token: str | None = field(repr=False)
    floor_plan: Picture | None


def read_setup(settings: WebSettings) -> Setup:
    """Raises `ConfigError` for a file that is missing or unfit."""
    token_file, plan = settings.token_file, settings.floor_plan
    return Setup(settings, _token(token_file) if token_file else None, _picture(plan.file) if plan else None)


def _token(path: Path) -> str:
    token = _read("token_file", path, 4 * MAX_TOKEN).decode("utf-8-sig", errors="replace").strip()
    if not re.fullmatch(TOKEN_PATTERN, token):
        raise ConfigError(
            f"[web] token_file: {path} should hold, as UTF-8 text, only a token of 16 to {MAX_TOKEN} ASCII "
            "letters, digits or signs with no space; `openssl rand -hex 24` makes one"
        )
    return token


def _picture(path: Path) -> Picture:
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
