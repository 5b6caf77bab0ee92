import pytest

from dfl_daemon.site.config import load_config
from tests.support.daemon import Setup
from tests.support.firefox import Firefox
from tests.support.hands import PIXEL
from tests.support.programs import wait_for
from tests.support.rig import AT_THE_DESK, DESK, Rig

PLAN = '<svg xmlns="http://www.w3.org/2000/svg" width="7.5" height="5"><path d="M0 0H7.5V5H0Z"/></svg>'


@pytest.mark.slow
def test_firefox_uploads_draws_saves_and_shows_the_live_map(tmp_path):
    (tmp_path / "plan.svg").write_text(PLAN)
    corners_m = [(4, 1), (5, 1), (5, 3)]
    with Rig(tmp_path) as rig:
        rig.configure(more=DESK)
        rig.calibrate()
        with Setup(rig.site_file) as setup, Firefox(tmp_path / "profile") as fox:
            fox.open(setup.link)
            fox.wait_text("#state", "Live")
            rig.play(AT_THE_DESK)
            fox.wait_text("#title", "floor plan")
            fox.upload(tmp_path / "plan.svg")
            box = wait_for(
                lambda: fox.value("document.querySelector('#sheet .plan').getBoundingClientRect()")
            )
            assert box["height"] / box["width"] == pytest.approx(5 / 7.5, abs=0.005)
            fox.press("Zones")
            fox.press("Draw a zone")
            for corner_m in corners_m:
                fox.click(*fox.value(f"({PIXEL})({list(corner_m)})"))
            fox.press("Save")
            fox.wait_text("#message", "Saved")
            assert list(load_config(rig.site_file).zones[1].polygon) == corners_m
            fox.open(f"http://127.0.0.1:{setup.port}/")
            fox.wait_text("#zone-list", "Zone 1")
            fox.wait_text("#headline", "1 person")
            assert not fox.errors
