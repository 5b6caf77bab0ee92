"""The system's Chromium, driven by Playwright, and kept off the network."""

from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support.programs import lacking, require

AXE = Path(__file__).parents[2] / ".venv/npm/node_modules/axe-core/axe.min.js"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
]


@contextmanager
def chromium():
    path = require("chromium")
    api = pytest.importorskip("playwright.sync_api", reason="Playwright has no build for this machine")
    api.expect.set_options(timeout=30_000)
    with (
        api.sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=path, args=QUIET)) as browser,
    ):
        yield browser


def assert_accessible(page):
    """By axe-core's default rules: WCAG 2.1 A and AA, and its best practices. The page must also fit."""
    if not AXE.exists():
        lacking("axe-core is not installed: `make test` does that")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate(
        "axe.run({resultTypes: ['violations'], preload: false}).then((all) => all.violations)"
    )
    assert not [
        (rule["id"], node["html"], node["failureSummary"]) for rule in found for node in rule["nodes"]
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
