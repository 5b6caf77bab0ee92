"""Real Mosquitto, set up to refuse one thing or another."""

import json
import signal
from contextlib import contextmanager

import pytest

from dfl_daemon.service import client
from tests.support.broker import Subscriber
from tests.support.programs import free_port, wait_for
from tests.support.rig import Rig
from tests.support.web import get

DISCOVERY = "homeassistant/device/dfl_lab/config"
SAYS_NO_LIMITS = """
from dfl_daemon.outputs.mqtt import broker
from dfl_daemon.outputs.mqtt import delivery

broker.ask_limits = lambda settings: delivery.Limits()
"""


@contextmanager
def refusing(folder, settings, more="", env=None):
    with Rig(folder, broker_settings=f"allow_anonymous true\n{settings}") as rig:
        rig.configure(more)
        rig.calibrate()
        rig.start(env)
        yield rig


def status(rig):
    return client.ask(rig.folder / "state", "status")


def wait_said(rig, text):
    wait_for(lambda: text in status(rig)["health"]["problems"].get("broker", ""), lambda: status(rig))
    assert "same_id" not in status(rig)["health"]["problems"]


def wait_beats(seen, count):
    beats = len(seen.on("heartbeat"))
    wait_for(lambda: len(seen.on("heartbeat")) >= beats + count, "heartbeats")


def test_an_acl_that_denies_our_topics_is_named_everywhere_until_it_is_mended(tmp_path):
    def allow(rules):
        acl.write_text(rules)
        rig.broker.process.send_signal(signal.SIGHUP)

    (acl := tmp_path / "acl").write_text("topic readwrite dfl/other/#\n")
    with refusing(tmp_path, f"acl_file {acl}", f"[web]\nport = {(port := free_port())}") as rig:
        wait_said(rig, "read and write dfl/lab/#")
        assert "connected" not in rig.daemon.dfl("status").stdout
        assert "ACL" in rig.daemon.dfl("doctor", "--seconds", 1, status=1).stdout
        assert get(port, "/healthz").json["problems"] == ["broker"]
        assert b'dfl_problem{code="broker"} 1' in get(port, "/metrics").body
        assert "ACL" in get(port).json["health"]["problems"]["broker"]

        # An alarm that gets the heartbeat and no motion would be deaf.
        allow("topic readwrite #\ntopic deny dfl/lab/motion\n")
        wait_said(rig, "does not pass on dfl/lab/motion:")
        since = len(rig.seen.messages)
        wait_for(lambda: len(rig.seen.on("positions", since)) > 25, "five seconds")
        assert len(rig.seen.on("heartbeat", since)) <= 1 and rig.seen.latest("problem") == "ON"

        allow("topic readwrite #\n")
        for topic, text in (("motion", "OFF"), ("status", "online"), ("problem", "OFF")):
            rig.seen.wait_state(topic, text)
        wait_beats(rig.seen, 1)

        rig.broker.kill()
        wait_for(lambda: get(port, "/healthz").json["problems"] == ["broker"], "the broker's absence")


@pytest.mark.parametrize(
    ("settings", "said"),
    [("max_packet_size 2048", "at most 2048 bytes"), ("message_size_limit 2048", "let it take messages of")],
)
def test_a_size_limit_is_named_and_costs_only_what_is_too_large(tmp_path, settings, said):
    with refusing(tmp_path, settings) as rig:
        wait_said(rig, said)
        assert DISCOVERY in status(rig)["broker_problem"]
        since = len(rig.seen.messages)
        wait_beats(rig.seen, 2)
        assert rig.seen.on("positions", since) and not rig.seen.on("status", since)
        assert (rig.seen.latest("status"), rig.seen.latest("problem")) == ("online", "ON")


def test_a_broker_that_hangs_up_and_states_no_limit_is_no_namesake(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SAYS_NO_LIMITS)
    with refusing(tmp_path, "max_packet_size 2048", env={"PYTHONPATH": str(tmp_path)}) as rig:
        wait_for(lambda: len(rig.seen.on("status")) > 4, "several drops")
        wait_said(rig, "hangs up on our first messages")


def test_without_retained_messages_or_qos_a_late_subscriber_still_learns_every_state(tmp_path):
    with refusing(tmp_path, "retain_available false\nmax_qos 0") as rig:
        wait_beats(rig.seen, 2)
        with Subscriber(rig.broker.port) as late:
            wait_beats(late, 2)
            assert [late.latest(topic) for topic in ("status", "motion", "problem")] == [
                "online",
                "OFF",
                "OFF",
            ]
            assert status(rig)["broker_problem"] is None
            rig.daemon.kill()
            late.wait_state("status", "offline")


def test_turning_home_assistant_off_removes_the_device(rig):
    daemon, seen = rig.start_sensing(), rig.seen
    announced = seen.latest(DISCOVERY)
    assert json.loads(announced)["components"]
    rig.configure("[home_assistant]\nenabled = false")
    daemon.process.send_signal(signal.SIGHUP)
    seen.wait_state(DISCOVERY, "")
    daemon.stop()

    seen.client.publish(DISCOVERY, announced, retain=True)  # as if it was turned off while stopped
    seen.wait_state(DISCOVERY, announced)
    rig.start()
    seen.wait_state(DISCOVERY, "")
    assert DISCOVERY not in rig.retained()
