"""The page, in Chromium."""

import signal
from dataclasses import replace

import numpy as np
import pytest

from dfl_daemon.tracking.estimate import NodeFault
from tests.support.browser import PHONE, assert_accessible
from tests.support.programs import free_port
from tests.support.rig import AT_THE_DESK, DESK, Rig
from tests.support.web import TOKEN, WALKER, Map

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.slow

PLAN = '<svg xmlns="http://www.w3.org/2000/svg" width="7.5" height="5"><path d="M0 0H7.5V5H0Z"/></svg>'
CALIBRATE = "calibrate", "--delay", "0", "--duration", "0.3"
MARKUP = '<img src=x onerror="alert(1)"> & \\ "Küche"'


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
        expect(page.locator(".name.moving")).to_contain_text("desk")
        expect(page.locator(".person").first).to_be_visible()
        assert "someone is being tracked" in rig.daemon.dfl(*CALIBRATE, status=1).stderr
        expect(page.locator("#problem-list")).to_contain_text("The last calibration failed: someone is")
        expect(page.locator("#state")).to_have_text("Needs attention")
        good = rig.site_file.read_text()
        rig.site_file.write_text(f"{good}[mqqt]")
        rig.daemon.process.send_signal(signal.SIGHUP)
        expect(page.locator("#problem-list")).to_contain_text("did you mean mqtt?")
        rig.site_file.write_text(good)
        rig.gateway.unplug()
        expect(page.locator("#notice")).to_contain_text("Nothing comes from the gateway")
        expect(page.locator(".person")).to_have_count(0)
        expect(page.locator("#zone-list")).to_contain_text("Not known")
        rig.daemon.kill()
        expect(page.locator("#state")).to_have_text("No connection")
        rig.gateway.plug()
        rig.start()
        expect(page.locator("#state")).to_have_text("Live")


def test_people_the_image_and_the_floor_plan_are_drawn_in_their_places(tmp_path, visit):
    (tmp_path / "plan.svg").write_text(PLAN)
    with Map(tmp_path, 'floor_plan = {file = "plan.svg", x = 1, y = 2, width_m = 3}') as site:
        page = visit(site.url, lambda page: page.route("**/floor-plan", lambda it: it.abort(), times=1))
        expect(page.locator("#plan-layer")).to_be_visible()
        assert centre(page.locator(".plan")) == pytest.approx(pixel_at(page, (2.5, 3)), abs=2)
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
        page.get_by_text("Radio shadow").first.click()
        expect(canvas).to_be_hidden()


def test_what_is_not_known_never_reads_as_nobody(tmp_path, visit):
    with Map(tmp_path, more=DESK) as site:
        page = visit(site.url)
        headline = page.locator("#headline")
        expect(headline).to_have_text("Nobody")
        site.show(presence=True, count=None)
        expect(headline).to_have_text("Someone")
        expect(page.locator("#detail")).to_contain_text("position unknown")
        expect(page.locator("#zone-list")).to_contain_text("Not known")
        for _ in range(25):  # more than a lapse
            site.show(presence=None, motion=None, count=None)
        expect(headline).to_have_text("Unknown")
        site.show(WALKER)
        expect(headline).to_have_text("1 person")
        page.route("**/api/frame*", lambda route: None)  # as when the network goes without a word
        expect(page.locator("#notice")).to_contain_text("dfl does not answer")
        expect(headline).to_have_text("Unknown")
        expect(page.locator(".person")).to_have_count(0)


def zone(name, polygon):
    return f"[[zones]]\nid = 'z{polygon[0][0] * 100:.0f}'\nname = '{name}'\npolygon = {polygon}\n"


def test_walls_are_drawn_dead_nodes_show_and_every_name_is_whole_text_or_a_letter(tmp_path, visit):
    zones = [
        zone(MARKUP, [[0, 3], [5, 3], [5, 4], [0, 4]]),
        zone("Reading corner", [[4, 0], [6, 0], [6, 2]]),
        *(zone(f"Kitchen chair {n}", [[n / 4, 1], [n / 4 + 0.2, 1], [n / 4, 1.2]]) for n in (4, 5)),
    ]
    more = "[[walls]]\npoints = [[3, 0], [3, 4]]\n[[doors]]\nat = [3.1, 2]\n" + "".join(zones)
    with Map(tmp_path, more=more, site=f"name = '{MARKUP}'\nsimulated = true") as site:
        page = visit(site.url)
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("img")).to_have_count(1)  # the logo
        assert centre(page.locator(".door")) == pytest.approx(pixel_at(page, (3, 2)), abs=2)
        assert centre(page.locator("polyline.wall")) == pytest.approx(pixel_at(page, (3, 2)), abs=2)
        labels, rows = (page.locator(each).all_text_contents() for each in (".name", "#zone-list .label"))
        assert labels[:2] == rows[:2] == [MARKUP, "Reading corner"] and len(set(labels)) == 4
        assert all(label and row.startswith(label) for label, row in zip(labels, rows, strict=True))
        assert_accessible(page)
        site.heard = site.heard[2:]
        site.show(WALKER)
        expect(page.locator("#state")).to_have_text("2 nodes missing")
        expect(page.locator(".node.silent")).to_have_count(2)
        page.emulate_media(color_scheme="dark")
        assert_accessible(page)


BLOCK_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('blocked') }})"


def test_a_phone_logs_in_and_fits_the_page_both_ways_up(tmp_path, visit):
    (tmp_path / "token").write_text(TOKEN)
    (tmp_path / "plan.png").write_text("no picture")
    keys = 'token_file = "token"\nfloor_plan = {file = "plan.png", width_m = 6}'
    with Map(tmp_path, keys, f'{DESK}name = "{"W" * 100}"', site=f'name = "{"W" * 100}"') as site:
        page = visit(site.url, **PHONE)
        for token, outcome in (("x" * 20_000, "#refused"), ("wrong", "#refused"), (f"{TOKEN} ", "#scene")):
            page.locator("#token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator(outcome)).to_be_visible()
            if token == "wrong":
                assert_accessible(page)
        assert TOKEN not in page.content() + page.url + page.locator("#token").input_value()
        page.reload()
        expect(page.locator("#problem-list")).to_contain_text("floor plan cannot be shown")
        assert_accessible(page)
        page.set_viewport_size({"width": 844, "height": 390})
        key, board = (page.locator(each).bounding_box() for each in (".key", "#board"))
        assert key["y"] + key["height"] < board["y"] + board["height"]

        page = visit(f"{site.url}#token={TOKEN}", lambda page: page.add_init_script(BLOCK_STORAGE))
        expect(page.locator("#state")).to_have_text("Live")
        assert page.url == site.url
