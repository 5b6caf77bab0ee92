import json
import time

import pytest

from tests.support.daemon import dfl
from tests.support.history import history, unix_s
from tests.support.programs import free_port, wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig


def near(*times_s):
    return pytest.approx(times_s, abs=1)


def spans(site_file, zone=None):
    lines = map(json.loads, history(site_file, "--json").splitlines())
    return [
        (line["state"], (unix_s(line["start"]), line["end"] and unix_s(line["end"])))
        for line in lines
        if line["zone"] == zone
    ]


def test_a_visit_an_outage_and_a_kill(tmp_path):
    def when(topic, text):
        rig.seen.wait_state(topic, text)
        return time.time()

    port = free_port()
    with Rig(tmp_path) as rig:
        more = f"{DESK}off_delay_s = 0\n[history]\n[web]\nport = {port}"
        daemon = rig.start_sensing(more=more, site="off_delay_s = 0")
        when("occupancy", "OFF")
        rig.play(AT_THE_DESK)
        came_s = when("zone/desk/occupancy", "ON")
        time.sleep(1.5)
        assert spans(rig.site_file, "desk")[-1] == ("occupied", near(came_s, None))
        rig.play()
        left_s = when("occupancy", "OFF")

        rig.gateway.silence()
        silent_s = time.time()
        when("sensing", "offline")
        rig.play()
        back_s = when("sensing", "online")

        # Long enough after a write that the file alone would put the kill too early.
        database = tmp_path / "state/history.sqlite"
        wait_for(lambda: 1.5 < time.time() - max(back_s, database.stat().st_mtime) < 4)
        daemon.kill()
        killed_s = time.time()
        assert spans(rig.site_file)[-1] == ("unknown", near(killed_s, None))
        rig.seen.wait_state("status", "offline")
        heard = len(rig.seen.messages)
        daemon = rig.start()
        rig.seen.wait_json("positions", lambda payload: payload["presence"] is not None, heard)
        up_s = time.time()

        expected = [
            ("occupied", near(came_s, left_s)),
            ("unknown", near(silent_s, back_s)),
            ("unknown", near(killed_s, up_s)),
        ]
        wait_for(lambda: spans(rig.site_file)[-1][1][1])
        assert spans(rig.site_file)[1:] == spans(rig.site_file, "desk")[1:] == expected
        assert "tamper jammed" in history(rig.site_file)

        history(rig.site_file, "--erase", "--since", "2h", "--until", "1h")
        assert daemon.stop() == 0

    assert "dfl erased" in history(rig.site_file) and "dfl stopped" in history(rig.site_file)
    history(rig.site_file, "--at", "now", "--save", tmp_path / "alarm.dfl")
    events = map(json.loads, dfl("replay", "alarm.dfl", "--events", cwd=tmp_path).stdout.splitlines())
    at_the_desk = {event["event_type"]: unix_s(event["time"]) for event in events if "zone" in event}
    assert (at_the_desk["entered"], at_the_desk["left"]) == near(came_s, left_s)
