"""From no file to a calibrated flat whose zones switch on Mosquitto, with nothing but the page."""

import re
from contextlib import ExitStack

import numpy as np
import pytest

from dfl_daemon.simulation.flats import three_rooms
from dfl_daemon.simulation.gateway import Gateway
from dfl_daemon.simulation.people import Person
from dfl_daemon.simulation.scenario import Scenario
from dfl_daemon.simulation.wire import packets
from dfl_daemon.site.config import load_config
from dfl_daemon.site.mesh import Mesh
from tests.support.broker import Broker, Subscriber
from tests.support.browser import PHONE, assert_accessible
from tests.support.daemon import Setup
from tests.support.hands import Finger, Keyboard, Mouse
from tests.support.programs import wait_for

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.slow

FLAT = three_rooms()
# 12 x 10 m, with the flat's origin at (2, 1.5). The page first takes it for 10 m wide.
PLAN = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="-2 -8.5 12 10">
<path d="M0 0H8V-3.5H4V-7H0ZM4 0V-3.5H0" fill="none" stroke="black" stroke-width="0.15"/></svg>"""
NAMES = {"Спальня": "spalnya", "Łazienka": "lazienka", "客厅": "keting"}  # from the top left
TOUR = Person.at(1, (2, -0.6)).walk((2, 1.75), (5.5, 1.75), (2, 1.75), (2, 5.3), speed_m_s=1.4).stand(60)


@pytest.mark.parametrize(
    ("hands", "options"),
    [(Mouse, {}), (Finger, PHONE | {"color_scheme": "dark"}), (Keyboard, {})],
    ids=["mouse", "touch", "keyboard"],
)
def test_from_no_file_to_zones_that_switch(tmp_path, visit, hands, options):
    def look():
        if hands is not Keyboard:  # it sees the same screens as the mouse
            assert_accessible(page)

    def go_on(step):
        look()
        user.press(f"Next: {step}")
        expect(page.locator("[aria-current] span")).to_have_text(step)

    site_file = tmp_path / "site.toml"
    (tmp_path / "plan.svg").write_text(PLAN)
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path))
        seen = stack.enter_context(Subscriber(broker.port, "dfl/home/"))
        gateway = stack.enter_context(Gateway(tmp_path / "port"))
        setup = stack.enter_context(Setup(site_file))
        page = visit(setup.link, **options)
        user = hands(page)

        user.upload(tmp_path / "plan.svg")
        expect(page.locator(".plan")).to_be_visible()
        user.draw(*np.round(np.array([(2, 1.5), (10, 1.5)]) / 1.2, 2))
        user.fill("Real distance (m)", "8,0 m")
        user.press("Scale the plan")
        go_on("Walls")

        user.draw(*FLAT.floor.boundary, (0, 0))
        user.press("Add a wall")
        user.draw((4, 0), (4, 3.5), (0, 3.5), (4, 3.5))
        user.press("Add a door")
        user.draw(*(door.at for door in FLAT.floor.doors))
        go_on("Zones")

        user.press("A zone for each room")
        for number, name in enumerate(NAMES, 1):
            user.fill(f"Name of zone {number}", name)
        go_on("Nodes")

        user.press("Propose nodes")
        expect(page.locator("#node-summary")).to_contain_text("well covered")
        go_on("Connect")

        user.choose("Kind of radios", "Motes with TinyOS")
        user.fill("Broker's port", broker.port)
        if hands is Mouse:
            user.fill("Gateway's port", tmp_path / "unplugged")
            user.press("Save and check")
            expect(page.locator("#diagnosis")).to_contain_text("unplugged is missing")
            look()
        user.fill("Gateway's port", gateway.port)
        user.press("Save and check")
        expect(page.locator("#message")).to_have_text("Saved.")
        config = load_config(site_file)
        assert config.web.floor_plan.width_m == pytest.approx(12, abs=0.2)
        assert np.array(config.site.boundary) == pytest.approx(np.array(FLAT.floor.boundary), abs=0.06)
        assert {zone.name: zone.id for zone in config.zones} == NAMES
        room = FLAT.with_nodes(Mesh.of(config).nodes_m)  # the nodes are hung where the page has them
        gateway.play(packets(Scenario(room)))
        if hands is Mouse:
            expect(page.locator("#diagnosis")).to_contain_text("Every node is heard")
        go_on("Calibrate")

        user.fill("Time to leave (s)", 0.5)
        user.fill("Measure for (s)", 3)
        user.press("Start the countdown")
        expect(page.locator(".countdown")).to_contain_text("Stay out")
        look()
        expect(page.locator("#intro")).to_contain_text("Calibrated, on")
        go_on("Teach")
        expect(page.locator(".route")).to_be_visible()
        if hands is Finger:
            user.press("Start the walk")
            expect(page.locator(".countdown")).to_contain_text("Walk to point 1 of")
            look()
            user.press("Stop")
            expect(page.locator("#intro")).to_contain_text("It was called off")
        go_on("Walk test")

        for zone in NAMES.values():
            seen.wait_state(f"zone/{zone}/occupancy", "OFF")
        user.press("Start the walk test")
        expect(page.locator("#walk-list .untested")).to_have_count(4)
        gateway.play(packets(Scenario(room, [TOUR], seed=1)))
        user.press("Stepping in: Łazienka")
        look()
        for zone in NAMES.values():
            seen.wait_state(f"zone/{zone}/occupancy", "ON")
        lit = [
            message.topic.split("/")[1]
            for message in seen.messages
            if message.text == "ON" and message.topic.startswith("zone/")
        ]
        assert list(dict.fromkeys(lit)) == ["lazienka", "keting", "spalnya"]
        expect(page.locator("#walk-list .passed")).to_have_count(3)
        user.press("Finish, and see the report")
        expect(page.locator("#verdict")).to_have_text("Not complete: 1 check was not made.")
        expect(page.locator("#coverage")).to_contain_text(re.compile(r"(9.|100)% well covered"))
        look()
        user.press("Versions", "link")
        expect(page.locator("#version-list")).to_contain_text("Before a change to zones")
        look()
        if hands is Mouse:
            user.press("Live map", "link")
            expect(page.locator("#headline")).to_have_text("1 person")
            look()
            user.press("Not a person")
            wait_for(lambda: "request=thing" in setup.log)
        assert setup.token not in page.url and "Traceback" not in setup.log
