"""System programs, free ports, and waiting."""

import os
import shutil
import socket
import time

import pytest


def lacking(reason):
    """Skips the test, but in CI fails it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program):
    """The program's path."""
    path = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))
    if not path:
        lacking(f"{program} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, what="the condition", timeout_s=40):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what() if callable(what) else what}"
        time.sleep(0.02)
    return value
