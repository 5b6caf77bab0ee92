"""The system's Chromium, driven by Playwright, and kept off the network."""

from contextlib import closing, contextmanager

import pytest

from tests.support.programs import require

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
