"""The site's key, which is on its boards and in one file of its state. The daemon does not need it."""

import json
import secrets
from pathlib import Path

from dfl_daemon.calibration.files import damaged
from dfl_daemon.disk import write_atomically
from dfl_daemon.errors import DflError

KEY_FILE, VERSION, KEY_BYTES = "ring-key.json", 1, 32


def maybe_key(state_dir: Path) -> bytes | None:
    path = state_dir / KEY_FILE
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["version"]) != VERSION:
            raise DflError(
                f"{path} has format version {version!r}, and this dfl reads {VERSION}: upgrade dfl"
            )
        key = bytes.fromhex(stored["key"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(str(path)) from error
    if len(key) != KEY_BYTES:
        raise damaged(str(path))
    return key


def make_key(state_dir: Path) -> bytes:
    key = secrets.token_bytes(KEY_BYTES)
    write_atomically(state_dir / KEY_FILE, json.dumps({"version": VERSION, "key": key.hex()}).encode())
    return key
