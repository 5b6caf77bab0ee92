"""The page, in Chromium."""

import tomllib
from dataclasses import replace

import numpy as np
import pytest
import shapely

from dfl_daemon.tracking.estimate import NodeFault
from tests.support.browser import chromium
from tests.support.programs import free_port
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.web import TOKEN, WALKER, Map

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
PLAN = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 60 40"><path d="M0 0H60V40H0Z"/></svg>'
MARKUP = '<img src=x onerror="alert(1)"> & \\ "Küche"'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, break no policy and ask nothing of any other server."""
    pages, complaints = [], []

    def visit(url, **options):
        page = browser.new_page(reduced_motion="reduce", **options)
        pages.append(page)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))
        page.on("request", lambda request: url in request.url or complaints.append(request.url))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not complaints


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def pixel_at(page, spot_m):
    """Judged by where nodes 1 and 4 are drawn, which stand at (0, 0) and (6, 4)."""
    expect(page.locator(".node")).to_have_count(6)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    origin, corner = (centre(page.locator(".node rect").nth(slot)) for slot in (0, 3))
    assert corner[0] > origin[0] and corner[1] < origin[1]
    return origin + (corner - origin) * spot_m / (6, 4)


def test_it_follows_the_real_daemon_and_says_when_the_data_or_the_daemon_is_gone(tmp_path, visit):
    port = free_port()
    with Rig(tmp_path) as rig:
        rig.start_sensing(more=f"{DESK}[web]\nport = {port}").wait_log("map served")
        page = visit(f"http://127.0.0.1:{port}/")
        expect(page.locator("#state")).to_have_text("Live")
        rig.play(AT_THE_DESK)
        expect(page.locator(".area.moving")).to_contain_text("desk")
        expect(page.locator(".person").first).to_be_visible()
        rig.gateway.unplug()
        expect(page.locator("#notice")).to_contain_text("Nothing comes from the gateway")
        expect(page.locator(".person")).to_have_count(0)
        expect(page.locator("#zone-list")).to_contain_text("Unknown")
        rig.daemon.kill()
        expect(page.locator("#state")).to_have_text("No connection")
        rig.gateway.plug()
        rig.start()
        expect(page.locator("#state")).to_have_text("Live")


def test_people_the_image_and_the_floor_plan_are_drawn_in_their_places(tmp_path, visit):
    (tmp_path / "plan.svg").write_text(PLAN)
    with Map(tmp_path, 'floor_plan = {file = "plan.svg", x = 1, y = 2, width_m = 3}') as site:
        page = visit(site.url)
        expect(page.locator("#plan-layer")).to_be_visible()
        assert centre(page.locator("#plan")) == pytest.approx(pixel_at(page, (2.5, 3)), abs=2)
        site.show(replace(WALKER, x_m=1))
        expect(page.locator("#person-list")).to_contain_text("1.0, 2.6 m")
        spot_m = WALKER.x_m, WALKER.y_m
        image = (site.grid.centres_m == spot_m).all(axis=1).astype(float)
        site.show(WALKER, image=image, node_faults=(NodeFault(2, "changed"),))
        expect(page.locator(".node.changed text")).to_have_text("2")
        expect(page.locator("#problem-list")).to_contain_text("Moved, covered or replaced: node 2")

        spot, metre_px = pixel_at(page, spot_m), (pixel_at(page, (1, 0)) - pixel_at(page, (0, 0)))[0]
        assert centre(page.locator(".radius")) == pytest.approx(spot, abs=2)
        assert page.locator(".radius").bounding_box()["width"] == pytest.approx(metre_px, abs=8)
        trail_px = page.locator("#trails path").last.evaluate("path => path.getTotalLength()")
        assert trail_px == pytest.approx(0.875 * metre_px, abs=2)
        canvas = page.locator("#image")
        pixels = canvas.evaluate("c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]")
        row, column = np.unravel_index(np.argmax(pixels[3::4]), site.grid.shape)
        box = canvas.bounding_box()
        brightest = (box["x"], box["y"]) + (np.array([column, row]) + 0.5) * site.grid.cell_m * metre_px
        assert brightest == pytest.approx(spot, abs=2)
        page.get_by_text("Image").first.click()
        expect(canvas).to_be_hidden()


def test_what_is_not_known_never_reads_as_nobody(tmp_path, visit):
    with Map(tmp_path, more=DESK) as site:
        page = visit(site.url)
        headline = page.locator("#headline")
        expect(headline).to_have_text("Nobody")
        site.show(presence=True, count=None)
        expect(headline).to_have_text("Someone")
        expect(page.locator("#detail")).to_contain_text("position unknown")
        expect(page.locator("#zone-list")).to_contain_text("Unknown")
        for _ in range(25):  # more than a lapse
            site.show(presence=None, motion=None, count=None)
        expect(headline).to_have_text("Unknown")
        site.show(WALKER)
        expect(headline).to_have_text("1 person")
        page.route("**/api/frame*", lambda route: None)  # as when the network goes without a word
        expect(page.locator("#notice")).to_contain_text("Data is stale")
        expect(headline).to_have_text("Unknown")
        expect(page.locator(".person")).to_have_count(0)


def test_a_drawn_zone_can_be_pasted_into_the_file_and_its_name_stays_text(tmp_path, visit):
    corners_m = [(3, 1), (5, 1), (5, 3), (3.5, 2.5)]
    with Map(tmp_path, more=DESK, site=f"name = '{MARKUP}'") as site:
        page = visit(site.url, permissions=["clipboard-read", "clipboard-write"])
        page.get_by_text("Draw a zone").click()
        for corner_m in [*corners_m[:3], (4, 0.5)]:
            page.mouse.click(*pixel_at(page, corner_m))
        expect(page.locator("#hint")).to_contain_text("edges cross")
        expect(page.locator("#copy")).to_be_disabled()
        page.mouse.down()
        page.mouse.move(*pixel_at(page, corners_m[3]))
        page.mouse.up()
        page.get_by_label("Name").fill("Desk")
        assert 'id = "desk-2"' in page.locator("#toml").input_value()
        page.get_by_label("Name").fill(MARKUP)
        page.get_by_text("Copy TOML").click()
        expect(page.locator("#copy")).to_have_text("Copied")

        site.configure(more=DESK + page.evaluate("navigator.clipboard.readText()"), site=f"name = '{MARKUP}'")
        assert list(site.config.zones[1].polygon) == corners_m
        site.show()
        expect(page.locator("#zone-list .label")).to_have_text(["desk", MARKUP])
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("img")).to_have_count(1)  # the logo


def test_a_phone_logs_in_fits_the_page_and_draws_by_touch(tmp_path, visit):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "plan.png").write_text("no picture")
    keys = 'token_file = "token"\nfloor_plan = {file = "plan.png", width_m = 6}'
    with Map(tmp_path, keys, f'{DESK}name = "{"W" * 100}"', site=f'name = "{"W" * 100}"') as site:
        page = visit(site.url, **PHONE)
        for token, outcome in (("wrong", "#refused"), (f"{TOKEN} ", "#map")):
            page.locator("#token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator(outcome)).to_be_visible()
        assert TOKEN not in page.content() + page.url + page.locator("#token").input_value()
        page.reload()
        expect(page.locator("#problem-list")).to_contain_text("floor plan cannot be shown")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
        page.get_by_text("Draw a zone").tap()
        for corner_m in [(1, 1), (5, 1), (5, 3)]:
            page.touchscreen.tap(*pixel_at(page, corner_m))
        expect(page.locator("#copy")).to_be_enabled()
        (zone,) = tomllib.loads(page.locator("#toml").input_value())["zones"]
        assert shapely.Polygon(zone["polygon"]).area == pytest.approx(4, abs=0.3)
