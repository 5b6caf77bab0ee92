import pytest

from tests.support.browser import chromium


@pytest.fixture(scope="module")  # while Playwright runs, no other test can start an event loop
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, break no policy and ask nothing of any other server."""
    pages, complaints = [], []

    def visit(url, prepare=lambda page: None, **options):
        page, server = browser.new_page(reduced_motion="reduce", **options), url.split("/")[2]
        pages.append(page)
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))
        page.on("request", lambda request: server in request.url or complaints.append(request.url))
        prepare(page)
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not complaints
