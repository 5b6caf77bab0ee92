"""Talks to the running daemon over its control socket. Imports little, so `dfl status` starts fast.

The client sends one JSON line, {"request": NAME, ...}. The daemon answers with any number of lines
{"progress": {...}}, and then {"result": {...}} or {"error": TEXT, "exit_code": N}.
"""

import json
import os
import socket
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dfl_daemon.errors import ConfigError, DflError

SOCKET_NAME = "control.sock"
MAX_SOCKET_PATH = 100  # bytes; the kernel's limit is 104 or 108
ANSWER_S = 10.0
RELOAD_S = 300.0  # a large site's dictionary is built anew

Json = dict[str, Any]


class NoDaemonError(DflError):
    """Nothing listens on the site's socket."""


@contextmanager
def socket_address(state_dir: Path) -> Iterator[str]:
    """A name for the socket that is short enough, however deep the folder lies."""
    if len(bytes(state_dir / SOCKET_NAME)) <= MAX_SOCKET_PATH:
        yield str(state_dir / SOCKET_NAME)
        return
    folder = os.open(state_dir, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)


def replies(state_dir: Path, request: str, timeout_s: float = ANSWER_S, **body: object) -> Generator[Json]:
    """Each line of the answer. Closing the iterator calls the request off."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        try:
            with socket_address(state_dir) as address:
                connection.connect(address)
            connection.sendall(json.dumps({"request": request, **body}).encode() + b"\n")
            with connection.makefile("rb") as lines:
                for line in lines:
                    if not line.endswith(b"\n"):
                        break
                    if "error" in (reply := json.loads(line)):
                        raise (ConfigError if reply["exit_code"] == 2 else DflError)(reply["error"])
                    yield reply
        except (FileNotFoundError, ConnectionRefusedError):
            raise NoDaemonError(f"no daemon runs on {state_dir}: start it with `dfl run`") from None
        except PermissionError:
            raise DflError(
                f"you may not use {state_dir / SOCKET_NAME}: join the daemon's group "
                "(`sudo usermod -aG dfl $USER`), and log in again"
            ) from None
        except TimeoutError:
            raise DflError(f"the daemon on {state_dir} has not answered for {timeout_s:g} s") from None
        except ConnectionError:
            pass
    raise DflError("the daemon stopped before it had finished")


def ask(
    state_dir: Path,
    request: str,
    on_progress: Callable[[Json], None] = lambda progress: None,
    timeout_s: float = ANSWER_S,
    **body: object,
) -> Json:
    """The result of `status`, `links`, `calibrate`, `clear` or `reload`."""
    answer = replies(state_dir, request, timeout_s, **body)
    while "result" not in (reply := next(answer)):
        on_progress(reply["progress"])
    result: Json = reply["result"]
    return result


def reload_store(state_dir: Path) -> bool:
    """Has the daemon load the stored calibration again. False if no daemon runs."""
    try:
        ask(state_dir, "reload", timeout_s=RELOAD_S)
    except NoDaemonError:
        return False
    except DflError as error:
        raise DflError(f"it is saved, but the running daemon has not taken it: {error}") from None
    return True
