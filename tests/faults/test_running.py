"""Faults under a real daemon, with someone in the room. `pytest -s` times each report and recovery."""

import json
import signal
import subprocess
import time
from contextlib import contextmanager
from datetime import datetime

import pytest

from dfl_daemon.service import client
from dfl_daemon.simulation.line_faults import together
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import noise, packets
from tests.support.broker import Subscriber
from tests.support.daemon import Daemon, dfl, write_site
from tests.support.programs import require, wait_for
from tests.support.rig import AT_THE_DESK, Rig

FAIL_ONCE = """
import os
from dfl_daemon.tracking.people import People

def solve(self, solve=People.solve):
    try:
        os.unlink(os.environ["FAIL_IF"])
    except FileNotFoundError:
        return solve(self)
    raise FloatingPointError

People.solve = solve
"""


@contextmanager
def timed(what):
    began_s = time.monotonic()
    yield
    print(f"\n{what}: {time.monotonic() - began_s:.1f} s", end="")


@contextmanager
def occupied(folder, env=None, **settings):
    """A sensing site, which must never read as empty, nor log much or any position."""
    with Rig(folder) as rig:
        rig.play(AT_THE_DESK)
        rig.configure(**settings)
        rig.calibrate()
        daemon = rig.start(env)
        rig.seen.wait_state("occupancy", "ON")
        since = len(rig.seen.messages)
        yield rig
        assert "OFF" not in {message.text for message in rig.seen.on("occupancy", since)}
        assert False not in {message.json["presence"] for message in rig.seen.on("positions", since)}
        assert daemon.process.poll() is None
        assert len(daemon.log.splitlines()) < 40 and "x_m" not in daemon.log


def status(rig):
    return client.ask(rig.folder / "state", "status")


def wait_problem(rig, code, text=""):
    def reported():
        problems = json.loads(rig.seen.latest("health"))["problems"]
        return code in problems and text in problems[code] and rig.seen.latest("problem") == "ON"

    wait_for(reported, lambda: f"{code} in {rig.seen.latest('health')}")


def wait_well(rig):
    for topic, text in (("problem", "OFF"), ("sensing", "online"), ("occupancy", "ON")):
        rig.seen.wait_state(topic, text)


def test_a_gateway_unplugged_silent_noisy_or_hearing_two_rings(tmp_path):
    with occupied(tmp_path) as rig:
        gateway, ring = rig.gateway, Scenario(rig.room, [AT_THE_DESK])
        other = packets(Scenario(rig.room, [AT_THE_DESK], seed=2), start_s=0.1)
        other = (chunk._replace(t_s=chunk.t_s - 0.1) for chunk in other)
        for name, begin, code, text in (
            ("unplugged", gateway.unplug, "port", ""),
            ("silent", gateway.silence, "no_data", "no rounds"),
            ("noise", lambda: gateway.play(noise()), "no_data", "no rounds"),
            ("two rings", lambda: gateway.play(together(packets(ring), other)), "no_data", "two rings"),
        ):
            with timed(f"gateway {name}, reported"):
                begin()
                wait_problem(rig, code, text)
                rig.seen.wait_state("sensing", "offline")
                rig.seen.wait_state("occupancy", "None")
            with timed(f"gateway {name}, recovered"):
                gateway.plug()
                rig.play(AT_THE_DESK)
                wait_well(rig)


def test_a_broker_absent_at_the_start_killed_or_frozen(tmp_path):
    with Rig(tmp_path) as rig:
        broker = rig.broker

        def freeze():
            broker.process.send_signal(signal.SIGSTOP)

        def thaw():
            broker.process.send_signal(signal.SIGCONT)

        rig.play(AT_THE_DESK)
        rig.calibrate()
        broker.kill()
        for name, begin, end in (
            ("absent", rig.start, broker.start),
            ("killed", broker.kill, broker.start),
            ("frozen", freeze, thaw),
        ):
            with timed(f"broker {name}, reported"):
                begin()
                wait_for(lambda: str(broker.port) in (status(rig)["broker_problem"] or ""), "the problem")
            wait_for(lambda: status(rig)["occupancy"], "sensing to go on")
            with timed(f"broker {name}, recovered"):
                end()
                wait_for(lambda: not status(rig)["broker_problem"], "the connection")
                with Subscriber(broker.port) as seen:
                    seen.wait_json("positions", lambda line: line["presence"])
                    seen.wait_state("status", "online")
                    assert seen.latest("occupancy") == "ON"
        assert "does not answer" in rig.daemon.log and len(rig.daemon.log.splitlines()) < 15


@pytest.fixture
def small_disk(tmp_path):
    state = tmp_path / "state"
    state.mkdir()
    if subprocess.run([require("mount"), "-t", "tmpfs", "-o", "size=2m", "tmpfs", state]).returncode:
        pytest.skip("this user may not mount a tmpfs")
    yield state
    subprocess.run(["umount", "--lazy", state], check=True)


def test_a_full_or_read_only_disk(tmp_path, small_disk):
    def fill():
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(3 << 20))

    def remount(option):
        return lambda: subprocess.run(["mount", "-o", f"remount,{option}", small_disk], check=True)

    with occupied(tmp_path) as rig:
        baseline = (small_disk / "baseline.npz").read_bytes()
        for name, begin, end in (
            ("full", fill, (small_disk / "filler").unlink),
            ("read-only", remount("ro"), remount("rw")),
        ):
            with timed(f"disk {name}, reported"):
                begin()
                wait_problem(rig, "storage", name)
            with pytest.raises(client.DflError, match="cannot write"):
                client.ask(small_disk, "calibrate", delay=0, duration=3, force=True)
            assert "cannot write" in rig.daemon.dfl("record", small_disk / "walk.dfl", status=1).stderr
            assert (small_disk / "baseline.npz").read_bytes() == baseline
            assert not [*small_disk.rglob(".partial"), *small_disk.glob("walk.dfl")]
            assert rig.seen.latest("sensing") == "online"
            with timed(f"disk {name}, recovered"):
                end()
                wait_well(rig)


def test_a_start_on_a_read_only_disk(tmp_path, small_disk):
    with Rig(tmp_path) as rig:
        rig.calibrate()
        subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
        rig.start()
        rig.seen.wait_state("sensing", "online")
        wait_problem(rig, "control", "Read-only")
        subprocess.run(["mount", "-o", "remount,rw", small_disk], check=True)
        rig.seen.wait_state("problem", "OFF")
        assert status(rig)["sensing"]


def test_the_wall_clock_jumps_and_only_the_time_stamps_follow(tmp_path):
    found = subprocess.run([require("faketime"), "-m", "now", "printenv", "LD_PRELOAD"], capture_output=True)
    offset = tmp_path / "offset"

    def jump(days):
        (tmp_path / "next").write_text(f"{days:+}d\n")
        (tmp_path / "next").replace(offset)

    def days_ahead(line):
        return round((datetime.fromisoformat(line["time"]).timestamp() - time.time()) / 86_400)

    jump(0)
    env = {"LD_PRELOAD": found.stdout.decode().strip(), "FAKETIME_TIMESTAMP_FILE": str(offset)}
    env |= {"FAKETIME_NO_CACHE": "1", "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}
    with occupied(tmp_path, env | {"FAKETIME_FORCE_MONOTONIC_FIX": "0"}, site="off_delay_s = 3600") as rig:
        since, holds = len(rig.seen.messages), tmp_path / "state/holds.json"
        for days in (400, -400):
            jump(days)
            rig.seen.wait_json("positions", lambda line, days=days: days_ahead(line) == days)
            end_s = time.time() + days * 86_400 + 3600
            wait_for(
                lambda end_s=end_s: (
                    holds.exists() and abs(json.loads(holds.read_text())["until_unix_s"][""] - end_s) < 100
                ),
                "the stored hold to follow",
            )
        times_s = [message.json["t"] for message in rig.seen.on("positions")]
        assert times_s == sorted(times_s) and times_s[-1] < 1000
        assert not rig.seen.on("sensing", since) and not rig.seen.on("status", since)
        assert status(rig)["calibration"]["age_s"] == 0


def test_a_solver_error_in_one_round_and_a_second_daemon(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAIL_ONCE)
    env = {"PYTHONPATH": str(tmp_path), "FAIL_IF": str(tmp_path / "fail"), "OPENBLAS_NUM_THREADS": "1"}
    with occupied(tmp_path, env) as rig:
        since = len(rig.seen.messages)
        with timed("solver error, reported"):
            (tmp_path / "fail").touch()
            rig.seen.wait_json("health", lambda health: "solver" in health["problems"], since)
        with timed("solver error, recovered"):
            wait_for(lambda: len(rig.seen.on("occupancy", since)) > 1, "the next round")
            wait_well(rig)
        assert [message.text for message in rig.seen.on("occupancy", since)] == ["None", "ON"]

        with timed("second daemon on the state, refused"):
            assert "another daemon" in dfl("run", "-c", rig.site_file, status=1).stderr
        assert status(rig)["sensing"]


def second_site(rig, site_id, port):
    folder = rig.folder / "second"
    folder.mkdir()
    source = f'format = "tinyos"\nport = "{port}"'
    site_file = write_site(folder, rig.room.nodes_m, source, f"[mqtt]\nport = {rig.broker.port}")
    site_file.write_text(site_file.read_text().replace('"lab"', f'"{site_id}"'))
    return Daemon(site_file)


def test_a_second_daemon_on_the_port_waits_for_it(tmp_path):
    with Rig(tmp_path) as rig:
        first = rig.start_sensing()
        with timed("second daemon on the port, reported"):
            second = rig.enter_context(second_site(rig, "second", rig.gateway.port))
            second.wait_log("is busy")
        assert status(rig)["sensing"] and "offline" not in rig.seen.latest("sensing")
        with timed("second daemon on the port, recovered"):
            first.kill()
            wait_for(lambda: client.ask(tmp_path / "second/state", "status")["health"]["nodes_heard"])


def test_two_daemons_with_one_id_say_so(tmp_path):
    with Rig(tmp_path) as rig:
        first, second = rig.start(), rig.enter_context(second_site(rig, "lab", tmp_path / "none"))
        with timed("two daemons with one id, reported"):
            first.wait_log("its own [site] id")
        second.wait_log("its own [site] id")
        assert "another daemon has the id 'lab'" in status(rig)["broker_problem"]
        rig.seen.wait_json("health", lambda health: "same_id" in health["problems"])
        with timed("two daemons with one id, recovered"):
            second.kill()
            wait_for(lambda: not status(rig)["broker_problem"], "the problem to end")
        wait_for(lambda: "same_id" not in status(rig)["health"]["problems"], "its code to go")
        assert len(first.log.splitlines()) < 15
