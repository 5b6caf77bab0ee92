"""`dfl demo` as a user runs it."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from dfl_daemon.site.web_settings import DEFAULT_PORT
from tests.support.daemon import DFL, dfl
from tests.support.programs import free_port, wait_for
from tests.support.web import get


@contextmanager
def demo(folder, *arguments, stdout=subprocess.PIPE):
    """In a process group of its own, with its files in `folder`. Both must be empty afterwards."""
    with subprocess.Popen(
        [*DFL, "demo", "--port", "0", "--seconds", "240", *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(folder), "TERM": "xterm"},
        start_new_session=True,
    ) as process:
        try:
            yield process
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
            assert not list(folder.iterdir())
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def ends(process, status=0):
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == status, errors
    assert "Traceback" not in errors
    return errors


def map_port(lines):
    return next(
        int(found[1]) for line in lines if (found := re.search(r"map: http://127.0.0.1:(\d+)/", line))
    )


def first_payload(process, wanted):
    return next((payload for payload in map(json.loads, process.stdout) if wanted(payload)), None)


def test_a_subscriber_and_the_map_get_people_and_sigterm_leaves_nothing_behind(tmp_path):
    with demo(tmp_path) as process:
        payload = first_payload(process, lambda payload: payload["targets"])
        assert "SIMULATED" in process.stderr.readline()
        port = map_port(process.stderr)
        assert b"<title>" in get(port, "/").body
        assert [zone["id"] for zone in get(port, "/api/layout").json["zones"]] == ["desk", "sofa"]
        wait_for(lambda: get(port).json["targets"], "people on the map")
        process.terminate()
        ends(process)
    assert payload["simulated"]
    assert payload["site"].startswith("simulated-")
    assert -1 < payload["targets"][0]["x"] < 7


@pytest.mark.slow
def test_csi_gives_positions_and_ctrl_c_leaves_nothing_behind(tmp_path):
    with demo(tmp_path, "--csi") as process:
        payload = first_payload(process, lambda payload: payload["targets"])
        os.killpg(process.pid, signal.SIGINT)
        assert "Intel 5300" in ends(process)
    assert payload["site"] == "simulated-csi"


def test_it_ends_by_itself_and_leaves_a_taken_port_alone(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = str(other.getsockname()[1])
        with demo(tmp_path, "--seconds", "3", "--port", taken) as process:
            assert first_payload(process, lambda payload: payload["simulated"])
            assert re.search(r"127\.0\.0\.1:(\d+)", ends(process))[1] != taken


def test_its_map_moves_when_the_usual_port_is_taken(tmp_path):
    with ExitStack() as stack:
        with suppress(OSError):  # taken already
            stack.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        with demo(tmp_path, "--port", str(free_port())) as process:
            assert map_port(process.stderr) != DEFAULT_PORT
            process.terminate()
            ends(process)


def test_in_a_terminal_it_draws_and_then_restores_the_screen(tmp_path):
    ours, theirs = os.openpty()
    screen = bytearray()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 1 << 16))
        return text in screen

    with demo(tmp_path, stdout=theirs) as process:
        wait_for(lambda: shows(b"SIMULATED") and shows(b"online"), "the daemon's status on the screen")
        process.terminate()
        wait_for(lambda: shows(b"\x1b[?1049l"), "the ordinary screen")
        ends(process)
    os.close(ours)
    os.close(theirs)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the daemon through /proc")
def test_the_death_of_its_daemon_is_an_error(tmp_path):
    with demo(tmp_path) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        os.kill(int(wait_for(children.read_text, "the daemon").split()[0]), signal.SIGKILL)
        assert "`dfl run` ended with status -9" in ends(process, status=1)


def test_without_its_extra_it_says_how_to_install_it(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['amqtt'] = None")
    said = dfl("demo", status=1, env=os.environ | {"PYTHONPATH": str(tmp_path)}).stderr
    assert "pip install '.[demo]'" in said and "dfl[" not in said
