"""What the pages may read and change in the site's file, and the files that come with such changes."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from anyascii import anyascii
from tomlkit.exceptions import ConvertError

from dfl_daemon.disk import write_atomically
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.outputs.requests import Json
from dfl_daemon.outputs.web.files import Picture, read_picture
from dfl_daemon.service.loader import check_site, is_finished
from dfl_daemon.site.config import Config
from dfl_daemon.site.firmware_settings import ESP32_RING
from dfl_daemon.site.saving import VERSIONS, EditedMeanwhileError, SiteText, earlier_versions
from dfl_daemon.site.site_file import from_folder, read_bytes, to_folder

LISTS = ("walls", "doors", "zones", "exclusions", "nodes")
# No key that names a file is here: it could send any file to a broker or a viewer. Nor is any that lets in.
KEYS = {
    "site": ("name", "boundary"),
    "source": ("format", "port"),
    "mqtt": ("host", "port", "username", "tls"),
    "history": ("keep_days", "max_mb"),
    "web.floor_plan": ("file", "width_m", "x", "y"),  # only one that was uploaded
}
ACCESS_KEYS = ("host", "port", "names", "token_file", "edit_token_file")
UPLOADS, MAX_UNUSED_UPLOADS = "uploads", 4  # a folder in the site's state
MAX_ID_STEM = 56


class SiteEdits:
    def __init__(self, path: Path, state_dir: Path) -> None:
        self.path, self.state_dir = path, state_dir
        self._access: Json = {}  # as the file last had it without a mistake
        self.read()

    def read(self) -> Json:
        """A file with a mistake still has its earlier versions."""
        text, tables, problem = SiteText.read(self.path), None, None
        try:
            text.config()
            tables = _editable(whole := text.tables())
            self._access = {key: whole.get("web", {}).get(key) for key in ACCESS_KEYS}
        except ConfigError as error:
            problem = str(error)
        versions = earlier_versions(self.state_dir)
        return {
            "revision": text.revision,
            "tables": tables,
            "problem": problem,
            "versions": [
                {
                    "number": int(old.stem),
                    "until_unix_s": old.stat().st_mtime,
                    "changed": self._differing(old, new),
                }
                for old, new in zip(versions, [self.path, *versions], strict=False)
            ],
        }

    def preview(self, changes: Json) -> Config:
        """The site as it would be with these changes."""
        return self._changed(SiteText.read(self.path), changes).config()

    def save(self, revision: str, changes: Json, password: str | None, running: Config | None) -> None:
        before = self._at(revision)
        after = self._changed(before, changes)
        old, new = before.config().mqtt, after.config().mqtt
        if password is not None:
            if not new.username:
                raise ConfigError("a password needs a user name")
            file = self._keep(f"{secrets.token_hex(8)}.password", password.encode())
            after = after.changed({"mqtt": {"password_file": file}})
        elif old.username and new.username and (old.host, old.port, old.tls) != (new.host, new.port, new.tls):
            raise ConfigError("type the broker's password again: a stored one is not sent to a new address")
        self._save(after, before, running)

    def restore(self, revision: str, number: int, running: Config | None) -> None:
        """Who may view and edit stays as it is, or an old version could let in or lock out anyone."""
        before = self._at(revision)
        after = SiteText(self.path, read_bytes(self.state_dir / VERSIONS / f"{number:06}.toml"))
        self.read()
        self._save(after.changed({"web": self._access}), before, running)

    def upload(self, suffix: str, data: bytes) -> str:
        return self._keep(hashlib.sha256(data).hexdigest()[:16] + suffix, data)

    def picture(self, file: str) -> Picture:
        return read_picture(self._picture_path(SiteText.read(self.path), file))

    def _at(self, revision: str) -> SiteText:
        if (text := SiteText.read(self.path)).revision != revision:
            raise EditedMeanwhileError("the site's file was changed meanwhile, and is left as it is")
        return text

    def _save(self, after: SiteText, before: SiteText, running: Config | None) -> None:
        if running and not is_finished(after.config()):
            raise ConfigError("that would leave a running site without its nodes or the gateway's port")
        check_site(after, running)
        after.save(over=before)

    def _changed(self, text: SiteText, changes: Json) -> SiteText:
        allowed = {name: _allowed(name, change) for name, change in changes.items()}
        if allowed.get("nodes") and "source" not in allowed | text.tables():  # `dfl flash` needs both
            allowed = {"source": {"format": ESP32_RING}} | allowed
        if plan := allowed.get("web.floor_plan"):
            self._picture_path(text, str(plan["file"]))
        try:
            return text.changed(allowed)
        except (ConvertError, RecursionError):
            raise ConfigError("the change holds a value that TOML does not have") from None

    def _picture_path(self, text: SiteText, file: str) -> Path:
        path, web = from_folder(self.path.absolute().parent, file), text.config().web
        if path.parent == self.state_dir / UPLOADS or (
            web and web.floor_plan and path == web.floor_plan.file
        ):
            return path
        raise DflError("a floor plan has to be uploaded")

    def _keep(self, name: str, data: bytes) -> str:
        """Gives the path as the site's file has it. An upload stays for as long as any version names it."""
        folder = self.state_dir / UPLOADS
        named = b"".join(map(read_bytes, [self.path, *earlier_versions(self.state_dir)]))
        unused = [path for path in folder.glob("[!.]*") if path.name.encode() not in named]
        for oldest in sorted(unused, key=lambda path: path.stat().st_mtime)[: 1 - MAX_UNUSED_UPLOADS]:
            oldest.unlink(missing_ok=True)
        write_atomically(folder / name, data)
        return to_folder(self.path.absolute().parent, folder / name)

    def _differing(self, one: Path, other: Path) -> list[str]:
        with suppress(ConfigError):
            first, second = SiteText.read(one).tables(), SiteText.read(other).tables()
            return [name for name in first | second if first.get(name) != second.get(name)]
        return []


def _editable(tables: dict[str, Any]) -> Json:
    tables = tables | {"web.floor_plan": tables.get("web", {}).get("floor_plan", {})}
    kept: Json = {
        name: {k: v for k, v in tables.get(name, {}).items() if k in keys} for name, keys in KEYS.items()
    }
    if "history" not in tables:  # even an empty one turns the history on
        kept["history"] = None
    return kept | {name: tables.get(name, []) for name in LISTS}


def _allowed(name: str, change: Any) -> Any:
    """A table as the page has it, put as a change to the file: the keys that it lacks are taken out."""
    if name in LISTS and isinstance(change, list) and all(isinstance(each, dict) for each in change):
        return _with_ids(change) if name in ("zones", "exclusions") else change
    if name == "history" and change is None:
        return None
    if not (name in KEYS and isinstance(change, dict) and change.keys() <= set(KEYS[name])):
        raise ConfigError(f"{name[:40]!r}, or a key of it, can be changed only in the file itself")
    if name == "web.floor_plan" and not change:
        return None
    unused = ["password_file"] if name == "mqtt" and "username" not in change else []
    return dict.fromkeys([*KEYS[name], *unused]) | change


def _with_ids(areas: list[Json]) -> list[Json]:
    """A new area's id comes from its name, in whatever script. It then stays, since automations use it."""
    taken, named = {str(area.get("id")) for area in areas}, []
    for area in areas:
        if "id" not in area:
            area = {"id": id_from(str(area.get("name", "")), taken)} | area
            taken.add(area["id"])
        named.append(area)
    return named


def id_from(name: str, taken: Iterable[str] = ()) -> str:
    """Words are joined by _, so that Home Assistant's entity ids have the very same."""
    stem = (
        "_".join(re.findall("[a-z0-9]+", anyascii(name).lower().replace("'", "")))[:MAX_ID_STEM].rstrip("_")
        or "zone"
    )
    others = {other.lower().replace("-", "_") for other in taken}
    return next(
        id_ for n in range(1, len(others) + 2) if (id_ := f"{stem}_{n}" if n > 1 else stem) not in others
    )
