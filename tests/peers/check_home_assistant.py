"""The daemon against Home Assistant's real core. Run it with `make test-home-assistant`."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from dfl_daemon.simulation.faults import Dead, Jammed
from tests.support.programs import wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.sites import square

EXAMPLES = Path(__file__).parents[2] / "examples"
OCCUPANCY, TROUBLE = "binary_sensor.lab_zone_desk_occupancy", "binary_sensor.lab_trouble"
COMMANDS = "allow_commands = true"


class HomeAssistant:
    def __init__(self, folder, port):
        folder.mkdir()
        examples = [(EXAMPLES / name).read_text() for name in ("alarmo.yaml", "light.yaml")]
        (folder / "configuration.yaml").write_text("".join(examples))
        core = Path(__file__).with_name("home_assistant_core.py")
        self._command = [os.environ["HOME_ASSISTANT_PYTHON"], core, folder, str(port)]

    def start(self):
        self.process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def stop(self):
        self.process.communicate(timeout=60)

    def states(self, *call):
        print(json.dumps(call or None), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def wait(self, entity, state):
        wait_for(
            lambda: self.states().get(entity) == state, lambda: f"{entity} = {state} in {self.states()}", 90
        )


@pytest.fixture
def site(tmp_path):
    with Rig(tmp_path) as rig:
        rig.start_sensing(more=DESK, mqtt=COMMANDS)
        hass = HomeAssistant(tmp_path / "hass", rig.broker.port)
        hass.start()
        rig.callback(lambda: hass.process.kill())
        hass.wait(OCCUPANCY, "off")
        yield rig, hass


def test_entities_follow_a_walker_and_return_after_any_restart(site):
    rig, hass = site
    for entity, state in {
        "sensor.lab_count": "0",
        "sensor.lab_nodes_heard": "24",
        "sensor.lab_calibration": "valid",
        "sensor.lab_cause": "OK",
        "binary_sensor.lab_problem": "off",
    }.items():
        hass.wait(entity, state)
    assert hass.states()["sensor.lab_calibrated"].startswith("20")

    rig.play(AT_THE_DESK)
    hass.wait("sensor.lab_zone_desk_count", "1")
    hass.wait("event.lab_event", "entered")
    hass.wait("light.desk", "on")

    rig.gateway.unplug()
    hass.wait(OCCUPANCY, "unavailable")
    hass.wait("binary_sensor.lab_problem", "on")
    rig.gateway.plug()
    hass.wait(OCCUPANCY, "on")

    rig.daemon.stop()
    hass.wait("binary_sensor.lab_problem", "unavailable")
    rig.start()
    hass.wait(OCCUPANCY, "on")

    hass.stop()
    hass.start()
    hass.wait(OCCUPANCY, "on")

    rig.broker.kill()
    hass.wait(OCCUPANCY, "unavailable")
    rig.broker.start()
    hass.wait(OCCUPANCY, "on")
    rig.play()
    hass.wait("light.desk", "off")


def test_the_button_works_and_what_is_removed_disappears(site):
    rig, hass = site
    hass.states("button", "press", {"entity_id": "button.lab_recalibrate"})
    hass.wait("sensor.lab_calibration", "waiting")

    rig.configure(more=DESK.replace("desk", "sofa"))
    rig.daemon.process.send_signal(signal.SIGHUP)
    hass.wait("binary_sensor.lab_zone_sofa_occupancy", "off")
    hass.wait(OCCUPANCY, None)
    hass.wait("button.lab_recalibrate", None)

    rig.daemon.stop()
    rig.configure()
    rig.start()
    hass.wait("binary_sensor.lab_zone_sofa_occupancy", None)

    rig.daemon.stop()
    rig.daemon.dfl("uninstall")
    wait_for(lambda: [entity for entity in hass.states() if ".lab_" in entity] == [TROUBLE], hass.states)


def test_the_alarmo_sensor_trips_at_jamming_and_at_a_kill(site):
    rig, hass = site
    hass.wait(TROUBLE, "off")
    rig.play(faults=[Jammed(start_s=0.5, end_s=600)])
    hass.wait(TROUBLE, "on")
    rig.play()
    hass.wait(TROUBLE, "off")
    rig.daemon.kill()
    hass.wait(TROUBLE, "on")


def test_the_alarmo_sensor_trips_at_a_power_cut_and_at_an_unknown_zone(site):
    rig, hass = site
    hass.wait(TROUBLE, "off")
    rig.play(faults=[Dead(node) for node in (12, 13, 14)])
    hass.wait(TROUBLE, "on")
    rig.play()
    hass.wait(TROUBLE, "off")
    rig.configure(more=DESK + square("zones", "garden", 9, 9))
    rig.daemon.process.send_signal(signal.SIGHUP)
    hass.wait(TROUBLE, "on")
    assert hass.states()["binary_sensor.lab_tamper"] == "off"


def test_a_zone_that_comes_back_as_it_was_leaves_the_light_alone(site):
    rig, hass = site
    for people, zone, by_hand in (((), "off", "on"), ((AT_THE_DESK,), "on", "off")):
        rig.play(*people)
        hass.wait(OCCUPANCY, zone)
        time.sleep(1)
        hass.states("light", f"turn_{by_hand}", {"entity_id": ["light.desk"]})
        rig.gateway.unplug()
        hass.wait(OCCUPANCY, "unavailable")
        rig.gateway.plug()
        hass.wait(OCCUPANCY, zone)
        time.sleep(1)
        assert hass.states()["light.desk"] == by_hand

    rig.configure(more="[home_assistant]\nenabled = false")
    rig.daemon.process.send_signal(signal.SIGHUP)
    hass.wait("binary_sensor.lab_motion", None)
