"""The daemon against real Mosquitto."""

import json
import signal
import subprocess
from pathlib import Path

import jsonschema

from dfl_daemon.simulation.faults import Jammed
from tests.support.broker import Broker, Subscriber
from tests.support.daemon import Daemon, dfl, write_site
from tests.support.programs import require, wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig

ROOT = Path(__file__).parents[2]
DISCOVERY = "homeassistant/device/dfl_lab/config"


def check_schema(name, payload):
    jsonschema.validate(payload, json.loads((ROOT / f"docs/schemas/{name}.json").read_text()))


def request(seen, name, **body):
    since = len(seen.messages)
    seen.publish(f"request/{name}", json.dumps(body))
    response = seen.wait_json(f"response/{name}", lambda reply: reply["id"] == body["id"], since).json
    check_schema("response", response)
    return response


def test_a_visit_then_jamming_then_an_unplugged_gateway(rig):
    daemon, seen = rig.start_sensing(more=DESK), rig.seen
    seen.wait_state("zone/desk/occupancy", "OFF")
    rig.play(AT_THE_DESK)
    seen.wait_state("zone/desk/count", "1")
    entered = seen.wait_json("event", lambda event: event.get("zone") == "desk").json
    assert entered["event_type"] == "entered"
    wait_for(lambda: seen.on("heartbeat"), "a heartbeat")
    assert {message.text for message in seen.on("problem") + seen.on("tamper")} == {"OFF"}
    assert "desk: 1" in daemon.dfl("status").stdout
    check_schema("status", daemon.status())

    rig.play(faults=[Jammed(start_s=0.5, end_s=60)])
    seen.wait_state("tamper", "ON")
    seen.wait_state("occupancy", "None")
    assert seen.latest("sensing") == "offline"
    assert json.loads(seen.latest("positions"))["presence"] is None

    beats = len(seen.on("heartbeat"))
    rig.gateway.unplug()
    seen.wait_json("health", lambda health: "port" in health["problems"])
    assert len(seen.on("heartbeat")) == beats
    rig.gateway.plug()
    rig.play(AT_THE_DESK)
    seen.wait_state("zone/desk/occupancy", "ON")
    seen.wait_state("problem", "OFF")

    for topic in ("positions", "event", "health", "calibration"):
        for message in seen.on(topic)[:20]:
            check_schema(topic, message.json)
    assert {message.qos for message in seen.on("event") + seen.on("occupancy")} == {1}
    assert not rig.retained().keys() & {"positions", "event", "heartbeat"}


def test_a_restart_after_a_kill_overwrites_every_state_before_online(rig):
    rig.play(AT_THE_DESK)
    daemon, seen = rig.start_sensing(more=DESK), rig.seen
    seen.wait_state("zone/desk/occupancy", "ON")
    assert "another daemon" in daemon.dfl("run", status=1).stderr
    daemon.kill()
    seen.wait_state("status", "offline")
    stale, since = rig.retained(), len(seen.messages)

    rig.gateway.unplug()
    rig.start()
    seen.wait_state("status", "online")
    topics = [message.topic for message in seen.messages[since:]]
    assert set(topics[: topics.index("status") + 1]) >= stale.keys()
    assert seen.latest("zone/desk/occupancy") == "None"


def test_events_wait_for_the_broker_and_keep_their_times(tmp_path):
    with Rig(tmp_path) as rig:
        daemon = rig.start_sensing(more=DESK)
        rig.broker.kill()
        rig.play(AT_THE_DESK)
        status = wait_for(lambda: (now := daemon.status())["zones"]["desk"]["count"] and now, "the entry")
        assert "broker" in status["broker_problem"]

        daemon.process.send_signal(signal.SIGSTOP)  # so that the subscriber is back first
        rig.broker.start()
        with Subscriber(rig.broker.port) as seen:
            daemon.process.send_signal(signal.SIGCONT)
            event = seen.wait_json("event", lambda event: event.get("zone") == "desk")
            assert event.json["time"] <= status["time"]
            assert seen.messages.index(seen.on("status")[0]) < seen.messages.index(event)
            assert seen.latest(DISCOVERY)


def test_requests_are_off_until_allowed_and_bad_ones_are_ignored(rig):
    seen = rig.seen
    seen.publish("request/calibrate", '{"id": "old", "delay": 0}', retain=True)
    daemon = rig.start_sensing()
    assert "allow_commands" in request(seen, "calibrate", id=1, delay=0)["error"]

    rig.configure(mqtt="allow_commands = true")
    daemon.process.send_signal(signal.SIGHUP)
    seen.wait_json(DISCOVERY, lambda device: "recalibrate" in device["components"])
    for bad in ("", "{", "[]", "[" * 50_000, '{"id": "\\ud800"}', json.dumps({"id": "x" * 70_000})):
        seen.publish("request/calibrate", bad)
    check_schema("status", request(seen, "status", id="a/#")["result"])
    assert request(seen, "clear", id=2)["ok"]
    assert "no such request" in request(seen, "feed", id=3)["error"]
    assert "delay" in request(seen, "calibrate", id=4, delay=-1)["error"]
    assert [message.json["id"] for message in seen.on("response/calibrate")] == [1, 4]
    assert all(reason in daemon.log for reason in ("retained", "not a JSON object", "64 KiB"))

    assert request(seen, "calibrate", id=5, delay=0, duration=5)["result"]["rounds"] >= 10
    seen.wait_json("event", lambda event: event["event_type"] == "calibrated")


def test_removed_zones_disappear_and_uninstall_removes_everything(rig):
    daemon, seen = rig.start_sensing(more=DESK), rig.seen
    assert "stop it first" in daemon.dfl("uninstall", status=1).stderr
    daemon.stop()

    rig.configure(more=DESK.replace("desk", "sofa"))
    daemon = rig.start()
    seen.wait_state("zone/desk/held", "")
    seen.wait_json(
        DISCOVERY, lambda device: device["components"].get("zone_desk_count") == {"platform": "sensor"}
    )
    wait_for(lambda: "desk" not in str(rig.retained()), "the zone to go")

    seen.wait_state("sensing", "online")
    since = len(seen.messages)
    seen.client.publish("homeassistant/status", "online")
    wait_for(lambda: seen.on(DISCOVERY, since) and seen.on("zone/sofa/count", since), "the answer to a birth")

    daemon.stop()
    dfl("uninstall", "--config", rig.site_file)
    assert rig.retained() == {}


def test_login_with_the_example_acl(tmp_path):
    passwords = tmp_path / "passwords"
    passwords.touch(0o600)
    for user in ("dfl-lab", "alarm"):
        subprocess.run([require("mosquitto_passwd"), "-b", passwords, user, "s3cret ü"], check=True)
    settings = f"password_file {passwords}\nacl_file {ROOT / 'examples/mosquitto.acl'}"
    with Rig(tmp_path, None, settings, lambda client: client.username_pw_set("alarm", "s3cret ü")) as rig:
        credential = tmp_path / "mqtt-password"
        credential.write_text("wr0ng\n")
        rig.configure(mqtt='username = "dfl-lab"')
        daemon = rig.start(env={"CREDENTIALS_DIRECTORY": str(tmp_path)})
        daemon.wait_log("refused the login")
        credential.write_bytes("s3cret ü\r\n".encode("utf-8-sig"))
        rig.seen.wait_state("status", "online")
        shown = daemon.log + daemon.dfl("status", "--json").stdout + str(rig.seen.messages)
        assert "s3cret" not in shown and "wr0ng" not in shown

        daemon.stop()
        assert "refused the login" in daemon.dfl("uninstall", status=1).stderr
        credential.rename(tmp_path / "site.password")
        assert "passes our messages on" in daemon.dfl("doctor", "--seconds", 1, status=None).stdout
        daemon.dfl("uninstall")
        rig.seen.wait_state("status", "")


def test_tls_verifies_the_broker_and_shows_our_certificate(tmp_path):
    for name in ("broker", "client"):
        command = (
            f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name} "
            f"-addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        subprocess.run([require("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    settings = (
        f"allow_anonymous true\nrequire_certificate true\ncafile {tmp_path}/client.pem\n"
        f"certfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.key"
    )
    files = [str(tmp_path / name) for name in ("broker.pem", "client.pem", "client.key")]
    with Rig(tmp_path, None, settings, lambda client: client.tls_set(*files)) as rig:
        tls = 'tls = true\ncert_file = "client.pem"\nkey_file = "client.key"\n'
        rig.configure(mqtt=tls)
        daemon = rig.start()
        daemon.wait_log("is not trusted")
        rig.configure(mqtt=tls + 'ca_file = "broker.pem"\nprefix = "home/rf"')
        daemon.process.send_signal(signal.SIGHUP)
        rig.seen.wait_state("home/rf/lab/status", "online")


def test_tls_with_a_ca_made_as_mosquittos_manual_says(tmp_path):
    (tmp_path / "names").write_text("subjectAltName=DNS:localhost,IP:127.0.0.1")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    for command in (
        f"req -new -x509 -extensions v3_ca {key} -subj /CN=ca -keyout ca.key -out ca.crt",
        f"req -new {key} -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -extfile names -out server.crt",
    ):
        subprocess.run([require("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    settings = f"allow_anonymous true\ncertfile {tmp_path}/server.crt\nkeyfile {tmp_path}/server.key"
    with Broker(tmp_path, settings) as broker:
        mqtt = f'[mqtt]\nport = {broker.port}\ntls = true\nca_file = "ca.crt"'
        with Daemon(write_site(tmp_path, [(0, 0), (3, 0)], 'format = "bare"\nport = "gone"', mqtt)) as daemon:
            daemon.wait_log("broker connected")
