"""The daemon's life, and the commands that work through it."""

import json
import signal
import socket
import stat
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

from dfl_daemon.calibration.store import Store, read_baseline
from dfl_daemon.errors import ConfigError, DflError
from dfl_daemon.service import client
from dfl_daemon.service.feed import open_feed
from dfl_daemon.simulation.faults import Dead, Jammed
from dfl_daemon.simulation.people import Person
from dfl_daemon.site.config import load_config
from tests.support.daemon import dfl
from tests.support.programs import wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.sites import a_sleeper, square

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_calibration_cannot_blind_the_site(rig):
    rig.play(AT_THE_DESK)
    daemon, state_dir = rig.start_sensing(), rig.folder / "state"
    rig.seen.wait_state("occupancy", "ON")
    before = (state_dir / "baseline.npz").read_bytes()

    with closing(client.replies(state_dir, "calibrate", delay=60)) as first:
        assert next(first)["progress"]["phase"] == "waiting"
        with pytest.raises(DflError, match="under way"):
            client.ask(state_dir, "calibrate")
    rig.seen.wait_json("event", lambda event: event.get("reason") == "it was called off")

    assert "--force" in daemon.dfl("calibrate", "--delay", 0, "--duration", 1, status=1).stderr
    assert "rounds" in daemon.dfl("calibrate", "--delay", 0, "--duration", 0.5, "--force", status=1).stderr
    assert (state_dir / "baseline.npz").read_bytes() == before
    assert rig.seen.latest("sensing") == "online"


def test_a_damaged_baseline_is_named_and_a_new_one_is_taken_up(rig):
    baseline = rig.folder / "state/baseline.npz"
    baseline.parent.mkdir()
    baseline.write_bytes(b"damaged")
    daemon = rig.start()
    daemon.wait_log(f"{baseline} is damaged")
    assert baseline.read_bytes() == b"damaged"
    rig.calibrate()
    assert client.reload_store(baseline.parent)
    rig.seen.wait_state("sensing", "online")
    rig.seen.wait_state("problem", "OFF")
    assert daemon.stop() == 0
    assert (baseline.parent / "drift.npz").exists()
    assert not client.reload_store(baseline.parent)


def test_a_restored_baseline_brings_back_the_sleeper_in_its_drift(rig):
    rig.play(Person.at(1, (2, 2)).stand(600))
    rig.calibrate()
    store = Store(rig.folder / "state")
    path = store.folder / "baseline.npz"
    sound, baseline = path.read_bytes(), read_baseline(path)
    store.save_drift(a_sleeper(baseline, (2, 2)))
    path.write_bytes(b"damaged")
    rig.start().wait_log("is damaged")
    path.write_bytes(sound)
    client.reload_store(store.folder)
    assert rig.seen.wait_json("positions", lambda line: line["presence"] is not None).json["presence"]


def test_sighup_reloads_and_a_bad_file_changes_nothing(rig):
    rig.play(AT_THE_DESK)
    daemon, seen = rig.start_sensing(), rig.seen
    track = seen.wait_json("positions", lambda line: line["targets"]).json["targets"][0]["id"]
    since = len(seen.messages)

    rig.configure(more=DESK)
    daemon.process.send_signal(signal.SIGHUP)
    assert seen.wait_json("event", lambda event: event.get("zone") == "desk").json["track"] == track

    rig.configure(more=DESK.replace("polygon", "poligon"))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_log("did you mean polygon?")
    status = daemon.status()
    assert status["zones"]["desk"]["occupancy"] and "poligon" in status["reload_problem"]
    assert "offline" not in {message.text for message in seen.on("sensing", since) + seen.on("status", since)}

    rig.configure(more=DESK)
    rig.site_file.write_text(rig.site_file.read_text().replace("x = 6.0", "x = 6.5"))
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_log("is for other nodes")
    wait_for(lambda: daemon.status()["health"]["counters"]["rounds"] > 1, "rounds from the reopened port")


def test_an_off_delay_survives_a_kill_until_it_is_cleared(rig):
    rig.play(AT_THE_DESK)
    daemon, holds = rig.start_sensing(more=DESK + "off_delay_s = 36000"), rig.folder / "state/holds.json"
    wait_for(holds.exists, "the hold to be saved")
    daemon.kill()
    rig.play()
    rig.start()
    rig.seen.wait_state("zone/desk/held", "ON")
    assert rig.seen.latest("occupancy") == rig.seen.latest("zone/desk/occupancy") == "ON"
    client.ask(holds.parent, "clear")
    rig.seen.wait_state("occupancy", "OFF")
    wait_for(lambda: json.loads(holds.read_text())["until_unix_s"] == {}, "the hold to be forgotten")


def test_a_recording_through_the_daemon_replays_with_its_own_baseline(rig):
    rig.play(AT_THE_DESK)
    daemon, tape = rig.start_sensing(), rig.folder / "walk.dfl"
    assert "through the daemon" in daemon.dfl("record", tape, "--duration", 3).stderr
    assert "overwrites nothing" in daemon.dfl("record", tape, status=1).stderr
    with open_feed(load_config(rig.site_file)) as feed:
        first, second = islice(feed.rounds(), 2)
        assert first.t_s < second.t_s and len(second.level_db) == len(feed.mesh.links)
    daemon.stop()
    (rig.folder / "state/baseline.npz").unlink()
    assert json.loads(daemon.dfl("replay", tape).stdout.splitlines()[-1])["count"] == 1


def test_without_a_daemon_the_commands_open_the_port(rig):
    def run(*args, status=0):
        return dfl(*args, cwd=rig.folder, status=status)

    rig.play(speed=4)
    assert "no daemon" in run("status", status=1).stderr
    assert "552 of 552 links" in run("calibrate", "--delay", 0.2, "--duration", 2).stdout
    assert "size limit" in run("record", "capped.dfl", "--max-mb", 0.04).stderr
    assert 39_000 < (rig.folder / "capped.dfl").stat().st_size <= 40_000
    kept = run("record", "ring.dfl", "--max-mb", 0.04, "--rotate", 2, "--duration", 3).stdout.split()
    assert kept == sorted(path.name for path in rig.folder.glob("ring*")) and len(kept) == 2
    assert "ring-0001.dfl" not in kept

    rig.gateway.silence()
    rig.gateway.unplug()
    assert str(rig.gateway.port) in run("record", "none.dfl", status=1).stderr
    assert not (rig.folder / "none.dfl").exists()


def test_the_socket_works_in_a_deep_folder_and_systemd_is_told(tmp_path):
    folder = tmp_path / ("deep" * 30)
    folder.mkdir()
    with Rig(folder) as rig, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # the kernel picks an abstract name
        systemd.settimeout(30)
        daemon = rig.start(env={"NOTIFY_SOCKET": "@" + systemd.getsockname()[1:].decode()})
        assert systemd.recv(4096) == b"READY=1"
        assert systemd.recv(4096).startswith(b"WATCHDOG=1\nSTATUS=there is no baseline")
        assert daemon.status()["calibration"]["state"] == "none"
        assert stat.S_IMODE((folder / "state/control.sock").stat().st_mode) == 0o660
        with pytest.raises(ConfigError, match="64 KiB"):
            client.ask(folder / "state", "status", id="x" * 70_000)


def test_the_python_examples_follow_a_person_and_trip_at_jamming_and_at_a_kill(rig):
    def start(name):
        output = rig.folder / f"{name}.txt"
        with output.open("w") as file:
            command = [sys.executable, EXAMPLES / name, "127.0.0.1", str(rig.broker.port), "dfl/lab"]
            process = rig.enter_context(subprocess.Popen(command, stdout=file))
        rig.callback(process.kill)
        return lambda text: wait_for(lambda: text in "".join(output.read_text().splitlines()[-1:]), text)

    daemon = rig.start_sensing(more=DESK)
    alarm_says, subscriber_says = start("alarm.py"), start("subscriber.py")
    alarm_says("quiet")
    subscriber_says("nobody")
    rig.play(faults=[Dead(node) for node in (12, 13, 14)])
    alarm_says("ALARM: tamper")
    rig.play()
    alarm_says("quiet")
    rig.configure(more=DESK + square("zones", "garden", 9, 9))
    daemon.process.send_signal(signal.SIGHUP)
    alarm_says("ALARM: zone garden is unknown")
    rig.play(faults=[Jammed(start_s=0.5, end_s=60)])
    alarm_says("ALARM: no heartbeat")
    subscriber_says("unknown")
    rig.play(AT_THE_DESK)
    alarm_says("ALARM: motion")
    subscriber_says(" at (")
    daemon.kill()
    alarm_says("ALARM: no heartbeat")
