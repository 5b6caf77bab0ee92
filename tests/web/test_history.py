"""The history, from the real daemon to the command and the page."""

import json
import re
import time
from datetime import date

import pytest

from tests.support.browser import PHONE, assert_accessible
from tests.support.history import ZONES, Past, command, history, unix_s
from tests.support.programs import free_port, wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.web import TOKEN, Map, get

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.slow

TIMES = (
    "rows => rows.map(row => [row.dataset.kind, ...[...row.querySelectorAll('time')].map(t => t.dateTime)])"
)


def near(*times_s):
    return pytest.approx(times_s, abs=1)


def spans(site_file, zone=None):
    lines = map(json.loads, history(site_file, "--json").splitlines())
    return [
        (line["state"], (unix_s(line["start"]), line["end"] and unix_s(line["end"])))
        for line in lines
        if line["zone"] == zone
    ]


def test_a_visit_an_outage_and_a_kill(tmp_path, visit):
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
        page = visit(f"http://127.0.0.1:{port}/")
        rows = page.locator("#happenings :is([data-kind=occupied], [data-kind=unknown])")
        expect(rows.last).to_be_attached()
        listed = [(kind, tuple(map(unix_s, times))) for kind, *times in rows.evaluate_all(TIMES)]
        if date.fromtimestamp(came_s) == date.today():  # the page lists one day
            assert listed[1:] == expected

        history(rig.site_file, "--erase", "--since", "2h", "--until", "1h")
        assert daemon.stop() == 0

    assert "dfl erased" in history(rig.site_file) and "dfl stopped" in history(rig.site_file)
    history(rig.site_file, "--at", "now", "--save", tmp_path / "alarm.dfl")
    events = map(
        json.loads, command("replay", tmp_path / "alarm.dfl", "--events", "-c", rig.site_file).splitlines()
    )
    at_the_desk = {event["event_type"]: unix_s(event["time"]) for event in events if "zone" in event}
    assert (at_the_desk["entered"], at_the_desk["left"]) == near(came_s, left_s)


def test_the_timeline_by_keyboard_on_a_phone(tmp_path, visit):
    """The day has 25 hours. Someone is at the desk from 03:12:10 to 03:14, and no data comes from 03:15."""
    past = Past(tmp_path, unix_s("2025-10-26T03:12+01:00"))
    (
        past.show(10),
        past.show(120, (2, 2)),
        past.show(180.5),
        past.fall_silent(240),
        past.show(300),
        past.write(),
    )
    (tmp_path / "token").write_text(TOKEN)
    with Map(tmp_path, 'token_file = "token"', f"{ZONES}[history]") as site:
        day = f"/api/history/day?since={past.ms(0)}&until={past.ms(9)}"
        assert [get(site.port, day, token=token).status for token in (None, TOKEN)] == [401, 200]
        assert get(site.port, f"{day}0", token=TOKEN).status == 422
        page = visit(site.url, **PHONE, timezone_id="Europe/Berlin", locale="en-GB")
        page.fill("#token", TOKEN), page.keyboard.press("Enter")
        page.fill("#day", "2025-10-26")
        expect(page.locator("#use-list li").nth(1)).to_contain_text(
            re.compile(r"desk.*for 24 h 56 min.*2 min", re.S)
        )
        page.fill("#time", "03:12:05")
        expect(page.locator("#now-card")).to_contain_text(re.compile(r"26 Oct 2025, 03:12:05\s+Nobody"))
        expect(page.locator("#state")).to_have_text("History")
        expect(page.locator("#moment")).to_have_value(str(4 * 3600 + 12 * 60 + 5))

        page.press("#moment", "ArrowRight")
        expect(page.locator("#person-list")).to_contain_text("2.0, 2.0 m")
        expect(page.locator(".name.present")).to_have_text("desk")
        page.press("#heat", "Space"), page.press("summary", "Enter")
        expect(page.locator("#timeline [role=status]")).to_contain_text("2 min at the brightest")
        assert_accessible(page)

        page.press("#moment", "Shift+ArrowRight"), page.press("#moment", "Shift+ArrowRight")
        expect(page.locator("#headline")).to_have_text("Nobody")
        page.select_option("#timeline select", "60"), page.press("#play", "Enter")
        expect(page.locator("#headline")).to_have_text("Unknown")
        page.press("#live", "Enter")
        expect(page.locator("#now")).to_have_text("Now")
        expect(page.locator("#play")).to_have_text("Play")
