"""What differs between two states of a site's settings and calibration. Pure."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from dfl_daemon.calibration.store import Calibration
from dfl_daemon.history.rows import NoteKind
from dfl_daemon.site.config import Config

MOST_NAMED, MAX_VALUE_LETTERS = 12, 40
UNQUOTED = ("mqtt", "web")  # the map's viewers need not learn the logins and where the secrets are

Settings = dict[str, Any]


def settings_of(config: Config, calibration: Calibration | None) -> Settings:
    """As JSON. The site's file holds no secret, only the names of the files that do."""
    return {
        "site": config.model_dump(mode="json"),
        "baseline": calibration and calibration.baseline.taken_unix_s,
        "model": calibration and calibration.model and calibration.model.taken_unix_s,
    }


def changes(before: Settings, after: Settings) -> Iterator[tuple[NoteKind, str, str]]:
    """The kind, code and detail of each note."""
    if found := list(_differences("", before["site"], after["site"])):
        more = [f"and {len(found) - MOST_NAMED} more"] * (len(found) > MOST_NAMED)
        yield "settings", "changed", "; ".join(found[:MOST_NAMED] + more)
    for part in ("baseline", "model"):
        if before[part] != after[part]:
            yield "calibration", part, f"{'another' if after[part] else 'none'} is in use"


def _differences(name: str, before: Any, after: Any) -> Iterator[str]:
    before, after = _by_id(before), _by_id(after)
    if before == after:
        return
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _differences(f"{name}.{key}".lstrip("."), before.get(key), after.get(key))
    elif isinstance(before, Mapping) or isinstance(after, Mapping):
        yield f"{name} {'added' if before is None else 'removed' if after is None else 'changed'}"
    elif name.startswith(UNQUOTED) or max(map(len, map(_quoted, (before, after)))) > MAX_VALUE_LETTERS:
        yield f"{name} changed"
    else:
        yield f"{name}: {_quoted(before)} -> {_quoted(after)}"


def _by_id(value: Any) -> Any:
    """A list of tables with ids becomes a table."""
    if isinstance(value, list) and all(
        isinstance(each, dict) and each.get("id") is not None for each in value
    ):
        return {str(each["id"]): each for each in value}
    return value


def _quoted(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
