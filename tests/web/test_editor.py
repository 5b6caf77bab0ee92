"""The drawing board and the file behind it, on a site that has no daemon yet."""

import tomllib

import numpy as np
import pytest

from tests.support.browser import PHONE, assert_accessible
from tests.support.daemon import Setup
from tests.support.hands import Finger, Keyboard, Mouse

expect = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed").expect
pytestmark = pytest.mark.slow

SITE = """# Mine.
[site]
id = "lab"
boundary = [[0, 0], [6, 0], [6, 4], [0, 4]]  # measured with a tape

[web]
edit_token_file = "token"
"""
MARKUP = '<img src=x onerror="alert(1)"> & \\ "Küche"'
SCRIPTED = """<svg xmlns="http://www.w3.org/2000/svg" width="7.5" height="5" onload="parent.ran = 1">
<script>parent.ran = 1</script><path d="M0 0H7.5V5H0Z"/></svg>"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    site_file = tmp_path_factory.mktemp("editor") / "site.toml"
    site_file.write_text(SITE)
    with Setup(site_file) as setup:
        yield setup, site_file.read_text()


@pytest.fixture
def setup(running):
    setup, text = running
    setup.site_file.write_text(text)
    return setup


def saved(setup, user):
    user.press("Save")
    expect(user.page.locator("#message")).to_have_text("Saved.")
    return tomllib.loads(setup.site_file.read_text())


def test_zones_start_afresh_and_a_drag_stays_in_sight_and_is_undone_whole(setup, visit):
    user = Mouse(page := visit(setup.link))
    user.press("Zones", "link")
    for corners in ([(1, 1), (3, 1), (3, 3)], [(4, 1), (5, 1), (5, 3), (4, 3)]):
        user.press("Draw a zone")
        user.draw(*corners, corners[0])
        page.keyboard.type(MARKUP)
    user.drag(user.pixel((4, 3)), (5000, 300))
    handle, frame = (page.locator(each).bounding_box() for each in ('[data-corner="3"]', "#frame"))
    assert user.pixel((6, 0))[0] < handle["x"] < frame["x"] + frame["width"] - handle["width"]
    expect(page.get_by_role("alert")).to_contain_text("edges cross")
    user.press("Save")
    expect(page.locator("#message")).to_contain_text(f'"{MARKUP}": its edges cross')
    assert_accessible(page)
    user.press("Undo")
    first, second = saved(setup, user)["zones"]
    assert (first["polygon"], second["polygon"]) == ([[1, 1], [3, 1], [3, 3]], list(map(list, corners)))
    assert first["name"] == second["name"] == MARKUP and first["id"] != second["id"]
    expect(page.locator("img")).to_have_count(1)  # the logo


def test_keys_place_move_add_and_remove_points(setup, visit):
    user = Keyboard(page := visit(setup.link))
    user.press("Zones", "link")
    user.press("Ignore an area")
    user.reach(page.locator("#frame"))
    far = ["Shift+ArrowRight"] * 4
    for key in ["ArrowUp", "Enter", *far, "Enter", "Shift+ArrowUp", "Enter", "ArrowLeft", "Enter", "Enter"]:
        page.keyboard.press(key)
    user.reach(page.get_by_label("Area 1, point 4"))
    for key in ["Delete", "Shift+ArrowUp", "ArrowRight"]:  # the focus passes to point 3
        page.keyboard.press(key)
    user.press("Add a point after point 1")
    page.keyboard.press("ArrowDown")
    user.use(page.get_by_text("Its points, in metres"))
    user.fill("Point 1, x", "\N{MINUS SIGN}0,5")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Area 1, point 1")).to_have_accessible_name("Area 1, point 1: x -0.5, y 0.05 m")
    assert_accessible(page)
    assert saved(setup, user)["exclusions"][0]["polygon"] == [[-0.5, 0.05], [1, 0], [2, 0.05], [2.05, 1.05]]
    user.press("Delete")
    assert "exclusions" not in saved(setup, user)


def test_a_finger_drags_a_node_and_a_pinch_adds_none(setup, visit):
    user = Finger(page := visit(setup.link, **PHONE))
    user.press("Nodes", "link")
    user.press("Place by hand")
    user.draw((1, 1))
    user.drag(user.pixel((1, 1)), user.pixel((1, 3)))
    user.stroke(*((user.pixel((3 + side, 2)), user.pixel((3 + 2 * side, 2))) for side in (-1, 1)))
    page.keyboard.press("Control+s")
    expect(page.locator("#message")).to_have_text("Saved.")
    (node,) = tomllib.loads(setup.site_file.read_text())["nodes"]
    assert (node["x"], node["y"]) == pytest.approx((1, 3), abs=0.06)


def test_an_edit_by_hand_is_kept_and_a_broken_file_is_restored(setup, visit):
    user = Mouse(page := visit(setup.link))
    user.press("Walls", "link")
    user.press("Add a door")
    page.route("**/progress", lambda route: route.abort())  # so that only the save can notice
    user.draw((3, 0.2))
    setup.site_file.write_text(by_hand := setup.site_file.read_text().replace("[6, 4]", "[6, 5]"))
    user.press("Save")
    expect(page.locator("#message")).to_contain_text("changed elsewhere, and that change is kept. Yours are")
    assert setup.site_file.read_text() == by_hand
    saved(setup, user)
    assert setup.site_file.read_text() == f"{by_hand}\n[[doors]]\nat = [3, 0]\n"

    page.unroute("**/progress")
    setup.site_file.write_text("[site")
    expect(page.get_by_role("alert")).to_contain_text("not valid TOML")
    assert_accessible(page)
    user.press("Restore version")
    expect(page.locator("#title")).to_have_text("Draw the walls and doors")
    assert setup.site_file.read_text() == by_hand


def test_an_svg_runs_no_script_and_keeps_its_shape_and_other_files_are_refused(setup, visit, tmp_path):
    user = Mouse(page := visit(setup.link))
    for name, text, message in [("a.png", "no picture", "no PNG"), ("b.png", "x" * (11 << 20), "10 MiB")]:
        (tmp_path / name).write_text(text)
        user.upload(tmp_path / name)
        expect(page.locator("#message")).to_contain_text(message)
    (tmp_path / "plan.svg").write_text(SCRIPTED)
    user.upload(tmp_path / "plan.svg")
    user.fill("Width (m)", 7.5)
    saved(setup, user)
    page.reload()
    box = page.locator(".plan").bounding_box()
    assert np.array([box["x"] + box["width"], box["y"]]) == pytest.approx(user.pixel((7.5, 5)), abs=1)
    assert not page.evaluate("window.ran")


def test_the_history_is_turned_on_and_off(setup, visit):
    user = Mouse(page := visit(setup.link))
    user.press("Connect", "link")
    page.get_by_label("Keep a history").check()
    assert saved(setup, user)["history"] == {}
    user.fill("Erase it after (days)", 30)
    page.keyboard.press("Enter")
    expect(page.locator("#message")).not_to_have_text("Saved.")
    assert saved(setup, user)["history"] == {"keep_days": 30}
    page.get_by_label("Keep a history").uncheck()
    expect(page.locator("#message")).not_to_have_text("Saved.")
    assert "history" not in saved(setup, user)
