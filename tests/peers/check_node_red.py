"""The example flow in real Node-RED. Run it with `make test-node-red`."""

import os
import signal
import subprocess
from pathlib import Path

from dfl_daemon.simulation.faults import Jammed
from tests.support.programs import free_port, wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.sites import square

FLOW = Path(__file__).parents[2] / "examples/node-red-alarm.json"
SETTINGS = "module.exports = {uiHost: '127.0.0.1', httpAdminRoot: false, telemetry: {enabled: false}}"


def test_the_flow_trips_at_motion_at_jamming_at_an_unknown_zone_and_at_a_kill(tmp_path):
    with Rig(tmp_path) as rig:
        daemon, seen, log = rig.start_sensing(more=DESK), rig.seen, tmp_path / "node-red.log"
        (tmp_path / "flows.json").write_text(FLOW.read_text().replace("1883", str(rig.broker.port)))
        (tmp_path / "settings.js").write_text(SETTINGS)
        command = [os.environ["NODE_RED"], "-u", tmp_path, "-p", str(free_port()), "flows.json"]
        with log.open("w") as file:
            rig.callback(rig.enter_context(subprocess.Popen(command, cwd=tmp_path, stdout=file)).kill)
        wait_for(lambda: "Connected to broker" in log.read_text(), log.read_text)

        beats = len(seen.on("heartbeat"))
        wait_for(lambda: len(seen.on("heartbeat")) > beats + 4, "a quiet while")
        assert not seen.on("alarm/lab")

        rig.play(faults=[Jammed(start_s=0.5, end_s=600)])
        seen.wait_state("alarm/lab", "no heartbeat")
        assert [message.text for message in seen.on("alarm/lab")] == ["tamper", "no heartbeat"]
        rig.play(AT_THE_DESK)
        seen.wait_state("alarm/lab", "motion")
        beats = len(seen.on("heartbeat"))
        wait_for(lambda: len(seen.on("heartbeat")) > beats, "the heartbeat")
        assert not [message for message in seen.on("alarm/lab") if "unknown" in message.text]
        rig.configure(more=square("zones", "garden", 9, 9))
        daemon.process.send_signal(signal.SIGHUP)
        seen.wait_state("alarm/lab", "zone garden is unknown")
        daemon.kill()
        seen.wait_state("alarm/lab", "no heartbeat")
